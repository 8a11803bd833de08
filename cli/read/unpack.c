/* zlib inflates gzip, whose checksum libarchive would ignore. libarchive then reads the result, or
 * the file itself, and decompresses the other formats. */
#include "read/unpack.h"

#include "common/memory.h"
#include "common/report.h"

#include <archive.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK = 1 << 16, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

static const char TRAILING_BYTES[] = "its compressed data is followed by other bytes";

struct unpacker {
    const char *name;
    int descriptor;
    int64_t offset;
    const char *failure; /* why the file could not be read or inflated */
    bool is_compressed;

    z_stream gzip; /* its input is the unused part of `packed`, whatever the format */
    bool is_gzip, after_member;

    struct archive *reader;
    int64_t supplied;    /* bytes given to the reader */
    int64_t content_end; /* how many of those come before any final zeros */
    unsigned char packed[BLOCK], inflated[BLOCK];
};

/* Reads until `wanted` bytes are unused. False if the file ends or fails first. */
static bool refill(unpacker *file, unsigned wanted) {
    z_stream *gzip = &file->gzip;
    while (gzip->avail_in < wanted && !file->failure) {
        gzip->next_in = memmove(file->packed, gzip->next_in, gzip->avail_in);
        const ssize_t count =
            read(file->descriptor, file->packed + gzip->avail_in, BLOCK - gzip->avail_in);
        if (count <= 0) {
            file->failure = count < 0 ? strerror(errno) : NULL;
            return false;
        }
        gzip->avail_in += (unsigned)count;
        file->offset += count;
    }
    return !file->failure;
}

static bool at_gzip_member(unpacker *file) {
    return refill(file, 2) && memcmp(file->gzip.next_in, "\x1F\x8B", 2) == 0;
}

/* Passes any padding after a member. False unless another member follows. */
static bool start_next_member(unpacker *file) {
    z_stream *gzip = &file->gzip;
    for (; refill(file, 1) && *gzip->next_in == 0; gzip->avail_in--) {
        gzip->next_in++;
    }
    if (at_gzip_member(file)) {
        file->after_member = false;
        return inflateReset(gzip) == Z_OK;
    }
    if (gzip->avail_in > 0 && !file->failure) {
        file->failure = TRAILING_BYTES;
    }
    return false;
}

/* gzread would take whatever follows a member for the end of the file. */
static int64_t inflate_block(unpacker *file) {
    z_stream *gzip = &file->gzip;
    gzip->next_out = file->inflated;
    gzip->avail_out = BLOCK;
    while (gzip->avail_out > 0 && !file->failure &&
           (!file->after_member || start_next_member(file))) {
        refill(file, 1);
        const int status = inflate(gzip, Z_NO_FLUSH);
        file->after_member = status == Z_STREAM_END;
        if (status != Z_OK && status != Z_STREAM_END && !file->failure) {
            file->failure = status == Z_BUF_ERROR ? "unexpected end of file"
                            : gzip->msg           ? gzip->msg
                                                  : zError(status);
        }
    }
    return BLOCK - gzip->avail_out;
}

/* libarchive's read callback. */
static la_ssize_t supply(struct archive *reader, void *argument, const void **block) {
    (void)reader;
    unpacker *file = argument;
    const unsigned char *bytes = file->inflated;
    int64_t count = 0;
    if (file->is_gzip) {
        count = inflate_block(file);
    } else if (refill(file, 1)) {
        bytes = file->gzip.next_in;
        count = file->gzip.avail_in;
        file->gzip.avail_in = 0;
    }
    int64_t content = count;
    while (content > 0 && bytes[content - 1] == 0) {
        content--;
    }
    file->content_end = content > 0 ? file->supplied + content : file->content_end;
    file->supplied += count;
    *block = bytes;
    return file->failure ? -1 : count;
}

/* libarchive's close callback. */
static int close_file(struct archive *reader, void *argument) {
    (void)reader;
    unpacker *file = argument;
    inflateEnd(&file->gzip);
    close(file->descriptor);
    return ARCHIVE_OK;
}

static _Noreturn void fail_to_unpack(const unpacker *file) {
    const char *cause = file->failure ? file->failure : archive_error_string(file->reader);
    fail("cannot read %s, which may be damaged or cut short: %s", file->name,
         cause ? cause : "decompression failed");
}

/* libarchive stops without an error where a bzip2 member is followed by anything but another. */
static void require_end(unpacker *file) {
    const int64_t consumed = archive_filter_bytes(file->reader, -1);
    const void *block = NULL;
    while (file->content_end <= consumed && supply(file->reader, file, &block) > 0) {
    }
    if (file->content_end > consumed && !file->failure) {
        file->failure = TRAILING_BYTES;
    }
    if (file->failure) {
        fail_to_unpack(file);
    }
}

unpacker *unpack_open(const char *name, int descriptor) {
    unpacker *file = allocate(1, sizeof *file);
    file->name = name;
    file->descriptor = descriptor;
    file->gzip.next_in = file->packed;
    file->is_gzip = at_gzip_member(file);
    struct archive *reader = file->reader = archive_read_new();
    if (!reader || inflateInit2(&file->gzip, GZIP_WINDOW_BITS) != Z_OK) {
        fail("out of memory");
    }
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_zstd(reader);
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
    struct archive_entry *entry = NULL;
    int status = archive_read_open(reader, file, NULL, supply, close_file);
    status = status == ARCHIVE_OK ? archive_read_next_header(reader, &entry) : status;
    if (status == ARCHIVE_EOF) {
        require_end(file);
        unpack_close(file);
        return NULL;
    }
    if (status != ARCHIVE_OK) {
        fail_to_unpack(file);
    }
    file->is_compressed = file->is_gzip || archive_filter_count(reader) > 1;
    return file;
}

void unpack_close(unpacker *file) {
    archive_read_free(file->reader);
}

int64_t unpack_read(unpacker *file, char *bytes, int64_t room) {
    const int64_t count = archive_read_data(file->reader, bytes, (size_t)room);
    if (count < 0) {
        fail_to_unpack(file);
    }
    if (count == 0) {
        require_end(file);
        unpack_close(file);
    }
    return count;
}

bool unpack_is_compressed(const unpacker *file) {
    return file->is_compressed;
}

int64_t unpack_offset(const unpacker *file) {
    return file->offset;
}

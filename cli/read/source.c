#include "read/source.h"

#include "common/memory.h"
#include "common/output.h"
#include "read/foreign.h"
#include "read/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 1 << 16, LONGEST_LINE_MB = 64, MAGIC_SIZE = 6, FEWEST_LINES = 16 };

typedef struct inflow {
    unpacker *reader; /* NULL once the file is used up */
    int64_t packed_size;
    int64_t held; /* bytes in the window and beyond it */
    char covered; /* the byte under the window's NUL */
    bool is_npy, is_compressed;
    int64_t unbroken; /* bytes in whole chunks since the last line end */

    iconv_t converter; /* NULL unless the file is text */
    const char *encoding;
    bool after_return;
    int64_t pending; /* the start of a character that the last chunk cut, kept at the front */
    char chunk[CHUNK + MB_LEN_MAX];
} inflow;

bool source_is_npy(const source *file) {
    return file->size >= MAGIC_SIZE && memcmp(file->bytes, "\x93NUMPY", MAGIC_SIZE) == 0;
}

/* A kernel matrix may be larger than memory, so an uncompressed array is left to the page cache. */
static bool map_npy(int descriptor, const struct stat *status, source *file) {
    char magic[MAGIC_SIZE];
    const source start = {.bytes = magic, .size = pread(descriptor, magic, sizeof magic, 0)};
    if (!S_ISREG(status->st_mode) || !source_is_npy(&start)) {
        return false;
    }
    void *mapping = mmap(NULL, (size_t)status->st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED) {
        return false;
    }
    file->bytes = mapping;
    file->size = status->st_size;
    file->ended = true;
    return true;
}

void source_evict(const source *file) {
    (void)madvise(file->bytes, (size_t)file->size, MADV_DONTNEED);
}

static int64_t count_lines(const char *text, int64_t size) {
    int64_t lines = 0;
    for (int64_t i = 0; i < size; i++) {
        lines += text[i] == '\n';
    }
    return lines;
}

static _Noreturn void fail_to_decode(const source *file) {
    const inflow *in = file->inflow;
    const char *advice = in->encoding
                             ? "the file is damaged or cut short, or needs another --encoding"
                             : "name the encoding, such as --encoding windows-1252 or --encoding "
                               "utf-16, or save a spreadsheet as CSV";
    fail("%s, line %" PRId64 ": a byte is NUL, or not %s text; %s%s", file->name,
         file->lines_before + count_lines(file->bytes, in->held) + 1,
         in->encoding ? in->encoding : "UTF-8", advice,
         in->is_compressed ? "; or the compressed file is damaged" : "");
}

static void append_bytes(source *file, const char *bytes, int64_t count) {
    inflow *in = file->inflow;
    file->bytes = reserve(file->bytes, in->held + count + 1, 1);
    memcpy(file->bytes + in->held, bytes, (size_t)count);
    in->held += count;
}

/* Appends what iconv gives for this input, and returns its errno or 0. */
static int convert(source *file, char **from, size_t *left) {
    inflow *in = file->inflow;
    int error = E2BIG;
    while (error == E2BIG) {
        size_t room = 2 * (size_t)CHUNK;
        file->bytes = reserve(file->bytes, in->held + (int64_t)room + 1, 1);
        char *to = file->bytes + in->held;
        error = iconv(in->converter, from, left, &to, &room) == SIZE_MAX ? errno : 0;
        in->held = to - file->bytes;
    }
    return error;
}

/* Appends the chunk's whole characters as UTF-8. False at one that is invalid. */
static bool convert_chunk(source *file, int64_t count) {
    inflow *in = file->inflow;
    char *from = in->chunk;
    size_t left = (size_t)count;
    const int error = convert(file, &from, &left);
    memmove(in->chunk, from, left);
    in->pending = (int64_t)left;
    return error == 0 || (error == EINVAL && left <= MB_LEN_MAX);
}

static bool is_ascii(const char *bytes, int64_t count) {
    unsigned char bits = 0;
    for (int64_t i = 0; i < count; i++) {
        bits |= (unsigned char)bytes[i];
    }
    return bits < 0x80;
}

/* Also drops byte-order marks at the start of any line, which joining files leaves there. */
static void unify_line_ends(source *file, int64_t start) {
    inflow *in = file->inflow;
    char *out = file->bytes + start;
    for (const char *at = out; *at; at++) {
        const char letter = *at;
        if (letter == '\xEF' && (out == file->bytes || out[-1] == '\n') &&
            strncmp(at, "\xEF\xBB\xBF", 3) == 0) {
            at += 2;
        } else if (letter != '\n' || !in->after_return) {
            *out++ = (char)(letter == '\r' ? '\n' : letter);
        }
        in->after_return = letter == '\r';
    }
    in->held = out - file->bytes;
}

/* Appends the pending bytes, and the `fresh` ones that follow them in the chunk. */
static void decode_chunk(source *file, int64_t fresh) {
    inflow *in = file->inflow;
    const int64_t start = in->held;
    const int64_t count = in->pending + fresh;
    const bool plain = !in->encoding && is_ascii(in->chunk, count);
    if (plain) {
        append_bytes(file, in->chunk, count);
    }
    bool sound = plain || convert_chunk(file, count);
    file->bytes[in->held] = '\0';
    sound = sound && start + (int64_t)strlen(file->bytes + start) == in->held;
    if (!sound || !plain || in->after_return || strchr(file->bytes + start, '\r')) {
        unify_line_ends(file, start);
    }
    if (!sound) {
        fail_to_decode(file);
    }
}

/* Some converters, such as windows-1258's, hold each letter back in case an accent follows. A call
 * without input makes them give it up. */
static void end_decoding(source *file) {
    const inflow *in = file->inflow;
    if (in->pending > 0 || (in->encoding && convert(file, NULL, NULL) != 0)) {
        fail_to_decode(file);
    }
    iconv_close(in->converter);
}

/* Holds one more chunk, or finds the end of the file. */
static void pull(source *file) {
    inflow *in = file->inflow;
    char *fresh = in->chunk + in->pending;
    const int64_t count = unpack_read(in->reader, fresh, CHUNK);
    if (count == 0) {
        in->reader = NULL;
        if (in->converter) {
            end_decoding(file);
        }
        return;
    }
    const bool broken = memchr(fresh, '\n', (size_t)count) || memchr(fresh, '\r', (size_t)count);
    in->unbroken = broken || in->is_npy ? 0 : in->unbroken + count;
    if (in->unbroken > (int64_t)LONGEST_LINE_MB << 20) {
        fail("%s has a line longer than the limit of %d MB", file->name, LONGEST_LINE_MB);
    }
    if (in->converter) {
        decode_chunk(file, count);
    } else {
        append_bytes(file, fresh, count);
    }
    const double read = (double)unpack_offset(in->reader);
    progress_show("reading", in->packed_size ? read / (double)in->packed_size : 0);
}

static void end_window(source *file, int64_t size) {
    inflow *in = file->inflow;
    file->size = size;
    file->ended = !in->reader && size == in->held;
    in->covered = (char)(size < in->held ? file->bytes[size] : '\0');
    file->bytes[size] = '\0';
}

static void start_unpacking(source *file, int descriptor, int64_t packed_size) {
    inflow *in = file->inflow = allocate(1, sizeof *in);
    in->reader = unpack_open(file->name, descriptor);
    in->packed_size = packed_size;
    file->bytes = allocate(1, 1);
    if (in->reader) {
        in->is_compressed = unpack_is_compressed(in->reader);
        pull(file);
    }
    end_window(file, in->held);
    in->is_npy = source_is_npy(file);
}

source source_open_any(const char *path) {
    const bool piped = is_standard_stream(path);
    source file = {.name = piped ? "standard input" : path};
    const int descriptor = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        fail("cannot read %s: %s", file.name, strerror(errno));
    }
    if (S_ISDIR(status.st_mode)) {
        fail("cannot read %s: %s", file.name, strerror(EISDIR));
    }
    if (map_npy(descriptor, &status, &file)) {
        close(descriptor);
    } else {
        start_unpacking(&file, descriptor, status.st_size);
    }
    return file;
}

source source_open(const char *path) {
    const source file = source_open_any(path);
    if (file.size == 0) {
        fail("%s is empty", file.name);
    }
    return file;
}

source source_read(const char *path) {
    source file = source_open(path);
    source_fill(&file, WHOLE_FILE);
    return file;
}

bool source_has_extension(const source *file, const char *extension) {
    const char *found = strcasestr(basename(file->name), extension);
    return found && (found[strlen(extension)] == '\0' || found[strlen(extension)] == '.');
}

void source_decode(source *file, const char *encoding) {
    if (source_is_npy(file)) {
        fail("%s is a .npy file, not text", file->name);
    }
    refuse_foreign_format(file);
    inflow *in = file->inflow;
    in->encoding = encoding;
    in->converter = iconv_open("UTF-8", encoding ? encoding : "UTF-8");
    if ((intptr_t)in->converter == -1) {
        fail_usage("--encoding: '%s' is unknown; 'iconv -l' lists the names", encoding);
    }
    char *raw = file->bytes;
    const int64_t size = in->held;
    file->bytes = allocate(1, 1);
    in->held = 0;
    for (int64_t at = 0; at < size; at += CHUNK) {
        const int64_t count = size - at < CHUNK ? size - at : CHUNK;
        memcpy(in->chunk + in->pending, raw + at, (size_t)count);
        decode_chunk(file, count);
    }
    release(raw);
    if (!in->reader) {
        end_decoding(file);
    }
    end_window(file, in->held);
}

/* Where the line that starts at `at` ends, reading on until it does. */
static int64_t pass_line(source *file, int64_t at) {
    const inflow *in = file->inflow;
    for (;; pull(file)) {
        const char *end = memchr(file->bytes + at, '\n', (size_t)(in->held - at));
        at = end ? end + 1 - file->bytes : in->held;
        if (end || !in->reader) {
            return at;
        }
    }
}

void source_fill(source *file, window_size wanted) {
    const inflow *in = file->inflow;
    if (!in || !file->bytes) {
        return;
    }
    file->bytes[file->size] = in->covered;
    int64_t size = 0;
    for (int64_t lines = 0; in->converter && (in->reader || size < in->held); lines++) {
        if (lines >= FEWEST_LINES && (size >= wanted.bytes || lines >= wanted.lines)) {
            break;
        }
        size = pass_line(file, size);
    }
    size = in->converter ? size : wanted.bytes;
    while (in->reader && in->held <= size) { /* a byte beyond tells whether the file goes on */
        pull(file);
    }
    end_window(file, size < in->held ? size : in->held);
}

void source_drop(source *file, int64_t bytes) {
    inflow *in = file->inflow;
    if (file->ended && bytes == file->size) {
        release(file->bytes);
        file->bytes = NULL;
    } else {
        file->lines_before += in->converter ? count_lines(file->bytes, bytes) : 0;
        memmove(file->bytes, file->bytes + bytes, (size_t)(in->held - bytes) + 1);
    }
    in->held -= bytes;
    file->size -= bytes;
}

void source_close(source *file) {
    inflow *in = file->inflow;
    if (in->reader) {
        unpack_close(in->reader);
        iconv_close(in->converter);
        in->reader = NULL;
    }
    release(file->bytes);
    file->bytes = NULL;
}

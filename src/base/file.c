#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static mercer_status file_error(mercer_context *context, const char *verb, const char *path,
                                int code) {
    char reason[128];
    return FAIL(context, MERCER_ERROR_FILE, "cannot %s %s: %s", verb, path,
                strerror_r(code, reason, sizeof reason));
}

/* A regular file fits the first buffer. For a pipe the buffer doubles. */
static mercer_status read_all(mercer_context *context, pool *owner, FILE *file, const char *path,
                              bytes *content) {
    struct stat facts;
    size_t room = (fstat(fileno(file), &facts) == 0 ? (size_t)facts.st_size : 0) + 4096;
    for (*content = (bytes){"", 0};; room *= 2) {
        char *buffer = NULL;
        ALLOCATE_RAW(context, owner, buffer, (int64_t)room);
        content->start = memcpy(buffer, content->start, content->size);
        content->size += fread(buffer + content->size, 1, room - content->size, file);
        if (content->size < room) {
            return ferror(file) ? file_error(context, "read", path, errno) : MERCER_OK;
        }
    }
}

mercer_status file_read(mercer_context *context, pool *owner, const char *path, bytes *content) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return file_error(context, "open", path, errno);
    }
    const mercer_status status = read_all(context, owner, file, path, content);
    (void)fclose(file);
    return status;
}

/* Closes the file. Returns 0 or an errno. */
static int write_pieces(FILE *file, const bytes *pieces, int count, bool durable) {
    bool written = true;
    for (int i = 0; written && i < count; i++) {
        written = pieces[i].size == 0 || fwrite(pieces[i].start, pieces[i].size, 1, file) == 1;
    }
    written = written && fflush(file) == 0 && (!durable || fsync(fileno(file)) == 0);
    const int code = written ? 0 : errno;
    return fclose(file) == 0 || code ? code : errno;
}

mercer_status file_replace(mercer_context *context, const char *path, const bytes *pieces,
                           int count) {
    struct stat earlier;
    const bool exists = stat(path, &earlier) == 0;
    if (exists && !S_ISREG(earlier.st_mode)) {
        FILE *file = fopen(path, "wbe");
        const int code = file ? write_pieces(file, pieces, count, false) : errno;
        return code ? file_error(context, "write", path, code) : MERCER_OK;
    }
    char resolved[PATH_MAX];
    char draft[PATH_MAX + 64];
    const char *target = exists && realpath(path, resolved) ? resolved : path;
    /* The target's name may leave no room for a suffix, so the draft shares only its folder. */
    const char *slash = strrchr(target, '/');
    (void)snprintf(draft, sizeof draft, "%.*smercer-%d-%lx-%.0f.part",
                   slash ? (int)(slash + 1 - target) : 0, target, (int)getpid(),
                   (unsigned long)pthread_self(), clock_seconds() * 1e9);
    FILE *file = fopen(draft, "wbxe");
    if (!file) {
        return file_error(context, "write", path, errno);
    }
    if (exists) {
        (void)fchmod(fileno(file), earlier.st_mode & 0777);
    }
    int code = write_pieces(file, pieces, count, true);
    code = code || rename(draft, target) == 0 ? code : errno;
    if (code) {
        (void)unlink(draft);
        return file_error(context, "write", path, code);
    }
    return MERCER_OK;
}

/* A command that fails ends its process, and leaves the cleaning up to the system. So the linker
 * sends that call here instead, with those that open something, and it is all undone by hand. */
#include "commands/commands.h"
#include "common/memory.h"
#include "fuzz.h"

#include <archive.h>
#include <iconv.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_WORDS = 16, MOST_DESCRIPTORS = 4, PIPE_BYTES = 1 << 16, BUDGET = 64 << 20 };

#define WRAP(type, name, ...)                                                                      \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                        \
    type wrap_##name(__VA_ARGS__)

static jmp_buf escape;
static struct archive *open_archive;
static iconv_t open_converter;

WRAP(void, abandon, int status) {
    longjmp(escape, status);
}

WRAP(struct archive *, archive_read_new, void) {
    return open_archive = real_archive_read_new();
}

WRAP(int, archive_read_free, struct archive *reader) {
    open_archive = NULL;
    return real_archive_read_free(reader);
}

/* The converter to ASCII lasts as long as the process. */
WRAP(iconv_t, iconv_open, const char *to, const char *from) {
    iconv_t converter = real_iconv_open(to, from);
    open_converter = strcmp(to, "UTF-8") == 0 ? converter : open_converter;
    return converter;
}

WRAP(int, iconv_close, iconv_t converter) {
    open_converter = NULL;
    return real_iconv_close(converter);
}

/* The library's memory joins the command's, which can be freed whole. */
WRAP(void *, allocate_for_library, void *user, size_t bytes) {
    (void)user;
    return (double)bytes < 0.9 * (double)memory_left() ? allocate((int64_t)bytes, 1) : NULL;
}

WRAP(void, release_for_library, void *user, void *memory) {
    (void)user;
    release(memory);
}

/* Unlike a file, a pipe is never mapped, so the sanitiser knows where its bytes end. */
static void feed(const uint8_t *bytes, size_t size) {
    int ends[2];
    size = size < PIPE_BYTES ? size : PIPE_BYTES;
    if (pipe(ends) != 0 || write(ends[1], bytes, size) != (ssize_t)size ||
        dup2(ends[0], STDIN_FILENO) < 0) {
        abort();
    }
    close(ends[0]);
    close(ends[1]);
}

static void attempt(int count, char **words) {
    if (setjmp(escape) == 0) {
        run_command_line(count, words);
    }
}

void run_on_bytes(const uint8_t *bytes, size_t size, const char *line) {
    setenv("OMP_NUM_THREADS", "1", 1);
    memory_set_budget(BUDGET);
    feed(bytes, size);
    const int first_free = dup(STDIN_FILENO);
    close(first_free);

    char *text = strdup(line);
    char *words[MOST_WORDS] = {0};
    int count = 0;
    for (char *rest = text; rest; count++) {
        words[count] = strsep(&rest, "\t");
    }
    attempt(count, words);

    free(text);
    if (open_archive) {
        wrap_archive_read_free(open_archive);
    }
    if (open_converter) {
        wrap_iconv_close(open_converter);
    }
    for (int i = 0; i < MOST_DESCRIPTORS; i++) {
        close(first_free + i);
    }
    release_all();
}

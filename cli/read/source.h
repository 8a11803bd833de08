/* An input file, decompressed, seen through a window that moves forwards. */
#ifndef MERCER_CLI_SOURCE_H
#define MERCER_CLI_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct source {
    const char *name; /* for messages */
    char *bytes;      /* the window; from allocate(), unless the file is mapped */
    int64_t size;
    int64_t lines_before;  /* of text */
    bool ended;            /* whether the window reaches the end of the file */
    struct inflow *inflow; /* NULL for a plain .npy file, which is mapped whole and read-only */
} source;

/* How large a window to aim for. One of text holds whole lines, and never just a few. */
typedef struct window_size {
    int64_t bytes, lines;
} window_size;

#define WHOLE_FILE ((window_size){INT64_MAX, INT64_MAX})

/* "-" is standard input. gzip, bzip2, xz and zstd are recognised by their content. The window
 * starts with enough bytes to tell the format. */
source source_open(const char *path);

/* The same, but an empty file is no error. */
source source_open_any(const char *path);

/* Opens a file with all of it in the window. */
source source_read(const char *path);

/* In any letter case, and perhaps before another, as in .csv.gz. */
bool source_has_extension(const source *file, const char *extension);

/* Whether the window starts as a .npy file does. */
bool source_is_npy(const source *file);

/* From now on the bytes are UTF-8 without a byte-order mark, with \n for every line end and a NUL
 * after the window, and nowhere else. A NULL encoding is UTF-8. */
void source_decode(source *file, const char *encoding);

/* Moves the end of the window, reading on if need be. The bytes may move. */
void source_fill(source *file, window_size wanted);

/* Moves the start of the window, of a file that is not mapped. Dropping the last byte of a file
 * frees the window. */
void source_drop(source *file, int64_t bytes);

/* Stops reading a file of text, and frees its window. */
void source_close(source *file);

/* Lets go of the pages of a mapped file. They are read again if they are used again. */
void source_evict(const source *file);

#endif

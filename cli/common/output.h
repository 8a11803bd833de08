/* Results: files that appear whole or not at all, CSV and JSON. */
#ifndef MERCER_CLI_OUTPUT_H
#define MERCER_CLI_OUTPUT_H

#include "common/endings.h"
#include "common/text.h"

#include <jansson.h>

typedef struct output {
    FILE *stream;
    const char *path;      /* NULL for standard output */
    const char *temporary; /* NULL unless the path is, or will be, a regular file */
} output;

/* Whether a path is NULL or "-". */
bool is_standard_stream(const char *path);

/* Fails now, before any work, if `path` cannot be written, is one of the command's inputs, or has
 * the ending of another format. */
void output_check(const char *path, output_format format, text_list inputs);

/* One file is open at a time. It replaces `path` when it is closed. */
output output_open(const char *path);
void output_close(output *file);

/* Passes on what has been written so far, and fails if any of it was lost. */
void output_flush(const output *file);

/* Fails if anything written to standard output was lost. */
void output_flush_standard(void);

/* Each writes one CSV cell, after a comma, or in a .tsv file a tab, unless `column` is 0. Control
 * characters are escaped only on a terminal, so that a file or a pipe gets the exact text. */
void write_text_cell(FILE *stream, int64_t column, const char *text);
void write_number_cell(FILE *stream, int64_t column, double value);

/* Writes a row-major matrix as CSV, without a header. */
void write_matrix(FILE *stream, const double *values, int64_t rows, int64_t columns);

/* null for a number that is not finite, a negative count or NULL text. */
json_t *to_json_number(double value);
json_t *to_json_count(int64_t count);
json_t *to_json_text(const char *text);
json_t *to_json_numbers(const double *values, int64_t count);
json_t *to_json_texts(const char *const *texts, int64_t count);

/* Adds a member, taking over `value`. */
void put_json(json_t *object, const char *key, json_t *value);

/* Writes the value on one line, and frees it. */
void write_json(FILE *stream, json_t *value);

#endif

/* An explanation of many rows or of one, as a table, as JSON, as CSV and as a picture. */
#ifndef MERCER_CLI_EXPLAIN_REPORT_H
#define MERCER_CLI_EXPLAIN_REPORT_H

#include "common/output.h"
#include "read/dataset.h"

typedef struct explained {
    mercer_explanation found;
    int64_t rows, columns;
    const char **names;  /* of the columns */
    const char *subject; /* the score, in words */
    /* If one row was asked for: its number, and its cells as text. Otherwise 0 and NULL. */
    int64_t row;
    const char **cells;
} explained;

void explained_print(const explained *result);
json_t *explained_to_json(const explained *result);
void explained_write(const explained *result, FILE *stream);
void explained_plot(const explained *result, const char *path);

#endif

/* The quick way through a large table that holds only plain numbers and missing cells, below any
 * header. It parses a window at a time on several threads, and keeps no text. At anything else it
 * gives up, and the file is read again as cells of text: so it decides nothing, and reports
 * nothing.
 */
#ifndef MERCER_CLI_PLAIN_TABLE_H
#define MERCER_CLI_PLAIN_TABLE_H

#include "read/dictionary.h"
#include "read/grid.h"

typedef struct plain_table {
    source file;
    grid head; /* the first rows, as text */
    int64_t rows;
    double *values; /* row after row, with the head's data first */
    /* One column's cells as they are spelt, while those are few enough to be classes; or NULL. */
    const char **labels;
    dictionary spellings;
} plain_table;

/* Opens the file afresh and splits its head. False if it is small, cannot be read twice, or does
 * not start as a plain table. */
bool plain_table_open(const data_request *request, plain_table *table);

/* Reads all the rows, once grid_find_data has seen the head. `labelled` is a column, or -1. On
 * false, nothing is left to release. */
bool plain_table_read(plain_table *table, int64_t labelled, int threads);

#endif

/* Reading one column of a table. A missing cell gives NaN. */
#ifndef MERCER_CLI_COLUMN_H
#define MERCER_CLI_COLUMN_H

#include "read/grid.h"

/* The declared kind, if there is one. Otherwise it fails on a stray word in a column of numbers or
 * dates, with `advice` on reading it as text. */
mercer_column_kind column_find_kind(const grid *table, int64_t column, const char *advice);

/* Returns the decimal mark that the column has. */
char column_read_numbers(const grid *table, int64_t column, double *values);

void column_read_dates(const grid *table, int64_t column, double *values);

typedef enum case_rule {
    CASE_MERGE,      /* spellings that differ in case or spacing are one category */
    CASE_MERGE_RARE, /* only a rare spelling joins a common one, since labels must round-trip */
    CASE_KEEP
} case_rule;

/* Gives each cell's position in the list that it returns, which starts with `known`. */
text_list column_read_categories(const grid *table, int64_t column, text_list known, case_rule rule,
                                 double *values);

#endif

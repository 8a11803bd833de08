/* Columns of a table that would teach a model nothing. */
#ifndef MERCER_CLI_USELESS_H
#define MERCER_CLI_USELESS_H

#include "read/grid.h"
#include "read/layout.h"

/* The values of one column. */
typedef struct column_values {
    const double *values;
    int64_t count, stride;
} column_values;

bool is_free_text(int64_t distinct, int64_t present);

/* Whether to leave a column out. If so, a note says why. */
bool leave_out(const grid *table, const layout *plan, int64_t column,
               const mercer_column *description, column_values cells);

#endif

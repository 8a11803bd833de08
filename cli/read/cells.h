/* Single values of a data set, whatever its layout. */
#ifndef MERCER_CLI_CELLS_H
#define MERCER_CLI_CELLS_H

#include "read/dataset.h"

/* NaN where missing. */
double dataset_cell(const dataset *data, int64_t row, int64_t column);

/* The same as people would write it: a category, a date, a short number, or "missing". */
const char *dataset_cell_text(const dataset *data, int64_t row, int64_t column);

/* A numeric target, or NaN. */
double dataset_target(const dataset *data, int64_t row, int64_t target);

/* A column's or target's own name, or else x1, x2, ... or y. */
const char *input_name(const schema *shape, int64_t column);
const char *target_name(const schema *shape, int64_t target);

/* Whether no input is a category. */
bool inputs_are_numbers(const schema *shape);

#endif

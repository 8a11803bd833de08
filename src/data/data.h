/* The data handle: the caller's values as given, with their descriptions, targets and weights. */
#ifndef MERCER_DATA_DATA_H
#define MERCER_DATA_DATA_H

#include "base/pool.h"

/* Sparse indices are kept in 32 bits. */
enum { MOST_COLUMNS = INT32_MAX };

struct mercer_data {
    pool memory;
    int64_t rows, columns;
    int64_t rows_before; /* in a stream, or in the earlier ranks' shares */
    const void *values;
    bool single;
    int64_t row_stride, column_stride;
    const void *offsets, *indices; /* `offsets` is NULL if dense */
    bool long_indices;

    mercer_column *described; /* one for each column, or NULL unless this is a table */
    int64_t missing_count;
    const char *const *missing; /* a table's own spellings of a missing cell */
    int64_t missing_number_count;
    const double *missing_numbers; /* those of them that are numbers */
    bool share;                    /* whether other ranks hold the other rows: see data/share.h */
    int first_index;               /* -1 unless it was set */

    int64_t target_count, target_stride;
    const char *const *target_names;
    const double *targets;     /* NULL where the labels are not all numbers */
    const char *const *labels; /* NULL unless the target came as text */
    const long double *exact;  /* the numeric labels, in more digits */
    const double *weights;     /* or NULL */
};

static inline double data_value(const mercer_data *data, int64_t at) {
    return data->single ? ((const float *)data->values)[at] : ((const double *)data->values)[at];
}

static inline double data_cell(const mercer_data *data, int64_t row, int64_t column) {
    return data_value(data, row * data->row_stride + column * data->column_stride);
}

/* An entry of `offsets` or of `indices`. */
static inline int64_t data_index(const mercer_data *data, const void *array, int64_t at) {
    return data->long_indices ? ((const int64_t *)array)[at] : ((const int32_t *)array)[at];
}

static inline double data_target(const mercer_data *data, int64_t row, int64_t target) {
    return data->targets[row * data->target_stride + target];
}

static inline double data_weight(const mercer_data *data, int64_t row) {
    return data->weights ? data->weights[row] : 1;
}

/* Whether every target of the row is present. */
bool data_has_target(const mercer_data *data, int64_t row);

/* Checks that the borrowed values can be read, and are finite or, in a table, missing. */
mercer_status data_check(mercer_context *context, const mercer_data *data);

/* Copies `count` texts. `texts`, or any one of them, may be NULL. */
mercer_status copy_texts(mercer_context *context, pool *owner, const char *const *texts,
                         int64_t count, const char *const **copy);

/* The values of those texts that are numbers. */
mercer_status numbers_among(mercer_context *context, pool *owner, const char *const *texts,
                            int64_t count, const double **numbers, int64_t *number_count);

#endif

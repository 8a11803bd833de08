/* Points as kernels see them: finite numbers, in dense or compressed sparse rows. */
#ifndef MERCER_DATA_MATRIX_H
#define MERCER_DATA_MATRIX_H

#include "base/pool.h"

/* The part of a row that lies in columns a model never saw. It still counts in distances. */
typedef struct matrix_outside {
    double squares, magnitudes;
} matrix_outside;

/* A view: whoever made the arrays owns them. */
typedef struct matrix {
    int64_t rows, columns;
    const double *values;   /* dense: row after row; sparse: the entries */
    const float *singles;   /* in place of `values`, for dense float32 input that was not copied */
    const int64_t *offsets; /* NULL if dense */
    const int32_t *indices; /* rising within a row */
    const matrix_outside *outside; /* NULL, or one for each row */
    bool borrowed;                 /* whether the values are the caller's, and so cost no memory */
    int64_t gap;                   /* dense: unused values after each row */
    int64_t rows_before;           /* in the input of which this is a batch, for messages */
} matrix;

/* Some rows of a matrix, in order. */
typedef struct selection {
    const matrix *points;
    const int64_t *rows; /* NULL: `count` rows from `first` */
    int64_t count;
    int64_t first;
} selection;

static inline selection select_all(const matrix *points) {
    return (selection){.points = points, .count = points->rows};
}

static inline int64_t selected_row(const selection *chosen, int64_t position) {
    return chosen->rows ? chosen->rows[position] : chosen->first + position;
}

static inline selection select_part(const selection *chosen, int64_t first, int64_t count) {
    return (selection){chosen->points, chosen->rows ? chosen->rows + first : NULL, count,
                       chosen->first + first};
}

/* Where a row's stored values start, and end. */
static inline int64_t matrix_start(const matrix *points, int64_t row) {
    return points->offsets ? points->offsets[row] : row * (points->columns + points->gap);
}

static inline int64_t matrix_end(const matrix *points, int64_t row) {
    return points->offsets ? points->offsets[row + 1] : matrix_start(points, row) + points->columns;
}

/* Where a row's stored values from this column on start. */
static inline int64_t matrix_seek(const matrix *points, int64_t row, int64_t column) {
    int64_t low = matrix_start(points, row);
    if (!points->offsets || column == 0) {
        return low + column;
    }
    int64_t high = matrix_end(points, row);
    while (column < points->columns && low < high) {
        const int64_t middle = (low + high) / 2;
        low = points->indices[middle] < column ? middle + 1 : low;
        high = points->indices[middle] < column ? high : middle;
    }
    return high;
}

/* One stored value, in either precision. */
static inline double matrix_value(const matrix *points, int64_t at) {
    return points->singles ? points->singles[at] : points->values[at];
}

/* How many values these rows store. */
int64_t selected_entries(const selection *chosen);

/* Writes one row, zeros included, as `columns` doubles. */
void matrix_expand_row(const matrix *points, int64_t row, double *values);

bool matrix_rows_equal(const matrix *points, int64_t a, int64_t b);

/* A hash of a row's stored values. */
uint64_t matrix_row_hash(const matrix *points, int64_t row);

/* Copies rows into a new float64 matrix of the same layout. */
mercer_status matrix_gather(mercer_context *context, pool *owner, const selection *chosen,
                            matrix *result);

/* The sum of the rows times their coefficients, as a matrix of one row with the same layout. */
mercer_status matrix_combine(mercer_context *context, pool *owner, const selection *chosen,
                             const double *coefficients, matrix *result);

/* The weighted mean and (population) variance of each column. `weights` has one entry for each
 * selected row, or is NULL. A constant column has a variance of exactly zero. */
mercer_status matrix_moments(mercer_context *context, const selection *chosen,
                             const double *weights, double *means, double *variances);

#endif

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

/* A sparse row's dot product with a dense vector. Two sums hide half of their latency. */
static inline double sparse_row_dot(const matrix *points, int64_t row, const double *vector) {
    const double *values = points->values;
    const int32_t *indices = points->indices;
    const int64_t end = points->offsets[row + 1];
    double sums[2] = {0};
    int64_t at = points->offsets[row];
    for (; at + 1 < end; at += 2) {
        sums[0] += values[at] * vector[indices[at]];
        sums[1] += values[at + 1] * vector[indices[at + 1]];
    }
    return sums[0] + sums[1] + (at < end ? values[at] * vector[indices[at]] : 0);
}

/* Adds a multiple of a sparse row to a dense vector. */
static inline void sparse_row_add(const matrix *points, int64_t row, double factor,
                                  double *restrict vector) {
    for (int64_t at = points->offsets[row], end = points->offsets[row + 1]; at < end; at++) {
        vector[points->indices[at]] += factor * points->values[at];
    }
}

/* The mean number of values that a row stores. */
static inline double matrix_row_length(const matrix *points) {
    return points->offsets && points->rows > 0
               ? (double)points->offsets[points->rows] / (double)points->rows
               : (double)points->columns;
}

/* How many rows make a piece of a light pass, that is worth handing to a thread. */
static inline int64_t matrix_piece(const matrix *points) {
    enum { VALUES = 1 << 15, ROW_OVERHEAD = 32 };
    return VALUES / ((int64_t)matrix_row_length(points) + ROW_OVERHEAD) + 1;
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

/* The weighted mean and (population) variance of each column. `weights` has one entry for each
 * selected row, or is NULL. A constant column has a variance of exactly zero. */
mercer_status matrix_moments(mercer_context *context, const selection *chosen,
                             const double *weights, double *means, double *variances);

#endif

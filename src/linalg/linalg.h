/* Dense linear algebra on the context's threads, with the same result on any number of them. Every
 * call can be cancelled part way. Matrices are float64, unless a call says that it takes either
 * precision. */
#ifndef MERCER_LINALG_LINALG_H
#define MERCER_LINALG_LINALG_H

#include "base/pool.h"

/* A view of values[i * stride + j], or of its transpose. */
typedef struct dense {
    union {
        double *values;
        float *singles;
    };
    int64_t rows, columns, stride; /* of the view */
    bool transposed;
    bool single; /* whether it holds `singles` */
} dense;

static inline dense dense_of(const double *values, int64_t rows, int64_t columns) {
    return (dense){
        .values = (double *)values, .rows = rows, .columns = columns, .stride = MAX(columns, 1)};
}

static inline dense dense_transpose(dense a) {
    const int64_t rows = a.rows;
    a.rows = a.columns;
    a.columns = rows;
    a.transposed = !a.transposed;
    return a;
}

static inline int64_t dense_place(dense a, int64_t row, int64_t column) {
    return a.transposed ? column * a.stride + row : row * a.stride + column;
}

static inline dense dense_part(dense a, int64_t row, int64_t column, int64_t rows,
                               int64_t columns) {
    if (a.single) {
        a.singles += dense_place(a, row, column);
    } else {
        a.values += dense_place(a, row, column);
    }
    a.rows = rows;
    a.columns = columns;
    return a;
}

static inline double dense_get(dense a, int64_t row, int64_t column) {
    const int64_t at = dense_place(a, row, column);
    return a.single ? a.singles[at] : a.values[at];
}

static inline void dense_set(dense a, int64_t row, int64_t column, double value) {
    if (a.single) {
        a.singles[dense_place(a, row, column)] = (float)value;
    } else {
        a.values[dense_place(a, row, column)] = value;
    }
}

/* A matrix of either precision, with its values not set. */
mercer_status dense_allocate(mercer_context *context, pool *owner, int64_t rows, int64_t columns,
                             bool single, dense *result);

/* A float64 matrix of zeros. */
mercer_status dense_zeros(mercer_context *context, pool *owner, int64_t rows, int64_t columns,
                          dense *result);

/* Multiplies each row of a float64 view by its factor. */
void dense_scale_rows(dense a, const double *factors);

/* Copies between two views of one shape, each of either precision. */
void dense_copy(dense from, dense to);

/* From the least. None may be NaN. */
void sort_values(double *values, int64_t count);

/* Adds a value to the mean of `before` others, and returns what that adds to their sum of squared
 * deviations. This is Welford's update, in which nothing cancels. */
static inline double update_mean(double *mean, int64_t before, double value) {
    const double earlier = before > 0 ? *mean : value;
    *mean = before > 0 ? earlier + (value - earlier) / (double)(before + 1) : value;
    return (value - earlier) * (value - *mean);
}

static inline double sum_of(const double *values, int64_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

static inline double dot_product(const double *a, const double *b, int64_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

/* c = alpha a b + beta c, where `c` is not transposed. The product is formed in the precision of
 * `b`. `a` and `c` share that precision, or are both float64. */
mercer_status linalg_multiply(mercer_context *context, double alpha, dense a, dense b, double beta,
                              dense c);

/* The same, where `b` is symmetric and given by its lower triangle, and `a` is not transposed. */
mercer_status linalg_multiply_symmetric(mercer_context *context, double alpha, dense a, dense b,
                                        double beta, dense c);

/* The lower triangle of c = alpha (a' b + b' a) + beta c, where both factors are transposed, or
 * neither. If `b` has no values, the sum is a' a. */
mercer_status linalg_update_triangle(mercer_context *context, double alpha, dense a, dense b,
                                     double beta, dense c);

/* Sets the lower triangle of c to that of a' a. Both have one precision, which may be either. */
mercer_status linalg_square(mercer_context *context, dense a, dense c);

typedef enum cholesky_outcome {
    CHOLESKY_DONE,
    CHOLESKY_INDEFINITE,
    CHOLESKY_OUT_OF_TIME
} cholesky_outcome;

/* Replaces the lower triangle of a symmetric matrix by L, where a = L L'. The rest is scratch. */
mercer_status linalg_cholesky(mercer_context *context, dense a, cholesky_outcome *outcome);

/* Replaces each row x of `rows` by inverse(l) x. `l` is a lower triangle, or its transpose.
 * Both have one precision, which may be either. */
mercer_status linalg_solve_triangle(mercer_context *context, dense l, dense rows);

/* Replaces each row x of `rows` by inverse(l l') x. */
mercer_status linalg_solve_cholesky(mercer_context *context, dense l, dense rows);

/* Replaces the lower triangle l by the whole of inverse(l l'). It takes as much memory again. */
mercer_status linalg_invert_cholesky(mercer_context *context, dense l);

/* Replaces a symmetric matrix, given by its lower triangle, with its eigenvectors as rows, in
 * rising order of `values`. LAPACK's workspace is twice the matrix. Unless `out_of_time` is NULL,
 * it stops at the time limit, sets that to true, and leaves nothing of use. */
mercer_status linalg_eigen(mercer_context *context, dense a, double *values, bool *out_of_time);

/* a = left diag(values) right, with k = min(rows, columns) falling values. `left` is rows by k, and
 * `right` k by columns. It destroys `a`, and stops as linalg_eigen does. */
mercer_status linalg_svd(mercer_context *context, dense a, dense left, double *values, dense right,
                         bool *out_of_time);

/* Replaces a by an upper trapezoid R with R'R = a'a, and zeros below. */
mercer_status linalg_triangulate(mercer_context *context, dense a);

#endif

/* Making and copying matrices of either precision. */
#include "linalg/linalg.h"

#include <stdlib.h>
#include <string.h>

mercer_status dense_allocate(mercer_context *context, pool *owner, int64_t rows, int64_t columns,
                             bool single, dense *result) {
    *result = dense_of(pool_raw(context, owner, checked_product(rows, columns),
                                single ? sizeof(float) : sizeof(double)),
                       rows, columns);
    result->single = single;
    return result->values ? MERCER_OK : MERCER_ERROR_MEMORY;
}

mercer_status dense_zeros(mercer_context *context, pool *owner, int64_t rows, int64_t columns,
                          dense *result) {
    *result = dense_of(NULL, rows, columns);
    ALLOCATE(context, owner, result->values, checked_product(rows, columns));
    return MERCER_OK;
}

void dense_scale_rows(dense a, const double *factors) {
    for (int64_t i = 0; i < a.rows; i++) {
        const double factor = factors[i];
        for (int64_t j = 0; j < a.columns; j++) {
            a.values[dense_place(a, i, j)] *= factor;
        }
    }
}

static void copy_rows(dense from, dense to) {
    for (int64_t i = 0; i < to.rows; i++) {
        memmove(to.values + i * to.stride, from.values + i * from.stride,
                (size_t)to.columns * sizeof(double));
    }
}

static void copy_across(dense from, dense to) {
    for (int64_t i = 0; i < to.rows; i++) {
#pragma omp simd
        for (int64_t j = 0; j < to.columns; j++) {
            to.values[i * to.stride + j] = from.values[j * from.stride + i];
        }
    }
}

static void copy_any(dense from, dense to) {
    for (int64_t i = 0; i < to.rows; i++) {
        for (int64_t j = 0; j < to.columns; j++) {
            dense_set(to, i, j, dense_get(from, i, j));
        }
    }
}

/* In strips, so that a view that is read across its storage stays in the cache. */
void dense_copy(dense from, dense to) {
    from = to.transposed ? dense_transpose(from) : from;
    to = to.transposed ? dense_transpose(to) : to;
    const int64_t strip = from.transposed ? 64 : to.columns;
    for (int64_t first = 0; first < to.columns; first += strip) {
        const int64_t count = MIN(strip, to.columns - first);
        (from.single || to.single ? copy_any
         : from.transposed        ? copy_across
                                  : copy_rows)(dense_part(from, 0, first, to.rows, count),
                                        dense_part(to, 0, first, to.rows, count));
    }
}

static int by_value(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_values(double *values, int64_t count) {
    qsort(values, (size_t)count, sizeof *values, by_value);
}

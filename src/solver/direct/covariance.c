#include "solver/direct/covariance.h"

#include <math.h>

mercer_status covariance_factorise(mercer_context *context, pool *owner, const double *variances,
                                   covariance *a) {
    const int64_t n = a->matrix.rows;
    cholesky_outcome outcome = CHOLESKY_OUT_OF_TIME;
    a->log_determinant = NAN;
    if (a->matrix.values) {
        for (int64_t i = 0; i < n; i++) {
            a->matrix.values[dense_place(a->matrix, i, i)] += variances[i];
        }
        TRY(linalg_cholesky(context, a->matrix, &outcome));
    }
    if (outcome != CHOLESKY_DONE) {
        return MERCER_OK;
    }
    double sum = 0;
    ALLOCATE_RAW(context, owner, a->level, n);
    for (int64_t i = 0; i < n; i++) {
        sum += 2 * log(dense_get(a->matrix, i, i));
        a->level[i] = a->intercept;
    }
    if (a->intercept) {
        const dense level = dense_of(a->level, 1, n);
        TRY(linalg_solve_triangle(context, a->matrix, level));
        const double total = dot_product(a->level, a->level, n);
        TRY(linalg_solve_triangle(context, dense_transpose(a->matrix), level));
        dense_scale_rows(level, &(double){1 / sqrt(total)});
        sum += log(total);
    }
    a->log_determinant = isfinite(sum) ? sum : NAN;
    return MERCER_OK;
}

mercer_status covariance_solve(mercer_context *context, const covariance *a, dense rows) {
    RECYCLED_SCRATCH(context, scratch);
    const dense level = dense_of(a->level, 1, rows.columns);
    dense along;
    TRY(dense_allocate(context, scratch, rows.rows, 1, false, &along));
    TRY(linalg_multiply(context, 1, rows, dense_transpose(level), 0, along));
    TRY(linalg_solve_cholesky(context, a->matrix, rows));
    return linalg_multiply(context, -1, along, level, 1, rows);
}

mercer_status covariance_invert(mercer_context *context, const covariance *a) {
    TRY(linalg_invert_cholesky(context, a->matrix));
    const dense level = dense_of(a->level, 1, a->matrix.rows);
    return a->intercept ? linalg_multiply(context, -1, dense_transpose(level), level, 1, a->matrix)
                        : MERCER_OK;
}

double covariance_evidence(const covariance *a, double quadratic, double amplitude) {
    return -(quadratic / amplitude + a->log_determinant +
             covariance_freedom(a) * log(2 * M_PI * amplitude)) /
           2;
}

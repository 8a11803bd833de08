#include "solver/direct/factor.h"

static mercer_status try_cholesky(mercer_context *context, pool *owner, ridge_factor *result) {
    const ridge_problem *problem = result->problem;
    const int64_t n = problem->points.count;
    TRY(memory_admit(context, 8.0 * n * n, "a direct solve",
                     "fit with {solver=cg} or on fewer rows"));
    dense a;
    TRY(gram_triangle(context, owner, problem->gram, &problem->points, &a));
    result->out_of_time = !a.values;
    if (result->out_of_time) {
        return MERCER_OK;
    }
    for (int64_t i = 0; i < n; i++) {
        a.values[i * n + i] += problem->penalty / problem->weights[i];
    }
    cholesky_outcome outcome = CHOLESKY_DONE;
    TRY(linalg_cholesky(context, a, &outcome));
    result->out_of_time = outcome == CHOLESKY_OUT_OF_TIME;
    if (outcome != CHOLESKY_DONE) {
        return MERCER_OK;
    }
    result->cholesky = a;
    if (problem->intercept) {
        double *ones = NULL;
        ALLOCATE_RAW(context, owner, ones, n);
        for (int64_t i = 0; i < n; i++) {
            ones[i] = 1;
        }
        TRY(linalg_solve_cholesky(context, a, dense_of(ones, 1, n)));
        const double sum = sum_of(ones, n);
        for (int64_t i = 0; i < n; i++) {
            ones[i] /= sum;
        }
        result->of_ones = ones;
    }
    return MERCER_OK;
}

mercer_status factor_find(mercer_context *context, pool *owner, const ridge_problem *problem,
                          ridge_factor *result) {
    *result = (ridge_factor){.problem = problem};
    if (problem->penalty > 0 && !problem->on_features) {
        SCRATCH(attempt);
        TRY(try_cholesky(context, attempt, result));
        if (result->cholesky.values || result->out_of_time) {
            pool_adopt(owner, attempt);
            return MERCER_OK;
        }
    }
    TRY(spectrum_find(context, owner, problem, &result->directions));
    result->out_of_time = result->directions.out_of_time;
    return MERCER_OK;
}

static void scale_by_roots(const spectrum *directions, dense rows) {
    for (int64_t t = 0; t < rows.rows; t++) {
        for (int64_t i = 0; i < rows.columns; i++) {
            rows.values[t * rows.stride + i] *= directions->roots[i];
        }
    }
}

mercer_status factor_project(mercer_context *context, pool *owner, const spectrum *directions,
                             dense rows, dense *coordinates) {
    *coordinates = dense_of(NULL, rows.rows, directions->vectors.rows);
    ALLOCATE_RAW(context, owner, coordinates->values, rows.rows * coordinates->columns);
    scale_by_roots(directions, rows);
    return linalg_multiply(context, 1, rows, dense_transpose(directions->vectors), 0, *coordinates);
}

static mercer_status solve_spectral(mercer_context *context, const ridge_factor *factor,
                                    dense rows) {
    SCRATCH(scratch);
    const ridge_problem *problem = factor->problem;
    const spectrum *directions = &factor->directions;
    /* Directions that the spectrum leaves out have value 0, so their gain is 1 / penalty. That gain
     * is given to every direction, and the listed ones get the difference. */
    const bool partial = problem->penalty > 0 && directions->vectors.rows < directions->dimension;
    const double common = partial ? 1 / problem->penalty : 0;
    for (int64_t t = 0; partial && problem->intercept && t < rows.rows; t++) {
        double *row = rows.values + t * rows.stride;
        const double mean = ridge_weighted_mean(problem, row);
        for (int64_t i = 0; i < rows.columns; i++) {
            row[i] -= mean;
        }
    }
    dense coordinates;
    TRY(factor_project(context, scratch, directions, rows, &coordinates));
    for (int64_t at = 0; at < coordinates.rows * coordinates.columns; at++) {
        coordinates.values[at] *=
            spectrum_gain(directions, at % coordinates.columns, problem->penalty) - common;
    }
    TRY(linalg_multiply(context, 1, coordinates, directions->vectors, common, rows));
    scale_by_roots(directions, rows);
    return MERCER_OK;
}

mercer_status factor_solve(mercer_context *context, const ridge_factor *factor, dense rows) {
    if (!factor->cholesky.values) {
        return solve_spectral(context, factor, rows);
    }
    TRY(linalg_solve_cholesky(context, factor->cholesky, rows));
    for (int64_t t = 0; factor->of_ones && t < rows.rows; t++) {
        double *row = rows.values + t * rows.stride;
        const double excess = sum_of(row, rows.columns);
        for (int64_t i = 0; i < rows.columns; i++) {
            row[i] -= excess * factor->of_ones[i];
        }
    }
    return MERCER_OK;
}

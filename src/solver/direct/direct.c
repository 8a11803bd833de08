/* The squared loss by factorisation. */
#include "solver/direct/factor.h"

#include <math.h>
#include <string.h>

/* Solving again for the residual recovers what rounding lost, if anything can. */
enum { MOST_REFINEMENTS = 3 };

static mercer_status copy_of(mercer_context *context, pool *owner, dense original, dense *copy) {
    *copy = original;
    copy->values = pool_copy(context, owner, original.values, original.rows * original.columns,
                             sizeof *original.values);
    return copy->values ? MERCER_OK : MERCER_ERROR_MEMORY;
}

/* A least-squares fit leaves a residual, but none along the directions that were kept. The gap is
 * that part as a backward error, since coefficients near the cutoff are necessarily huge. */
static mercer_status check_least_squares(mercer_context *context, pool *scratch,
                                         const ridge_factor *factor, dense targets, dense residuals,
                                         ridge_solution *solution) {
    const ridge_problem *problem = factor->problem;
    const spectrum *directions = &factor->directions;
    dense along;
    TRY(factor_project(context, scratch, directions, residuals, &along));
    solution->gap = 0;
    for (int64_t t = 0; t < targets.rows; t++) {
        double kept = 0;
        double coefficients = 0;
        for (int64_t k = 0; k < along.columns; k++) {
            const double part = along.values[t * along.columns + k];
            kept += spectrum_gain(directions, k, 0) != 0 ? part * part : 0;
        }
        for (int64_t i = 0; i < targets.columns; i++) {
            coefficients += pow(solution->alpha[t * targets.columns + i], 2) / problem->weights[i];
        }
        ridge_raise_gap(solution, sqrt(kept),
                        ridge_weighted_norm(problem, targets.values + t * targets.columns) +
                            directions->largest * sqrt(coefficients));
    }
    return MERCER_OK;
}

static mercer_status solve_on_kernel(mercer_context *context, pool *scratch,
                                     const ridge_factor *factor, dense targets,
                                     ridge_solution *solution) {
    const ridge_problem *problem = factor->problem;
    dense residuals;
    TRY(copy_of(context, scratch, targets, &residuals));
    double previous = INFINITY;
    do {
        previous = solution->iterations++ ? solution->gap : previous;
        TRY(factor_solve(context, factor, residuals));
        for (int64_t at = 0; at < targets.rows * targets.columns; at++) {
            solution->alpha[at] += residuals.values[at];
        }
        TRY(ridge_check(context, problem, targets, solution, residuals.values));
    } while (problem->penalty > 0 && solution->gap > problem->tolerance &&
             solution->gap < previous / 2 && solution->iterations <= MOST_REFINEMENTS);
    return problem->penalty > 0
               ? MERCER_OK
               : check_least_squares(context, scratch, factor, targets, residuals, solution);
}

/* The weights come straight from the singular vectors: by way of the coefficients they would lose
 * twice as many digits. */
static mercer_status solve_on_features(mercer_context *context, pool *owner, pool *scratch,
                                       const ridge_factor *factor, dense targets,
                                       ridge_solution *solution) {
    const ridge_problem *problem = factor->problem;
    const spectrum *directions = &factor->directions;
    dense scaled;
    dense along;
    TRY(copy_of(context, scratch, targets, &scaled));
    TRY(factor_project(context, scratch, directions, scaled, &along));
    for (int64_t at = 0; at < along.rows * along.columns; at++) {
        const int64_t k = at % along.columns;
        const bool kept = spectrum_gain(directions, k, 0) != 0;
        along.values[at] *=
            kept ? sqrt(directions->values[k]) * spectrum_gain(directions, k, problem->penalty) : 0;
    }
    dense weights = dense_of(NULL, targets.rows, directions->right.columns);
    ALLOCATE(context, owner, weights.values, weights.rows * weights.columns);
    TRY(linalg_multiply(context, 1, along, directions->right, 0, weights));
    solution->feature_weights = weights.values;
    solution->iterations = 1;

    const dense alpha = dense_of(solution->alpha, targets.rows, targets.columns);
    memcpy(alpha.values, targets.values, (size_t)(alpha.rows * alpha.columns) * sizeof(double));
    TRY(factor_solve(context, factor, alpha));
    return ridge_check_features(context, problem, targets, directions->largest, solution);
}

static void warn_if_indefinite(mercer_context *context, const ridge_factor *factor) {
    const spectrum *directions = &factor->directions;
    /* Eigenvalues rise, and those of a design matrix are squares. */
    if (directions->vectors.rows > 0 && directions->values[0] < -1e-6 * directions->largest) {
        context_warn(context, MERCER_WARNING_MODEL,
                     "the kernel matrix is indefinite (it has the eigenvalue %.3g), so the fit "
                     "solves the ridge equations but does not minimise the objective",
                     directions->values[0]);
    }
}

mercer_status ridge_direct(mercer_context *context, pool *owner, const ridge_problem *problem,
                           dense targets, ridge_solution *solution) {
    SCRATCH(scratch);
    ridge_factor factor;
    TRY(factor_find(context, scratch, problem, &factor));
    if (factor.out_of_time) {
        solution->gap = 1;
        return MERCER_OK;
    }
    solution->taken.kind = factor.cholesky.values ? METHOD_CHOLESKY : METHOD_SPECTRAL;
    warn_if_indefinite(context, &factor);
    if (problem->penalty == 0) {
        const int64_t rank = spectrum_rank(&factor.directions, &solution->condition);
        solution->rank = rank + problem->intercept;
        solution->truncated = rank < factor.directions.vectors.rows;
    }
    return factor.directions.right.values
               ? solve_on_features(context, owner, scratch, &factor, targets, solution)
               : solve_on_kernel(context, scratch, &factor, targets, solution);
}

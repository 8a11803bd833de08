/* Ridge on fewer features than points, as least squares on [S Z, S y; sqrt(penalty) I, 0], where S
 * is the root of the weights. QR, unlike an SVD, is as accurate for a small column as for a huge
 * one beside it, and the closing check judges each column on its own scale too. */
#include "solver/ridge.h"

#include <math.h>

typedef struct columns {
    dense z;       /* transposed, and centred if there is an intercept */
    double *means; /* what centring took */
    double *norms; /* weighted */
} columns;

static mercer_status find_columns(mercer_context *context, pool *scratch,
                                  const ridge_problem *problem, dense room, columns *result) {
    const int64_t n = problem->points.count;
    const int64_t p = kernel_dimension(gram_kernel(problem->gram));
    ALLOCATE_RAW(context, scratch, result->means, p);
    ALLOCATE_RAW(context, scratch, result->norms, p);
    TRY(dense_allocate(context, scratch, p, n, false, &result->z));
    TRY(kernel_features(context, gram_kernel(problem->gram), &problem->inputs, room.values));
    dense_copy(dense_transpose(dense_of(room.values, n, p)), result->z);
    for (int64_t j = 0; j < p; j++) {
        result->means[j] = ridge_centre(problem, result->z.values + j * n);
        result->norms[j] = ridge_weighted_norm(problem, result->z.values + j * n);
    }
    return MERCER_OK;
}

static mercer_status find_weights(mercer_context *context, const ridge_problem *problem, dense z,
                                  dense targets, dense stacked, dense weights) {
    const int64_t n = z.columns;
    const int64_t p = z.rows;
    dense_copy(dense_transpose(z), dense_part(stacked, 0, 0, n, p));
    dense_copy(dense_transpose(targets), dense_part(stacked, 0, p, n, targets.rows));
    for (int64_t i = 0; i < stacked.rows; i++) {
        double *row = stacked.values + i * stacked.stride;
        for (int64_t j = 0; j < stacked.columns; j++) {
            row[j] =
                i < n ? row[j] * sqrt(problem->weights[i]) : (j == i - n) * sqrt(problem->penalty);
        }
    }
    TRY(linalg_triangulate(context, stacked));
    /* The lower triangle R' goes in the rows below, which are now free. */
    const dense lower = dense_part(stacked, p, 0, p, p);
    dense_copy(dense_transpose(dense_part(stacked, 0, 0, p, p)), lower);
    dense_copy(dense_transpose(dense_part(stacked, 0, p, p, targets.rows)), weights);
    return linalg_solve_triangle(context, dense_transpose(lower), weights);
}

/* Completes one target's solution. The gap is the worst derivative against the size of its terms.
 */
static void check(const ridge_problem *problem, const columns *known, const double *target,
                  int64_t t, ridge_solution *solution) {
    const int64_t n = known->z.columns;
    const int64_t p = known->z.rows;
    const double *weights = solution->feature_weights + t * p;
    const double shift = dot_product(weights, known->means, p);
    double *alpha = solution->alpha + t * n;
    for (int64_t i = 0; i < n; i++) {
        alpha[i] = target[i] - solution->values[t * n + i];
        solution->values[t * n + i] += shift;
    }
    solution->intercepts[t] = ridge_centre(problem, alpha) - shift;
    double size = ridge_weighted_norm(problem, target);
    for (int64_t j = 0; j < p; j++) {
        size += known->norms[j] * fabs(weights[j]);
    }
    for (int64_t i = 0; i < n; i++) {
        alpha[i] *= problem->weights[i] / problem->penalty;
    }
    for (int64_t j = 0; j < p; j++) {
        ridge_raise_gap(solution,
                        problem->penalty *
                            fabs(dot_product(known->z.values + j * n, alpha, n) - weights[j]),
                        (known->norms[j] + sqrt(problem->penalty)) * size);
    }
}

mercer_status ridge_least_squares(mercer_context *context, pool *owner,
                                  const ridge_problem *problem, dense targets,
                                  ridge_solution *solution) {
    SCRATCH(scratch);
    const int64_t n = targets.columns;
    const int64_t p = kernel_dimension(gram_kernel(problem->gram));
    TRY(memory_admit(context, 8.0 * (double)(2 * n + p) * (double)(p + targets.rows),
                     "a factorisation of the design matrix", "use {solver=cg}"));
    dense stacked;
    dense weights;
    columns known;
    TRY(dense_allocate(context, scratch, n + p, p + targets.rows, false, &stacked));
    TRY(dense_allocate(context, owner, targets.rows, p, false, &weights));
    TRY_UNSTOPPABLE(context, "computing the features",
                    find_columns(context, scratch, problem, stacked, &known));
    TRY_UNSTOPPABLE(context, "the QR factorisation",
                    find_weights(context, problem, known.z, targets, stacked, weights));
    TRY(linalg_multiply(context, 1, weights, known.z, 0,
                        dense_of(solution->values, targets.rows, n)));
    solution->feature_weights = weights.values;
    solution->iterations = 1;
    for (int64_t t = 0; t < targets.rows; t++) {
        check(problem, &known, targets.values + t * n, t, solution);
    }
    return MERCER_OK;
}

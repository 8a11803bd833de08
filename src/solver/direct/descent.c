/* The squared loss by gradient descent in the kernel's space. With g = W (y - b - f) - penalty a,
 * a step adds g / curvature to the coefficients. Under a map it adds Z'g / curvature to the
 * weights, which is the same step without squaring the rounding errors. The intercept is always
 * optimal. */
#include "base/random.h"
#include "solver/cost.h"
#include "solver/direct/spectrum.h"

#include <string.h>

enum { POWER_STEPS = 30, FEWEST_STEPS = 2000, MOST_STEPS = 2000000 };
/* Without a time limit it gives up after about this many nanoseconds of one core. */
static const double MOST_TIME = 1e10;
/* The error is the residual times the condition number, so it aims this far past the tolerance. */
static const double MARGIN = 1e-4;

typedef struct descent {
    const ridge_problem *problem;
    const gram_operator *gram; /* the problem's, or its stored form */
    dense z;                   /* its `values` are NULL without a map */
    dense slopes;              /* g */
    dense changes;             /* of the values, for a unit step: K g */
    dense along;               /* Z'g */
    double largest;
} descent;

static mercer_status find_changes(mercer_context *context, const descent *state) {
    if (!state->z.values) {
        return gram_multiply(context, state->gram, &state->problem->points, state->slopes,
                             state->changes);
    }
    TRY(linalg_multiply(context, 1, state->slopes, state->z, 0, state->along));
    return linalg_multiply(context, 1, state->along, dense_transpose(state->z), 0, state->changes);
}

/* The power method. Steps are stable as long as it finds half of the top eigenvalue. */
static mercer_status find_largest(mercer_context *context, descent *state) {
    const ridge_problem *problem = state->problem;
    descent one = *state;
    one.slopes.rows = one.changes.rows = one.along.rows = 1;
    double *vector = one.changes.values;
    random_stream stream = {context->options.seed};
    for (int64_t i = 0; i < problem->points.count; i++) {
        vector[i] = random_normal(&stream);
    }
    for (int step = 0; step <= POWER_STEPS && (step < 2 || !context_expired(context)); step++) {
        ridge_centre(problem, vector);
        const double size = state->largest = ridge_weighted_norm(problem, vector);
        for (int64_t i = 0; i < problem->points.count; i++) {
            one.slopes.values[i] = size > 0 ? problem->weights[i] * vector[i] / size : 0;
        }
        TRY(find_changes(context, &one));
    }
    return MERCER_OK;
}

/* Sets the slopes, and the sizes of the residuals. */
static void find_slopes(const descent *state, dense targets, ridge_solution *solution,
                        double *sizes) {
    const ridge_problem *problem = state->problem;
    const int64_t n = targets.columns;
    for (int64_t t = 0; t < targets.rows; t++) {
        double *slopes = state->slopes.values + t * n;
        sizes[t] = ridge_residual(problem, targets, t, solution, slopes);
        for (int64_t i = 0; i < n; i++) {
            slopes[i] *= problem->weights[i];
        }
    }
}

/* The relative residual. Where no function fits exactly it stays large, but then it must be
 * orthogonal to every function, to far below the tolerance: a direction that is merely too weak
 * for descent to fit must not pass for one that does not exist. */
static void find_gap(const descent *state, dense targets, const double *sizes,
                     ridge_solution *solution) {
    const ridge_problem *problem = state->problem;
    solution->gap = 0;
    for (int64_t t = 0; t < targets.rows; t++) {
        double *changes = state->changes.values + t * targets.columns;
        const double *along = state->along.values + t * state->along.stride;
        ridge_centre(problem, changes);
        const double visible =
            state->z.values ? sqrt(dot_product(along, along, state->along.columns) / state->largest)
                            : ridge_weighted_norm(problem, changes) / state->largest;
        ridge_raise_gap(solution, state->largest > 0 ? fmin(sizes[t], visible / MARGIN) : 0,
                        ridge_weighted_norm(problem, targets.values + t * targets.columns));
    }
}

static void add_scaled(double scale, dense step, double *values) {
    for (int64_t at = 0; at < step.rows * step.columns; at++) {
        values[at] += scale * step.values[at];
    }
}

static mercer_status recompute_values(mercer_context *context, const descent *state,
                                      ridge_solution *solution) {
    const dense values = dense_of(solution->values, state->slopes.rows, state->slopes.columns);
    return state->z.values
               ? linalg_multiply(context, 1,
                                 dense_of(solution->feature_weights, values.rows, state->z.columns),
                                 dense_transpose(state->z), 0, values)
               : gram_multiply(context, state->gram, &state->problem->points,
                               dense_of(solution->alpha, values.rows, values.columns), values);
}

/* Values are updated step by step, and recomputed for the closing check. */
static mercer_status descend(mercer_context *context, const descent *state, dense targets,
                             double most_steps, double *sizes, ridge_solution *solution) {
    const ridge_problem *problem = state->problem;
    const double goal = problem->tolerance * MARGIN;
    const double length = 1 / (state->largest + problem->penalty);
    double marked = INFINITY;
    for (bool closing = false;;) {
        find_slopes(state, targets, solution, sizes);
        TRY(find_changes(context, state));
        find_gap(state, targets, sizes, solution);
        if (closing) {
            return MERCER_OK;
        }
        /* Each time the steps double, see whether rounding has ended the descent. */
        const bool doubled = (solution->iterations & (solution->iterations - 1)) == 0;
        closing = !(solution->gap > goal) || (double)solution->iterations >= most_steps ||
                  context_expired(context) ||
                  (doubled && !(solution->gap < marked) &&
                   (solution->gap <= problem->tolerance || solution->gap > 2));
        marked = doubled ? solution->gap : marked;
        if (closing) {
            TRY(recompute_values(context, state, solution));
            continue;
        }
        add_scaled(length, state->slopes, solution->alpha);
        add_scaled(length, state->changes, solution->values);
        add_scaled(length, state->along, solution->feature_weights);
        TRY(context_progress(context, fmax(log(solution->gap) / log(goal),
                                           (double)solution->iterations++ / most_steps)));
    }
}

mercer_status ridge_descend(mercer_context *context, pool *owner, const ridge_problem *problem,
                            dense targets, ridge_solution *solution) {
    SCRATCH(scratch);
    const int64_t n = targets.columns;
    const int64_t p = problem->on_features ? kernel_dimension(gram_kernel(problem->gram)) : 0;
    descent state = {.problem = problem, .gram = problem->gram};
    double *sizes = NULL;
    ALLOCATE_RAW(context, scratch, sizes, targets.rows);
    TRY(dense_allocate(context, scratch, targets.rows, n, false, &state.slopes));
    TRY(dense_allocate(context, scratch, targets.rows, n, false, &state.changes));
    TRY(dense_allocate(context, scratch, targets.rows, p, false, &state.along));
    const bool stored = p == 0 && choose_storage(state.gram, n, targets.rows,
                                                 (double)context->options.memory / 2) > 0;
    solution->taken.path |= stored ? PATH_STORED : 0;
    TRY(stored ? gram_store(context, scratch, &problem->points, true, &state.gram) : MERCER_OK);
    if (p > 0) {
        TRY(memory_admit(context, 8.0 * (double)n * (double)p,
                         "gradient descent on the design matrix", "use fewer features or rows"));
        TRY(dense_allocate(context, scratch, n, p, false, &state.z));
        TRY_UNSTOPPABLE(
            context, "computing the features",
            kernel_features(context, gram_kernel(problem->gram), &problem->inputs, state.z.values));
        ALLOCATE(context, owner, solution->feature_weights, targets.rows * p);
    }
    const double a_step = 10.0 * (double)(n * targets.rows) +
                          (p ? 2.0 * (double)(n * p) * cost_of_entry(false, targets.rows)
                             : cost_of_product(problem->gram, n, targets.rows, stored));
    const double most_steps = isfinite(context->root->deadline)
                                  ? INFINITY
                                  : fmin(fmax(MOST_TIME / a_step, FEWEST_STEPS), MOST_STEPS);
    TRY(find_largest(context, &state));
    TRY(descend(context, &state, targets, most_steps, sizes, solution));
    /* Weights can settle long before the coefficients that they do not depend on. */
    if (p > 0 && problem->penalty > 0) {
        add_scaled(1 / problem->penalty, state.slopes, solution->alpha);
    }
    return MERCER_OK;
}

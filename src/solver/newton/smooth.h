/* A smooth loss over some points, and its derivatives in the functions' values.
 *
 * The objective here is sum_i w_i loss_i + (penalty / 2) sum |f|^2. A quadratic loss may have
 * several functions, which are independent. Any other has one, or competing ones under its joint
 * loss, a softmax. Matrices of values have a row for each function and a column for each point. */
#ifndef MERCER_SOLVER_NEWTON_SMOOTH_H
#define MERCER_SOLVER_NEWTON_SMOOTH_H

#include "loss/loss.h"
#include "solver/ridge.h"

typedef struct smooth_problem {
    ridge_problem rows;
    /* The targets are computed as they are needed, so that they take no memory. */
    int64_t functions;
    double (*target)(const void *source, int64_t function,
                     int64_t point); /* for classes, 1 or -1 */
    const void *source;
    const int32_t *own; /* under a softmax: by point, the function of its class */
    const loss_function *loss;
    loss_parameters parameters;
    double offset;            /* is added to a lone function's values, which start at zero */
    double typical_curvature; /* for estimates that come before any values */
    method way; /* under METHOD_NEWTON it factorises in full, so that a solve takes a step or two */
    /* Every penalty that will be asked for, of which `rows` holds the present one. */
    const double *penalties;
    int64_t penalty_count;
} smooth_problem;

static inline double smooth_target(const smooth_problem *problem, int64_t function, int64_t point) {
    return problem->target(problem->source, function, point);
}

/* The weighted norm of a function's targets, over all the rows. */
double smooth_target_norm(const smooth_problem *problem, int64_t function);

/* How many functions must be solved for together: all under a softmax, and otherwise each alone. */
static inline int64_t smooth_blocks(const smooth_problem *problem) {
    return problem->loss->quadratic ? 1 : problem->functions;
}

static inline int64_t smooth_systems(const smooth_problem *problem) {
    return problem->loss->quadratic ? problem->functions : 1;
}

double smooth_least_penalty(const smooth_problem *problem);

/* sum_i w_i k(x_i, x_i), which bounds the eigenvalues of the weighted kernel matrix. */
mercer_status smooth_trace(mercer_context *context, const smooth_problem *problem, double *trace);

/* The root mean square error of a float32 kernel value, or infinity if there are none. */
double smooth_single_rounding(const smooth_problem *problem);

/* Replaces the values at the points from `first` by the weighted loss's derivatives there. Returns
 * the weighted sum of the loss. */
double smooth_slopes(const smooth_problem *problem, int64_t first, dense values);

/* The second derivatives H at each point. Functions that are solved alone share one row d of the
 * diagonal. Under a softmax each has its own, and H = diag(d) - d d' / w. */
typedef struct curvatures {
    dense diagonal;        /* positive */
    const double *weights; /* NULL if all are 1; so is a quadratic loss's diagonal, then */
} curvatures;

static inline double curvature_diagonal(const curvatures *curvature, int64_t function,
                                        int64_t point) {
    const dense d = curvature->diagonal;
    return d.values ? dense_get(d, d.rows > 1 ? function : 0, point) : 1;
}

/* A quadratic loss's curvature, or room for any other's. */
mercer_status curvature_open(mercer_context *context, pool *owner, const smooth_problem *problem,
                             curvatures *result);
mercer_status curvature_update(mercer_context *context, const smooth_problem *problem, dense values,
                               const curvatures *result);

/* Multiplies the values at the points from `first` by H. */
void curvature_apply(const curvatures *curvature, int64_t first, dense values);

/* Under a softmax, makes each point's values sum to 0, as H leaves them but for rounding. */
void curvature_balance(const curvatures *curvature, dense values);

double curvature_entry(const curvatures *curvature, int64_t point, int64_t a, int64_t b);

/* One function's own entry of H, at every point. */
void curvature_of_function(const curvatures *curvature, int64_t function, double *entries);

/* The mean of H's eigenvalues, without the zero that a softmax has. */
double curvature_mean(const curvatures *curvature, int64_t point);

#endif

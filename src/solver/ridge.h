/* The squared loss. Its coefficients solve
 *
 *     (K + penalty / W) a + b = y,    and with an intercept b, sum(a) = 0,
 *
 * where W holds the weights and the penalty is n lambda. At a penalty of 0 the solution is the
 * weighted least-squares fit of minimum norm. */
#ifndef MERCER_SOLVER_RIDGE_H
#define MERCER_SOLVER_RIDGE_H

#include "solver/choose.h"

typedef struct ridge_problem {
    const gram_operator *gram;
    selection points;      /* lifted */
    selection inputs;      /* the same rows before lifting, for kernel_features */
    const double *weights; /* positive, one for each point; on centres NULL, if all are 1 */
    double penalty;
    bool intercept;
    double tolerance;
    bool on_features; /* whether a factorisation or descent works on the design matrix */
} ridge_problem;

static inline double ridge_weight(const ridge_problem *problem, int64_t i) {
    return problem->weights ? problem->weights[i] : 1;
}

/* Each array has a row for each target. */
typedef struct ridge_solution {
    double *alpha;
    double *values; /* Ka, from the closing check */
    double *intercepts;
    double *feature_weights;      /* NULL unless the solver worked on a design matrix */
    const double *squared_norms;  /* of the functions; NULL if they follow from the above */
    const double *squared_errors; /* weighted and summed, in place of `values`; or NULL */
    double gap;                   /* the worst target's relative residual */
    int64_t iterations;
    int64_t rank; /* at a penalty of 0, with the intercept's one */
    double condition;
    bool truncated; /* whether directions were cut */
    method taken;   /* in: as chosen; out: as it turned out */
} ridge_solution;

/* Factorises and solves. `targets` has a row for each target, centred if there is an intercept.
 * The solution comes with its arrays, zeroed, but for `feature_weights`, which go in `owner`. */
mercer_status ridge_direct(mercer_context *context, pool *owner, const ridge_problem *problem,
                           dense targets, ridge_solution *solution);

/* The same by QR, for a positive penalty and fewer features than points. */
mercer_status ridge_least_squares(mercer_context *context, pool *owner,
                                  const ridge_problem *problem, dense targets,
                                  ridge_solution *solution);

/* Like ridge_direct, by gradient descent from zero, which stays in the span of the rows and so
 * reaches the fit of minimum norm. It takes about as many steps as the condition number, and may
 * give up. */
mercer_status ridge_descend(mercer_context *context, pool *owner, const ridge_problem *problem,
                            dense targets, ridge_solution *solution);

/* Sets one target's intercept and its `residual`, y - b - (K + penalty / W) a, from `alpha` and
 * `values`. Returns the residual's weighted norm. */
double ridge_residual(const ridge_problem *problem, dense targets, int64_t t,
                      ridge_solution *solution, double *residual);

/* Recomputes `values` in float64, then every residual, and `gap` as the worst relative one. */
mercer_status ridge_check(mercer_context *context, const ridge_problem *problem, dense targets,
                          ridge_solution *solution, double *residuals);

/* The same from `feature_weights`. The gap is the objective's gradient in those weights, against
 * the size of its terms. `largest` is about the top eigenvalue of Z'WZ. */
mercer_status ridge_check_features(mercer_context *context, const ridge_problem *problem,
                                   dense targets, double largest, ridge_solution *solution);

/* Raises the gap to size / scale, if that is larger or NaN. */
void ridge_raise_gap(ridge_solution *solution, double size, double scale);

/* Takes the best intercept, if the problem has one, out of some residuals, and returns it. */
double ridge_centre(const ridge_problem *problem, double *residuals);

/* These count all the rows of the problem: see gram_reduce. */
int64_t ridge_count(const ridge_problem *problem);
double ridge_total_weight(const ridge_problem *problem);
double ridge_weighted_mean(const ridge_problem *problem, const double *values);
double ridge_weighted_norm(const ridge_problem *problem, const double *values);

#endif

/* The dual that every loss with a box (loss/loss.h) shares:
 *
 *     minimise   a'Ka / 2 + sum_i (ridge_i a_i^2 / 2 - target_i a_i + kink |a_i|)
 *     subject to lower_i <= a_i <= upper_i, and the sum over each group staying as it starts.
 *
 * Call g_i = target_i - (Ka)_i - ridge_i a_i the gradient. Raising a_i gains g_i less the kink's
 * slope, and lowering it costs the like. At the optimum each group has a level (the intercept) that
 * no gain exceeds and no cost falls short of. The gap, the largest gain less the smallest cost, is
 * LIBSVM's stopping measure. With no groups the level is zero. */
#ifndef MERCER_SOLVER_SMO_DUAL_H
#define MERCER_SOLVER_SMO_DUAL_H

#include "solver/choose.h"

#include <float.h>

/* What the closing check recomputes in float64. A fit that is only scored needs less. */
typedef enum dual_check { CHECK_GAP_AND_NORM, CHECK_GAP, CHECK_NOTHING } dual_check;

typedef struct dual_problem {
    const gram_operator *gram;
    const gram_survey *survey;
    selection points; /* one for each variable */
    /* NULL, or by row: features whose dot products are the kernel's values. See primal.h. */
    const matrix *features;
    const double *target, *lower, *upper;
    const double *ridge; /* or NULL */
    const uint64_t
        *hashes; /* by row: matrix_row_hash, to merge equal points; or NULL, as under a ridge */
    double kink;
    int groups;    /* 0, 1 or 2 */
    int64_t split; /* with two groups, the first variable of the second */
    double tolerance;
    dual_check check;
    bool polish;             /* whether to go far past the tolerance, where a millisecond allows */
    int64_t iteration_limit; /* or 0, for one that only a badly scaled problem meets */
    double effort_limit;     /* in kernel values; or 0 for none */
} dual_problem;

static inline int dual_group(const dual_problem *problem, int64_t variable) {
    return problem->groups == 2 && variable >= problem->split;
}

static inline double dual_ridge(const dual_problem *problem, int64_t variable) {
    return problem->ridge ? problem->ridge[variable] : 0;
}

/* What is added to a gradient to give the gain of a rise, and the cost of a fall. */
static inline double dual_rise(const dual_problem *problem, int64_t variable, double alpha) {
    const double slope = alpha < 0 ? problem->kink : -problem->kink;
    return alpha < problem->upper[variable] ? slope : -INFINITY;
}

static inline double dual_fall(const dual_problem *problem, int64_t variable, double alpha) {
    const double slope = alpha > 0 ? -problem->kink : problem->kink;
    return alpha > problem->lower[variable] ? slope : INFINITY;
}

/* What a variable would gain by moving, given its gradient less its group's level. */
static inline double dual_violation(const dual_problem *problem, int64_t variable, double alpha,
                                    double gradient) {
    const double gain = gradient + dual_rise(problem, variable, alpha);
    const double saving = -gradient - dual_fall(problem, variable, alpha);
    return MAX(gain, saving);
}

/* Where a move in this direction must stop: at the bound, or at the kink on the way. */
static inline double dual_limit(const dual_problem *problem, int64_t variable, double alpha,
                                double direction) {
    if (problem->kink > 0 && direction * alpha < 0) {
        return 0;
    }
    return direction > 0 ? problem->upper[variable] : problem->lower[variable];
}

/* Rounding must not leave a variable a hair short of its limit. */
static inline double step_towards(double alpha, double step, double limit) {
    return fabs(step) * (1 + 4 * DBL_EPSILON) >= fabs(limit - alpha) ? limit : alpha + step;
}

typedef struct dual_solution {
    double *alpha;     /* in: a feasible start */
    double *values;    /* Ka */
    bool values_known; /* in: whether `values` already belongs to the start */
    /* The sum of the squares of the moves that made known `values`, which their drift follows. */
    double distance_moved;
    double levels[2];
    double gap;
    int64_t iterations;
    bool converged;
    unsigned path; /* gains the PATH_ flags of what the solver did */
} dual_solution;

/* Block SMO with shrinking, from a start in the primal where the features allow. It ends with a
 * float64 check, which gives `gap` and `converged`. */
mercer_status dual_solve(mercer_context *context, const dual_problem *problem,
                         dual_solution *solution);

/* What became of the constraints of a hard margin. They are infeasible if no function that float64
 * can resolve meets them, and undecided if the solver stalled or met a limit with a variable still
 * at the edge of its box. Otherwise the solution stands, and says whether it converged. */
typedef enum primal_verdict { PRIMAL_STANDS, PRIMAL_INFEASIBLE, PRIMAL_UNDECIDED } primal_verdict;

/* dual_solve for a problem whose bounds are 0 or infinite, with no ridge and sums of 0. */
mercer_status dual_solve_unbounded(mercer_context *context, const dual_problem *problem,
                                   dual_solution *solution, primal_verdict *verdict);

/* dual_solve, without first merging the variables of repeated points. */
mercer_status dual_solve_distinct(mercer_context *context, const dual_problem *problem,
                                  dual_solution *solution);

/* The operator in the precision that SMO starts in. */
const gram_operator *smo_operator(const dual_problem *problem);

/* SMO alone. */
mercer_status smo_solve(mercer_context *context, const dual_problem *problem,
                        dual_solution *solution);

#endif

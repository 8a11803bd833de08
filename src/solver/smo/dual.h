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

typedef struct dual_problem {
    const gram_operator *gram;
    const gram_survey *survey;
    selection points; /* one for each variable */
    const double *target, *lower, *upper;
    const double *ridge;    /* or NULL */
    const uint64_t *hashes; /* by row: matrix_row_print, to find repeated points; or NULL */
    double kink;
    int groups;    /* 0, 1 or 2 */
    int64_t split; /* with two groups, the first variable of the second */
    double tolerance;
    bool polish;             /* whether to go far past the tolerance, where a millisecond allows */
    int64_t iteration_limit; /* or 0, for one that only a badly scaled problem meets */
} dual_problem;

typedef struct dual_solution {
    double *alpha;     /* in: a feasible start */
    double *values;    /* Ka */
    bool values_known; /* in: whether `values` already belongs to the start */
    double levels[2];
    double gap;
    int64_t iterations;
    bool converged;
    unsigned path; /* gains the PATH_ flags of what the solver did */
} dual_solution;

/* Block SMO with shrinking. It ends with a float64 check, which gives `gap` and `converged`. */
mercer_status dual_solve(mercer_context *context, const dual_problem *problem,
                         dual_solution *solution);

/* The same, without first merging the variables of repeated points. */
mercer_status dual_solve_distinct(mercer_context *context, const dual_problem *problem,
                                  dual_solution *solution);

#endif

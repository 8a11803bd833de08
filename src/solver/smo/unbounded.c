/* The dual at C = infinity: the hard margin, or in regression the hard tube.
 *
 * SMO on an infinite box never ends where the primal is infeasible. So the box is finite, and grows
 * until no variable is at its edge. The solution is then that of the infinite box too.
 *
 * Any feasible a bounds the primal from below. With gain = target'a - kink |a|_1, every function
 * that meets the constraints has a squared norm of at least gain^2 / a'Ka, and that norm is at most
 * the sum of its coefficients' sizes times the largest target. Where the primal is infeasible, this
 * bound grows with the square of the box, and soon passes what float64 can hold. */
#include "solver/smo/dual.h"

#include <math.h>

/* The first box lets one variable move the function by this many times the largest target. */
static const double FIRST_REACH = 100, GROWTH = 30;
/* A solution is out of reach once rounding would move it by this share of the largest target. */
static const double RESOLUTION = 1e-3;

/* The largest of each among the variables. */
typedef struct extremes {
    double target, diagonal, rounding;
} extremes;

static extremes find_extremes(const dual_problem *problem) {
    extremes most = {0};
    for (int64_t v = 0; v < problem->points.count; v++) {
        const int64_t row = selected_row(&problem->points, v);
        most.target = fmax(most.target, fabs(problem->target[v]));
        most.diagonal = fmax(most.diagonal, fabs(problem->survey->diagonal[row]));
        most.rounding = fmax(most.rounding, gram_rounding(problem->survey, false, row));
    }
    return most;
}

static bool touches_box(const dual_problem *problem, const double *alpha, double size) {
    for (int64_t v = 0; v < problem->points.count; v++) {
        if (fabs(alpha[v]) >= size) {
            return true;
        }
    }
    return false;
}

/* Rounding errors add up as the coefficients' 2-norm, which is at least their 1-norm / sqrt(n). */
static bool is_out_of_reach(const dual_problem *problem, const dual_solution *solution,
                            extremes most) {
    const int64_t n = problem->points.count;
    double gain = 0;
    for (int64_t v = 0; v < n; v++) {
        gain += problem->target[v] * solution->alpha[v] - problem->kink * fabs(solution->alpha[v]);
    }
    const double squared_norm = dot_product(solution->alpha, solution->values, n);
    return !(pow(gain / most.target, 2) * most.rounding <
             RESOLUTION * sqrt((double)n) * squared_norm);
}

mercer_status dual_solve_unbounded(mercer_context *context, const dual_problem *problem,
                                   dual_solution *solution, primal_verdict *verdict) {
    RECYCLED_SCRATCH(context, scratch);
    const int64_t n = problem->points.count;
    double *bounds = NULL;
    ALLOCATE_RAW(context, scratch, bounds, 2 * n);
    dual_problem boxed = *problem;
    boxed.lower = bounds;
    boxed.upper = bounds + n;
    boxed.ridge = NULL;
    boxed.check = CHECK_GAP_AND_NORM;
    const extremes most = find_extremes(problem);
    double size = FIRST_REACH * most.target / most.diagonal;
    size = isnormal(size) ? size : 1;
    *verdict = PRIMAL_STANDS;
    for (;;) {
        for (int64_t v = 0; v < n; v++) {
            bounds[v] = fmax(problem->lower[v], -size);
            bounds[n + v] = fmin(problem->upper[v], size);
        }
        TRY(dual_solve(context, &boxed, solution));
        if (!touches_box(problem, solution->alpha, size)) {
            return MERCER_OK;
        }
        if (is_out_of_reach(problem, solution, most)) {
            *verdict = PRIMAL_INFEASIBLE;
            return MERCER_OK;
        }
        if (problem->iteration_limit > 0) {
            boxed.iteration_limit = problem->iteration_limit - solution->iterations;
        }
        if (!solution->converged || (problem->iteration_limit > 0 && boxed.iteration_limit <= 0)) {
            *verdict = PRIMAL_UNDECIDED;
            return MERCER_OK;
        }
        size *= GROWTH;
        for (int64_t v = 0; v < n; v++) {
            solution->alpha[v] *= GROWTH;
        }
        solution->values_known = false;
    }
}

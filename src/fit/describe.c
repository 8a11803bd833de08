/* Turns a solution of a smooth loss into a model's functions. */
#include "fit/solve_smooth.h"

#include <float.h>
#include <math.h>

/* A fit interpolates if its residual is below this share of the targets' variation. */
static const double EXACT_FIT = 1e-6;

static double squared_norm(const ridge_problem *problem, const ridge_solution *solution,
                           int64_t t) {
    const int64_t n = problem->points.count;
    const int64_t p = kernel_dimension(gram_kernel(problem->gram));
    if (solution->squared_norms) {
        return solution->squared_norms[t];
    }
    const double *weights = solution->feature_weights;
    return weights ? dot_product(weights + t * p, weights + t * p, p)
                   : dot_product(solution->alpha + t * n, solution->values + t * n, n);
}

static double squared_error(const smooth_problem *problem, const ridge_solution *solution,
                            int64_t t) {
    if (solution->squared_errors) {
        return solution->squared_errors[t];
    }
    const int64_t n = problem->rows.points.count;
    double squares = 0;
    for (int64_t i = 0; i < n; i++) {
        const double value = solution->values[t * n + i];
        squares += problem->rows.weights[i] *
                   pow(smooth_target(problem, t, i) - value - solution->intercepts[t], 2);
    }
    return squares;
}

/* Returns the residual beyond rounding, as a share of the targets' variation. */
static double describe_errors(const shared_work *work, const ridge_solution *solution, int64_t t,
                              fitted_function *fitted) {
    const ridge_problem *problem = &work->problem.rows;
    const double squares = squared_error(&work->problem, solution, t);
    fitted->total_loss = squares / 2;
    fitted->report.dual_objective =
        -(fitted->squared_norm + (problem->penalty > 0 ? squares / problem->penalty : 0)) / 2;
    const double variation = smooth_target_norm(&work->problem, t);
    const double excess =
        sqrt(squares) - 4 * DBL_EPSILON * fabs(work->means[t]) * sqrt(ridge_total_weight(problem));
    return excess <= 0 ? 0 : excess / variation;
}

/* Descent finds no rank. It has `settled_short` if it converged with a residual beyond its
 * tolerance. */
static void report_rank(mercer_context *context, const ridge_solution *solution, int64_t rows,
                        bool interpolates, bool settled_short, outcome *result) {
    result->rank = solution->rank;
    result->condition = solution->condition;
    result->interpolates = interpolates;
    if (!interpolates && solution->rank >= 0 && solution->rank < rows) {
        context_warn(context, MERCER_WARNING_MODEL,
                     "no exact fit: the rank is %lld for %lld rows%s, so this is the least-squares "
                     "fit of minimum norm",
                     (long long)solution->rank, (long long)rows,
                     solution->truncated ? " once directions lost in rounding are cut" : "");
    } else if (!interpolates && solution->rank >= 0) {
        context_warn(context, MERCER_WARNING_MODEL,
                     "no exact fit: at a condition number of %.3g, rounding leaves a residual; use "
                     "{lambda} above 0, or a narrower kernel",
                     solution->condition);
    } else if (!interpolates && settled_short) {
        context_warn(
            context, MERCER_WARNING_MODEL,
            "no exact fit found: descent settled with a residual, so either none exists or it "
            "needs a very weak direction; {solver=direct} tells which");
    }
}

static mercer_status list_coefficients(mercer_context *context, const shared_work *work,
                                       const ridge_solution *solution, int64_t t,
                                       fitted_function *fitted) {
    const selection *points = &work->problem.rows.points;
    fitted->count = work->centre_rows ? work->centre_count : points->count;
    fitted->rows = work->centre_rows ? work->centre_rows : (int64_t *)points->rows;
    REQUIRE_MEMORY(fitted->rows = pool_copy(context, &fitted->memory, fitted->rows, fitted->count,
                                            sizeof *fitted->rows));
    ALLOCATE_RAW(context, &fitted->memory, fitted->coefficients, fitted->count);
    for (int64_t i = 0; i < fitted->count; i++) {
        fitted->coefficients[i] =
            solution->alpha[t * fitted->count + (work->centre_rows ? work->centre_places[i] : i)];
    }
    return MERCER_OK;
}

static mercer_status keep_weights(mercer_context *context, pool *owner, const shared_work *work,
                                  const double *solved, mercer_model *model) {
    const int64_t p = kernel_dimension(&model->kernel);
    double *weights = (double *)model->feature_weights;
    if (!weights) {
        ALLOCATE(context, owner, weights, model->coefficients.functions * p);
    }
    for (int64_t t = 0; t < work->problem.functions; t++) {
        dense_copy(dense_of(solved + t * p, 1, p),
                   dense_of(weights + work->functions[t] * p, 1, p));
    }
    model->feature_weights = weights;
    return MERCER_OK;
}

mercer_status smooth_describe(mercer_context *context, pool *owner, const shared_work *work,
                              const ridge_solution *solution, fitted_function *functions,
                              mercer_model *model) {
    const ridge_problem *problem = &work->problem.rows;
    for (int64_t f = work->first; f < work->end; f++) {
        functions[f].C = 1 / problem->penalty;
        functions[f].gap = solution->gap;
        functions[f].converged = solution->gap <= problem->tolerance;
    }
    functions[work->first].report.iterations = (double)solution->iterations;
    functions[work->first].total_loss = !work->problem.loss->quadratic ? work->form->point.loss : 0;
    bool interpolates = true;
    bool settled_short = false;
    for (int64_t t = 0; t < work->problem.functions; t++) {
        fitted_function *fitted = &functions[work->functions[t]];
        TRY(list_coefficients(context, work, solution, t, fitted));
        fitted->intercept = work->means[t] + solution->intercepts[t];
        fitted->squared_norm = squared_norm(problem, solution, t);
        const double residual =
            work->problem.loss->quadratic ? describe_errors(work, solution, t, fitted) : INFINITY;
        interpolates &= residual <= EXACT_FIT;
        settled_short |= solution->gap <= problem->tolerance && residual > problem->tolerance;
    }
    if (problem->penalty == 0) {
        report_rank(context, solution, problem->points.count, interpolates, settled_short,
                    &model->result);
    }
    return solution->feature_weights
               ? keep_weights(context, owner, work, solution->feature_weights, model)
               : MERCER_OK;
}

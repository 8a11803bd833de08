/* The closing check of the squared loss, which every solver of it shares. */
#include "solver/ridge.h"

#include <math.h>
#include <string.h>

int64_t ridge_count(const ridge_problem *problem) {
    return (int64_t)gram_total(problem->gram, (double)problem->points.count);
}

double ridge_total_weight(const ridge_problem *problem) {
    const int64_t n = problem->points.count;
    return gram_total(problem->gram, problem->weights ? sum_of(problem->weights, n) : (double)n);
}

double ridge_weighted_mean(const ridge_problem *problem, const double *values) {
    double sum = 0;
    double total = 0;
    for (int64_t i = 0; i < problem->points.count; i++) {
        sum += problem->weights[i] * (values[i] - values[0]);
        total += problem->weights[i];
    }
    return gram_mean(problem->gram, values[0] + sum / total, total);
}

double ridge_weighted_norm(const ridge_problem *problem, const double *values) {
    double sum = 0;
    for (int64_t i = 0; i < problem->points.count; i++) {
        sum += problem->weights[i] * values[i] * values[i];
    }
    return sqrt(gram_total(problem->gram, sum));
}

void ridge_raise_gap(ridge_solution *solution, double size, double scale) {
    const double gap = size == 0 ? 0 : size / scale;
    solution->gap = gap <= solution->gap || isnan(solution->gap) ? solution->gap : gap;
}

double ridge_centre(const ridge_problem *problem, double *residuals) {
    const double intercept = problem->intercept ? ridge_weighted_mean(problem, residuals) : 0;
    for (int64_t i = 0; i < problem->points.count; i++) {
        residuals[i] -= intercept;
    }
    return intercept;
}

double ridge_residual(const ridge_problem *problem, dense targets, int64_t t,
                      ridge_solution *solution, double *residual) {
    for (int64_t i = 0, at = t * targets.columns; i < targets.columns; i++, at++) {
        residual[i] = targets.values[at] - solution->values[at] -
                      problem->penalty * solution->alpha[at] / problem->weights[i];
    }
    solution->intercepts[t] = ridge_centre(problem, residual);
    return ridge_weighted_norm(problem, residual);
}

mercer_status ridge_check(mercer_context *context, const ridge_problem *problem, dense targets,
                          ridge_solution *solution, double *residuals) {
    const int64_t n = targets.columns;
    TRY(gram_multiply(context, problem->gram, &problem->points,
                      dense_of(solution->alpha, targets.rows, n),
                      dense_of(solution->values, targets.rows, n)));
    solution->gap = 0;
    for (int64_t t = 0; t < targets.rows; t++) {
        ridge_raise_gap(solution, ridge_residual(problem, targets, t, solution, residuals + t * n),
                        ridge_weighted_norm(problem, targets.values + t * n));
    }
    return MERCER_OK;
}

mercer_status ridge_check_features(mercer_context *context, const ridge_problem *problem,
                                   dense targets, double largest, ridge_solution *solution) {
    SCRATCH(scratch);
    const int64_t n = targets.columns;
    const int64_t p = kernel_dimension(gram_kernel(problem->gram));
    dense z = dense_of(NULL, n, p);
    double *residual = NULL;
    double *gradient = NULL;
    ALLOCATE_RAW(context, scratch, z.values, n * p);
    ALLOCATE_RAW(context, scratch, residual, n);
    ALLOCATE_RAW(context, scratch, gradient, p);
    TRY(kernel_features(context, gram_kernel(problem->gram), &problem->inputs, z.values));
    solution->gap = 0;
    for (int64_t t = 0; t < targets.rows; t++) {
        const double *weights = solution->feature_weights + t * p;
        for (int64_t i = 0; i < n; i++) {
            solution->values[t * n + i] = dot_product(z.values + i * p, weights, p);
            residual[i] = targets.values[t * n + i] - solution->values[t * n + i];
        }
        solution->intercepts[t] = ridge_centre(problem, residual);
        for (int64_t i = 0; i < n; i++) {
            residual[i] *= problem->weights[i];
        }
        memcpy(gradient, weights, (size_t)p * sizeof *gradient);
        TRY(linalg_multiply(context, -1, dense_of(residual, 1, n), z, problem->penalty,
                            dense_of(gradient, 1, p)));
        ridge_raise_gap(solution, sqrt(dot_product(gradient, gradient, p)),
                        sqrt(largest) * ridge_weighted_norm(problem, targets.values + t * n) +
                            (largest + problem->penalty) * sqrt(dot_product(weights, weights, p)));
    }
    return MERCER_OK;
}

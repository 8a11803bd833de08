#include "solver/newton/smooth.h"

#include <math.h>

/* Newton systems divide by the curvature. A floor on it changes the steps, but not their limit. */
static const double LEAST_CURVATURE = 1e-11;

double smooth_least_penalty(const smooth_problem *problem) {
    double least = INFINITY;
    for (int64_t i = 0; i < problem->penalty_count; i++) {
        least = fmin(least, problem->penalties[i]);
    }
    return least;
}

mercer_status smooth_trace(mercer_context *context, const smooth_problem *problem, double *trace) {
    enum { BATCH = 1024 };
    const ridge_problem *rows = &problem->rows;
    double diagonal[BATCH];
    *trace = 0;
    for (int64_t first = 0; first < rows->points.count; first += BATCH) {
        const selection part =
            select_part(&rows->points, first, MIN(BATCH, rows->points.count - first));
        TRY(gram_diagonal(context, rows->gram, &part, diagonal));
        *trace += fabs(rows->weights ? dot_product(diagonal, rows->weights + first, part.count)
                                     : sum_of(diagonal, part.count));
    }
    *trace = gram_total(rows->gram, *trace);
    return MERCER_OK;
}

double smooth_single_rounding(const smooth_problem *problem) {
    const gram_operator *single = gram_single(problem->rows.gram);
    return single ? gram_describe(single).rounding : INFINITY;
}

double smooth_target_norm(const smooth_problem *problem, int64_t function) {
    double sum = 0;
    for (int64_t i = 0; i < problem->rows.points.count; i++) {
        sum += ridge_weight(&problem->rows, i) * pow(smooth_target(problem, function, i), 2);
    }
    return sqrt(gram_total(problem->rows.gram, sum));
}

/* Under a joint loss, the function of the point's class. */
static int64_t own_function(const smooth_problem *problem, int64_t point) {
    int64_t own = 0;
    while (own + 1 < problem->functions && smooth_target(problem, own, point) < 0) {
        own++;
    }
    return own;
}

double smooth_loss(const smooth_problem *problem, dense values) {
    const loss_function *loss = problem->loss;
    double sum = 0;
    for (int64_t i = 0; i < values.columns; i++) {
        sum += ridge_weight(&problem->rows, i) *
               (values.rows > 1 ? loss->joint->value(values, i, own_function(problem, i))
                                : loss->value(&problem->parameters, smooth_target(problem, 0, i),
                                              problem->offset + values.values[i]));
    }
    return gram_total(problem->rows.gram, sum);
}

void smooth_slopes(const smooth_problem *problem, int64_t first, dense values) {
    const loss_function *loss = problem->loss;
    const bool joint = smooth_blocks(problem) > 1;
    for (int64_t i = 0; i < values.columns; i++) {
        if (joint) {
            loss->joint->slopes(values, i, own_function(problem, first + i));
        }
        for (int64_t f = 0; f < values.rows; f++) {
            const double value = dense_get(values, f, i);
            const double slope =
                joint ? value
                      : loss->slope(&problem->parameters, smooth_target(problem, f, first + i),
                                    problem->offset + value);
            dense_set(values, f, i, ridge_weight(&problem->rows, first + i) * slope);
        }
    }
}

mercer_status curvature_open(mercer_context *context, pool *owner, const smooth_problem *problem,
                             curvatures *result) {
    const int64_t n = problem->rows.points.count;
    *result = (curvatures){dense_of(problem->rows.weights, 1, n), problem->rows.weights};
    return !problem->loss->quadratic
               ? dense_allocate(context, owner, problem->functions, n, false, &result->diagonal)
               : MERCER_OK;
}

static double weight_at(const curvatures *curvature, int64_t point) {
    return curvature->weights ? curvature->weights[point] : 1;
}

void curvature_update(const smooth_problem *problem, dense values, const curvatures *result) {
    const dense d = result->diagonal;
    for (int64_t i = 0; i < values.columns; i++) {
        if (values.rows > 1) {
            problem->loss->joint->curvatures(values, i, d);
        } else {
            d.values[i] =
                problem->loss->curvature(&problem->parameters, smooth_target(problem, 0, i),
                                         problem->offset + values.values[i]);
        }
        const double scale = weight_at(result, i) / (1 + LEAST_CURVATURE * (double)values.rows);
        for (int64_t f = 0; f < values.rows; f++) {
            dense_set(d, f, i, scale * (dense_get(d, f, i) + LEAST_CURVATURE));
        }
    }
}

void curvature_apply(const curvatures *curvature, int64_t first, dense values) {
    const dense d = curvature->diagonal;
    for (int64_t i = 0; i < values.columns; i++) {
        double mean = 0;
        for (int64_t f = 0; d.rows > 1 && f < d.rows; f++) {
            mean += dense_get(d, f, first + i) * dense_get(values, f, i);
        }
        mean /= weight_at(curvature, first + i);
        for (int64_t f = 0; f < values.rows; f++) {
            dense_set(values, f, i,
                      curvature_diagonal(curvature, f, first + i) *
                          (dense_get(values, f, i) - mean));
        }
    }
}

void curvature_balance(const curvatures *curvature, dense values) {
    for (int64_t i = 0; curvature->diagonal.rows > 1 && i < values.columns; i++) {
        double excess = 0;
        for (int64_t f = 0; f < values.rows; f++) {
            excess += dense_get(values, f, i) / weight_at(curvature, i);
        }
        for (int64_t f = 0; f < values.rows; f++) {
            values.values[f * values.stride + i] -= excess * dense_get(curvature->diagonal, f, i);
        }
    }
}

double curvature_entry(const curvatures *curvature, int64_t point, int64_t a, int64_t b) {
    const dense d = curvature->diagonal;
    const double share = d.rows > 1 ? dense_get(d, b, point) / weight_at(curvature, point) : 0;
    return curvature_diagonal(curvature, a, point) * ((a == b) - share);
}

double curvature_mean(const curvatures *curvature, int64_t point) {
    double trace = 0;
    for (int64_t f = 0; f < curvature->diagonal.rows; f++) {
        trace += curvature_entry(curvature, point, f, f);
    }
    return trace / (double)MAX(curvature->diagonal.rows - 1, 1);
}

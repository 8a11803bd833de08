#include "solver/newton/smooth.h"

#include "base/team.h"

#include <math.h>

enum { POINT_BATCH = 256, VALUES_IN_A_PIECE = 4096 };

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

static double joint_slopes(const smooth_problem *problem, int64_t first, dense values) {
    double sum = 0;
    for (int64_t done = 0; done < values.columns; done += POINT_BATCH) {
        const dense part =
            dense_part(values, 0, done, values.rows, MIN(POINT_BATCH, values.columns - done));
        double losses[POINT_BATCH];
        problem->loss->joint->slopes(part, problem->own + first + done, losses);
        const double *weights = problem->rows.weights ? problem->rows.weights + first + done : NULL;
        sum += weights ? dot_product(losses, weights, part.columns) : sum_of(losses, part.columns);
        for (int64_t f = 0; weights && f < part.rows; f++) {
            for (int64_t i = 0; i < part.columns; i++) {
                part.values[f * part.stride + i] *= weights[i];
            }
        }
    }
    return sum;
}

double smooth_slopes(const smooth_problem *problem, int64_t first, dense values) {
    if (smooth_blocks(problem) > 1) {
        return joint_slopes(problem, first, values);
    }
    const loss_function *loss = problem->loss;
    double sum = 0;
    for (int64_t f = 0; f < values.rows; f++) {
        for (int64_t i = 0; i < values.columns; i++) {
            const double weight = ridge_weight(&problem->rows, first + i);
            const double target = smooth_target(problem, f, first + i);
            const double value = problem->offset + dense_get(values, f, i);
            sum += weight * loss->value(&problem->parameters, target, value);
            dense_set(values, f, i, weight * loss->slope(&problem->parameters, target, value));
        }
    }
    return sum;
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

typedef struct update {
    const smooth_problem *problem;
    dense values;
    const curvatures *result;
} update;

static void update_range(void *argument, int64_t first, int64_t end) {
    const update job = *(const update *)argument;
    const smooth_problem *problem = job.problem;
    const dense values = dense_part(job.values, 0, first, job.values.rows, end - first);
    const dense d = dense_part(job.result->diagonal, 0, first, values.rows, values.columns);
    if (values.rows > 1) {
        problem->loss->joint->curvatures(values, d);
    }
    for (int64_t i = 0; values.rows == 1 && i < values.columns; i++) {
        d.values[i] =
            problem->loss->curvature(&problem->parameters, smooth_target(problem, 0, first + i),
                                     problem->offset + values.values[i]);
    }
    const double scale = 1 / (1 + LEAST_CURVATURE * (double)values.rows);
    const curvatures own = *job.result;
    for (int64_t f = 0; f < d.rows; f++) {
        double *row = d.values + f * d.stride;
        for (int64_t i = 0; i < d.columns; i++) {
            row[i] = scale * weight_at(&own, first + i) * (row[i] + LEAST_CURVATURE);
        }
    }
}

mercer_status curvature_update(mercer_context *context, const smooth_problem *problem, dense values,
                               const curvatures *result) {
    return team_for_range(context, values.columns,
                          MAX(VALUES_IN_A_PIECE / values.rows, POINT_BATCH), update_range,
                          &(update){problem, values, result});
}

static void apply_to_batch(curvatures curvature, int64_t first, dense values) {
    const dense d = curvature.diagonal;
    double means[POINT_BATCH] = {0};
    for (int64_t f = 0; d.rows > 1 && f < d.rows; f++) {
        for (int64_t i = 0; i < values.columns; i++) {
            means[i] += d.values[f * d.stride + first + i] * values.values[f * values.stride + i];
        }
    }
    for (int64_t i = 0; d.rows > 1 && i < values.columns; i++) {
        means[i] /= weight_at(&curvature, first + i);
    }
    for (int64_t f = 0; f < values.rows; f++) {
        const double *own = d.values + (d.rows > 1 ? f : 0) * d.stride + first;
        double *row = values.values + f * values.stride;
        for (int64_t i = 0; i < values.columns; i++) {
            row[i] = own[i] * (row[i] - means[i]);
        }
    }
}

void curvature_apply(const curvatures *curvature, int64_t first, dense values) {
    for (int64_t done = 0; curvature->diagonal.values && done < values.columns;
         done += POINT_BATCH) {
        apply_to_batch(
            *curvature, first + done,
            dense_part(values, 0, done, values.rows, MIN(POINT_BATCH, values.columns - done)));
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

void curvature_of_function(const curvatures *curvature, int64_t function, double *entries) {
    const curvatures own = *curvature;
    const double *d = own.diagonal.values + function * own.diagonal.stride;
    for (int64_t i = 0; i < own.diagonal.columns; i++) {
        entries[i] = own.diagonal.rows > 1 ? d[i] * (1 - d[i] / weight_at(&own, i)) : d[i];
    }
}

double curvature_mean(const curvatures *curvature, int64_t point) {
    double trace = 0;
    for (int64_t f = 0; f < curvature->diagonal.rows; f++) {
        trace += curvature_entry(curvature, point, f, f);
    }
    return trace / (double)MAX(curvature->diagonal.rows - 1, 1);
}

/* The Gaussian-process view of ridge regression: f has prior covariance a k(x, z), row i has noise
 * of variance a n lambda / w_i, and an intercept has a flat prior. With A = K + n lambda / W, the
 * likeliest amplitude is a = alpha' A alpha / n, and
 *
 *     var f(x) / a = the least k(x, x) - 2 h'k(x) + h'A h, over h that sum to 1 if there is an
 *                    intercept.
 *
 * Writing h = u + v, with u the normalised weights, leaves v to sum to 0 as coefficients do. */
#include "model/stream.h"
#include "solver/direct/factor.h"

#include <math.h>

enum { BATCH = 256 };

typedef struct process {
    const mercer_model *model;
    matrix lifted;

    ridge_problem problem;
    ridge_factor factor;
    double *u, *a_u; /* zeros without an intercept */
    double *amplitudes;
    double *centre; /* where the factor is on features: their mean under u */
} process;

static mercer_status from_kernel(mercer_context *context, pool *scratch, const process *prior,
                                 const matrix *points, double *variances) {
    const ridge_problem *problem = prior->factor.problem;
    const int64_t n = problem->points.count;
    const int64_t count = points->rows;
    matrix lifted;
    TRY(kernel_lift(context, scratch, &prior->model->kernel, points, &lifted));
    const gram_queries queries = {.chosen = select_all(&lifted)};
    double *k = NULL;
    double *v = NULL;
    double *own = NULL;
    ALLOCATE_RAW(context, scratch, k, n * count);
    ALLOCATE_RAW(context, scratch, v, n * count);
    ALLOCATE_RAW(context, scratch, own, count);
    TRY(gram_block(context, problem->gram, &problem->points, &queries, k, count));
    TRY(gram_diagonal(context, problem->gram, &queries.chosen, own));
    for (int64_t at = 0; at < count * n; at++) {
        v[at] = k[at % n * count + at / n] - prior->a_u[at % n];
    }
    TRY(factor_solve(context, &prior->factor, dense_of(v, count, n)));
    for (int64_t q = 0; q < count; q++) {
        variances[q] = own[q] + dot_product(prior->u, prior->a_u, n);
        for (int64_t i = 0; i < n; i++) {
            const double value = k[i * count + q];
            variances[q] -= 2 * prior->u[i] * value + (value - prior->a_u[i]) * v[q * n + i];
        }
    }
    return MERCER_OK;
}

/* The same as a sum of squares, which a large k(x, x) cannot cancel: each direction of the design
 * matrix keeps penalty / (value + penalty) of its prior variance, and the rest of the space all. */
static mercer_status from_features(mercer_context *context, pool *scratch, const process *prior,
                                   const matrix *points, double *variances) {
    const ridge_problem *problem = prior->factor.problem;
    const spectrum *directions = &prior->factor.directions;
    const int64_t p = directions->right.columns;
    const selection all = select_all(points);
    dense z;
    dense along;
    TRY(dense_allocate(context, scratch, all.count, p, false, &z));
    TRY(dense_allocate(context, scratch, all.count, directions->right.rows, false, &along));
    TRY(kernel_features(context, gram_kernel(problem->gram), &all, z.values));
    for (int64_t at = 0; at < all.count * p; at++) {
        z.values[at] -= prior->centre[at % p];
    }
    TRY(linalg_multiply(context, 1, z, dense_transpose(directions->right), 0, along));
    TRY(linalg_multiply(context, -1, along, directions->right, 1, z));
    for (int64_t q = 0; q < all.count; q++) {
        variances[q] =
            dot_product(z.values + q * p, z.values + q * p, p) +
            (problem->intercept ? problem->penalty / prior->model->result.total_weight : 0);
        for (int64_t k = 0; k < along.columns; k++) {
            const double gain = spectrum_gain(directions, k, problem->penalty);
            variances[q] +=
                pow(dense_get(along, q, k), 2) * (gain == 0 ? 1 : problem->penalty * gain);
        }
    }
    return MERCER_OK;
}

static mercer_status find_variances(mercer_context *context, pool *scratch, const process *prior,
                                    const matrix *points, double *deviations) {
    const int64_t targets = prior->model->target_count;
    double variances[BATCH] = {0};
    TRY((prior->centre ? from_features : from_kernel)(context, scratch, prior, points, variances));
    for (int64_t at = 0; at < points->rows * targets; at++) {
        deviations[at] = sqrt(prior->amplitudes[at % targets] * fmax(variances[at / targets], 0));
    }
    return MERCER_OK;
}

static mercer_status find_centre(mercer_context *context, pool *scratch,
                                 const ridge_problem *problem, process *prior) {
    dense z;
    TRY(dense_allocate(context, scratch, problem->points.count,
                       kernel_dimension(gram_kernel(problem->gram)), false, &z));
    ALLOCATE_RAW(context, scratch, prior->centre, z.columns);
    TRY(kernel_features(context, gram_kernel(problem->gram), &problem->inputs, z.values));
    return linalg_multiply(context, 1, dense_of(prior->u, 1, z.rows), z, 0,
                           dense_of(prior->centre, 1, z.columns));
}

static mercer_status find_prior(mercer_context *context, pool *scratch,
                                const ridge_problem *problem, process *prior) {
    const mercer_model *model = prior->model;
    const int64_t n = problem->points.count;
    ALLOCATE(context, scratch, prior->u, n);
    ALLOCATE(context, scratch, prior->a_u, n);
    ALLOCATE(context, scratch, prior->amplitudes, model->target_count);
    for (int64_t t = 0; t < model->target_count; t++) {
        /* The dual objective of the squared loss is -alpha' A alpha / 2. */
        const double energy = -2 * model->reports[t].dual_objective;
        prior->amplitudes[t] = fmax(energy, 0) / model->result.total_weight;
    }
    for (int64_t i = 0; problem->intercept && i < n; i++) {
        prior->u[i] = problem->weights[i] / model->result.total_weight;
        prior->a_u[i] = problem->penalty / model->result.total_weight;
    }
    TRY(factor_find(context, scratch, problem, &prior->factor));
    return prior->factor.directions.right.values
               ? find_centre(context, scratch, problem, prior)
               : gram_apply_symmetric(context, problem->gram, &problem->points, 1, prior->u,
                                      prior->a_u);
}

static mercer_status make_process(mercer_context *context, pool *owner, const mercer_model *model,
                                  process **made) {
    if (kernel_is_precomputed(&model->kernel)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "standard deviations need k(x, x), which a precomputed kernel does not give");
    }
    TRY(context_stage(context, "factorising"));
    process *prior = NULL;
    ALLOCATE(context, owner, prior, 1);
    prior->model = model;
    TRY(kernel_lift(context, owner, &model->kernel, &model->support, &prior->lifted));
    prior->problem = (ridge_problem){.points = select_all(&prior->lifted),
                                     .inputs = select_all(&model->support),
                                     .weights = model->support_weights,
                                     .penalty = 1 / model->chosen.C,
                                     .intercept = model->chosen.intercept};
    TRY(gram_open(context, owner, &model->kernel, &prior->problem.points, &prior->problem.gram));
    TRY(find_prior(context, owner, &prior->problem, prior));
    *made = prior;
    return MERCER_OK;
}

mercer_status stream_deviations(mercer_context *context, mercer_stream *stream,
                                const encoding *lined_up, double *deviations) {
    if (!stream->prior) {
        TRY(make_process(context, &stream->memory, stream->model, &stream->prior));
    }
    TRY(context_stage(context, "deviations"));
    const int64_t rows = lined_up->data->rows;
    for (int64_t first = 0; first < rows; first += BATCH) {
        pool memory = {0};
        matrix points;
        mercer_status status =
            encoding_points(context, &memory, lined_up, first, MIN(BATCH, rows - first), &points);
        if (status == MERCER_OK) {
            status = find_variances(context, &memory, stream->prior, &points,
                                    deviations + first * stream->model->target_count);
        }
        pool_release(&memory);
        TRY(status);
        TRY(context_progress(context, (double)first / (double)rows));
    }
    return MERCER_OK;
}

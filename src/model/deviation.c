/* The Gaussian-process view of ridge regression: f has prior covariance a k(x, z), row i has noise
 * of variance a n lambda / w_i, and an intercept has a flat prior. With A = K + n lambda / W, the
 * likeliest amplitude is a = alpha' A alpha / n, and
 *
 *     var f(x) / a = the least k(x, x) - 2 h'k(x) + h'A h, over h that sum to 1 if there is an
 *                    intercept.
 *
 * With an intercept, write h = u + v, with u the normalised weights. That leaves v to sum to 0 as
 * coefficients do, and adds the variance of the targets' mean. */
#include "model/stream.h"
#include "solver/direct/factor.h"
#include "solver/direct/smoother.h"

#include <math.h>

enum { BATCH = 256 };

typedef struct process {
    const mercer_model *model;
    matrix lifted;
    ridge_problem problem;
    ridge_factor factor;
    smoother fitted;
} process;

/* With b = k(x) - K u, this is k(x, x) - 2 u'b - u'K u - b'v, where v solves the problem for b. */
static mercer_status from_kernel(mercer_context *context, pool *scratch, const process *prior,
                                 const selection *points, double *variances) {
    const ridge_problem *problem = &prior->problem;
    matrix lifted;
    dense b;
    dense v;
    TRY(kernel_lift(context, scratch, &prior->model->kernel, points->points, &lifted));
    const selection queries = select_all(&lifted);
    TRY(smoother_basis(context, scratch, &prior->fitted, points, &queries, &b));
    TRY(gram_diagonal(context, problem->gram, &queries, variances));
    TRY(dense_allocate(context, scratch, b.columns, b.rows, false, &v));
    dense_copy(dense_transpose(b), v);
    TRY(factor_solve(context, &prior->factor, v));
    for (int64_t i = 0; i < b.rows; i++) {
        const double u =
            problem->intercept * problem->weights[i] / prior->model->result.total_weight;
        const double centre = problem->intercept ? prior->fitted.centre[i] : 0;
        for (int64_t q = 0; q < b.columns; q++) {
            variances[q] -= dense_get(b, i, q) * (2 * u + dense_get(v, q, i)) + u * centre;
        }
    }
    return MERCER_OK;
}

/* The same as a sum of squares, which a large k(x, x) cannot cancel: each direction of the design
 * matrix keeps penalty / (value + penalty) of its prior variance, and the rest of the space all. */
static mercer_status from_features(mercer_context *context, pool *scratch, const process *prior,
                                   const selection *points, double *variances) {
    const double penalty = prior->problem.penalty;
    dense b;
    dense along;
    TRY(smoother_basis(context, scratch, &prior->fitted, points, NULL, &b));
    TRY(smoother_project(context, scratch, &prior->fitted, b, false, &along));
    const dense rest = dense_transpose(b);
    TRY(linalg_multiply(context, -1, dense_transpose(along), prior->fitted.projector, 1, rest));
    for (int64_t q = 0; q < rest.rows; q++) {
        const double *row = rest.values + q * rest.stride;
        variances[q] = dot_product(row, row, rest.columns);
        for (int64_t k = 0; k < along.rows; k++) {
            const double gain = spectrum_gain(&prior->factor.directions, k, penalty);
            variances[q] += pow(dense_get(along, k, q), 2) * (gain == 0 ? 1 : penalty * gain);
        }
    }
    return MERCER_OK;
}

static mercer_status find_deviations(mercer_context *context, pool *scratch, const process *prior,
                                     const matrix *points, double *deviations) {
    const mercer_model *model = prior->model;
    const double n = model->result.total_weight;
    const double of_mean = prior->problem.intercept ? prior->problem.penalty / n : 0;
    const selection all = select_all(points);
    double variances[BATCH] = {0};
    TRY((prior->fitted.on_features ? from_features : from_kernel)(context, scratch, prior, &all,
                                                                  variances));
    for (int64_t t = 0; t < model->target_count; t++) {
        /* The dual objective of the squared loss is -alpha' A alpha / 2. */
        const double amplitude = fmax(-2 * model->reports[t].dual_objective, 0) / n;
        for (int64_t q = 0; q < points->rows; q++) {
            deviations[q * model->target_count + t] =
                sqrt(amplitude * fmax(variances[q] + of_mean, 0));
        }
    }
    return MERCER_OK;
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
    prior->problem.on_features =
        choose_features(context, prior->problem.gram, model->support.rows, prior->problem.penalty);
    TRY(factor_find(context, owner, &prior->problem, &prior->factor));
    TRY(smoother_open(context, owner, &prior->problem, &prior->factor.directions, &prior->fitted));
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
        SCRATCH(scratch);
        matrix points;
        TRY(encoding_points(context, scratch, lined_up, first, MIN(BATCH, rows - first), &points));
        TRY(find_deviations(context, scratch, stream->prior, &points,
                            deviations + first * stream->model->target_count));
        TRY(context_progress(context, (double)first / (double)rows));
    }
    return MERCER_OK;
}

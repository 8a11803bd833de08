/* Evaluates a model's functions on data, a batch at a time. */
#include "base/sized.h"
#include "linalg/linalg.h"
#include "model/space.h"
#include "model/stream.h"

#include <math.h>
#include <string.h>

/* A batch holds about this many numbers, in whole panels for each thread, unless the memory budget
 * would then hold fewer than this many batches. */
enum { BATCH_VALUES = 1 << 19, BATCH_STEP = 64, BATCHES_IN_BUDGET = 2 };

/* `sparse` holds the features of the points, or is NULL to list them here. */
static mercer_status from_weights(mercer_context *context, pool *scratch, const mercer_model *model,
                                  const selection *points, const selection *sparse,
                                  double *functions) {
    const int64_t count = model->coefficients.functions;
    const int64_t p = kernel_dimension(&model->kernel);
    double *features = NULL;
    if (!sparse) {
        ALLOCATE_RAW(context, scratch, features, checked_product(points->count, p));
        TRY(kernel_features(context, &model->kernel, points, features));
    }
    for (int64_t i = 0; i < points->count; i++) {
        for (int64_t f = 0; f < count; f++) {
            const double *weights = model->feature_weights + f * p;
            functions[i * count + f] +=
                sparse ? sparse_row_dot(sparse->points, selected_row(sparse, i), weights)
                       : dot_product(features + i * p, weights, p);
        }
    }
    return MERCER_OK;
}

mercer_status model_functions(mercer_context *context, const mercer_model *model,
                              const selection *points, const selection *lifted, double *functions) {
    const int64_t count = model->coefficients.functions;
    for (int64_t i = 0; i < points->count; i++) {
        memcpy(functions + i * count, model->intercepts, (size_t)count * sizeof *functions);
    }
    RECYCLED_SCRATCH(context, scratch);
    if (model->feature_weights && !kernel_has_sparse_features(&model->kernel, points->points)) {
        return from_weights(context, scratch, model, points, NULL, functions);
    }
    matrix made;
    TRY(lifted ? MERCER_OK : kernel_lift(context, scratch, &model->kernel, points->points, &made));
    const gram_queries queries = {.chosen = lifted ? *lifted : select_all(&made)};
    return model->feature_weights
               ? from_weights(context, scratch, model, points, &queries.chosen, functions)
               : gram_evaluate(context, model->gram, model->expansion, &queries, functions);
}

static mercer_status predict_batch(mercer_context *context, pool *scratch,
                                   const mercer_model *model, const encoding *lined_up,
                                   int64_t first, int64_t count, double *functions,
                                   const mercer_prediction *prediction) {
    const int64_t width = model->coefficients.functions;
    matrix points;
    TRY(encoding_points(context, scratch, lined_up, first, count, &points));
    TRY(kernel_check_domain(context, &model->kernel, &points));
    const selection all = select_all(&points);
    TRY(model_functions(context, model, &all, NULL, functions));
    for (int64_t i = 0; i < count; i++) {
        /* One sum shows whether any is NaN or infinite. */
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t f = 0; f < width; f++) {
            sum += functions[i * width + f] * 0;
        }
        if (isnan(sum)) {
            return FAIL(context, MERCER_ERROR_NUMERIC,
                        "the prediction for row %lld overflows; its values are too large",
                        (long long)(points.rows_before + i) + 1);
        }
    }
    TRY(model_decide(context, model, functions, first, count, prediction));
    return prediction->lower || prediction->upper
               ? intervals_predict(context, model, &points, functions, first, prediction)
               : MERCER_OK;
}

static mercer_status check_request(mercer_context *context, const mercer_model *model,
                                   const mercer_data *data, const mercer_prediction *prediction) {
    if (prediction->probabilities && !model->chosen.probability) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "this model has no probabilities; fit a classifier with {probability=true} or "
                    "{loss=logistic}");
    }
    if (prediction->deviations && !model->support_weights) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "standard deviations need an exact regression with {loss=squared}");
    }
    TRY(prediction->lower || prediction->upper ? intervals_check(context, model, prediction->level)
                                               : MERCER_OK);
    if (kernel_is_precomputed(&model->kernel) && data->columns < model->columns.columns) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "each row needs its kernel values against all %lld training rows, but has %lld",
                    (long long)model->columns.columns, (long long)data->columns);
    }
    return data_check(context, data);
}

/* A row takes room for its features, its functions, and the sums of those that a thread keeps. */
static int64_t batch_rows(const mercer_context *context, const mercer_model *model) {
    const int64_t width = model->coefficients.functions;
    const kernel_function *kernel = &model->kernel;
    const bool stays_sparse = model->columns.sparse && kernel->keeps_sparse &&
                              (!model->feature_weights || kernel_is_dot_product(kernel));
    const int64_t made = model->feature_weights ? kernel_dimension(kernel) : kernel->lifted;
    const int64_t features =
        stays_sparse ? BATCH_STEP : MAX(made, model->columns.sparse ? 0 : kernel->inputs);
    const int64_t step = features > BATCH_VALUES / 8 ? 1 : BATCH_STEP * context->options.threads;
    const int64_t values = MIN(BATCH_VALUES, context->options.memory / 64);
    const int64_t wanted = round_up(values / MAX(width, features) + 1, step);
    const int64_t affordable = context->options.memory / BATCHES_IN_BUDGET /
                               (int64_t)sizeof(double) / (features + 2 * width);
    return MIN(wanted,
               affordable < BATCH_STEP ? MAX(affordable, 1) : affordable - affordable % BATCH_STEP);
}

void model_warn_if_unconverged(mercer_context *context, const mercer_model *model) {
    if (!model->result.converged) {
        context_warn(
            context, MERCER_WARNING_CONVERGENCE,
            "this model did not converge when it was fitted, so its predictions may be poor");
    }
}

mercer_status stream_predict(mercer_context *context, mercer_stream *stream,
                             const mercer_data *data, const mercer_prediction *prediction) {
    RECYCLED_SCRATCH(context, scratch);
    const mercer_model *model = stream->model;
    TRY(check_request(context, model, data, prediction));
    encoding lined_up;
    TRY(encoding_open(context, scratch, &model->columns, data, &lined_up));
    TRY(encoding_find_unseen(context, &stream->memory, &lined_up, &stream->unseen));
    if (data->rows_before == 0) {
        model_warn_if_unconverged(context, model);
    }
    TRY(context_stage(context, "predicting"));

    const int64_t width = model->coefficients.functions;
    const int64_t batch = MIN(batch_rows(context, model), data->rows);
    double *buffer = NULL;
    ALLOCATE_RAW(context, scratch, buffer, prediction->functions ? 0 : batch * width);
    for (int64_t first = 0; first < data->rows; first += batch) {
        RECYCLED_SCRATCH(context, memory);
        TRY(predict_batch(context, memory, model, &lined_up, first, MIN(batch, data->rows - first),
                          prediction->functions ? prediction->functions + first * width : buffer,
                          prediction));
        TRY(context_progress(context, (double)(first + batch) / (double)data->rows));
    }
    return prediction->deviations
               ? stream_deviations(context, stream, &lined_up, prediction->deviations)
               : MERCER_OK;
}

mercer_status mercer_predict(mercer_context *context, const mercer_model *model,
                             const mercer_data *data, const mercer_prediction *prediction) {
    context_begin(context);
    mercer_prediction wanted = {.size = sizeof wanted};
    TRY(read_sized(context, "mercer_prediction", &wanted, prediction));
    mercer_stream whole = {.model = model};
    const mercer_status status = stream_predict(context, &whole, data, &wanted);
    if (status == MERCER_OK) {
        unseen_warn(context, &model->columns, &whole.unseen);
    }
    pool_recycle(context, &whole.memory);
    return status;
}

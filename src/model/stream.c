#include "model/stream.h"

#include "base/sized.h"
#include "model/metrics.h"

#include <math.h>

mercer_status mercer_stream_create(mercer_context *context, const mercer_model *model,
                                   mercer_stream **stream) {
    context_begin(context);
    pool memory = {0};
    ALLOCATE_RAW(context, &memory, *stream, 1);
    **stream = (mercer_stream){.memory = memory, .model = model};
    return MERCER_OK;
}

void mercer_stream_destroy(mercer_stream *stream) {
    if (stream) {
        pool_release(&stream->memory);
    }
}

/* Both metrics are weighted means over rows, so two sums carry them. */
static mercer_status add_scores(mercer_context *context, mercer_stream *stream,
                                const mercer_data *data, const double *values) {
    const mercer_model *model = stream->model;
    const int64_t width = model->target_count;
    metric_kind metric = METRIC_ACCURACY;
    TRY(metric_find(context, NULL, model->chosen.task, &metric));
    TRY(metric_check_targets(context, model, data));
    for (int64_t row = 0; row < data->rows; row++) {
        const double weight = data_has_target(data, row) ? data_weight(data, row) : 0;
        for (int64_t at = row * width; weight > 0 && at < (row + 1) * width; at++) {
            stream->score +=
                weight * (metric == METRIC_ACCURACY
                              ? values[at] == class_of_row(&model->classes, data, row)
                              : pow(values[at] - data_target(data, row, at - row * width), 2));
            stream->weight += weight;
        }
    }
    stream->met_new_class = stream->met_new_class || warn_of_new_class(context, model, data);
    return MERCER_OK;
}

mercer_status mercer_stream_predict(mercer_context *context, mercer_stream *stream,
                                    const mercer_data *data, const mercer_prediction *prediction) {
    context_begin(context);
    mercer_prediction wanted = {.size = sizeof wanted};
    TRY(read_sized(context, "mercer_prediction", &wanted, prediction));
    mercer_data batch = *data;
    batch.rows_before = stream->rows;
    stream->rows += data->rows;
    TRY(stream_predict(context, stream, &batch, &wanted));
    return data->target_count > 0 && wanted.values
               ? add_scores(context, stream, &batch, wanted.values)
               : MERCER_OK;
}

double mercer_stream_finish(mercer_context *context, const mercer_stream *stream) {
    unseen_warn(context, &stream->model->columns, &stream->unseen);
    return stream->weight > 0 ? stream->score / stream->weight : NAN;
}

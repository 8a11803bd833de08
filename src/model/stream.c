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

mercer_status mercer_stream_predict(mercer_context *context, mercer_stream *stream,
                                    const mercer_data *data, const mercer_prediction *prediction) {
    context_begin(context);
    mercer_prediction wanted = {.size = sizeof wanted};
    TRY(read_sized(context, "mercer_prediction", &wanted, prediction));
    mercer_data batch = *data;
    batch.rows_before = stream->rows;
    stream->rows += data->rows;
    TRY(stream_predict(context, stream, &batch, &wanted));
    if (data->target_count == 0 || !wanted.values) {
        return MERCER_OK;
    }
    const mercer_model *model = stream->model;
    const predictions made = {model, data, .count = data->rows, .width = model->target_count,
                              .cells = wanted.values};
    const metric_kind *usual = NULL;
    TRY(metric_find(context, NULL, model->chosen.task, &usual));
    TRY(metric_add_rows(context, usual, &made, stream->sums));
    stream->met_new_class = stream->met_new_class || warn_of_new_class(context, model, &batch);
    return MERCER_OK;
}

double mercer_stream_finish(mercer_context *context, const mercer_stream *stream) {
    unseen_warn(context, &stream->model->columns, &stream->unseen);
    return stream->sums[1] > 0 ? stream->sums[0] / stream->sums[1] : NAN;
}

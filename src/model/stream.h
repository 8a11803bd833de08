/* What lasts from one batch of predictions to the next. */
#ifndef MERCER_MODEL_STREAM_H
#define MERCER_MODEL_STREAM_H

#include "model/model.h"

struct mercer_stream {
    pool memory;
    const mercer_model *model;
    int64_t rows;
    unseen_values unseen;
    struct process *prior; /* made when deviations are first asked for */
    double sums[2];        /* of the score: see metric_add_rows */
    bool met_new_class;
};

/* Predicts the next rows. `prediction` has the library's own size. */
mercer_status stream_predict(mercer_context *context, mercer_stream *stream,
                             const mercer_data *data, const mercer_prediction *prediction);

/* The Gaussian-process deviations at every row of the data. */
mercer_status stream_deviations(mercer_context *context, mercer_stream *stream,
                                const encoding *lined_up, double *deviations);

#endif

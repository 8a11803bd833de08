/* How good predictions are. */
#ifndef MERCER_MODEL_METRICS_H
#define MERCER_MODEL_METRICS_H

#include "model/model.h"

/* The arrays of a mercer_prediction. */
typedef enum prediction_kind { READS_VALUES, READS_SCORES, READS_PROBABILITIES } prediction_kind;

/* Predictions of one kind for some rows of the data. */
typedef struct predictions {
    const mercer_model *model; /* for its classes and targets */
    const mercer_data *data;
    const int64_t *rows; /* NULL for the first `count` */
    int64_t count;
    int64_t width; /* numbers in a row of `cells` */
    double *cells;
    double quantile; /* for the pinball loss of a model that has none; 0: the median */
} predictions;

static inline int64_t predicted_row(const predictions *made, int64_t i) {
    return made->rows ? made->rows[i] : i;
}

/* 0 for a row with no target. */
static inline double predicted_weight(const predictions *made, int64_t i) {
    const int64_t row = predicted_row(made, i);
    return data_has_target(made->data, row) ? data_weight(made->data, row) : 0;
}

/* -1 for a class that the model lacks. */
static inline int64_t true_class(const predictions *made, int64_t i) {
    return class_of_row(&made->model->classes, made->data, predicted_row(made, i));
}

typedef mercer_status whole_metric(mercer_context *context, const predictions *made, double *value);

typedef struct metric_kind {
    const char *name;
    mercer_task task;
    prediction_kind reads;
    bool lower_is_better; /* if so, a perfect prediction scores 0, and otherwise 1 */
    /* A weighted mean over rows and targets has `of_row`, where y is the target or the class, and f
     * the prediction or the probability of that class. Any other metric has `of_all`. */
    double (*of_row)(double y, double f);
    whole_metric *of_all;
    /* In place of both, a log likelihood of the training targets, which reads no predictions. */
    mercer_status (*of_model)(mercer_context *context, const mercer_model *model, double *value);
    const char *needs; /* NULL, or what the rows must have for it to be defined */
} metric_kind;

/* Finds a metric that suits the task. A NULL name gives accuracy or mse. */
mercer_status metric_find(mercer_context *context, const char *name, mercer_task task,
                          const metric_kind **found);

/* The field of a prediction that the metric reads, and how many numbers that has for each row. */
double **metric_field(const metric_kind *kind, mercer_prediction *prediction);
int64_t metric_width(const metric_kind *kind, const mercer_model *model);

/* Fails unless the data has the targets that the model predicts. */
mercer_status metric_check_targets(mercer_context *context, const predictions *made);

/* Rows with no target are passed over. The value is NaN where the rows leave it undefined. */
mercer_status metric_value(mercer_context *context, const metric_kind *kind,
                           const predictions *made, double *value);

/* For a mean over rows: its term for row i of the predictions; and its numerator and denominator,
 * which are added to `sums`. */
double metric_of_row(const metric_kind *kind, const predictions *made, int64_t i);
mercer_status metric_add_rows(mercer_context *context, const metric_kind *kind,
                              const predictions *made, double sums[2]);

/* Warns of the first row whose class the model lacks, and returns whether there is one. */
bool warn_of_new_class(mercer_context *context, const mercer_model *model, const mercer_data *data);

#endif

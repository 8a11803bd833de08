#include "model/metrics.h"

#include "base/number.h"
#include "base/sized.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>

const char *const METRIC_NAMES[] = {
    "accuracy", "balanced-accuracy", "auc", "log-loss", "mse", "mae", "r2"};

/* A row that has a target and a weight. */
typedef struct scored_row {
    int64_t entry, row;
    int64_t code; /* its class; one past the model's last for a class that the model lacks */
    double weight;
    double score;
} scored_row;

typedef struct scoring {
    const mercer_model *model;
    const mercer_data *data;
    const mercer_prediction *prediction;
    scored_row *rows;
    int64_t count;
    double total;
} scoring;

mercer_status metric_find(mercer_context *context, const char *name, mercer_task task,
                          metric_kind *metric) {
    const bool classify = task == MERCER_TASK_CLASSIFY;
    if (task == MERCER_TASK_NOVELTY) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "a one-class model has no target to score against");
    }
    const int found = !name ? (classify ? METRIC_ACCURACY : METRIC_MSE)
                            : find_name(METRIC_NAMES, METRIC_COUNT, name);
    if (found < 0 || classify != (found < METRIC_MSE)) {
        return FAIL(context, MERCER_ERROR_OPTION, "'%s' is not a metric of %s", name,
                    classify ? "classification; choose accuracy, balanced-accuracy, auc or log-loss"
                             : "regression; choose mse, mae or r2");
    }
    *metric = found;
    return MERCER_OK;
}

/* Accuracy, or with `balanced` the mean of each class's own. */
static mercer_status accuracy(mercer_context *context, pool *scratch, const scoring *s,
                              bool balanced, double *value) {
    const int64_t groups = s->model->classes.count + 1;
    double *right = NULL;
    double *all = NULL;
    ALLOCATE(context, scratch, right, groups);
    ALLOCATE(context, scratch, all, groups);
    for (const scored_row *r = s->rows; r < s->rows + s->count; r++) {
        all[balanced ? r->code : 0] += r->weight;
        right[balanced ? r->code : 0] += r->weight * (s->prediction->values[r->entry] == r->code);
    }
    double sum = 0;
    double present = 0;
    for (int64_t c = 0; c < groups; c++) {
        sum += all[c] > 0 ? right[c] / all[c] : 0;
        present += all[c] > 0;
    }
    *value = sum / present;
    return MERCER_OK;
}

static int by_score(const void *a, const void *b) {
    const double difference = ((const scored_row *)a)->score - ((const scored_row *)b)->score;
    return (difference > 0) - (difference < 0);
}

/* The chance that a row of the class outscores another row, with ties counting half. */
static double class_auc(const scoring *s, int64_t c, int64_t column, int64_t width) {
    for (scored_row *r = s->rows; r < s->rows + s->count; r++) {
        r->score = s->prediction->scores[r->entry * width + column];
    }
    qsort(s->rows, (size_t)s->count, sizeof *s->rows, by_score);
    double below[2] = {0};
    double wins = 0;
    for (int64_t i = 0; i < s->count;) {
        double tied[2] = {0};
        for (const double score = s->rows[i].score; i < s->count && !(s->rows[i].score > score);
             i++) {
            tied[s->rows[i].code == c] += s->rows[i].weight;
        }
        wins += tied[1] * (below[0] + tied[0] / 2);
        below[0] += tied[0];
        below[1] += tied[1];
    }
    return wins / (below[0] * below[1]);
}

/* With more than two classes, the mean of each against the rest. */
static double auc(const scoring *s) {
    const int64_t classes = s->model->classes.count;
    if (classes == 2) {
        return class_auc(s, 1, 0, 1);
    }
    double sum = 0;
    double defined = 0;
    for (int64_t c = 0; c < classes; c++) {
        const double area = class_auc(s, c, c, classes);
        sum += isnan(area) ? 0 : area;
        defined += !isnan(area);
    }
    return sum / defined;
}

static double log_loss(const scoring *s) {
    const int64_t classes = s->model->classes.count;
    double sum = 0;
    for (const scored_row *r = s->rows; r < s->rows + s->count; r++) {
        const double p =
            r->code < classes ? s->prediction->probabilities[r->entry * classes + r->code] : 0;
        sum -= r->weight * log(fmax(p, DBL_EPSILON));
    }
    return sum / s->total;
}

static double target_metric(const scoring *s, int64_t t, metric_kind metric) {
    const int64_t width = s->model->target_count;
    double mean = 0;
    for (const scored_row *r = s->rows; r < s->rows + s->count; r++) {
        mean += r->weight * data_target(s->data, r->row, t) / s->total;
    }
    double errors = 0;
    double spread = 0;
    for (const scored_row *r = s->rows; r < s->rows + s->count; r++) {
        const double y = data_target(s->data, r->row, t);
        const double error = fabs(y - s->prediction->values[r->entry * width + t]);
        errors += r->weight * (metric == METRIC_MAE ? error : error * error);
        spread += r->weight * (y - mean) * (y - mean);
    }
    return metric != METRIC_R2 ? errors / s->total : spread > 0 ? 1 - errors / spread : NAN;
}

mercer_status metric_check_targets(mercer_context *context, const mercer_model *model,
                                   const mercer_data *data) {
    if (data->target_count != model->target_count || (!data->targets && !model->classes.count)) {
        return FAIL(context, MERCER_ERROR_INPUT, "scoring this model needs %lld %starget%s a row",
                    (long long)model->target_count, model->classes.count ? "" : "numeric ",
                    model->target_count == 1 ? "" : "s");
    }
    return MERCER_OK;
}

mercer_status metric_value(mercer_context *context, const mercer_model *model,
                           const mercer_data *data, const int64_t *rows, int64_t count,
                           const mercer_prediction *prediction, metric_kind metric, double *value) {
    TRY(metric_check_targets(context, model, data));
    SCRATCH(scratch);
    scoring s = {.model = model, .data = data, .prediction = prediction};
    ALLOCATE_RAW(context, scratch, s.rows, count);
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = rows ? rows[i] : i;
        if (data_has_target(data, row) && data_weight(data, row) > 0) {
            const int64_t code =
                model->classes.count ? class_of_row(&model->classes, data, row) : 0;
            s.rows[s.count++] = (scored_row){i, row, code < 0 ? model->classes.count : code,
                                             data_weight(data, row), 0};
            s.total += data_weight(data, row);
        }
    }
    if (metric <= METRIC_BALANCED_ACCURACY) {
        return accuracy(context, scratch, &s, metric == METRIC_BALANCED_ACCURACY, value);
    }
    *value = metric == METRIC_AUC ? auc(&s) : metric == METRIC_LOG_LOSS ? log_loss(&s) : 0;
    for (int64_t t = 0; metric >= METRIC_MSE && t < s.model->target_count; t++) {
        *value += target_metric(&s, t, metric) / (double)s.model->target_count;
    }
    return MERCER_OK;
}

bool warn_of_new_class(mercer_context *context, const mercer_model *model,
                       const mercer_data *data) {
    for (int64_t row = 0; model->classes.count && row < data->rows; row++) {
        if (data_has_target(data, row) && class_of_row(&model->classes, data, row) < 0) {
            context_warn(context, MERCER_WARNING_DATA,
                         "row %lld is the first of a class that the model does not have ('%s'); "
                         "such rows count as errors",
                         (long long)(data->rows_before + row) + 1,
                         data->labels ? data->labels[row]
                                      : number_format(data_target(data, row, 0)).text);
            return true;
        }
    }
    return false;
}

mercer_status mercer_evaluate(mercer_context *context, const mercer_model *model,
                              const mercer_data *data, const mercer_prediction *prediction,
                              const char *metric, double *value) {
    context_begin(context);
    mercer_prediction given = {.size = sizeof given};
    TRY(read_sized(context, "mercer_prediction", &given, prediction));
    metric_kind kind = METRIC_ACCURACY;
    TRY(metric_find(context, metric, model->chosen.task, &kind));
    const bool scores = kind == METRIC_AUC;
    const bool probabilities = kind == METRIC_LOG_LOSS;
    if (!(scores ? given.scores : probabilities ? given.probabilities : given.values)) {
        return FAIL(context, MERCER_ERROR_OPTION, "%s needs the prediction's %s",
                    METRIC_NAMES[kind],
                    scores          ? "scores"
                    : probabilities ? "probabilities"
                                    : "values");
    }
    TRY(metric_value(context, model, data, NULL, data->rows, &given, kind, value));
    warn_of_new_class(context, model, data);
    return MERCER_OK;
}

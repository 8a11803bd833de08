#include "model/metrics.h"

#include "base/number.h"
#include "base/sized.h"
#include "model/class_metrics.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static double is_right(double y, double f) {
    return y == f;
}

static double log_loss(double y, double probability) {
    (void)y;
    return -log(fmax(probability, DBL_EPSILON));
}

static double squared_error(double y, double f) {
    return (y - f) * (y - f);
}

static double absolute_error(double y, double f) {
    return fabs(y - f);
}

/* A mean that is not positive, which another loss may predict, counts as barely so. */
static double poisson_deviance(double y, double f) {
    const double mean = f > 0 ? f : DBL_EPSILON;
    return 2 * ((y == 0 ? 0 : y * log(y / mean)) - y + mean);
}

static double mean_squared_error(const predictions *made, int64_t t) {
    double sum = 0;
    double total = 0;
    for (int64_t i = 0; i < made->count; i++) {
        const double weight = predicted_weight(made, i);
        const double y = data_target(made->data, predicted_row(made, i), t);
        sum += weight > 0 ? weight * squared_error(y, made->cells[i * made->width + t]) : 0;
        total += weight;
    }
    return sum / total;
}

/* The mean over targets. */
static mercer_status rmse(mercer_context *context, const predictions *made, double *value) {
    (void)context;
    *value = 0;
    for (int64_t t = 0; t < made->width; t++) {
        *value += sqrt(mean_squared_error(made, t)) / (double)made->width;
    }
    return MERCER_OK;
}

static mercer_status pinball(mercer_context *context, const predictions *made, double *value) {
    (void)context;
    const double own = made->model->chosen.parameters.quantile;
    const double q = own > 0 ? own : made->quantile > 0 ? made->quantile : 0.5;
    double sum = 0;
    double total = 0;
    for (int64_t at = 0; at < made->count * made->width; at++) {
        const int64_t i = at / made->width;
        const double weight = predicted_weight(made, i);
        const double r =
            data_target(made->data, predicted_row(made, i), at % made->width) - made->cells[at];
        sum += weight > 0 ? weight * fmax(q * r, (q - 1) * r) : 0;
        total += weight;
    }
    *value = sum / total;
    return MERCER_OK;
}

/* The mean over targets. */
static mercer_status r2(mercer_context *context, const predictions *made, double *value) {
    SCRATCH(scratch);
    double *weights = NULL;
    ALLOCATE_RAW(context, scratch, weights, made->count);
    double total = 0;
    for (int64_t i = 0; i < made->count; i++) {
        total += weights[i] = predicted_weight(made, i);
    }
    *value = 0;
    for (int64_t t = 0; t < made->width; t++) {
        double mean = 0; /* a running one, which is exact for a constant target */
        double seen = 0;
        for (int64_t i = 0; i < made->count; i++) {
            const double y = data_target(made->data, predicted_row(made, i), t);
            seen += weights[i];
            mean += weights[i] > 0 ? weights[i] / seen * (y - mean) : 0;
        }
        double spread = 0;
        for (int64_t i = 0; i < made->count; i++) {
            if (weights[i] > 0) {
                const double y = data_target(made->data, predicted_row(made, i), t);
                spread += weights[i] / total * squared_error(y, mean);
            }
        }
        *value +=
            (spread > 0 ? 1 - mean_squared_error(made, t) / spread : NAN) / (double)made->width;
    }
    return MERCER_OK;
}

/* A task's first metric is its default. */
static const metric_kind METRICS[] = {
    {"accuracy", MERCER_TASK_CLASSIFY, READS_VALUES, false, .of_row = is_right},
    {"balanced-accuracy", MERCER_TASK_CLASSIFY, READS_VALUES, false, .of_all = balanced_accuracy},
    {"f1", MERCER_TASK_CLASSIFY, READS_VALUES, false, .of_all = f1_score},
    {"auc", MERCER_TASK_CLASSIFY, READS_SCORES, false, .of_all = area_under_roc,
     .needs = "two classes"},
    {"average-precision", MERCER_TASK_CLASSIFY, READS_SCORES, false, .of_all = average_precision,
     .needs = "the positive class"},
    {"log-loss", MERCER_TASK_CLASSIFY, READS_PROBABILITIES, true, .of_row = log_loss},
    {"brier", MERCER_TASK_CLASSIFY, READS_PROBABILITIES, true, .of_all = brier_score},
    {"mse", MERCER_TASK_REGRESS, READS_VALUES, true, .of_row = squared_error},
    {"rmse", MERCER_TASK_REGRESS, READS_VALUES, true, .of_all = rmse},
    {"mae", MERCER_TASK_REGRESS, READS_VALUES, true, .of_row = absolute_error},
    {"r2", MERCER_TASK_REGRESS, READS_VALUES, false, .of_all = r2, .needs = "targets that vary"},
    {"pinball", MERCER_TASK_REGRESS, READS_VALUES, true, .of_all = pinball},
    {"poisson-deviance", MERCER_TASK_REGRESS, READS_VALUES, true, .of_row = poisson_deviance,
     .needs = "targets that are not negative"},
    {"evidence", MERCER_TASK_REGRESS, .of_model = model_evidence, .needs = "targets that vary"},
};

mercer_status metric_find(mercer_context *context, const char *name, mercer_task task,
                          const metric_kind **found) {
    if (task == MERCER_TASK_NOVELTY) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "a one-class model has no target to score against");
    }
    char earlier[MESSAGE_SIZE] = "";
    const char *last = "";
    for (const metric_kind *kind = METRICS; kind < METRICS + COUNT_OF(METRICS); kind++) {
        if (kind->task != task) {
            continue;
        }
        if (!name || find_name(&kind->name, 1, name) == 0) {
            *found = kind;
            return MERCER_OK;
        }
        const size_t used = strlen(earlier);
        (void)snprintf(earlier + used, sizeof earlier - used, "%s%s", used ? ", " : "", last);
        last = kind->name;
    }
    return FAIL(context, MERCER_ERROR_OPTION, "'%s' is not a metric of %s; choose %s or %s", name,
                task == MERCER_TASK_CLASSIFY ? "classification" : "regression", earlier, last);
}

double **metric_field(const metric_kind *kind, mercer_prediction *prediction) {
    double **fields[] = {&prediction->values, &prediction->scores, &prediction->probabilities};
    return fields[kind->reads];
}

int64_t metric_width(const metric_kind *kind, const mercer_model *model) {
    const int64_t classes = model->classes.count;
    return kind->reads == READS_PROBABILITIES || (kind->reads == READS_SCORES && classes > 2)
               ? classes
               : model->target_count;
}

mercer_status metric_check_targets(mercer_context *context, const predictions *made) {
    const mercer_model *model = made->model;
    if (made->data->target_count != model->target_count ||
        (!made->data->targets && !model->classes.count)) {
        return FAIL(context, MERCER_ERROR_INPUT, "scoring this model needs %lld %starget%s a row",
                    (long long)model->target_count, model->classes.count ? "" : "numeric ",
                    model->target_count == 1 ? "" : "s");
    }
    return MERCER_OK;
}

double metric_of_row(const metric_kind *kind, const predictions *made, int64_t i) {
    const double *cells = made->cells + i * made->width;
    if (kind->task == MERCER_TASK_CLASSIFY) {
        const int64_t c = true_class(made, i);
        return kind->of_row((double)c, c < 0 ? 0 : cells[kind->reads == READS_VALUES ? 0 : c]);
    }
    double sum = 0;
    for (int64_t t = 0; t < made->width; t++) {
        sum += kind->of_row(data_target(made->data, predicted_row(made, i), t), cells[t]);
    }
    return sum / (double)made->width;
}

mercer_status metric_add_rows(mercer_context *context, const metric_kind *kind,
                              const predictions *made, double sums[2]) {
    TRY(metric_check_targets(context, made));
    for (int64_t i = 0; i < made->count; i++) {
        const double weight = predicted_weight(made, i);
        sums[0] += weight > 0 ? weight * metric_of_row(kind, made, i) : 0;
        sums[1] += weight;
    }
    return MERCER_OK;
}

mercer_status metric_value(mercer_context *context, const metric_kind *kind,
                           const predictions *made, double *value) {
    if (kind->of_all) {
        TRY(metric_check_targets(context, made));
        return kind->of_all(context, made, value);
    }
    double sums[2] = {0};
    TRY(metric_add_rows(context, kind, made, sums));
    *value = sums[0] / sums[1];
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
    const metric_kind *kind = NULL;
    TRY(metric_find(context, metric, model->chosen.task, &kind));
    if (kind->of_model) {
        return FAIL(context, MERCER_ERROR_OPTION, "the %s scores a fit, and not its predictions",
                    kind->name);
    }
    const predictions made = {model, data, .count = data->rows, .width = metric_width(kind, model),
                              .cells = *metric_field(kind, &given)};
    if (!made.cells) {
        static const char *const fields[] = {"values", "scores", "probabilities"};
        return FAIL(context, MERCER_ERROR_OPTION, "%s needs the prediction's %s", kind->name,
                    fields[kind->reads]);
    }
    TRY(metric_value(context, kind, &made, value));
    warn_of_new_class(context, model, data);
    return MERCER_OK;
}

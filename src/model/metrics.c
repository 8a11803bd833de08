#include "model/metrics.h"

#include "base/number.h"
#include "base/sized.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int64_t row_at(const predictions *made, int64_t i) {
    return made->rows ? made->rows[i] : i;
}

static double weight_at(const predictions *made, int64_t i) {
    const int64_t row = row_at(made, i);
    return data_has_target(made->data, row) ? data_weight(made->data, row) : 0;
}

/* -1 for a class that the model lacks. */
static int64_t class_at(const predictions *made, int64_t i) {
    return class_of_row(&made->model->classes, made->data, row_at(made, i));
}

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

static mercer_status balanced_accuracy(mercer_context *context, const predictions *made,
                                       double *value) {
    SCRATCH(scratch);
    const int64_t classes = made->model->classes.count;
    struct {
        double right, all;
    } *sums = NULL; /* by class, and last for those that the model lacks */
    ALLOCATE(context, scratch, sums, classes + 1);
    for (int64_t i = 0; i < made->count; i++) {
        const int64_t code = class_at(made, i);
        const int64_t c = code < 0 ? classes : code;
        sums[c].all += weight_at(made, i);
        sums[c].right += weight_at(made, i) * is_right((double)c, made->cells[i]);
    }
    double sum = 0;
    double present = 0;
    for (int64_t c = 0; c <= classes; c++) {
        sum += sums[c].all > 0 ? sums[c].right / sums[c].all : 0;
        present += sums[c].all > 0;
    }
    *value = sum / present;
    return MERCER_OK;
}

typedef struct ranked_row {
    int64_t index, code;
    double weight, score;
} ranked_row;

static int by_score(const void *a, const void *b) {
    const double difference = ((const ranked_row *)a)->score - ((const ranked_row *)b)->score;
    return (difference > 0) - (difference < 0);
}

/* The chance that a row of the class outscores another row, with ties counting half. */
static double class_auc(ranked_row *rows, int64_t count, int64_t c) {
    qsort(rows, (size_t)count, sizeof *rows, by_score);
    double below[2] = {0};
    double wins = 0;
    for (int64_t i = 0; i < count;) {
        double tied[2] = {0};
        for (const double score = rows[i].score; i < count && !(rows[i].score > score); i++) {
            tied[rows[i].code == c] += rows[i].weight;
        }
        wins += tied[1] * (below[0] + tied[0] / 2);
        below[0] += tied[0];
        below[1] += tied[1];
    }
    return wins / (below[0] * below[1]);
}

/* The mean over classes, each against the rest. Two classes have one score, the second's. */
static mercer_status auc(mercer_context *context, const predictions *made, double *value) {
    SCRATCH(scratch);
    ranked_row *rows = NULL;
    ALLOCATE_RAW(context, scratch, rows, made->count);
    int64_t count = 0;
    for (int64_t i = 0; i < made->count; i++) {
        rows[count] = (ranked_row){i, class_at(made, i), weight_at(made, i), 0};
        count += rows[count].weight > 0;
    }
    double sum = 0;
    double defined = 0;
    for (int64_t column = 0; column < made->width; column++) {
        for (int64_t i = 0; i < count; i++) {
            rows[i].score = made->cells[rows[i].index * made->width + column];
        }
        const double area = class_auc(rows, count, made->width == 1 ? 1 : column);
        sum += isnan(area) ? 0 : area;
        defined += !isnan(area);
    }
    *value = sum / defined;
    return MERCER_OK;
}

/* The mean over targets. */
static mercer_status r2(mercer_context *context, const predictions *made, double *value) {
    SCRATCH(scratch);
    double *weights = NULL;
    ALLOCATE_RAW(context, scratch, weights, made->count);
    double total = 0;
    for (int64_t i = 0; i < made->count; i++) {
        total += weights[i] = weight_at(made, i);
    }
    *value = 0;
    for (int64_t t = 0; t < made->width; t++) {
        double mean = 0;
        for (int64_t i = 0; i < made->count; i++) {
            const double y = data_target(made->data, row_at(made, i), t);
            mean += weights[i] > 0 ? weights[i] * y / total : 0;
        }
        double errors = 0;
        double spread = 0;
        for (int64_t i = 0; i < made->count; i++) {
            if (weights[i] > 0) {
                const double y = data_target(made->data, row_at(made, i), t);
                errors += weights[i] * squared_error(y, made->cells[i * made->width + t]);
                spread += weights[i] * squared_error(y, mean);
            }
        }
        *value += (spread > 0 ? 1 - errors / spread : NAN) / (double)made->width;
    }
    return MERCER_OK;
}

/* A task's first metric is its default. */
static const metric_kind METRICS[] = {
    {"accuracy", MERCER_TASK_CLASSIFY, READS_VALUES, false, .of_row = is_right},
    {"balanced-accuracy", MERCER_TASK_CLASSIFY, READS_VALUES, false, .of_all = balanced_accuracy},
    {"auc", MERCER_TASK_CLASSIFY, READS_SCORES, false, .of_all = auc, .needs = "two classes"},
    {"log-loss", MERCER_TASK_CLASSIFY, READS_PROBABILITIES, true, .of_row = log_loss},
    {"mse", MERCER_TASK_REGRESS, READS_VALUES, true, .of_row = squared_error},
    {"mae", MERCER_TASK_REGRESS, READS_VALUES, true, .of_row = absolute_error},
    {"r2", MERCER_TASK_REGRESS, READS_VALUES, false, .of_all = r2, .needs = "targets that vary"},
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

static mercer_status check_targets(mercer_context *context, const predictions *made) {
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
        const int64_t c = class_at(made, i);
        return kind->of_row((double)c, c < 0 ? 0 : cells[kind->reads == READS_VALUES ? 0 : c]);
    }
    double sum = 0;
    for (int64_t t = 0; t < made->width; t++) {
        sum += kind->of_row(data_target(made->data, row_at(made, i), t), cells[t]);
    }
    return sum / (double)made->width;
}

mercer_status metric_add_rows(mercer_context *context, const metric_kind *kind,
                              const predictions *made, double sums[2]) {
    TRY(check_targets(context, made));
    for (int64_t i = 0; i < made->count; i++) {
        const double weight = weight_at(made, i);
        sums[0] += weight > 0 ? weight * metric_of_row(kind, made, i) : 0;
        sums[1] += weight;
    }
    return MERCER_OK;
}

mercer_status metric_value(mercer_context *context, const metric_kind *kind,
                           const predictions *made, double *value) {
    if (kind->of_all) {
        TRY(check_targets(context, made));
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
    const predictions made = {
        model, data, NULL, data->rows, metric_width(kind, model), *metric_field(kind, &given)};
    if (!made.cells) {
        static const char *const fields[] = {"values", "scores", "probabilities"};
        return FAIL(context, MERCER_ERROR_OPTION, "%s needs the prediction's %s", kind->name,
                    fields[kind->reads]);
    }
    TRY(metric_value(context, kind, &made, value));
    warn_of_new_class(context, model, data);
    return MERCER_OK;
}

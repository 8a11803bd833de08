/* Scores a few constant predictions, among which is the best for every metric: the commonest class,
 * the positive one or the classes' shares; and the mean, the median or the model's quantile. */
#include "study/judge/report.h"

#include <string.h>

/* NaN stands for the mean. */
static double statistic(const operating_point *points, int64_t count, double level) {
    const double total = points[count - 1].positives;
    double mean = 0;
    for (int64_t i = 0; i < count; i++) {
        if (points[i].positives >= (1 - level) * total) {
            return points[i].score;
        }
        mean += points[i].score * (points[i].positives - (i ? points[i - 1].positives : 0)) / total;
    }
    return mean;
}

static mercer_status constant_values(mercer_context *context, pool *scratch,
                                     const predictions *made, dense constants) {
    const double levels[] = {NAN, 0.5, made->model->chosen.parameters.quantile};
    operating_point *points = NULL;
    ALLOCATE_RAW(context, scratch, points, made->count);
    for (int64_t t = 0; t < made->width; t++) {
        int64_t count = 0;
        for (int64_t i = 0; i < made->count; i++) {
            const double weight = predicted_weight(made, i);
            points[count] =
                operating_row(data_target(made->data, predicted_row(made, i), t), weight, true);
            count += weight > 0;
        }
        count = operating_points_sweep(points, count);
        for (int k = 0; k < COUNT_OF(levels); k++) {
            dense_set(constants, k, t, statistic(points, count, levels[k]));
        }
    }
    return MERCER_OK;
}

/* `trial` starts as zeros, which serve as constant scores. */
static mercer_status constant_classes(mercer_context *context, pool *scratch, prediction_kind reads,
                                      const predictions *trial, dense *constants) {
    class_tally tally;
    TRY(tally_classes(context, scratch, trial, false, &tally));
    const double total = sum_of(tally.actual, tally.count);
    int64_t commonest = 0;
    for (int64_t c = 0; c < trial->model->classes.count; c++) {
        commonest = tally.actual[c] > tally.actual[commonest] ? c : commonest;
        if (reads == READS_PROBABILITIES) {
            constants->values[c] = tally.actual[c] / total;
        }
    }
    constants->rows = reads == READS_VALUES ? 2 : 1;
    if (reads == READS_VALUES) {
        constants->values[0] = (double)commonest;
        constants->values[1] = (double)MAX(model_positive(trial->model), 0);
    }
    return MERCER_OK;
}

mercer_status baseline_of(mercer_context *context, const metric_kind *kind, const predictions *made,
                          double *value) {
    SCRATCH(scratch);
    predictions trial = *made;
    dense constants;
    ALLOCATE(context, scratch, trial.cells, made->count * made->width);
    TRY(dense_zeros(context, scratch, 3, made->width, &constants));
    TRY(kind->task == MERCER_TASK_CLASSIFY
            ? constant_classes(context, scratch, kind->reads, &trial, &constants)
            : constant_values(context, scratch, made, constants));
    *value = NAN;
    for (int64_t k = 0; k < constants.rows; k++) {
        for (int64_t i = 0; i < made->count; i++) {
            memcpy(trial.cells + i * made->width, constants.values + k * made->width,
                   (size_t)made->width * sizeof *trial.cells);
        }
        double own = 0;
        TRY(metric_value(context, kind, &trial, &own));
        *value = kind->lower_is_better ? fmin(*value, own) : fmax(*value, own);
    }
    return MERCER_OK;
}

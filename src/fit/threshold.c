/* Chooses the threshold between two classes that does best on held-out scores. */
#include "fit/held_out.h"
#include "model/operating_points.h"

static double merit(threshold_rule rule, operating_point at, operating_point all) {
    return rule == THRESHOLD_F1 ? 2 * at.positives / (at.positives + at.negatives + all.positives)
                                : at.positives / all.positives - at.negatives / all.negatives;
}

mercer_status learn_threshold(mercer_context *context, const held_out *rows, mercer_model *model) {
    SCRATCH(scratch);
    const fit_job *job = rows->job;
    const int64_t positive = model_positive(model);
    const double sign = positive ? 1 : -1;
    operating_point *points = NULL;
    ALLOCATE_RAW(context, scratch, points, job->count);
    for (int64_t i = 0; i < job->count; i++) {
        const int64_t row = job->rows[i];
        const int64_t own = job->codes[row];
        points[i] = operating_row(sign * rows->scores[2 * row + 1 - own],
                                  data_weight(job->data, row), own == positive);
    }
    const int64_t count = operating_points_sweep(points, job->count);
    const threshold_rule rule = model->chosen.threshold_rule;
    const operating_point all = points[count - 1];
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++) {
        best = merit(rule, points[i], all) > merit(rule, points[best], all) ? i : best;
    }
    const double between = (points[best].score + points[MIN(best + 1, count - 1)].score) / 2;
    model->chosen.threshold = model_thresholded(model, positive, sign * between);
    return MERCER_OK;
}

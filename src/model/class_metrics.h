/* The metrics of a classifier that are not means over rows, and what they are made from. */
#ifndef MERCER_MODEL_CLASS_METRICS_H
#define MERCER_MODEL_CLASS_METRICS_H

#include "model/metrics.h"
#include "model/operating_points.h"

/* Weights by class: the model's classes, and then any others that the rows have. */
typedef struct class_tally {
    class_set others;
    int64_t count;
    double *actual, *predicted, *right;
    double *confusion; /* if asked for: a row for each actual class */
} class_tally;

/* `made` holds values. */
mercer_status tally_classes(mercer_context *context, pool *owner, const predictions *made,
                            bool confusion, class_tally *result);

/* A precision, recall or F1, where 0 / 0 is 0. */
static inline double share_or_zero(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

static inline double tally_f1(const class_tally *tally, int64_t c) {
    return share_or_zero(2 * tally->right[c], tally->actual[c] + tally->predicted[c]);
}

/* Whether the class is ranked against the rest. Of two, only the positive one is. */
static inline bool class_is_ranked(const mercer_model *model, int64_t c) {
    return model->classes.count > 2 || c == model_positive(model);
}

/* The operating points of a class against the rest, where `made` holds scores or probabilities.
 * `points` has room for all its rows. Returns their count. */
int64_t rank_class(const predictions *made, int64_t c, operating_point *points);

whole_metric balanced_accuracy, f1_score, area_under_roc, average_precision, brier_score;

#endif

#include "model/class_metrics.h"

static mercer_status find_others(mercer_context *context, pool *owner, const predictions *made,
                                 class_set *others) {
    SCRATCH(scratch);
    int64_t *rows = NULL;
    int64_t count = 0;
    ALLOCATE_RAW(context, scratch, rows, made->count);
    for (int64_t i = 0; i < made->count; i++) {
        rows[count] = predicted_row(made, i);
        count += predicted_weight(made, i) > 0 && true_class(made, i) < 0;
    }
    *others = (class_set){0};
    return count ? classes_find(context, owner, made->data, rows, count, others) : MERCER_OK;
}

mercer_status tally_classes(mercer_context *context, pool *owner, const predictions *made,
                            bool confusion, class_tally *result) {
    *result = (class_tally){0};
    TRY(find_others(context, owner, made, &result->others));
    const int64_t known = made->model->classes.count;
    const int64_t count = result->count = known + result->others.count;
    ALLOCATE(context, owner, result->actual, 3 * count);
    result->predicted = result->actual + count;
    result->right = result->predicted + count;
    if (confusion) {
        ALLOCATE(context, owner, result->confusion, count * count);
    }
    for (int64_t i = 0; i < made->count; i++) {
        const double weight = predicted_weight(made, i);
        if (weight == 0) {
            continue;
        }
        int64_t actual = true_class(made, i);
        if (actual < 0) {
            actual = known + class_of_row(&result->others, made->data, predicted_row(made, i));
        }
        const int64_t predicted = (int64_t)made->cells[i];
        result->actual[actual] += weight;
        result->predicted[predicted] += weight;
        result->right[actual] += actual == predicted ? weight : 0;
        if (confusion) {
            result->confusion[actual * count + predicted] += weight;
        }
    }
    return MERCER_OK;
}

mercer_status balanced_accuracy(mercer_context *context, const predictions *made, double *value) {
    SCRATCH(scratch);
    class_tally tally;
    TRY(tally_classes(context, scratch, made, false, &tally));
    double sum = 0;
    double present = 0;
    for (int64_t c = 0; c < tally.count; c++) {
        sum += share_or_zero(tally.right[c], tally.actual[c]);
        present += tally.actual[c] > 0;
    }
    *value = sum / present;
    return MERCER_OK;
}

/* The positive class's, or the mean over the classes that occur or are predicted. */
mercer_status f1_score(mercer_context *context, const predictions *made, double *value) {
    SCRATCH(scratch);
    class_tally tally;
    TRY(tally_classes(context, scratch, made, false, &tally));
    double sum = 0;
    double present = 0;
    for (int64_t c = 0; c < tally.count; c++) {
        sum += tally_f1(&tally, c);
        present += tally.actual[c] + tally.predicted[c] > 0;
    }
    const int64_t positive = model_positive(made->model);
    *value = positive >= 0 ? tally_f1(&tally, positive) : sum / present;
    return MERCER_OK;
}

/* Two classes have one score, which is the later one's. */
int64_t rank_class(const predictions *made, int64_t c, operating_point *points) {
    int64_t count = 0;
    for (int64_t i = 0; i < made->count; i++) {
        const double *cells = made->cells + i * made->width;
        const double score = made->width > 1 ? cells[c] : c ? *cells : -*cells;
        const double weight = predicted_weight(made, i);
        points[count] = operating_row(score, weight, true_class(made, i) == c);
        count += weight > 0;
    }
    return operating_points_sweep(points, count);
}

/* The mean over the classes for which it is defined. */
static mercer_status mean_area(mercer_context *context, const predictions *made,
                               double (*area_of)(const operating_point *, int64_t), double *value) {
    SCRATCH(scratch);
    operating_point *points = NULL;
    ALLOCATE_RAW(context, scratch, points, made->count);
    double sum = 0;
    double defined = 0;
    for (int64_t c = 0; c < made->model->classes.count; c++) {
        const double area =
            class_is_ranked(made->model, c) ? area_of(points, rank_class(made, c, points)) : NAN;
        sum += isnan(area) ? 0 : area;
        defined += !isnan(area);
        TRY(context_poll(context));
    }
    *value = sum / defined;
    return MERCER_OK;
}

mercer_status area_under_roc(mercer_context *context, const predictions *made, double *value) {
    return mean_area(context, made, operating_points_auc, value);
}

mercer_status average_precision(mercer_context *context, const predictions *made, double *value) {
    return mean_area(context, made, operating_points_average_precision, value);
}

/* The squared errors of all the classes' probabilities, or of either one of two. */
mercer_status brier_score(mercer_context *context, const predictions *made, double *value) {
    (void)context;
    double sum = 0;
    double total = 0;
    for (int64_t i = 0; i < made->count; i++) {
        const double *chances = made->cells + i * made->width;
        const int64_t actual = true_class(made, i);
        double squares = actual < 0;
        for (int64_t c = 0; c < made->width; c++) {
            squares += pow(chances[c] - (c == actual), 2);
        }
        sum += predicted_weight(made, i) * squares;
        total += predicted_weight(made, i);
    }
    *value = sum / total / (made->width == 2 ? 2 : 1);
    return MERCER_OK;
}

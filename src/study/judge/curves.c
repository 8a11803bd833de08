/* The curves of a report, with no more points than a picture needs. */
#include "study/judge/report.h"

enum { BINS = 10, MOST_ROWS_DRAWN = 4000 };
/* A point is kept once it lies this far from the last, along either axis. */
static const double RESOLUTION = 0.004;
static const double LEVELS[] = {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99};

static mercer_status keep_thinned(mercer_context *context, pool *owner, curve_point *points,
                                  int64_t count, curve *result) {
    int64_t kept = 1;
    for (int64_t i = 1; i < count; i++) {
        const curve_point last = points[kept - 1];
        points[kept] = points[i];
        kept += i == count - 1 ||
                fmax(fabs(points[i].x - last.x), fabs(points[i].y - last.y)) >= RESOLUTION;
    }
    result->count = kept;
    REQUIRE_MEMORY(result->points = pool_copy(context, owner, points, kept, sizeof *points));
    return MERCER_OK;
}

static mercer_status add_rankings(mercer_context *context, pool *owner,
                                  const operating_point *points, int64_t count, curve *curves) {
    SCRATCH(scratch);
    const operating_point all = points[count - 1];
    if (all.positives == 0 || all.negatives == 0) {
        return MERCER_OK;
    }
    curve_point *made = NULL;
    ALLOCATE(context, scratch, made, count + 1);
    for (int64_t i = 0; i < count; i++) {
        made[i + 1] =
            (curve_point){points[i].negatives / all.negatives, points[i].positives / all.positives};
    }
    TRY(keep_thinned(context, owner, made, count + 1, &curves[MERCER_CURVE_ROC]));
    for (int64_t i = 0; i < count; i++) {
        made[i + 1] =
            (curve_point){points[i].positives / all.positives,
                          points[i].positives / (points[i].positives + points[i].negatives)};
    }
    made[0] = (curve_point){0, made[1].y};
    return keep_thinned(context, owner, made, count + 1, &curves[MERCER_CURVE_PRECISION_RECALL]);
}

static double weight_of(operating_point at) {
    return at.positives + at.negatives;
}

/* A bin closes once the weight so far reaches the next tenth, so equal scores stay together. */
static mercer_status add_calibration(mercer_context *context, pool *owner,
                                     const operating_point *points, int64_t count, curve *result) {
    ALLOCATE_RAW(context, owner, result->points, BINS + 1);
    const double total = weight_of(points[count - 1]);
    operating_point start = {0};
    operating_point last = {0};
    double sum = 0;
    for (int64_t i = 0; i < count; last = points[i++]) {
        sum += points[i].score * (weight_of(points[i]) - weight_of(last));
        if (floor(BINS * (weight_of(points[i]) / total)) >
            floor(BINS * (weight_of(start) / total))) {
            const double weight = weight_of(points[i]) - weight_of(start);
            result->points[result->count++] =
                (curve_point){sum / weight, (points[i].positives - start.positives) / weight};
            start = points[i];
            sum = 0;
        }
    }
    return MERCER_OK;
}

mercer_status curves_of_classes(mercer_context *context, const predictions *ranked,
                                const predictions *levelled, mercer_report *report) {
    SCRATCH(scratch);
    operating_point *points = NULL;
    ALLOCATE_RAW(context, scratch, points, ranked->count);
    for (int64_t c = 0; c < report->curve_count; c++) {
        if (!class_is_ranked(ranked->model, c)) {
            continue;
        }
        int64_t count = rank_class(ranked, c, points);
        TRY(add_rankings(context, &report->memory, points, count, report->curves[c]));
        count = levelled->cells == ranked->cells ? count : rank_class(levelled, c, points);
        TRY(add_calibration(context, &report->memory, points, count,
                            &report->curves[c][MERCER_CURVE_CALIBRATION]));
        TRY(context_poll(context));
    }
    return MERCER_OK;
}

static mercer_status add_agreement(mercer_context *context, mercer_report *report,
                                   const predictions *made, int64_t t) {
    curve *result = &report->curves[t][MERCER_CURVE_AGREEMENT];
    const int64_t rows = report->summary.rows;
    const int64_t wanted = MIN(rows, MOST_ROWS_DRAWN);
    ALLOCATE_RAW(context, &report->memory, result->points, wanted);
    for (int64_t i = 0, seen = 0; i < made->count; i++) {
        if (predicted_weight(made, i) > 0 && seen++ * wanted % rows < wanted) {
            result->points[result->count++] =
                (curve_point){data_target(made->data, i, t), made->cells[i * made->width + t]};
        }
    }
    return MERCER_OK;
}

/* An interval at another level is the same one, stretched by the ratio of their quantiles. */
static mercer_status add_coverage(mercer_context *context, mercer_report *report,
                                  const predictions *made, const double *upper, int64_t t) {
    const interval_rule *rule = &made->model->intervals;
    curve *result = &report->curves[t][MERCER_CURVE_COVERAGE];
    ALLOCATE_RAW(context, &report->memory, result->points, COUNT_OF(LEVELS));
    for (int k = 0; k < COUNT_OF(LEVELS); k++) {
        const double stretch =
            intervals_quantile(rule, t, LEVELS[k]) / intervals_quantile(rule, t, REPORT_LEVEL);
        double held = 0;
        double total = 0;
        for (int64_t i = 0, at = t; i < made->count; i++, at += made->width) {
            const double miss = fabs(data_target(made->data, i, t) - made->cells[at]);
            held += miss <= stretch * (upper[at] - made->cells[at]) ? predicted_weight(made, i) : 0;
            total += predicted_weight(made, i);
        }
        result->points[result->count] = (curve_point){LEVELS[k], held / total};
        result->count += isfinite(stretch) != 0;
    }
    return MERCER_OK;
}

mercer_status curves_of_targets(mercer_context *context, const predictions *made,
                                const double *upper, mercer_report *report) {
    for (int64_t t = 0; t < report->curve_count; t++) {
        TRY(add_agreement(context, report, made, t));
        TRY(upper ? add_coverage(context, report, made, upper, t) : MERCER_OK);
    }
    return MERCER_OK;
}

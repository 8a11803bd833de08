/* A model's scores and curves on labelled rows. */
#ifndef MERCER_STUDY_JUDGE_REPORT_H
#define MERCER_STUDY_JUDGE_REPORT_H

#include "model/class_metrics.h"

enum { MOST_SCORES = 8, CURVE_KINDS = MERCER_CURVE_COVERAGE + 1 };

/* The level at which intervals are scored. */
static const double REPORT_LEVEL = 0.9;

typedef struct curve_point {
    double x, y;
} curve_point;

typedef struct curve {
    curve_point *points; /* NULL if there is no such curve */
    int64_t count;
} curve;

struct mercer_report {
    pool memory;
    mercer_report_summary summary;
    const char *names[MOST_SCORES];
    double scores[MOST_SCORES], baselines[MOST_SCORES];
    curve (*curves)[CURVE_KINDS]; /* by the model's class or target */
    int64_t curve_count;
};

/* baseline.c: the best value that a metric takes at a constant prediction of the same rows. */
mercer_status baseline_of(mercer_context *context, const metric_kind *kind, const predictions *made,
                          double *value);

/* curves.c. `ranked` holds scores or probabilities, and `levelled` the probabilities, if any. */
mercer_status curves_of_classes(mercer_context *context, const predictions *ranked,
                                const predictions *levelled, mercer_report *report);

/* `made` holds values. `upper` is NULL, or the ends of their intervals at REPORT_LEVEL. */
mercer_status curves_of_targets(mercer_context *context, const predictions *made,
                                const double *upper, mercer_report *report);

#endif

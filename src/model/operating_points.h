/* What each threshold on a score would flag: the stuff of ROC and precision-recall curves. */
#ifndef MERCER_MODEL_OPERATING_POINTS_H
#define MERCER_MODEL_OPERATING_POINTS_H

#include <stdint.h>

/* The weights of the positive and the negative rows that score at least this much. */
typedef struct operating_point {
    double score, positives, negatives;
} operating_point;

static inline operating_point operating_row(double score, double weight, int positive) {
    return (operating_point){score, positive ? weight : 0, positive ? 0 : weight};
}

/* Turns rows into a point for each distinct score, from the highest, and returns their count. The
 * last holds the totals. */
int64_t operating_points_sweep(operating_point *rows, int64_t count);

/* The chance that a positive outscores a negative, with ties counting half. NaN without both. */
double operating_points_auc(const operating_point *points, int64_t count);

/* The mean precision at the positives. NaN without any. */
double operating_points_average_precision(const operating_point *points, int64_t count);

#endif

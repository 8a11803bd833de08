#include "model/operating_points.h"

#include <math.h>
#include <stdlib.h>

static int by_falling_score(const void *left, const void *right) {
    const double a = ((const operating_point *)left)->score;
    const double b = ((const operating_point *)right)->score;
    return (a < b) - (a > b);
}

int64_t operating_points_sweep(operating_point *rows, int64_t count) {
    qsort(rows, (size_t)count, sizeof *rows, by_falling_score);
    operating_point sum = {0};
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        kept += i == 0 || rows[i].score < sum.score;
        sum = (operating_point){rows[i].score, sum.positives + rows[i].positives,
                                sum.negatives + rows[i].negatives};
        rows[kept - 1] = sum;
    }
    return kept;
}

double operating_points_auc(const operating_point *points, int64_t count) {
    operating_point last = {0};
    double area = 0;
    for (int64_t i = 0; i < count; last = points[i++]) {
        area += (points[i].negatives - last.negatives) * (points[i].positives + last.positives) / 2;
    }
    return last.positives > 0 && last.negatives > 0 ? area / last.positives / last.negatives : NAN;
}

double operating_points_average_precision(const operating_point *points, int64_t count) {
    operating_point last = {0};
    double sum = 0;
    for (int64_t i = 0; i < count; last = points[i++]) {
        const double precision = points[i].positives / (points[i].positives + points[i].negatives);
        sum += (points[i].positives - last.positives) * precision;
    }
    return last.positives > 0 ? sum / last.positives : NAN;
}

/* A candidate's score and its uncertainty.
 *
 * A score comes with parts: nearly independent estimates of it, whose spread gives its standard
 * error. With folds they are the folds' scores. A single set of predictions is split instead, into
 * rows where the metric is a mean over rows, and otherwise by the jackknife. */
#ifndef MERCER_STUDY_COMPARE_SCORE_H
#define MERCER_STUDY_COMPARE_SCORE_H

#include "study/compare/comparison.h"

/* Predictions of the kind that a metric reads, for some rows of the scored data. */
typedef struct sheet {
    const mercer_model *model; /* for its classes and targets */
    const int64_t *rows;
    int64_t count;
    int64_t width; /* numbers in a row of `cells` */
    double *cells;
    mercer_prediction prediction; /* points at `cells` */
} sheet;

int64_t score_part_count(const mercer_comparison *study);

mercer_status sheet_open(mercer_context *context, pool *owner, metric_kind metric,
                         const mercer_model *model, const int64_t *rows, int64_t count,
                         sheet *result);

/* Fills in `count` rows from `first`, given the model's functions there. */
mercer_status sheet_write(mercer_context *context, const sheet *page, const mercer_model *model,
                          const double *functions, int64_t first, int64_t count);

/* Sets the candidate's part for one fold or, without folds, its score and all its parts. */
mercer_status sheet_score(mercer_context *context, pool *scratch, const mercer_comparison *study,
                          const sheet *page, int64_t fold, candidate *scored);

typedef struct estimate {
    double mean, standard_error;
    int64_t count;
} estimate;

/* Of the parts that are not NaN, less those of `baseline` unless it is NULL. */
estimate estimate_of(const double *parts, const double *baseline, int64_t count);

#endif

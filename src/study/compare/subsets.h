/* Scores of a comparison's candidates when each fold is fitted on only some of its training rows.
 */
#ifndef MERCER_STUDY_COMPARE_SUBSETS_H
#define MERCER_STUDY_COMPARE_SUBSETS_H

#include "study/compare/comparison.h"

/* Each fold keeps at most `limit` of its training rows, or half as many as that would leave. */
typedef struct subset {
    int64_t limit;
    bool halved;
} subset;

static inline int64_t subset_rows(subset wanted, int64_t available) {
    const int64_t rows = MIN(wanted.limit, available);
    return wanted.halved ? (rows + 1) / 2 : rows;
}

/* The rows that a subset leaves for training, over the folds. */
typedef struct fold_sizes {
    double mean;
    int64_t least, most;
    bool complete; /* whether every fold keeps all its rows */
} fold_sizes;

fold_sizes subset_sizes(const split *folds, subset wanted);

/* Gives `folds`, a copy of the comparison's, roles that leave only the subset for training. Within
 * a draw, a smaller subset lies inside a larger. Draws 2k and 2k + 1 take the rows in opposite
 * orders, so that their halves are complementary. `whole` is a job on all the data. */
mercer_status subset_draw(mercer_context *context, pool *owner, const mercer_comparison *study,
                          const fit_job *whole, subset wanted, int64_t draw, split *folds);

/* One candidate's score and its parts, averaged over draws. They are NaN if a fit failed. */
typedef struct measurement {
    double score;
    double *parts;
    /* With test data, whose parts all come from one fit: the score's variance from draw to draw. */
    double draw_variance;
    int64_t draws;
} measurement;

/* What measurements share, and what has gone wrong in them. */
typedef struct subset_trials {
    const mercer_comparison *study;
    const fit_job *whole;
    bool holds_C;      /* whether a given lambda yields to the C that it means on all the data */
    bool *unconverged; /* by candidate */
    const candidate *first_failed;
    int64_t failed_rows;
    char failure[MESSAGE_SIZE];
} subset_trials;

/* Measures every candidate that has a score. Deal 0 has the comparison's folds, and each other
 * deals them again, which only drawn folds allow. */
mercer_status subsets_measure(mercer_context *context, pool *owner, subset_trials *trials,
                              int64_t deal, subset wanted, measurement **results);

/* Gives each candidate its forecast at the rows that the request asks for (forecast.c). */
mercer_status forecasts_make(mercer_context *context, pool *owner, subset_trials *trials);

#endif

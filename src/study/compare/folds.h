/* Which rows of a comparison take part, and which are held out together. */
#ifndef MERCER_STUDY_COMPARE_FOLDS_H
#define MERCER_STUDY_COMPARE_FOLDS_H

#include "fit/fit.h"

typedef enum split_kind { SPLIT_FOLDS, SPLIT_LEAVE_ONE_OUT, SPLIT_TEST } split_kind;

typedef struct split {
    split_kind kind;
    int64_t *rows; /* rising, each with a target and a positive weight */
    int64_t count;
    int64_t folds;    /* 1 unless the kind is SPLIT_FOLDS */
    int64_t *fold_of; /* by data row, under SPLIT_FOLDS */
    /* The rows that get a prediction: those above, or the usable ones of the test data. */
    const mercer_data *scored_data;
    int64_t *scored_rows;
    int64_t scored_count;
} split;

/* `whole` is a job on all the data, for its classes. Folds that are drawn at random come from a
 * sample of about `most_rows`, if there are more. */
mercer_status split_make(mercer_context *context, pool *owner, const fit_job *whole,
                         const mercer_compare_options *options, int64_t most_rows, split *result);

#endif

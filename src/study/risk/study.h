/* A risk study in progress. A round fits every kernel to the samples of one setting. A study of the
 * data is one round, and the others have a round for each repeat or each split. */
#ifndef MERCER_STUDY_RISK_STUDY_H
#define MERCER_STUDY_RISK_STUDY_H

#include "study/risk/fits.h"

struct mercer_risk_result {
    pool memory;
    risk_entry *entries; /* by kernel, then sample size, then lambda */
    int64_t count;
};

typedef struct risk_study {
    mercer_context *context;
    pool *keep, *scratch; /* the first becomes the result's memory */
    risk_setting setting; /* with drawn samples, it serves only to resolve the kernels */
    risk_kernel *kernels;
    int64_t kernel_count;
    const int64_t *sizes; /* of the samples in a round */
    int64_t size_count;
    mercer_risk_result result;
} risk_study;

/* Expands the lists in the specs. */
mercer_status risk_list_kernels(risk_study *job);

/* Resolves each kernel in the study's setting, so that a wrong one is refused before any work, and
 * starts the result's entries. */
mercer_status risk_enter_kernels(risk_study *job, const int64_t *sizes, int64_t size_count);

/* Measures a round, whose samples all start at the setting's row `first`. `entries` are laid out
 * like the result's, and are new. */
mercer_status risk_measure_round(mercer_context *context, const risk_study *job,
                                 const risk_setting *setting, int64_t first, risk_entry *entries);

/* Takes a round's rank, truncation, rounding and signature into those of all the rounds. */
void risk_merge_entry(risk_entry *total, const risk_entry *round);

/* Each fills in the result, for the study whose kernels are listed. */
mercer_status risk_over_repeats(risk_study *job);
mercer_status risk_over_splits(risk_study *job, const mercer_data *data);

#endif

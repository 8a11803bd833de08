/* Learns how the size of a residual varies, as a sum of ramps (model/intervals.h). */
#ifndef MERCER_FIT_SPREAD_H
#define MERCER_FIT_SPREAD_H

#include "model/intervals.h"

enum { RAMPS_A_SOURCE = 6 };

/* One target's held-out rows. */
typedef struct spread_sample {
    int64_t count, target;
    const spread_sources *sources;
    const double *sizes;   /* of the residuals */
    const double *weights; /* with a mean of 1 */
    int64_t features;      /* how many serve as sources */
} spread_sample;

static inline int64_t spread_most_ramps(int64_t features) {
    return RAMPS_A_SOURCE * (features - SOURCE_LOG_NOVELTY);
}

/* Appends the ramps that the sample bears out. */
mercer_status spread_learn(mercer_context *context, const spread_sample *sample, ramp *ramps,
                           int64_t *count);

#endif

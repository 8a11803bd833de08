/* A comparison while it runs, and afterwards. */
#ifndef MERCER_STUDY_COMPARE_COMPARISON_H
#define MERCER_STUDY_COMPARE_COMPARISON_H

#include "model/metrics.h"
#include "study/compare/folds.h"

/* One of the caller's fits, with no kernel or strength. */
typedef struct variant {
    mercer_fit_options options;
    settings chosen;
} variant;

/* A candidate's place. A family is a spec that the caller gave, or one of the usual kernels. Along
 * WIDTH lie its kernels, and along STRENGTH the caller's list or else the powers of ten. */
typedef enum axis { AXIS_WIDTH, AXIS_STRENGTH, AXIS_COUNT } axis;

typedef struct candidate {
    mercer_fit_options options;
    int64_t family, variant, at[AXIS_COUNT];
    double C, lambda;
    /* Independent estimates of the score, which pair up between candidates: see
     * study/compare/score.h. */
    double *parts;
    double score, standard_error;
    double degrees_of_freedom, noise_gain;
    int64_t iterations; /* the most that a fit took */
    int64_t rank;
    bool converged, truncated, near_best;
    int64_t failed_fold; /* -1 without folds */
    mercer_status failure_status;
    char failure[MESSAGE_SIZE]; /* empty unless it failed */
} candidate;

struct mercer_comparison {
    pool memory;
    mercer_task task;
    metric_kind metric;
    split held_out;
    int64_t part_count;
    candidate **candidates; /* with room for the limit on candidates */
    int64_t count, best;

    /* These last only for the call. */
    const mercer_data *data;
    const mercer_compare_options *request;
    const variant *variants;
    int64_t variant_count;
    double total_weight;
};

/* Lays out the candidates, scores them, and extends the ranges that it chose itself. `whole` is a
 * job on all the data, from whose spread they follow. */
mercer_status search_run(mercer_context *context, pool *scratch, mercer_comparison *study,
                         const fit_job *whole);

/* Scores the candidates from `first` on. Neighbours that differ only in strength share work. */
mercer_status trials_run(mercer_context *context, mercer_comparison *study, int64_t first);

/* Negative if `a` ranks before `b`, and 0 if nothing but their order separates them. */
int ranking_order(const mercer_comparison *study, const candidate *a, const candidate *b);

/* Whether `other` is sound, and is at most `factor` times as far from a perfect score as `best`.
 * Within RANKING_LEVEL, the difference is not worth a wider range. */
static const double RANKING_LEVEL = 1.001;
bool ranking_is_within(const mercer_comparison *study, const candidate *best,
                       const candidate *other, double factor);

/* Sets ranks and marks, and warns of unsound candidates. It fails if none has a score. */
mercer_status ranking_finish(mercer_context *context, pool *scratch, mercer_comparison *study);

/* Warns if the best candidate lies at the end of a list that the caller gave. */
mercer_status edges_warn(mercer_context *context, pool *scratch, const mercer_comparison *study);

#endif

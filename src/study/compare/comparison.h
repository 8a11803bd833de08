/* A comparison while it runs, and afterwards. */
#ifndef MERCER_STUDY_COMPARE_COMPARISON_H
#define MERCER_STUDY_COMPARE_COMPARISON_H

#include "fit/fit.h"
#include "model/metrics.h"

/* SPLIT_NONE holds nothing out, for a metric that scores the fit itself. */
typedef enum split_kind { SPLIT_FOLDS, SPLIT_LEAVE_ONE_OUT, SPLIT_TEST, SPLIT_NONE } split_kind;

/* Which rows take part, and which are held out together. */
typedef struct split {
    split_kind kind;
    int64_t *rows; /* rising, each with a target and a positive weight */
    int64_t count;
    int64_t folds; /* 1 unless the kind is SPLIT_FOLDS */
    /* Under SPLIT_FOLDS, by data row: the first fold that scores it, or -1. */
    int64_t *fold_of;
    bool forward; /* whether a fold is fitted only on the rows of earlier ones */
    bool drawn;   /* whether the folds were dealt at random */
    /* NULL, or by fold and data row, in which case they decide. Under SPLIT_TEST they say which
     * rows are fitted. */
    const int8_t *roles;
    /* The rows that get a prediction: those above, or the usable ones of the test data. */
    const mercer_data *scored_data;
    int64_t *scored_rows;
    int64_t scored_count;
} split;

static inline mercer_role split_role(const split *folds, int64_t fold, int64_t row) {
    if (folds->roles) {
        return (mercer_role)folds->roles[fold * folds->scored_data->rows + row];
    }
    return folds->fold_of[row] == fold                    ? MERCER_ROLE_TEST
           : folds->forward && folds->fold_of[row] > fold ? MERCER_ROLE_UNUSED
                                                          : MERCER_ROLE_TRAIN;
}

/* One of the caller's fits, with no kernel or strength. */
typedef struct variant {
    mercer_fit_options options;
    settings chosen;
    int64_t origin;  /* its place among the caller's fits */
    bool names_loss; /* if not, the kernel "auto" chooses its own */
} variant;

/* A candidate's place. A family is a spec that the caller gave, or one of the usual kernels. Along
 * WIDTH lie its kernels, and along STRENGTH the caller's list or else the powers of ten. */
typedef enum axis { AXIS_WIDTH, AXIS_STRENGTH, AXIS_COUNT } axis;

typedef struct candidate {
    mercer_fit_options options;
    settings chosen;
    int64_t family, variant, fit, at[AXIS_COUNT];
    double C, lambda;
    double *parts; /* independent estimates of the score, which pair up between candidates */
    double score, standard_error;
    double degrees_of_freedom, noise_gain;
    double *curve_scores, *curve_standard_errors; /* at the comparison's `curve_rows` */
    const mercer_forecast *forecast;              /* or NULL */
    int64_t iterations;                           /* the most that a fit took */
    int64_t rank;
    bool learns; /* its kernel or C, in fit_prepare, so it shares no work with another */
    bool scaled; /* whether its fits scaled the inputs */
    bool converged, truncated, near_best;
    int64_t failed_fold; /* -1 without folds */
    mercer_status failure_status;
    char failure[MESSAGE_SIZE]; /* empty unless it failed */
} candidate;

/* Whether two candidates differ only in strength. */
static inline bool share_path(const candidate *a, const candidate *b) {
    return a->family == b->family && a->variant == b->variant &&
           a->at[AXIS_WIDTH] == b->at[AXIS_WIDTH];
}

struct mercer_comparison {
    pool memory;
    mercer_task task;
    const metric_kind *metric;
    split held_out;
    int64_t part_count;
    candidate **candidates; /* with room for the limit on candidates */
    int64_t count, best;
    int64_t curve_count;
    int64_t *curve_rows;

    /* These last only for the call. */
    const mercer_data *data;
    const mercer_compare_options *request;
    variant *variants;
    int64_t variant_count;
    double total_weight;
    double quantile;  /* the first that any fit has, or 0 */
    bool scores_only; /* without degrees of freedom and noise gain */
};

/* `whole` is a job on all the data, for its classes. Folds that are drawn at random come from a
 * sample of about `most_rows`, if there are more. */
mercer_status split_make(mercer_context *context, pool *owner, const fit_job *whole,
                         const mercer_compare_options *options, const metric_kind *metric,
                         int64_t most_rows, split *result);

/* Deals drawn folds afresh, differently for each `round` from 1 on. */
mercer_status split_deal_again(mercer_context *context, pool *owner, const fit_job *whole,
                               const int64_t *groups, int64_t round, split *folds);

/* given_splits.c: sets `folds` and `fold_of`, and the rest, for the caller's times or roles. */
mercer_status split_forwards(mercer_context *context, const double *times, int64_t folds,
                             split *result);
mercer_status split_by_roles(mercer_context *context, const int8_t *roles, int64_t folds,
                             split *result);

/* Notes that random folds may mislead, if a column of dates shows the rows to be in order. */
void note_date_order(mercer_context *context, const split *folds);

/* Keeps about `wanted` of the rows of some folds: evenly from each class of each fold. */
mercer_status split_thin(mercer_context *context, pool *owner, const fit_job *whole, int64_t wanted,
                         split *folds);

/* Lays out the candidates, scores them, and extends the ranges that it chose itself. `whole` is a
 * job on all the data, from whose spread they follow. */
mercer_status search_run(mercer_context *context, pool *scratch, mercer_comparison *study,
                         const fit_job *whole);

/* Scores the candidates from `first` on. Neighbours that differ only in strength share work. */
mercer_status trials_run(mercer_context *context, mercer_comparison *study, int64_t first);

/* A squared-loss fit at every penalty, from one spectrum (leave_one_out.c). */
typedef struct ridge_path ridge_path;

/* `penalty` is the smallest to come. The rows to score come as points and lifted. Unless `needed`,
 * the result is NULL where a decomposition would cost much beside the fits. */
mercer_status ridge_path_open(mercer_context *context, pool *owner, const mercer_comparison *study,
                              const fit_job *job, double penalty, bool needed,
                              const selection *points, const selection *lifted,
                              ridge_path **result);

/* Gives a candidate its diagnostics, and with `scores` its leave-one-out score. */
mercer_status ridge_path_read(mercer_context *context, const ridge_path *path, double penalty,
                              bool scores, candidate *entry);

int64_t score_part_count(const mercer_comparison *study);

/* Makes room for predictions of the kind that the metric reads, at some rows of the scored data. */
mercer_status predictions_open(mercer_context *context, pool *owner, const mercer_comparison *study,
                               const mercer_model *model, const int64_t *rows, int64_t count,
                               predictions *result);

/* Fills in `count` rows from `first`, given the model's functions there. */
mercer_status predictions_write(mercer_context *context, const mercer_comparison *study,
                                const predictions *made, const mercer_model *model,
                                const double *functions, int64_t first, int64_t count);

/* Sets the candidate's part for one fold or, without folds, its score and all its parts. */
mercer_status predictions_score(mercer_context *context, const mercer_comparison *study,
                                const predictions *made, int64_t fold, candidate *scored);

typedef struct estimate {
    double mean, standard_error;
    int64_t count;
} estimate;

/* Of the parts that are not NaN, less those of `baseline` unless it is NULL. */
estimate estimate_of(const double *parts, const double *baseline, int64_t count);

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

/* Checks any request for learning curves or a forecast, once the rows are split. */
mercer_status curves_check(mercer_context *context, const mercer_comparison *study);

/* Meets that request, for the ranked candidates. `whole` is a job on all the data. */
mercer_status curves_run(mercer_context *context, pool *scratch, mercer_comparison *study,
                         const fit_job *whole);

#endif

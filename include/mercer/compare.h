/* Part of mercer.h, which is the header to include. */
#ifndef MERCER_COMPARE_H
#define MERCER_COMPARE_H

/* ---- Comparing models ----------------------------------------------------------------------- */

typedef struct mercer_comparison mercer_comparison;

enum { MERCER_LEAVE_ONE_OUT = -1 };

typedef enum mercer_role {
    MERCER_ROLE_UNUSED = 0,
    MERCER_ROLE_TRAIN = 1,
    MERCER_ROLE_TEST = 2
} mercer_role;

/* The candidates are every kernel, under every fit, at every strength, in that order. */
typedef struct mercer_compare_options {
    size_t size;
    /* Specs, which may hold lists: "rbf(gamma={0.1, 1})". With none, the usual kernels are searched
     * around widths derived from the data, and "auto" is tried too unless strengths are listed or
     * no folds or test rows are held out. A kernel that learns does so within each fold. */
    int64_t kernel_count;
    const char *const *kernels;
    /* All other settings, for one task, each with its kernel, C and lambda unset. With none, the
     * defaults. The shortest time limit among them covers the whole comparison. */
    int64_t fit_count;
    const mercer_fit_options *const *fits;
    /* One array or neither. With neither, C is searched, or learned for a kernel that learns. A fit
     * with `learn_C` always learns it, and starts from each of these. Where C is searched, so is an
     * epsilon that was not given. */
    int64_t strength_count;
    const double *C, *lambda;
    /* See mercer_evaluate; NULL: the first fit's loss decides. "evidence" is mercer_model_evidence
     * of each fit on all rows, and takes none of the fields below. */
    const char *metric;

    /* How many folds to draw from the context's seed, stratified by class; 0: five. Each fold
     * learns its own encoding, scaling and missing widths. MERCER_LEAVE_ONE_OUT instead holds
     * those, and n lambda, at their whole-sample values, and so refuses candidates that learn; with
     * `groups` it makes a fold of each group. */
    int64_t folds;
    const int64_t *groups;      /* or NULL; rows with equal entries stay in one fold */
    const int64_t *fold_labels; /* in place of both: rows with equal entries are one fold */
    const mercer_data *test;    /* in place of all three: fit on every row, and score on these */
    /* NULL, or each row's time, in place of `groups`. The later rows are then cut into `folds` runs
     * that keep equal times together, and each is scored by a fit on all the rows before it. */
    const double *times;
    /* NULL, or in place of all else, a mercer_role for every row in each of `folds` splits. */
    const int8_t *roles;

    /* Numbers of training rows, each at least 2, at which to score every candidate again for its
     * learning curve. Each fold is fitted on nested subsets of its training rows: stratified by
     * class, group by group, or with `times` the latest. A fold that has too few uses them all.
     * This and `extrapolate` need folds or test data, and not single rows left out. */
    int64_t size_count;
    const int64_t *sizes;
    /* 0, or the training rows at which to forecast each score, at the candidate's C even if a
     * lambda was given. Without `sizes`, the curve has the two that the forecast starts from. */
    int64_t extrapolate;
} mercer_compare_options;

/* Sets the defaults. `size` is `sizeof *options`. */
MERCER_API void mercer_compare_options_init(mercer_compare_options *options, size_t size);

/* Scores every candidate on the same held-out rows. `options` may be NULL. A range that is searched
 * grows while its best lies on an edge; a given one gets a warning. On many rows the usual kernels
 * are screened on a sample, and only the finalists are candidates. A candidate that fails or does
 * not converge is marked, with a warning, and the call fails only if none has a score.
 * It costs up to one fit for each candidate and fold. Leaving one out under the squared loss costs
 * one eigendecomposition for each kernel, and under other losses a fit for each support vector.
 * Each size costs a candidate ten or more smaller fits, and a forecast about five comparisons. */
MERCER_API mercer_status mercer_compare(mercer_context *context, const mercer_data *data,
                                        const mercer_compare_options *options,
                                        mercer_comparison **comparison);
MERCER_API void mercer_comparison_destroy(mercer_comparison *comparison);

typedef struct mercer_compare_summary {
    size_t size;
    mercer_task task;
    const char *metric;
    int64_t rows;  /* of the data, that took part */
    int64_t folds; /* 1 with test data, 0 for the evidence, or MERCER_LEAVE_ONE_OUT */
    int64_t candidate_count;
    int64_t best; /* the candidate of rank 0 */
} mercer_compare_summary;

MERCER_API void mercer_comparison_summary(const mercer_comparison *comparison,
                                          mercer_compare_summary *summary);

/* Pointers last as long as the comparison. A number that does not apply is NaN. */
typedef struct mercer_compare_candidate {
    size_t size;
    /* What mercer_fit needs to make this candidate's model, with its kernel and loss named. Only
     * `center_data` is still the caller's. */
    const mercer_fit_options *options;
    int64_t fit;      /* which of the given fits it follows */
    double C, lambda; /* for a fit on all the data; NaN where they are learned */
    double score;     /* the mean over folds, or else the metric over all held-out rows */
    double standard_error;
    const double *fold_scores; /* by fold, or rising fold label; NULL without folds */
    /* Under the squared loss, where a decomposition is cheap or needed anyway: the trace of the
     * fit's hat matrix, and the variance of f(x) for unit noise in the targets, averaged over the
     * test rows or else over the data's rows, each left out in turn. */
    double degrees_of_freedom, noise_gain;
    /* From 0. Converged candidates come first and failed ones last; ties keep their order. */
    int64_t rank;
    const char *failure; /* why there is no score, or NULL */
    bool converged;      /* in every fold */
    bool near_best; /* converged, and a paired t test at 5% cannot tell it from the best, or its
                       evidence is within 3 */
    /* The learning curve, by rising rows, which are a mean over the folds. Sizes that come to the
     * same rows make one point. A score is NaN where a fit failed. */
    int64_t curve_count;
    const int64_t *curve_rows;
    const double *curve_scores, *curve_standard_errors;
} mercer_compare_candidate;

/* False past the last candidate. */
MERCER_API bool mercer_comparison_candidate(const mercer_comparison *comparison, int64_t index,
                                            mercer_compare_candidate *description);

/* A candidate's error is its score, or 1 - score where higher is better. The forecast takes it to
 * fall as a power of the training rows, as it did from half of `from_rows` to all of them. Numbers
 * that could not be found are NaN, and the rest lie within the metric's range. */
typedef struct mercer_forecast {
    size_t size;
    int64_t rows;
    double score;
    double low, high; /* a range for that score, from its noise and the distance extrapolated */
    int64_t from_rows;
    double from_score;
    double exponent;     /* the error goes as rows^-exponent; 0 if it does not fall */
    const char *caution; /* NULL, or a reason to doubt the range; it lasts as the comparison does */
} mercer_forecast;

/* False past the last candidate, or if `extrapolate` was 0. */
MERCER_API bool mercer_comparison_forecast(const mercer_comparison *comparison, int64_t index,
                                           mercer_forecast *forecast);

#endif

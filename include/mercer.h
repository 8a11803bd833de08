/* mercer: kernel machines in C.
 *
 * Every model is f(x) = sum_i alpha_i k(x, x_i) + intercept, and a fit minimises
 *
 *     (1/n) sum_i w_i loss(y_i, f(x_i)) + (lambda/2) alpha' K alpha,    n = sum_i w_i.
 *
 * These rules hold for every call, unless its comment says otherwise.
 *
 * Errors     A call that can fail takes a context and returns a status. On failure it leaves a
 *            message in the context, sets any handle it would have made to NULL, and leaks nothing.
 * Ownership  Arguments are read during the call only. A handle is freed by its _destroy call,
 *            which takes NULL too, and may outlive the context that made it.
 * Threads    A context serves one call at a time. Models, and data that is no longer being
 *            described, may be shared between threads that each have a context.
 * Structs    A struct that starts with `size` can grow in later releases. Prepare an options
 *            struct with its _init call, and any other as `{.size = sizeof value}`. It is an
 *            error to pass one in with no size, or with a field set that the library lacks.
 * Text       Text is UTF-8. Numbers in it have a decimal point, whatever the locale.
 * Positions  Rows, columns and classes count from 0 in arguments, and from 1 in messages.
 *
 * The library never prints, exits or handles signals. */
#ifndef MERCER_H
#define MERCER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MERCER_VERSION "0.1.0"
#define MERCER_API __attribute__((visibility("default")))

/* The version of the library in use, which may be newer than MERCER_VERSION. */
MERCER_API const char *mercer_version(void);

typedef enum mercer_status {
    MERCER_OK = 0,
    MERCER_ERROR_INPUT = 1,   /* the data or the model is unusable */
    MERCER_ERROR_OPTION = 2,  /* an argument, option or kernel spec is wrong whatever the data */
    MERCER_ERROR_MEMORY = 3,  /* an allocation failed, or the job exceeds the memory budget */
    MERCER_ERROR_FILE = 4,    /* a file could not be read or written */
    MERCER_ERROR_NUMERIC = 5, /* values overflowed, or a factorisation broke down */
    MERCER_CANCELLED = 6      /* the progress callback asked to stop */
} mercer_status;

/* ---- Context: threads, memory, randomness and callbacks ------------------------------------- */

typedef struct mercer_context mercer_context;

typedef enum mercer_log_level { MERCER_LOG_NOTE = 0, MERCER_LOG_WARNING = 1 } mercer_log_level;

/* What a warning is about. Later releases may add codes. */
typedef enum mercer_warning {
    MERCER_WARNING_CONVERGENCE = 0, /* a fit stopped short of its tolerance */
    MERCER_WARNING_TIME_LIMIT = 1,  /* the limit was overrun, or cut a search short */
    MERCER_WARNING_DATA = 2,        /* some rows, columns or classes are suspect */
    MERCER_WARNING_MODEL = 3,       /* the kernel or settings suit the data badly */
    MERCER_WARNING_SEARCH = 4       /* candidates failed, or better ones may lie further out */
} mercer_warning;

typedef struct mercer_context_options {
    size_t size;
    int threads;    /* 0: OMP_NUM_THREADS, or the processors that the machine or container allows */
    int64_t memory; /* the budget in bytes; 0: 80% of what the machine or container allows */
    uint64_t seed;  /* for folds and other sampling; a random map has its own, in its spec */
    void *user;     /* the first argument of each callback */
    /* Receives notes and warnings, on the calling thread. */
    void (*log)(void *user, mercer_log_level level, const char *message);
    /* Called on the calling thread as each stage starts, and about twenty times a second within
     * it, with an estimate from 0 to 1. Returning false cancels the call. */
    bool (*progress)(void *user, const char *stage, double fraction);
    /* Both or neither. They must be thread-safe, and stay valid while any handle lives. */
    void *(*allocate)(void *user, size_t bytes);
    void (*release)(void *user, void *memory);
    /* For several processes, as under MPI. Every rank calls mercer_fit or mercer_compare with the
     * same arguments, and gets the same result or the same failure. Those calls lower `threads` and
     * `memory` to the least that any rank has. All other calls are each rank's own. */
    int rank, rank_count; /* a count of 0 or 1: this process works alone */
    /* Replaces the values by their sums over the ranks, the same to the last bit on each. Called on
     * the calling thread. Returning false fails the call with MERCER_ERROR_FILE. */
    bool (*all_reduce)(void *user, double *values, int64_t count);
    /* If set, receives the warnings in place of `log`, each with its code. */
    void (*warn)(void *user, mercer_warning code, const char *message);
    /* Messages name an option by its field in these structs, as in "time_limit" or
     * "scale=standard". If set, this writes the caller's own spelling to `text`, as snprintf would.
     * `value` may be NULL. It must be thread-safe. */
    void (*spell_option)(void *user, const char *option, const char *value, char *text,
                         size_t room);
} mercer_context_options;

/* Sets the defaults. `size` is `sizeof *options`. */
MERCER_API void mercer_context_options_init(mercer_context_options *options, size_t size);

/* `options` may be NULL. With no context to hold a message, the status alone tells of failure:
 * MERCER_ERROR_OPTION or MERCER_ERROR_MEMORY. */
MERCER_API mercer_status mercer_context_create(const mercer_context_options *options,
                                               mercer_context **context);
MERCER_API void mercer_context_destroy(mercer_context *context);

/* The message of the last failure. It lasts until the next call with this context. */
MERCER_API const char *mercer_context_error(const mercer_context *context);

/* The most threads that a call will keep busy, for callers that divide a machine. */
MERCER_API int mercer_context_threads(const mercer_context *context);

/* The memory budget in force, in bytes, for callers that size their own buffers. */
MERCER_API int64_t mercer_context_memory(const mercer_context *context);

/* Says how much of the budget the caller's data and handles now take. Later calls size themselves
 * to the rest. */
MERCER_API void mercer_context_set_memory_used(mercer_context *context, int64_t bytes);

/* ---- Data ----------------------------------------------------------------------------------- */

typedef struct mercer_data mercer_data;

typedef enum mercer_type {
    MERCER_FLOAT64 = 0,
    MERCER_FLOAT32 = 1,
    MERCER_INT64 = 2,
    MERCER_INT32 = 3
} mercer_type;

/* Wraps dense float values: cell (i, j) is values[i * row_stride + j * column_stride].
 * The values are borrowed until the handle is destroyed. They are read and checked at each use, so
 * they may be rewritten between calls. */
MERCER_API mercer_status mercer_data_dense(mercer_context *context, int64_t rows, int64_t columns,
                                           mercer_type type, const void *values, int64_t row_stride,
                                           int64_t column_stride, mercer_data **data);

/* Wraps compressed sparse rows, borrowed likewise. Row i holds entries offsets[i] up to
 * offsets[i + 1], whose `indices` rise strictly and count from 0. Both have `index_type`. */
MERCER_API mercer_status mercer_data_sparse(mercer_context *context, int64_t rows, int64_t columns,
                                            mercer_type type, const void *values,
                                            mercer_type index_type, const void *offsets,
                                            const void *indices, mercer_data **data);
MERCER_API void mercer_data_destroy(mercer_data *data);

typedef enum mercer_column_kind {
    MERCER_COLUMN_NUMBER = 0,
    MERCER_COLUMN_CATEGORY = 1, /* a value is an index into `categories` */
    MERCER_COLUMN_DATE = 2      /* a value is days since 1970-01-01 */
} mercer_column_kind;

typedef struct mercer_column {
    size_t size;
    const char *name; /* may be NULL */
    mercer_column_kind kind;
    int64_t category_count;
    const char *const *categories; /* distinct */
} mercer_column;

/* Describes a column of dense data, which makes the data a table. In a table NaN marks a missing
 * cell; elsewhere it is an error. A fit learns from its training rows what fills a missing number
 * (the mean), which categories exist (each becomes a 0/1 feature) and the scaling. Where model and
 * data both name all their columns, they are matched by name, and otherwise by position. */
MERCER_API mercer_status mercer_data_set_column(mercer_context *context, mercer_data *data,
                                                int64_t column, const mercer_column *description);

/* Copies more spellings of a missing cell, for a table. A category that equals one is missing, and
 * so is a cell of a column of numbers that equals one which is a number, such as "-999". Dates and
 * targets are left alone. A model remembers the spellings, and applies them to any dense data. */
MERCER_API mercer_status mercer_data_set_missing(mercer_context *context, mercer_data *data,
                                                 int64_t count, const char *const *spellings);

/* Says what index, 0 or 1, the first column had in its file. A model remembers this, so sparse
 * files that start at different indices still line up. Data that does not say takes the model's. */
MERCER_API mercer_status mercer_data_set_first_index(mercer_context *context, mercer_data *data,
                                                     int first_index);

/* Copies `count` numeric targets for each row, row after row. `names` may be NULL. A row with a NaN
 * target is left out of fits and metrics. */
MERCER_API mercer_status mercer_data_set_targets(mercer_context *context, mercer_data *data,
                                                 int64_t count, const double *values,
                                                 const char *const *names);

/* The same without the copy, so the values must outlast the handle and stay as they are. The
 * targets of row i start at values[i * row_stride], so they may be some columns of a table. */
MERCER_API mercer_status mercer_data_borrow_targets(mercer_context *context, mercer_data *data,
                                                    int64_t count, const double *values,
                                                    int64_t row_stride, const char *const *names);

/* Copies one target for each row as text, NULL where missing. If every label is a number, they
 * serve as numeric targets too, and classes are told apart by value and keep their first spelling.
 * `name` may be NULL. */
MERCER_API mercer_status mercer_data_set_labels(mercer_context *context, mercer_data *data,
                                                const char *const *labels, const char *name);

/* Copies one finite weight >= 0 for each row. A weight of 3 equals three copies of the row. */
MERCER_API mercer_status mercer_data_set_weights(mercer_context *context, mercer_data *data,
                                                 const double *weights);

/* Says that the handle holds only this rank's rows, which start at `first_row` of the whole; the
 * ranks' shares follow each other in order. Each describes its columns and categories alike, and
 * needs a row to fit. Only a fit with centres takes such data, and neither under a precomputed
 * kernel nor with Platt scaling. */
MERCER_API void mercer_data_set_share(mercer_data *data, int64_t first_row);

/* ---- Fitting -------------------------------------------------------------------------------- */

typedef struct mercer_model mercer_model;

typedef enum mercer_task {
    /* The loss decides. Without one, text and up to 20 distinct integers are classified. */
    MERCER_TASK_AUTO = 0,
    MERCER_TASK_CLASSIFY = 1,
    MERCER_TASK_REGRESS = 2,
    MERCER_TASK_NOVELTY = 3 /* the task of the one-class loss */
} mercer_task;

typedef enum mercer_scale {
    /* Standard for a table, except under a map, periodic, chi2, tanimoto or precomputed. */
    MERCER_SCALE_AUTO = 0,
    MERCER_SCALE_NONE = 1,
    MERCER_SCALE_STANDARD = 2, /* weighted mean 0 and variance 1 */
    MERCER_SCALE_MINMAX = 3,   /* onto [0, 1] */
    MERCER_SCALE_RANK = 4      /* a rising, piecewise linear map that evens out skewed columns */
} mercer_scale;

/* A number left at NaN takes its default. Setting an option that the loss cannot use is an error.
 */
typedef struct mercer_fit_options {
    size_t size;
    /* A spec, such as "2*rbf(gamma=1) + linear", in which `learn` may stand for a number. "auto"
     * learns a kernel for a table, and chooses whatever else is left unset. NULL: "rbf". */
    const char *kernel;
    /* hinge, squared-hinge, logistic, squared, epsilon, huber, quantile, poisson or one-class;
     * NULL: hinge to classify and squared to regress */
    const char *loss;
    /* NULL or "auto" picks by estimated time within the memory budget, and never approximates. The
     * smooth losses (squared, logistic, poisson) take "direct" or "cg", and the squared loss "gd".
     */
    const char *solver;
    mercer_task task;
    mercer_scale scale;
    double C;          /* 1/(n lambda); default 1. Give C or lambda, not both */
    double lambda;     /* 0 is the minimum-norm interpolant, and implies the squared loss */
    double epsilon;    /* half-width of the epsilon loss's tube; default 0.1 */
    double nu;         /* selects nu-SVC under hinge and nu-SVR under epsilon; one-class: 0.5 */
    double delta;      /* where the Huber loss turns linear; default 1 */
    double quantile;   /* default 0.5 */
    double tolerance;  /* relative residual (smooth losses: 1e-8) or KKT gap (others: 1e-3) */
    double time_limit; /* seconds, after which the model so far is returned, not converged */
    /* Factors on the loss of the named classes. They leave n, scaling and widths as they are. */
    int64_t class_weight_count;
    const char *const *class_weight_labels;
    const double *class_weights;
    bool balance_classes; /* instead, give every class the same total weight */
    bool intercept;       /* default true */
    bool probability;     /* calibrate class probabilities by Platt scaling on five folds */
    /* LIBSVM's and scikit-learn's prediction rules, stored with the model. */
    bool ties_to_first_class; /* break tied votes by class order, not by summed scores */
    /* Predict from scores even if the model has probabilities, as class weights also make it. */
    bool predict_by_score;
    /* A Nystrom model, under a smooth loss: the best f on this many training rows,
     * or fewer where some depend on the rest. 0: the exact fit. */
    int64_t centers;
    const char *center_choice; /* NULL or "uniform"; or "pivoted", which spreads them out */
    /* In place of those two, the centres themselves. The model's support rows then index them. */
    const mercer_data *center_data;
    /* SMO steps for each function, after which the model so far is returned, not converged.
     * 0: a limit that only a badly scaled problem meets. */
    int64_t iteration_limit;
    bool learn_C; /* from the data. C or lambda, if given, is where it starts */
    /* These three are for two classes. With a threshold, the model predicts the positive class
     * where its probability, or without one the score towards it, is at least that. */
    const char *positive; /* NULL: the rarer class, or of equals the later */
    double threshold;
    const char *threshold_rule; /* instead, the best on held-out scores: "f1" or "balanced" */
    bool intervals; /* store a regression's held-out residuals, as the kernel "auto" always does */
} mercer_fit_options;

/* Sets the defaults. `size` is `sizeof *options`. */
MERCER_API void mercer_fit_options_init(mercer_fit_options *options, size_t size);

/* Fits a model, which keeps no reference to `data`. `options` may be NULL.
 * A solver that stops short is no failure: it logs a warning, and the summary's `converged` is
 * false. A direct solve takes O(n^3) time and O(n^2) memory; conjugate gradients O(n^2) time a
 * step, in what memory the budget allows; m centres O(nm) time a step and O(m^2 + n) memory; SMO
 * O(n) memory beyond the data, and a few kernel values for each pair of a row and a support vector.
 */
MERCER_API mercer_status mercer_fit(mercer_context *context, const mercer_data *data,
                                    const mercer_fit_options *options, mercer_model **model);

/* ---- Models --------------------------------------------------------------------------------- */

MERCER_API void mercer_model_destroy(mercer_model *model);

/* Pointers last as long as the model. A number that does not apply is NaN, and a count -1. */
typedef struct mercer_summary {
    size_t size;
    mercer_task task;
    mercer_scale scale;
    const char *kernel; /* the spec, with every parameter resolved */
    const char *loss;
    const char *solver;
    int64_t rows;        /* training rows that had a target */
    int64_t columns;     /* input columns */
    int64_t features;    /* what the kernel sees: one for a number, one for each category */
    int64_t support;     /* rows with a coefficient other than zero */
    int64_t class_count; /* 0 unless classifying */
    const char *const *classes;
    int64_t target_count;            /* predicted values for each row */
    const char *const *target_names; /* an entry is NULL where the target had no name */
    int64_t score_count;             /* scores for each row: see mercer_prediction */
    /* One function for each target, or for two classes. With more classes, one for each class, or
     * under the hinge losses for each pair, in the order (0,1), (0,2), ..., (1,2), .... A pair's
     * function is positive for its later class. */
    int64_t function_count;
    const double *intercepts; /* one for each function */
    double C, lambda, epsilon, nu, delta, quantile, tolerance;
    double gap; /* what the closing check found, in the tolerance's terms; the worst function's */
    double objective; /* summed over functions */
    double norm;      /* of f in the kernel's own space, over all functions */
    double condition; /* largest over smallest singular value kept, where `rank` applies */
    int64_t rank;     /* of a direct solve at lambda = 0; the intercept counts as one */
    int64_t iterations;
    int first_index; /* see mercer_data_set_first_index */
    bool table;      /* whether the training columns were described */
    bool intercept;
    bool converged;
    bool interpolates; /* whether the fit passes through every training row, at lambda = 0 */
    bool probability;  /* whether the model gives probabilities */
    bool ties_to_first_class, predict_by_score; /* as in mercer_fit_options */
    int64_t centers; /* asked for or given, of which `support` were kept; -1 for an exact fit */
    /* How the solver went about it, such as "smo on rows, float32", for people and tests. The words
     * may change between releases. It is not saved, so it is NULL except from mercer_fit. */
    const char *path;
    /* The most likely deviation of a target of weight 1 about f, where mercer_model_evidence
     * applies. With several targets, their root mean square. */
    double noise;
    int64_t positive;  /* the index of the positive one of two classes */
    double threshold;  /* see mercer_fit_options */
    int64_t residuals; /* from which intervals come. n of them serve levels up to n / (n + 1) */
    int64_t missing_count;
    const char *const *missing; /* see mercer_data_set_missing */
} mercer_summary;

MERCER_API void mercer_model_summary(const mercer_model *model, mercer_summary *summary);

/* Describes an input column, with the categories seen in training. False past the last column. */
MERCER_API bool mercer_model_column(const mercer_model *model, int64_t column,
                                    mercer_column *description);

/* One function's non-zero coefficients, and their training rows in rising order. Returns how many
 * there are, and fills each array that is not NULL. The summary's `support` is room enough. */
MERCER_API int64_t mercer_model_coefficients(const mercer_model *model, int64_t function,
                                             int64_t *rows, double *coefficients);

/* Writes one safetensors file, atomically: a failed or killed save leaves an earlier file whole. */
MERCER_API mercer_status mercer_model_save(mercer_context *context, const mercer_model *model,
                                           const char *path);

/* Reads a model saved by this or any earlier release. A damaged file is MERCER_ERROR_INPUT. */
MERCER_API mercer_status mercer_model_load(mercer_context *context, const char *path,
                                           mercer_model **model);

/* ---- Predicting ----------------------------------------------------------------------------- */

/* The caller's arrays, filled row after row. Those left NULL are skipped. Counts are the summary's.
 */
typedef struct mercer_prediction {
    size_t size;
    /* target_count a row: the value; the index of the class; or 1 for an inlier, -1 for an outlier
     */
    double *values;
    /* score_count a row. With more than two classes, one for each class: under the hinge losses its
     * votes, plus its summed scores squeezed into (-1/3, 1/3). Otherwise the same as `functions`.
     * Under the poisson loss a value is the exponential of its score. */
    double *scores;
    double *functions;     /* function_count a row: each f(x) */
    double *probabilities; /* class_count a row; needs a model with probabilities */
    /* target_count a row: the Gaussian-process deviation of f(x), without noise. It needs an
     * exact squared-loss regression, and costs a factorisation of O(support^3) at each call. */
    double *deviations;
    /* target_count a row: an interval that holds a new row's target with the probability `level`,
     * on average over rows like the training rows. It needs a model with intervals. */
    double *lower, *upper;
    double level;
} mercer_prediction;

/* A row's result does not depend on the other rows or on the thread count. The cost is one kernel
 * value for each row and support vector. */
MERCER_API mercer_status mercer_predict(mercer_context *context, const mercer_model *model,
                                        const mercer_data *data,
                                        const mercer_prediction *prediction);

/* Measures what mercer_predict gave for `data` against its targets, under its weights. `metric` is
 * accuracy, balanced-accuracy or f1; auc or average-precision, which need scores; log-loss or
 * brier, which need probabilities; or mse, rmse, mae, r2, pinball or poisson-deviance. */
MERCER_API mercer_status mercer_evaluate(mercer_context *context, const mercer_model *model,
                                         const mercer_data *data,
                                         const mercer_prediction *prediction, const char *metric,
                                         double *value);

/* ---- Kernel matrices ------------------------------------------------------------------------ */

/* Fills values[i * rows of data + j] with k(row i of other, row j of data), in float64 and without
 * scaling. `other` may be NULL, for `data` itself. Missing widths follow `data`, and a note gives
 * the resolved spec. */
MERCER_API mercer_status mercer_gram(mercer_context *context, const char *kernel,
                                     const mercer_data *data, const mercer_data *other,
                                     double *values);

#include "mercer/compare.h"
#include "mercer/evidence.h"
#include "mercer/features.h"
#include "mercer/judge.h"
#include "mercer/parts.h"
#include "mercer/risk.h"
#include "mercer/spectrum.h"
#include "mercer/stream.h"

#ifdef __cplusplus
}
#endif

#endif

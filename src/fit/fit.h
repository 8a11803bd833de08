/* A fit in stages, so that cross-validation can repeat some and share the rest. */
#ifndef MERCER_FIT_FIT_H
#define MERCER_FIT_FIT_H

#include "model/model.h"
#include "model/space.h"
#include "solver/smo/dual.h"

/* Lets successive fit_solve calls that differ only in their strength share a factorisation, a
 * stored kernel matrix or a preconditioner. Set the first two fields and zero the rest, and release
 * `memory` after the last call. Calls on the rows that it first saw take turns. Calls on some of
 * those rows only read it, and may run side by side. */
typedef struct fit_cache {
    const double *strengths; /* each `base.chosen.C` to come, in any order; infinite at lambda 0 */
    int64_t count;
    pool memory;
    struct shared_work *work; /* under a smooth loss */
    struct dual_setup *duals; /* or the others */
} fit_cache;

/* Everything that comes before solving. A copy with fewer `rows`, or another strength in
 * `base.chosen`, is a job too. */
typedef struct fit_job {
    const mercer_data *data;
    const space *kernel_space;
    mercer_model base; /* its settings, encoder, kernel, classes and target names */
    /* The rows to fit on: rising, each with a target and a positive weight. A job without per-row
     * arrays takes all the rows at a weight of 1, and its `rows` and `weights` are NULL, as are its
     * `codes` unless the classes are many. */
    const int64_t *rows;
    int64_t count;
    const double *weights; /* by data row, times the class's weight */
    const int32_t *codes;  /* by data row: its class, or -1; NULL without classes */
    const matrix *centres; /* NULL, or the user's: encoded, but not lifted */
    /* Where `centres` are instead gathered by centres_gather: their rows in the whole data,
     * and their weights. */
    const int64_t *centre_origins;
    const double *centre_weights;
    fit_cache *cache; /* NULL, or one used with this kernel alone */
    dual_check check;
    pool *donor; /* NULL, or the pool of the points, if the model may take them from it */
} fit_job;

static inline int64_t job_row(const fit_job *job, int64_t i) {
    return job->rows ? job->rows[i] : i;
}

static inline double job_weight(const fit_job *job, int64_t row) {
    return job->weights ? job->weights[row] : 1;
}

static inline int64_t job_class(const fit_job *job, int64_t row) {
    return job->codes ? job->codes[row] : class_of_row(&job->base.classes, job->data, row);
}

static inline bool job_is_scaled(const fit_job *job) {
    return job->base.columns.scale != MERCER_SCALE_NONE;
}

/* Whether a smooth loss is solved for the weights of features or centres. Their gradient is
 * dominated by a few directions, so it must be smaller than one on the rows to mean as much. */
static inline bool job_solves_weights(const fit_job *job) {
    const settings *chosen = &job->base.chosen;
    return loss_is_smooth(chosen->loss) &&
           (chosen->centers > 0 || kernel_dimension(&job->base.kernel) > 0);
}

/* One function as its solver leaves it. */
typedef struct fitted_function {
    pool memory;
    int64_t count;
    int64_t *rows; /* in the model's order */
    double *coefficients;
    double intercept;
    function_report report;
    double gap, slack;
    double total_loss;   /* the weighted sum */
    double squared_norm; /* alpha' K alpha */
    double C;            /* in force: the objective is (total_loss + squared_norm / 2C) / n */
    bool converged;
    unsigned path; /* PATH_ flags */
} fitted_function;

/* Reads options of any version. `given` may be NULL. */
mercer_status fit_options_read(mercer_context *context, const mercer_fit_options *given,
                               mercer_fit_options *options);

/* The loss that was named, or NULL. Lambda 0 names the squared loss, since no other takes it. */
static inline const char *loss_at_lambda(const char *named, double lambda) {
    return !named && lambda == 0 ? "squared" : named;
}

/* Checks the options against each other and against the data's target. */
mercer_status settings_resolve(mercer_context *context, const mercer_fit_options *options,
                               const mercer_data *data, settings *result);

/* Prepares a job on the rows that have a target. What the model must keep goes in `keep`. The data
 * has passed data_check. */
mercer_status fit_prepare(mercer_context *context, pool *keep, pool *scratch,
                          const mercer_data *data, const mercer_fit_options *options,
                          const settings *chosen, fit_job *job);

/* The same, for one fit. On centres it does without per-row arrays if it can, so
 * that its memory does not grow with the rows. */
mercer_status fit_prepare_once(mercer_context *context, pool *keep, pool *scratch,
                               const mercer_data *data, const mercer_fit_options *options,
                               const settings *chosen, fit_job *job);

/* Solves, and makes a model that can predict, with what is new in `owner`. `warm` is NULL, or a
 * model with the same loss from other rows of the same data or at another C, to start from. */
mercer_status fit_solve(mercer_context *context, pool *owner, const fit_job *job,
                        const mercer_model *warm, mercer_model *model);

/* Gives a solved model what its settings ask of held-out rows: Platt's probabilities, a threshold
 * or intervals. */
mercer_status fit_calibrate(mercer_context *context, pool *owner, const fit_job *job,
                            mercer_model *model);

/* Refuses a model of many classes, pair by pair, if solving and then assembling its functions, with
 * this many terms in all, would pass the memory budget. Any other model passes. */
mercer_status fit_admit_pairs(mercer_context *context, const mercer_model *model, int64_t terms);

/* The solvers' front ends. Each fills `functions`, and what it alone knows of the model, and
 * says which method it took. */
mercer_status fit_duals(mercer_context *context, const fit_job *job, const mercer_model *warm,
                        fitted_function *functions, method *taken);
mercer_status fit_smooth(mercer_context *context, pool *owner, const fit_job *job,
                         fitted_function *functions, mercer_model *model, method *taken);

/* Gives a job the user's centres, in its own space. */
mercer_status centres_place(mercer_context *context, pool *owner, const mercer_data *given,
                            fit_job *job);

/* Draws a job's candidate centres ahead of its solve, and copies them. From the ranks' shares it
 * draws what one process would from all rows. */
mercer_status centres_gather(mercer_context *context, pool *owner, fit_job *job);

/* Lets a linear kernel or an explicit map predict from weights, unless they would outnumber what
 * they replace. It comes before model_prepare. */
mercer_status model_collapse(mercer_context *context, pool *owner, mercer_model *model);

/* Gives the model the functions' coefficients, intercepts and reports. `places` has each row's
 * position among the stored ones, or is NULL where the functions list those positions. */
mercer_status model_take_functions(mercer_context *context, pool *owner,
                                   const fitted_function *functions, const int64_t *places,
                                   mercer_model *model);

/* Makes a regression of functions on some points of a space, whose encoder and kernel lie in the
 * model's pool. */
mercer_status model_of_functions(mercer_context *context, const space *known,
                                 const selection *support, const mercer_function *functions,
                                 int64_t count, mercer_model *model);

/* Gathers the functions' rows and coefficients into the model, and prepares it. */
mercer_status fit_assemble(mercer_context *context, pool *owner, const fit_job *job,
                           const fitted_function *functions, mercer_model *model);

/* The job's rows class by class: class c has rows[starts[c]] up to rows[starts[c + 1]]. Without
 * classes they are one list. */
typedef struct class_lists {
    int64_t *rows, *starts;
} class_lists;

mercer_status fit_class_lists(mercer_context *context, pool *owner, const fit_job *job,
                              class_lists *lists);

/* The classes that a function tells apart. `negative` is -1 for all the rest. */
typedef struct class_pair {
    int32_t negative, positive;
} class_pair;

mercer_status model_class_pairs(mercer_context *context, pool *owner, const mercer_model *model,
                                class_pair **pairs);

#endif

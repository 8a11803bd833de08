/* A fitted model: some functions of the encoded inputs, and the rule that turns them into answers.
 */
#ifndef MERCER_MODEL_MODEL_H
#define MERCER_MODEL_MODEL_H

#include "data/classes.h"
#include "data/encoder.h"
#include "model/intervals.h"
#include "model/settings.h"

/* How the fit of one function ended. All doubles, since the model file stores it as a row. */
typedef struct function_report {
    double iterations;
    double dual_objective; /* in LIBSVM's terms */
    double bounded;        /* coefficients at their bound */
    double derived;        /* what nu led to: C under hinge, or epsilon; otherwise 0 */
} function_report;

typedef struct outcome {
    int64_t rows, iterations, rank;
    double total_weight;
    double gap, objective, norm, condition;
    double slack; /* the error in f that the tolerance allows */
    bool converged, interpolates;
    char path[PATH_SIZE]; /* see method_describe; empty unless it was just fitted */
} outcome;

/* A probability is 1 / (1 + exp(-(slope f + offset))). */
typedef struct sigmoid {
    double slope, offset;
} sigmoid;

struct mercer_model {
    pool memory;
    settings chosen;
    encoder columns;
    kernel_function kernel;
    class_set classes;
    const double *class_totals; /* each class's weight in training; at 0 it is never predicted */
    const char *positive;       /* NULL unless it overrides those: see model_positive */
    int64_t target_count;
    const char *const *target_names;

    /* The stored rows, encoded but not lifted; under a precomputed kernel, only their count. Class
     * pairs store them class by class, and all else in the order of the data. */
    matrix support;
    const int64_t *support_rows;
    const double *support_weights; /* under the squared loss, which stores every row; or NULL */
    gram_coefficients coefficients;
    const double *intercepts;
    /* NULL, or for a kernel with a finite map a row for each function, from which it predicts. */
    const double *feature_weights;
    const sigmoid *calibration; /* NULL, or one for each function */
    interval_rule intervals;    /* if the settings have them */
    const function_report *reports;
    outcome result;

    /* Made from the above by model_prepare. */
    int64_t nonzero_rows;
    const gram_operator *gram; /* NULL where `feature_weights` serve */
    const gram_expansion *expansion;
};

/* Whether the functions are those of more than two classes, pair by pair. */
static inline bool model_is_pairwise(const mercer_model *model) {
    return loss_is_pairwise(model->chosen.loss) && model->classes.count > 2;
}

/* An empty model, which lies in its own pool. */
mercer_status model_allocate(mercer_context *context, mercer_model **model);

/* Returns the status of making a model, and destroys the model if that failed. */
mercer_status model_keep_if_made(mercer_status status, mercer_model **model);

int64_t model_function_count(const mercer_model *model);

/* The positive one of two classes: the one named, or else the lighter, or of equals the later. -1
 * for any other model. */
int64_t model_positive(const mercer_model *model);

/* What a threshold applies to, where the function of two classes is f: the probability of the
 * positive class, or without one the score towards it. */
double model_thresholded(const mercer_model *model, int64_t positive, double f);

/* Gets a model whose stored parts are complete ready to predict. It must not move afterwards. */
mercer_status model_prepare(mercer_context *context, pool *owner, mercer_model *model);

/* The part of that which makes `gram` and `expansion`, from the lifted support. They are in
 * float32 only where that keeps every score within `slack`. */
mercer_status model_pack(mercer_context *context, pool *owner, const matrix *lifted,
                         mercer_model *model);

/* Sums coefficients times features, into a row for each function. The kernel has a dimension. */
mercer_status model_sum_features(mercer_context *context, const mercer_model *model,
                                 double *weights);

/* Each function at some encoded points, a row for each point. `lifted` is the same selection of the
 * lifted points, or NULL to lift them here, for which the selection is a whole matrix. */
mercer_status model_functions(mercer_context *context, const mercer_model *model,
                              const selection *points, const selection *lifted, double *functions);

/* See mercer_model_evidence, and `noise` in mercer_summary. */
mercer_status model_evidence(mercer_context *context, const mercer_model *model, double *evidence);
double model_noise(const mercer_model *model);

/* Warns whoever is about to use a model whose fit did not converge. */
void model_warn_if_unconverged(mercer_context *context, const mercer_model *model);

/* Fills the values, scores and probabilities of rows from `first`, given their functions. */
mercer_status model_decide(mercer_context *context, const mercer_model *model,
                           const double *functions, int64_t first, int64_t count,
                           const mercer_prediction *prediction);

/* The class probabilities of one row. `work` has room for classes * (classes + 1) numbers. */
void model_probabilities(const mercer_model *model, const double *functions, double *work,
                         double *probabilities);

#endif

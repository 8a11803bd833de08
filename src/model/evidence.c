/* What a model says of its own kernel: the evidence for it, and the relevance of each column. */
#include "model/model.h"
#include "solver/direct/covariance.h"

#include <math.h>

/* The noise and the evidence are read from the solution, so an unfinished fit has neither. */
static bool is_process(const mercer_model *model) {
    return model->support_weights && model->result.converged && isfinite(model->chosen.C) &&
           model->chosen.centers == 0 && model->support.rows > model->chosen.intercept;
}

/* The dual objective of the squared loss is -y'P y / 2. */
static double quadratic_of(const mercer_model *model, int64_t target) {
    return fmax(-2 * model->reports[target].dual_objective, 0);
}

double model_noise(const mercer_model *model) {
    double sum = is_process(model) ? 0 : NAN;
    for (int64_t t = 0; is_process(model) && t < model->target_count; t++) {
        sum += quadratic_of(model, t) / (double)model->target_count;
    }
    return sqrt(sum / (double)(model->support.rows - model->chosen.intercept) / model->chosen.C);
}

mercer_status model_evidence(mercer_context *context, const mercer_model *model, double *evidence) {
    if (!is_process(model) || kernel_is_precomputed(&model->kernel)) {
        return FAIL(
            context, MERCER_ERROR_OPTION,
            "the evidence needs an exact, converged regression under {loss=squared}, with {lambda} "
            "above 0, at least two rows, and a kernel that is not precomputed");
    }
    SCRATCH(scratch);
    const int64_t n = model->support.rows;
    TRY(memory_admit(context, 8 * (double)n * (double)n, "the evidence", "use fewer rows"));
    matrix lifted;
    const gram_operator *gram = NULL;
    double *variances = NULL;
    covariance prior = {.intercept = model->chosen.intercept};
    ALLOCATE_RAW(context, scratch, variances, n);
    for (int64_t i = 0; i < n; i++) {
        variances[i] = 1 / (model->chosen.C * model->support_weights[i]);
    }
    TRY(kernel_lift(context, scratch, &model->kernel, &model->support, &lifted));
    const selection all = select_all(&lifted);
    TRY(gram_open(context, scratch, &model->kernel, &all, &gram));
    TRY(gram_triangle(context, scratch, gram, &all, &prior.matrix));
    TRY(covariance_factorise(context, scratch, variances, &prior));
    *evidence = 0;
    for (int64_t t = 0; t < model->target_count; t++) {
        const double quadratic = quadratic_of(model, t);
        *evidence += covariance_evidence(&prior, quadratic, quadratic / covariance_freedom(&prior));
    }
    if (isfinite(*evidence)) {
        return MERCER_OK;
    }
    return FAIL(context, MERCER_ERROR_NUMERIC, "there is no evidence, since %s",
                context_expired(context)       ? "the time limit ran out"
                : isnan(prior.log_determinant) ? "the covariance is not positive definite"
                                               : "a target is constant");
}

mercer_status mercer_model_evidence(mercer_context *context, const mercer_model *model,
                                    double *evidence) {
    context_begin(context);
    TRY(context_stage(context, "factorising"));
    return model_evidence(context, model, evidence);
}

bool mercer_model_relevance(const mercer_model *model, double *scales) {
    return kernel_relevance(&model->kernel, model->columns.columns, scales);
}

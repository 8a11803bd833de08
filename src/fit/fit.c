/* A whole fit: prepare, solve and calibrate. */
#include "fit/fit.h"

#include "data/share.h"
#include "fit/advice.h"

#include <math.h>

static mercer_status summarise(mercer_context *context, const fitted_function *functions,
                               mercer_model *model) {
    outcome *result = &model->result;
    double squared_norm = 0;
    result->converged = true;
    result->slack = INFINITY;
    for (int64_t f = 0; f < model->coefficients.functions; f++) {
        const fitted_function *fitted = &functions[f];
        const double penalty =
            fitted->squared_norm == 0 ? 0 : fitted->squared_norm / (2 * fitted->C);
        result->objective += (fitted->total_loss + penalty) / result->total_weight;
        result->iterations += (int64_t)fitted->report.iterations;
        result->gap = fmax(result->gap, fitted->gap);
        result->slack = fmin(result->slack, fitted->slack);
        result->converged &= fitted->converged;
        squared_norm += fitted->squared_norm;
        /* Any coefficient that is not finite spoils these too. */
        if (!isfinite(result->objective + fitted->squared_norm + fitted->intercept + fitted->gap)) {
            return FAIL(context, MERCER_ERROR_NUMERIC,
                        "the fit overflowed; scale the data and the target, or lower C");
        }
    }
    result->norm = sqrt(fmax(squared_norm, 0));
    return MERCER_OK;
}

static mercer_status solve(mercer_context *context, pool *owner, const fit_job *job,
                           const mercer_model *warm, fitted_function *functions,
                           mercer_model *model) {
    TRY(context_stage(context, "fitting"));
    method taken = {0};
    TRY(loss_is_dual(model->chosen.loss)
            ? fit_duals(context, job, warm, functions, &taken)
            : fit_smooth(context, owner, job, functions, model, &taken));
    model->chosen.solver = method_family(&taken);
    method_describe(&taken, model->result.path);
    TRY(summarise(context, functions, model));
    TRY_UNSTOPPABLE(context, "assembling the model",
                    fit_assemble(context, owner, job, functions, model));
    return MERCER_OK;
}

mercer_status fit_admit_pairs(mercer_context *context, const mercer_model *model, int64_t terms) {
    /* A function's share includes the overhead of its own allocation. */
    enum { FUNCTION_BYTES = sizeof(fitted_function) + 240, TERM_BYTES = 32 };
    const double bytes =
        FUNCTION_BYTES * (double)model_function_count(model) + TERM_BYTES * (double)terms;
    return model_is_pairwise(model)
               ? memory_admit(context, bytes, "a function for each pair of so many classes",
                              "fit one for each class ({loss=squared})")
               : MERCER_OK;
}

mercer_status fit_solve(mercer_context *context, pool *owner, const fit_job *job,
                        const mercer_model *warm, mercer_model *model) {
    const pool memory = model->memory;
    *model = job->base;
    model->memory = memory;
    model->result.rank = -1;
    model->result.condition = NAN;
    const int64_t count = model->coefficients.functions = model_function_count(model);
    TRY(fit_admit_pairs(context, model, 2 * count));
    SCRATCH(scratch);
    fitted_function *functions = NULL;
    ALLOCATE(context, scratch, functions, count);
    const mercer_status status = solve(context, owner, job, warm, functions, model);
    for (int64_t f = 0; f < count; f++) {
        pool_release(&functions[f].memory);
    }
    return status == MERCER_ERROR_NUMERIC ? advise_on_overflow(context, job) : status;
}

static mercer_status fit(mercer_context *context, const mercer_data *data,
                         const mercer_fit_options *options, const settings *chosen,
                         mercer_model *model) {
    SCRATCH(scratch);
    fit_job job;
    TRY(context_stage(context, "preparing"));
    TRY_UNSTOPPABLE(
        context, "preparing the data",
        fit_prepare_once(context, &model->memory, scratch, data, options, chosen, &job));
    job.donor = scratch;
    advise_on_classes(context, &job);
    TRY(advise_on_scales(context, &job, options->scale, &job.base.kernel));
    if (is_ridgeless(chosen, job.base.chosen.lambda)) {
        advise_on_ridgeless(context, chosen->intercept, job_is_scaled(&job));
    }
    context->options.memory = MAX(context->options.memory - pool_bytes(scratch), 1);
    fit_cache cache = {0};
    job.cache =
        needs_held_out_rows(&job.base.chosen) && loss_is_dual(job.base.chosen.loss) ? &cache : NULL;
    const mercer_status status = fit_solve(context, &model->memory, &job, NULL, model);
    pool_adopt(scratch, &cache.memory);
    TRY(status);
    const bool solved = model->result.converged;
    TRY_UNSTOPPABLE(context, "scoring held-out rows",
                    fit_calibrate(context, &model->memory, &job, model));
    return advise_on_outcome(context, &job, model, solved, options->time_limit);
}

static mercer_status check_and_fit(mercer_context *context, const mercer_data *data,
                                   const mercer_fit_options *options, mercer_model **model) {
    TRY(ranks_begin(context));
    mercer_fit_options given;
    settings chosen;
    TRY(fit_options_read(context, options, &given));
    TRY(data_check(context, data));
    TRY(data_check_ranks(context, data));
    TRY(settings_resolve(context, &given, data, &chosen));
    TRY(model_allocate(context, model));
    context->deadline = isnan(given.time_limit) ? INFINITY : clock_seconds() + given.time_limit;
    const int64_t room = context->options.memory;
    const mercer_status status = fit(context, data, &given, &chosen, *model);
    context->options.memory = room;
    pool_release_spares(context);
    return status;
}

mercer_status mercer_fit(mercer_context *context, const mercer_data *data,
                         const mercer_fit_options *options, mercer_model **model) {
    context_begin(context);
    *model = NULL;
    return model_keep_if_made(ranks_end(context, check_and_fit(context, data, options, model)),
                              model);
}

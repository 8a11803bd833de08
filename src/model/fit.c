/* A whole fit: prepare, solve, calibrate, and say how it ended. */
#include "model/fit.h"

#include "data/share.h"

#include <math.h>

/* Many classes, of fewer rows each than this, suggest a quantity taken for a label. */
enum { FEW_CLASSES = 20, ROWS_A_CLASS = 4 };
/* How far a fit may pass its time limit unremarked: this share of the limit, and these seconds. */
static const double OVERRUN_SHARE = 0.2, OVERRUN_SECONDS = 0.3;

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
    TRY(loss_is_dual(model->chosen.loss) ? fit_duals(context, job, warm, functions, model)
                                         : fit_smooth(context, owner, job, functions, model));
    TRY(summarise(context, functions, model));
    TRY_UNSTOPPABLE(context, "assembling the model",
                    fit_assemble(context, owner, job, functions, model));
    return MERCER_OK;
}

mercer_status fit_solve(mercer_context *context, pool *owner, const fit_job *job,
                        const mercer_model *warm, mercer_model *model) {
    const pool memory = model->memory;
    *model = job->base;
    model->memory = memory;
    model->result.rank = -1;
    model->result.condition = NAN;
    const int64_t count = model->coefficients.functions = model_function_count(model);
    pool scratch = {0};
    fitted_function *functions = NULL;
    ALLOCATE(context, &scratch, functions, count);
    const mercer_status status = solve(context, owner, job, warm, functions, model);
    for (int64_t f = 0; f < count; f++) {
        pool_release(&functions[f].memory);
    }
    pool_release(&scratch);
    return status;
}

/* A fit that has not converged says that its time ran out, so a short overrun needs no more words.
 */
static void warn_of_overrun(mercer_context *context, double limit, bool converged) {
    const double late = context_lateness(context);
    const char *step = atomic_load(&context->overrun_step);
    if (late > OVERRUN_SHARE * limit + (converged ? 0 : OVERRUN_SECONDS)) {
        const bool known = step && atomic_load(&context->overrun_seconds) >= late / 4;
        context_warn(context,
                     "the fit overran its time limit by %.2g s, since %s cannot stop part way",
                     late, known ? step : "a step of the solver");
    }
}

static void warn_of_outcome(mercer_context *context, const mercer_model *model) {
    const outcome *result = &model->result;
    if (!result->converged) {
        const char *advice =
            context_expired(context) ? "the time limit ran out; allow more (--time-limit), or ease "
                                       "the problem with a lower C or, under poly, a lower gamma"
            : model->chosen.iteration_limit > 0 &&
                    result->iterations >= model->chosen.iteration_limit
                ? "the iteration limit was reached; allow more"
            : model->chosen.solver == SOLVER_GD
                ? "the problem is too ill-conditioned for gradient descent; use --solver direct, "
                  "or allow more steps (--time-limit)"
            : model->columns.scale == MERCER_SCALE_NONE
                ? "scale the data (--scale standard), lower C, or raise the tolerance (--tol)"
                : "lower C, or raise the tolerance (--tol)";
        context_warn(context, "the fit did not converge: its gap is %.3g; %s", result->gap, advice);
    } else if (model->chosen.loss == LOSS_EPSILON && model->nonzero_rows == 0) {
        context_warn(context,
                     "epsilon covers all the targets, so the model is a constant; lower epsilon "
                     "(--epsilon) or rescale the target");
    }
}

static void warn_of_classes(mercer_context *context, const fit_job *job) {
    const int64_t classes = job->base.classes.count;
    if (classes > FEW_CLASSES && classes * ROWS_A_CLASS > job->base.result.rows) {
        context_warn(context,
                     "the target has %lld classes in %lld rows; if it is a quantity, regress it "
                     "(--task regress, with a loss such as squared)",
                     (long long)classes, (long long)job->base.result.rows);
    }
}

static mercer_status fit(mercer_context *context, pool *scratch, const mercer_data *data,
                         const mercer_fit_options *options, const settings *chosen,
                         mercer_model *model) {
    fit_job job;
    TRY(context_stage(context, "preparing"));
    TRY_UNSTOPPABLE(
        context, "preparing the data",
        fit_prepare_once(context, &model->memory, scratch, data, options, chosen, &job));
    warn_of_classes(context, &job);
    context->options.memory = MAX(context->options.memory - pool_bytes(scratch), 1);
    TRY(fit_solve(context, &model->memory, &job, NULL, model));
    TRY_UNSTOPPABLE(context, "scoring the rows for calibration",
                    fit_calibrate(context, &model->memory, &job, model));
    warn_of_overrun(context, options->time_limit, model->result.converged);
    warn_of_outcome(context, model);
    return MERCER_OK;
}

mercer_status fit_model(mercer_context *context, const mercer_data *data,
                        const mercer_fit_options *options, const settings *chosen,
                        mercer_model **model) {
    pool memory = {0};
    ALLOCATE(context, &memory, *model, 1);
    (*model)->memory = memory;
    if (!isnan(options->time_limit)) {
        context->deadline = clock_seconds() + options->time_limit;
    }
    pool scratch = {0};
    const int64_t room = context->options.memory;
    const mercer_status status = fit(context, &scratch, data, options, chosen, *model);
    context->options.memory = room;
    pool_release(&scratch);
    pool_release_spares(context);
    if (status != MERCER_OK) {
        mercer_model_destroy(*model);
        *model = NULL;
    }
    return status;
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
    return fit_model(context, data, &given, &chosen, model);
}

mercer_status mercer_fit(mercer_context *context, const mercer_data *data,
                         const mercer_fit_options *options, mercer_model **model) {
    context_begin(context);
    *model = NULL;
    const mercer_status status = ranks_end(context, check_and_fit(context, data, options, model));
    if (status != MERCER_OK) {
        mercer_model_destroy(*model);
        *model = NULL;
    }
    return status;
}

#include "fit/advice.h"

/* Many classes, of fewer rows each than this, suggest a quantity taken for a label. */
enum { FEW_CLASSES = 20, ROWS_A_CLASS = 4 };
/* How far a fit may pass its time limit unremarked: this share of the limit, and these seconds. */
static const double OVERRUN_SHARE = 0.2, OVERRUN_SECONDS = 0.3;

static const char INDEFINITE_ADVICE[] =
    "the kernel is indefinite on this data, so the problem is not convex; use a positive "
    "definite kernel such as rbf";

static mercer_status test_kernel(mercer_context *context, const fit_job *job, bool *indefinite) {
    const space *known = job->kernel_space;
    return definite_test_kernel(context, known->gram,
                                &(selection){&known->lifted, job->rows, job->count, 0}, indefinite);
}

mercer_status advise_on_overflow(mercer_context *context, const fit_job *job) {
    bool indefinite = false;
    TRY(test_kernel(context, job, &indefinite));
    return indefinite
               ? FAIL(context, MERCER_ERROR_NUMERIC, "the fit diverged: %s", INDEFINITE_ADVICE)
               : MERCER_ERROR_NUMERIC;
}

/* An unconverged fit says that its time ran out, so a short overrun needs no more words. */
static void warn_of_overrun(mercer_context *context, double limit, bool converged) {
    const double late = context_lateness(context);
    const char *step = atomic_load(&context->overrun_step);
    if (late > OVERRUN_SHARE * limit + (converged ? 0 : OVERRUN_SECONDS)) {
        const bool known = step && atomic_load(&context->overrun_seconds) >= late / 4;
        context_warn(context, MERCER_WARNING_TIME_LIMIT,
                     "the fit overran its time limit by %.2g s, since %s cannot stop part way",
                     late, known ? step : "a step of the solver");
    }
}

static const char *remedy(const mercer_model *model, bool expired, bool indefinite) {
    const settings *chosen = &model->chosen;
    if (expired && model->nonzero_rows == 0) {
        return "the time limit ran out with nothing to keep, so the model is a constant; allow "
               "more ({time_limit}), or use fewer rows";
    }
    if (expired) {
        return "the time limit ran out; allow more ({time_limit}), or ease the problem with a "
               "lower C or, under poly, a lower gamma";
    }
    if (chosen->iteration_limit > 0 && model->result.iterations >= chosen->iteration_limit) {
        return "the iteration limit was reached; allow more ({iteration_limit})";
    }
    if (indefinite) {
        return INDEFINITE_ADVICE;
    }
    if (chosen->solver == SOLVER_GD) {
        return "the problem is too ill-conditioned for gradient descent; use {solver=direct}, or "
               "allow more steps ({time_limit})";
    }
    return model->columns.scale == MERCER_SCALE_NONE
               ? "the solver stalled; scale the data ({scale=standard}), lower C, or raise the "
                 "tolerance ({tolerance})"
               : "the solver stalled; lower C, or raise the tolerance ({tolerance})";
}

mercer_status advise_on_outcome(mercer_context *context, const fit_job *job,
                                const mercer_model *model, bool solved, double time_limit) {
    const outcome *result = &model->result;
    warn_of_overrun(context, time_limit, result->converged);
    if (solved && !result->converged) {
        context_warn(context, MERCER_WARNING_CONVERGENCE,
                     "the fit reached its tolerance, but the time limit ran out before its "
                     "probabilities were calibrated, so they may be too confident; allow more "
                     "({time_limit})");
    } else if (!result->converged) {
        const bool expired = context_expired(context);
        bool indefinite = false;
        TRY(expired ? MERCER_OK : test_kernel(context, job, &indefinite));
        context_warn(context, MERCER_WARNING_CONVERGENCE,
                     "the fit did not converge: its gap is %.3g; %s", result->gap,
                     context_spell(context, remedy(model, expired, indefinite)).text);
    } else if ((model->chosen.loss->options & TAKES_EPSILON) && model->nonzero_rows == 0) {
        context_warn(context, MERCER_WARNING_MODEL,
                     "epsilon covers all the targets, so the model is a constant; lower {epsilon} "
                     "or rescale the target");
    }
    return MERCER_OK;
}

void advise_on_classes(mercer_context *context, const fit_job *job) {
    const int64_t classes = job->base.classes.count;
    if (classes > FEW_CLASSES && classes * ROWS_A_CLASS > job->base.result.rows) {
        context_warn(context, MERCER_WARNING_DATA,
                     "the target has %lld classes in %lld rows; if it is a quantity, regress it "
                     "({task=regress}, with a loss such as squared)",
                     (long long)classes, (long long)job->base.result.rows);
    }
}

/* The stage that turns `learn` and `auto` into numbers, before a fit like any other. */
#include "fit/learning.h"
#include "base/number.h"
#include "base/ranks.h"
#include "kernel/spec.h"

#include <string.h>

/* Each search may take this share of the time that is left. */
static const double TIME_SHARE = 1.0 / 3;
/* Up to these rows the evidence is that of them all. Past that, batches serve. */
enum { MOST_EXACT_ROWS = 2500 };
static const ascent BATCHES = {.batch = 500, .steps = 200, .prior = 1.5, .to = 1};
/* The digits that are worth keeping: of a maximum, of the end of a noisy ascent, and of a C that
 * held-out rows chose. */
enum { EXACT_DIGITS = 6, BATCH_DIGITS = 4, HELD_OUT_DIGITS = 2 };

static double time_to_stop(const mercer_context *context) {
    const double now = clock_seconds();
    return now + TIME_SHARE * (context->root->deadline - now);
}

static bool has_given_strength(const mercer_fit_options *options) {
    return !isnan(options->C) || !isnan(options->lambda);
}

mercer_status fit_open_learner(mercer_context *context, pool *owner, const fit_job *job,
                               const mercer_fit_options *options, bool automatic, double stop,
                               learner *self) {
    const settings *chosen = &job->base.chosen;
    const int64_t classes = job->base.classes.count;
    *self = (learner){job->data,
                      job->rows,
                      job->count,
                      .weights = job->weights,
                      .codes = job->codes,
                      .functions = classes == 2 ? 1
                                   : classes    ? classes
                                                : job->data->target_count,
                      .intercept = chosen->intercept,
                      .stop = stop};
    TRY(learner_open(context, owner, options->kernel, options->scale, self));
    /* A spec of the user's under the squared loss gets the evidence of the data as it stands. */
    TRY(automatic || !chosen->loss->quadratic ? learner_sift(context, self) : MERCER_OK);
    const int64_t last = self->size - 1;
    const coordinate *axis = &self->axes[last];
    const double given = fmax(1 / chosen->C, exp(axis->lower));
    if (chosen->loss->quadratic && !chosen->learn_C) {
        learner_place(self, last, given, given, given);
    } else if (chosen->loss->quadratic && has_given_strength(options)) {
        learner_place(self, last, given, exp(axis->lower), fmax(given, exp(axis->upper)));
    }
    return MERCER_OK;
}

static mercer_status run_learner(mercer_context *context, learner *self, int *digits) {
    if (self->count > MIN(MOST_EXACT_ROWS, learner_most_rows(context, self))) {
        return learner_ascend(context, self, BATCHES);
    }
    double evidence = 0;
    *digits = EXACT_DIGITS;
    TRY(learner_climb(context, self, &evidence));
    return isfinite(evidence) || self->out_of_time
               ? MERCER_OK
               : FAIL(context, MERCER_ERROR_NUMERIC,
                      "learning cannot start, since the covariance overflows or is not positive "
                      "definite; scale the data and the target, or lower C");
}

static mercer_status write_spec(mercer_context *context, pool *owner, learner *self, int digits,
                                const char **spec) {
    for (int64_t i = 0; i + 1 < self->size; i++) {
        const kernel_unknown *unknown = &self->unknowns[i];
        kernel_term *term = unknown->term;
        unknown_set(unknown, number_round(learner_value(self, i, self->position), digits));
        if (unknown->value == &term->alternative) {
            term->values[0] = number_round(term->values[0], digits);
        }
    }
    TRY(kernel_print(context, owner, &self->known.kernel));
    *spec = self->known.kernel.spec;
    return MERCER_OK;
}

static void set_strength(fit_job *job, double C) {
    settings_set_strength(&job->base.chosen, C, NAN, job->base.result.total_weight);
}

static mercer_status learn_kernel(mercer_context *context, pool *owner, fit_job *job,
                                  mercer_fit_options *options) {
    SCRATCH(scratch);
    const settings *chosen = &job->base.chosen;
    learner *self = &(learner){0};
    int digits = BATCH_DIGITS;
    const bool automatic = kernel_is_auto(options->kernel);
    if (automatic) {
        TRY(auto_learn(context, scratch, job, options, time_to_stop(context), &self));
    } else {
        TRY(fit_open_learner(context, scratch, job, options, false, time_to_stop(context), self));
        TRY(self->size > 1 || chosen->loss->quadratic ? run_learner(context, self, &digits)
                                                      : MERCER_OK);
    }
    if (self->out_of_time) {
        context_warn(context, MERCER_WARNING_TIME_LIMIT,
                     "the time limit cut learning short, so a better kernel may exist; allow more "
                     "({time_limit})");
    }
    options->scale = self->known.columns.scale;
    TRY(write_spec(context, owner, self, digits, &options->kernel));
    if (chosen->learn_C && chosen->loss->quadratic) {
        double penalty = learner_value(self, self->size - 1, self->position);
        TRY(automatic ? auto_share_noise(context, owner, job, self, &options->kernel, &penalty)
                      : MERCER_OK);
        set_strength(job, number_round(1 / penalty, digits));
    }
    return MERCER_OK;
}

/* Ranks would part ways under a time limit, so each learns alone, and all take the first one's
 * results. */
static mercer_status agree_on_strength(mercer_context *context, settings *chosen) {
    TRY(ranks_broadcast(context, 0, &chosen->C, sizeof chosen->C));
    return ranks_broadcast(context, 0, &chosen->lambda, sizeof chosen->lambda);
}

static mercer_status agree_on_kernel(mercer_context *context, pool *owner,
                                     mercer_fit_options *options) {
    int64_t length = (int64_t)strlen(options->kernel) + 1;
    char *spec = (char *)options->kernel;
    TRY(ranks_broadcast(context, 0, &options->scale, sizeof options->scale));
    TRY(ranks_broadcast(context, 0, &length, sizeof length));
    if (ranks_own(context) > 0) {
        ALLOCATE_RAW(context, owner, spec, length);
    }
    options->kernel = spec;
    return ranks_broadcast(context, 0, spec, length);
}

mercer_status fit_learn(mercer_context *context, pool *owner, fit_job *job,
                        mercer_fit_options *options) {
    if (job->data->share) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "learning needs all the rows on every rank; learn in one process, and give "
                    "the kernel and C from its summary");
    }
    const bool together = context->together;
    TRY(context_stage(context, "learning"));
    context->together = false;
    const mercer_status status = learn_kernel(context, owner, job, options);
    context->together = together;
    TRY(status);
    TRY(agree_on_kernel(context, owner, options));
    return agree_on_strength(context, &job->base.chosen);
}

static mercer_status learn_strength(mercer_context *context, fit_job *job,
                                    const mercer_fit_options *options) {
    double C = has_given_strength(options) ? job->base.chosen.C : NAN;
    bool out_of_time = false;
    TRY(strength_search(context, job, time_to_stop(context), &C, &out_of_time));
    if (out_of_time) {
        context_warn(context, MERCER_WARNING_TIME_LIMIT,
                     "the time limit cut the search for C short, so a better C may exist; allow "
                     "more ({time_limit})");
    }
    set_strength(job, number_round(C, HELD_OUT_DIGITS));
    return MERCER_OK;
}

mercer_status fit_finish_learning(mercer_context *context, fit_job *job,
                                  const mercer_fit_options *options) {
    if (job->base.chosen.learn_C && !job->base.chosen.loss->quadratic) {
        const bool together = context->together;
        TRY(context_stage(context, "choosing C"));
        context->together = false;
        const mercer_status status = learn_strength(context, job, options);
        context->together = together;
        TRY(status);
        TRY(agree_on_strength(context, &job->base.chosen));
    }
    if (kernel_is_auto(options->kernel)) {
        auto_centres(context, job, options->time_limit);
    }
    return MERCER_OK;
}

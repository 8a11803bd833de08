/* The stage that turns `learn` and `auto` into numbers, before a fit like any other. */
#include "base/number.h"
#include "base/ranks.h"
#include "fit/learning.h"
#include "kernel/spec.h"

#include <stdio.h>
#include <string.h>

/* Learning may take this share of the time that is left. */
static const double TIME_SHARE = 0.5;
/* Up to these rows the evidence is that of them all. Past that, batches serve. */
enum { MOST_EXACT_ROWS = 2500, FEWEST_BATCH_ROWS = 32 };
static const ascent BATCHES = {.batch = 500, .steps = 200, .prior = 3};
/* The digits that are worth keeping of a maximum, and of the end of a noisy ascent. */
enum { EXACT_DIGITS = 6, BATCH_DIGITS = 4 };

double round_digits(double value, int digits) {
    if (value == 0 || !isfinite(value)) {
        return value;
    }
    const double exponent = floor(log10(fabs(value))) - digits + 1;
    number_text text;
    (void)snprintf(text.text, sizeof text.text, "%.0fe%d", value / pow(10, exponent), (int)exponent);
    return number_scan(text.text, NULL);
}

static mercer_status open_learner(mercer_context *context, pool *owner, const fit_job *job,
                                  const mercer_fit_options *options, const char *spec,
                                  learner *self) {
    const settings *chosen = &job->base.chosen;
    const int64_t classes = job->base.classes.count;
    const double now = clock_seconds();
    *self = (learner){job->data,
                      job->rows,
                      job->count,
                      .weights = job->weights,
                      .codes = job->codes,
                      .functions = classes == 2 ? 1 : classes ? classes : job->data->target_count,
                      .intercept = chosen->intercept,
                      .stop = now + TIME_SHARE * (context->root->deadline - now)};
    TRY(learner_open(context, owner, spec, options->scale, self));
    const int64_t last = self->size - 1;
    const coordinate *axis = &self->axes[last];
    const double given = fmax(1 / chosen->C, exp(axis->lower));
    if (chosen->loss->quadratic && !chosen->learn_C) {
        learner_place(self, last, given, given, given);
    } else if (chosen->loss->quadratic && !(isnan(options->C) && isnan(options->lambda))) {
        learner_place(self, last, given, exp(axis->lower), fmax(given, exp(axis->upper)));
    }
    return MERCER_OK;
}

/* Returns the digits to keep. */
static mercer_status run_learner(mercer_context *context, learner *self, const ascent *given,
                                 int *digits) {
    const int64_t room = learner_most_rows(context, self);
    if (!given && self->count <= MIN(MOST_EXACT_ROWS, room)) {
        double evidence = 0;
        *digits = EXACT_DIGITS;
        TRY(learner_climb(context, self, &evidence));
        return isfinite(evidence) || self->out_of_time
                   ? MERCER_OK
                   : FAIL(context, MERCER_ERROR_NUMERIC,
                          "learning cannot start, since the covariance overflows or is not "
                          "positive definite; scale the data and the target, or lower C");
    }
    ascent plan = given ? *given : BATCHES;
    plan.batch = MIN(plan.batch, MAX(room, FEWEST_BATCH_ROWS));
    *digits = BATCH_DIGITS;
    return learner_ascend(context, self, plan);
}

static mercer_status write_spec(mercer_context *context, pool *owner, learner *self, int digits,
                                const char **spec) {
    for (int64_t i = 0; i + 1 < self->size; i++) {
        const kernel_unknown *unknown = &self->unknowns[i];
        kernel_term *term = unknown->term;
        unknown_set(unknown, round_digits(learner_value(self, i, self->position), digits));
        if (unknown->value == &term->alternative) {
            term->values[0] = round_digits(term->values[0], digits);
        }
    }
    TRY(kernel_print(context, owner, &self->known.kernel));
    *spec = self->known.kernel.spec;
    return MERCER_OK;
}

static mercer_status learn(mercer_context *context, pool *owner, fit_job *job,
                           mercer_fit_options *options) {
    SCRATCH(scratch);
    settings *chosen = &job->base.chosen;
    const bool automatic = kernel_is_auto(options->kernel);
    recipe plan = {.spec = options->kernel};
    if (automatic) {
        auto_recipe(job, options, &plan);
    }
    learner self;
    int digits = 0;
    TRY(open_learner(context, scratch, job, options, plan.spec, &self));
    if (self.size > 1 || chosen->loss->quadratic) {
        TRY(run_learner(context, &self, automatic ? &plan.ascent : NULL, &digits));
    }
    if (self.out_of_time) {
        context_warn(context, MERCER_WARNING_TIME_LIMIT,
                     "the time limit cut learning short, so a better kernel may exist; allow more "
                     "({time_limit})");
    }
    options->scale = self.known.columns.scale;
    TRY(write_spec(context, owner, &self, digits, &options->kernel));
    if (chosen->learn_C) {
        const double C = 1 / learner_value(&self, self.size - 1, self.position);
        settings_set_strength(chosen, round_digits(C, digits), NAN, job->base.result.total_weight);
    }
    return MERCER_OK;
}

/* Ranks would part ways under a time limit, so all take the first one's result. */
static mercer_status agree(mercer_context *context, pool *owner, settings *chosen,
                           mercer_fit_options *options) {
    int64_t length = (int64_t)strlen(options->kernel) + 1;
    char *spec = (char *)options->kernel;
    TRY(ranks_broadcast(context, 0, &length, sizeof length));
    if (ranks_own(context) > 0) {
        ALLOCATE_RAW(context, owner, spec, length);
    }
    options->kernel = spec;
    TRY(ranks_broadcast(context, 0, spec, length));
    TRY(ranks_broadcast(context, 0, &chosen->C, sizeof chosen->C));
    return ranks_broadcast(context, 0, &chosen->lambda, sizeof chosen->lambda);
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
    const mercer_status status = learn(context, owner, job, options);
    context->together = together;
    TRY(status);
    return agree(context, owner, &job->base.chosen, options);
}

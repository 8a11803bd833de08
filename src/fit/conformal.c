/* Makes a regression's intervals (model/intervals.h) from its held-out residuals. */
#include "fit/held_out.h"
#include "fit/spread.h"

#include <stdlib.h>

/* With more features, the spread follows only the prediction and the novelty. */
enum { MOST_SOURCE_FEATURES = 256 };
/* This share of the held-out rows count as usual. */
static const double USUAL_SHARE = 0.99;
/* With less noise, the anchors' covariance would not factorise. */
static const double LEAST_NOISE_SHARE = 1e-6;

typedef struct weighted {
    double value, weight;
} weighted;

/* The rows that have a held-out score. The arrays below `weights` are for one target at a time. */
typedef struct sample {
    const held_out *found;
    const loss_function *loss;
    int64_t count;
    int64_t *rows;
    double *weights, *novelty;
    spread_sources *sources;
    double *sizes;
    weighted *sorted;
} sample;

static mercer_status sample_open(mercer_context *context, pool *owner, sample *self) {
    const fit_job *job = self->found->job;
    ALLOCATE_RAW(context, owner, self->rows, job->count);
    for (int64_t i = 0; i < job->count; i++) {
        const double *scores = self->found->scores + job->rows[i] * self->found->width;
        bool finite = true;
        for (int64_t t = 0; t < self->found->width; t++) {
            finite &= isfinite(loss_prediction(self->loss, scores[t])) != 0;
        }
        self->rows[self->count] = job->rows[i];
        self->count += finite;
    }
    ALLOCATE_RAW(context, owner, self->weights, self->count);
    ALLOCATE_RAW(context, owner, self->novelty, self->count);
    ALLOCATE_RAW(context, owner, self->sources, self->count);
    ALLOCATE_RAW(context, owner, self->sizes, self->count);
    ALLOCATE_RAW(context, owner, self->sorted, self->count);
    double total = 0;
    for (int64_t i = 0; i < self->count; i++) {
        total += job->weights[self->rows[i]];
    }
    for (int64_t i = 0; i < self->count; i++) {
        self->weights[i] = job->weights[self->rows[i]] / total * (double)self->count;
    }
    return MERCER_OK;
}

static double prediction_at(const sample *self, int64_t i, int64_t t) {
    return loss_prediction(self->loss, self->found->scores[self->rows[i] * self->found->width + t]);
}

static double target_at(const sample *self, int64_t i, int64_t t) {
    return data_target(self->found->job->data, self->rows[i], t);
}

/* The share of a target's variance that its residuals leave, in the mean over the targets. */
static double noise_share(const sample *self) {
    double sum = 0;
    for (int64_t t = 0; t < self->found->width; t++) {
        double mean = 0;
        for (int64_t i = 0; i < self->count; i++) {
            mean += self->weights[i] * target_at(self, i, t) / (double)self->count;
        }
        double errors = 0;
        double spread = 0;
        for (int64_t i = 0; i < self->count; i++) {
            errors += self->weights[i] * pow(target_at(self, i, t) - prediction_at(self, i, t), 2);
            spread += self->weights[i] * pow(target_at(self, i, t) - mean, 2);
        }
        sum += fmin(errors / spread, 1);
    }
    return fmax(sum / (double)self->found->width, LEAST_NOISE_SHARE);
}

static int by_value(const void *left, const void *right) {
    const double a = ((const weighted *)left)->value;
    const double b = ((const weighted *)right)->value;
    return (a > b) - (a < b);
}

static mercer_status find_novelty(mercer_context *context, pool *owner, const sample *self,
                                  mercer_model *model) {
    SCRATCH(scratch);
    interval_rule *rule = &model->intervals;
    const selection lifted = {&self->found->job->kernel_space->lifted, self->rows, self->count, 0};
    rule->noise_share = noise_share(self);
    TRY(intervals_prepare(context, owner, model));
    TRY(intervals_novelty(context, rule, &lifted, self->novelty));
    double *sorted = pool_copy(context, scratch, self->novelty, self->count, sizeof *sorted);
    REQUIRE_MEMORY(sorted);
    sort_values(sorted, self->count);
    rule->usual_novelty = sorted[(int64_t)(USUAL_SHARE * (double)self->count)];
    return MERCER_OK;
}

/* Keeps the residuals at even steps of their weight, which with equal weights is all of them. */
static void keep_quantiles(const sample *self, const interval_rule *rule, int64_t t,
                           double *residuals) {
    for (int64_t i = 0; i < self->count; i++) {
        const double spread = intervals_spread(rule, t, &self->sources[i]);
        self->sorted[i] = (weighted){self->sizes[i] / spread, self->weights[i]};
    }
    qsort(self->sorted, (size_t)self->count, sizeof *self->sorted, by_value);
    const double step = (double)self->count / (double)rule->residual_count;
    double below = self->sorted->weight;
    for (int64_t k = 0, i = 0; k < rule->residual_count; k++) {
        while (i + 1 < self->count && below < ((double)k + 1 - 1e-6) * step) {
            below += self->sorted[++i].weight;
        }
        residuals[k] = self->sorted[i].value;
    }
}

static mercer_status learn_targets(mercer_context *context, pool *owner, const sample *self,
                                   mercer_model *model) {
    SCRATCH(scratch);
    interval_rule *rule = &model->intervals;
    const matrix *points = &self->found->job->kernel_space->points;
    const bool few =
        points->columns <= MOST_SOURCE_FEATURES && !kernel_is_precomputed(&model->kernel);
    spread_sample each = {
        self->count, 0, self->sources, self->sizes, self->weights, few ? points->columns : 0};
    /* Unequal weights count for as much as fewer equal ones would (Kish). */
    const double n = (double)self->count;
    rule->residual_count =
        (int64_t)(n * n / dot_product(self->weights, self->weights, self->count) + 1e-6);
    double *residuals = NULL;
    ramp *ramps = NULL;
    ALLOCATE_RAW(context, owner, residuals, model->target_count * rule->residual_count);
    ALLOCATE_RAW(context, scratch, ramps, model->target_count * spread_most_ramps(each.features));
    rule->residuals = residuals;
    rule->ramps = ramps;
    for (int64_t t = 0; t < model->target_count; each.target = ++t) {
        for (int64_t i = 0; i < self->count; i++) {
            const double prediction = prediction_at(self, i, t);
            self->sources[i] =
                (spread_sources){points, self->rows[i], prediction, self->novelty[i]};
            self->sizes[i] = fabs(target_at(self, i, t) - prediction);
        }
        TRY(spread_learn(context, &each, ramps, &rule->ramp_count));
        keep_quantiles(self, rule, t, residuals + t * rule->residual_count);
    }
    REQUIRE_MEMORY(rule->ramps = pool_copy(context, owner, ramps, rule->ramp_count, sizeof *ramps));
    return MERCER_OK;
}

mercer_status learn_intervals(mercer_context *context, pool *owner, const held_out *rows,
                              mercer_model *model) {
    if (context_expired(context)) {
        context_warn(context, MERCER_WARNING_TIME_LIMIT,
                     "the time limit ran out before rows were held out, so the model has no "
                     "intervals; allow more ({time_limit})");
        model->chosen.intervals = false;
        return MERCER_OK;
    }
    SCRATCH(scratch);
    sample self = {rows, .loss = model->chosen.loss};
    TRY(sample_open(context, scratch, &self));
    if (self.count == 0) {
        return MERCER_OK;
    }
    TRY(find_novelty(context, owner, &self, model));
    return learn_targets(context, owner, &self, model);
}

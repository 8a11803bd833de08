/* A lasso of the residuals' log sizes, by coordinate descent. Its penalty is about the largest
 * effect that chance would give any ramp. So it fits next to no noise, and the same residuals can
 * then set the conformal quantile. */
#include "fit/spread.h"

#include <math.h>

enum { SWEEPS = 30 };
/* Each source has its ramps between these quantiles. */
static const double KNOTS[RAMPS_A_SOURCE + 1] = {0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99};
/* This share of the mean size is added before the logarithm, which near zero is mostly noise. */
static const double FLOOR_SHARE = 0.1;
/* Held-out predictions of like rows differ a little, by the target that each one lacks, and a steep
 * ramp would read the residual from that. So a ramp in the prediction spans at least this share of
 * the mean size of its rows' residuals. */
static const double LEAST_SPAN = 0.25;

typedef struct term {
    ramp shape;
    const double *values; /* of its source */
    double mean, squares; /* of its height, and about that mean */
} term;

typedef struct lasso {
    const spread_sample *sample;
    double *errors; /* the centred log sizes, less the terms */
    term *terms;
    int64_t count;
} lasso;

static double centred_height(const term *own, int64_t i) {
    return ramp_height(own->shape.from, own->shape.to, own->values[i]) - own->mean;
}

static bool is_too_steep(const spread_sample *sample, const term *own) {
    double sizes = 0;
    double rows = 0;
    for (int64_t i = 0; i < sample->count; i++) {
        const bool within = own->values[i] >= own->shape.from && own->values[i] <= own->shape.to;
        sizes += within ? sample->sizes[i] : 0;
        rows += within;
    }
    return (own->shape.to - own->shape.from) * rows < LEAST_SPAN * sizes;
}

static mercer_status add_source(mercer_context *context, pool *owner, lasso *work, int64_t source) {
    SCRATCH(scratch);
    const spread_sample *sample = work->sample;
    const int64_t n = sample->count;
    double *values = NULL;
    double *sorted = NULL;
    ALLOCATE_RAW(context, owner, values, n);
    ALLOCATE_RAW(context, scratch, sorted, n);
    for (int64_t i = 0; i < n; i++) {
        sorted[i] = values[i] = spread_source(&sample->sources[i], source);
    }
    sort_values(sorted, n);
    double from = sorted[(int64_t)(KNOTS[0] * (double)n)];
    for (int k = 1; k <= RAMPS_A_SOURCE; k++) {
        const double to = sorted[(int64_t)(KNOTS[k] * (double)n)];
        term next = {{(double)sample->target, (double)source, from, to, 0}, .values = values};
        if (!isnormal(to - from) || (source == SOURCE_PREDICTION && is_too_steep(sample, &next))) {
            continue;
        }
        from = to;
        double sum = 0;
        for (int64_t i = 0; i < n; i++) {
            sum += sample->weights[i] * centred_height(&next, i);
        }
        next.mean = sum / (double)n;
        for (int64_t i = 0; i < n; i++) {
            next.squares += sample->weights[i] * pow(centred_height(&next, i), 2);
        }
        work->terms[work->count] = next;
        work->count += next.squares > 0;
    }
    return context_poll(context);
}

/* `penalty` is in units of a term's standard error, times the errors' deviation. */
static void update(const lasso *work, term *own, double penalty) {
    const spread_sample *sample = work->sample;
    double pull = 0;
#pragma omp simd reduction(+ : pull)
    for (int64_t i = 0; i < sample->count; i++) {
        pull += sample->weights[i] * work->errors[i] * centred_height(own, i);
    }
    const double free = own->shape.rise + pull / own->squares;
    const double rise = copysign(fmax(fabs(free) - penalty / sqrt(own->squares), 0), free);
    for (int64_t i = 0; rise != own->shape.rise && i < sample->count; i++) {
        work->errors[i] -= (rise - own->shape.rise) * centred_height(own, i);
    }
    own->shape.rise = rise;
}

/* A weighted sum varies with the squares of its weights. */
static double deviation_of(const lasso *work) {
    const spread_sample *sample = work->sample;
    double squares = 0;
    for (int64_t i = 0; i < sample->count; i++) {
        squares += pow(sample->weights[i] * work->errors[i], 2);
    }
    return sqrt(squares / (double)sample->count);
}

mercer_status spread_learn(mercer_context *context, const spread_sample *sample, ramp *ramps,
                           int64_t *count) {
    SCRATCH(scratch);
    const int64_t n = sample->count;
    const double floor = FLOOR_SHARE * dot_product(sample->sizes, sample->weights, n) / (double)n;
    if (!isnormal(floor)) {
        return MERCER_OK;
    }
    lasso work = {.sample = sample};
    ALLOCATE_RAW(context, scratch, work.errors, n);
    ALLOCATE_RAW(context, scratch, work.terms, spread_most_ramps(sample->features));
    for (int64_t i = 0; i < n; i++) {
        work.errors[i] = log1p(sample->sizes[i] / floor);
    }
    const double mean = dot_product(work.errors, sample->weights, n) / (double)n;
    for (int64_t i = 0; i < n; i++) {
        work.errors[i] -= mean;
    }
    for (int64_t source = SOURCE_LOG_NOVELTY; source < sample->features; source++) {
        TRY(add_source(context, scratch, &work, source));
    }
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        const double penalty = deviation_of(&work) * sqrt(2 * log(1 + (double)work.count));
        for (term *own = work.terms; own < work.terms + work.count; own++) {
            update(&work, own, penalty);
        }
        TRY(context_poll(context));
    }
    for (const term *own = work.terms; own < work.terms + work.count; own++) {
        if (own->shape.rise != 0) {
            ramps[(*count)++] = own->shape;
        }
    }
    return MERCER_OK;
}

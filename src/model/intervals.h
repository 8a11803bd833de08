/* Conformal intervals: prediction +- quantile x spread. The quantile is that of the held-out rows'
 * absolute residuals over their spreads, so the interval covers whatever the spread's quality.
 *
 * The spread's logarithm is a sum of ramps in the features, the prediction and the row's novelty.
 * Novelty is a Gaussian process's variance at the row, over that of its noise, given only a few
 * stored rows: the anchors. Past the novelty of nearly all training rows, the spread grows with its
 * root. */
#ifndef MERCER_MODEL_INTERVALS_H
#define MERCER_MODEL_INTERVALS_H

#include "gram/gram.h"

/* A ramp's source is a feature, from 0, or one of these. */
enum { SOURCE_LOG_NOVELTY = -2, SOURCE_PREDICTION = -1 };

/* It rises linearly between two values of its source, and is flat beyond them. All doubles, since
 * the model file stores it as a row. */
typedef struct ramp {
    double target, source, from, to, rise;
} ramp;

typedef struct interval_rule {
    int64_t residual_count, ramp_count;
    const double *residuals; /* for each target in turn: over their spreads, and rising */
    const ramp *ramps;
    double noise_share; /* of the targets' variance; 0 if there are no anchors */
    double usual_novelty;

    /* Made by intervals_prepare. */
    const gram_operator *gram;
    selection anchors;
    dense factor; /* of their covariance */
    double noise;
} interval_rule;

static inline double ramp_height(double from, double to, double value) {
    return MIN(MAX((value - from) / (to - from), 0), 1);
}

/* Finds the anchors, or leaves none if the kernel is not definite on them. */
mercer_status intervals_prepare(mercer_context *context, pool *owner, mercer_model *model);

/* The novelty of some lifted points, which is at least 1. */
mercer_status intervals_novelty(mercer_context *context, const interval_rule *rule,
                                const selection *lifted, double *novelty);

/* What the sources of a spread are read from. */
typedef struct spread_sources {
    const matrix *points;
    int64_t row;
    double prediction, novelty;
} spread_sources;

double spread_source(const spread_sources *at, int64_t source);
double intervals_spread(const interval_rule *rule, int64_t target, const spread_sources *at);

/* A target's multiple of the spread at a level, or NaN if there are too few residuals for it. */
double intervals_quantile(const interval_rule *rule, int64_t target, double level);

/* Fails unless the model can give intervals at this level. */
mercer_status intervals_check(mercer_context *context, const mercer_model *model, double level);

/* Fills `lower` and `upper` for the rows from `first`, given their points and functions. */
mercer_status intervals_predict(mercer_context *context, const mercer_model *model,
                                const matrix *points, const double *functions, int64_t first,
                                const mercer_prediction *prediction);

#endif

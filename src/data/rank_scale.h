/* Rank scaling: a rising, piecewise linear map of each numeric feature, which evens out skew.
 *
 * A feature is (x - shift) / divisor + level(x). The level follows the mid-rank of x. It is linear
 * between knots, and constant beyond them. A feature without knots has the level 0. */
#ifndef MERCER_DATA_RANK_SCALE_H
#define MERCER_DATA_RANK_SCALE_H

#include "data/data.h"
#include "data/matrix.h"

typedef struct rank_knots {
    const int64_t *offsets; /* where each feature's knots start; NULL under any other scaling */
    const double *inputs;   /* rising within a feature */
    const double *levels;
} rank_knots;

/* Learns from some rows of the data's unscaled points. Features marked in `indicators` get no
 * knots. A constant feature gets the divisor 0, and one that would overflow an infinite divisor. */
mercer_status rank_learn(mercer_context *context, pool *owner, const mercer_data *data,
                         const selection *chosen, const bool *indicators, double *shifts,
                         double *divisors, rank_knots *knots);

double rank_level(const rank_knots *knots, int64_t feature, double input);

/* The input that scales to `scaled`. */
double rank_invert(const rank_knots *knots, int64_t feature, double shift, double divisor,
                   double scaled);

#endif

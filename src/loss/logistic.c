/* log(1 + exp(-y f)); and for a function for each class, the cross-entropy of their softmax. */
#include "loss/loss.h"
#include "simd/tile.h"

#include <string.h>

enum { BATCH = 128 }; /* of points, in whole vectors */

static void find_tops(dense values, double *tops) {
    memcpy(tops, values.values, (size_t)values.columns * sizeof *tops);
    for (int64_t f = 1; f < values.rows; f++) {
        const double *row = values.values + f * values.stride;
        for (int64_t i = 0; i < values.columns; i++) {
            tops[i] = MAX(row[i], tops[i]);
        }
    }
}

/* Writes exp(value - top), and sums that over each point's classes but for any `own`. */
static void find_odds(dense values, const double *tops, const int32_t *own, dense odds,
                      double *sums) {
    const tile_routines *routines = tile_routines_chosen(false);
    const tile_shape decay = {CURVE_DECAY, .scale = 1};
    double found[BATCH] = {0};
    for (int32_t f = 0; f < values.rows; f++) {
        const double *row = values.values + f * values.stride;
        for (int64_t i = 0; i < values.columns; i++) {
            found[i] = tops[i] - row[i];
        }
        routines->shape(&decay, &(tile){found, 1, (int)round_up(values.columns, routines->lanes)});
        memcpy(odds.values + f * odds.stride, found, (size_t)values.columns * sizeof *found);
        for (int64_t i = 0; i < values.columns; i++) {
            sums[i] += own && own[i] == f ? 0 : found[i];
        }
    }
}

static void scale_columns(dense odds, const double *factors) {
    for (int64_t f = 0; f < odds.rows; f++) {
        double *row = odds.values + f * odds.stride;
        for (int64_t i = 0; i < odds.columns; i++) {
            row[i] *= factors[i];
        }
    }
}

static dense batch_at(dense values, int64_t first) {
    return dense_part(values, 0, first, values.rows, MIN(BATCH, values.columns - first));
}

/* The loss and its own class's slope come from the other classes' odds, so they keep their digits
 * where that class is nearly certain. */
static void joint_slopes(dense values, const int32_t *own, double *losses) {
    for (int64_t first = 0; first < values.columns; first += BATCH) {
        const dense part = batch_at(values, first);
        double tops[BATCH];
        double others[BATCH] = {0};
        double factors[BATCH];
        find_tops(part, tops);
        for (int64_t i = 0; i < part.columns; i++) {
            losses[first + i] = tops[i] - dense_get(part, own[first + i], i);
        }
        find_odds(part, tops, own + first, part, others);
        for (int64_t i = 0; i < part.columns; i++) {
            const double odds = dense_get(part, own[first + i], i);
            losses[first + i] += log1p(others[i] + (odds - 1));
            factors[i] = 1 / (others[i] + odds);
            dense_set(part, own[first + i], i, -others[i]);
        }
        scale_columns(part, factors);
    }
}

static void joint_curvatures(dense values, dense diagonal) {
    for (int64_t first = 0; first < values.columns; first += BATCH) {
        const dense part = batch_at(values, first);
        double tops[BATCH];
        double sums[BATCH] = {0};
        find_tops(part, tops);
        find_odds(part, tops, NULL, batch_at(diagonal, first), sums);
        for (int64_t i = 0; i < part.columns; i++) {
            sums[i] = 1 / sums[i];
        }
        scale_columns(batch_at(diagonal, first), sums);
    }
}

static const joint_loss SOFTMAX = {joint_slopes, joint_curvatures};

static double value(const loss_parameters *given, double y, double f) {
    (void)given;
    const double margin = y > 0 ? f : -f;
    return log1p(exp(-fabs(f))) - MIN(margin, 0);
}

static double slope(const loss_parameters *given, double y, double f) {
    (void)given;
    const double sign = y > 0 ? 1 : -1;
    const double odds = exp(-fabs(f));
    return -sign * (sign * f > 0 ? odds : 1) / (1 + odds);
}

static double curvature(const loss_parameters *given, double y, double f) {
    (void)given;
    (void)y;
    const double odds = exp(-fabs(f));
    return odds / ((1 + odds) * (1 + odds));
}

const loss_function logistic_loss = {.name = "logistic",
                                     .format = 1,
                                     .task = MERCER_TASK_CLASSIFY,
                                     .joint = &SOFTMAX,
                                     .value = value,
                                     .slope = slope,
                                     .curvature = curvature};

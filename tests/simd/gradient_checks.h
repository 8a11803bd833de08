/* Checks of the routines that take derivatives. */
#ifndef MERCER_TESTS_SIMD_GRADIENT_CHECKS_H
#define MERCER_TESTS_SIMD_GRADIENT_CHECKS_H

#include "trial.h"

/* Some slopes are infinite, and some of those meet an adjoint of 0. */
static void check_chain(trial *t) {
    const int panel = PANEL_BYTES / real_size(t->routines->single);
    const int count = t->height * t->width;
    const tile slopes = {new_array(t, count, -1, 1, -INFINITY), t->height, t->width};
    tile_chain links = {.adjoints = new_array(t, count, -1, 1, 0)};
    links.measures = new_array(t, count, 0, 1, 0);
    links.results = new_array(t, t->height * panel, 7, 7, 7);
    links.sums = new_array(t, panel, 1, 1, 1);
    links.moments = new_array(t, panel, 2, 2, 2);
    t->routines->chain(&slopes, &links);
    for (int lane = 0; lane < t->width; lane++) {
        double sum = 1;
        double moment = 2;
        for (int row = 0, at = lane; row < t->height; row++, at += t->width) {
            const double slope = get(t, slopes.values, at);
            const double expected = isinf(slope) ? 0 : slope * get(t, links.adjoints, at);
            record(t, get(t, links.results, row * panel + lane), expected, 1);
            sum += expected;
            moment += expected * get(t, links.measures, at);
        }
        record(t, get(t, links.sums, lane), sum, 2 * t->height + 2);
        record(t, get(t, links.moments, lane), moment, 2 * t->height + 2);
    }
}

/* The derivative of a measure by z. */
static double slope_formula(tile_measure measure, double x, double z) {
    switch (measure) {
    case MEASURE_DOT:
        return x;
    case MEASURE_SQUARES:
        return 2 * (z - x);
    case MEASURE_MAGNITUDES:
        return (z > x) - (z < x);
    default:
        return x == 0 ? 1 : (z - x) * (z + 3 * x) / ((x + z) * (x + z));
    }
}

/* The feature is in every other row of the strip. Some of its values equal a query's, and some on
 * each side are 0. */
static void check_differentiate(trial *t) {
    const tile_measure measure = (tile_measure)t->variant;
    const int panel = PANEL_BYTES / real_size(t->routines->single);
    const double low = measure == MEASURE_CHI2 ? 0 : -1;
    const void *strip = new_array(t, 2 * t->height * panel, -1, 1, 0);
    const void *queries = new_array(t, panel, low, 1, 0);
    void *sums = new_array(t, panel, 7, 7, 7);
    int32_t rows[MOST_ROWS];
    double values[MOST_ROWS];
    for (int i = 0; i < t->height; i++) {
        rows[i] = 2 * i + 1;
        values[i] = i % 2 ? get(t, queries, i % panel) : draw(t, low, 1);
    }
    t->routines->differentiate(measure, strip, &(tile_feature){rows, values, t->height}, queries,
                               sums);
    for (int lane = 0; lane < panel; lane++) {
        const double z = get(t, queries, lane);
        double sum = 0;
        for (int i = 0; i < t->height; i++) {
            sum += get(t, strip, rows[i] * panel + lane) *
                   (slope_formula(measure, values[i], z) - slope_formula(measure, 0, z));
        }
        record(t, get(t, sums, lane), sum, 8 * t->height);
    }
}

#endif

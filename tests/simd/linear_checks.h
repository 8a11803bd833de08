/* Checks of the passes of a linear model. */
#ifndef MERCER_TESTS_SIMD_LINEAR_CHECKS_H
#define MERCER_TESTS_SIMD_LINEAR_CHECKS_H

#include "trial.h"

/* The variant gives the matrix's precision. Its rows are listed backwards. */
static tile_list new_list(trial *t, int64_t rows[MOST_ROWS]) {
    void *values = t->arrays[t->arrays_used++];
    const tile_list list = {values, t->variant, t->features + 2, t->features, rows, t->height};
    for (int64_t at = 0; at < list.count * list.stride; at++) {
        real_set(list.single, values, at, draw(t, -1, 1));
    }
    for (int i = 0; i < t->height; i++) {
        rows[i] = t->height - 1 - i;
    }
    return list;
}

static double listed_value(const tile_list *list, int i, int j) {
    return real_get(list->single, list->values, list->rows[i] * list->stride + j);
}

static void check_dot_rows(trial *t) {
    int64_t rows[MOST_ROWS];
    double values[MOST_ROWS];
    const tile_list list = new_list(t, rows);
    const void *weights = new_array(t, t->features, -1, 1, 0);
    t->routines->dot_rows(&list, weights, values);
    for (int i = 0; i < t->height; i++) {
        double sum = 0;
        for (int j = 0; j < t->features; j++) {
            sum += listed_value(&list, i, j) * get(t, weights, j);
        }
        record(t, values[i], sum, 2 * t->features);
    }
}

static void check_add_rows(trial *t) {
    int64_t rows[MOST_ROWS];
    double factors[MOST_ROWS];
    const tile_list list = new_list(t, rows);
    void *sums = new_array(t, t->features + 1, 2, 2, 2);
    for (int i = 0; i < t->height; i++) {
        factors[i] = draw(t, -1, 1);
    }
    t->routines->add_rows(&list, factors, sums);
    for (int j = 0; j <= t->features; j++) {
        double sum = 2;
        for (int i = 0; j < t->features && i < t->height; i++) {
            sum += factors[i] * listed_value(&list, i, j);
        }
        record(t, get(t, sums, j), sum, 4 * t->height);
    }
}

static void check_clip(trial *t) {
    const tile_clip given = {new_array(t, t->width, -2, 2, 0),
                             new_array(t, t->width, -1, 1, 0),
                             new_array(t, t->width, 0.5, 2, 1),
                             new_array(t, t->width, -1, 0, -INFINITY),
                             new_array(t, t->width, 0, 1, INFINITY),
                             0.25 * t->variant,
                             t->width};
    void *results = new_array(t, t->width, 9, 9, 9);
    t->routines->clip(&given, 0.5, results);
    for (int i = 0; i < t->width; i++) {
        const double pull = get(t, given.pulls, i) + 0.5 * get(t, given.moves, i);
        const double shrunk = copysign(fmax(fabs(pull) - given.kink, 0), pull);
        const double raised = fmax(get(t, given.scales, i) * shrunk, get(t, given.lower, i));
        record(t, get(t, results, i), fmin(raised, get(t, given.upper, i)), 8);
    }
}

#endif

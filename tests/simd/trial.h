/* One run of a check: its sizes, its random arrays and what it found. */
#ifndef MERCER_TESTS_SIMD_TRIAL_H
#define MERCER_TESTS_SIMD_TRIAL_H

#include "simd/tile.h"

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
enum { MOST_VALUES = 1 << 15, MOST_ARRAYS = 8, MOST_ROWS = TILE_HEIGHT, MOST_FEATURES = 300 };

typedef struct size {
    int height, vectors, features;
} size;

typedef struct result {
    double found, expected, allowed;
} result;

typedef struct trial {
    const tile_routines *routines;
    int height, width, features, variant;
    uint64_t random;
    int arrays_used, count;
    _Alignas(64) char arrays[MOST_ARRAYS][MOST_VALUES * sizeof(double)];
    result results[MOST_VALUES];
} trial;

/* Exact in float32, so that both precisions see the numbers that the formulas do. */
static double draw(trial *t, double low, double high) {
    t->random = t->random * 6364136223846793005U + 1442695040888963407U;
    return (float)(low + (high - low) * ldexp((double)(t->random >> 11), -53));
}

static double get(const trial *t, const void *array, int64_t index) {
    return real_get(t->routines->single, array, index);
}

static void put(const trial *t, void *array, int64_t index, double value) {
    real_set(t->routines->single, array, index, value);
}

/* A fifth of the values are `special`. */
static void *new_array(trial *t, int count, double low, double high, double special) {
    void *array = t->arrays[t->arrays_used++];
    for (int i = 0; i < count; i++) {
        put(t, array, i, draw(t, 0, 5) < 1 ? special : draw(t, low, high));
    }
    return array;
}

static void record(trial *t, double found, double expected, double roundoffs) {
    const double unit = t->routines->single ? FLT_EPSILON : DBL_EPSILON;
    t->results[t->count++] = (result){found, expected, roundoffs * unit};
}

#endif

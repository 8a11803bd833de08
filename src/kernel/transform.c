/* Applies a map's transforms to one row of features, or their transposes to weights. */
#include "kernel/map.h"

#include <string.h>

/* Separate sums vectorise, in an order that does not depend on where the arrays lie. */
static double dot_in_lanes(const double *a, const double *b, int64_t length) {
    double sums[4] = {0};
    int64_t i = 0;
    for (; i + 4 <= length; i += 4) {
        for (int lane = 0; lane < 4; lane++) {
            sums[lane] += a[i + lane] * b[i + lane];
        }
    }
    for (; i < length; i++) {
        sums[0] += a[i] * b[i];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void reflect(const double *vector, int64_t length, double *values) {
    const double along = dot_in_lanes(vector, values, length);
#pragma omp simd
    for (int64_t i = 0; i < length; i++) {
        values[i] -= along * vector[i];
    }
}

static void rotate(const map_transform *rotation, double *values) {
    const double *vector = rotation->reflections;
    for (int64_t length = rotation->inputs; length > 0; length--) {
        reflect(vector, length, values++);
        vector += length;
    }
}

static void apply_step(const map_transform *step, const double *from, double *to) {
    if (step->kind == TRANSFORM_ROTATE) {
        memcpy(to, from, (size_t)step->inputs * sizeof *to);
        rotate(step, to);
    } else if (step->kind == TRANSFORM_MATRIX) {
        for (int64_t i = 0; i < step->needed; i++) {
            to[i] = dot_in_lanes(step->table.values + i * step->inputs, from, step->inputs);
        }
    } else {
        for (int64_t i = 0; i < step->needed; i++) {
            to[i] = from[i] * scale_factor(step, i);
        }
    }
}

const double *map_transform_row(const feature_map *map, const double *features,
                                double *buffers[2]) {
    for (int i = 0; map && i < map->transform_count; i++) {
        if (map->transforms[i].kind != TRANSFORM_FIRST) {
            double *result = buffers[features == buffers[0]];
            apply_step(&map->transforms[i], features, result);
            features = result;
        }
    }
    return features;
}

/* `to` starts as zeros, one for each input of the step. */
static void apply_transpose(const map_transform *step, const double *from, double *to) {
    const int64_t p = step->inputs;
    if (step->kind == TRANSFORM_ROTATE) {
        memcpy(to, from, (size_t)p * sizeof *to);
        const double *vector = step->reflections + p * (p + 1) / 2;
        for (int64_t length = 1; length <= p; length++) {
            vector -= length;
            reflect(vector, length, to + p - length);
        }
        return;
    }
    for (int64_t i = 0; i < step->needed; i++) {
        if (step->kind == TRANSFORM_MATRIX) {
            for (int64_t j = 0; j < p; j++) {
                to[j] += from[i] * step->table.values[i * p + j];
            }
        } else {
            to[i] = step->kind == TRANSFORM_SCALE ? from[i] * scale_factor(step, i) : from[i];
        }
    }
}

mercer_status kernel_base_weights(mercer_context *context, pool *owner,
                                  const kernel_function *kernel, const double *weights,
                                  const double **result) {
    const feature_map *map = last_term(kernel)->map;
    *result = weights;
    for (int i = map ? map->transform_count : 0; i-- > 0;) {
        double *before = NULL;
        ALLOCATE(context, owner, before, map->transforms[i].inputs);
        apply_transpose(&map->transforms[i], *result, before);
        *result = before;
    }
    return MERCER_OK;
}

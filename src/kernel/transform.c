/* Applies a map's transforms to one row of features. */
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

static void rotate(const map_transform *rotation, double *values) {
    const double *vector = rotation->reflections;
    for (int64_t length = rotation->inputs; length > 0; length--) {
        const double along = dot_in_lanes(vector, values, length);
#pragma omp simd
        for (int64_t i = 0; i < length; i++) {
            values[i] -= along * vector[i];
        }
        vector += length;
        values++;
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

/* The Gaussian kernel, exp(-gamma |x - z|^2). */
#include "kernel/kind.h"

kernel_value decay_value(const kernel_term *term, kernel_pair pair) {
    const double value = exp(-term->values[0] * pair.measure);
    return (kernel_value){value, -term->values[0] * value};
}

void decay_shape(const kernel_term *term, const kernel_tile *pairs) {
    apply_curve(pairs, (tile_shape){CURVE_DECAY, .scale = pairs->unit * term->values[0]});
}

void decay_slopes(const kernel_term *term, kernel_strip strip) {
    const double rate = term->values[0];
#pragma omp simd
    for (int i = 0; i < strip.count; i++) {
        strip.slopes[i] = -rate * strip.values[i];
    }
}

static double gamma_of(double length) {
    return 1 / (2 * length * length);
}

const kernel_kind rbf_kind = {
    .name = "rbf",
    .parameters = {{"gamma", NAN, WIDTH(WIDTH_RATE)}},
    .alias = "gaussian",
    .alternative = {"length", NAN, WIDTH(WIDTH_LENGTH)},
    .convert = gamma_of,
    .traits = TRAITS_OF_DISTANCE | TRAIT_SMOOTH | TRAIT_FORMAT_1,
    .measure = MEASURES_SQUARES,
    .exponential = true,
    .value = decay_value,
    .shape = decay_shape,
    .slopes = decay_slopes,
    .formula = DECAY_FORMULA,
};

/* exp(-|x - z| / length). */
#include "kernel/kind.h"

static kernel_value value(const kernel_term *term, kernel_pair pair) {
    const double length = term->values[0];
    const double value = exp(-sqrt(pair.measure) / length);
    return (kernel_value){value, -value / (2 * length * sqrt(pair.measure))};
}

static void shape(const kernel_term *term, const kernel_tile *pairs) {
    apply_curve(pairs, (tile_shape){CURVE_MATERN, .scale = pairs->unit * term_rate(term)});
}

static void slopes(const kernel_term *term, kernel_strip strip) {
    const double factor = -1 / (2 * term->values[0]);
#pragma omp simd
    for (int i = 0; i < strip.count; i++) {
        strip.slopes[i] = factor * strip.values[i] / sqrt(strip.measures[i]);
    }
}

const kernel_kind exponential_kind = {
    .name = "exponential",
    .parameters = {{"length", NAN, WIDTH(WIDTH_LENGTH)}},
    .traits = TRAITS_OF_DISTANCE | TRAIT_FORMAT_1,
    .measure = MEASURES_SQUARES,
    .value = value,
    .shape = shape,
    .slopes = slopes,
    .formula = "decay(sqrt(measure) / length)",
};

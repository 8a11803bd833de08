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

const kernel_kind exponential_kind = {
    .name = "exponential",
    .parameters = {{"length", NAN, WIDTH(WIDTH_LENGTH)}},
    .traits = TRAITS_OF_DISTANCE | TRAIT_FORMAT_1,
    .measure = MEASURES_SQUARES,
    .value = value,
    .shape = shape,
};

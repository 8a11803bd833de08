/* tanh(gamma x.z + coef0). */
#include "kernel/kind.h"

enum { GAMMA, COEF0 };

static kernel_value value(const kernel_term *term, kernel_pair pair) {
    const double value = tanh(term->values[GAMMA] * pair.measure + term->values[COEF0]);
    return (kernel_value){value, term->values[GAMMA] * (1 - value * value)};
}

static void shape(const kernel_term *term, const kernel_tile *pairs) {
    apply_curve(pairs, (tile_shape){CURVE_TANH, 0, term->values[GAMMA], term->values[COEF0]});
}

static kernel_rounding rounding(const kernel_term *term, kernel_extent extent) {
    const double inner = term->values[GAMMA] * extent.dot + fabs(term->values[COEF0]);
    return (kernel_rounding){1, extent.growth * (1 + inner)};
}

static kernel_partials partials(const kernel_term *term, kernel_pair pair) {
    const double outer = 1 - pow(value(term, pair).value, 2);
    return (kernel_partials){.by_parameter = {[GAMMA] = outer * pair.measure, [COEF0] = outer}};
}

const kernel_kind sigmoid_kind = {
    .name = "sigmoid",
    .parameters = {{"gamma", NAN, WIDTH(WIDTH_RATE)}, {"coef0", 0, ANY_NUMBER}},
    .traits = TRAIT_SIGNED | TRAIT_SUITS_SCALING | TRAIT_SINGLE | TRAIT_SMOOTH | TRAIT_FORMAT_1,
    .measure = MEASURES_DOT,
    .value = value,
    .shape = shape,
    .partials = partials,
    .rounding = rounding,
    .formula = "tanh(gamma * measure + coef0)",
};

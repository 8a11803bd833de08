/* The neural tangent kernel of a wide ReLU network, Theta. It has a cusp wherever two points are
 * parallel, and float32 would lose half its digits there. */
#include "kernel/network.h"

static kernel_value value(const kernel_term *term, kernel_pair pair) {
    return network_value(term, pair, true);
}

static void shape(const kernel_term *term, const kernel_tile *pairs) {
    network_shape(term, pairs, true);
}

static kernel_rounding rounding(const kernel_term *term, kernel_extent extent) {
    return network_rounding(term, extent, true);
}

static kernel_partials partials(const kernel_term *term, kernel_pair pair) {
    return network_partials(term, pair, true);
}

static const char *write_formula(mercer_context *context, pool *owner, const kernel_term *term) {
    return network_formula(context, owner, term, true);
}

const kernel_kind ntk_kind = {
    .name = "ntk",
    .parameters = {NETWORK_DEPTH, NETWORK_BIAS},
    .traits = TRAIT_DEFINITE | TRAIT_SIGNED | TRAIT_SUITS_SCALING,
    .measure = MEASURES_SQUARES,
    .value = value,
    .shape = shape,
    .partials = partials,
    .cost = network_cost,
    .rounding = rounding,
    .write_formula = write_formula,
};

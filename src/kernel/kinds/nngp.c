/* The covariance of a wide ReLU network's output, Sigma. */
#include "kernel/network.h"

static kernel_value value(const kernel_term *term, kernel_pair pair) {
    return network_value(term, pair, false);
}

static void shape(const kernel_term *term, const kernel_tile *pairs) {
    network_shape(term, pairs, false);
}

static kernel_rounding rounding(const kernel_term *term, kernel_extent extent) {
    return network_rounding(term, extent, false);
}

static kernel_partials partials(const kernel_term *term, kernel_pair pair) {
    return network_partials(term, pair, false);
}

static const char *write_formula(mercer_context *context, pool *owner, const kernel_term *term) {
    return network_formula(context, owner, term, false);
}

const kernel_kind nngp_kind = {
    .name = "nngp",
    .parameters = {NETWORK_DEPTH, NETWORK_BIAS},
    .traits = TRAIT_DEFINITE | TRAIT_SIGNED | TRAIT_SUITS_SCALING | TRAIT_SINGLE | TRAIT_SMOOTH,
    .measure = MEASURES_SQUARES,
    .value = value,
    .shape = shape,
    .partials = partials,
    .cost = network_cost,
    .rounding = rounding,
    .write_formula = write_formula,
};

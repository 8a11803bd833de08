/* The rational quadratic kernel, (1 + |x - z|^2 / (2 alpha length^2))^-alpha. */
#include "kernel/kind.h"

enum { LENGTH, ALPHA };

static kernel_value value(const kernel_term *term, kernel_pair pair) {
    const double half_rate = term_rate(term) / 2;
    const double t = pair.measure * half_rate / term->values[ALPHA];
    const double value = exp(-term->values[ALPHA] * log1p(t));
    return (kernel_value){value, -half_rate * value / (1 + t)};
}

static void shape(const kernel_term *term, const kernel_tile *pairs) {
    const double alpha = term->values[ALPHA];
    const double rate = fmin(term_rate(term) / (2 * alpha), DBL_MAX / 2);
    apply_curve(pairs, (tile_shape){CURVE_LOG1P, .scale = pairs->unit * rate});
    apply_curve(pairs, (tile_shape){CURVE_DECAY, .scale = alpha});
}

/* Under so heavy a tail, a distance that overflows float32 still has a value that matters. */
static unsigned forfeits(const double *values) {
    return values[ALPHA] < 0.25 ? TRAIT_SINGLE : 0;
}

static void slopes(const kernel_term *term, kernel_strip strip) {
    const double half_rate = term_rate(term) / 2;
    const double scale = half_rate / term->values[ALPHA];
#pragma omp simd
    for (int i = 0; i < strip.count; i++) {
        strip.slopes[i] = -half_rate * strip.values[i] / (1 + scale * strip.measures[i]);
    }
}

static kernel_partials partials(const kernel_term *term, kernel_pair pair) {
    const double alpha = term->values[ALPHA];
    const double t = pair.measure / (2 * alpha * term->values[LENGTH] * term->values[LENGTH]);
    const double fall = log1p(t);
    return (kernel_partials){.by_parameter[ALPHA] = exp(-alpha * fall) * (t / (1 + t) - fall)};
}

const kernel_kind rq_kind = {
    .name = "rq",
    .parameters = {{"length", NAN, WIDTH(WIDTH_LENGTH)}, {"alpha", 1, POSITIVE, .tuned = true}},
    .traits = TRAITS_OF_DISTANCE | TRAIT_SMOOTH,
    .forfeits = forfeits,
    .measure = MEASURES_SQUARES,
    .value = value,
    .shape = shape,
    .slopes = slopes,
    .partials = partials,
    .formula = "decay(alpha * log1p(measure / length / length / (2 * alpha)))",
};

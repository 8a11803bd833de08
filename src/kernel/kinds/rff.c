/* Random Fourier features, sqrt(2 / features) cos(w.x + b), whose kernel tends to rbf(gamma). */
#include "kernel/basis.h"

enum { FEATURES, GAMMA, SEED };

static double random_phase(random_stream *stream) {
    return 2 * M_PI * random_uniform(stream);
}

/* The spectrum of exp(-gamma r^2) is N(0, 2 gamma I). */
static mercer_status draw(mercer_context *context, const kernel_term *term, double *weights) {
    return projection_draw(context, term, term->values[SEED], M_SQRT2 * sqrt(term->values[GAMMA]),
                           random_phase, weights);
}

/* Adding 1.5 * 2^52 rounds to a whole number. Past 2^51 it may round further, and leave one. */
static inline double past_whole(double value) {
    return value - ((value + 0x1.8p52) - 0x1.8p52);
}

/* A cosine that vectorises, good to the rounding of its argument. It is the sine of an angle within
 * pi / 2, where the Taylor series is exact to 1e-18 after the 21st power. */
static inline double plain_cosine(double phase) {
    const double turns = past_whole(past_whole(phase * (M_1_PI / 2)));
    const double angle = 2 * M_PI * (0.25 - fabs(turns));
    double series = 1;
#pragma GCC unroll 10
    for (int power = 21; power > 1; power -= 2) {
        series = 1 - angle * angle * (1.0 / (power * (power - 1))) * series;
    }
    return angle * series;
}

static const double *features(const basis_plan *plan, const double *point, double *values) {
    const double factor = sqrt(2 / plan->term->values[FEATURES]);
    const int64_t count = plan->count;
    projection_apply(plan, point, values);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        values[i] = factor * plain_cosine(values[i]);
    }
    return values;
}

static mercer_status steps(step_list *list, const basis_plan *plan) {
    return projection_steps(list, plan, "sqrt(2 / features) * cos(x + offset)");
}

const kernel_kind rff_kind = {
    .name = "rff",
    .parameters = {{"features", NAN, WHOLE(1, KERNEL_MOST_FEATURES)},
                   {"gamma", NAN, WIDTH(WIDTH_RATE)},
                   {"seed", 0, ANY_SEED}},
    .traits = TRAITS_OF_MAP | TRAIT_FORMAT_1,
    .dimension = projection_count,
    .draw = draw,
    .features = features,
    .steps = steps,
};

/* exp(-2 sum sin^2(pi (x - z) / period) / length^2). Each input is wound onto a unit circle, where
 * two lie 2 |sin(pi (x - z) / period)| apart, so this is a Gaussian of the distance there. */
#include "kernel/steps.h"

enum { PERIOD, LENGTH };

/* The circle passes through the origin: (cos - 1, sin), by half angles so that nothing cancels. */
static void embed(const kernel_term *term, double input, double pair[2]) {
    const double period = term->values[PERIOD];
    const double half = M_PI * (remainder(input, period) / period);
    pair[0] = -2 * sin(half) * sin(half);
    pair[1] = 2 * sin(half) * cos(half);
}

static double half_rate(const kernel_term *term) {
    return fmin(term_rate(term), DBL_MAX / 2) / 2;
}

static kernel_value value(const kernel_term *term, kernel_pair pair) {
    const double value = exp(-half_rate(term) * pair.measure);
    return (kernel_value){value, -half_rate(term) * value};
}

static void shape(const kernel_term *term, const kernel_tile *pairs) {
    apply_curve(pairs, (tile_shape){CURVE_DECAY, .scale = pairs->unit * half_rate(term)});
}

static void embed_slopes(const kernel_term *term, double input, double pair[2]) {
    const double period = term->values[PERIOD];
    const double angle = 2 * M_PI * (remainder(input, period) / period);
    pair[0] = -2 * M_PI / period * sin(angle);
    pair[1] = 2 * M_PI / period * cos(angle);
}

static void slopes(const kernel_term *term, kernel_strip strip) {
    decay_slopes(&(kernel_term){.values = {half_rate(term)}}, strip);
}

/* -sin is the cosine of a quarter turn more. */
static mercer_status steps(step_list *list, const basis_plan *plan) {
    export_step *twice = NULL;
    double *offsets = NULL;
    TRY(steps_add(list, STEP_PICK, "each input twice", 2 * list->width, &twice));
    ALLOCATE(list->context, list->owner, offsets, twice->outputs);
    for (int32_t i = 0; i < twice->outputs; i++) {
        twice->picks[i] = i / 2;
        offsets[i] = i % 2 ? 0 : M_PI_2;
    }
    return steps_add_formula(list, plan->term,
                             "half = pi * (fmod(x, period) / period)\n"
                             "2 * sin(half) * cos(half + offset)",
                             offsets);
}

const kernel_kind periodic_kind = {
    .name = "periodic",
    .parameters = {{"period", NAN, POSITIVE, .tuned = true}, {"length", 1, WIDTH(WIDTH_LENGTH)}},
    /* A period is in the column's own unit, which standardising would change. */
    .traits = (TRAITS_OF_DISTANCE & ~TRAIT_SUITS_SCALING) | TRAIT_SMOOTH,
    .measure = MEASURES_SQUARES,
    .exponential = true,
    .embed = embed,
    .value = value,
    .shape = shape,
    .slopes = slopes,
    .embed_slopes = embed_slopes,
    .formula = "decay(measure / length / length / 2)",
    .steps = steps,
};

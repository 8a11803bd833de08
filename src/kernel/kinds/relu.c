/* Random ReLU features, sqrt(2 / features) max(0, w.x + b). */
#include "kernel/basis.h"

enum { FEATURES, SEED };

static mercer_status draw(mercer_context *context, const kernel_term *term, double *weights) {
    return projection_draw(context, term, term->values[SEED], 1 / sqrt((double)term->inputs),
                           random_normal, weights);
}

static const double *features(const basis_plan *plan, const double *point, double *values) {
    const double factor = sqrt(2 / plan->term->values[FEATURES]);
    const int64_t count = plan->count;
    projection_apply(plan, point, values);
    /* max(0, v) without a branch, and still not finite if v overflowed. */
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        values[i] = factor * (values[i] / 2 + fabs(values[i]) / 2);
    }
    return values;
}

static mercer_status steps(step_list *list, const basis_plan *plan) {
    return projection_steps(list, plan,
                            "sqrt(2 / features) * choose(x + offset < 0, 0, x + offset)");
}

const kernel_kind relu_kind = {
    .name = "relu",
    .parameters = {{"features", NAN, WHOLE(1, KERNEL_MOST_FEATURES)}, {"seed", 0, ANY_SEED}},
    .traits = TRAITS_OF_MAP | TRAIT_FORMAT_1,
    .dimension = projection_count,
    .draw = draw,
    .features = features,
    .steps = steps,
};

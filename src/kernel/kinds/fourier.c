/* The map to 1, and then the cosine and sine of each harmonic j, weighted by j^-decay. */
#include "kernel/steps.h"

enum { ORDER, PERIOD, DECAY };

static int64_t dimension(const kernel_term *term) {
    return 2 * (int64_t)term->values[ORDER] + 1;
}

static mercer_status prepare(mercer_context *context, pool *owner, basis_plan *plan) {
    ALLOCATE_RAW(context, owner, plan->factors, plan->count);
    for (int64_t i = 0; i < plan->count; i++) {
        const int64_t j = (i + 1) / 2;
        plan->factors[i] = j ? M_SQRT2 * pow((double)j, -plan->term->values[DECAY]) : 1;
    }
    return MERCER_OK;
}

/* By adding angles. The error grows with j no faster than it would in the product j * angle. */
static const double *features(const basis_plan *plan, const double *point, double *values) {
    const double period = plan->term->values[PERIOD];
    const double angle = 2 * M_PI * (remainder(point[0], period) / period);
    const double step_cosine = cos(angle);
    const double step_sine = sin(angle);
    double cosine = values[0] = 1;
    double sine = 0;
    for (int64_t i = 1; i < plan->count; i += 2) {
        values[i] = cosine * step_cosine - sine * step_sine;
        values[i + 1] = sine * step_cosine + cosine * step_sine;
        cosine = values[i];
        sine = values[i + 1];
    }
    return values;
}

static const char *feature_name(const feature_namer *job, long long i) {
    return i ? pool_format(job->context, job->owner, "%s%lld(%s)", i % 2 ? "cos" : "sin",
                           (i + 1) / 2, job->inputs[0])
             : "1";
}

/* A sine is the cosine of a quarter turn less. */
static mercer_status steps(step_list *list, const basis_plan *plan) {
    export_step *harmonics = NULL;
    double *offsets = NULL;
    TRY(steps_add_formula(list, plan->term, "2 * pi * (fmod(x, period) / period)", NULL));
    TRY(steps_add(list, STEP_MATRIX, "the angle of each harmonic", plan->count, &harmonics));
    ALLOCATE(list->context, list->owner, offsets, plan->count);
    for (int64_t i = 1; i < plan->count; i++) {
        const int64_t j = (i + 1) / 2;
        harmonics->values[i] = (double)j;
        offsets[i] = i % 2 ? 0 : -M_PI_2;
    }
    return steps_add_formula(list, plan->term, "cos(x + offset)", offsets);
}

const kernel_kind fourier_kind = {
    .name = "fourier",
    .parameters = {{"order", NAN, WHOLE(0, KERNEL_MOST_FEATURES)},
                   {"period", 2 * M_PI, POSITIVE},
                   {"decay", 0, ANY_NUMBER}},
    .traits = TRAITS_OF_MAP | TRAIT_FORMAT_1,
    .dimension = dimension,
    .univariate = true,
    .prepare = prepare,
    .features = features,
    .feature_name = feature_name,
    .steps = steps,
};

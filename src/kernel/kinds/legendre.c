/* The map to Legendre polynomials, orthonormal on uniform(-1, 1). */
#include "kernel/steps.h"

static int64_t dimension(const kernel_term *term) {
    return (int64_t)term->values[0] + 1;
}

static mercer_status prepare(mercer_context *context, pool *owner, basis_plan *plan) {
    ALLOCATE_RAW(context, owner, plan->factors, plan->count);
    for (int64_t j = 0; j < plan->count; j++) {
        plan->factors[j] = sqrt(2 * (double)j + 1);
    }
    return MERCER_OK;
}

/* Bonnet's recurrence, (j + 1) P[j + 1] = (2j + 1) x P[j] - j P[j - 1]. */
static const double *features(const basis_plan *plan, const double *point, double *values) {
    const double x = values[1] = point[0];
    values[0] = 1;
    for (int64_t j = 1; j + 1 < plan->count; j++) {
        const double n = (double)j;
        values[j + 1] = ((2 * n + 1) * x * values[j] - n * values[j - 1]) / (n + 1);
    }
    return values;
}

static const char *feature_name(const feature_namer *job, long long j) {
    return j ? pool_format(job->context, job->owner, "legendre%lld(%s)", j, job->inputs[0]) : "1";
}

static mercer_status steps(step_list *list, const basis_plan *plan) {
    export_step *step = NULL;
    TRY(steps_add(list, STEP_POLYNOMIALS, "Legendre polynomials", plan->count, &step));
    for (int32_t j = 0; j + 1 < plan->count; j++) {
        step->parents[j + 1] = j;
        step->values[j + 1] = (2.0 * j + 1) / (j + 1);
        step->drops[j + 1] = (double)j / (j + 1);
    }
    return MERCER_OK;
}

const kernel_kind legendre_kind = {
    .name = "legendre",
    .parameters = {{"degree", NAN, ANY_DEGREE}},
    .traits = TRAITS_OF_MAP | TRAIT_FORMAT_1,
    .dimension = dimension,
    .univariate = true,
    .prepare = prepare,
    .features = features,
    .feature_name = feature_name,
    .steps = steps,
};

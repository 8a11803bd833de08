/* c^2, whose one feature is c; and the number in a product. */
#include "kernel/steps.h"

static kernel_value value(const kernel_term *term, kernel_pair pair) {
    (void)pair;
    return (kernel_value){term->values[0] * (term->kind ? term->values[0] : 1), 0};
}

static int64_t dimension(const kernel_term *term) {
    (void)term;
    return 1;
}

static const double *features(const basis_plan *plan, const double *point, double *buffer) {
    (void)point;
    buffer[0] = plan->term->values[0];
    return buffer;
}

static const char *feature_name(const feature_namer *job, long long feature) {
    return name_multiple(job, job->plan.term->values[feature], "1");
}

static kernel_partials partials(const kernel_term *term, kernel_pair pair) {
    (void)pair;
    return (kernel_partials){.by_parameter = {term->kind ? 2 * term->values[0] : 1}};
}

static mercer_status steps(step_list *list, const basis_plan *plan) {
    export_step *one = NULL;
    TRY(steps_add(list, STEP_POLYNOMIALS, "the constant 1", 1, &one));
    return steps_add_formula(list, plan->term, "c * x", NULL);
}

const kernel_kind constant_kind = {
    .name = "constant",
    .parameters = {{"c", 1, ANY_NUMBER}},
    .traits = TRAITS_OF_DISTANCE | TRAIT_SMOOTH | TRAIT_FEATURES | TRAIT_FORMAT_1,
    .value = value,
    .partials = partials,
    .dimension = dimension,
    .features = features,
    .feature_name = feature_name,
    .formula = "c * c",
    .steps = steps,
};

const kernel_kind factor_kind = {
    .parameters = {{"factor", 1, POSITIVE}},
    .traits = TRAITS_OF_DISTANCE | TRAIT_SMOOTH | TRAIT_FORMAT_1,
    .value = value,
    .partials = partials,
    .formula = "factor",
};

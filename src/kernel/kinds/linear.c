/* x.z, whose features are the inputs. It also evaluates every map, on that map's features. */
#include "kernel/steps.h"

static kernel_value value(const kernel_term *term, kernel_pair pair) {
    (void)term;
    return (kernel_value){pair.measure, 1};
}

static kernel_rounding rounding(const kernel_term *term, kernel_extent extent) {
    (void)term;
    return (kernel_rounding){extent.dot, extent.growth * extent.dot};
}

static int64_t dimension(const kernel_term *term) {
    return term->inputs;
}

static const double *features(const basis_plan *plan, const double *point, double *buffer) {
    (void)plan, (void)buffer;
    return point;
}

static const char *feature_name(const feature_namer *job, long long feature) {
    return pool_text(job->context, job->owner, job->inputs[feature]);
}

static mercer_status steps(step_list *list, const basis_plan *plan) {
    export_step *step = NULL;
    return steps_add(list, STEP_PICK, "linear", plan->count, &step);
}

const kernel_kind linear_kind = {
    .name = "linear",
    .traits = TRAITS_OF_MAP | TRAIT_SUITS_SCALING | TRAIT_FORMAT_1,
    .measure = MEASURES_DOT,
    .value = value,
    .rounding = rounding,
    .dimension = dimension,
    .features = features,
    .feature_name = feature_name,
    .formula = "measure",
    .steps = steps,
};

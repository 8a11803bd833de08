/* The map to all monomials up to a degree. With bias=0 it leaves out the constant. */
#include "kernel/basis.h"

static int skipped(const kernel_term *term) {
    return term->values[1] == 0;
}

static int64_t dimension(const kernel_term *term) {
    const int64_t count = monomials_count(term);
    return count < INT64_MAX ? count - skipped(term) : count;
}

static const double *features(const basis_plan *plan, const double *point, double *buffer) {
    return monomials_evaluate(plan, point, buffer) + skipped(plan->term);
}

static const char *feature_name(const feature_namer *job, long long feature) {
    return monomial_name(job, feature + skipped(job->plan.term));
}

static mercer_status steps(step_list *list, const basis_plan *plan) {
    basis_plan whole = *plan;
    whole.count += skipped(plan->term);
    TRY(monomials_steps(list, &whole));
    export_step *rest = NULL;
    TRY(skipped(plan->term) ? steps_add(list, STEP_PICK, "all but the constant", plan->count, &rest)
                            : MERCER_OK);
    for (int32_t i = 0; rest && i < rest->outputs; i++) {
        rest->picks[i] = i + 1;
    }
    return MERCER_OK;
}

const kernel_kind monomials_kind = {
    .name = "monomials",
    .parameters = {{"degree", NAN, ANY_DEGREE}, {"bias", 1, WHOLE(0, 1)}},
    .traits = TRAITS_OF_MAP | TRAIT_FORMAT_1,
    .dimension = dimension,
    .advice = MONOMIALS_ADVICE,
    .prepare = monomials_list,
    .features = features,
    .feature_name = feature_name,
    .steps = steps,
};

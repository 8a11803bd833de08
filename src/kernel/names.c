/* Names for the features of a map. */
#include "base/number.h"
#include "kernel/basis.h"
#include "kernel/transform.h"

#include <string.h>

typedef struct namer {
    mercer_context *context;
    pool *owner;
    const char *const *inputs;
    const char **names;
} namer;

static const char *join_factors(const namer *job, const char *left, const char *right) {
    if (!left || strcmp(right, "1") == 0) {
        return left;
    }
    return pool_format(job->context, job->owner, "%s*%s", left, right);
}

static mercer_status multiply_name(const namer *job, int64_t feature, double factor) {
    if (factor != 1) {
        const char *number = pool_text(job->context, job->owner, number_format(factor).text);
        REQUIRE_MEMORY(job->names[feature] = join_factors(job, number, job->names[feature]));
    }
    return MERCER_OK;
}

static const char *name_monomial(const namer *job, const basis_plan *plan, int64_t feature) {
    const monomial *own = &plan->monomials[feature + plan->skipped];
    if (own->power == 0) {
        return "1";
    }
    const char *input = job->inputs[own->input];
    const char *power = own->power > 1
                            ? pool_format(job->context, job->owner, "%s^%d", input, (int)own->power)
                            : pool_text(job->context, job->owner, input);
    return own->rest ? join_factors(job, power, job->names[own->rest - plan->skipped]) : power;
}

static const char *name_feature(const namer *job, const basis_plan *plan, long long feature) {
    mercer_context *context = job->context;
    if (plan->monomials) {
        return name_monomial(job, plan, feature);
    }
    if (plan->kind == BASIS_LINEAR) {
        return pool_text(context, job->owner, job->inputs[feature]);
    }
    if (plan->kind == BASIS_RFF || plan->kind == BASIS_RELU) {
        return pool_format(context, job->owner, "%s%lld", plan->term->form->name, feature + 1);
    }
    if (feature == 0) {
        return "1";
    }
    if (plan->kind == BASIS_LEGENDRE) {
        return pool_format(context, job->owner, "legendre%lld(%s)", feature, job->inputs[0]);
    }
    return pool_format(context, job->owner, "%s%lld(%s)", feature % 2 ? "cos" : "sin",
                       (feature + 1) / 2, job->inputs[0]);
}

static mercer_status name_basis(const namer *job, const basis_plan *plan) {
    for (int64_t i = 0; i < plan->count; i++) {
        REQUIRE_MEMORY(job->names[i] = name_feature(job, plan, i));
    }
    /* A weighted monomial shows its weight, or the name would claim another function. */
    for (int64_t i = 0; plan->monomials && plan->factors && i < plan->count; i++) {
        TRY(multiply_name(job, i, plan->factors[i]));
    }
    return MERCER_OK;
}

static mercer_status name_transformed(const namer *job, const map_transform *step, int64_t count) {
    for (int64_t i = 0; step->kind != TRANSFORM_FIRST && i < count; i++) {
        if (step->kind == TRANSFORM_SCALE) {
            TRY(multiply_name(job, i, scale_factor(step, i)));
        } else {
            REQUIRE_MEMORY(job->names[i] =
                               pool_format(job->context, job->owner, "%s%lld",
                                           TRANSFORM_FORMS[step->kind].name, (long long)i + 1));
        }
    }
    return MERCER_OK;
}

mercer_status kernel_feature_names(mercer_context *context, pool *owner,
                                   const kernel_function *kernel, const char *const *input_names,
                                   const char ***names) {
    const kernel_term *term = last_term(kernel);
    TRY(basis_admit(context, term, kernel->inputs));
    const transform_plan steps = transform_prepare(term->map, kernel_dimension(kernel));
    namer job = {context, owner, input_names, NULL};
    ALLOCATE(context, owner, job.names, steps.widest);
    basis_plan plan;
    TRY(basis_prepare(context, owner, term, kernel->inputs, steps.needed[0], &plan));
    TRY(name_basis(&job, &plan));
    for (int i = 0; i < steps.count; i++) {
        TRY(name_transformed(&job, &steps.transforms[i], steps.needed[i + 1]));
    }
    *names = job.names;
    return MERCER_OK;
}

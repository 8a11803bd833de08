/* Names for the features of a map. */
#include "base/number.h"
#include "kernel/map.h"

#include <string.h>

const char *name_multiple(const feature_namer *job, double factor, const char *name) {
    if (!name || factor == 1) {
        return name;
    }
    return pool_format(job->context, job->owner, strcmp(name, "1") != 0 ? "%s*%s" : "%s",
                       number_format(factor).text, name);
}

mercer_status kernel_feature_names(mercer_context *context, pool *owner,
                                   const kernel_function *kernel, const char *const *input_names,
                                   const char ***names) {
    const kernel_term *term = last_term(kernel);
    TRY(basis_admit(context, term));
    const kernel_kind *kind = term->kind;
    feature_namer job = {context, owner, .inputs = input_names};
    TRY(basis_prepare(context, owner, term, &job.plan));
    TRY(term->view ? view_names(&job, kernel->inputs) : MERCER_OK);
    ALLOCATE(context, owner, *names, map_widest(&job.plan));
    for (long long i = 0; i < job.plan.count; i++) {
        REQUIRE_MEMORY((*names)[i] = kind->feature_name ? kind->feature_name(&job, i)
                                                        : pool_format(context, owner, "%s%lld",
                                                                      kind->name, i + 1));
    }
    for (int t = 0; term->map && t < term->map->transform_count; t++) {
        const map_transform *step = &term->map->transforms[t];
        for (long long i = 0; step->kind != TRANSFORM_FIRST && i < step->needed; i++) {
            REQUIRE_MEMORY((*names)[i] =
                               step->kind == TRANSFORM_SCALE
                                   ? name_multiple(&job, scale_factor(step, i), (*names)[i])
                                   : pool_format(context, owner, "%s%lld",
                                                 TRANSFORM_FORMS[step->kind]->name, i + 1));
        }
    }
    return MERCER_OK;
}

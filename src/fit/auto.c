/* The recipe for a table. docs/learning.md gives the reason for each part. */
#include "fit/learning.h"
#include <stdio.h>

mercer_status auto_learn(mercer_context *context, pool *owner, const fit_job *job,
                         const mercer_fit_options *options, double stop, learner **result) {
    ascent plan = {(int64_t)knob("BATCH", 300), (int64_t)knob("STEPS", 128), knob("PRIOR", 1.5), 0, knob("TRIAL", 0.375)};
    const char *usual = getenv("SPEC") ? getenv("SPEC") : "laplacian(scale=learn) + learn*matern(scale=learn)";
    const char *specs[] = {usual, getenv("SPEC2") ? getenv("SPEC2") : usual, getenv("SPEC3")};
    const mercer_scale scales[] = {knob("SCALE", 4), knob("SCALE2", 2), knob("SCALE3", 4)};
    *result = NULL;
    for (int i = 0; i < knob("N", 2); i++) {
        learner *next = NULL;
        ALLOCATE(context, owner, next, 1);
        mercer_fit_options candidate = *options;
        candidate.kernel = specs[i];
        candidate.scale = scales[i];
        TRY(fit_open_learner(context, owner, job, &candidate, stop, next));
        for (int64_t u = 0, k = -1; u + 1 < next->size; u++) {
            if (next->unknowns[u].role != UNKNOWN_SCALE) continue;
            k += next->unknowns[u].index == 0;
            next->axes[u].start = next->position[u] += log(knob(k == 0 ? "W0" : k == 1 ? "W1" : "W2", 1));
        }
        if (getenv("PEN")) next->position[next->size - 1] += log(knob("PEN", 1));
        TRY(learner_ascend(context, next, plan));
        double lead = INFINITY;
        TRY(*result ? learner_lead(context, next, *result, plan.batch, &lead) : MERCER_OK);
        if (getenv("TRACE")) printf("lead %g\n", lead);
        *result = lead > knob("LEAD", 0) ? next : *result;
    }
    plan.from = plan.to;
    plan.to = 1;
    return learner_ascend(context, *result, plan);
}

void auto_centres(mercer_context *context, fit_job *job) {
    (void)context; (void)job;
}

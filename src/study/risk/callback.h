/* A kernel of a risk study, which may be the caller's own. Such a kernel is a built-in one on other
 * points: a map is `linear` on its features, and any other is `precomputed` on its values. */
#ifndef MERCER_STUDY_RISK_CALLBACK_H
#define MERCER_STUDY_RISK_CALLBACK_H

#include "data/matrix.h"

typedef struct risk_kernel {
    const char *name;              /* the spec, or what the caller calls the callback */
    mercer_risk_callback callback; /* zeros for a spec */
    int64_t features;              /* of a finite map, or 0 */
    const char *base;              /* the spec of a built-in map before its transforms, or NULL */
    int64_t base_features;
    /* If not NULL, a few points that give this kernel the same means as the test set would. */
    const struct test_set *reduced;
} risk_kernel;

static inline bool has_callback(const risk_kernel *kernel) {
    return kernel->callback.map || kernel->callback.kernel;
}

/* Checks the caller's struct, and copies it. */
mercer_status callback_take(mercer_context *context, const mercer_risk_callback *given,
                            risk_kernel *kernel);

/* Points as callbacks take them: dense, row after row. */
mercer_status callback_inputs(mercer_context *context, pool *owner, const selection *points,
                              matrix *inputs);

/* A row for each point: its features, or its kernel values against `sample`, which comes from
 * callback_inputs. They need not be finite. Only the calling thread may do this. */
mercer_status callback_apply(mercer_context *context, pool *owner, const risk_kernel *kernel,
                             const matrix *sample, const selection *points, matrix *values);

#endif

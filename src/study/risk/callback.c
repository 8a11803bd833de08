#include "study/risk/callback.h"

#include "base/sized.h"
#include "kernel/kernel.h"

mercer_status callback_take(mercer_context *context, const mercer_risk_callback *given,
                            risk_kernel *kernel) {
    mercer_risk_callback *own = &kernel->callback;
    own->size = sizeof *own;
    TRY(read_sized(context, "mercer_risk_callback", own, given));
    if (!own->map == !own->kernel) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the callback for %.200s must set exactly one of map and kernel", kernel->name);
    }
    if (own->map && (own->feature_count < 1 || own->feature_count > KERNEL_MOST_FEATURES)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "%.200s must have from 1 to %d features, not %lld", kernel->name,
                    KERNEL_MOST_FEATURES, (long long)own->feature_count);
    }
    kernel->features = own->map ? own->feature_count : 0;
    return MERCER_OK;
}

mercer_status callback_inputs(mercer_context *context, pool *owner, const selection *points,
                              matrix *inputs) {
    const int64_t width = points->points->columns;
    double *values = NULL;
    ALLOCATE_RAW(context, owner, values, checked_product(points->count, width));
    for (int64_t i = 0; i < points->count; i++) {
        matrix_expand_row(points->points, selected_row(points, i), values + i * width);
    }
    *inputs = (matrix){points->count, width, .values = values};
    return MERCER_OK;
}

mercer_status callback_apply(mercer_context *context, pool *owner, const risk_kernel *kernel,
                             const matrix *sample, const selection *points, matrix *values) {
    SCRATCH(scratch);
    const mercer_risk_callback *own = &kernel->callback;
    const int64_t width = own->map ? own->feature_count : sample->rows;
    matrix inputs;
    double *written = NULL;
    TRY(callback_inputs(context, scratch, points, &inputs));
    ALLOCATE(context, owner, written, checked_product(inputs.rows, width));
    *values = (matrix){inputs.rows, width, .values = written};
    if (!(own->map ? own->map(own->user, inputs.rows, inputs.values, written)
                   : own->kernel(own->user, inputs.rows, inputs.values, width, sample->values,
                                 written))) {
        return FAIL(context, MERCER_CANCELLED, "cancelled by the callback for %.200s",
                    kernel->name);
    }
    return context_poll(context);
}

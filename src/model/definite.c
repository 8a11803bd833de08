#include "model/definite.h"

#include "linalg/linalg.h"

#include <math.h>

mercer_status definite_test_sample(mercer_context *context, double *values, int64_t n,
                                   bool *indefinite) {
    double trace = 0;
    for (int64_t i = 0; i < n; i++) {
        trace += fabs(values[i * n + i]);
    }
    for (int64_t i = 0; i < n; i++) {
        values[i * n + i] += KERNEL_MATRIX_NOISE * trace;
    }
    cholesky_outcome outcome = CHOLESKY_DONE;
    TRY(linalg_cholesky(context, dense_of(values, n, n), &outcome));
    *indefinite |= outcome == CHOLESKY_INDEFINITE && isnormal(trace);
    return MERCER_OK;
}

static mercer_status test_kernel(mercer_context *context, pool *scratch, const gram_operator *gram,
                                 const selection *points, bool *indefinite) {
    const int64_t affordable = (int64_t)sqrt((double)context->options.memory / sizeof(double) / 4);
    const int64_t n = MIN(points->count, MIN(DEFINITE_SAMPLE, affordable));
    int64_t *rows = NULL;
    double *values = NULL;
    ALLOCATE_RAW(context, scratch, rows, n);
    ALLOCATE_RAW(context, scratch, values, n * n);
    for (int64_t i = 0; i < n; i++) {
        rows[i] = selected_row(points, i * points->count / n);
    }
    const selection sample = {points->points, rows, n, 0};
    TRY(gram_block(context, gram, &sample, &(gram_queries){.chosen = sample}, values, n));
    return definite_test_sample(context, values, n, indefinite);
}

mercer_status definite_test_kernel(mercer_context *context, const gram_operator *gram,
                                   const selection *points, bool *indefinite) {
    SCRATCH(scratch);
    /* Other ranks may hold other rows, or may not be making this test. */
    const bool together = context->together;
    context->together = false;
    const mercer_status status = test_kernel(context, scratch, gram, points, indefinite);
    context->together = together;
    return status;
}

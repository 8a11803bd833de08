/* Kernel matrices for callers. */
#include "model/space.h"

#include <math.h>
#include <string.h>

mercer_status mercer_gram_bands(mercer_context *context, const char *spec, const mercer_data *data,
                                const mercer_data *other, mercer_band_receiver receive,
                                void *user) {
    context_begin(context);
    SCRATCH(scratch);
    space known;
    TRY(data_check(context, data));
    TRY(space_learn(context, scratch, scratch, spec ? spec : "rbf", MERCER_SCALE_NONE, data, NULL,
                    0, &known));
    if (kernel_is_precomputed(&known.kernel)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "precomputed data is a kernel matrix already; name a kernel to compute");
    }
    context_note(context, "kernel: %s", known.kernel.spec);
    matrix queries = known.lifted;
    if (other) {
        matrix points;
        TRY(space_place(context, scratch, &known, other, &points));
        TRY(kernel_lift(context, scratch, &known.kernel, &points, &queries));
    }
    TRY(context_stage(context, "kernel values"));
    /* The operator writes a row for each source, and only queries carry unseen columns. */
    const int64_t step = band_rows(context, queries.rows, data->rows);
    const selection sources = select_all(&known.lifted);
    double *band = NULL;
    double *values = NULL;
    ALLOCATE_RAW(context, scratch, band, data->rows * step);
    ALLOCATE_RAW(context, scratch, values, data->rows * step);
    for (int64_t first = 0; first < queries.rows; first += step) {
        const int64_t count = MIN(step, queries.rows - first);
        TRY(gram_block(context, known.gram, &sources,
                       &(gram_queries){.chosen = {&queries, NULL, count, first}}, band, count));
        for (int64_t at = 0; at < count * data->rows; at++) {
            const double value = band[at % data->rows * count + at / data->rows];
            if (!isfinite(value)) {
                return FAIL(context, MERCER_ERROR_NUMERIC, "the kernel overflows at row %lld",
                            (long long)(first + at / data->rows) + 1);
            }
            values[at] = value;
        }
        const mercer_matrix view = {sizeof view, count, data->rows, NULL, values};
        TRY(band_deliver(context, receive, user, &view));
        TRY(context_progress(context, (double)first / (double)queries.rows));
    }
    return MERCER_OK;
}

static bool append_band(void *user, const mercer_matrix *band) {
    double **next = user;
    *next = mempcpy(*next, band->values, (size_t)(band->rows * band->columns) * sizeof **next);
    return true;
}

mercer_status mercer_gram(mercer_context *context, const char *spec, const mercer_data *data,
                          const mercer_data *other, double *values) {
    return mercer_gram_bands(context, spec, data, other, append_band, &values);
}

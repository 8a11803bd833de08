/* Checks that given numbers can be a kernel matrix. */
#include "base/number.h"
#include "model/definite.h"
#include "model/space.h"

#include <math.h>

enum { BLOCK = 64 };

static double cell(const matrix *values, int64_t i, int64_t j) {
    return matrix_value(values, matrix_start(values, i) + j);
}

/* Block by block, so that reading down the columns stays in the cache. */
static mercer_status check_block(mercer_context *context, const matrix *values, const double *roots,
                                 int64_t top, int64_t left, bool *indefinite) {
    for (int64_t i = top; i < MIN(top + BLOCK, values->rows); i++) {
        for (int64_t j = MAX(left, i + 1); j < MIN(left + BLOCK, values->rows); j++) {
            const double upper = cell(values, i, j);
            const double lower = cell(values, j, i);
            const double bound = roots[i] * roots[j];
            if (fabs(upper - lower) > KERNEL_MATRIX_NOISE * MAX(bound, fabs(upper))) {
                return FAIL(context, MERCER_ERROR_INPUT,
                            "the precomputed kernel is not symmetric: row %lld, column %lld holds "
                            "%s, but row %lld, column %lld holds %s",
                            (long long)i + 1, (long long)j + 1, number_format(upper).text,
                            (long long)j + 1, (long long)i + 1, number_format(lower).text);
            }
            *indefinite |= fabs(upper) > (1 + 100 * KERNEL_MATRIX_NOISE) * bound;
        }
    }
    return context_poll(context);
}

static mercer_status test_sample(mercer_context *context, pool *scratch, const matrix *values,
                                 bool *indefinite) {
    const int64_t n = MIN(values->rows, DEFINITE_SAMPLE);
    double *sample = NULL;
    ALLOCATE_RAW(context, scratch, sample, n * n);
    for (int64_t at = 0; at < n * n; at++) {
        sample[at] = cell(values, at / n * values->rows / n, at % n * values->rows / n);
    }
    return definite_test_sample(context, sample, n, indefinite);
}

mercer_status check_precomputed(mercer_context *context, const matrix *values) {
    if (values->rows != values->columns) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "a precomputed kernel needs a column for each row, but the data has %lld rows "
                    "and %lld input columns",
                    (long long)values->rows, (long long)values->columns);
    }
    SCRATCH(scratch);
    const int64_t n = values->rows;
    double *roots = NULL;
    ALLOCATE_RAW(context, scratch, roots, n);
    bool indefinite = false;
    for (int64_t i = 0; i < n; i++) {
        roots[i] = sqrt(fabs(cell(values, i, i)));
        indefinite |= cell(values, i, i) < 0;
    }
    for (int64_t top = 0; top < n; top += BLOCK) {
        for (int64_t left = top; left < n; left += BLOCK) {
            TRY(check_block(context, values, roots, top, left, &indefinite));
        }
    }
    TRY(test_sample(context, scratch, values, &indefinite));
    if (indefinite) {
        context_warn(context, MERCER_WARNING_MODEL,
                     "the precomputed kernel is indefinite, so the fit may be only a "
                     "stationary point; check that it holds similarities, not distances");
    }
    return MERCER_OK;
}

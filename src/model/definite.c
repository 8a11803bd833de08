/* Checks that numbers can be a kernel matrix: symmetric, and not plainly indefinite. */
#include "base/number.h"
#include "model/space.h"

#include <math.h>

/* Matrices come rounded to float32 or to a few digits: this share of their size is noise. */
static const double KERNEL_MATRIX_NOISE = 1e-5;
/* Up to this share, an asymmetry is taken for the error of a rough computation, and averaged out.
 */
static const double MOST_ASYMMETRY = 1e-2;
enum { SAMPLE = 500, BLOCK = 64 };

/* Tries a Cholesky factorisation of the n by n kernel values of a sample, which it overwrites. */
static mercer_status test_sample(mercer_context *context, double *values, int64_t n,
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

static mercer_status test_kernel(mercer_context *context, const gram_operator *gram,
                                 const selection *points, bool *indefinite) {
    SCRATCH(scratch);
    const int64_t affordable = (int64_t)sqrt((double)context->options.memory / sizeof(double) / 4);
    const int64_t n = MIN(points->count, MIN(SAMPLE, affordable));
    int64_t *rows = NULL;
    double *values = NULL;
    ALLOCATE_RAW(context, scratch, rows, n);
    ALLOCATE_RAW(context, scratch, values, n * n);
    for (int64_t i = 0; i < n; i++) {
        rows[i] = selected_row(points, i * points->count / n);
    }
    const selection sample = {points->points, rows, n, 0};
    TRY(gram_block(context, gram, &sample, &(gram_queries){.chosen = sample}, values, n));
    return test_sample(context, values, n, indefinite);
}

mercer_status definite_test_kernel(mercer_context *context, const gram_operator *gram,
                                   const selection *points, bool *indefinite) {
    /* Other ranks may hold other rows, or may not be making this test. */
    const bool together = context->together;
    context->together = false;
    const mercer_status status = test_kernel(context, gram, points, indefinite);
    context->together = together;
    return status;
}

static double cell(const matrix *values, int64_t i, int64_t j) {
    return matrix_value(values, matrix_start(values, i) + j);
}

typedef struct findings {
    double asymmetry; /* the largest that is more than noise, as a share of the values' size */
    bool indefinite;
} findings;

/* Block by block, so that reading down the columns stays in the cache. */
static mercer_status check_block(mercer_context *context, const matrix *values, const double *roots,
                                 int64_t top, int64_t left, findings *found) {
    for (int64_t i = top; i < MIN(top + BLOCK, values->rows); i++) {
        for (int64_t j = MAX(left, i + 1); j < MIN(left + BLOCK, values->rows); j++) {
            const double upper = cell(values, i, j);
            const double lower = cell(values, j, i);
            const double bound = roots[i] * roots[j];
            const double size = MAX(bound, fabs(upper));
            if (fabs(upper - lower) > MOST_ASYMMETRY * size) {
                return FAIL(context, MERCER_ERROR_INPUT,
                            "the precomputed kernel is not symmetric: row %lld, column %lld holds "
                            "%s, but row %lld, column %lld holds %s; if that is meant, give its "
                            "mean with its transpose, (K + K.T) / 2",
                            (long long)i + 1, (long long)j + 1, number_format(upper).text,
                            (long long)j + 1, (long long)i + 1, number_format(lower).text);
            }
            if (fabs(upper - lower) > KERNEL_MATRIX_NOISE * size) {
                found->asymmetry = fmax(found->asymmetry, fabs(upper - lower) / size);
            }
            found->indefinite |= fabs(upper + lower) / 2 > (1 + 100 * KERNEL_MATRIX_NOISE) * bound;
        }
    }
    return context_poll(context);
}

static mercer_status symmetrise(mercer_context *context, pool *owner, matrix *values) {
    const int64_t n = values->rows;
    TRY(memory_admit(context, (double)n * (double)n * sizeof(double),
                     "making the precomputed kernel symmetric", "give (K + K.T) / 2 in its place"));
    double *means = NULL;
    ALLOCATE_RAW(context, owner, means, n * n);
    for (int64_t left = 0; left < n; left += BLOCK) {
        for (int64_t i = 0; i < n; i++) {
            for (int64_t j = left; j < MIN(left + BLOCK, n); j++) {
                means[i * n + j] = cell(values, i, j) / 2 + cell(values, j, i) / 2;
            }
        }
        TRY(context_poll(context));
    }
    *values = (matrix){n, n, .values = means};
    return MERCER_OK;
}

mercer_status admit_precomputed(mercer_context *context, pool *owner, matrix *values) {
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
    findings found = {0};
    for (int64_t i = 0; i < n; i++) {
        roots[i] = sqrt(fabs(cell(values, i, i)));
        found.indefinite |= cell(values, i, i) < 0;
    }
    for (int64_t top = 0; top < n; top += BLOCK) {
        for (int64_t left = top; left < n; left += BLOCK) {
            TRY(check_block(context, values, roots, top, left, &found));
        }
    }
    if (found.asymmetry > 0) {
        TRY(symmetrise(context, owner, values));
        context_note(context,
                     "the precomputed kernel is asymmetric by up to %.2g of its size, so its mean "
                     "with its transpose is used",
                     found.asymmetry);
    }
    const int64_t size = MIN(n, SAMPLE);
    double *sample = NULL;
    ALLOCATE_RAW(context, scratch, sample, size * size);
    for (int64_t at = 0; at < size * size; at++) {
        sample[at] = cell(values, at / size * n / size, at % size * n / size);
    }
    TRY(test_sample(context, sample, size, &found.indefinite));
    if (found.indefinite) {
        context_warn(context, MERCER_WARNING_MODEL,
                     "the precomputed kernel is indefinite, so the fit may be only a "
                     "stationary point; check that it holds similarities, not distances");
    }
    return MERCER_OK;
}

#include "solver/direct/precisions.h"

#include <math.h>

enum { BAND = 256 };
/* Rounding moves P_ii by a share of about A_ii P_ii roundoffs, times a few. */
static const double LARGEST_SINGLE_PRODUCT = 1e4;

/* Cholesky's factorisation in either precision. The corners are small, and go through float64. */
static mercer_status factorise(mercer_context *context, dense a, bool *done) {
    SCRATCH(scratch);
    dense room;
    TRY(dense_allocate(context, scratch, BAND, BAND, false, &room));
    *done = true;
    for (int64_t first = 0; *done && first < a.rows; first += BAND) {
        const int64_t width = MIN(BAND, a.rows - first);
        const int64_t rest = a.rows - first;
        const dense own = dense_part(a, first, first, width, width);
        const dense corner = dense_part(room, 0, 0, width, width);
        TRY(linalg_multiply(context, -1, dense_part(a, first, 0, rest, first),
                            dense_transpose(dense_part(a, first, 0, width, first)), 1,
                            dense_part(a, first, first, rest, width)));
        dense_copy(own, corner);
        cholesky_outcome outcome = CHOLESKY_INDEFINITE;
        mercer_context quiet = context_worker(context);
        TRY(context_join(context, &quiet, linalg_cholesky(&quiet, corner, &outcome)));
        dense_copy(corner, own);
        *done = outcome == CHOLESKY_DONE && !context_expired(context);
        TRY(*done ? linalg_solve_triangle(context, own,
                                          dense_part(a, first + width, first, rest - width, width))
                  : MERCER_OK);
        TRY(context_progress(context, (double)first / (double)a.rows));
    }
    return MERCER_OK;
}

static double squared_row(dense a, int64_t row) {
    double sum = 0;
    for (int64_t j = 0; j < a.columns; j++) {
        sum += dense_get(a, row, j) * dense_get(a, row, j);
    }
    return sum;
}

/* inverse(A)_ii is the squared norm of column i of inverse(L), which is zero above row i. */
static mercer_status invert_corner(mercer_context *context, dense corner, double *diagonal) {
    SCRATCH(scratch);
    dense room;
    TRY(dense_allocate(context, scratch, BAND, corner.rows, corner.single, &room));
    for (int64_t first = 0; first < corner.rows; first += BAND) {
        const int64_t rest = corner.rows - first;
        const dense band = dense_part(room, 0, 0, MIN(BAND, rest), rest);
        for (int64_t i = 0; i < band.rows; i++) {
            for (int64_t j = 0; j < rest; j++) {
                dense_set(band, i, j, i == j);
            }
        }
        TRY(linalg_solve_triangle(context, dense_part(corner, first, first, rest, rest), band));
        for (int64_t i = 0; i < band.rows; i++) {
            diagonal[first + i] = squared_row(band, i);
        }
    }
    return MERCER_OK;
}

/* Takes v_i^2 / 1'v from each entry, where A v = 1. */
static mercer_status allow_for_intercept(mercer_context *context, dense factor,
                                         const precisions *job) {
    SCRATCH(scratch);
    dense level;
    TRY(dense_allocate(context, scratch, 1, factor.rows, factor.single, &level));
    for (int64_t i = 0; i < factor.rows; i++) {
        dense_set(level, 0, i, 1);
    }
    TRY(linalg_solve_triangle(context, factor, level));
    const double total = squared_row(level, 0);
    TRY(linalg_solve_triangle(context, dense_transpose(factor), level));
    for (int64_t i = 0; i < job->count; i++) {
        job->diagonal[i] -= pow(dense_get(level, 0, factor.rows - job->count + i), 2) / total;
    }
    return MERCER_OK;
}

static mercer_status attempt(mercer_context *context, const gram_operator *gram, precisions *job) {
    SCRATCH(scratch);
    const int64_t n = job->points.count;
    const int64_t first = n - job->count;
    dense a;
    double *own = NULL;
    ALLOCATE_RAW(context, scratch, own, n);
    TRY(gram_triangle(context, scratch, gram, &job->points, &a));
    for (int64_t i = 0; a.values && i < n; i++) {
        own[i] = dense_get(a, i, i) + job->variances[i];
        for (int64_t j = i; j < MIN(round_up(i + 1, BAND), n); j++) {
            dense_set(a, i, j, j == i ? own[i] : 0); /* the rest of a corner is read too */
        }
    }
    TRY(a.values ? factorise(context, a, &job->found) : MERCER_OK);
    if (!job->found) {
        return MERCER_OK;
    }
    TRY(invert_corner(context, dense_part(a, first, first, job->count, job->count), job->diagonal));
    TRY(job->intercept ? allow_for_intercept(context, a, job) : MERCER_OK);
    for (int64_t i = 0; i < job->count; i++) {
        const double product = own[first + i] * job->diagonal[i];
        job->found &= product > 0 && product < (a.single ? LARGEST_SINGLE_PRODUCT : INFINITY);
    }
    return MERCER_OK;
}

mercer_status precisions_find(mercer_context *context, precisions *job) {
    job->found = false;
    TRY(gram_single(job->gram) ? attempt(context, gram_single(job->gram), job) : MERCER_OK);
    return job->found || context_expired(context) ? MERCER_OK : attempt(context, job->gram, job);
}

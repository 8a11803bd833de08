/* Cholesky's factorisation, and solves with its triangle. */
#include "base/team.h"
#include "linalg/blas.h"
#include "linalg/grid.h"

enum { BAND = 256 };

typedef struct solve {
    dense l, rows;
    int64_t parts;
} solve;

static void solve_part(void *argument, int64_t part) {
    const solve *job = argument;
    const span own = grid_part(job->rows.rows, job->parts, part);
    blas_solve_triangle(job->l, dense_part(job->rows, own.first, 0, own.count, job->rows.columns));
}

mercer_status linalg_solve_triangle(mercer_context *context, dense l, dense rows) {
    if (l.rows == 0 || rows.rows == 0) {
        return MERCER_OK;
    }
    TRY(blas_prepare(context));
    const int64_t parts = grid_cut(rows.rows, l.rows, (l.rows + 1) / 2, CUT_ROWS).down;
    return team_for(context, parts, solve_part, &(solve){l, rows, parts});
}

mercer_status linalg_solve_cholesky(mercer_context *context, dense l, dense rows) {
    TRY(linalg_solve_triangle(context, l, rows));
    return linalg_solve_triangle(context, dense_transpose(l), rows);
}

/* A band of columns at a time, so that it can report progress and stop. */
mercer_status linalg_cholesky(mercer_context *context, dense a, cholesky_outcome *outcome) {
    const int64_t n = a.rows;
    *outcome = CHOLESKY_DONE;
    for (int64_t first = 0; first < n && *outcome == CHOLESKY_DONE; first += BAND) {
        const int64_t width = MIN(BAND, n - first);
        const dense corner = dense_part(a, first, first, width, width);
        TRY(linalg_multiply(context, -1, dense_part(a, first, 0, n - first, first),
                            dense_transpose(dense_part(a, first, 0, width, first)), 1,
                            dense_part(a, first, first, n - first, width)));
        if (!blas_cholesky(corner)) {
            *outcome = CHOLESKY_INDEFINITE;
        } else if (first + width < n) {
            TRY(linalg_solve_triangle(
                context, corner, dense_part(a, first + width, first, n - first - width, width)));
            *outcome = context_expired(context) ? CHOLESKY_OUT_OF_TIME : CHOLESKY_DONE;
        }
        const double share = (double)(first + width) / (double)n;
        TRY(context_progress(context, share * share * (3 - 2 * share)));
    }
    return MERCER_OK;
}

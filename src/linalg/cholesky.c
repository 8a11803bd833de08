/* Cholesky's factorisation, and solves with its triangle. */
#include "base/team.h"
#include "linalg/blas.h"
#include "linalg/grid.h"
#include "linalg/slivers.h"

#include <string.h>

enum { BAND = 256, SMALLEST_HALVED = 48 };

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

typedef struct packed_solve {
    slivers packed;
    dense rows;
} packed_solve;

static void solve_lanes(void *argument, int64_t piece, dense workspace) {
    const packed_solve *job = argument;
    const int64_t first = piece * SLIVER_LANES;
    const int64_t count = MIN(SLIVER_LANES, job->rows.rows - first);
    const dense own = dense_transpose(dense_part(job->rows, first, 0, count, job->rows.columns));
    const dense x = dense_part(workspace, 0, 0, own.rows, count);
    memset(workspace.values, 0, (size_t)workspace.rows * PANEL_BYTES);
    dense_copy(own, x);
    slivers_solve(&job->packed, 0, workspace);
    dense_copy(x, own);
}

/* linalg_solve_triangle, but quicker for a small triangle, since it keeps a packed copy. */
static mercer_status solve_packed(mercer_context *context, dense l, dense rows) {
    RECYCLED_SCRATCH(context, scratch);
    packed_solve job = {.rows = rows};
    TRY(slivers_pack(context, scratch, l, &job.packed));
    return slivers_share(context, (sliver_work){round_up(rows.rows, SLIVER_LANES) / SLIVER_LANES,
                                                job.packed.order, SLIVER_LANES, solve_lanes, &job});
}

/* Takes from a square on the diagonal what the factor's columns to its left account for. */
static mercer_status update_corner(mercer_context *context, dense a, int64_t first, int64_t width) {
    return linalg_update_triangle(context, -1,
                                  dense_transpose(dense_part(a, first, 0, width, first)),
                                  (dense){0}, 1, dense_part(a, first, first, width, width));
}

/* By halves. NOLINTNEXTLINE(misc-no-recursion): at most log2(BAND / SMALLEST_HALVED) + 1 deep */
static mercer_status factorise_corner(mercer_context *context, dense a, bool *definite) {
    if (a.rows < SMALLEST_HALVED) {
        *definite = blas_cholesky(a);
        return MERCER_OK;
    }
    const int64_t rest = round_up(a.rows / 2 - SLIVER_LANES / 2 + 1, SLIVER_LANES);
    const int64_t half = a.rows - rest;
    const dense leading = dense_part(a, 0, 0, half, half);
    TRY(factorise_corner(context, leading, definite));
    if (!*definite) {
        return MERCER_OK;
    }
    TRY(solve_packed(context, leading, dense_part(a, half, 0, rest, half)));
    TRY(update_corner(context, a, half, rest));
    return factorise_corner(context, dense_part(a, half, half, rest, rest), definite);
}

/* A band of columns at a time, so that it can report progress and stop. */
mercer_status linalg_cholesky(mercer_context *context, dense a, cholesky_outcome *outcome) {
    const int64_t n = a.rows;
    *outcome = CHOLESKY_DONE;
    for (int64_t first = 0; first < n && *outcome == CHOLESKY_DONE; first += BAND) {
        const int64_t width = MIN(BAND, n - first);
        const int64_t end = first + width;
        const dense corner = dense_part(a, first, first, width, width);
        bool definite = false;
        TRY(first > 0 ? update_corner(context, a, first, width) : blas_prepare(context));
        TRY(factorise_corner(context, corner, &definite));
        if (!definite) {
            *outcome = CHOLESKY_INDEFINITE;
        } else if (end < n) {
            const dense below = dense_part(a, end, first, n - end, width);
            TRY(linalg_multiply(context, -1, dense_part(a, end, 0, n - end, first),
                                dense_transpose(dense_part(a, first, 0, width, first)), 1, below));
            TRY(solve_packed(context, corner, below));
            *outcome = context_expired(context) ? CHOLESKY_OUT_OF_TIME : CHOLESKY_DONE;
        }
        const double share = (double)end / (double)n;
        TRY(context_progress(context, share * share * (3 - 2 * share)));
    }
    return MERCER_OK;
}

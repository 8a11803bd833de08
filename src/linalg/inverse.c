/* The inverse of a matrix from its Cholesky factor: U = inverse(L'), and then U U'. In both steps a
 * band of rows is a piece, and nearly all its work is matrix products. */
#include "base/team.h"
#include "linalg/blas.h"

#include <string.h>

/* Narrow bands waste less on the zeros of a triangle, and wide ones repack less. */
enum { NARROWEST = 32, WIDEST = 128, BANDS = 8 };

typedef struct inversion {
    dense l, u;
    dense spare; /* a band wide */
    int64_t band;
} inversion;

static int64_t height_at(const inversion *job, int64_t first) {
    return MIN(job->band, job->l.rows - first);
}

static void invert_corner(void *argument, int64_t piece) {
    const inversion *job = argument;
    const int64_t first = piece * job->band;
    const int64_t height = height_at(job, first);
    const dense corner = dense_part(job->u, first, first, height, height);
    for (int64_t i = 0; i < height; i++) {
        memset(corner.values + i * corner.stride, 0, (size_t)height * sizeof(double));
        dense_set(corner, i, i, 1);
    }
    blas_solve_triangle(dense_part(job->l, first, first, height, height), corner);
}

static void invert_band(void *argument, int64_t piece) {
    const inversion *job = argument;
    const int64_t first = piece * job->band;
    const int64_t height = height_at(job, first);
    for (int64_t column = first + height; column < job->l.rows; column += job->band) {
        const int64_t width = height_at(job, column);
        const dense sums = dense_part(job->spare, first, 0, height, width);
        blas_multiply(1, dense_part(job->u, first, first, height, column - first),
                      dense_transpose(dense_part(job->l, column, first, width, column - first)), 0,
                      sums);
        blas_multiply(-1, sums, dense_part(job->u, column, column, width, width), 0,
                      dense_part(job->u, first, column, height, width));
    }
}

static void square_band(void *argument, int64_t piece) {
    const inversion *job = argument;
    const int64_t first = piece * job->band;
    const int64_t height = height_at(job, first);
    const int64_t depth = job->l.rows - first;
    blas_multiply(1, dense_part(job->u, first, first, height, depth),
                  dense_transpose(dense_part(job->u, 0, first, first + height, depth)), 0,
                  dense_part(job->l, first, 0, height, first + height));
}

mercer_status linalg_invert_cholesky(mercer_context *context, dense l) {
    RECYCLED_SCRATCH(context, scratch);
    const int64_t n = l.rows;
    inversion job = {l, .band = MIN(MAX(n / BANDS / 16 * 16, NARROWEST), WIDEST)};
    const int64_t pieces = (n + job.band - 1) / job.band;
    TRY(blas_prepare(context));
    TRY(dense_allocate(context, scratch, n, n, false, &job.u));
    TRY(dense_allocate(context, scratch, n, job.band, false, &job.spare));
    TRY(team_for(context, pieces, invert_corner, &job));
    TRY(team_for(context, pieces, invert_band, &job));
    return team_for(context, pieces, square_band, &job);
}

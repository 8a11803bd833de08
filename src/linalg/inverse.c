/* The inverse of a matrix from its Cholesky factor: Y = inverse(L), and then Y' Y. In both steps a
 * band of columns is a piece, which leaves out the zeros above it. */
#include "linalg/slivers.h"

#include <string.h>

/* Narrow bands waste less on the zeros of a triangle. Wide ones read it less often, which pays once
 * it has outgrown the cache. */
enum { NARROW = SLIVER_LANES, WIDE = 3 * SLIVER_LANES, MOST_ROWS_IN_CACHE = 1500 };

typedef struct inversion {
    dense l;
    slivers packed; /* L, and then also Y' */
} inversion;

typedef struct band {
    int64_t first, width;
    int64_t top; /* of the sliver that holds its first row */
} band;

static band band_at(const inversion *job, int64_t piece, int64_t width) {
    const int64_t first = piece * width;
    return (band){first, MIN(width, job->l.rows - first), first - first % TILE_ROW_STEP};
}

static void clear_from(dense a, int64_t row) {
    memset(a.values + row * a.stride, 0, (size_t)((a.rows - row) * a.stride) * sizeof(double));
}

/* Copies a band of Y from the workspace to the slivers, or back. */
static void exchange(const inversion *job, band own, dense y, bool back) {
    const int64_t end = MIN(own.first + y.columns, job->packed.order);
    for (int64_t row = own.top; row < end; row += TILE_ROW_STEP) {
        const dense sliver = slivers_upper(&job->packed, row);
        const int64_t from = MAX(row, own.first);
        const int64_t count = MIN(row + TILE_ROW_STEP, end) - from;
        const dense here = dense_part(y, row, from - own.first, sliver.rows, count);
        const dense there = dense_part(sliver, 0, from - row, sliver.rows, count);
        dense_copy(back ? there : here, back ? here : there);
    }
}

static void invert_band(void *argument, int64_t piece, dense y) {
    const inversion *job = argument;
    const band own = band_at(job, piece, y.columns);
    clear_from(y, own.top);
    for (int64_t j = 0; j < own.width; j++) {
        dense_set(y, own.first + j, j, 1);
    }
    slivers_solve(&job->packed, own.top, y);
    exchange(job, own, y, false);
}

static void square_band(void *argument, int64_t piece, dense workspace) {
    const inversion *job = argument;
    const int64_t order = job->packed.order;
    const band own = band_at(job, piece, workspace.columns);
    const dense y = dense_part(workspace, 0, 0, order, workspace.columns);
    const dense sums = dense_part(workspace, order, 0, order, workspace.columns);
    clear_from(y, own.top);
    clear_from(sums, own.top);
    exchange(job, own, y, true);
    slivers_multiply(&job->packed, own.top, y, sums);
    const int64_t height = job->l.rows - own.first;
    const dense found = dense_part(sums, own.first, 0, height, own.width);
    dense_copy(found, dense_part(job->l, own.first, own.first, height, own.width));
    dense_copy(dense_transpose(found), dense_part(job->l, own.first, own.first, own.width, height));
}

mercer_status linalg_invert_cholesky(mercer_context *context, dense l) {
    RECYCLED_SCRATCH(context, scratch);
    inversion job = {.l = l};
    TRY(slivers_pack(context, scratch, l, &job.packed));
    const int64_t order = job.packed.order;
    const int64_t width = l.rows > MOST_ROWS_IN_CACHE ? WIDE : NARROW;
    const int64_t pieces = (order + width - 1) / width;
    TRY(slivers_share(context, (sliver_work){pieces, order, width, invert_band, &job}));
    return slivers_share(
        context, (sliver_work){(l.rows + width - 1) / width, 2 * order, width, square_band, &job});
}

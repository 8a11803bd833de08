/* A triangle packed for the vector routine `eliminate`, and the work that threads share on it.
 *
 * OpenBLAS solves with a triangle at a quarter of the speed of its products, and repacks it for
 * every call. Here it is packed once, and right-hand sides lie across the lanes of a workspace. */
#ifndef MERCER_LINALG_SLIVERS_H
#define MERCER_LINALG_SLIVERS_H

#include "linalg/linalg.h"
#include "simd/tile.h"

/* A workspace's width is a multiple of this. */
enum { SLIVER_LANES = PANEL_BYTES / sizeof(double) };

/* The rows of a lower triangle, TILE_ROW_STEP to a sliver. Past its diagonal square, each sliver
 * has room for the same rows of an upper triangle. */
typedef struct slivers {
    double *values;
    int64_t order; /* padded to whole slivers */
    const tile_routines *routines;
} slivers;

mercer_status slivers_pack(mercer_context *context, pool *owner, dense l, slivers *result);

/* The transpose of the upper triangle's sliver that starts at `row`, from its diagonal onwards. */
dense slivers_upper(const slivers *packed, int64_t row);

/* Both take workspaces of `order` rows, and use only the rows and columns from `top`, which starts
 * a sliver. The first sets x = inverse(lower) x, and the second adds upper x to `sums`. */
void slivers_solve(const slivers *packed, int64_t top, dense x);
void slivers_multiply(const slivers *packed, int64_t top, dense x, dense sums);

typedef struct sliver_work {
    int64_t pieces, height, width; /* the last two are of the workspace, which is not cleared */
    void (*run)(void *argument, int64_t piece, dense workspace);
    void *argument;
} sliver_work;

/* Like team_for, with a workspace for each thread. */
mercer_status slivers_share(mercer_context *context, sliver_work work);

#endif

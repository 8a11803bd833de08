#include "linalg/slivers.h"

#include "base/team.h"

enum {
    STEP = TILE_ROW_STEP,
    /* So many rows of a workspace stay in the cache while every sliver passes them. */
    DEPTH = 32 * STEP,
    PACKED_TOGETHER = 16 * STEP
};

static int64_t stride_of(const slivers *packed) {
    return (packed->order + STEP) * STEP;
}

static double *column_at(const slivers *packed, int64_t row, int64_t column) {
    return packed->values + row / STEP * stride_of(packed) + column * STEP;
}

typedef struct packing {
    dense l;
    const slivers *packed;
} packing;

/* Rows of padding repeat the last, and come out as zeros. */
static void pack_sliver(dense l, int64_t first, double *to) {
    const double *rows[STEP];
    for (int r = 0; r < STEP; r++) {
        rows[r] = l.values + MIN(first + r, l.rows - 1) * l.stride;
    }
    for (int64_t k = 0; k < first; k++) {
        for (int r = 0; r < STEP; r++) {
            *to++ = -rows[r][k];
        }
    }
    for (int k = 0; k < STEP; k++) {
        for (int r = 0; r < STEP; r++) {
            const double entry = r >= k && first + r < l.rows ? rows[r][first + k] : 0;
            *to++ = r == k && entry != 0 ? 1 / entry : -entry;
        }
    }
}

static void pack_piece(void *argument, int64_t piece) {
    const packing *job = argument;
    const int64_t end = MIN((piece + 1) * PACKED_TOGETHER, job->l.rows);
    for (int64_t row = piece * PACKED_TOGETHER; row < end; row += STEP) {
        pack_sliver(job->l, row, column_at(job->packed, row, 0));
    }
}

mercer_status slivers_pack(mercer_context *context, pool *owner, dense l, slivers *result) {
    const tile_routines *chosen = tile_routines_chosen(false);
    *result = (slivers){.order = round_up(l.rows, STEP),
                        .routines = chosen ? chosen : tile_routines_find(NULL, false)};
    ALLOCATE_RAW(context, owner, result->values, result->order / STEP * stride_of(result));
    return team_for(context, (l.rows + PACKED_TOGETHER - 1) / PACKED_TOGETHER, pack_piece,
                    &(packing){l, result});
}

dense slivers_upper(const slivers *packed, int64_t row) {
    return dense_of(column_at(packed, row, row + STEP), packed->order - row, STEP);
}

void slivers_solve(const slivers *packed, int64_t top, dense x) {
    for (int64_t first = top; first < packed->order; first += DEPTH) {
        for (int64_t row = first; row < packed->order; row += STEP) {
            const tile_sliver sliver = {column_at(packed, row, first), MIN(row - first, DEPTH),
                                        stride_of(packed), .solves = row - first < DEPTH};
            packed->routines->eliminate(&sliver, x.values + first * x.stride,
                                        x.values + row * x.stride, x.stride);
        }
    }
}

void slivers_multiply(const slivers *packed, int64_t top, dense x, dense sums) {
    for (int64_t first = top; first < packed->order; first += DEPTH) {
        const int64_t end = MIN(first + DEPTH, packed->order);
        for (int64_t row = top; row < end; row += STEP) {
            const int64_t from = MAX(first, row);
            const tile_sliver sliver = {column_at(packed, row, from + STEP), end - from,
                                        .stride = stride_of(packed)};
            packed->routines->eliminate(&sliver, x.values + from * x.stride,
                                        sums.values + row * x.stride, x.stride);
        }
    }
}

typedef struct supply {
    mercer_context *context;
    sliver_work work;
    dense workspaces; /* one below another */
    atomic_int_fast64_t next;
} supply;

static void take_pieces(void *argument, int member) {
    supply *common = argument;
    const sliver_work work = common->work;
    const dense own =
        dense_part(common->workspaces, member * work.height, 0, work.height, work.width);
    for (int64_t piece; context_poll(common->context) == MERCER_OK &&
                        (piece = atomic_fetch_add(&common->next, 1)) < work.pieces;) {
        work.run(work.argument, piece, own);
    }
}

mercer_status slivers_share(mercer_context *context, sliver_work work) {
    RECYCLED_SCRATCH(context, scratch);
    const int members = (int)MAX(MIN(team_available(context), work.pieces), 1);
    supply common = {context, .work = work};
    TRY(dense_allocate(context, scratch, members * work.height, work.width, false,
                       &common.workspaces));
    team_share(context, members, take_pieces, &common);
    return context_poll(context);
}

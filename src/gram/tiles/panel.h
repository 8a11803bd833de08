/* Queries laid across vector lanes, and the tiles of kernel values made from them. */
#ifndef MERCER_GRAM_TILES_PANEL_H
#define MERCER_GRAM_TILES_PANEL_H

#include "gram/backend.h"
#include "kernel/kind.h"

struct panel;
struct tile_sources;

/* How the values of one kernel on some points are computed, in one precision. */
typedef struct tile_plan {
    gram_operator gram;
    const tile_routines *routines;
    /* Kernel values of the next TILE_HEIGHT sources or fewer, from `first`. `stack` has room for as
     * many tiles as the kernel's depth, and the result lies at its start. */
    tile (*make_tile)(const struct tile_plan *plan, const struct panel *queries,
                      const struct tile_sources *sources, int64_t first, void *stack);
    bool looked_up; /* whether values are found by row number, so that no point is packed */
    bool sparse;
    bool dots_only; /* whether sparse points meet in dot products alone */
    bool indexed;   /* whether those come from an index of the sources by feature */
    /* Whether squared distances come from norms and a dot product, not from differences. */
    bool expand;
    double largest_square; /* of the points' norms, about the centre */
} tile_plan;

/* Sparse panels are filled afresh for each block, which costs as much as dozens of rows. Against an
 * index, the block's sources themselves make the panels that threads share. */
enum { DENSE_BATCH = 24, SPARSE_BATCH = 128, BATCH_STEP = 2 * TILE_ROW_STEP };

/* Sparse sources by feature (index.c). */
typedef struct source_index {
    const int64_t *starts;
    const struct posting *listed;
    const void *full;
    int64_t full_count;
} source_index;

typedef struct tile_sources {
    selection chosen;
    const void *values;
    /* Both hold `padded` rows for each block of the lifted points in turn. */
    const void *halves; /* -|x|^2 / 2 */
    const int64_t *offsets;
    int64_t padded;
    const int32_t *indices;
    source_index index;
    bool binary; /* whether every entry is 1 */
} tile_sources;

mercer_status pack_sources(mercer_context *context, pool *owner, const tile_plan *plan,
                           const selection *chosen, tile_sources *sources);

/* Bound queries are panels; or under an index, tile_sources. */
mercer_status tiles_bind(mercer_context *context, pool *owner, const gram_operator *gram,
                         gram_queries *queries);

/* A sparse float64 distance below this share of the norms it came from is redone by differences. */
#define GRAM_CANCELLED 1e-3

/* A panel opens with these rows, from which sums start, for each block of the lifted points. */
typedef enum panel_row {
    PANEL_HALVES,     /* -|z|^2 / 2 */
    PANEL_SQUARES,    /* the part of |z|^2 that no source's features reach */
    PANEL_MAGNITUDES, /* likewise of |z|_1; all of it, if sparse */
    PANEL_STARTS
} panel_row;

/* Then comes a row of zeros, which also stands for each sparse feature that no query has. */
static inline int64_t zeros_row(const tile_plan *plan) {
    return (int64_t)PANEL_STARTS * plan->gram.kernel->block_count;
}

static inline int64_t features_row(const tile_plan *plan) {
    return zeros_row(plan) + 1;
}

/* The part of a row in columns that training never saw belongs to the first block. */
static inline matrix_outside block_outside(const matrix *points, int64_t row, int block) {
    return points->outside && block == 0 ? points->outside[row] : (matrix_outside){0};
}

typedef struct panel {
    selection queries;
    int width; /* their count, rounded up to whole vectors */
    tile_layout layout;
    const void *values;
    const struct panel_space *space;
} panel;

/* A sparse panel between uses: the features that have a row, and the cells that are not zero. */
typedef struct sparse_panel {
    int32_t *features;
    int64_t *cells; /* counted from zeros_row */
    void *values;   /* the opening rows, and then the cells' */
    int64_t feature_count, cell_count;
    int width;
    bool binary; /* whether it suits LAYOUT_BINARY */
} sparse_panel;

/* One thread's room for a panel. */
typedef struct panel_space {
    void *values;
    /* Sparse. All but the opening rows hold zeros, except for the open panel. */
    uint8_t *ones;            /* in place of `values` from zeros_row, if it is binary */
    int32_t *slots;           /* each feature's row, counted from zeros_row */
    sparse_panel own;         /* room to list a panel that was not packed */
    const sparse_panel *open; /* the one that these hold */
    /* Indexed. */
    struct walk *walks;   /* by lane */
    tile_cursor *cursors; /* room for theirs */
    void *dots;           /* with a segment of the sources, lane after lane */
    int64_t dots_stride;
} panel_space;

static inline int panel_width(const tile_plan *plan) {
    return PANEL_BYTES / real_size(plan->routines->single);
}

mercer_status panel_reserve(mercer_context *context, pool *owner, const tile_plan *plan,
                            const tile_sources *sources, const gram_queries *queries,
                            panel_space *space);

/* The queries from `first`, a multiple of panel_width, as a panel that has no values yet. */
static inline panel panel_at(const tile_plan *plan, const selection *chosen, int64_t first) {
    const int64_t count = MIN(panel_width(plan), chosen->count - first);
    return (panel){.queries = select_part(chosen, first, count),
                   .width = (int)round_up(count, plan->routines->lanes)};
}

/* That panel with its values, which last until `space` is used again. */
panel panel_open(const tile_plan *plan, const tile_sources *sources, const gram_queries *queries,
                 int64_t first, panel_space *space);

/* Writes a lane's opening rows for a block. `inside` is what the panel's features hold of its sums.
 */
static inline void panel_set_starts(const tile_plan *plan, const panel *made, void *values,
                                    int block, int64_t lane, matrix_outside inside) {
    const bool single = plan->routines->single;
    const matrix_outside outside =
        block_outside(made->queries.points, selected_row(&made->queries, lane), block);
    const int64_t width = made->width;
    values = real_at(single, values, width * PANEL_STARTS * block);
    real_set(single, values, PANEL_HALVES * width + lane, -(inside.squares + outside.squares) / 2);
    real_set(single, values, PANEL_SQUARES * width + lane, outside.squares);
    real_set(single, values, PANEL_MAGNITUDES * width + lane,
             inside.magnitudes + outside.magnitudes);
}

/* sparse.c: the sparse cases of panel_reserve, panel_open and tiles_bind. */
mercer_status sparse_reserve(mercer_context *context, pool *owner, const tile_plan *plan,
                             const tile_sources *sources, const gram_queries *queries,
                             panel_space *space);
void sparse_open(const tile_plan *plan, const gram_queries *queries, int64_t first, panel *made,
                 panel_space *space);
mercer_status sparse_pack(mercer_context *context, pool *owner, const tile_plan *plan,
                          gram_queries *queries);

/* index.c: the same where the sources are indexed, and queries need no packing. */
mercer_status index_pays(mercer_context *context, const selection *chosen, bool *pays);
mercer_status index_build(mercer_context *context, pool *owner, const tile_plan *plan,
                          tile_sources *sources);
mercer_status index_reserve(mercer_context *context, pool *owner, const tile_plan *plan,
                            const tile_sources *sources, const gram_queries *queries,
                            panel_space *space);
void index_open(const tile_plan *plan, const tile_sources *sources, panel *made);
/* Readies the dot products with the tile of sources from `first`. Tiles must come in order. */
void index_advance(const tile_plan *plan, const tile_sources *sources, const panel *made,
                   int64_t first);
const void *index_dots(const tile_plan *plan, const panel *made, int64_t first);

/* Fills `out` with what a term measures of those pairs, or with its values if it measures nothing.
 */
kernel_tile panel_measure(const tile_plan *plan, const panel *queries, const tile_sources *sources,
                          int64_t first, const kernel_term *term, const tile *out);

/* The make_tile that runs the kernel's program. */
tile panel_evaluate(const tile_plan *plan, const panel *queries, const tile_sources *sources,
                    int64_t first, void *stack);

#endif

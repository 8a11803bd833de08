/* Copies points into the layout and precision that the tile routines read. */
#include "base/team.h"
#include "gram/tiles/panel.h"

#include <math.h>
#include <string.h>

enum { BYTES_IN_A_PIECE = 1 << 16 };

/* Interleaves the group of `count` points from `first`, in which the last point stands for any that
 * are missing. It takes one block of their columns, and finds their squared norms there. */
static void interleave(const tile_plan *plan, const selection *chosen, int64_t first, int count,
                       int block, void *to, double *squares) {
    const matrix *points = chosen->points;
    const void *values = points->singles ? (const void *)points->singles : points->values;
    tile_rows group = {
        .count = count, .single = points->singles, .centre = plan->gram.traits.centre};
    for (int i = 0; i < count; i++) {
        const int64_t row = selected_row(chosen, MIN(first + i, chosen->count - 1));
        group.rows[i] = real_at(group.single, values, matrix_start(points, row));
        squares[i] = 0;
    }
    const int64_t *starts = plan->gram.kernel->starts;
    plan->routines->interleave(&group, starts[block], starts[block + 1], to, squares);
}

static mercer_status pack_dense_sources(mercer_context *context, pool *owner, const tile_plan *plan,
                                        tile_sources *sources, void *halves) {
    const selection *chosen = &sources->chosen;
    const bool single = plan->routines->single;
    const int64_t columns = chosen->points->columns;
    const int64_t padded = sources->padded;
    void *values = pool_raw(context, owner, checked_product(padded, columns), real_size(single));
    REQUIRE_MEMORY(values);
    for (int64_t first = 0; first < padded; first += TILE_ROW_STEP) {
        for (int block = 0; block < plan->gram.kernel->block_count; block++) {
            double squares[TILE_ROW_STEP];
            interleave(plan, chosen, first, TILE_ROW_STEP, block,
                       real_at(single, values, first * columns), squares);
            for (int i = 0; i < TILE_ROW_STEP; i++) {
                real_set(single, halves, block * padded + first + i, -squares[i] / 2);
            }
        }
    }
    sources->values = values;
    return MERCER_OK;
}

/* Copies the entries block by block, so that they stream past a panel in order. */
static mercer_status copy_entries(mercer_context *context, pool *owner, const tile_plan *plan,
                                  tile_sources *sources) {
    const kernel_function *kernel = plan->gram.kernel;
    const selection chosen = sources->chosen;
    const matrix points = *chosen.points;
    const bool single = plan->routines->single;
    const int64_t count = selected_entries(&chosen);
    int64_t *offsets = NULL;
    int32_t *indices = NULL;
    void *values = pool_raw(context, owner, count, real_size(single));
    REQUIRE_MEMORY(values);
    ALLOCATE(context, owner, offsets, kernel->block_count * sources->padded + 1);
    ALLOCATE_RAW(context, owner, indices, count);
    sources->values = values;
    sources->offsets = offsets;
    sources->indices = indices;
    bool binary = true;
    int64_t used = 0;
    for (int block = 0; block < kernel->block_count; block++) {
        for (int64_t i = 0; i < chosen.count; i++) {
            const int64_t row = selected_row(&chosen, i);
            const int64_t end = matrix_seek(&points, row, kernel->starts[block + 1]);
            offsets[i] = used;
            for (int64_t at = matrix_seek(&points, row, kernel->starts[block]); at < end; at++) {
                binary &= points.values[at] == 1;
                indices[used] = points.indices[at];
                real_set(single, values, used++, points.values[at]);
            }
        }
        offsets[chosen.count] = used;
        offsets += sources->padded;
    }
    sources->binary = binary;
    return MERCER_OK;
}

static mercer_status pack_sparse_sources(mercer_context *context, pool *owner,
                                         const tile_plan *plan, tile_sources *sources,
                                         void *halves) {
    const kernel_function *kernel = plan->gram.kernel;
    const matrix *points = sources->chosen.points;
    for (int64_t i = 0; i < sources->chosen.count; i++) {
        const int64_t row = selected_row(&sources->chosen, i);
        int64_t at = points->offsets[row];
        for (int block = 0; block < kernel->block_count; block++) {
            double squares = 0;
            for (const int64_t end = matrix_seek(points, row, kernel->starts[block + 1]); at < end;
                 at++) {
                squares += points->values[at] * points->values[at];
            }
            real_set(plan->routines->single, halves, block * sources->padded + i, -squares / 2);
        }
    }
    return (plan->indexed ? index_build : copy_entries)(context, owner, plan, sources);
}

mercer_status pack_sources(mercer_context *context, pool *owner, const tile_plan *plan,
                           const selection *chosen, tile_sources *sources) {
    *sources = (tile_sources){.chosen = *chosen, .padded = round_up(chosen->count, TILE_ROW_STEP)};
    if (plan->looked_up) {
        return MERCER_OK;
    }
    void *halves = pool_zeros(context, owner, plan->gram.kernel->block_count * sources->padded,
                              real_size(plan->routines->single));
    REQUIRE_MEMORY(halves);
    sources->halves = halves;
    return plan->sparse ? pack_sparse_sources(context, owner, plan, sources, halves)
                        : pack_dense_sources(context, owner, plan, sources, halves);
}

static void fill_dense(const tile_plan *plan, const panel *made, void *values) {
    const bool single = plan->routines->single;
    const int lanes = plan->routines->lanes;
    const int64_t columns = made->queries.points->columns;
    void *features = real_at(single, values, features_row(plan) * made->width);
    double squares[PANEL_BYTES / sizeof(float)] = {0};
    memset(values, 0, (size_t)features_row(plan) * made->width * real_size(single));
    for (int block = 0; block < plan->gram.kernel->block_count; block++) {
        for (int64_t lane = 0; lane < made->width; lane += lanes) {
            interleave(plan, &made->queries, lane, lanes, block,
                       real_at(single, features, lane * columns), squares + lane);
        }
        for (int64_t lane = 0; lane < made->queries.count; lane++) {
            panel_set_starts(plan, made, values, block, lane, (matrix_outside){squares[lane], 0});
        }
    }
}

static int64_t dense_panel_bytes(const tile_plan *plan) {
    return (features_row(plan) + plan->gram.kernel->lifted) * PANEL_BYTES;
}

mercer_status panel_reserve(mercer_context *context, pool *owner, const tile_plan *plan,
                            const tile_sources *sources, const gram_queries *queries,
                            panel_space *space) {
    *space = (panel_space){0};
    if (plan->sparse) {
        return (plan->indexed ? index_reserve : sparse_reserve)(context, owner, plan, sources,
                                                                queries, space);
    }
    if (!plan->looked_up && !queries->bound) {
        REQUIRE_MEMORY(space->values = pool_raw(context, owner, dense_panel_bytes(plan), 1));
    }
    return MERCER_OK;
}

panel panel_open(const tile_plan *plan, const tile_sources *sources, const gram_queries *queries,
                 int64_t first, panel_space *space) {
    panel made = panel_at(plan, &queries->chosen, first);
    made.values = space->values;
    made.space = space;
    if (plan->indexed) {
        index_open(plan, sources, &made);
    } else if (plan->sparse) {
        sparse_open(plan, queries, first, &made, space);
    } else if (queries->bound) {
        made.values =
            (const char *)queries->bound + first / panel_width(plan) * dense_panel_bytes(plan);
    } else if (!plan->looked_up) {
        fill_dense(plan, &made, space->values);
    }
    return made;
}

typedef struct packing {
    const tile_plan *plan;
    const selection *chosen;
    char *panels;
    int64_t count, step; /* of panels in all, and in a piece */
} packing;

static void pack_panels(void *argument, int64_t piece) {
    const packing *job = argument;
    for (int64_t i = piece * job->step; i < MIN((piece + 1) * job->step, job->count); i++) {
        const panel made = panel_at(job->plan, job->chosen, i * panel_width(job->plan));
        fill_dense(job->plan, &made, job->panels + i * dense_panel_bytes(job->plan));
    }
}

mercer_status tiles_bind(mercer_context *context, pool *owner, const gram_operator *gram,
                         gram_queries *queries) {
    const tile_plan *plan = (const tile_plan *)gram;
    const selection *chosen = &queries->chosen;
    if (plan->indexed) {
        tile_sources *indexed = NULL;
        ALLOCATE_RAW(context, owner, indexed, 1);
        queries->bound = indexed;
        return pack_sources(context, owner, plan, chosen, indexed);
    }
    if (plan->sparse) {
        return sparse_pack(context, owner, plan, queries);
    }
    const int64_t count = round_up(chosen->count, panel_width(plan)) / panel_width(plan);
    const int64_t bytes = dense_panel_bytes(plan);
    /* Where there is no room to keep panels, they are filled on each use. */
    if (plan->looked_up || checked_product(count, bytes) > context->options.memory / 4) {
        return MERCER_OK;
    }
    char *panels = NULL;
    ALLOCATE_RAW(context, owner, panels, count * bytes);
    queries->bound = panels;
    const int64_t step = BYTES_IN_A_PIECE / MAX(bytes, 1) + 1;
    return team_for(context, round_up(count, step) / step, pack_panels,
                    &(packing){plan, chosen, panels, count, step});
}

/* Panels of sparse queries. Only the features that occur get a row, found through `slots`. A panel
 * is kept as a list of its cells, which is scattered for use and wiped afterwards. */
#include "gram/tiles/panel.h"

#include <math.h>
#include <string.h>

static mercer_status reserve_list(mercer_context *context, pool *owner, const tile_plan *plan,
                                  int64_t entries, int64_t panels, sparse_panel *list) {
    ALLOCATE_RAW(context, owner, list->features, entries);
    ALLOCATE_RAW(context, owner, list->cells, entries);
    REQUIRE_MEMORY(list->values = pool_raw(context, owner,
                                           entries + panels * zeros_row(plan) * panel_width(plan),
                                           real_size(plan->routines->single)));
    return MERCER_OK;
}

/* Gives each feature that occurs the next free row, and leaves `slots` saying which. */
static void make_list(const tile_plan *plan, const panel *made, int32_t *slots,
                      sparse_panel *list) {
    const bool single = plan->routines->single;
    const kernel_function *kernel = plan->gram.kernel;
    const matrix points = *made->queries.points;
    const int64_t width = made->width;
    void *values = real_at(single, list->values, zeros_row(plan) * width);
    memset(list->values, 0, (size_t)(zeros_row(plan) * width * real_size(single)));
    int32_t *const listed = list->features;
    int64_t *const places = list->cells;
    int32_t features = 0;
    int64_t cells = 0;
    bool binary = true;
    for (int64_t lane = 0; lane < made->queries.count; lane++) {
        const int64_t row = selected_row(&made->queries, lane);
        int64_t at = points.offsets[row];
        for (int block = 0; block < kernel->block_count; block++) {
            matrix_outside inside = {0};
            for (const int64_t end = matrix_seek(&points, row, kernel->starts[block + 1]); at < end;
                 at++) {
                const int32_t feature = points.indices[at];
                const double value = points.values[at];
                if (slots[feature] == 0) {
                    listed[features++] = feature;
                    slots[feature] = features;
                }
                places[cells] = slots[feature] * width + lane;
                real_set(single, values, cells++, value);
                inside.squares += value * value;
                inside.magnitudes += fabs(value);
                binary &= value == 1;
            }
            binary &= inside.squares <= UINT8_MAX;
            panel_set_starts(plan, made, list->values, block, lane, inside);
        }
    }
    list->feature_count = features;
    list->cell_count = cells;
    list->width = made->width;
    list->binary = binary;
}

static void set_slots(const sparse_panel *list, int32_t *slots, bool in_use) {
    for (int32_t i = 0; i < list->feature_count; i++) {
        slots[list->features[i]] = in_use ? i + 1 : 0;
    }
}

static inline void write_cells(bool single, const sparse_panel *list, const void *from, void *to) {
    const int64_t *cells = list->cells;
    for (int64_t i = 0, count = list->cell_count; i < count; i++) {
        real_set(single, to, cells[i], from ? real_get(single, from, i) : 0);
    }
}

static bool counts_ones(const panel_space *space) {
    return space->ones && space->open->binary;
}

static void wipe(const tile_plan *plan, panel_space *space) {
    const bool single = plan->routines->single;
    const sparse_panel *list = space->open;
    set_slots(list, space->slots, false);
    if (counts_ones(space)) {
        memset(space->ones, 0, (size_t)((list->feature_count + 1) * list->width));
        return;
    }
    void *cells = real_at(single, space->values, zeros_row(plan) * list->width);
    single ? write_cells(true, list, NULL, cells) : write_cells(false, list, NULL, cells);
}

void sparse_open(const tile_plan *plan, const gram_queries *queries, int64_t first, panel *made,
                 panel_space *space) {
    const bool single = plan->routines->single;
    if (space->open) {
        wipe(plan, space);
        /* The last panel may be narrower, and its other rows then start sooner. */
        memset(space->values, 0, (size_t)zeros_row(plan) * PANEL_BYTES);
    }
    if (queries->bound) {
        space->open = (const sparse_panel *)queries->bound + first / panel_width(plan);
        set_slots(space->open, space->slots, true);
    } else {
        make_list(plan, made, space->slots, &space->own);
        space->open = &space->own;
    }
    const sparse_panel list = *space->open;
    const int64_t starts = zeros_row(plan) * made->width;
    memcpy(space->values, list.values, (size_t)(starts * real_size(single)));
    made->layout = counts_ones(space) ? LAYOUT_BINARY : LAYOUT_SPARSE;
    if (counts_ones(space)) {
        uint8_t *ones = space->ones;
#pragma GCC unroll 4
        for (int64_t i = 0; i < list.cell_count; i++) {
            ones[list.cells[i]] = 1;
        }
        return;
    }
    const void *from = real_at(single, list.values, starts);
    void *to = real_at(single, space->values, starts);
    single ? write_cells(true, &list, from, to) : write_cells(false, &list, from, to);
}

mercer_status sparse_reserve(mercer_context *context, pool *owner, const tile_plan *plan,
                             const tile_sources *sources, const gram_queries *queries,
                             panel_space *space) {
    const sparse_panel *packed = queries->bound;
    const selection *chosen = &queries->chosen;
    int64_t most = 0; /* features, or a bound on them, in any one panel */
    for (int64_t first = 0; first < chosen->count; first += panel_width(plan)) {
        const panel next = panel_at(plan, chosen, first);
        most = MAX(most, packed ? packed[first / panel_width(plan)].feature_count
                                : selected_entries(&next.queries));
    }
    most = round_up(most + 1, 1024); /* so that repeated calls ask for memory of one size */
    const int64_t rows = features_row(plan) + MIN(most, chosen->points->columns);
    REQUIRE_MEMORY(space->values =
                       pool_zeros(context, owner, rows * panel_at(plan, chosen, 0).width,
                                  real_size(plan->routines->single)));
    if (sources->binary && plan->dots_only) {
        ALLOCATE(context, owner, space->ones,
                 rows * panel_at(plan, chosen, 0).width + panel_width(plan));
    }
    ALLOCATE(context, owner, space->slots, chosen->points->columns);
    return packed ? MERCER_OK : reserve_list(context, owner, plan, most, 1, &space->own);
}

mercer_status sparse_pack(mercer_context *context, pool *owner, const tile_plan *plan,
                          gram_queries *queries) {
    const selection *chosen = &queries->chosen;
    const int64_t count = round_up(chosen->count, panel_width(plan)) / panel_width(plan);
    sparse_panel *lists = NULL;
    sparse_panel next;
    int32_t *slots = NULL;
    ALLOCATE_RAW(context, owner, lists, count);
    ALLOCATE(context, owner, slots, chosen->points->columns);
    TRY(reserve_list(context, owner, plan, selected_entries(chosen), count, &next));
    for (int64_t i = 0; i < count; i++) {
        const panel made = panel_at(plan, chosen, i * panel_width(plan));
        make_list(plan, &made, slots, &next);
        set_slots(&next, slots, false);
        lists[i] = next;
        next.features += next.feature_count;
        next.cells += next.cell_count;
        next.values = real_at(plan->routines->single, next.values,
                              zeros_row(plan) * made.width + next.cell_count);
    }
    queries->bound = lists;
    return context_poll(context);
}

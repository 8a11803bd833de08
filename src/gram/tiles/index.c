/* Sparse sources listed by feature. Where two points share few of their features, as texts do, a
 * query then visits only the products that are not zero.
 *
 * A rare feature's list starts at its entry of `starts`, rises, and ends with a source past any. A
 * common one has a negative entry, ~k, and is the k-th full list: one with a value for every
 * source. Those are stored a stretch of sources at a time, each stretch list after list. */
#include "gram/tiles/panel.h"

#include <math.h>
#include <string.h>

/* A feature that one source in this many has gets a full list, which vectors add more quickly. */
enum { FULL_SHARE = 12 };
/* A list's next part is seldom in the cache, so lists are read for many sources at a time. A
 * stretch of all the full lists should stay there while the lanes take their turns. */
enum { SEGMENT_BYTES = 12288, STRETCH_BYTES = 768 };
/* In multiplications: an entry of a source against a panel, a product from a list, a value from a
 * full list, and what any indexed value costs. */
static const double PANEL_COST = 2.5, LISTED_COST = 12, FULL_COST = 1, INDEXED_COST = 48;

/* Lists are fetched this many entries ahead. */
enum { AHEAD = 3, CACHE_LINE = 64 };

typedef struct __attribute__((packed)) posting {
    int32_t source;
    double value;
} posting;

/* A query on its way through the index: its entries that have each kind of list. */
typedef struct walk {
    tile_cursor *listed, *full;
    int64_t listed_count, full_count;
} walk;

static int64_t segment_length(const tile_plan *plan) {
    return SEGMENT_BYTES / real_size(plan->routines->single);
}

static int64_t stretch_length(const tile_plan *plan) {
    return STRETCH_BYTES / real_size(plan->routines->single);
}

/* Adds to each feature's count. */
static void count_features(const selection *chosen, int64_t *counts) {
    const matrix *points = chosen->points;
    for (int64_t i = 0; i < chosen->count; i++) {
        const int64_t row = selected_row(chosen, i);
        for (int64_t at = points->offsets[row], end = points->offsets[row + 1]; at < end; at++) {
            counts[points->indices[at]]++;
        }
    }
}

mercer_status index_pays(mercer_context *context, const selection *chosen, bool *pays) {
    SCRATCH(scratch);
    int64_t *counts = NULL;
    ALLOCATE(context, scratch, counts, chosen->points->columns);
    count_features(chosen, counts);
    double saving = -INDEXED_COST;
    for (int64_t j = 0; j < chosen->points->columns; j++) {
        const double share = (double)counts[j] / (double)MAX(chosen->count, 1);
        saving += share * (PANEL_COST - fmin(share * LISTED_COST, FULL_COST));
    }
    *pays = saving > 0 && chosen->points->rows < INT32_MAX;
    return MERCER_OK;
}

/* Turns the counts into starts, but leaves each rare feature's at the end of its list. Features
 * that no source has share the empty list at 0. Returns the lists' length. */
static int64_t place_lists(int64_t *starts, int64_t columns, int64_t sources, int64_t *full_count) {
    int64_t length = 1;
    for (int64_t j = 0; j < columns; j++) {
        if (starts[j] > 1 && starts[j] * FULL_SHARE >= sources) {
            starts[j] = ~(*full_count)++;
        } else if (starts[j] > 0) {
            starts[j] += length;
            length = starts[j] + 1;
        }
    }
    return length;
}

mercer_status index_build(mercer_context *context, pool *owner, const tile_plan *plan,
                          tile_sources *sources) {
    const bool single = plan->routines->single;
    const matrix *points = sources->chosen.points;
    const int64_t columns = points->columns;
    const int64_t count = sources->chosen.count;
    const int64_t stretch = stretch_length(plan);
    int64_t *starts = NULL;
    ALLOCATE(context, owner, starts, columns);
    count_features(&sources->chosen, starts);
    int64_t full_count = 0;
    const int64_t length = place_lists(starts, columns, count, &full_count);
    posting *listed = NULL;
    ALLOCATE_RAW(context, owner, listed, length);
    void *full =
        pool_zeros(context, owner, full_count * round_up(count, stretch), real_size(single));
    REQUIRE_MEMORY(full);
    for (int64_t at = 0; at < length; at++) {
        listed[at].source = INT32_MAX;
    }
    for (int64_t i = count - 1; i >= 0; i--) {
        const int64_t in_full = i / stretch * stretch * full_count + i % stretch;
        const int64_t row = selected_row(&sources->chosen, i);
        for (int64_t at = points->offsets[row], end = points->offsets[row + 1]; at < end; at++) {
            int64_t *start = &starts[points->indices[at]];
            const double value = points->values[at];
            if (*start < 0) {
                real_set(single, full, in_full + ~*start * stretch, value);
            } else {
                listed[--*start] = (posting){(int32_t)i, value};
            }
        }
    }
    sources->index = (source_index){starts, listed, full, full_count};
    return MERCER_OK;
}

mercer_status index_reserve(mercer_context *context, pool *owner, const tile_plan *plan,
                            const tile_sources *sources, const gram_queries *queries,
                            panel_space *space) {
    const int size = real_size(plan->routines->single);
    const int64_t width = panel_at(plan, &queries->chosen, 0).width;
    int64_t most = 0;
    for (int64_t first = 0; first < queries->chosen.count; first += panel_width(plan)) {
        const panel next = panel_at(plan, &queries->chosen, first);
        most = MAX(most, selected_entries(&next.queries));
    }
    /* An odd number of cache lines keeps the lanes in different sets of the cache. */
    const int64_t length = MIN(segment_length(plan), sources->chosen.count);
    space->dots_stride = (round_up(length * size, (int64_t)2 * CACHE_LINE) + CACHE_LINE) / size;
    ALLOCATE_RAW(context, owner, space->walks, width);
    /* Rounded, so that repeated calls ask for memory of one size. */
    ALLOCATE(context, owner, space->cursors, 2 * round_up(most + AHEAD, 1024));
    REQUIRE_MEMORY(space->dots = pool_raw(context, owner, width * space->dots_stride, size));
    REQUIRE_MEMORY(space->values = pool_raw(context, owner, features_row(plan), PANEL_BYTES));
    return MERCER_OK;
}

/* Sorts a query's entries by the kind of their lists, with no branch to mispredict, and leaves out
 * those that no source has. Returns its squared norm. */
static double start_walk(const int64_t *starts, int64_t stretch, const matrix *points, int64_t row,
                         walk *query) {
    const int64_t first = points->offsets[row];
    const int64_t count = points->offsets[row + 1] - first;
    const int32_t *indices = points->indices + first;
    const double *values = points->values + first;
    walk made = {query->listed, query->listed + count, 0, 0};
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        const tile_cursor entry = {starts[indices[i]], values[i]};
        made.listed[made.listed_count] = entry;
        made.full[made.full_count] = (tile_cursor){~entry.at * stretch, entry.value};
        made.listed_count += entry.at > 0;
        made.full_count += entry.at < 0;
        squares += entry.value * entry.value;
    }
    *query = made;
    return squares;
}

void index_open(const tile_plan *plan, const tile_sources *sources, panel *made) {
    const bool single = plan->routines->single;
    const panel_space *space = made->space;
    const int64_t count = made->queries.count;
    made->layout = LAYOUT_DOTS;
    memset(space->values, 0, (size_t)features_row(plan) * PANEL_BYTES);
    memset(real_at(single, space->dots, count * space->dots_stride), 0,
           (size_t)((made->width - count) * space->dots_stride * real_size(single)));
    for (int64_t lane = 0; lane < count; lane++) {
        walk *query = &space->walks[lane];
        query->listed = lane ? query[-1].full + query[-1].full_count : space->cursors;
        const double squares =
            start_walk(sources->index.starts, stretch_length(plan), made->queries.points,
                       selected_row(&made->queries, lane), query);
        panel_set_starts(plan, made, space->values, 0, lane, (matrix_outside){squares, 0});
    }
}

/* Sets the products with the sources from `first` up to `end` that come from rare features. */
static inline void follow_lists(bool single, const posting *listed, const walk *query,
                                int64_t first, int64_t end, void *dots) {
    memset(dots, 0, (size_t)round_up((end - first) * real_size(single), CACHE_LINE));
    for (tile_cursor *entry = query->listed, *last = entry + query->listed_count; entry < last;
         entry++) {
        __builtin_prefetch(listed + entry[AHEAD].at);
        const posting *next = listed + entry->at;
        for (const double factor = entry->value; next->source < end; next++) {
            const int64_t i = next->source - first;
            real_set(single, dots, i, real_get(single, dots, i) + factor * next->value);
        }
        entry->at = next - listed;
    }
}

void index_advance(const tile_plan *plan, const tile_sources *sources, const panel *made,
                   int64_t first) {
    const bool single = plan->routines->single;
    const source_index *index = &sources->index;
    const panel_space *space = made->space;
    const int64_t left = sources->chosen.count - first;
    const int64_t offset = first % segment_length(plan);
    for (int64_t lane = 0; first % stretch_length(plan) == 0 && lane < made->queries.count;
         lane++) {
        const walk *query = &space->walks[lane];
        void *dots = real_at(single, space->dots, lane * space->dots_stride + offset);
        if (offset == 0) {
            const int64_t end = first + MIN(left, segment_length(plan));
            single ? follow_lists(true, index->listed, query, first, end, dots)
                   : follow_lists(false, index->listed, query, first, end, dots);
        }
        plan->routines->add_lists(real_at(single, index->full, first * index->full_count),
                                  query->full, query->full_count, MIN(left, stretch_length(plan)),
                                  dots);
    }
}

const void *index_dots(const tile_plan *plan, const panel *made, int64_t first) {
    return real_at(plan->routines->single, made->space->dots, first % segment_length(plan));
}

/* Kernel expansions. Their coefficients are regrouped by tile, so that a tile visits only the
 * functions that it has. */
#include "gram/tiles/sweep.h"

/* Sources that were not copied are packed about this many coordinates at a time. */
enum { PIECE_VALUES = 1 << 16 };

struct gram_expansion {
    int64_t functions;
    tile_runs *tiles;
    tile_sources sources; /* only their selection, unless they were copied */
    bool copied;
};

/* A run is summed in the tile's precision. Sources are stored class by class, so its terms tend to
 * have one sign, and the rounding error grows with the partial sum. Short runs keep that small. */
enum { LONGEST_SINGLE_RUN = 16 };

/* Where a tile's next run and entry go, or at first how many it has. */
typedef struct tile_places {
    int64_t run, entry;
} tile_places;

typedef struct run_arrays {
    tile_run *runs;
    uint8_t *rows;
    void *values;
} run_arrays;

/* Without `out`, it only counts. */
static void deal(const gram_coefficients *all, bool single, tile_places *next,
                 const run_arrays *out) {
    const int longest = single ? LONGEST_SINGLE_RUN : TILE_HEIGHT;
    for (int64_t f = 0; f < all->functions; f++) {
        int64_t last = -1;
        int length = 0;
        for (int64_t at = all->offsets[f]; at < all->offsets[f + 1]; at++) {
            const int64_t t = all->sources[at] / TILE_HEIGHT;
            length = t == last && length < longest ? length + 1 : 1;
            next[t].run += length == 1;
            last = t;
            if (out) {
                out->runs[next[t].run - 1].function = (int32_t)f;
                out->runs[next[t].run - 1].count++;
                out->rows[next[t].entry] = (uint8_t)(all->sources[at] % TILE_HEIGHT);
                real_set(single, out->values, next[t].entry, all->values[at]);
            }
            next[t].entry++;
        }
    }
}

mercer_status tiles_expand(mercer_context *context, pool *owner, const gram_operator *gram,
                           const selection *sources, const gram_coefficients *coefficients,
                           bool copy, const gram_expansion **result) {
    const bool single = gram->traits.single;
    const int64_t tile_count = round_up(sources->count, TILE_HEIGHT) / TILE_HEIGHT;
    SCRATCH(scratch);
    tile_places *next = NULL;
    ALLOCATE(context, scratch, next, tile_count);
    deal(coefficients, single, next, NULL);
    tile_places total = {0};
    for (int64_t t = 0; t < tile_count; t++) {
        total = (tile_places){total.run + next[t].run, total.entry + next[t].entry};
    }
    gram_expansion *made = NULL;
    run_arrays out = {0};
    ALLOCATE_RAW(context, owner, made, 1);
    *made = (gram_expansion){coefficients->functions, NULL, {.chosen = *sources}, copy};
    ALLOCATE_RAW(context, owner, made->tiles, tile_count);
    ALLOCATE(context, owner, out.runs, total.run);
    ALLOCATE_RAW(context, owner, out.rows, total.entry);
    REQUIRE_MEMORY(out.values = pool_raw(context, owner, total.entry, real_size(single)));
    for (int64_t t = tile_count - 1; t >= 0; t--) {
        const int64_t count = next[t].run;
        next[t] = total = (tile_places){total.run - count, total.entry - next[t].entry};
        made->tiles[t] = (tile_runs){out.runs + total.run, count, out.rows + total.entry,
                                     real_at(single, out.values, total.entry)};
    }
    deal(coefficients, single, next, &out);
    *result = made;
    return copy ? pack_sources(context, owner, (const tile_plan *)gram, sources, &made->sources)
                : MERCER_OK;
}

mercer_status tiles_evaluate(mercer_context *context, const gram_operator *gram,
                             const gram_expansion *expansion, const gram_queries *queries,
                             double *sums) {
    const selection *all = &expansion->sources.chosen;
    const int64_t piece =
        round_up(PIECE_VALUES / ((int64_t)gram->traits.summands + 1) + 1, TILE_HEIGHT);
    const int64_t step = expansion->copied ? all->count : piece;
    for (int64_t first = 0; first < all->count; first += step) {
        RECYCLED_SCRATCH(context, scratch);
        const tile_plan *plan = (const tile_plan *)gram;
        const selection part = select_part(all, first, MIN(step, all->count - first));
        tile_sources sources = expansion->sources;
        TRY(expansion->copied ? MERCER_OK : pack_sources(context, scratch, plan, &part, &sources));
        TRY(sweep_run(context,
                      &(sweep){plan, &sources, queries, expansion->functions,
                               .runs = expansion->tiles + first / TILE_HEIGHT, .results = sums}));
    }
    return MERCER_OK;
}

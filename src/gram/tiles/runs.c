/* Regroups the coefficients of many functions by tile, so that a tile visits only those it has. */
#include "gram/gram.h"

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

static mercer_status pack(mercer_context *context, pool *owner, bool single, int64_t tile_count,
                          const gram_coefficients *all, tile_places *next, gram_runs *runs) {
    deal(all, single, next, NULL);
    tile_places total = {0};
    for (int64_t t = 0; t < tile_count; t++) {
        total = (tile_places){total.run + next[t].run, total.entry + next[t].entry};
    }
    tile_runs *tiles = NULL;
    run_arrays out = {0};
    ALLOCATE_RAW(context, owner, tiles, tile_count);
    ALLOCATE(context, owner, out.runs, total.run);
    ALLOCATE_RAW(context, owner, out.rows, total.entry);
    REQUIRE_MEMORY(out.values = pool_raw(context, owner, total.entry, real_size(single)));
    for (int64_t t = tile_count - 1; t >= 0; t--) {
        const int64_t count = next[t].run;
        next[t] = total = (tile_places){total.run - count, total.entry - next[t].entry};
        tiles[t] = (tile_runs){out.runs + total.run, count, out.rows + total.entry,
                               real_at(single, out.values, total.entry)};
    }
    deal(all, single, next, &out);
    *runs = (gram_runs){all->functions, tiles};
    return MERCER_OK;
}

mercer_status gram_pack_coefficients(mercer_context *context, pool *owner,
                                     const gram_operator *plan, int64_t source_count,
                                     const gram_coefficients *coefficients, gram_runs *runs) {
    const int64_t tile_count = round_up(source_count, TILE_HEIGHT) / TILE_HEIGHT;
    SCRATCH(scratch);
    tile_places *next = NULL;
    ALLOCATE(context, scratch, next, tile_count);
    return pack(context, owner, plan->routines->single, tile_count, coefficients, next, runs);
}

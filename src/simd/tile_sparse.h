/* Sums over the entries of sparse points into a tile. Part of routines.h, after tile_dense.h.
 *
 * Each layout adds the starts last, so that counting ones gives the very sums that multiplying them
 * does, and a query's result does not depend on whether its neighbours are binary. */

SPECIALISED vector sparse_start(tile_measure measure, const tile_points *points, int64_t row,
                                int64_t lane) {
    const real own = measure == MEASURE_DOT ? ((const real *)points->row_start)[row] : 0;
    return load((const real *)points->lane_start + lane) + splat(own);
}

SPECIALISED void sparse_registers(tile_measure measure, int64_t vectors, const tile_points *points,
                                  const tile *out, int64_t lane) {
    const int64_t width = out->width;
    const real *entries = points->sources;
    const real *panel = (const real *)points->panel + lane;
    for (int64_t row = 0; row < out->height; row++) {
        vector sums[ROW_VECTORS];
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            sums[v] = splat(0);
        }
        for (int64_t at = points->offsets[row]; at < points->offsets[row + 1]; at++) {
            const vector source = splat(entries[at]);
            const real *z = panel + points->slots[points->indices[at]] * width;
            UNROLLED for (int64_t v = 0; v < vectors; v++) {
                const vector query = load(z + v * LANES);
                const vector sum = measure == MEASURE_DOT ? sums[v] : sums[v] - magnitude(query);
                sums[v] = add_feature(measure, source, query, sum);
            }
        }
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            store((real *)out->values + row * width + lane + v * LANES,
                  sums[v] + sparse_start(measure, points, row, lane + v * LANES));
        }
    }
}

SPECIALISED void sparse_strips(tile_measure measure, tile_points points, tile out) {
    int64_t lane = 0;
    for (; lane + (int64_t)ROW_VECTORS * LANES <= out.width; lane += (int64_t)ROW_VECTORS * LANES) {
        sparse_registers(measure, ROW_VECTORS, &points, &out, lane);
    }
    for (; lane < out.width; lane += LANES) {
        sparse_registers(measure, 1, &points, &out, lane);
    }
}

/* All the rows are counted before any is widened, so that no load waits for its store. */
static void count_ones(tile_points points, tile out) {
    enum { MOST_LANES = PANEL_BYTES / sizeof(real) };
    enum { BYTES = sizeof(vector) < MOST_LANES ? sizeof(vector) : MOST_LANES };
    typedef uint8_t bytes __attribute__((vector_size(BYTES), aligned(1), may_alias));
    uint8_t counts[TILE_HEIGHT][MOST_LANES];
    const int64_t width = out.width;
    for (int64_t row = 0; row < out.height; row++) {
        bytes sums[MOST_LANES / BYTES] = {0};
        for (int64_t at = points.offsets[row], end = points.offsets[row + 1]; at < end; at++) {
            const uint8_t *z =
                (const uint8_t *)points.panel + points.slots[points.indices[at]] * width;
            UNROLLED for (int64_t v = 0; v < MOST_LANES / BYTES; v++) {
                sums[v] += ((const bytes *)z)[v];
            }
        }
        UNROLLED for (int64_t v = 0; v < MOST_LANES / BYTES; v++) {
            ((bytes *)counts[row])[v] = sums[v];
        }
    }
    for (int64_t lane = 0; lane < width; lane += LANES) {
        const vector start = load((const real *)points.lane_start + lane);
        _Pragma("GCC unroll 4") for (int64_t row = 0; row < out.height; row++) {
            store((real *)out.values + row * width + lane,
                  load_bytes(counts[row] + lane) +
                      (start + splat(((const real *)points.row_start)[row])));
        }
    }
}

static void transpose_dots(tile_points points, tile out) {
    for (int64_t lane = 0; lane < out.width; lane += LANES) {
        const real *dots = (const real *)points.panel + lane * points.stride;
        for (int64_t row = 0; row < out.height; row++) {
            real across[LANES];
            UNROLLED for (int64_t i = 0; i < LANES; i++) {
                across[i] = dots[i * points.stride + row];
            }
            store((real *)out.values + row * out.width + lane,
                  load(across) + sparse_start(MEASURE_DOT, &points, row, lane));
        }
    }
}

static void measure_sparse(tile_measure measure, const tile_points *points, const tile *out) {
    if (points->layout == LAYOUT_BINARY) {
        count_ones(*points, *out);
    } else if (points->layout == LAYOUT_DOTS) {
        transpose_dots(*points, *out);
    } else if (measure == MEASURE_DOT) {
        sparse_strips(MEASURE_DOT, *points, *out);
    } else if (measure == MEASURE_MAGNITUDES) {
        sparse_strips(MEASURE_MAGNITUDES, *points, *out);
    } else {
        sparse_strips(MEASURE_CHI2, *points, *out);
    }
}

SPECIALISED void add_lists_registers(int64_t vectors, const real *lists, const tile_cursor *entries,
                                     int64_t count, real *results) {
    vector sums[ROW_VECTORS];
    UNROLLED for (int64_t v = 0; v < vectors; v++) {
        sums[v] = load(results + v * LANES);
    }
    for (int64_t i = 0; i < count; i++) {
        const real *list = lists + entries[i].at;
        const vector factor = splat((real)entries[i].value);
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            sums[v] = multiply_add(factor, load(list + v * LANES), sums[v]);
        }
    }
    UNROLLED for (int64_t v = 0; v < vectors; v++) {
        store(results + v * LANES, sums[v]);
    }
}

static void add_lists(const void *lists, const tile_cursor *entries, int64_t count, int64_t length,
                      void *sums) {
    int64_t at = 0;
    for (; at + (int64_t)ROW_VECTORS * LANES <= length; at += (int64_t)ROW_VECTORS * LANES) {
        add_lists_registers(ROW_VECTORS, (const real *)lists + at, entries, count,
                            (real *)sums + at);
    }
    for (; at < length; at += LANES) {
        add_lists_registers(1, (const real *)lists + at, entries, count, (real *)sums + at);
    }
}

/* Packs dense points, and sums over their features into a tile. Part of routines.h.
 *
 * Lanes go through full register tiles while they last and then one vector at a time, with the same
 * operations in the same order either way. */

SPECIALISED void interleave_group(int64_t count, bool single, bool centred, const tile_rows *points,
                                  int64_t first, int64_t end, real *restrict to, double *squares) {
    enum { MOST = sizeof points->rows / sizeof points->rows[0] };
    const void *rows[MOST];
    double sums[MOST];
    UNROLLED for (int64_t i = 0; i < count; i++) {
        rows[i] = points->rows[i];
        sums[i] = squares[i];
    }
    for (int64_t j = first; j < end; j++) {
        const double centre = centred ? points->centre[j] : 0;
        UNROLLED for (int64_t i = 0; i < count; i++) {
            const double value = real_get(single, rows[i], j) - centre;
            to[j * count + i] = (real)value;
            sums[i] += value * value;
        }
    }
    UNROLLED for (int64_t i = 0; i < count; i++) {
        squares[i] = sums[i];
    }
}

static void interleave(const tile_rows *points, int64_t first, int64_t end, void *to,
                       double *squares) {
    const bool centred = SINGLE && points->centre;
    if (points->count == LANES) {
        points->single ? interleave_group(LANES, true, centred, points, first, end, to, squares)
                       : interleave_group(LANES, false, centred, points, first, end, to, squares);
    } else if (points->single) {
        interleave_group(TILE_ROW_STEP, true, centred, points, first, end, to, squares);
    } else {
        interleave_group(TILE_ROW_STEP, false, centred, points, first, end, to, squares);
    }
}

SPECIALISED vector add_feature(tile_measure measure, vector x, vector z, vector sum) {
    const vector difference = z - x;
    switch (measure) {
    case MEASURE_DOT:
        return multiply_add(x, z, sum);
    case MEASURE_SQUARES:
        return multiply_add(difference, difference, sum);
    case MEASURE_MAGNITUDES:
        return sum + magnitude(difference);
    default:
        return multiply_add(difference, difference / larger(x + z, splat(SMALLEST_NORMAL)), sum);
    }
}

/* Adds some features to one register tile. With `foresee`, it fetches the next one's sources and
 * the next strip of the panel, or of the panel after. */
SPECIALISED void add_features(tile_measure measure, int64_t vectors, bool foresee,
                              const tile_points *points, int64_t row, int64_t lane, int64_t first,
                              int64_t count, vector sums[TILE_ROW_STEP][DENSE_VECTORS]) {
    const int64_t stride = points->stride;
    const real *x = (const real *)points->sources + row * stride + first * TILE_ROW_STEP;
    const real *z = (const real *)points->panel + lane * stride + first * LANES;
    const real *next = z + vectors * LANES * stride + (vectors - 1) * LANES * first;
    for (const real *end = z + count * LANES; z < end; x += TILE_ROW_STEP, z += LANES) {
        if (foresee) {
            __builtin_prefetch(x + TILE_ROW_STEP * stride, 0, 2);
            __builtin_prefetch(next, 0, 2);
            next += vectors * LANES;
        }
        vector queries[DENSE_VECTORS];
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            queries[v] = load(z + v * LANES * stride);
        }
        UNROLLED for (int64_t r = 0; r < TILE_ROW_STEP; r++) {
            const vector source = splat(x[r]);
            UNROLLED for (int64_t v = 0; v < vectors; v++) {
                sums[r][v] = add_feature(measure, source, queries[v], sums[r][v]);
            }
        }
    }
}

/* Each step rounds in proportion to the sum so far. So a float32 sum of many features is taken in
 * stretches, each from zero, which leaves a third of the error at 800 features. */
enum { LONGEST_STRETCH = SINGLE ? 128 : INT32_MAX };

SPECIALISED void dense_registers(tile_measure measure, int64_t vectors, bool foresee,
                                 const tile_points *points, const tile *out, int64_t row,
                                 int64_t lane) {
    vector sums[TILE_ROW_STEP][DENSE_VECTORS];
    UNROLLED for (int64_t r = 0; r < TILE_ROW_STEP; r++) {
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            sums[r][v] = load((const real *)points->lane_start + lane + v * LANES);
            if (measure == MEASURE_DOT) {
                sums[r][v] += splat(((const real *)points->row_start)[row + r]);
            }
        }
    }
    int64_t done = points->features <= LONGEST_STRETCH ? points->features : 0;
    add_features(measure, vectors, foresee, points, row, lane, 0, done, sums);
    real *values = (real *)out->values + row * out->width + lane;
    UNROLLED for (int64_t r = 0; r < TILE_ROW_STEP; r++) {
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            store(values + r * out->width + v * LANES, sums[r][v]);
        }
    }
    for (; done < points->features; done += LONGEST_STRETCH) {
        vector stretch[TILE_ROW_STEP][DENSE_VECTORS] = {0};
        const int64_t left = points->features - done;
        add_features(measure, vectors, foresee, points, row, lane, done,
                     left < LONGEST_STRETCH ? left : LONGEST_STRETCH, stretch);
        UNROLLED for (int64_t r = 0; r < TILE_ROW_STEP; r++) {
            UNROLLED for (int64_t v = 0; v < vectors; v++) {
                real *sum = values + r * out->width + v * LANES;
                store(sum, load(sum) + stretch[r][v]);
            }
        }
    }
}

SPECIALISED void dense_strips(tile_measure measure, bool foresee, tile_points points, tile out) {
    int64_t lane = 0;
    for (; lane + (int64_t)DENSE_VECTORS * LANES <= out.width;
         lane += (int64_t)DENSE_VECTORS * LANES) {
        for (int64_t row = 0; row < out.height; row += TILE_ROW_STEP) {
            dense_registers(measure, DENSE_VECTORS, foresee, &points, &out, row, lane);
        }
    }
    for (; lane < out.width; lane += LANES) {
        for (int64_t row = 0; row < out.height; row += TILE_ROW_STEP) {
            dense_registers(measure, 1, false, &points, &out, row, lane);
        }
    }
}

static void measure_dense(tile_measure measure, const tile_points *points, const tile *out) {
    /* Fetching ahead pays where a tile's points outgrow the first-level cache, and the registers
     * take in no more than a line of queries at each step. */
    enum { MANY_FEATURES = 64, CACHE_LINE = 64 };
    const bool foresee =
        DENSE_VECTORS * sizeof(vector) <= CACHE_LINE && points->features >= MANY_FEATURES;
    switch (measure) {
    case MEASURE_DOT:
        foresee ? dense_strips(MEASURE_DOT, true, *points, *out)
                : dense_strips(MEASURE_DOT, false, *points, *out);
        break;
    case MEASURE_SQUARES:
        foresee ? dense_strips(MEASURE_SQUARES, true, *points, *out)
                : dense_strips(MEASURE_SQUARES, false, *points, *out);
        break;
    case MEASURE_MAGNITUDES:
        dense_strips(MEASURE_MAGNITUDES, false, *points, *out);
        break;
    case MEASURE_CHI2:
        dense_strips(MEASURE_CHI2, false, *points, *out);
        break;
    }
}

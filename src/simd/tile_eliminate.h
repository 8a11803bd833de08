/* A step of substitution in a triangle, with a right-hand side in each lane. Part of routines.h. */

SPECIALISED void solve_square(const real *square, vector sums[TILE_ROW_STEP][DENSE_VECTORS]) {
    UNROLLED for (int64_t k = 0; k < TILE_ROW_STEP; k++) {
        const real *column = square + k * TILE_ROW_STEP;
        UNROLLED for (int64_t v = 0; v < DENSE_VECTORS; v++) {
            sums[k][v] *= splat(column[k]);
            UNROLLED for (int64_t r = k + 1; r < TILE_ROW_STEP; r++) {
                sums[r][v] = multiply_add(splat(column[r]), sums[k][v], sums[r][v]);
            }
        }
    }
}

SPECIALISED void eliminate_lanes(tile_sliver sliver, const real *known, real *rows, int64_t width) {
    vector sums[TILE_ROW_STEP][DENSE_VECTORS];
    UNROLLED for (int64_t r = 0; r < TILE_ROW_STEP; r++) {
        UNROLLED for (int64_t v = 0; v < DENSE_VECTORS; v++) {
            sums[r][v] = load(rows + r * width + v * LANES);
        }
    }
    const real *factors = sliver.factors;
    for (int64_t k = 0; k < sliver.count; k++, factors += TILE_ROW_STEP, known += width) {
        __builtin_prefetch(factors + sliver.stride, 0, 2);
        vector across[DENSE_VECTORS];
        UNROLLED for (int64_t v = 0; v < DENSE_VECTORS; v++) {
            across[v] = load(known + v * LANES);
        }
        UNROLLED for (int64_t r = 0; r < TILE_ROW_STEP; r++) {
            const vector factor = splat(factors[r]);
            UNROLLED for (int64_t v = 0; v < DENSE_VECTORS; v++) {
                sums[r][v] = multiply_add(factor, across[v], sums[r][v]);
            }
        }
    }
    if (sliver.solves) {
        solve_square(factors, sums);
    }
    UNROLLED for (int64_t r = 0; r < TILE_ROW_STEP; r++) {
        UNROLLED for (int64_t v = 0; v < DENSE_VECTORS; v++) {
            store(rows + r * width + v * LANES, sums[r][v]);
        }
    }
}

static void eliminate(const tile_sliver *sliver, const void *known, void *rows, int64_t width) {
    for (int64_t lane = 0; lane < width; lane += (int64_t)DENSE_VECTORS * LANES) {
        eliminate_lanes(*sliver, (const real *)known + lane, (real *)rows + lane, width);
    }
}

/* Multiplies a tile by coefficients. Part of routines.h.
 *
 * One tile's few rows are summed in its own precision, which errs no more than its values do. The
 * long sum over tiles is in float64. */

/* Unless `rows` are listed, there is a float64 coefficient for each row in turn. */
SPECIALISED void accumulate_registers(int64_t vectors, tile values, int64_t lane,
                                      const uint8_t *rows, bool listed, const void *coefficients,
                                      int64_t count, double *sums) {
    vector partial[ROW_VECTORS];
    UNROLLED for (int64_t v = 0; v < vectors; v++) {
        partial[v] = splat(0);
    }
    for (int64_t entry = 0; entry < count; entry++) {
        const real *from =
            (const real *)values.values + (listed ? rows[entry] : entry) * values.width + lane;
        const vector coefficient = splat((real)real_get(listed && SINGLE, coefficients, entry));
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            partial[v] = multiply_add(coefficient, load(from + v * LANES), partial[v]);
        }
    }
    UNROLLED for (int64_t v = 0; v < vectors; v++) {
        add_to_doubles(sums + lane + v * LANES, partial[v]);
    }
}

SPECIALISED void accumulate_strips(tile values, const uint8_t *rows, bool listed,
                                   const void *coefficients, int64_t count, double *sums) {
    int64_t lane = 0;
    for (; lane + (int64_t)ROW_VECTORS * LANES <= values.width;
         lane += (int64_t)ROW_VECTORS * LANES) {
        accumulate_registers(ROW_VECTORS, values, lane, rows, listed, coefficients, count, sums);
    }
    for (; lane < values.width; lane += LANES) {
        accumulate_registers(1, values, lane, rows, listed, coefficients, count, sums);
    }
}

enum { FUNCTION_STEP = 4 };

/* Each value is loaded once for several functions. Their sums are those of accumulate_registers, to
 * the last bit. */
SPECIALISED void functions_registers(int64_t vectors, tile values, int64_t lane,
                                     real coefficients[FUNCTION_STEP][TILE_HEIGHT], double *sums) {
    vector partial[FUNCTION_STEP][DENSE_VECTORS] = {0};
    for (int64_t row = 0; row < values.height; row++) {
        const real *from = (const real *)values.values + row * values.width + lane;
        UNROLLED for (int64_t f = 0; f < FUNCTION_STEP; f++) {
            UNROLLED for (int64_t v = 0; v < vectors; v++) {
                partial[f][v] = multiply_add(splat(coefficients[f][row]), load(from + v * LANES),
                                             partial[f][v]);
            }
        }
    }
    UNROLLED for (int64_t f = 0; f < FUNCTION_STEP; f++) {
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            add_to_doubles(sums + f * values.width + lane + v * LANES, partial[f][v]);
        }
    }
}

static void functions_strips(tile values, const double *coefficients, int64_t stride,
                             double *sums) {
    real rounded[FUNCTION_STEP][TILE_HEIGHT];
    for (int64_t f = 0; f < FUNCTION_STEP; f++) {
        for (int64_t row = 0; row < values.height; row++) {
            rounded[f][row] = (real)coefficients[f * stride + row];
        }
    }
    int64_t lane = 0;
    for (; lane + (int64_t)DENSE_VECTORS * LANES <= values.width;
         lane += (int64_t)DENSE_VECTORS * LANES) {
        functions_registers(DENSE_VECTORS, values, lane, rounded, sums);
    }
    for (; lane < values.width; lane += LANES) {
        functions_registers(1, values, lane, rounded, sums);
    }
}

static void accumulate_tile(const tile *values, int64_t functions, const double *coefficients,
                            int64_t stride, double *sums) {
    const tile own = *values;
    int64_t f = 0;
    for (; f + FUNCTION_STEP <= functions; f += FUNCTION_STEP) {
        functions_strips(own, coefficients + f * stride, stride, sums + f * own.width);
    }
    for (; f < functions; f++) {
        accumulate_strips(own, NULL, false, coefficients + f * stride, own.height,
                          sums + f * own.width);
    }
}

static void accumulate_runs(const tile *values, const tile_runs *runs, double *sums) {
    const tile own = *values;
    const uint8_t *rows = runs->rows;
    const real *coefficients = runs->coefficients;
    for (const tile_run *run = runs->runs, *end = run + runs->count; run < end; run++) {
        accumulate_strips(own, rows, true, coefficients, run->count,
                          sums + (int64_t)run->function * own.width);
        rows += run->count;
        coefficients += run->count;
    }
}

SPECIALISED void across_registers(int64_t vectors, tile values, const real *coefficients,
                                  int64_t stride, double *sums) {
    const real *row = values.values;
    for (int64_t i = 0; i < values.height; i++, row += values.width) {
        vector sum = splat(0);
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            sum = multiply_add(load(row + v * LANES), load(coefficients + v * LANES), sum);
        }
        sums[i * stride] += sum_of_lanes(sum);
    }
}

static void across_one(tile values, const real *coefficients, int64_t stride, double *sums) {
    enum { FULL = PANEL_BYTES / sizeof(vector) };
    if (values.width == FULL * LANES) {
        real own[FULL * LANES]; /* which no sum can overwrite, so they stay in registers */
        memcpy(own, coefficients, sizeof own);
        across_registers(FULL, values, own, stride, sums);
    } else {
        across_registers(values.width / LANES, values, coefficients, stride, sums);
    }
}

enum { ACROSS_ROWS = 8 };

/* Some rows, with the functions in the vectors, so that no vector has to be summed. The tile's last
 * row stands for any that are missing. */
static void across_many(tile values, int64_t first, int64_t functions, const real *coefficients,
                        double *sums) {
    const int64_t count = values.height - first < ACROSS_ROWS ? values.height - first : ACROSS_ROWS;
    const real *rows[ACROSS_ROWS];
    UNROLLED for (int64_t r = 0; r < ACROSS_ROWS; r++) {
        rows[r] =
            (const real *)values.values + (first + (r < count ? r : count - 1)) * values.width;
    }
    real found[ACROSS_ROWS][MOST_ACROSS];
    for (int64_t f = 0; f < functions; f += LANES) {
        vector partial[ACROSS_ROWS] = {0};
        for (int64_t lane = 0; lane < values.width; lane++) {
            const vector own = load(coefficients + lane * MOST_ACROSS + f);
            UNROLLED for (int64_t r = 0; r < ACROSS_ROWS; r++) {
                partial[r] = multiply_add(splat(rows[r][lane]), own, partial[r]);
            }
        }
        UNROLLED for (int64_t r = 0; r < ACROSS_ROWS; r++) {
            store(found[r] + f, partial[r]);
        }
    }
    for (int64_t r = 0; r < count; r++) {
#pragma omp simd
        for (int64_t f = 0; f < functions; f++) {
            sums[(first + r) * functions + f] += found[r][f];
        }
    }
}

static void accumulate_across(const tile *values, int64_t functions, const void *coefficients,
                              double *sums) {
    if (functions > FEW_ACROSS) {
        for (int64_t first = 0; first < values->height; first += ACROSS_ROWS) {
            across_many(*values, first, functions, coefficients, sums);
        }
        return;
    }
    for (int64_t f = 0; f < functions; f++) {
        across_one(*values, (const real *)coefficients + f * values->width, functions, sums + f);
    }
}

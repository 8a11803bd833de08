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

static void accumulate_tile(const tile *values, const double *coefficients, double *sums) {
    accumulate_strips(*values, NULL, false, coefficients, values->height, sums);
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
                                  double *sums) {
    const real *row = values.values;
    for (int64_t i = 0; i < values.height; i++, row += values.width) {
        vector sum = splat(0);
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            sum = multiply_add(load(row + v * LANES), load(coefficients + v * LANES), sum);
        }
        sums[i] += sum_of_lanes(sum);
    }
}

static void accumulate_across(const tile *values, const void *coefficients, double *sums) {
    enum { FULL = PANEL_BYTES / sizeof(vector) };
    if (values->width == FULL * LANES) {
        real own[FULL * LANES]; /* which no sum can overwrite, so they stay in registers */
        memcpy(own, coefficients, sizeof own);
        across_registers(FULL, *values, own, sums);
    } else {
        across_registers(values->width / LANES, *values, coefficients, sums);
    }
}

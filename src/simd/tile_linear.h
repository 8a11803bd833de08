/* Passes of a linear model over its rows. Part of routines.h. */

/* A float32 row is widened lane by lane, which compiles to one conversion. */
SPECIALISED vector load_row(bool single, const void *row, int64_t at) {
    real lanes[LANES];
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        lanes[lane] = (real)real_get(single, row, at + lane);
    }
    return single == SINGLE ? load((const real *)row + at) : load(lanes);
}

/* Several rows at once hide the latency of each one's sum. */
SPECIALISED void dot_some_rows(int count, bool single, const tile_list *list, int64_t first,
                               const real *weights, double *values) {
    enum { MOST = 4 };
    const void *rows[MOST];
    vector sums[MOST];
    UNROLLED for (int i = 0; i < count; i++) {
        rows[i] = real_at(single, list->values, list->rows[first + i] * list->stride);
        sums[i] = splat(0);
    }
    int64_t at = 0;
    for (; at + LANES <= list->length; at += LANES) {
        UNROLLED for (int i = 0; i < count; i++) {
            sums[i] = multiply_add(load_row(single, rows[i], at), load(weights + at), sums[i]);
        }
    }
    double totals[MOST];
    UNROLLED for (int i = 0; i < count; i++) {
        totals[i] = sum_of_lanes(sums[i]);
    }
    for (; at < list->length; at++) {
        UNROLLED for (int i = 0; i < count; i++) {
            totals[i] += real_get(single, rows[i], at) * weights[at];
        }
    }
    UNROLLED for (int i = 0; i < count; i++) {
        values[first + i] = totals[i];
    }
}

SPECIALISED void dot_rows_of(bool single, tile_list list, const real *weights, double *values) {
    int64_t first = 0;
    for (; first + 4 <= list.count; first += 4) {
        dot_some_rows(4, single, &list, first, weights, values);
    }
    for (; first < list.count; first++) {
        dot_some_rows(1, single, &list, first, weights, values);
    }
}

static void dot_rows(const tile_list *list, const void *weights, double *values) {
    list->single ? dot_rows_of(true, *list, weights, values)
                 : dot_rows_of(false, *list, weights, values);
}

SPECIALISED void add_some_rows(int count, bool single, const tile_list *list, int64_t first,
                               const double *factors, real *sums) {
    enum { MOST = 4 };
    const void *rows[MOST];
    real own[MOST];
    UNROLLED for (int i = 0; i < count; i++) {
        rows[i] = real_at(single, list->values, list->rows[first + i] * list->stride);
        own[i] = (real)factors[first + i];
    }
    int64_t at = 0;
    for (; at + LANES <= list->length; at += LANES) {
        vector sum = load(sums + at);
        UNROLLED for (int i = 0; i < count; i++) {
            sum = multiply_add(load_row(single, rows[i], at), splat(own[i]), sum);
        }
        store(sums + at, sum);
    }
    for (; at < list->length; at++) {
        real sum = 0;
        UNROLLED for (int i = 0; i < count; i++) {
            sum += own[i] * (real)real_get(single, rows[i], at);
        }
        sums[at] += sum;
    }
}

SPECIALISED void add_rows_of(bool single, tile_list list, const double *factors, real *sums) {
    int64_t first = 0;
    for (; first + 4 <= list.count; first += 4) {
        add_some_rows(4, single, &list, first, factors, sums);
    }
    for (; first < list.count; first++) {
        add_some_rows(1, single, &list, first, factors, sums);
    }
}

static void add_rows(const tile_list *list, const double *factors, void *sums) {
    list->single ? add_rows_of(true, *list, factors, sums)
                 : add_rows_of(false, *list, factors, sums);
}

static void clip(const tile_clip *given, double length, void *results) {
    const tile_clip own = *given;
    const vector kink = splat((real)own.kink);
    for (int64_t at = 0; at < own.count; at += LANES) {
        const vector pull = multiply_add(splat((real)length), load((const real *)own.moves + at),
                                         load((const real *)own.pulls + at));
        const vector unbounded =
            load((const real *)own.scales + at) * (pull - smaller(larger(pull, -kink), kink));
        store((real *)results + at, smaller(larger(unbounded, load((const real *)own.lower + at)),
                                            load((const real *)own.upper + at)));
    }
}

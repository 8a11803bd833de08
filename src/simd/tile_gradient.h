/* Derivatives by the measures, and through them by the queries. Part of routines.h. */

static void chain(const tile *slopes, const tile_chain *links) {
    enum { WIDTH = PANEL_BYTES / sizeof(real) };
    const tile from = *slopes;
    const tile_chain own = *links;
    for (int64_t lane = 0; lane < from.width; lane += LANES) {
        vector sum = load((real *)own.sums + lane);
        vector moment = load((real *)own.moments + lane);
        for (int64_t row = 0, at = lane; row < from.height; row++, at += from.width) {
            vector slope =
                load((const real *)from.values + at) * load((const real *)own.adjoints + at);
            slope = if_greater(splat(INFINITY), magnitude(slope), slope, splat(0));
            store((real *)own.results + row * WIDTH + lane, slope);
            sum += slope;
            moment = multiply_add(slope, load((const real *)own.measures + at), moment);
        }
        store((real *)own.sums + lane, sum);
        store((real *)own.moments + lane, moment);
    }
}

/* The sign of z - x. A power of two scales both exactly, so that equal values give 0. */
SPECIALISED vector sign_between(real x, vector z) {
    const real steep = (real)(SINGLE ? 0x1p60 : 0x1p400);
    return smaller(larger(multiply_add(z, splat(steep), splat(-steep * x)), splat(-1)), splat(1));
}

SPECIALISED vector measure_slope(tile_measure measure, real x, vector z, vector sign) {
    switch (measure) {
    case MEASURE_DOT:
        return splat(x);
    case MEASURE_SQUARES:
        return splat(-2 * x);
    case MEASURE_MAGNITUDES:
        return sign_between(x, z) - sign;
    default: {
        const vector share = splat(x) / larger(splat(x) + z, splat(SMALLEST_NORMAL));
        return splat(-4) * share * share;
    }
    }
}

SPECIALISED void differentiate_lanes(tile_measure measure, const real *strip, tile_feature feature,
                                     const real *queries, real *sums) {
    enum { WIDTH = PANEL_BYTES / sizeof(real), VECTORS = 4 };
    for (int64_t lane = 0; lane < WIDTH; lane += (int64_t)VECTORS * LANES) {
        vector z[VECTORS];
        vector signs[VECTORS];
        vector partial[VECTORS];
        UNROLLED for (int64_t v = 0; v < VECTORS; v++) {
            z[v] = load(queries + lane + v * LANES);
            signs[v] = sign_between(0, z[v]);
            partial[v] = splat(0);
        }
        for (int64_t entry = 0; entry < feature.count; entry++) {
            const real *weights = strip + (int64_t)feature.rows[entry] * WIDTH + lane;
            const real x = (real)feature.values[entry];
            UNROLLED for (int64_t v = 0; v < VECTORS; v++) {
                partial[v] = multiply_add(load(weights + v * LANES),
                                          measure_slope(measure, x, z[v], signs[v]), partial[v]);
            }
        }
        UNROLLED for (int64_t v = 0; v < VECTORS; v++) {
            store(sums + lane + v * LANES, partial[v]);
        }
    }
}

static void differentiate(tile_measure measure, const void *strip, const tile_feature *feature,
                          const void *queries, void *sums) {
    switch (measure) {
    case MEASURE_DOT:
        differentiate_lanes(MEASURE_DOT, strip, *feature, queries, sums);
        break;
    case MEASURE_SQUARES:
        differentiate_lanes(MEASURE_SQUARES, strip, *feature, queries, sums);
        break;
    case MEASURE_MAGNITUDES:
        differentiate_lanes(MEASURE_MAGNITUDES, strip, *feature, queries, sums);
        break;
    case MEASURE_CHI2:
        differentiate_lanes(MEASURE_CHI2, strip, *feature, queries, sums);
        break;
    }
}

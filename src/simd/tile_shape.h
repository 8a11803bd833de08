/* Turns a tile of measures into kernel values. Part of routines.h. */

enum { SHAPE_VECTORS = 4 };

#ifndef HAS_EXP2
/* 2^f on [-1/2, 1/2], exactly 1 at 0. The relative error is 1.0e-7 in float32 and 2.0e-17 in
 * float64. In float32 it is also the same at both ends, so that 2^x has no steps: all the sources
 * on one side of a step would err alike, and a sum over thousands of them would show it. */
static const real EXP2_SERIES[] = {
#if SINGLE
    1.0F,         0.693147F,    0.24022242F, 0.055507336F,
    0.009671513F, 0.0013260717F
#else
    1.0,
    0.6931471805599453,
    0.24022650695910097,
    0.0555041086648216,
    0.009618129107606888,
    0.0013333558146416936,
    0.0001540353044173605,
    1.525273382983612e-05,
    1.321544258792169e-06,
    1.0178062445845774e-07,
    7.072585949269223e-09,
    4.4549605981865186e-10
#endif
};
enum { EXP2_DEGREE = sizeof EXP2_SERIES / sizeof EXP2_SERIES[0] - 1 };

/* The vectors take each step together, which hides the latency of the steps. */
SPECIALISED void powers_of_two(int64_t count, vector *exponents) {
    vector wholes[SHAPE_VECTORS];
    vector sums[SHAPE_VECTORS];
    UNROLLED for (int64_t v = 0; v < count; v++) {
        wholes[v] = nearest_integer(exponents[v]);
        exponents[v] -= wholes[v];
        sums[v] = splat(EXP2_SERIES[EXP2_DEGREE]);
    }
    UNROLLED for (int term = EXP2_DEGREE - 1; term >= 0; term--) {
        UNROLLED for (int64_t v = 0; v < count; v++) {
            sums[v] = multiply_add(sums[v], exponents[v], splat(EXP2_SERIES[term]));
        }
    }
    UNROLLED for (int64_t v = 0; v < count; v++) {
        exponents[v] = times_power_of_two(sums[v], wholes[v]);
    }
}
#endif

/* Values stop falling at 2^LOWEST_EXPONENT, so that their products stay clear of the slow subnormal
 * numbers. float64 gives zero there. In float32 the floor is far below the rounding error. */
enum { LOWEST_EXPONENT = SINGLE ? -80 : -1000 };

/* Replaces each exponent, which is at most 0 but for rounding, by 2 to its power. NaN comes only
 * from distances that overflowed, so it counts as far away. */
SPECIALISED void decays(int64_t count, vector *exponents) {
    const vector lowest = splat(LOWEST_EXPONENT);
    vector values[SHAPE_VECTORS];
    UNROLLED for (int64_t v = 0; v < count; v++) {
        values[v] = smaller(larger(exponents[v], lowest), splat(0));
    }
    powers_of_two(count, values);
    UNROLLED for (int64_t v = 0; v < count; v++) {
        exponents[v] = SINGLE ? values[v] : if_greater(exponents[v], lowest, values[v], splat(0));
    }
}

SPECIALISED vector decay(vector exponent) {
    decays(1, &exponent);
    return exponent;
}

/* Returns where it stopped, for want of `count` more vectors. */
SPECIALISED real *decay_all(int64_t count, real *at, const real *end, vector scale) {
    for (; end - at >= count * LANES; at += count * LANES) {
        vector values[SHAPE_VECTORS];
        UNROLLED for (int64_t v = 0; v < count; v++) {
            values[v] = load(at + v * LANES) * scale;
        }
        decays(count, values);
        UNROLLED for (int64_t v = 0; v < count; v++) {
            store(at + v * LANES, values[v]);
        }
    }
    return at;
}

/* exp(-s) times 1, 1 + s or 1 + s + s^2/3. */
SPECIALISED vector matern(vector squared, int order) {
    const vector s = root(larger(smaller(squared, splat(1e6F)), splat(0)));
    const vector bend = multiply_add(s, splat(order == 2 ? (real)1 / 3 : 0), splat(order > 0));
    return multiply_add(s, bend, splat(1)) * decay(s * splat((real)-M_LOG2E));
}

SPECIALISED vector power(vector base, int order) {
    const vector one = splat(1);
    vector result = order & 1 ? base : one;
    for (order >>= 1; order; order >>= 1) {
        base = base * base;
        result = order & 1 ? result * base : result;
    }
    return result;
}

/* Near zero 1 - exp(-2x) cancels, so the Taylor series takes over. */
SPECIALISED vector hyperbolic_tangent(vector x) {
    const vector size = magnitude(x);
    const vector falling = decay(size * splat((real)(-2 * M_LOG2E)));
    const vector far = (splat(1) - falling) / (splat(1) + falling);
    const vector square = x * x;
    vector series = multiply_add(square, splat((real)-17 / 315), splat((real)2 / 15));
    series = multiply_add(square, series, splat((real)-1 / 3));
    return if_greater(size, splat(SINGLE ? 0.2F : 0.02F), if_greater(x, splat(0), far, -far),
                      multiply_add(square * x, series, x));
}

/* x (1 + y/3 + y^2/5 + ...) to so many terms: atanh(x) at y = x^2, and atan(x) at y = -x^2. */
SPECIALISED vector odd_series(vector x, vector y, int terms) {
    vector sum = splat(0);
    _Pragma("GCC unroll 32") for (int n = 2 * terms - 1; n > 1; n -= 2) {
        sum = multiply_add(sum, y, splat((real)1 / (real)n));
    }
    return multiply_add(x * y, sum, x);
}

#if SINGLE
typedef uint32_t word;
#else
typedef uint64_t word;
#endif

typedef union vector_bits {
    vector value;
    word words __attribute__((vector_size(sizeof(vector))));
} vector_bits;

/* With 1 + t = 2^e m and m between sqrt(1/2) and sqrt(2), the logarithm of m is 2 atanh((m - 1) /
 * (m + 1)), of an argument below 0.172. NaN counts as far away, as in `decays`. */
SPECIALISED vector log_one_plus(vector t) {
    enum { FRACTION = (SINGLE ? FLT_MANT_DIG : DBL_MANT_DIG) - 1 };
    t = larger(smaller(t, splat((real)(SINGLE ? FLT_MAX / 2 : DBL_MAX / 2))), splat(0));
    const vector_bits lowest = {splat((real)M_SQRT1_2)};
    const vector_bits whole = {splat((real)((word)1 << FRACTION))}; /* its low bits count ones */
    vector_bits m = {t + splat(1)};
    vector_bits e = {.words = (m.words - lowest.words) >> FRACTION};
    m.words -= e.words << FRACTION;
    e.words |= whole.words;
    const vector exponent = e.value - whole.value;
    const vector excess = if_greater(exponent, splat(0), m.value - splat(1), t);
    const vector x = excess / (excess + splat(2));
    const vector half = odd_series(x, x * x, SINGLE ? 5 : 10);
    return multiply_add(exponent, splat((real)M_LN2), half + half);
}

static void shape_tile(const tile_shape *shape, const tile *values) {
    real *const first = values->values;
    real *const end = first + (int64_t)values->height * values->width;
    const vector scale = splat((real)shape->scale);
    const vector offset = splat((real)shape->offset);
    const vector to_exponent = splat((real)(-M_LOG2E * shape->scale));
    const int order = shape->order;
    switch (shape->curve) {
    case CURVE_DECAY:
        decay_all(1, decay_all(SHAPE_VECTORS, first, end, to_exponent), end, to_exponent);
        break;
    case CURVE_MATERN:
        for (real *at = first; at < end; at += LANES) {
            store(at, matern(load(at) * scale, order));
        }
        break;
    case CURVE_POWER:
        for (real *at = first; at < end; at += LANES) {
            store(at, power(multiply_add(load(at), scale, offset), order));
        }
        break;
    case CURVE_TANH:
        for (real *at = first; at < end; at += LANES) {
            store(at, hyperbolic_tangent(multiply_add(load(at), scale, offset)));
        }
        break;
    case CURVE_LOG1P:
        for (real *at = first; at < end; at += LANES) {
            store(at, log_one_plus(load(at) * scale));
        }
        break;
    }
}

static void combine_tiles(bool product, const void *a, const void *b, const tile *result) {
    const int64_t count = (int64_t)result->height * result->width;
    real *values = result->values;
    for (int64_t at = 0; at < count; at += LANES) {
        const vector left = load((const real *)a + at);
        const vector right = load((const real *)b + at);
        store(values + at, product ? left * right : left + right);
    }
}

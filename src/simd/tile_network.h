/* The kernels of an infinitely wide ReLU network, from squared distances and norms. Part of
 * routines.h, after tile_shape.h.
 *
 * Between points of norms a and c at a squared distance D, the angle has tan^2(theta / 2) =
 * (D - (a - c)^2) / ((a + c)^2 - D). Unlike the arccosine of a dot product, that is exactly 0 for
 * equal points, and accurate for near ones. Each layer updates D in place of the dot product. */

typedef struct vector_angle {
    vector turn; /* theta / pi */
    vector sine, cosine;
} vector_angle;

/* What is left within rounding of zero is zero, so that parallel and opposite points are exact. */
SPECIALISED vector_angle angle_between(vector a, vector c, vector distance) {
    const vector noise = (a + c) * splat((real)(4 * (SINGLE ? FLT_EPSILON : DBL_EPSILON)));
    vector across = distance - (a - c) * (a - c);
    vector along = (a + c) * (a + c) - distance;
    across = if_greater(across, noise * magnitude(a - c), across, splat(0));
    along = if_greater(along, noise * (a + c), along, splat(0));
    const vector share = splat(1) / larger(across + along, splat(SMALLEST_NORMAL));
    const vector half_sine = root(across * share);
    const vector half_cosine = root(along * share);
    /* The tangent of a quarter of theta or of its supplement, which is at most 0.415. */
    const vector x = smaller(half_sine, half_cosine) / (splat(1) + larger(half_sine, half_cosine));
    const vector turn = odd_series(x, -x * x, SINGLE ? 9 : 20) * splat((real)(4 * M_1_PI));
    const vector cosine = if_greater(across, splat(0), (along - across) * share, splat(1));
    return (vector_angle){if_greater(across, along, splat(1) - turn, turn),
                          splat(2) * half_sine * half_cosine, cosine};
}

SPECIALISED vector through_layers(const tile_network *network, vector xx, vector zz,
                                  vector distance) {
    const vector bias = splat((real)network->bias);
    vector covariance = splat(0);
    vector tangent = splat(0);
    for (int layer = 0; layer < network->depth; layer++) {
        xx += bias;
        zz += bias;
        const vector a = root(xx);
        const vector c = root(zz);
        const vector q = if_greater(magnitude(xx - zz), splat(0), a * c, xx);
        const vector_angle angle = angle_between(a, c, distance);
        const vector gain = q * (angle.sine * splat((real)M_1_PI) - angle.turn * angle.cosine);
        tangent = layer ? tangent : q * angle.cosine;
        covariance = multiply_add(q, angle.cosine, gain) + bias;
        tangent = multiply_add(tangent, splat(1) - angle.turn, covariance);
        distance -= gain + gain;
    }
    return network->tangent ? tangent : covariance;
}

static void shape_network(const tile_network *network, const tile *values) {
    const vector unit = splat((real)network->unit);
    real *at = values->values;
    for (int64_t row = 0; row < values->height; row++) {
        const vector xx = splat(-2 * ((const real *)network->row_halves)[row]);
        for (int64_t lane = 0; lane < values->width; lane += LANES, at += LANES) {
            const vector zz = splat(-2) * load((const real *)network->lane_halves + lane);
            store(at, through_layers(network, xx, zz, load(at) * unit));
        }
    }
}

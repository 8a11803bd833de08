#include "kernel/network.h"

enum { DEPTH, BIAS };

/* As in simd/tile_network.h, which says why. */
static double angle_between(double a, double c, double distance) {
    const double noise = 4 * DBL_EPSILON * (a + c);
    const double across = distance - (a - c) * (a - c);
    const double along = (a + c) * (a + c) - distance;
    return 2 * atan2(across > noise * fabs(a - c) ? sqrt(across) : 0,
                     along > noise * (a + c) ? sqrt(along) : 0);
}

kernel_value network_value(const kernel_term *term, kernel_pair pair, bool tangent) {
    const double bias = term->values[BIAS];
    kernel_value sigma = {0, -0.5};
    kernel_value theta = sigma;
    for (int layer = 0; layer < (int)term->values[DEPTH]; layer++) {
        pair.xx += bias;
        pair.zz += bias;
        const double q = pair.xx == pair.zz ? pair.xx : sqrt(pair.xx) * sqrt(pair.zz);
        const double angle = angle_between(sqrt(pair.xx), sqrt(pair.zz), pair.measure);
        const double rest = 1 - angle / M_PI;
        const double rest_slope = sigma.slope / (M_PI * q * sin(angle));
        const double gain = q * (sin(angle) - angle * cos(angle)) / M_PI;
        theta.value = layer ? theta.value : q * cos(angle);
        sigma = (kernel_value){q * cos(angle) + gain + bias, sigma.slope * rest};
        theta = (kernel_value){sigma.value + theta.value * rest,
                               sigma.slope + theta.slope * rest + theta.value * rest_slope};
        pair.measure -= 2 * gain;
    }
    return tangent ? theta : sigma;
}

void network_shape(const kernel_term *term, const kernel_tile *pairs, bool tangent) {
    const tile_network network = {(int)term->values[DEPTH], tangent,
                                  term->values[BIAS],       pairs->unit,
                                  pairs->row_halves,        pairs->lane_halves};
    pairs->routines->shape_network(&network, &pairs->values);
}

/* A distance errs in proportion to the larger norm. Theta sums a Sigma for each layer. */
kernel_rounding network_rounding(const kernel_term *term, kernel_extent extent, bool tangent) {
    const double layers = term->values[DEPTH] + 1;
    const double size = (extent.square + layers * term->values[BIAS]) * (tangent ? layers : 1);
    return (kernel_rounding){size, size * (extent.growth + layers)};
}

/* Four roots, two divisions and a series. */
double network_cost(const kernel_term *term) {
    return 100 * term->values[DEPTH];
}

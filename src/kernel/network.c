#include "kernel/network.h"

#include <string.h>

enum { DEPTH, BIAS };

/* As in simd/tile_network.h, which says why. */
static double angle_between(double a, double c, double distance) {
    const double noise = 4 * DBL_EPSILON * (a + c);
    const double across = distance - (a - c) * (a - c);
    const double along = (a + c) * (a + c) - distance;
    return 2 * atan2(across > noise * fabs(a - c) ? sqrt(across) : 0,
                     along > noise * (a + c) ? sqrt(along) : 0);
}

/* The value, and its derivative as the pair and the bias move at these rates. The angle of parallel
 * points has a cusp, where it counts as still. */
static kernel_value follow(const kernel_term *term, kernel_pair pair, kernel_pair rate,
                           double bias_rate, bool tangent) {
    const double bias = term->values[BIAS];
    kernel_value sigma = {0, (rate.xx + rate.zz - rate.measure) / 2 + bias_rate};
    kernel_value theta = sigma;
    for (int layer = 0; layer < (int)term->values[DEPTH]; layer++) {
        pair.xx += bias;
        pair.zz += bias;
        rate.xx += bias_rate;
        rate.zz += bias_rate;
        const double q = pair.xx == pair.zz ? pair.xx : sqrt(pair.xx) * sqrt(pair.zz);
        const double q_rate = q > 0 ? (rate.xx * pair.zz + pair.xx * rate.zz) / (2 * q) : 0;
        const double angle = angle_between(sqrt(pair.xx), sqrt(pair.zz), pair.measure);
        const double rest = 1 - angle / M_PI;
        const double rest_rate = angle > 0 && angle < M_PI && q > 0
                                     ? (sigma.slope - cos(angle) * q_rate) / (M_PI * q * sin(angle))
                                     : 0;
        const double gain = q * (sin(angle) - angle * cos(angle)) / M_PI;
        theta.value = layer ? theta.value : q * cos(angle);
        sigma = (kernel_value){q * cos(angle) + gain + bias,
                               sigma.slope * rest + q_rate * sin(angle) / M_PI + bias_rate};
        theta = (kernel_value){sigma.value + theta.value * rest,
                               sigma.slope + theta.slope * rest + theta.value * rest_rate};
        pair.measure -= 2 * gain;
    }
    return tangent ? theta : sigma;
}

kernel_value network_value(const kernel_term *term, kernel_pair pair, bool tangent) {
    return follow(term, pair, (kernel_pair){.measure = 1}, 0, tangent);
}

kernel_partials network_partials(const kernel_term *term, kernel_pair pair, bool tangent) {
    return (kernel_partials){
        .by_norm = follow(term, pair, (kernel_pair){.zz = 1}, 0, tangent).slope,
        .by_parameter[BIAS] = follow(term, pair, (kernel_pair){0}, 1, tangent).slope};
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

const char *network_formula(mercer_context *context, pool *owner, const kernel_term *term,
                            bool tangent) {
    static const char start[] = "k = (xx + zz - measure) / 2 + bias\n";
    static const char layer[] = "xx = xx + bias\n"
                                "zz = zz + bias\n"
                                "a = sqrt(xx)\n"
                                "c = sqrt(zz)\n"
                                "noise = 8.9e-16 * (a + c)\n"
                                "across = measure - (a - c) * (a - c)\n"
                                "across = choose(across > noise * fabs(a - c), across, 0)\n"
                                "along = (a + c) * (a + c) - measure\n"
                                "along = choose(along > noise * (a + c), along, 0)\n"
                                "angle = 2 * atan2(sqrt(across), sqrt(along))\n"
                                "gain = a * c * (sin(angle) - angle * cos(angle)) / pi\n"
                                "measure = measure - 2 * gain\n";
    const char *update = tangent ? "k = a * c * cos(angle) + gain + bias + k * (1 - angle / pi)\n"
                                 : "k = a * c * cos(angle) + gain + bias\n";
    const int64_t depth = (int64_t)term->values[DEPTH];
    char *text = pool_raw(context, owner, depth + 1, sizeof layer + strlen(update));
    if (text) {
        char *end = stpcpy(text, tangent ? start : "");
        for (int64_t i = 0; i < depth; i++) {
            end = stpcpy(stpcpy(end, layer), update);
        }
        stpcpy(end, "k");
    }
    return text;
}

/* Four roots, two divisions and a series. */
double network_cost(const kernel_term *term) {
    return 100 * term->values[DEPTH];
}

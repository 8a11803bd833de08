/* What the kernels of an infinitely wide ReLU network share. From Sigma = Theta = x.z + bias, with
 * q = sqrt(Sigma(x, x) Sigma(z, z)) and theta = arccos(Sigma / q), each hidden layer gives
 *
 *     Sigma' = q (sin theta + (pi - theta) cos theta) / pi + bias,
 *     Theta' = Sigma' + Theta (pi - theta) / pi.
 *
 * Both measure squared distances, from which small angles follow accurately. */
#ifndef MERCER_KERNEL_NETWORK_H
#define MERCER_KERNEL_NETWORK_H

#include "kernel/kind.h"

#define NETWORK_DEPTH                                                                              \
    { "depth", 1, WHOLE(1, KERNEL_MOST_DEGREE), .tuned = true }
#define NETWORK_BIAS                                                                               \
    { "bias", 0, .most = DBL_MAX, .tuned = true }

/* Each is for Theta if `tangent`, and otherwise for Sigma. */
kernel_value network_value(const kernel_term *term, kernel_pair pair, bool tangent);
kernel_partials network_partials(const kernel_term *term, kernel_pair pair, bool tangent);
void network_shape(const kernel_term *term, const kernel_tile *pairs, bool tangent);
kernel_rounding network_rounding(const kernel_term *term, kernel_extent extent, bool tangent);
/* Returns NULL for want of memory. */
const char *network_formula(mercer_context *context, pool *owner, const kernel_term *term,
                            bool tangent);
double network_cost(const kernel_term *term);

#endif

/* Rough times, in nanoseconds of one core. Solvers compare them to choose a method or a rank, so
 * only their ratios matter, and no answer depends on them by more than the tolerance. */
#ifndef MERCER_SOLVER_COST_H
#define MERCER_SOLVER_COST_H

#include "gram/gram.h"

#include <math.h>

/* One kernel value, and its use by some functions. */
static inline double cost_of_value(const gram_operator *gram, int64_t functions) {
    const gram_traits traits = gram_describe(gram);
    return (traits.cost + 3.0 * functions) * (traits.single ? 0.017 : 0.045);
}

/* One variable's part in a step of SMO. */
static inline double cost_of_step(bool single) {
    return single ? 0.25 : 0.5;
}

/* One floating-point operation in a product of large matrices. */
static inline double cost_of_operation(bool single) {
    return single ? 0.009 : 0.02;
}

/* One stored feature of a row, in a dot product with the weights or a sum into them. */
static inline double cost_of_feature(bool sparse) {
    return sparse ? 1 : 0.4;
}

/* One step of conjugate gradients on some functions' weights, over n rows that each store `length`
 * of the features. */
static inline double cost_of_pass(int64_t n, double length, int64_t features, int64_t functions,
                                  bool sparse) {
    const double a_feature =
        sparse || functions == 1 ? cost_of_feature(sparse) : 3 * cost_of_operation(false);
    return (double)functions * ((double)n * (2 * length * a_feature + 3) + 15 * (double)features);
}

/* Adding the outer product of a row with so many stored features to a Hessian. */
static inline double cost_of_square(double length, bool sparse) {
    return length *
           (length * (sparse ? cost_of_feature(true) / 2 : 2 * cost_of_operation(false)) + 2);
}

/* Copying and factorising a matrix of this order. */
static inline double cost_of_factor(double order) {
    return order * order * (order / 3 * cost_of_operation(false) + 2);
}

/* One entry of a stored matrix that multiplies some vectors. */
static inline double cost_of_entry(bool single, int64_t vectors) {
    return real_size(single) * (vectors > 1 ? 0.1 : 0.04) +
           2.0 * vectors * cost_of_operation(single);
}

/* One product of the kernel matrix of n points with some vectors. */
static inline double cost_of_product(const gram_operator *gram, int64_t n, int64_t vectors,
                                     bool stored) {
    return (double)n * (double)n / 2 *
           (stored ? cost_of_entry(gram_describe(gram).single, vectors)
                   : cost_of_value(gram, 2 * vectors));
}

/* The classical bound on the steps of conjugate gradients, and at least one. */
static inline double steps_to_reduce(double condition, double reduction) {
    const double root = sqrt(condition);
    return 1 + log(fmin(reduction, 1)) / log1p(-2 / (root + 1));
}

#endif

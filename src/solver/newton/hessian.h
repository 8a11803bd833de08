/* Linear models on a matrix of features, with a row for each point, and their Hessian
 *
 *     sum_i H_i (x) z_i z_i' + penalty I,
 *
 * which is the heart of every preconditioner. A function's parameters are its intercept, if it has
 * one, then its weights. The intercept's feature is 1, and it has no penalty. */
#ifndef MERCER_SOLVER_NEWTON_NEWTON_HESSIAN_H
#define MERCER_SOLVER_NEWTON_NEWTON_HESSIAN_H

#include "solver/newton/smooth.h"

/* values = the functions at the points. `parameters` has a row for each function. */
mercer_status affine_values(mercer_context *context, dense features, dense parameters,
                            dense values);

/* The transpose: adds each function's sum of values times features to its row of `sums`. */
mercer_status affine_sums(mercer_context *context, dense features, dense values, dense sums);

typedef struct hessian {
    /* The functions that it couples. With one, all functions share it, at their mean curvature. */
    int64_t blocks;
    int64_t order; /* the parameters of one function */
    bool intercept;
    double *sum, *factor;
    double penalty; /* that of the factor; 0 if it is not up to date */
} hessian;

/* The points that some rows of features belong to. */
typedef struct point_sample {
    const int64_t *positions; /* NULL: all, in order */
    const double *factors;    /* how many points each stands for; NULL: one */
    /* NULL, or the intercept's feature in each row. Such rows are sums over several points, and
     * have their curvature in them already. They suit one block. */
    const double *leads;
} point_sample;

double hessian_bytes(int64_t blocks, int64_t order);

/* The time to sum over some points, and to factorise. See cost.h. */
double hessian_cost(int64_t blocks, int64_t order, int64_t points, bool single);

mercer_status hessian_open(mercer_context *context, pool *owner, int64_t blocks, int64_t features,
                           bool intercept, hessian *result);
void hessian_clear(hessian *self);

/* Adds some points' terms, in the precision of their features. */
mercer_status hessian_add(mercer_context *context, hessian *self, const curvatures *curvature,
                          dense features, point_sample sample);

/* Factorises at this penalty, or at a higher one if rounding demands it. If the time runs out, the
 * factor's penalty is left at 0. */
mercer_status hessian_factor(mercer_context *context, hessian *self, double penalty);

/* The lower Cholesky factor. */
dense hessian_triangle(const hessian *self);

/* Multiplies some functions' parameters, which are contiguous, by the inverse. */
mercer_status hessian_solve(mercer_context *context, const hessian *self, dense parameters);

#endif

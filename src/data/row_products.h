/* Products of some rows of a matrix with a vector, in float64. */
#ifndef MERCER_DATA_ROW_PRODUCTS_H
#define MERCER_DATA_ROW_PRODUCTS_H

#include "data/matrix.h"
#include "linalg/linalg.h"

/* values[i] = the dot product of the i-th chosen row with the weights. */
void rows_dot(const selection *chosen, const double *weights, double *values);

/* Adds each chosen row, times its factor, to the sums. */
void rows_add(const selection *chosen, const double *factors, double *sums);

/* Adds to each query's sum its dot products with the sources, times their factors. It takes a pass
 * over each side, and the second is shared among threads. */
mercer_status rows_apply(mercer_context *context, const selection *sources, const double *factors,
                         const selection *queries, double *sums);

/* Adds to the lower triangle of `sum` each chosen row's outer product, times its multiple. */
mercer_status rows_add_squares(mercer_context *context, const selection *chosen,
                               const double *multiples, dense sum);

#endif

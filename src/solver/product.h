/* Repeated products with the kernel matrix of some points, stored or recomputed as suits. */
#ifndef MERCER_SOLVER_PRODUCT_H
#define MERCER_SOLVER_PRODUCT_H

#include "gram/gram.h"
#include "linalg/linalg.h"

/* `(kernel_product){plan, points}` recomputes. */
typedef struct kernel_product {
    const gram_operator *gram;
    selection points;
    dense triangle; /* its `values` are NULL unless the matrix is stored */
} kernel_product;

/* The memory in which to store the matrix, or 0 if that would not repay or exceed `room`. */
double product_storage(const kernel_product *product, int64_t vectors, double room);
mercer_status product_store(mercer_context *context, pool *owner, kernel_product *product);

/* The time of one product. See cost.h. */
double product_cost(const kernel_product *product, int64_t vectors, bool stored);

/* Multiplies each contiguous row of `vectors`, into that of `results`. */
mercer_status product_apply(mercer_context *context, const kernel_product *product, dense vectors,
                            dense results);

#endif

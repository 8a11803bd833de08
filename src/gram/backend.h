/* What a back end of the Gram operator provides. Its calls are those of gram.h. */
#ifndef MERCER_GRAM_BACKEND_H
#define MERCER_GRAM_BACKEND_H

#include "gram/gram.h"

/* It stands first in the struct that holds a back end's state. */
struct gram_operator {
    const struct gram_backend *backend;
    const gram_operator *inner; /* takes the calls that the back end leaves NULL */
    const kernel_function *kernel;
    const gram_operator *single;
    gram_traits traits;
};

typedef struct gram_product {
    selection sources;
    const gram_queries *queries;
    int64_t functions;
    const double *coefficients;
    double *sums;
    bool symmetric, wide; /* see gram_multiply_wide */
    /* NULL, or work for the calling thread. A back end that runs it clears its `run`. */
    gram_callback *meanwhile;
    /* If `join` is set, a back end may compute only this part of the product. It then passes each
     * array of partial sums to `join`, which adds the other parts'. */
    int part, parts;
    mercer_status (*join)(mercer_context *context, double *sums, int64_t count);
} gram_product;

typedef struct gram_backend {
    /* Gives k(x, x) at one row, and about how many unit roundoffs that row's values are out. */
    double (*estimate)(const gram_operator *gram, const matrix *points, int64_t row,
                       double *roundoffs);
    mercer_status (*bind)(mercer_context *context, pool *owner, const gram_operator *gram,
                          gram_queries *queries);
    __typeof__(gram_block) *block;
    mercer_status (*apply)(mercer_context *context, const gram_operator *gram,
                           const gram_product *product);
    __typeof__(gram_differentiate) *differentiate;
    __typeof__(gram_expand) *expand;
    __typeof__(gram_evaluate) *evaluate;
    /* With no back end for it, all the rows are here. `context` is NULL from gram_total. */
    __typeof__(gram_reduce) *reduce;
} gram_backend;

mercer_status gram_run_product(mercer_context *context, const gram_operator *gram,
                               const gram_product *product);

/* Wraps an operator in the back end for ranks, if they are working together. */
mercer_status ranks_wrap(mercer_context *context, pool *owner, const gram_operator **gram);

/* The back end that computes tiles of kernel values on this processor. */
__typeof__(gram_open) tiles_open;

#endif

/* Gauss-Legendre rules on [0, 1]. One of n nodes is exact for polynomials of degree 2n - 1. */
#ifndef MERCER_STUDY_EXPLAIN_QUADRATURE_H
#define MERCER_STUDY_EXPLAIN_QUADRATURE_H

#include "base/pool.h"

typedef struct quadrature {
    int64_t count;
    const double *nodes, *weights;
} quadrature;

/* rules[n], for n from 1 to `most`, has at least n nodes. Large rules serve several n. */
mercer_status quadratures_make(mercer_context *context, pool *owner, int64_t most,
                               const quadrature **rules);

#endif

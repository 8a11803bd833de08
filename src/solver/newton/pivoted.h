/* Randomly pivoted Cholesky: K is about F'F, where each row of F comes from one column of K, drawn
 * in proportion to what the earlier rows left of the diagonal (Chen, Epperly, Tropp and Webber).
 * Pivots are proposed in blocks and thinned by rejection, which keeps that distribution. */
#ifndef MERCER_SOLVER_NEWTON_PIVOTED_H
#define MERCER_SOLVER_NEWTON_PIVOTED_H

#include "base/random.h"
#include "gram/gram.h"
#include "linalg/linalg.h"

typedef struct pivoted {
    const gram_operator *gram;
    gram_queries points;
    const double *weights; /* on each point's chance, or NULL */
    dense room;            /* F is its first `rank` rows */
    int64_t rank;
    int64_t *pivots; /* positions among the points */
    /* By point: what is left of k(x, x), and the amount below which that is rounding noise. */
    double *residuals, *floors;
    random_stream stream;
    /* The last rows' mean weighted square, which follows the top eigenvalues of what is left. */
    double level;
    bool exhausted; /* nothing is left, so that K = F'F */
} pivoted;

/* Starts at rank 0. `room` has a column for each point, and the operator's precision. */
mercer_status pivoted_open(mercer_context *context, pool *owner, const gram_operator *gram,
                           const selection *points, const double *weights, dense room,
                           pivoted *result);

/* Goes back to rank 0, with another operator and room for no more rows than before. */
mercer_status pivoted_restart(mercer_context *context, const gram_operator *gram, dense room,
                              pivoted *factor);

static inline bool pivoted_can_grow(const pivoted *factor) {
    return !factor->exhausted && factor->rank < factor->room.rows;
}

/* Adds a block of rows, or finds that the matrix is exhausted. */
mercer_status pivoted_grow(mercer_context *context, pivoted *factor);

/* F', with a row of features for each point. */
static inline dense pivoted_features(const pivoted *factor) {
    return dense_transpose(dense_part(factor->room, 0, 0, factor->rank, factor->room.columns));
}

#endif

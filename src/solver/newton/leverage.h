/* How much each row of a design matrix of centres matters to its Hessian, a window of rows at a
 * time.
 *
 * A row's leverage is z' inverse(G) z. G is Falkon's matrix (Rudi, Carratino and Rosasco), which
 * takes the centres themselves as a sample of the rows. */
#ifndef MERCER_SOLVER_NEWTON_LEVERAGE_H
#define MERCER_SOLVER_NEWTON_LEVERAGE_H

#include "solver/newton/design.h"
#include "solver/newton/hessian.h"

typedef struct leverages {
    dense probes;
    float *values; /* for a unit of curvature, from the point `first` */
    int64_t first, count, room;
} leverages;

/* A window has at most `room` points. The Hessian lends its memory, and must be cleared afterwards.
 */
mercer_status leverages_open(mercer_context *context, pool *owner, const smooth_problem *problem,
                             const design *columns, bool single, hessian *lender, int64_t room,
                             leverages *result);

/* Makes the window hold these of the points, unless it does already. */
mercer_status leverages_move(mercer_context *context, const design *columns, bool single,
                             int64_t first, int64_t count, leverages *window);

#endif

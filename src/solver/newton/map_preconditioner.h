/* The preconditioner for the weights on a kernel's own map.
 *
 * It starts as a diagonal. Factors of the Hessian replace that, and are later renewed, once the
 * steps of conjugate gradients have cost about half of what the factors will. So few features get
 * Newton's method itself, long sparse rows get plain conjugate gradients, and neither loses much
 * to the other in between.
 *
 * Under a softmax each class has a factor of its own block, from a sample of the points drawn by
 * their curvature. Of the coupling between classes it keeps only that their weights sum to zero. */
#ifndef MERCER_SOLVER_NEWTON_MAP_PRECONDITIONER_H
#define MERCER_SOLVER_NEWTON_MAP_PRECONDITIONER_H

#include "solver/newton/design.h"
#include "solver/newton/hessian.h"

typedef struct map_preconditioner {
    const smooth_problem *problem;
    const design *columns;
    const curvatures *curvature;
    pool *owner;
    double *squares;     /* of each parameter's feature, weighted and summed over the points */
    hessian *blocks;     /* NULL until they are first summed */
    double penalty;      /* of their factors; 0 while the diagonal serves */
    bool summed;         /* whether their sums are at the present curvature */
    double price, spent; /* of new factors, and since the last ones, in steps */
} map_preconditioner;

/* `curvature` is read whenever factors are made, and those go in `owner`. */
void map_preconditioner_open(const mercer_context *context, pool *owner,
                             const smooth_problem *problem, const design *columns,
                             const curvatures *curvature, map_preconditioner *self);

/* Multiplies the parameters, which have a row for each function, by about the Hessian's inverse. */
mercer_status map_precondition(mercer_context *context, map_preconditioner *self, dense parameters);

#endif

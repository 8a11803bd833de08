/* The Hessian of primal_newton.c: the identity on the weights, plus a multiple of z z' for each
 * free variable. Here z is the variable's features, and then a 1 for its group's level. */
#ifndef MERCER_SOLVER_SMO_PRIMAL_HESSIAN_H
#define MERCER_SOLVER_SMO_PRIMAL_HESSIAN_H

#include "solver/smo/primal.h"

typedef struct primal_hessian {
    const primal *task;
    dense sum, factor;  /* lower triangles */
    int64_t members[2]; /* how many terms each group has */
} primal_hessian;

mercer_status primal_hessian_open(const primal *task, pool *owner, primal_hessian *self);
void primal_hessian_clear(primal_hessian *self);

/* Adds the terms of some of a group's variables. A negative multiple takes one out. */
mercer_status primal_hessian_add(primal_hessian *self, int group, const selection *rows,
                                 const double *multiples);

/* Multiplies a vector by the inverse, or sets `solved` to false if time or range runs out. A level
 * with no free variable has no curvature, and is given `idle`. */
mercer_status primal_hessian_solve(primal_hessian *self, double idle, double *vector, bool *solved);

#endif

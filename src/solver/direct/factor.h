/* A ridge problem's matrix, factorised: by Cholesky where that works, and otherwise its spectrum.
 */
#ifndef MERCER_SOLVER_DIRECT_FACTOR_H
#define MERCER_SOLVER_DIRECT_FACTOR_H

#include "solver/direct/spectrum.h"

typedef struct ridge_factor {
    const ridge_problem *problem;
    dense cholesky;        /* its `values` are NULL if the spectrum serves */
    const double *of_ones; /* with Cholesky and an intercept: the solution for ones, summing to 1 */
    spectrum directions;
    bool out_of_time; /* in which case nothing can be solved */
} ridge_factor;

mercer_status factor_find(mercer_context *context, pool *owner, const ridge_problem *problem,
                          ridge_factor *result);

/* Replaces each row of targets by its coefficients. */
mercer_status factor_solve(mercer_context *context, const ridge_factor *factor, dense rows);

/* Each row's coordinates along the spectrum's directions. It scales the rows by S on the way. */
mercer_status factor_project(mercer_context *context, pool *owner, const spectrum *directions,
                             dense rows, dense *coordinates);

#endif

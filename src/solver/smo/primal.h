/* Methods that bring a dual near its optimum through the weights w = Z'a on the kernel's features
 * Z, and the groups' levels b. A step then costs a pass over the features, and no kernel values.
 * SMO takes over from their coefficients, and as a rule has only its closing check left to do. */
#ifndef MERCER_SOLVER_SMO_PRIMAL_H
#define MERCER_SOLVER_SMO_PRIMAL_H

#include "data/row_products.h"
#include "solver/smo/dual.h"

typedef struct primal {
    mercer_context *context;
    const dual_problem *problem;
    selection rows; /* of the features, one for each variable */
    double sums[2]; /* what each group must add up to */
    double reach;   /* the mean of k(x, x) */
    /* In: a feasible start. Out: coefficients in their boxes, with about the right sums. */
    double *alpha;
    int64_t steps, step_limit;
    bool solved; /* whether the method met the tolerance, by its own measure */
} primal;

/* A proximal Newton method, whose time hardly depends on C. A step factorises a matrix with a row
 * for each feature. */
mercer_status primal_newton(primal *task);

/* Coordinate descent for about this time (solver/cost.h). It suits long sparse rows. */
mercer_status primal_descend(primal *task, double time);

static inline bool primal_must_stop(const primal *task) {
    return context_expired(task->context) || task->steps >= task->step_limit;
}

#endif

/* Preconditioned conjugate gradients, on several positive definite systems side by side, so that
 * one pass over the kernel values serves them all. */
#ifndef MERCER_SOLVER_NEWTON_NEWTON_CG_H
#define MERCER_SOLVER_NEWTON_NEWTON_CG_H

#include "base/pool.h"

/* A vector holds `length` numbers for each system in turn. */
typedef struct cg_systems {
    int64_t count, length;
    void *shared;
    mercer_status (*multiply)(mercer_context *context, void *shared, const double *vector,
                              double *product);
    mercer_status (*precondition)(mercer_context *context, void *shared, const double *residual,
                                  double *result);
    /* The size of each system's residual. It may first remove parts that the system ignores. */
    mercer_status (*measure)(mercer_context *context, void *shared, double *residual,
                             double *sizes);
} cg_systems;

typedef struct cg_goal {
    double reduction; /* of each residual */
    /* Progress goes to this context, and runs between these fractions. */
    mercer_context *listener;
    double from, to;
    int64_t steps; /* counts those taken */
    bool stalled;  /* whether the last solve gave up for want of gains */
} cg_goal;

/* Solves from zero, where `residual` starts as the right side. It stops short when the time is up,
 * or on a stall or a direction of no curvature, so the caller must check the result. */
mercer_status cg_solve(mercer_context *context, const cg_systems *systems, cg_goal *goal,
                       double *residual, double *solution);

#endif

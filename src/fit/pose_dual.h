/* One function's fit, posed as the box-constrained dual of solver/smo/dual.h. */
#ifndef MERCER_FIT_POSE_DUAL_H
#define MERCER_FIT_POSE_DUAL_H

#include "fit/fit.h"
#include "solver/smo/dual.h"

typedef struct posed {
    const fit_job *job;
    int64_t function;
    int64_t count; /* of rows; nu-SVR has a rising variable for each, and then a falling one */
    int64_t *rows; /* by variable; a pair has its earlier class first */
    double *y;     /* by row: -1 or 1, or the target less `offset` */
    double offset;
    double total_weight;
    double unit;    /* of the gradient: 1, or less where only the kernel sets it */
    double sums[2]; /* what each group's variables must add up to */
    dual_problem problem;
    dual_solution solution;
} posed;

/* Given `job`, `function`, `count`, `rows` (with room for every variable), the problem's `gram`,
 * `survey` and `hashes`, and for a pair of classes `problem.split`, fills in the rest, with a
 * feasible start. `warm` may be NULL. */
mercer_status pose_dual(mercer_context *context, pool *owner, const mercer_model *warm,
                        posed *task);

#endif

/* Damped Newton steps on a smooth loss, each solved inexactly by conjugate gradients. Under a
 * quadratic loss they are iterative refinement. Steps may be found in float32, since each starts
 * from a gradient that was computed afresh in float64.
 *
 * On a design matrix, the points enter through these sums alone: design_sweep's, the sketch's
 * Hessian, and the totals of weights, traces and targets that set scales. Each
 * goes through gram_reduce, so with centres some of the points may be elsewhere. */
#ifndef MERCER_SOLVER_NEWTON_NEWTON_H
#define MERCER_SOLVER_NEWTON_NEWTON_H

#include "solver/newton/cg.h"
#include "solver/newton/smooth.h"

typedef struct newton_point {
    double *unknowns; /* all else follows from these */
    double *gradient;
    dense values;           /* with the intercepts; not stored if the form sums `squared_errors` */
    double *squared_errors; /* by function, weighted */
    double *squared_norms;  /* by function */
    double *sizes;          /* of each system's gradient */
    double loss;            /* weighted and summed, unless it is quadratic */
    double gap, objective;
} newton_point;

/* A gradient at zero below this share of its bound is mostly cancellation, and no fair scale. */
static const double LEAST_SHARE = 1e-4;

/* A way to write the functions. It stands first in the struct that holds the rest of its state,
 * and serves one problem at any number of penalties. */
typedef struct newton_form newton_form;
struct newton_form {
    const smooth_problem *problem;
    int64_t unknown_count;
    /* A gradient is measured against its size at zero, plus this times the size of the targets. */
    double least_scale;
    /* Steps go on while they gain, until the gap is this, which is at most the tolerance. */
    double aim;
    /* The least reduction of the residual that float32 can deliver, while that is in use; or 0. */
    double step_error;
    /* Whether it sums the squared errors, and keeps nothing for each point. */
    bool sums_errors;
    unsigned path; /* PATH_ flags */
    /* Fills in a point's gradient, values, loss, squared norms and sizes, in float64. */
    mercer_status (*evaluate)(mercer_context *context, newton_form *form, newton_point *point);
    /* Solves Hessian times step = gradient, or gives up in the way that cg_solve does. */
    mercer_status (*find_step)(mercer_context *context, newton_form *form,
                               const newton_point *point, cg_goal *goal, double *step);
    /* Leaves float32 for good. */
    mercer_status (*switch_to_float64)(mercer_context *context, newton_form *form);
    /* Fills in a solution's `alpha` and `intercepts`, and any `feature_weights`, in `owner`. */
    mercer_status (*deliver)(mercer_context *context, pool *owner, const newton_form *form,
                             const newton_point *point, ridge_solution *solution);

    /* The rest belongs to newton.c. */
    curvatures curvature; /* at the point that `find_step` is given */
    newton_point point, trial;
    double *step, *scales;
    bool started;
};

/* The memory that the loop and its systems take for this many unknowns. */
static inline double newton_vector_bytes(int64_t unknown_count) {
    return 88 * (double)unknown_count;
}

/* The same with the points, and all that is kept for each. */
double newton_bytes(const selection *rows, int64_t functions, int64_t unknown_count);

/* Completes a form whose own fields are set. */
mercer_status newton_open(mercer_context *context, pool *owner, newton_form *form);

/* Solves at the problem's present penalty, and unless the loss is quadratic from the last solution.
 * The solution is as for ridge_direct, but its `values`, norms and errors are lent by the form. */
mercer_status newton_solve(mercer_context *context, pool *owner, newton_form *form,
                           ridge_solution *solution);

/* The form with a coefficient for each point. `form` is left NULL if the solves are likely to take
 * longer than the method's direct_cost. */
mercer_status coefficient_form_open(mercer_context *context, pool *owner,
                                    const smooth_problem *problem, newton_form **form);

struct design;

/* The form with a weight for each column of a design matrix. */
mercer_status weight_form_open(mercer_context *context, pool *owner, const smooth_problem *problem,
                               const struct design *columns, newton_form **form);

#endif

/* The exact model, f = K a + b. Its unknowns are each function's a, then every b, and its gradient
 * is g = slopes + penalty a. With the curvature H, a Newton step solves the ridge equations
 *
 *     (K + penalty / H) a + b = g / H,    and with an intercept, sum(a) = 0.
 *
 * Under a softmax, each point's coefficients also sum to 0, and its equations hold up to a
 * constant. The preconditioner is the same system with K replaced by its pivoted approximation F'F.
 */
#ifndef MERCER_SOLVER_NEWTON_NEWTON_COEFFICIENT_FORM_H
#define MERCER_SOLVER_NEWTON_NEWTON_COEFFICIENT_FORM_H

#include "solver/newton/hessian.h"
#include "solver/newton/newton.h"
#include "solver/newton/pivoted.h"

typedef struct coefficient_form {
    newton_form form;
    const gram_operator *gram; /* for steps, so perhaps stored, or in float32 */
    pivoted factor;            /* in the same precision */
    double trace;              /* of H K, roughly */
    hessian inner;             /* on the features F' */
    hessian constants;         /* on no features: the intercepts alone */
    dense work, parameters;
    double *intercept_step;
} coefficient_form;

/* Chooses the precision and the storage, and grows the factor to the rank that minimises the likely
 * time, within the memory budget. `worthwhile` is false if that time exceeds a direct solve's. */
mercer_status preconditioner_open(mercer_context *context, pool *owner, coefficient_form *self,
                                  bool *worthwhile);

/* Makes the product and the factor again in float64, in no more memory. */
mercer_status preconditioner_to_float64(mercer_context *context, coefficient_form *self);

#endif

/* A squared-loss fit is linear in its targets, and one spectrum gives that map at every penalty.
 *
 * Write b(x) for the basis: the features of x if the design matrix was decomposed, which keeps
 * twice the digits, and otherwise its kernel values against the problem's points. With an intercept
 * it is centred on those points. Its coordinates are c(x) = right b(x), or vectors S b(x), and
 *
 *     f(x) = the targets' mean, with an intercept, + sum_k gain_k c_k(x) (vectors S y)_k.
 *
 * So noise of variance 1 / weight gives f(x) the variance sum_k (gain_k c_k)^2, and the mean's. */
#ifndef MERCER_SOLVER_DIRECT_SMOOTHER_H
#define MERCER_SOLVER_DIRECT_SMOOTHER_H

#include "solver/direct/spectrum.h"

/* The projector is applied in bands of rows. Thin ones skip more of a triangle, but run slower. */
enum { SMOOTHER_BAND = 128 };

typedef struct smoother {
    const ridge_problem *problem;
    const spectrum *directions; /* may be empty, for a caller that needs only kernel values */
    bool on_features;
    dense projector; /* the spectrum's `right` or `vectors`, and not a copy */
    bool triangular; /* set by a caller that has made the projector zero below its diagonal */
    double *centre;  /* what was taken from b(x); NULL without an intercept */
} smoother;

mercer_status smoother_open(mercer_context *context, pool *owner, const ridge_problem *problem,
                            const spectrum *directions, smoother *result);

/* b(x), with a column for each point. `lifted` is the same selection of the lifted points, or NULL
 * to lift them here, for which the selection is a whole matrix. */
mercer_status smoother_basis(mercer_context *context, pool *owner, const smoother *self,
                             const selection *points, const selection *lifted, dense *basis);

/* c(x), or its squares, with a column for each point. It scales kernel values by S on the way. */
mercer_status smoother_project(mercer_context *context, pool *owner, const smoother *self,
                               dense basis, bool squared, dense *coordinates);

double smoother_gain(const smoother *self, int64_t direction, double penalty);

#endif

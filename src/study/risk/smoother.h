/* One kernel's fits at every lambda, from one decomposition.
 *
 * Write b(x) for the basis: the features of x if the design matrix was decomposed, and otherwise
 * its kernel values against the sample. Each fit is some vector times b(x). Its variance at x is
 * noise^2 sum_k (gain_k c_k)^2, where c = projector b(x) is the same for every lambda. */
#ifndef MERCER_STUDY_RISK_SMOOTHER_H
#define MERCER_STUDY_RISK_SMOOTHER_H

#include "solver/direct/spectrum.h"
#include "study/risk/setting.h"

/* It points into itself, so it must not move. */
typedef struct smoother {
    const risk_setting *setting;
    space known;
    selection sample; /* lifted */
    spectrum directions;
    dense projector;
    bool triangular;     /* whether the projector is zero below its diagonal */
    dense squared_gains; /* a row for each lambda, and a column for each row of the projector */
    dense fits;          /* TARGETS rows for each lambda */
    /* For each lambda: the norm of the fit to the labels, and about the relative rounding error. */
    double *norms, *rounding;
} smoother;

mercer_status smoother_make(mercer_context *context, pool *owner, const risk_setting *setting,
                            const char *spec, smoother *result);

/* Receives a batch of points from `first`, with a column for each point. `fits` has TARGETS rows
 * for each lambda, and `spreads` one: the variance at a noise of 1. */
typedef void (*batch_visitor)(void *user, int64_t first, dense fits, dense spreads);

/* Passes the set through the smoother in bounded memory. Spreads, which are most of the cost, are
 * found only for a set that has weights. */
mercer_status smoother_stream(mercer_context *context, const smoother *self, const test_set *set,
                              batch_visitor visit, void *user);

#endif

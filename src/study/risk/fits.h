/* One kernel's fits to one sample at every lambda, from one decomposition
 * (solver/direct/smoother.h). */
#ifndef MERCER_STUDY_RISK_FITS_H
#define MERCER_STUDY_RISK_FITS_H

#include "solver/direct/smoother.h"
#include "study/risk/setting.h"

/* One kernel at one sample size and one lambda. */
typedef struct risk_entry {
    mercer_risk_candidate figures;
    risk_method method;
    double rounding;          /* about the relative error that conditioning causes */
    double signature[PROBES]; /* the fit to random labels, at the probes */
    /* Room for the arrays of `figures`, or NULL. A kernel's entries share `unseen_beta`. */
    double *fit, *predictions, *unseen_beta;
} risk_entry;

/* It points into itself, so it must not move. */
typedef struct kernel_fits {
    const risk_setting *setting;
    const risk_kernel *kernel;
    risk_sample sample;
    risk_entry *entries; /* one for each lambda */

    double total_weight;
    matrix inputs; /* for a kernel's callback: the sample */
    space known;   /* for a callback, it is of the callback's results */
    ridge_problem problem;
    spectrum directions;
    smoother linear;
    dense squared_gains; /* a row for each lambda, and a column for each row of the projector */
    dense coefficients;  /* on the basis: TARGETS rows for each lambda */
} kernel_fits;

/* Takes the first four fields, and fills in the rest and the figures that need no test points. */
mercer_status fits_find(mercer_context *context, pool *owner, kernel_fits *fits);

/* Evaluates the fits on as many points from `first` as memory allows. `values` has a column for
 * each, and TARGETS rows for each lambda. Where a callback is not finite, that is an error if the
 * set has weights, and otherwise the values are NaN. */
mercer_status fits_evaluate(mercer_context *context, pool *owner, const kernel_fits *fits,
                            const test_set *set, int64_t first, dense *basis, dense *values);

/* Fills in an entry for each lambda, which has its lambda and its room and is otherwise new. With
 * splits, it leaves out the means over the test rows. */
mercer_status risk_measure(mercer_context *context, const risk_setting *setting,
                           const risk_kernel *kernel, risk_sample sample, risk_entry *entries);

#endif

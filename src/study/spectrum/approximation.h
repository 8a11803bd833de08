/* A Nystrom approximation B'B of the covariance, from a pivoted Cholesky factor. Its eigenvectors
 * start the search for the true ones, and it preconditions their corrections. */
#ifndef MERCER_STUDY_SPECTRUM_APPROXIMATION_H
#define MERCER_STUDY_SPECTRUM_APPROXIMATION_H

#include "study/spectrum/operator.h"

typedef struct approximation {
    dense factor;   /* B, of either precision. It has no rows for an indefinite kernel */
    dense rotation; /* the eigenvectors of B B', as rows */
    double *values; /* its eigenvalues, rising */
    double left;    /* the trace of what it leaves out */
} approximation;

mercer_status approximation_make(mercer_context *context, pool *owner, const covariance *of,
                                 int64_t most_rank, approximation *result);

/* Fills the rows with guesses at the leading eigenvectors, of which the first `wanted` matter. */
mercer_status approximation_guess(mercer_context *context, const approximation *known,
                                  int64_t wanted, dense guesses);

/* Replaces the residual r of each estimate t by a multiple of inverse(t - B'B) r, as if the
 * `skipped` largest eigenvalues of B'B were 0. */
mercer_status approximation_correct(mercer_context *context, const approximation *known,
                                    int64_t skipped, const double *estimates, dense residuals);

#endif

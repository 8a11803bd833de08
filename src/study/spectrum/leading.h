/* The largest eigenvalues of a covariance, from products with it alone. */
#ifndef MERCER_STUDY_SPECTRUM_LEADING_H
#define MERCER_STUDY_SPECTRUM_LEADING_H

#include "study/spectrum/operator.h"

typedef struct eigenpairs {
    double *values; /* falling */
    dense vectors;  /* as rows */
    bool converged;
} eigenpairs;

/* Whether so few of so many are quicker found this way than by decomposing the matrix. */
bool leading_pays(int64_t rows, int64_t wanted);

mercer_status leading_find(mercer_context *context, pool *owner, covariance *of, int64_t wanted,
                           eigenpairs *result);

#endif

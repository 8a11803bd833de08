/* The last entries on the diagonal of a covariance's precision P (covariance.h), to about three
 * digits. They need only the last corner of its factor L, and as a rule float32. */
#ifndef MERCER_SOLVER_DIRECT_PRECISIONS_H
#define MERCER_SOLVER_DIRECT_PRECISIONS_H

#include "gram/gram.h"

typedef struct precisions {
    const gram_operator *gram;
    selection points;
    const double *variances; /* by point, which are added to the kernel matrix */
    bool intercept;
    int64_t count; /* of the last points */
    double *diagonal;
    bool found; /* false if the covariance is not definite, or the time ran out */
} precisions;

mercer_status precisions_find(mercer_context *context, precisions *job);

#endif

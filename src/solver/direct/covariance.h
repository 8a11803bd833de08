/* The covariance A of a Gaussian process at its rows, factorised (Rasmussen and Williams, 2006).
 *
 * An intercept has a flat prior, which leaves one degree of freedom fewer. The precision is then
 * P = inverse(A) - v v' / (1'v), where A v = 1, and the determinant gains the factor 1'v. */
#ifndef MERCER_SOLVER_DIRECT_COVARIANCE_H
#define MERCER_SOLVER_DIRECT_COVARIANCE_H

#include "linalg/linalg.h"

typedef struct covariance {
    dense matrix; /* first the lower triangle of A, then its factor, and perhaps P */
    bool intercept;
    /* From covariance_factorise. */
    double log_determinant; /* NaN if A is not positive definite, or the time ran out */
    double *level;          /* v / sqrt(1'v); or zeros */
} covariance;

static inline double covariance_freedom(const covariance *a) {
    return (double)(a->matrix.rows - a->intercept);
}

/* Adds the variances to the diagonal first. */
mercer_status covariance_factorise(mercer_context *context, pool *owner, const double *variances,
                                   covariance *a);

/* Replaces each row y by P y. */
mercer_status covariance_solve(mercer_context *context, const covariance *a, dense rows);

/* Replaces the factor by the whole of P. */
mercer_status covariance_invert(mercer_context *context, const covariance *a);

/* The log likelihood of a target y, under A times an amplitude, given y'P y. */
double covariance_evidence(const covariance *a, double quadratic, double amplitude);

#endif

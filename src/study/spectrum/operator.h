/* The matrix whose spectrum is sought: A = S K S, where S holds the roots of the rows' shares of
 * the weight. Centring restricts it to the vectors orthogonal to those roots. */
#ifndef MERCER_STUDY_SPECTRUM_OPERATOR_H
#define MERCER_STUDY_SPECTRUM_OPERATOR_H

#include "gram/gram.h"

typedef struct covariance {
    const gram_operator *gram;
    selection points; /* lifted */
    const double *shares, *roots;
    bool centred;
    double size; /* the mean of |k(x, x)|, which the rounding errors of A follow */
    /* If it is centred, room for each point's mean kernel value. The first float64 product fills
     * it in, at little cost. */
    double *means;
    bool has_means;
} covariance;

/* results = vectors S K S, without centring, in the precision of `gram`. */
mercer_status covariance_multiply(mercer_context *context, covariance *of,
                                  const gram_operator *gram, dense vectors, dense results);

/* If it is centred, takes from each row its part along the roots. */
void covariance_centre(const covariance *of, dense vectors);

/* The sum of the squares of A's entries, from one pass. If it is centred, it has its means. */
mercer_status covariance_squares(mercer_context *context, const covariance *of, double *squares);

#endif

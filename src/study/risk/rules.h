/* Quadrature rules for one uniform or normal variable. */
#ifndef MERCER_STUDY_RISK_RULES_H
#define MERCER_STUDY_RISK_RULES_H

#include "base/pool.h"

/* For the standard form of a distribution: uniform(-1, 1) or normal(0, 1). Weights sum to 1. */
typedef struct quadrature_rule {
    int64_t count;
    double *nodes, *weights;
} quadrature_rule;

/* Gauss's rule, Legendre or Hermite, which is exact for polynomials of degree below 2 count. */
mercer_status rule_gauss(mercer_context *context, pool *owner, mercer_distribution family,
                         int64_t count, quadrature_rule *rule);

/* Short Gauss-Legendre rules side by side, which also converge where the integrand has kinks. No
 * panel holds one of the `breaks` inside it. Each level has about twice the panels of the last. */
mercer_status rule_composite(mercer_context *context, pool *owner, mercer_distribution family,
                             int level, const double *breaks, int64_t break_count,
                             quadrature_rule *rule);

#endif

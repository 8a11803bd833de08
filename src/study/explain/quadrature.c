#include "study/explain/quadrature.h"

#include <math.h>

enum { NEWTON_STEPS = 6 };

/* Legendre's polynomial of degree n at x, and its slope. */
static double legendre(int64_t n, double x, double *slope) {
    double lower = 1;
    double value = x;
    for (int64_t k = 2; k <= n; k++) {
        const double next = ((double)(2 * k - 1) * x * value - (double)(k - 1) * lower) / (double)k;
        lower = value;
        value = next;
    }
    *slope = (double)n * (x * value - lower) / (x * x - 1);
    return value;
}

static mercer_status make_rule(mercer_context *context, pool *owner, int64_t n, quadrature *rule) {
    double *nodes = NULL;
    ALLOCATE_RAW(context, owner, nodes, 2 * n);
    *rule = (quadrature){n, nodes, nodes + n};
    for (int64_t i = 0; i < n; i++) {
        double root = cos(M_PI * ((double)i + 0.75) / ((double)n + 0.5));
        double slope = 1;
        for (int step = 0; step < NEWTON_STEPS; step++) {
            const double value = legendre(n, root, &slope);
            root -= value / slope;
        }
        nodes[i] = (1 - root) / 2;
        nodes[n + i] = 1 / ((1 - root * root) * slope * slope);
    }
    return context_poll(context);
}

mercer_status quadratures_make(mercer_context *context, pool *owner, int64_t most,
                               const quadrature **rules) {
    quadrature *made = NULL;
    ALLOCATE(context, owner, made, most + 1);
    *rules = made;
    for (int64_t n = 1; n <= most; n++) {
        made[n] = made[n - 1];
        TRY(made[n].count < n ? make_rule(context, owner, MIN(n + n / 16, most), &made[n])
                              : MERCER_OK);
    }
    return MERCER_OK;
}

#include "study/risk/rules.h"

#include "linalg/linalg.h"

#include <math.h>

enum { PANEL_NODES = 8, FEWEST_PANELS = 16 };

/* The orthonormal polynomials obey x p[k] = step(k + 1) p[k + 1] + step(k) p[k - 1]. */
static double recurrence_step(mercer_distribution family, int64_t degree) {
    const double k = (double)degree;
    return family == MERCER_DISTRIBUTION_NORMAL || degree == 0 ? sqrt(k) : k / sqrt(4 * k * k - 1);
}

/* 1 / sum p[k](x)^2. Unlike an eigenvector's entry, it keeps its digits far out in the tails. */
static double christoffel_weight(mercer_distribution family, int64_t count, double x) {
    double squares = 0;
    double before = 0;
    double value = 1;
    for (int64_t k = 0; k < count; k++) {
        squares += value * value;
        const double next =
            (x * value - recurrence_step(family, k) * before) / recurrence_step(family, k + 1);
        before = value;
        value = next;
    }
    return 1 / squares;
}

static mercer_status make_room(mercer_context *context, pool *owner, int64_t count,
                               quadrature_rule *rule) {
    rule->count = count;
    ALLOCATE_RAW(context, owner, rule->nodes, count);
    ALLOCATE_RAW(context, owner, rule->weights, count);
    return MERCER_OK;
}

/* The nodes are the eigenvalues of the recurrence's tridiagonal matrix (Golub and Welsch). */
mercer_status rule_gauss(mercer_context *context, pool *owner, mercer_distribution family,
                         int64_t count, quadrature_rule *rule) {
    double *steps = NULL;
    ALLOCATE(context, owner, steps, count * count);
    TRY(make_room(context, owner, count, rule));
    for (int64_t k = 1; k < count; k++) {
        steps[k * count + k - 1] = recurrence_step(family, k);
    }
    TRY(linalg_eigen(context, dense_of(steps, count, count), rule->nodes, NULL));
    for (int64_t i = 0; i < count; i++) {
        rule->weights[i] = christoffel_weight(family, count, rule->nodes[i]);
    }
    return MERCER_OK;
}

mercer_status rule_composite(mercer_context *context, pool *owner, mercer_distribution family,
                             int level, const double *breaks, int64_t break_count,
                             quadrature_rule *rule) {
    /* Two levels that agree must not do so by sharing a fault. So they share no even edge, beside
     * which a jump could hide, and they cut a normal's tails at different places. */
    const bool normal = family == MERCER_DISTRIBUTION_NORMAL;
    const int64_t even = (MAX(FEWEST_PANELS, break_count) << level) + 1;
    const double reach = normal ? 10 + level : 1;
    double *edges = NULL;
    ALLOCATE_RAW(context, owner, edges, even + 1 + break_count);
    int64_t count = 0;
    for (; count <= even; count++) {
        edges[count] = reach * (double)(2 * count - even) / (double)even;
    }
    for (int64_t i = 0; i < break_count; i++) {
        edges[count] = breaks[i];
        count += fabs(breaks[i]) < reach;
    }
    sort_values(edges, count);

    quadrature_rule panel;
    TRY(rule_gauss(context, owner, MERCER_DISTRIBUTION_UNIFORM, PANEL_NODES, &panel));
    TRY(make_room(context, owner, (count - 1) * PANEL_NODES, rule));
    for (int64_t i = 0; i < rule->count; i++) {
        const double *ends = edges + i / PANEL_NODES;
        const double width = ends[1] - ends[0];
        const double x = ends[0] + width * (1 + panel.nodes[i % PANEL_NODES]) / 2;
        const double density = normal ? exp(-x * x / 2) / sqrt(2 * M_PI) : 0.5;
        rule->nodes[i] = x;
        rule->weights[i] = panel.weights[i % PANEL_NODES] * width * density;
    }
    return MERCER_OK;
}

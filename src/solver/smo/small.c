/* Second-order SMO on the whole kernel matrix of a few variables, in float64. Many classes make
 * thousands of such problems, for each of which laying out a block would take longer than this. */
#include "solver/smo/smo.h"

#include <float.h>

typedef struct exchange {
    int riser, faller;
    double step, gain, gap;
} exchange;

static void improve_choice(const smo *state, const double *values, int group, exchange *best) {
    const int n = (int)state->count;
    const int split = state->problem->groups == 2 ? (int)state->problem->split : n;
    const int first = group ? split : 0;
    const int end = group ? n : split;
    int i = first;
    double top = -INFINITY;
    for (int v = first; v < end; v++) {
        i = state->gradient[v] + state->rise[v] > top ? v : i;
        top = MAX(state->gradient[v] + state->rise[v], top);
    }
    for (int j = first; j < end; j++) {
        const double slope = top - state->gradient[j] - state->fall[j];
        if (slope > 0) {
            const double own = values[i * n + i] + values[j * n + j];
            const double curvature = own - 2 * values[i * n + j];
            const double least = DBL_EPSILON * fabs(own) + 1e-200;
            const double step = slope / MAX(curvature, least);
            *best =
                step * slope > best->gain ? (exchange){i, j, step, step * slope, best->gap} : *best;
            best->gap = MAX(best->gap, slope);
        }
    }
}

static void set_alpha(const smo *state, int v, double alpha) {
    state->alpha[v] = alpha;
    state->rise[v] = dual_rise(state->problem, v, alpha);
    state->fall[v] = dual_fall(state->problem, v, alpha);
}

static void take(const smo *state, const double *values, exchange chosen) {
    const int n = (int)state->count;
    const int i = chosen.riser;
    const int j = chosen.faller;
    const double ceiling = dual_limit(state->problem, i, state->alpha[i], 1);
    const double floor = dual_limit(state->problem, j, state->alpha[j], -1);
    const double room = MIN(ceiling - state->alpha[i], state->alpha[j] - floor);
    const double step = MIN(chosen.step, room);
    set_alpha(state, i, step_towards(state->alpha[i], step, ceiling));
    set_alpha(state, j, step_towards(state->alpha[j], -step, floor));
    for (int v = 0; v < n; v++) {
        state->gradient[v] -= step * (values[i * n + v] - values[j * n + v]);
    }
}

/* `values` holds the ridge on its diagonal. */
static void find_gradient(const smo *state, const double *values) {
    const int64_t n = state->count;
    for (int64_t v = 0; v < n; v++) {
        state->gradient[v] =
            state->problem->target[v] - dot_product(values + v * n, state->alpha, n);
    }
}

mercer_status smo_descend_small(smo *state, double aim, int64_t most_steps) {
    const dual_problem *problem = state->problem;
    const int n = (int)state->count;
    double values[SMALL_PROBLEM * SMALL_PROBLEM];
    TRY(gram_block(state->context, problem->gram, &problem->points,
                   &(gram_queries){.chosen = problem->points}, values, n));
    for (int v = 0; v < n; v++) {
        values[v * n + v] += dual_ridge(problem, v);
        set_alpha(state, v, state->alpha[v]);
        state->order[v] = v;
    }
    find_gradient(state, values);
    for (; state->iterations < most_steps; state->iterations++) {
        exchange best = {0};
        for (int group = 0; group < problem->groups; group++) {
            improve_choice(state, values, group, &best);
        }
        if (!(best.gap > aim && best.gain > 0)) {
            break;
        }
        take(state, values, best);
    }
    find_gradient(state, values);
    state->active = n;
    smo_survey(state);
    return MERCER_OK;
}

/* The closing check of block SMO, which recomputes in float64 the gradients that matter. */
#include "solver/smo/smo.h"

/* The check trusts a gradient that is this many of its likely errors away from mattering. */
static const double SAFETY = 16;
/* The likely relative error that is allowed in the squared norm. */
static const double NORM_ACCURACY = 1e-5;
/* The check also recomputes a sample of about this many gradients, but at most this share. */
static const double SAMPLE_SIZE = 64, LARGEST_SAMPLE_SHARE = 1.0 / 32;

typedef enum scope { SCOPE_DOUBTFUL, SCOPE_SUPPORT, SCOPE_ALL } scope;

/* Whether SAFETY times its likely drift could bring a gradient to matter. */
static bool is_doubtful(const smo *state, int64_t v, double distance_moved) {
    const int group = smo_group(state, v);
    const double margin = SAFETY * distance_moved * smo_rounding(state, smo_row(state, v));
    const double low = MIN(state->top[group], state->bottom[group]) - margin;
    const double high = MAX(state->top[group], state->bottom[group]) + margin;
    return !(state->gradient[v] + state->rise[v] < low &&
             state->gradient[v] + state->fall[v] > high);
}

/* The doubtful gradients are no fair sample of the drift: an earlier check may have made them
 * exact, and left the float32 drift of the others. So each check draws another sample of them all.
 */
static bool is_sampled(const smo *state, int64_t v) {
    return scatter(v + state->iterations) <
           MIN(LARGEST_SAMPLE_SHARE, SAMPLE_SIZE / (double)state->count);
}

/* How far some gradients had drifted. */
typedef struct drift {
    double worst_ratio; /* the largest, as a multiple of what was likely */
    double typical;     /* the mean, over them all or over the sample, whichever is larger */
    double unchecked;   /* the sum of the squares of the other variables */
} drift;

static bool in_scope(const smo *state, scope which, int64_t v, double distance_moved) {
    return which == SCOPE_ALL ||
           (which == SCOPE_SUPPORT ? state->alpha[v] != 0
                                   : is_doubtful(state, v, distance_moved) || is_sampled(state, v));
}

/* Lists the variables in the order: in scope alone, both in scope and support vectors, support
 * vectors alone, and the rest. Each kind starts at its entry of `starts`. */
static void sort_for_check(smo *state, scope which, int64_t starts[5]) {
    static const int kinds[2][2] = {{3, 2}, {0, 1}};
    const double distance_moved = sqrt(state->distance_moved);
    int64_t *kind = state->moved_rows;
    int64_t next[5] = {0};
    for (int64_t v = 0; v < state->count; v++) {
        kind[v] = kinds[in_scope(state, which, v, distance_moved)][state->alpha[v] != 0];
        next[kind[v] + 1]++;
    }
    for (int k = 0; k < 5; k++) {
        starts[k] = next[k] += k ? next[k - 1] : 0;
    }
    for (int64_t v = 0; v < state->count; v++) {
        const int64_t i = next[kind[v]]++;
        state->order[i] = v;
        state->rows[i] = smo_row(state, v);
        state->moves[i] = state->alpha[v];
        state->effects[i] = 0;
    }
}

/* Adds the effects of the listed variables from `first` to `end` on those from `from` to `to`. */
static mercer_status add_effects(const smo *state, int64_t first, int64_t end, int64_t from,
                                 int64_t to) {
    const selection all = {state->problem->points.points, state->rows, state->count, 0};
    const selection sources = select_part(&all, first, end - first);
    const gram_queries queries = {.chosen = select_part(&all, from, to - from)};
    const gram_operator *gram = state->problem->gram;
    const double *alpha = state->moves + first;
    double *effects = state->effects + from;
    return first == from && end == to
               ? gram_apply_symmetric(state->context, gram, &sources, 1, alpha, effects)
               : gram_apply(state->context, gram, &sources, 1, alpha, &queries, effects);
}

/* Recomputes some gradients from nothing, in float64. */
static mercer_status recompute(smo *state, scope which, drift *found) {
    int64_t starts[5];
    sort_for_check(state, which, starts);
    const int64_t count = starts[2];
    TRY(add_effects(state, starts[1], starts[3], 0, starts[1]));
    TRY(add_effects(state, starts[1], count, starts[1], count));
    TRY(add_effects(state, count, starts[3], starts[1], count));
    const double distance_moved = sqrt(state->distance_moved);
    *found = (drift){0};
    for (int64_t i = count; i < starts[3]; i++) {
        found->unchecked += state->moves[i] * state->moves[i];
    }
    double sample_errors = 0;
    int64_t sample_count = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t v = state->order[i];
        const double exact = smo_own_gradient(state, v) - state->effects[i];
        const double error = fabs(exact - state->gradient[v]);
        found->worst_ratio = fmax(found->worst_ratio,
                                  error / (distance_moved * smo_rounding(state, state->rows[i])));
        found->typical += error / (double)count;
        sample_errors += is_sampled(state, v) ? error : 0;
        sample_count += is_sampled(state, v);
        state->gradient[v] = exact;
    }
    found->typical = fmax(found->typical, sample_errors / (double)MAX(sample_count, 1));
    TRY(smo_unshrink(state));
    smo_survey(state);
    return MERCER_OK;
}

/* The doubtful gradients decide the gap. They and the sample show whether the estimate of drift
 * held. The other support vectors matter only to the objective and norm that are reported. */
mercer_status smo_check(smo *state) {
    drift found;
    TRY(recompute(state, SCOPE_DOUBTFUL, &found));
    if (found.worst_ratio > SAFETY / 4) {
        return recompute(state, SCOPE_ALL, &found);
    }
    double squared_norm = 0;
    for (int64_t v = 0; v < state->count; v++) {
        squared_norm += state->alpha[v] * (smo_own_gradient(state, v) - state->gradient[v]);
    }
    const bool rough = found.typical * sqrt(found.unchecked) > NORM_ACCURACY * fabs(squared_norm);
    return rough && state->problem->check == CHECK_GAP_AND_NORM
               ? recompute(state, SCOPE_SUPPORT, &found)
               : MERCER_OK;
}

/* Shrinking: which variables are active, and keeping their gradients current. */
#include "solver/smo/smo.h"

#include <string.h>

/* Shrinking repacks the points, which pays once this share of them can go. */
static const double WORTH_SHRINKING = 0.15;

/* Returns NaN if any of the group's gradients is not finite, and otherwise 0. */
static double survey_group(smo *state, int group) {
    const bool constrained = group < state->problem->groups;
    double top = constrained ? -INFINITY : 0;
    double bottom = -top;
    double nan_if_overflow = 0;
    double free_sum = 0;
    int64_t free_count = 0;
    for (int64_t i = 0; i < state->active; i++) {
        const int64_t v = state->order[i];
        if (smo_group(state, v) == group) {
            const double gain = state->gradient[v] + state->rise[v];
            const double cost = state->gradient[v] + state->fall[v];
            top = MAX(gain, top);
            bottom = MIN(cost, bottom);
            nan_if_overflow += state->gradient[v] * 0;
            free_count += smo_is_free(state, v);
            free_sum += smo_is_free(state, v) ? gain : 0;
        }
    }
    const double middle = isinf(top) ? bottom : isinf(bottom) ? top : (top + bottom) / 2;
    state->top[group] = top;
    state->bottom[group] = bottom;
    state->levels[group] = !constrained ? 0 : free_count ? free_sum / (double)free_count : middle;
    state->free_count += free_count;
    state->gap = fmax(state->gap, top - bottom);
    return nan_if_overflow;
}

void smo_survey(smo *state) {
    double nan_if_overflow = 0;
    state->gap = 0;
    state->free_count = 0;
    for (int group = 0; group < MAX(state->problem->groups, 1); group++) {
        nan_if_overflow += survey_group(state, group);
    }
    state->gap += nan_if_overflow;
}

mercer_status smo_apply_moves(smo *state, const gram_operator *gram, int64_t count,
                              const gram_queries *queries, const int64_t *variables) {
    const selection sources = {state->problem->points.points, state->moved_rows, count, 0};
    memset(state->effects, 0, (size_t)queries->chosen.count * sizeof *state->effects);
    TRY(gram_apply(state->context, gram, &sources, 1, state->moves, queries, state->effects));
    for (int64_t i = 0; i < queries->chosen.count; i++) {
        state->gradient[variables[i]] -= state->effects[i];
    }
    return MERCER_OK;
}

mercer_status smo_pack(smo *state) {
    if (state->queries.chosen.points) {
        return MERCER_OK;
    }
    const selection active = {state->problem->points.points, state->rows, state->active, 0};
    return gram_bind(state->context, &state->query_memory, state->gram, &active, &state->queries);
}

void smo_unpack(smo *state) {
    pool_recycle(state->context, &state->query_memory);
    state->queries = (gram_queries){0};
}

/* No active variable offers this one a profitable exchange, in either direction. */
static bool is_settled(const smo *state, int64_t v) {
    const int group = smo_group(state, v);
    return (state->gradient[v] + state->rise[v] < state->bottom[group]) &
           (state->gradient[v] + state->fall[v] > state->top[group]);
}

static int64_t count_settled(const smo *state) {
    int64_t settled = 0;
    for (int64_t i = 0; i < state->active; i++) {
        settled += is_settled(state, state->order[i]);
    }
    return settled;
}

bool smo_can_shrink(const smo *state) {
    return state->shrinkage_count < MOST_SHRINKAGES &&
           (double)count_settled(state) >= WORTH_SHRINKING * (double)state->active;
}

mercer_status smo_shrink(smo *state) {
    const int64_t kept = state->active - count_settled(state);
    int64_t *variables = NULL;
    double *alpha = NULL;
    ALLOCATE_RAW(state->context, &state->shrinkage_memory, variables, state->active);
    ALLOCATE_RAW(state->context, &state->shrinkage_memory, alpha, kept);
    int64_t places[2] = {0, kept};
    for (int64_t i = 0; i < state->active; i++) {
        variables[places[is_settled(state, state->order[i])]++] = state->order[i];
    }
    for (int64_t i = 0; i < state->active; i++) {
        state->order[i] = variables[i];
        state->rows[i] = smo_row(state, variables[i]);
    }
    for (int64_t i = 0; i < kept; i++) {
        alpha[i] = state->alpha[variables[i]];
    }
    state->shrinkages[state->shrinkage_count++] =
        (shrinkage){kept, state->active, variables, alpha};
    state->active = kept;
    smo_unpack(state);
    return MERCER_OK;
}

/* Dropped variables need only the moves made since their shrinking. */
mercer_status smo_unshrink(smo *state) {
    for (int e = 0; e < state->shrinkage_count; e++) {
        const shrinkage *then = &state->shrinkages[e];
        int64_t moved = 0;
        for (int64_t i = 0; i < then->kept; i++) {
            const int64_t v = then->variables[i];
            state->moves[moved] = state->alpha[v] - then->alpha[i];
            state->moved_rows[moved] = smo_row(state, v);
            moved += state->moves[moved] != 0;
        }
        const gram_queries dropped = {.chosen = {state->problem->points.points,
                                                 state->rows + then->kept, then->end - then->kept,
                                                 0}};
        TRY(smo_apply_moves(state, state->gram, moved, &dropped, state->order + then->kept));
    }
    for (int64_t v = 0; v < state->count; v++) {
        state->order[v] = v;
        state->rows[v] = smo_row(state, v);
    }
    state->active = state->count;
    state->shrinkage_count = 0;
    pool_recycle(state->context, &state->shrinkage_memory);
    smo_unpack(state);
    return MERCER_OK;
}

/* Steps within a block are serial, and the update of all the gradients is not. So one block's
 * update waits for the next block, and runs beside it. That block is chosen by gradients that are
 * one round old, which costs a few more rounds, but it is solved with current ones. */
#include "solver/smo/smo.h"

#include <string.h>

void pending_open(smo *state, int64_t count) {
    state->pending.moves = count;
    state->pending.count = 0;
}

void pending_estimate(smo *state, int64_t variable, double gradient) {
    pending_update *pending = &state->pending;
    pending->variables[pending->count] = variable;
    pending->gradients[pending->count++] = state->gradient[variable];
    state->gradient[variable] = gradient;
}

void pending_drop_estimates(smo *state) {
    pending_update *pending = &state->pending;
    for (int i = 0; i < pending->count; i++) {
        state->gradient[pending->variables[i]] = pending->gradients[i];
    }
    pending->count = 0;
}

static selection moved_points(const smo *state) {
    return (selection){state->problem->points.points, state->moved_rows, state->pending.moves, 0};
}

mercer_status pending_effects(const smo *state, const gram_queries *queries, double *effects) {
    const selection sources = moved_points(state);
    return gram_apply(state->context, state->gram, &sources, 1, state->moves, queries, effects);
}

mercer_status pending_apply(smo *state, const gram_callback *callback) {
    if (state->pending.moves == 0) {
        return callback ? callback->run(callback->argument) : MERCER_OK;
    }
    const selection sources = moved_points(state);
    memset(state->effects, 0, (size_t)state->active * sizeof *state->effects);
    TRY(callback ? gram_apply_beside(state->context, state->gram, &sources, state->moves,
                                     &state->queries, state->effects, *callback)
                 : pending_effects(state, &state->queries, state->effects));
    pending_drop_estimates(state);
    for (int64_t i = 0; i < state->active; i++) {
        state->gradient[state->order[i]] -= state->effects[i];
    }
    state->effort += (double)sources.count * (double)state->active;
    state->pending.moves = 0;
    return MERCER_OK;
}

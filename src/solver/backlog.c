/* Steps within a block are serial, and the update of all the gradients is not. So one block's
 * update waits for the next block, and runs beside it. That block is chosen by gradients that are
 * one round old, which costs a few more rounds, but it is solved with current ones. */
#include "solver/smo.h"

#include <string.h>

void backlog_open(smo *state, int64_t count) {
    state->behind.moves = count;
    state->behind.count = 0;
}

void backlog_guess(smo *state, int64_t variable, double gradient) {
    backlog *behind = &state->behind;
    behind->variables[behind->count] = variable;
    behind->gradients[behind->count++] = state->gradient[variable];
    state->gradient[variable] = gradient;
}

void backlog_forget_guesses(smo *state) {
    backlog *behind = &state->behind;
    for (int i = 0; i < behind->count; i++) {
        state->gradient[behind->variables[i]] = behind->gradients[i];
    }
    behind->count = 0;
}

static selection moved_points(const smo *state) {
    return (selection){state->problem->points.points, state->moved_rows, state->behind.moves, 0};
}

mercer_status backlog_effects(const smo *state, const gram_queries *queries, double *effects) {
    const selection sources = moved_points(state);
    return gram_apply(state->context, state->plan, &sources, 1, state->moves, queries, effects);
}

mercer_status backlog_clear(smo *state, const gram_errand *errand) {
    if (state->behind.moves == 0) {
        return errand ? errand->run(errand->argument) : MERCER_OK;
    }
    const selection sources = moved_points(state);
    memset(state->effects, 0, (size_t)state->active * sizeof *state->effects);
    TRY(errand ? gram_apply_beside(state->context, state->plan, &sources, state->moves,
                                   &state->queries, state->effects, *errand)
               : backlog_effects(state, &state->queries, state->effects));
    backlog_forget_guesses(state);
    for (int64_t i = 0; i < state->active; i++) {
        state->gradient[state->order[i]] -= state->effects[i];
    }
    state->effort += (double)sources.count * (double)state->active;
    state->behind.moves = 0;
    return MERCER_OK;
}

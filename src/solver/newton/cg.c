#include "solver/newton/cg.h"

#include "linalg/linalg.h"

#include <math.h>
#include <string.h>

/* A stall is this many steps, and half of all so far, in which the residual does not halve. */
enum { STALL_STEPS = 300 };

typedef struct search {
    double *direction, *product, *preconditioned;
    double *first_sizes, *sizes;
    double *curvatures; /* along each system's last direction */
    bool *finished;
} search;

/* Makes the new direction conjugate to the last explicitly. Unlike the usual ratio of residuals,
 * that tolerates a preconditioner that rounding has made slightly nonlinear. */
static void turn(const search *state, int64_t system, int64_t length) {
    double *direction = state->direction + system * length;
    const double *fresh = state->preconditioned + system * length;
    const double curvature = state->curvatures[system];
    const double keep =
        curvature > 0 ? -dot_product(fresh, state->product + system * length, length) / curvature
                      : 0;
    for (int64_t i = 0; i < length; i++) {
        direction[i] = state->finished[system] ? 0 : fresh[i] + keep * direction[i];
    }
}

static void advance(const search *state, int64_t system, int64_t length, double *residual,
                    double *solution) {
    const double *direction = state->direction + system * length;
    const double *product = state->product + system * length;
    const double curvature = state->curvatures[system] = dot_product(direction, product, length);
    const double distance = dot_product(direction, residual, length) / curvature;
    state->finished[system] |= !(curvature > 0 && isfinite(distance));
    for (int64_t i = 0; !state->finished[system] && i < length; i++) {
        solution[i] += distance * direction[i];
        residual[i] -= distance * product[i];
    }
}

/* Retires the systems that are solved. Returns the others' largest relative residual, or 0. */
static double retire(const search *state, int64_t count, double reduction) {
    double worst = 0;
    for (int64_t s = 0; s < count; s++) {
        state->finished[s] |= !(state->sizes[s] > reduction * state->first_sizes[s]);
        worst = state->finished[s] ? worst : fmax(worst, state->sizes[s] / state->first_sizes[s]);
    }
    return worst;
}

static mercer_status take_step(mercer_context *context, const cg_systems *systems,
                               const search *state, double *residual, double *solution) {
    const int64_t length = systems->length;
    TRY(systems->precondition(context, systems->shared, residual, state->preconditioned));
    for (int64_t s = 0; s < systems->count; s++) {
        turn(state, s, length);
    }
    TRY(systems->multiply(context, systems->shared, state->direction, state->product));
    for (int64_t s = 0; s < systems->count; s++) {
        advance(state, s, length, residual + s * length, solution + s * length);
    }
    return systems->measure(context, systems->shared, residual, state->sizes);
}

mercer_status cg_solve(mercer_context *context, const cg_systems *systems, cg_goal *goal,
                       double *residual, double *solution) {
    memset(solution, 0, (size_t)(systems->count * systems->length) * sizeof *solution);
    SCRATCH(scratch);
    const int64_t count = systems->count;
    search state;
    ALLOCATE(context, scratch, state.direction, count * systems->length);
    ALLOCATE_RAW(context, scratch, state.product, count * systems->length);
    ALLOCATE_RAW(context, scratch, state.preconditioned, count * systems->length);
    ALLOCATE_RAW(context, scratch, state.first_sizes, count);
    ALLOCATE_RAW(context, scratch, state.sizes, count);
    ALLOCATE(context, scratch, state.curvatures, count);
    ALLOCATE(context, scratch, state.finished, count);
    TRY(systems->measure(context, systems->shared, residual, state.sizes));
    memcpy(state.first_sizes, state.sizes, (size_t)count * sizeof *state.sizes);

    double best = INFINITY;
    goal->stalled = false;
    for (int64_t step = 0, last_gain = 0; !goal->stalled; step++) {
        const double worst = retire(&state, count, goal->reduction);
        if (worst == 0 || context_expired(context)) {
            break;
        }
        if (worst < best / 2) {
            best = worst;
            last_gain = step;
        }
        const double share = log(worst) / log(goal->reduction);
        TRY(context_progress(goal->listener, goal->from + share * (goal->to - goal->from)));
        TRY(take_step(context, systems, &state, residual, solution));
        goal->steps++;
        goal->stalled = step - last_gain > MAX(STALL_STEPS, last_gain);
    }
    return MERCER_OK;
}

/* Second-order SMO (Fan, Chen and Lin, 2005) among a block's variables. */
#include "solver/cost.h"
#include "solver/smo/block.h"

/* The outer loop takes over after this many iterations a variable, and may choose better. */
enum { ITERATIONS_A_VARIABLE = 64, FEWEST_ITERATIONS = 4096, ITERATIONS_BETWEEN_POLLS = 2048 };
/* A shorter run of iterations is going well enough without Newton steps. */
enum { ITERATIONS_TO_NOTICE = 512 };
/* More variables are admitted once the gap among the others is this share of the whole. */
static const double ADMISSION_PROGRESS = 0.4;
/* It also takes over, and the rows are forgotten, once they fill this many bytes. */
static const double MOST_ROW_BYTES = 256 << 20;

/* See should_shrink. Laying a block out takes about this time (solver/cost.h) for each place. */
static const double SHRINK_SHARE = 0.3, SETUP_COST = 30;

double block_limit(const block *work, int place, double direction) {
    const int64_t v = work->variables[place];
    return v == SLACK ? direction * INFINITY
                      : dual_limit(work->state->problem, v, work->alpha[place], direction);
}

/* Raises one variable and lowers another by the best amount, which it returns. */
static double exchange(block *work, smo_choice riser, int faller) {
    const bool single = work->routines->single;
    const int i = riser.index;
    const int j = faller;
    const double cost = real_get(single, work->gradient, j) + real_get(single, work->fall, j);
    const double curvature = real_get(single, work->diagonal, i) +
                             real_get(single, work->diagonal, j) -
                             2 * real_get(single, work->rows[i], j);
    const double ceiling = block_limit(work, i, 1);
    const double floor = block_limit(work, j, -1);
    const double room_i = ceiling - work->alpha[i];
    const double room_j = work->alpha[j] - floor;
    const double best = (riser.value - cost) / MAX(curvature, work->flattest);
    const double room = MIN(room_i, room_j);
    const double step = MIN(best, room);
    block_set_alpha(work, i, step_towards(work->alpha[i], step, ceiling));
    block_set_alpha(work, j, step_towards(work->alpha[j], -step, floor));
    return step;
}

/* The best exchange in any group. */
typedef struct pair {
    smo_choice riser, faller;
    double gap;
} pair;

/* Applies the last exchange, of `step`, to the gradients, and finds the next. */
static pair advance(block *work, pair last, double step) {
    const void *raised = step > 0 ? work->rows[last.riser.index] : work->zeros;
    const void *lowered = step > 0 ? work->rows[last.faller.index] : work->zeros;
    pair best = {0};
    for (int s = 0; s < work->span_count; s++) {
        const smo_choice riser = work->routines->smo_step(&work->spans[s], raised, lowered, step);
        if (isfinite(riser.value)) {
            double gap = 0;
            const smo_choice faller = work->routines->smo_partner(
                &work->spans[s], riser, work->rows[riser.index], work->flattest, &gap);
            gap = MAX(best.gap, gap);
            best = faller.value > best.faller.value ? (pair){riser, faller, 0} : best;
            best.gap = gap;
        }
    }
    return best;
}

/* Exchanges among the admitted variables until their gap is `aim`. Returns how often it did. */
static int iterate(block *work, double aim, int most) {
    pair best = advance(work, (pair){0}, 0);
    int done = 0;
    for (; done < most && best.gap > aim && best.faller.value > 0; done++) {
        best = advance(work, best, exchange(work, best.riser, best.faller.index));
    }
    return done;
}

double smo_rows_that_fit(const smo *state, int64_t length) {
    const mercer_context *context = state->context;
    const int side_by_side = context->root->options.threads / context->options.threads;
    const double share = (double)context->options.memory / 4 / side_by_side;
    return fmin(MOST_ROW_BYTES, share) / (double)length / real_size(state->routines->single);
}

/* A step visits every place, so a block of all the active variables gives way to shrinking once
 * many have settled, and its steps have cost as much as computing the moving variables' rows again.
 */
static bool should_shrink(const block *work, int64_t steps) {
    const double a_step = cost_of_step(work->routines->single);
    const double a_value = cost_of_value(work->state->gram, 1);
    const block_census counts = block_take_census(work);
    return counts.settled >= SHRINK_SHARE * work->places &&
           (double)steps * a_step >= counts.free * a_value + SETUP_COST;
}

mercer_status block_optimise(block *work, double aim, int64_t *iterations) {
    const smo *state = work->state;
    mercer_context *context = state->context;
    const int64_t most =
        MIN(state->iteration_limit,
            *iterations + MAX(FEWEST_ITERATIONS, (int64_t)ITERATIONS_A_VARIABLE * work->places));
    const double most_rows = smo_rows_that_fit(state, work->places);
    const bool is_whole = work->places >= state->active;
    const int64_t first = *iterations;
    /* The iterations since the last Newton steps, which may cost as much again. */
    int64_t since_newton = 0;
    for (int done = 1; done > 0 && *iterations < most && !context_expired(context);) {
        const int before = work->admitted;
        double gap = 0;
        TRY(block_admit(work, aim, &gap));
        TRY(smo_progress(state, is_whole ? gap : state->gap));
        const double next = fmax(aim, ADMISSION_PROGRESS * gap);
        done = gap > aim
                   ? iterate(work, next, (int)MIN(ITERATIONS_BETWEEN_POLLS, most - *iterations))
                   : 0;
        *iterations += done;
        since_newton += done;
        if (done >= ITERATIONS_TO_NOTICE && since_newton >= block_newton_cost(work)) {
            TRY(block_newton(work));
            since_newton = 0;
            work->took_newton_steps = true;
        }
        if (is_whole && done > 0 && should_shrink(work, *iterations - first)) {
            break;
        }
        done = work->admitted > most_rows && done > 0 ? 0 : done + work->admitted - before;
    }
    return MERCER_OK;
}

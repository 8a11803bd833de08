/* Second-order SMO (Fan, Chen and Lin, 2005) on one working set. */
#include "solver/block.h"

#include <float.h>
#include <string.h>

/* The outer loop takes over after this many iterations a variable, and may choose better. */
enum { ITERATIONS_A_VARIABLE = 64, FEWEST_ITERATIONS = 4096, ITERATIONS_BETWEEN_POLLS = 2048 };
/* A shorter run of iterations is going well enough without Newton steps. */
enum { ITERATIONS_TO_NOTICE = 512 };
/* More variables are admitted once the gap among the others is this share of the whole. */
static const double ADMISSION_PROGRESS = 0.4;
/* It also takes over, and the rows are forgotten, once they fill this many bytes. */
static const double MOST_ROW_BYTES = 256 << 20;

static void lay_out(block *work, const int64_t *variables, int64_t count) {
    const smo *state = work->state;
    work->span_count = MAX(state->problem->groups, 1);
    int place = 0;
    for (int group = 0; group < work->span_count; group++) {
        const int first = place;
        for (int64_t i = 0; i < count; i++) {
            work->variables[place] = variables[i];
            place += smo_group(state, variables[i]) == group;
        }
        if (state->problem->groups == 0) {
            work->slack = place;
            work->variables[place++] = SLACK;
        }
        while (place == first || place % work->routines->lanes) {
            work->variables[place++] = PADDING;
        }
        work->spans[group] =
            (smo_span){work->gradient, work->rise, work->fall, work->diagonal, first, place};
    }
    work->places = place;
}

void block_set_alpha(block *work, int place, double alpha) {
    const dual_problem *problem = work->state->problem;
    const int64_t v = work->variables[place];
    const double fixed = v == PADDING ? INFINITY : 0;
    const bool single = work->routines->single;
    work->alpha[place] = alpha;
    work->rises[place] = v < 0 ? -fixed : dual_rise(problem, v, alpha);
    work->falls[place] = v < 0 ? fixed : dual_fall(problem, v, alpha);
    real_set(single, work->rise, place, work->rows[place] ? work->rises[place] : -INFINITY);
    real_set(single, work->fall, place, work->rows[place] ? work->falls[place] : INFINITY);
}

/* Measured from their group's level, the gradients that matter are small and keep their digits in
 * float32. */
static double level_of(const smo *state, int64_t v) {
    const int group = smo_group(state, v);
    const double level = (state->top[group] + state->bottom[group]) / 2;
    return state->problem->groups && isfinite(level) ? level : 0;
}

static void fill_place(block *work, int place, double missing) {
    const smo *state = work->state;
    const bool single = work->routines->single;
    const int64_t v = work->variables[place];
    work->rows[place] = v < 0 ? work->zeros : NULL;
    block_set_alpha(work, place, v < 0 ? 0 : state->alpha[v]);
    if (v < 0) {
        return;
    }
    const double ridge = state->problem->ridge ? state->problem->ridge[v] : 0;
    const double diagonal = state->plan->diagonal[work->points[place]] + ridge;
    const double rounding = fabs(diagonal) * (single ? FLT_EPSILON : DBL_EPSILON);
    real_set(single, work->gradient, place, state->gradient[v] - missing - level_of(state, v));
    real_set(single, work->diagonal, place, diagonal);
    work->flattest = MAX(work->flattest, rounding);
}

static mercer_status prepare(block *work, pool *scratch, const int64_t *variables, int64_t count) {
    mercer_context *context = work->state->context;
    const bool single = work->routines->single;
    const int64_t room = round_up(count, 16) + 48; /* for the padding of two groups */
    void *reals = pool_zeros(context, scratch, 5 * room, real_size(single));
    REQUIRE_MEMORY(reals);
    work->gradient = reals;
    work->rise = real_at(single, reals, room);
    work->fall = real_at(single, reals, 2 * room);
    work->diagonal = real_at(single, reals, 3 * room);
    work->zeros = real_at(single, reals, 4 * room);
    ALLOCATE_RAW(context, scratch, work->variables, room);
    ALLOCATE_RAW(context, scratch, work->points, room);
    ALLOCATE_RAW(context, scratch, work->batch, 2 * room);
    ALLOCATE_RAW(context, scratch, work->alpha, room);
    ALLOCATE_RAW(context, scratch, work->rises, room);
    ALLOCATE_RAW(context, scratch, work->falls, room);
    ALLOCATE_RAW(context, scratch, work->rows, room);
    ALLOCATE_RAW(context, scratch, work->candidates, room);
    lay_out(work, variables, count);
    work->flattest = single ? 1e-25 : 1e-200; /* so that an all-zero block divides safely */
    for (int place = 0; place < work->places; place++) {
        work->points[place] = smo_row(work->state, MAX(work->variables[place], 0));
    }
    const selection points = {work->state->problem->points.points, work->points, work->places, 0};
    TRY(gram_pack_queries(context, scratch, work->state->plan, &points, &work->queries));
    double *missing = NULL;
    ALLOCATE(context, scratch, missing, room);
    TRY(work->state->behind.moves ? backlog_effects(work->state, &work->queries, missing)
                                  : MERCER_OK);
    for (int place = 0; place < work->places; place++) {
        fill_place(work, place, missing[place]);
    }
    return MERCER_OK;
}

double block_limit(const block *work, int place, double direction) {
    const int64_t v = work->variables[place];
    if (v == SLACK) {
        return direction * INFINITY;
    }
    if (work->state->problem->kink > 0 && direction * work->alpha[place] < 0) {
        return 0;
    }
    return direction > 0 ? work->state->problem->upper[v] : work->state->problem->lower[v];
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
    /* Rounding must not leave a variable a hair short of its limit. */
    const double nearly = step * (1 + 4 * DBL_EPSILON);
    block_set_alpha(work, i, nearly >= room_i ? ceiling : work->alpha[i] + step);
    block_set_alpha(work, j, nearly >= room_j ? floor : work->alpha[j] - step);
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
    const double share = (double)context->options.memory / 4 / context->root->options.threads;
    return fmin(MOST_ROW_BYTES, share) / (double)length / real_size(state->plan->routines->single);
}

static mercer_status optimise(block *work, double aim, int64_t *iterations) {
    const smo *state = work->state;
    mercer_context *context = state->context;
    const int64_t most =
        MIN(state->iteration_limit,
            *iterations + MAX(FEWEST_ITERATIONS, (int64_t)ITERATIONS_A_VARIABLE * work->places));
    const double most_rows = smo_rows_that_fit(state, work->places);
    const bool is_whole = work->places >= state->active;
    int64_t unaided = 0; /* iterations since the last Newton steps, which may cost as much again */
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
        unaided += done;
        if (done >= ITERATIONS_TO_NOTICE && unaided >= block_newton_cost(work)) {
            TRY(block_newton(work));
            unaided = 0;
        }
        done = work->admitted > most_rows && done > 0 ? 0 : done + work->admitted - before;
    }
    return MERCER_OK;
}

/* Hands the block's values back, and lists the moves. `batch` receives their places. */
static int64_t collect(smo *state, const block *work) {
    const dual_problem *problem = state->problem;
    int64_t moved = 0;
    double gain = 0;
    for (int place = 0; place < work->places; place++) {
        const int64_t v = work->variables[place];
        const double alpha = work->alpha[place];
        if (v < 0 || alpha == state->alpha[v]) {
            continue;
        }
        const double move = alpha - state->alpha[v];
        const double after = real_get(work->routines->single, work->gradient, place);
        gain += move * (state->gradient[v] + after) / 2 -
                problem->kink * (fabs(alpha) - fabs(state->alpha[v]));
        work->batch[moved] = place;
        state->moves[moved] = move;
        state->moved_rows[moved++] = work->points[place];
        state->travel += move * move;
        state->alpha[v] = alpha;
        state->rise[v] = dual_rise(problem, v, alpha);
        state->fall[v] = dual_fall(problem, v, alpha);
    }
    state->yield = gain / (double)MAX(moved, 1);
    return moved;
}

/* A block of all the active variables holds every kernel value that their update needs. */
static mercer_status update_from_rows(smo *state, pool *scratch, const block *work, int64_t moved) {
    double *effects = NULL;
    ALLOCATE(state->context, scratch, effects, work->places);
    for (int64_t i = 0; i < moved; i++) {
        const tile row = {(void *)work->rows[work->batch[i]], 1, work->places};
        work->routines->accumulate(&row, &state->moves[i], effects);
    }
    for (int place = 0; place < work->places; place++) {
        if (work->variables[place] >= 0) {
            state->gradient[work->variables[place]] -= effects[place];
        }
    }
    return MERCER_OK;
}

static void leave_backlog(smo *state, const block *work, int64_t moved) {
    for (int64_t i = 0; state->problem->ridge && i < moved; i++) {
        const int64_t v = work->variables[work->batch[i]];
        state->gradient[v] -= state->problem->ridge[v] * state->moves[i];
    }
    backlog_open(state, moved);
    for (int place = 0; moved > 0 && place < work->places; place++) {
        const int64_t v = work->variables[place];
        if (v >= 0) {
            backlog_guess(state, v,
                          real_get(work->routines->single, work->gradient, place) +
                              level_of(state, v));
        }
    }
}

typedef struct block_job {
    smo *state;
    working_set *set;
    double aim;
    pool scratch, rows;
    block work;
} block_job;

static mercer_status choose_and_optimise(void *argument) {
    block_job *job = argument;
    smo *state = job->state;
    TRY(job->set ? working_set_choose(state, job->set) : MERCER_OK);
    backlog_forget_guesses(state);
    TRY(job->set ? prepare(&job->work, &job->scratch, job->set->variables, job->set->count)
                 : prepare(&job->work, &job->scratch, state->order, state->active));
    return optimise(&job->work, job->aim, &state->iterations);
}

static mercer_status solve(block_job *job, int64_t *moved) {
    smo *state = job->state;
    const block *work = &job->work;
    const int64_t before = state->iterations;
    TRY(job->set ? smo_pack(state) : MERCER_OK);
    TRY(backlog_clear(state, &(gram_errand){choose_and_optimise, job}));
    state->effort += (double)(state->iterations - before + work->admitted) * work->places;
    *moved = collect(state, work);
    if (!job->set) {
        return update_from_rows(state, &job->scratch, work, *moved);
    }
    leave_backlog(state, work, *moved);
    return MERCER_OK;
}

mercer_status smo_solve_block(smo *state, working_set *set, double aim, int64_t *moved) {
    block_job job = {.state = state, .set = set, .aim = aim};
    job.work = (block){
        .state = state, .routines = state->plan->routines, .slack = -1, .row_memory = &job.rows};
    const mercer_status status = solve(&job, moved);
    pool_recycle(state->context, &job.rows);
    pool_recycle(state->context, &job.scratch);
    return status;
}

/* Lays a working set out as a block, and hands its moves back to the solver. */
#include "solver/smo/block.h"

#include <float.h>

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
    const double ridge = dual_ridge(state->problem, v);
    const double diagonal = state->problem->survey->diagonal[work->points[place]] + ridge;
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
    TRY(gram_bind(context, scratch, work->state->gram, &points, &work->queries));
    double *missing = NULL;
    ALLOCATE(context, scratch, missing, room);
    TRY(work->state->pending.moves ? pending_effects(work->state, &work->queries, missing)
                                   : MERCER_OK);
    for (int place = 0; place < work->places; place++) {
        fill_place(work, place, missing[place]);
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
        state->distance_moved += move * move;
        state->alpha[v] = alpha;
        state->rise[v] = dual_rise(problem, v, alpha);
        state->fall[v] = dual_fall(problem, v, alpha);
    }
    state->gain = gain / (double)MAX(moved, 1);
    return moved;
}

/* A block of all the active variables holds every kernel value that their update needs. */
static mercer_status update_from_rows(smo *state, pool *scratch, const block *work, int64_t moved) {
    double *effects = NULL;
    ALLOCATE(state->context, scratch, effects, work->places);
    for (int64_t i = 0; i < moved; i++) {
        const tile row = {(void *)work->rows[work->batch[i]], 1, work->places};
        work->routines->accumulate(&row, 1, &state->moves[i], 0, effects);
    }
    for (int place = 0; place < work->places; place++) {
        if (work->variables[place] >= 0) {
            state->gradient[work->variables[place]] -= effects[place];
        }
    }
    return MERCER_OK;
}

static void defer_update(smo *state, const block *work, int64_t moved) {
    for (int64_t i = 0; state->problem->ridge && i < moved; i++) {
        const int64_t v = work->variables[work->batch[i]];
        state->gradient[v] -= state->problem->ridge[v] * state->moves[i];
    }
    pending_open(state, moved);
    for (int place = 0; moved > 0 && place < work->places; place++) {
        const int64_t v = work->variables[place];
        if (v >= 0) {
            pending_estimate(state, v,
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
    pending_drop_estimates(state);
    TRY(job->set ? prepare(&job->work, &job->scratch, job->set->variables, job->set->count)
                 : prepare(&job->work, &job->scratch, state->order, state->active));
    return block_optimise(&job->work, job->aim, &state->iterations);
}

static mercer_status solve(block_job *job, int64_t *moved) {
    smo *state = job->state;
    const block *work = &job->work;
    const int64_t before = state->iterations;
    TRY(job->set ? smo_pack(state) : MERCER_OK);
    state->path |= state->pending.moves > 0 ? PATH_OVERLAPPED : 0;
    TRY(pending_apply(state, &(gram_callback){choose_and_optimise, job}));
    state->path |=
        (work->took_newton_steps ? PATH_NEWTON_STEPS : 0) | (!job->set         ? 0
                                                             : job->set->local ? PATH_NEIGHBOURHOODS
                                                                               : PATH_WORKING_SETS);
    state->effort += (double)(state->iterations - before + work->admitted) * work->places;
    *moved = collect(state, work);
    if (!job->set) {
        return update_from_rows(state, &job->scratch, work, *moved);
    }
    defer_update(state, work, *moved);
    return MERCER_OK;
}

mercer_status smo_solve_block(smo *state, working_set *set, double aim, int64_t *moved) {
    block_job job = {.state = state, .set = set, .aim = aim};
    job.work =
        (block){.state = state, .routines = state->routines, .slack = -1, .row_memory = &job.rows};
    const mercer_status status = solve(&job, moved);
    pool_recycle(state->context, &job.rows);
    pool_recycle(state->context, &job.scratch);
    return status;
}

/* The outer loop of block SMO. */
#include "solver/smo/smo.h"
#include "solver/smo/stall.h"

#include <float.h>

/* A block is solved until its gap is this share of the whole gap. */
static const double BLOCK_PROGRESS = 0.1;
/* Dropped variables are due back each time the gap has fallen this many times over. */
static const double UNSHRINK_RATIO = 30;
/* Data with fewer rows than this is quick enough in float64. */
enum { FEWEST_FOR_SINGLE = 1000 };
/* A block is all the active variables if they are few, or up to many if a kernel value costs this
 * many multiplications: see takes_all. */
enum { FEW_VARIABLES = 3072, MANY_VARIABLES = 65536, COSTLY_VALUE = 94 };
/* With fewer active variables, the update is too short to be worth running beside a block. */
enum { FEWEST_TO_OVERLAP = 5 * LARGEST_WORKING_SET };
/* After this many failed checks, float32 gives way to float64, and float64 gives up. */
enum { SINGLE_ATTEMPTS = 2, MOST_ATTEMPTS = 5 };
/* Far more iterations than a well-scaled problem takes, yet a fraction of a second on a tiny one.
 */
static const int64_t BASE_ITERATIONS = 3000000, ITERATIONS_A_VARIABLE = 5000;
/* Polishing tightens the tolerance by this factor, for at most a millisecond of iterations. */
static const double POLISH_TIGHTENING = 1e-8;
enum { POLISH_ITERATIONS = 20000, SMALL_ITERATIONS = 1000 };

/* A gradient's likely error is a typical value's, times the largest coefficient. */
static bool single_serves(const dual_problem *problem) {
    const int64_t count = problem->points.count;
    if (!gram_single(problem->gram) || problem->points.points->rows < FEWEST_FOR_SINGLE) {
        return false;
    }
    double error = 0;
    for (int64_t v = 0; v < count; v++) {
        const double width = MAX(problem->upper[v], -problem->lower[v]);
        const double reach = isfinite(width) ? width : 1 / problem->ridge[v];
        error += reach * gram_rounding(problem->survey, true, selected_row(&problem->points, v));
    }
    const bool in_range = problem->tolerance > 1e-12 && problem->tolerance < 1e6;
    return in_range &&
           choose_single(METHOD_SMO, ON_ROWS, error / (double)count / problem->tolerance);
}

const gram_operator *smo_operator(const dual_problem *problem) {
    return gram_in_precision(problem->gram, single_serves(problem));
}

static void set_precision(smo *state, bool single) {
    state->gram = gram_in_precision(state->problem->gram, single);
    state->routines = tile_routines_chosen(single);
}

/* Lists the coefficients as moves from zero. */
static int64_t list_support(smo *state) {
    int64_t count = 0;
    for (int64_t v = 0; v < state->count; v++) {
        if (state->alpha[v] != 0) {
            state->moves[count] = state->alpha[v];
            state->moved_rows[count++] = smo_row(state, v);
        }
    }
    return count;
}

static mercer_status start(smo *state, pool *scratch, const dual_solution *solution) {
    mercer_context *context = state->context;
    double **reals[] = {&state->gradient, &state->rise, &state->fall, &state->moves,
                        &state->effects};
    for (int i = 0; i < COUNT_OF(reals); i++) {
        ALLOCATE_RAW(context, scratch, *reals[i], state->count);
    }
    ALLOCATE_RAW(context, scratch, state->order, state->count);
    ALLOCATE_RAW(context, scratch, state->rows, state->count);
    ALLOCATE_RAW(context, scratch, state->moved_rows, state->count);
    ALLOCATE_RAW(context, scratch, state->pending.variables, LARGEST_WORKING_SET);
    ALLOCATE_RAW(context, scratch, state->pending.gradients, LARGEST_WORKING_SET);
    for (int64_t v = 0; v < state->count; v++) {
        const double known = solution->values_known ? solution->values[v] : 0;
        state->gradient[v] = smo_own_gradient(state, v) - known;
        state->rise[v] = dual_rise(state->problem, v, state->alpha[v]);
        state->fall[v] = dual_fall(state->problem, v, state->alpha[v]);
        state->distance_moved += state->alpha[v] * state->alpha[v];
    }
    state->distance_moved = fmax(state->distance_moved, solution->distance_moved);
    TRY(smo_unshrink(state));
    if (solution->values_known || state->distance_moved == 0) {
        return MERCER_OK;
    }
    TRY(smo_pack(state));
    return smo_apply_moves(state, state->gram, list_support(state), &state->queries, state->order);
}

/* The smallest gap that float64 can vouch for. */
static double noise_floor(const smo *state) {
    double squares = 0;
    double largest = 0;
    for (int64_t v = 0; v < state->count; v++) {
        const double error =
            state->alpha[v] * gram_rounding(state->problem->survey, false, smo_row(state, v));
        squares += error * error;
        largest = MAX(largest, fabs(state->problem->target[v]));
    }
    return sqrt(squares) + 4 * DBL_EPSILON * largest;
}

/* An iteration over all the active variables is worth its cost if they are few, or if their kernel
 * values are costly, since each row is then computed only once. That needs room for the rows of the
 * free variables, and for more. */
static bool takes_all(const smo *state) {
    return state->active <=
               (gram_describe(state->gram).cost >= COSTLY_VALUE ? MANY_VARIABLES : FEW_VARIABLES) &&
           1.25 * (double)state->free_count <= smo_rows_that_fit(state, state->active);
}

/* Old gradients choose the next block well only if the last was a neighbourhood, whose moves do not
 * reach far. */
static bool can_overlap(const smo *state, const working_set *set) {
    return set->local && state->active >= FEWEST_TO_OVERLAP && !takes_all(state);
}

static bool out_of_effort(const smo *state) {
    return state->problem->effort_limit > 0 && state->effort >= state->problem->effort_limit;
}

static bool must_stop(const smo *state) {
    return context_expired(state->context) || state->iterations >= state->iteration_limit ||
           out_of_effort(state);
}

static int64_t default_iteration_limit(const smo *state) {
    return BASE_ITERATIONS + ITERATIONS_A_VARIABLE * state->count;
}

/* When dropped variables come back, short of the end. */
typedef struct unshrink_schedule {
    double gap;    /* they are due once it is this small */
    double effort; /* when they fell due */
} unshrink_schedule;

/* Unshrinking guards against solving the wrong subproblem to high accuracy. Do it once the work
 * since the gap fell exceeds the cost of rebuilding the gradient. */
static bool must_unshrink(const smo *state, unshrink_schedule *due) {
    if (state->shrinkage_count == 0) {
        return false;
    }
    due->effort = state->gap > due->gap ? state->effort : due->effort;
    const double price =
        2 * (double)(state->count - state->active) * (double)(state->free_count + 1);
    return state->effort - due->effort > price;
}

/* Works until the gap over all variables meets the tolerance, or there is no use going on. */
static mercer_status descend(smo *state, working_set *set, double tolerance) {
    /* float32 aims lower, so that its drift does not fail the check. */
    const double wanted = tolerance * (state->routines->single ? 0.9 : 1);
    double aim = wanted;
    state->first_gap = state->gap;
    unshrink_schedule due = {state->gap / UNSHRINK_RATIO, state->effort};
    stall_watch watch =
        stall_watch_start(default_iteration_limit(state), state->iterations, state->free_count);
    bool stuck = false;
    for (int64_t round = 1;; round++) {
        aim = round % 32 ? aim : fmax(wanted, noise_floor(state));
        const bool done = state->gap <= aim || !isfinite(state->gap) || stuck ||
                          stall_found(&watch) || must_stop(state);
        const bool unshrink = done ? state->shrinkage_count > 0 : must_unshrink(state, &due);
        const bool shrink = !done && !unshrink && smo_can_shrink(state);
        const bool pending = state->pending.moves > 0;
        if (pending && (done || unshrink || shrink || !can_overlap(state, set))) {
            TRY(pending_apply(state, NULL));
        } else if (unshrink) {
            TRY_UNSTOPPABLE(state->context, "rebuilding the gradient after shrinking",
                            smo_unshrink(state));
            smo_survey(state);
            due = (unshrink_schedule){state->gap / UNSHRINK_RATIO, state->effort};
            stuck = false;
            continue;
        } else if (done) {
            break;
        } else {
            TRY(shrink ? smo_shrink(state) : MERCER_OK);
            int64_t moved = 0;
            TRY(takes_all(state)
                    ? smo_solve_block(state, NULL, 0.9 * aim, &moved)
                    : smo_solve_block(state, set, fmax(BLOCK_PROGRESS * state->gap, 0.9 * aim),
                                      &moved));
            stuck = moved == 0 && !pending;
        }
        smo_survey(state);
        stall_watch_round(&watch, state->iterations, state->free_count, fmax(state->gap, aim));
        TRY(smo_progress(state, state->gap));
    }
    /* A stall in float32 ends only this attempt, since float64 may get past it. */
    if (stall_found(&watch) && !state->routines->single) {
        state->iteration_limit = state->iterations;
    }
    return MERCER_OK;
}

static void report(const smo *state, dual_solution *solution) {
    const dual_problem *problem = state->problem;
    for (int64_t v = 0; v < state->count; v++) {
        solution->values[v] = smo_own_gradient(state, v) - state->gradient[v];
    }
    for (int group = 0; group < 2; group++) {
        solution->levels[group] = state->levels[group];
    }
    solution->path |= state->path | (state->routines->single ? PATH_FLOAT32 : 0);
    solution->values_known = true;
    solution->distance_moved = state->distance_moved;
    solution->iterations += state->iterations;
    solution->gap = fmax(state->gap, noise_floor(state));
    solution->converged = solution->gap <= problem->tolerance;
}

/* It leaves a problem that needs many steps to the blocks, which can take Newton steps. */
static mercer_status solve_small(smo state, dual_solution *solution) {
    const dual_problem *problem = state.problem;
    double reals[3][SMALL_PROBLEM];
    int64_t order[SMALL_PROBLEM];
    state.gradient = reals[0];
    state.rise = reals[1];
    state.fall = reals[2];
    state.order = order;
    set_precision(&state, false);
    const double aim = problem->tolerance * (problem->polish ? POLISH_TIGHTENING : 0.9);
    TRY(smo_descend_small(&state, aim, SMALL_ITERATIONS));
    report(&state, solution);
    solution->converged &= state.iterations < SMALL_ITERATIONS && isfinite(state.gap);
    return MERCER_OK;
}

static mercer_status solve(smo *state, pool *scratch, dual_solution *solution) {
    const dual_problem *problem = state->problem;
    working_set *set = NULL;
    ALLOCATE_RAW(state->context, scratch, set, 1);
    TRY(working_set_reserve(state->context, scratch, state->count, set));
    TRY_UNSTOPPABLE(state->context, "computing the first gradient",
                    start(state, scratch, solution));
    smo_survey(state);
    const int64_t limit =
        problem->iteration_limit > 0 ? problem->iteration_limit : default_iteration_limit(state);
    if (problem->polish) {
        state->iteration_limit = MIN(limit, POLISH_ITERATIONS);
        TRY(descend(state, set, problem->tolerance * POLISH_TIGHTENING));
    }
    state->iteration_limit = limit;
    for (int attempt = 1; attempt <= MOST_ATTEMPTS; attempt++) {
        TRY(descend(state, set, problem->tolerance));
        const bool cut_short = context_expired(state->context) || out_of_effort(state);
        if (state->gap > problem->tolerance ? cut_short : problem->check == CHECK_NOTHING) {
            break; /* there is no claim to check */
        }
        TRY_UNSTOPPABLE(state->context, "the closing check", smo_check(state));
        if (!(state->gap > problem->tolerance) || must_stop(state)) {
            break;
        }
        set_precision(state, state->routines->single && attempt < SINGLE_ATTEMPTS);
    }
    if (!isfinite(state->gap)) {
        return FAIL(state->context, MERCER_ERROR_NUMERIC,
                    "the solver's values overflowed; scale the data ({scale=standard}) or lower C");
    }
    report(state, solution);
    return MERCER_OK;
}

mercer_status smo_solve(mercer_context *context, const dual_problem *problem,
                        dual_solution *solution) {
    RECYCLED_SCRATCH(context, scratch);
    smo state = {.context = context,
                 .problem = problem,
                 .count = problem->points.count,
                 .alpha = solution->alpha};
    if (state.count <= SMALL_PROBLEM && problem->groups > 0 && problem->iteration_limit == 0) {
        TRY(solve_small(state, solution));
        if (solution->converged) {
            return MERCER_OK;
        }
    }
    set_precision(&state, !(solution->path & PATH_PRIMAL) && single_serves(problem));
    const mercer_status status = solve(&state, scratch, solution);
    pool_recycle(context, &state.query_memory);
    pool_recycle(context, &state.shrinkage_memory);
    return status;
}

/* Searches the usual kernels on many rows. A fit's time grows at least as the square of its rows,
 * so the grids are searched on a sample. The best of each family in contention is then scored on
 * all the rows, and a pattern search goes on from the best of those. Only these finalists are
 * ranked, since a score on the sample is not comparable with theirs. */
#include "study/compare/search.h"

#include <string.h>

/* The rows of the sample, and the most finalists of a variant. Each stage takes a few seconds. */
typedef struct effort {
    int64_t rows;
    int finalists;
} effort;

/* A smooth loss may need a factorisation, which takes several times as long as SMO. */
static const effort DUAL_EFFORT = {1000, 10}, SMOOTH_EFFORT = {700, 6};
/* With fewer than this many times the sample's rows, two stages take longer than one. */
static const double LEAST_RATIO = 1.5;
/* No finalist had more than this many times the leader's error on the sample. */
static const double PROMISING = 1.25;
/* It halves the time of conjugate gradients, and shows in a score only past an R^2 of 0.999999. */
static const double FINAL_TOLERANCE = 1e-4;

/* Steps to a place's neighbours, in the order tried. More rows mostly favour a narrower kernel. A
 * wider one needs a larger C to fit as closely. */
static const int MOVES[][AXIS_COUNT] = {{1, 0}, {-1, 1}, {0, 1}, {0, -1}};

/* The last stage, for one variant. */
typedef struct finals {
    const search *state;
    const mercer_comparison *screened;
    const candidate *leader; /* on the sample */
    int move;                /* to try first: the last that gained */
} finals;

static effort effort_of(const mercer_comparison *study) {
    for (int64_t v = 0; v < study->variant_count; v++) {
        if (!loss_is_dual(study->variants[v].chosen.loss)) {
            return SMOOTH_EFFORT;
        }
    }
    return DUAL_EFFORT;
}

bool screen_repays(const mercer_comparison *study) {
    return study->request->kernel_count == 0 && study->held_out.kind == SPLIT_FOLDS &&
           (double)study->held_out.count > LEAST_RATIO * (double)effort_of(study).rows;
}

/* The part of a grid at one place. It keeps every strength that the caller listed. */
static grid cell_at(const grid *area, const candidate *entry) {
    grid cell = *area;
    cell.ends[AXIS_WIDTH][0] = cell.ends[AXIS_WIDTH][1] = entry->at[AXIS_WIDTH];
    if (area->grows[AXIS_STRENGTH]) {
        cell.ends[AXIS_STRENGTH][0] = cell.ends[AXIS_STRENGTH][1] = entry->at[AXIS_STRENGTH];
    }
    return cell;
}

static bool is_promising(const finals *stage, const candidate *entry) {
    return ranking_is_within(stage->screened, stage->leader, entry, PROMISING);
}

/* Moves a cell along the axes that are searched, and widens `area` to hold it. False if the grid
 * may not grow so far. */
static bool move_cell(const mercer_comparison *study, const candidate *centre, const int *steps,
                      grid *area, grid *cell) {
    for (axis along = 0; along < AXIS_COUNT; along++) {
        const int side = steps[along] > 0;
        if (steps[along] == 0 || !area->grows[along]) {
            continue;
        }
        cell->ends[along][0] = cell->ends[along][1] = centre->at[along] + steps[along];
        if (centre->at[along] == area->ends[along][side]) {
            if (!grid_may_grow(study, area, centre, along, side)) {
                return false;
            }
            area->ends[along][side] += steps[along];
            area->growth[along][side]++;
        }
    }
    return true;
}

/* Finds a neighbour that is still to try, and that the sample did not rule out. Returns its move,
 * or -1. */
static int find_neighbour(const finals *stage, const candidate *centre, grid *cell) {
    const mercer_comparison *study = stage->state->study;
    for (int i = -1; i < COUNT_OF(MOVES); i++) {
        const int move = i < 0 ? stage->move : i;
        grid area = *grid_of(stage->state, centre);
        *cell = cell_at(&area, centre);
        if (move_cell(study, centre, MOVES[move], &area, cell) && !grid_best(study, cell)) {
            const candidate *on_sample = grid_best(stage->screened, cell);
            if (!on_sample || is_promising(stage, on_sample)) {
                *grid_of(stage->state, centre) = area;
                return move;
            }
        }
    }
    return -1;
}

/* The best on the sample, of the variant's families that have no finalist yet. */
static const candidate *next_family(const search *state, const mercer_comparison *screened,
                                    int64_t v) {
    const candidate *best = NULL;
    for (int64_t g = v; g < state->grid_count; g += screened->variant_count) {
        const candidate *own = grid_best(screened, &state->grids[g]);
        if (!grid_best(state->study, &state->grids[g]) &&
            (!best || ranking_order(screened, own, best) < 0)) {
            best = own;
        }
    }
    return best;
}

/* The finalist to search around: the best with a width, which has the most to gain, or else the
 * best. */
static const candidate *find_centre(const search *state, int64_t v) {
    const candidate *best[2] = {0};
    for (int64_t g = v; g < state->grid_count; g += state->study->variant_count) {
        const candidate *own = grid_best(state->study, &state->grids[g]);
        const candidate **alike = &best[state->grids[g].grows[AXIS_WIDTH]];
        if (own && (!*alike || ranking_order(state->study, own, *alike) < 0)) {
            *alike = own;
        }
    }
    return best[1] ? best[1] : best[0];
}

/* Of the candidates level with `best` at its width, the one with the least C, which fits quickest.
 */
static const candidate *least_strength(const mercer_comparison *screened, const candidate *best) {
    for (int64_t i = 0; i < screened->count; i++) {
        const candidate *entry = screened->candidates[i];
        if (share_path(entry, best) && ranking_is_within(screened, best, entry, RANKING_LEVEL)) {
            return entry;
        }
    }
    return best;
}

/* Up to half of the finalists are the best of their families, and the rest are neighbours. */
static mercer_status run_finals(mercer_context *context, const search *state,
                                const mercer_comparison *screened, int64_t v) {
    const mercer_comparison *study = state->study;
    const int most = effort_of(study).finalists;
    finals stage = {state, screened, next_family(state, screened, v), 0};
    int64_t first = study->count;
    int count = 0;
    for (const candidate *next = stage.leader; next && count < most / 2; count++) {
        const grid cell = cell_at(grid_of(state, next), least_strength(screened, next));
        TRY(grid_fill(context, state, &cell));
        next = next_family(state, screened, v);
        next = next && is_promising(&stage, next) ? next : NULL;
    }
    TRY(search_score(context, state, first, "comparing"));
    const candidate *centre = find_centre(state, v);
    for (; count < most && !context_expired(context); count++) {
        grid cell;
        const int move = find_neighbour(&stage, centre, &cell);
        if (move < 0) {
            break;
        }
        first = study->count;
        TRY(grid_fill(context, state, &cell));
        TRY(search_score(context, state, first, "extending"));
        const candidate *best = find_centre(state, v);
        if (!ranking_is_within(study, best, centre, RANKING_LEVEL)) {
            centre = best;
            stage.move = move;
        }
    }
    return MERCER_OK;
}

mercer_status screen_run(mercer_context *context, pool *scratch, search *state,
                         const fit_job *whole) {
    mercer_comparison *study = state->study;
    const split all = study->held_out;
    TRY(split_thin(context, scratch, whole, effort_of(study).rows, &study->held_out));
    TRY(search_grids(context, state, "screening"));
    mercer_comparison screened = *study;
    REQUIRE_MEMORY(screened.candidates = pool_copy(context, scratch, (void *)study->candidates,
                                                   study->count, sizeof(void *)));
    study->held_out = all;
    study->count = 0;
    state->tolerance = FINAL_TOLERANCE;
    for (int64_t v = 0; v < study->variant_count; v++) {
        TRY(run_finals(context, state, &screened, v));
    }
    if (grid_best(study, NULL)->converged || !context_expired(context)) {
        context_note(context,
                     "%lld candidates were screened on a sample of %lld rows, and only %lld "
                     "finalists are ranked",
                     (long long)screened.count, (long long)screened.held_out.count,
                     (long long)study->count);
        return MERCER_OK;
    }
    study->held_out = screened.held_out;
    study->count = screened.count;
    memcpy((void *)study->candidates, (void *)screened.candidates,
           (size_t)study->count * sizeof(void *));
    context_warn(context, MERCER_WARNING_TIME_LIMIT,
                 "the time limit cut the search short, so the scores are those on a sample of %lld "
                 "rows; allow more ({time_limit})",
                 (long long)study->held_out.count);
    return MERCER_OK;
}

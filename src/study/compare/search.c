/* Which candidates a comparison tries. Each family of kernels, under each variant, has a grid of
 * widths by strengths. A side that the caller did not fix grows while the grid's best lies on it.
 */
#include "study/compare/search.h"

#include <math.h>
#include <stdlib.h>

/* A side grows by at most this many steps. */
enum { MOST_GROWTH = 4 };
/* Ten times the C takes SMO up to ten times the iterations, so it stops rising past this many. */
static const double MOST_ITERATIONS_A_ROW = 50;

/* Every grid may grow once, but then only while its error is within this factor of the leader's,
 * or it wants a narrower kernel: one that is too wide for the target shows no promise at all. */
static const double IN_CONTENTION = 2;

/* Gives a candidate that learns its own settings, since "auto" chooses some of them. */
static mercer_status resolve_learner(mercer_context *context, const mercer_comparison *study,
                                     const variant *fit, candidate *made) {
    if (study->held_out.kind == SPLIT_LEAVE_ONE_OUT) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "leaving one out would score a learned kernel or C on the rows that it was "
                    "learned from; give a number of folds ({folds})");
    }
    made->options.learn_C |= study->request->strength_count == 0 && has_strength(&fit->chosen);
    made->options.loss = fit->names_loss ? made->options.loss : NULL;
    TRY(settings_resolve(context, &made->options, study->data, &made->chosen));
    made->options.loss = made->chosen.loss->name;
    return MERCER_OK;
}

static bool learns(const search *state, int64_t f, int64_t v) {
    return state->families[f].learns || state->study->variants[v].options.learn_C;
}

static mercer_status add(mercer_context *context, const search *state, const grid *area,
                         int64_t width, int64_t step) {
    mercer_comparison *study = state->study;
    const mercer_compare_options *request = study->request;
    const variant *fit = &study->variants[area->variant];
    candidate *made = NULL;
    ALLOCATE(context, &study->memory, made, 1);
    ALLOCATE(context, &study->memory, made->parts, study->part_count);
    made->options = fit->options;
    REQUIRE_MEMORY(made->options.kernel =
                       family_spec(context, &study->memory, &state->families[area->family], width));
    made->options.lambda = request->lambda ? request->lambda[step] : NAN;
    made->options.C = request->C                   ? request->C[step]
                      : area->grows[AXIS_STRENGTH] ? pow(10, (double)step)
                                                   : NAN;
    made->chosen = fit->chosen;
    made->learns = learns(state, area->family, area->variant);
    TRY(made->learns ? resolve_learner(context, study, fit, made) : MERCER_OK);
    made->chosen.intervals = false; /* they are for the refit alone */
    /* A metric of the rows' order says nothing of where to cut it, so the refit gets probabilities,
     * unless those would change the meaning of a given threshold. */
    made->options.probability |=
        study->metric->reads == READS_SCORES && made->chosen.threshold_rule != THRESHOLD_GIVEN;
    if (state->tolerance > 0 && isnan(fit->options.tolerance)) {
        made->chosen.tolerance = fmax(made->chosen.tolerance, state->tolerance);
    }
    settings chosen = made->chosen;
    settings_set_strength(&chosen, made->options.C, made->options.lambda, study->total_weight);
    made->C = made->options.learn_C ? NAN : chosen.C;
    made->lambda = made->options.learn_C ? NAN : chosen.lambda;
    made->family = area->family;
    made->variant = area->variant;
    made->fit = fit->origin;
    made->at[AXIS_WIDTH] = width;
    made->at[AXIS_STRENGTH] = step;
    made->degrees_of_freedom = made->noise_gain = NAN;
    made->converged = true;
    study->candidates[study->count++] = made;
    return MERCER_OK;
}

static int64_t length_of(const grid *area, axis along) {
    return area->ends[along][1] - area->ends[along][0] + 1;
}

static bool has_room(const search *state, const grid *area) {
    return length_of(area, AXIS_WIDTH) * length_of(area, AXIS_STRENGTH) <=
           KERNEL_MOST_CANDIDATES - state->study->count;
}

mercer_status grid_fill(mercer_context *context, const search *state, const grid *area) {
    if (!has_room(state, area)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the lists go past the limit on candidate count, %d", KERNEL_MOST_CANDIDATES);
    }
    for (int64_t width = area->ends[AXIS_WIDTH][0]; width <= area->ends[AXIS_WIDTH][1]; width++) {
        const int64_t *steps = area->ends[AXIS_STRENGTH];
        for (int64_t step = steps[0]; step <= steps[1]; step++) {
            TRY(add(context, state, area, width, step));
        }
    }
    return MERCER_OK;
}

static grid first_grid(const search *state, int64_t f, int64_t v) {
    const family *kind = &state->families[f];
    const settings *chosen = &state->study->variants[v].chosen;
    const int64_t given = state->study->request->strength_count;
    const int64_t middle = family_middle_step(state, kind, chosen);
    const bool searched = given == 0 && has_strength(chosen) && !learns(state, f, v);
    return (grid){.family = f,
                  .variant = v,
                  .ends = {{-kind->reach, kind->specs ? kind->spec_count - 1 : kind->reach},
                           {searched ? middle - 1 : 0, searched ? middle + 1 : MAX(given - 1, 0)}},
                  .grows = {kind->reach > 0, searched}};
}

static bool lies_in(const candidate *entry, const grid *area) {
    bool inside = entry->family == area->family && entry->variant == area->variant;
    for (axis along = 0; along < AXIS_COUNT; along++) {
        inside &=
            area->ends[along][0] <= entry->at[along] && entry->at[along] <= area->ends[along][1];
    }
    return inside;
}

const candidate *grid_best(const mercer_comparison *study, const grid *area) {
    const candidate *best = NULL;
    for (int64_t i = 0; i < study->count; i++) {
        const candidate *entry = study->candidates[i];
        if ((!area || lies_in(entry, area)) && (!best || ranking_order(study, entry, best) < 0)) {
            best = entry;
        }
    }
    return best;
}

/* Whether `best` lies on that side of its grid, and does better than any that do not. */
static bool wins_on_edge(const mercer_comparison *study, const grid *area, const candidate *best,
                         axis along, int side) {
    const int64_t end = area->ends[along][side];
    bool wins = area->grows[along] && best->converged && best->at[along] == end;
    for (int64_t i = 0; wins && i < study->count; i++) {
        const candidate *other = study->candidates[i];
        wins = !lies_in(other, area) || other->at[along] == end ||
               !ranking_is_within(study, best, other, RANKING_LEVEL);
    }
    return wins;
}

bool grid_may_grow(const mercer_comparison *study, const grid *area, const candidate *best,
                   axis along, int side) {
    return area->grows[along] && area->growth[along][side] < MOST_GROWTH &&
           (along != AXIS_STRENGTH || side == 0 ||
            (double)best->iterations <= MOST_ITERATIONS_A_ROW * (double)study->held_out.count);
}

/* Adds a row or column beyond each side that the grid's best wins on. */
static mercer_status extend(mercer_context *context, const search *state, grid *area,
                            const candidate *leader) {
    const mercer_comparison *study = state->study;
    const candidate *best = grid_best(study, area);
    const bool hopeful = !area->grown || ranking_is_within(study, leader, best, IN_CONTENTION) ||
                         wins_on_edge(study, area, best, AXIS_WIDTH, 1);
    if (!hopeful) {
        return MERCER_OK;
    }
    bool wanted[AXIS_COUNT][2];
    for (int edge = 0; edge < 2 * AXIS_COUNT; edge++) {
        const axis along = edge / 2;
        const int side = edge % 2;
        wanted[along][side] = grid_may_grow(study, area, best, along, side) &&
                              wins_on_edge(study, area, best, along, side);
    }
    for (int edge = 0; edge < 2 * AXIS_COUNT; edge++) {
        const axis along = edge / 2;
        const int side = edge % 2;
        grid strip = *area;
        strip.ends[along][0] = strip.ends[along][1] = area->ends[along][side] + (side ? 1 : -1);
        if (wanted[along][side] && has_room(state, &strip)) {
            area->ends[along][side] = strip.ends[along][side];
            area->growth[along][side]++;
            area->grown = true;
            TRY(grid_fill(context, state, &strip));
        }
    }
    return MERCER_OK;
}

static int by_place(const void *left, const void *right) {
    const candidate *a = *(candidate *const *)left;
    const candidate *b = *(candidate *const *)right;
    const int64_t steps[] = {a->family - b->family, a->at[AXIS_WIDTH] - b->at[AXIS_WIDTH],
                             a->variant - b->variant, a->at[AXIS_STRENGTH] - b->at[AXIS_STRENGTH]};
    for (int i = 0; i < COUNT_OF(steps); i++) {
        if (steps[i] != 0) {
            return steps[i] < 0 ? -1 : 1;
        }
    }
    return 0;
}

static void sort_from(mercer_comparison *study, int64_t first) {
    qsort((void *)(study->candidates + first), (size_t)(study->count - first), sizeof(void *),
          by_place);
}

static void warn_if_stopped(mercer_context *context, const search *state) {
    static const char *const beyond[AXIS_COUNT][2] = {{"smaller gamma", "larger gamma"},
                                                      {"smaller C", "larger C"}};
    const candidate *best = grid_best(state->study, NULL);
    const grid *area = grid_of(state, best);
    for (int edge = 0; edge < 2 * AXIS_COUNT; edge++) {
        if (wins_on_edge(state->study, area, best, edge / 2, edge % 2)) {
            context_warn(context, MERCER_WARNING_SEARCH,
                         "the search stopped with its best on the edge of the range; a %s may do "
                         "better",
                         beyond[edge / 2][edge % 2]);
        }
    }
}

static mercer_status lay_out(mercer_context *context, pool *scratch, search *state) {
    mercer_comparison *study = state->study;
    const int64_t grids = checked_product(state->family_count, study->variant_count);
    REQUIRE_MEMORY(study->candidates =
                       pool_raw(context, &study->memory, KERNEL_MOST_CANDIDATES, sizeof(void *)));
    ALLOCATE_RAW(context, scratch, state->grids,
                 MIN(grids, KERNEL_MOST_CANDIDATES + 1) + study->variant_count);
    for (int64_t g = 0; g < grids; g++) {
        state->grids[state->grid_count++] =
            first_grid(state, g / study->variant_count, g % study->variant_count);
        TRY(grid_fill(context, state, &state->grids[g]));
    }
    return MERCER_OK;
}

mercer_status search_score(mercer_context *context, const search *state, int64_t first,
                           const char *stage) {
    TRY(context_stage(context, stage));
    sort_from(state->study, first);
    TRY(trials_run(context, state->study, first));
    sort_from(state->study, 0);
    return MERCER_OK;
}

mercer_status search_grids(mercer_context *context, const search *state, const char *stage) {
    const mercer_comparison *study = state->study;
    for (int64_t done = 0; done < study->count;) {
        TRY(search_score(context, state, done, done ? "extending" : stage));
        done = study->count;
        const candidate *leader = grid_best(study, NULL);
        for (int64_t g = 0; g < state->grid_count && !context_expired(context); g++) {
            TRY(extend(context, state, &state->grids[g], leader));
        }
    }
    return MERCER_OK;
}

/* The default search ends with "auto", under each variant whose options suit it. It learns its own
 * C, and rows that it learned from would flatter it, so it needs no list and some rows held out. */
static mercer_status search_auto(mercer_context *context, search *state) {
    const mercer_comparison *study = state->study;
    const split_kind kind = study->held_out.kind;
    const int64_t first = study->count;
    if (study->request->kernel_count > 0 || study->request->strength_count > 0 ||
        (kind != SPLIT_FOLDS && kind != SPLIT_TEST)) {
        return MERCER_OK;
    }
    for (int64_t v = 0; v < study->variant_count; v++) {
        grid *area = &state->grids[state->grid_count++];
        *area = first_grid(state, state->family_count, v);
        const mercer_status status = grid_fill(context, state, area);
        TRY(status == MERCER_ERROR_OPTION ? MERCER_OK : status);
    }
    return study->count > first ? search_score(context, state, first, "learning") : MERCER_OK;
}

mercer_status search_run(mercer_context *context, pool *scratch, mercer_comparison *study,
                         const fit_job *whole) {
    search state = {.study = study};
    TRY(families_find(context, scratch, whole, &state));
    TRY(lay_out(context, scratch, &state));
    TRY(screen_repays(study) ? screen_run(context, scratch, &state, whole)
                             : search_grids(context, &state, "comparing"));
    TRY(search_auto(context, &state));
    warn_if_stopped(context, &state);
    return MERCER_OK;
}

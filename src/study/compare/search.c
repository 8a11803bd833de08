/* Which candidates a comparison tries. Each family of kernels, under each variant, has a grid of
 * widths by strengths. A side that the caller did not fix grows while the grid's best lies on it.
 */
#include "base/number.h"
#include "data/share.h"
#include "study/compare/comparison.h"

#include <math.h>
#include <stdlib.h>

/* A side grows by at most this many steps. Widths are 4 times apart, and strengths 10 times. */
enum { MOST_GROWTH = 4 };
static const double WIDTH_RATIO = 4;
/* Ten times the C takes SMO up to ten times the iterations, so it stops rising past this many. */
static const double MOST_ITERATIONS_A_ROW = 50;

/* Every grid may grow once, but then only while its error is within this factor of the leader's,
 * or it wants a narrower kernel: one that is too wide for the target shows no promise at all. */
static const double IN_CONTENTION = 2;

typedef struct family {
    const char *const *specs; /* the caller's; or NULL, for the text below around a gamma */
    int64_t spec_count;
    const char *before, *after;
    double gamma;
    int reach;     /* steps on either side of that gamma; with 0 it stays */
    double middle; /* the C to start from */
} family;

typedef struct grid {
    int64_t family, variant;
    int64_t ends[AXIS_COUNT][2];
    int growth[AXIS_COUNT][2];
    bool grows[AXIS_COUNT];
    bool grown;
} grid;

typedef struct search {
    mercer_comparison *study;
    family *families;
    int64_t family_count;
    grid *grids;
    int64_t grid_count;
    double variance, mean_square, deviation; /* of the columns, each summed */
    double target_deviation;
} search;

static mercer_status measure_spread(mercer_context *context, pool *scratch, const fit_job *whole,
                                    search *state) {
    const selection rows = {&whole->kernel_space->points, whole->rows, whole->count, 0};
    const int64_t columns = rows.points->columns;
    double *moments = NULL;
    ALLOCATE(context, scratch, moments, 2 * columns);
    TRY(data_moments(context, scratch, whole->data, &rows, moments, moments + columns));
    for (int64_t j = 0; j < columns; j++) {
        state->variance += moments[columns + j];
        state->mean_square += moments[columns + j] + moments[j] * moments[j];
        state->deviation += sqrt(moments[columns + j]);
    }
    const int64_t targets = whole->codes ? 0 : whole->data->target_count;
    if (targets == 0 || !whole->data->targets) {
        return MERCER_OK;
    }
    const matrix values = {whole->data->rows, targets, .values = whole->data->targets,
                           .gap = whole->data->target_stride - targets};
    ALLOCATE(context, scratch, moments, 2 * targets);
    TRY(data_moments(context, scratch, whole->data, &(selection){&values, rows.rows, rows.count, 0},
                     moments, moments + targets));
    state->target_deviation = sqrt(moments[targets]);
    return MERCER_OK;
}

/* 1 / spread, or 1 where the data has none to speak of. */
static double inverse(double spread) {
    return spread > 1e-290 && spread < 1e290 ? 1 / spread : 1;
}

/* Simpler kernels come first, since the first of equal scores wins. */
static mercer_status use_usual_kernels(mercer_context *context, pool *scratch, search *state) {
    const double unit = inverse(state->mean_square);
    const family usual[] = {
        {.before = "linear", .middle = inverse(state->variance)},
        {.before = "poly(degree=2, gamma=", .after = ", coef0=1)", .gamma = unit, .middle = 1},
        {.before = "poly(degree=3, gamma=", .after = ", coef0=1)", .gamma = unit, .middle = 1},
        {NULL, 0, "rbf(gamma=", ")", inverse(state->variance), 1, 10},
        {NULL, 0, "laplacian(gamma=", ")", inverse(state->deviation), 1, 10},
    };
    state->family_count = COUNT_OF(usual);
    REQUIRE_MEMORY(state->families =
                       pool_copy(context, scratch, usual, COUNT_OF(usual), sizeof *usual));
    return MERCER_OK;
}

/* A spec that is wrong whatever the data stops the comparison before any work. */
static mercer_status use_given_kernel(mercer_context *context, search *state, const char *spec,
                                      family *result) {
    const char **specs = NULL;
    TRY(kernel_expand(context, &state->study->memory, spec, &specs, &result->spec_count));
    result->specs = specs;
    for (int64_t i = 0; i < result->spec_count; i++) {
        SCRATCH(scratch);
        kernel_function parsed;
        TRY(kernel_parse(context, scratch, specs[i], &parsed));
        result->middle = kernel_is_linear(&parsed) ? inverse(state->variance)
                         : kernel_is_shift_invariant(&parsed) || kernel_is_precomputed(&parsed) ? 10
                                                                                                : 1;
    }
    return MERCER_OK;
}

static mercer_status find_families(mercer_context *context, pool *scratch, search *state) {
    const mercer_compare_options *request = state->study->request;
    if (request->kernel_count == 0) {
        return use_usual_kernels(context, scratch, state);
    }
    state->family_count = request->kernel_count;
    ALLOCATE(context, scratch, state->families, state->family_count);
    for (int64_t f = 0; f < state->family_count; f++) {
        TRY(use_given_kernel(context, state, request->kernels[f], &state->families[f]));
    }
    return MERCER_OK;
}

static const char *spec_at(mercer_context *context, pool *owner, const family *kind, int64_t step) {
    if (kind->specs || !kind->after) {
        return kind->specs ? kind->specs[step] : kind->before;
    }
    /* Two digits say all that a width means, and are easy to type again. */
    const double gamma = kind->gamma * pow(WIDTH_RATIO, (double)step);
    const double exponent = floor(log10(gamma)) - 1;
    const char *rounded =
        pool_format(context, owner, "%de%d", (int)round(gamma / pow(10, exponent)), (int)exponent);
    return rounded ? pool_format(context, owner, "%s%s%s", kind->before,
                                 number_format(number_scan(rounded, NULL)).text, kind->after)
                   : NULL;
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
                       spec_at(context, &study->memory, &state->families[area->family], width));
    made->options.lambda = request->lambda ? request->lambda[step] : NAN;
    made->options.C = request->C                   ? request->C[step]
                      : area->grows[AXIS_STRENGTH] ? pow(10, (double)step)
                                                   : NAN;
    settings chosen = fit->chosen;
    settings_set_strength(&chosen, made->options.C, made->options.lambda, study->total_weight);
    made->C = chosen.C;
    made->lambda = chosen.lambda;
    made->family = area->family;
    made->variant = area->variant;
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

static mercer_status fill(mercer_context *context, const search *state, const grid *area) {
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

/* Under losses that grow linearly, C is in the units of the target. */
static double target_unit(const search *state, const settings *chosen) {
    const double deviation = 1 / inverse(state->target_deviation);
    const loss_function *loss = chosen->loss;
    if (!loss_is_dual(loss) || loss->task != MERCER_TASK_REGRESS) {
        return 1;
    }
    return loss->ridge ? fmax(1, deviation / loss->box(&chosen->parameters, 0, 1).upper)
                       : deviation;
}

static grid first_grid(const search *state, int64_t f, int64_t v) {
    const family *kind = &state->families[f];
    const settings *chosen = &state->study->variants[v].chosen;
    const int64_t given = state->study->request->strength_count;
    const int64_t middle =
        lround(fmin(fmax(log10(kind->middle * target_unit(state, chosen)), -290), 290));
    const bool searched = given == 0 && has_strength(chosen);
    return (grid){.family = f,
                  .variant = v,
                  .ends = {{-kind->reach, kind->specs ? kind->spec_count - 1 : kind->reach},
                           {searched ? middle - 1 : 0, searched ? middle + 1 : MAX(given - 1, 0)}},
                  .grows = {kind->reach > 0, searched}};
}

static bool lies_in(const candidate *entry, const grid *area) {
    return entry->family == area->family && entry->variant == area->variant;
}

static const candidate *best_of(const mercer_comparison *study, const grid *area) {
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

static bool is_affordable(const mercer_comparison *study, const candidate *best, axis along,
                          int side) {
    return along != AXIS_STRENGTH || side == 0 ||
           (double)best->iterations <= MOST_ITERATIONS_A_ROW * (double)study->held_out.count;
}

/* Adds a row or column beyond each side that the grid's best wins on. */
static mercer_status extend(mercer_context *context, const search *state, grid *area,
                            const candidate *leader) {
    const mercer_comparison *study = state->study;
    const candidate *best = best_of(study, area);
    const bool hopeful = !area->grown || ranking_is_within(study, leader, best, IN_CONTENTION) ||
                         wins_on_edge(study, area, best, AXIS_WIDTH, 1);
    if (!hopeful) {
        return MERCER_OK;
    }
    bool wanted[AXIS_COUNT][2];
    for (int edge = 0; edge < 2 * AXIS_COUNT; edge++) {
        const axis along = edge / 2;
        const int side = edge % 2;
        wanted[along][side] = area->growth[along][side] < MOST_GROWTH &&
                              is_affordable(study, best, along, side) &&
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
            TRY(fill(context, state, &strip));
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
    const candidate *best = best_of(state->study, NULL);
    const grid *area = &state->grids[best->family * state->study->variant_count + best->variant];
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
    ALLOCATE_RAW(context, scratch, state->grids, MIN(grids, KERNEL_MOST_CANDIDATES + 1));
    for (int64_t g = 0; g < grids; g++) {
        state->grids[state->grid_count++] =
            first_grid(state, g / study->variant_count, g % study->variant_count);
        TRY(fill(context, state, &state->grids[g]));
    }
    return MERCER_OK;
}

mercer_status search_run(mercer_context *context, pool *scratch, mercer_comparison *study,
                         const fit_job *whole) {
    search state = {.study = study};
    TRY(measure_spread(context, scratch, whole, &state));
    TRY(find_families(context, scratch, &state));
    TRY(lay_out(context, scratch, &state));
    for (int64_t done = 0; done < study->count;) {
        TRY(context_stage(context, done ? "extending" : "comparing"));
        sort_from(study, done);
        TRY(trials_run(context, study, done));
        sort_from(study, 0);
        done = study->count;
        const candidate *leader = best_of(study, NULL);
        for (int64_t g = 0; g < state.grid_count && !context_expired(context); g++) {
            TRY(extend(context, &state, &state.grids[g], leader));
        }
    }
    warn_if_stopped(context, &state);
    return MERCER_OK;
}

/* The kernels of a comparison, and where their widths and C start, from the spread of the data. */
#include "base/number.h"
#include "data/share.h"
#include "study/compare/search.h"

#include <math.h>

static const double WIDTH_RATIO = 4; /* of each step to the last */
/* Of the target's deviation: an epsilon for noisy targets, and one for clean. */
static const double TUBE_SHARES[] = {0.2, 0.02};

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
        {NULL, 0, "rbf(gamma=", ")", inverse(state->variance), 1, .middle = 10},
        {NULL, 0, "laplacian(gamma=", ")", inverse(state->deviation), 1, .middle = 10},
        {.before = "auto", .learns = true},
    };
    state->family_count = COUNT_OF(usual) - 1;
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
        if (kernel_is_auto(specs[i])) {
            result->learns = true;
            continue;
        }
        SCRATCH(scratch);
        kernel_function parsed;
        TRY(kernel_parse(context, scratch, specs[i], &parsed));
        result->learns |= parsed.learns;
        result->middle = kernel_is_linear(&parsed) ? inverse(state->variance)
                         : kernel_is_shift_invariant(&parsed) || kernel_is_precomputed(&parsed) ? 10
                                                                                                : 1;
    }
    return MERCER_OK;
}

static bool searches_epsilon(const search *state, const variant *fit) {
    return state->study->request->strength_count == 0 && state->target_deviation > 0 &&
           !isnan(fit->chosen.parameters.epsilon) && isnan(fit->options.epsilon);
}

/* Where C is searched, a default epsilon gives way to a few in the target's units. */
static mercer_status spread_epsilon(mercer_context *context, pool *scratch, search *state) {
    mercer_comparison *study = state->study;
    const variant *given = study->variants;
    const variant *end = given + study->variant_count;
    ALLOCATE_RAW(context, scratch, study->variants, study->variant_count * COUNT_OF(TUBE_SHARES));
    for (study->variant_count = 0; given < end; given++) {
        const bool searched = searches_epsilon(state, given);
        for (int k = 0; k < (searched ? COUNT_OF(TUBE_SHARES) : 1); k++) {
            variant *next = &study->variants[study->variant_count++];
            *next = *given;
            if (searched) {
                next->options.epsilon = next->chosen.parameters.epsilon =
                    number_round(TUBE_SHARES[k] * state->target_deviation, 1);
            }
        }
    }
    return MERCER_OK;
}

mercer_status families_find(mercer_context *context, pool *scratch, const fit_job *whole,
                            search *state) {
    const mercer_compare_options *request = state->study->request;
    TRY(measure_spread(context, scratch, whole, state));
    TRY(spread_epsilon(context, scratch, state));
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

const char *family_spec(mercer_context *context, pool *owner, const family *kind, int64_t step) {
    if (kind->specs || !kind->after) {
        return kind->specs ? kind->specs[step] : kind->before;
    }
    /* Two digits say all that a width means, and are easy to type again. */
    const double gamma = number_round(kind->gamma * pow(WIDTH_RATIO, (double)step), 2);
    return pool_format(context, owner, "%s%s%s", kind->before, number_format(gamma).text,
                       kind->after);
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

int64_t family_middle_step(const search *state, const family *kind, const settings *chosen) {
    return lround(fmin(fmax(log10(kind->middle * target_unit(state, chosen)), -290), 290));
}

/* Warns where the best candidate lies at the end of a list that the caller fixed. */
#include "base/number.h"
#include "kernel/view.h"
#include "study/compare/comparison.h"

#include <string.h>

/* A number that a list may run over: the best's value, the range of its family's values, and that
 * of the candidates level with it. */
typedef struct surroundings {
    const char *name;
    double value, least;
    double lowest, highest;
    double lowest_level, highest_level;
} surroundings;

/* Apart from scales, each of which takes two bytes of the spec. */
enum { MOST_NUMBERS = 2 + KERNEL_MOST_TERMS * MOST_PARAMETERS };

/* The first call for each number is the best's. */
static void include(surroundings *around, const char *name, double least, double value,
                    bool level) {
    if (!around->name) {
        *around = (surroundings){name, value, least, value, value, value, value};
    }
    around->lowest = fmin(around->lowest, value);
    around->highest = fmax(around->highest, value);
    around->lowest_level = level ? fmin(around->lowest_level, value) : around->lowest_level;
    around->highest_level = level ? fmax(around->highest_level, value) : around->highest_level;
}

static mercer_status include_candidate(mercer_context *context, const mercer_comparison *study,
                                       const candidate *entry, surroundings *around) {
    const mercer_compare_options *request = study->request;
    const bool level =
        ranking_is_within(study, study->candidates[study->best], entry, RANKING_LEVEL);
    if (request->strength_count > 0) {
        include(around++, request->lambda ? "lambda" : "C", 0,
                isnan(entry->options.lambda) ? entry->C : entry->lambda, level);
    }
    SCRATCH(scratch);
    kernel_function parsed = {0};
    if (request->kernel_count > 0 && !kernel_is_auto(entry->options.kernel)) {
        TRY(kernel_parse(context, scratch, entry->options.kernel, &parsed));
    }
    for (int t = 0; t < parsed.term_count; t++) {
        const kernel_term *term = &parsed.terms[t];
        for (int i = 0; term->kind && i < MOST_PARAMETERS; i++) {
            const bool restated = i == 0 && term->alternative != 0;
            const parameter *which =
                restated ? &term->kind->alternative : &term->kind->parameters[i];
            if (which->tuned) {
                const double value = restated ? term->alternative : term->values[i];
                include(around++, which->name, which->whole, term->learns >> i & 1 ? NAN : value,
                        level);
            }
        }
        for (int64_t j = 0; term->view && j < term->view->scale.columns; j++) {
            include(around++, "scale", 0, fabs(term->view->scale.values[j]), level);
        }
    }
    include(around, "nu", 0, entry->options.nu, level);
    return MERCER_OK;
}

mercer_status edges_warn(mercer_context *context, pool *scratch, const mercer_comparison *study) {
    const candidate *best = study->candidates[study->best];
    surroundings *around = NULL;
    ALLOCATE(context, scratch, around,
             MOST_NUMBERS + (int64_t)strlen(best->options.kernel) / 2 + 1);
    TRY(include_candidate(context, study, best, around));
    for (int64_t i = 0; i < study->count; i++) {
        if (study->candidates[i]->family == best->family) {
            TRY(include_candidate(context, study, study->candidates[i], around));
        }
    }
    /* Nothing lies below a lambda of 0 or a degree of 1, or above an infinite C, and a plateau is
     * no edge. */
    for (; best->converged && around->name; around++) {
        const bool low = around->highest_level == around->lowest && around->value > around->least;
        const bool high = around->lowest_level == around->highest && !isinf(around->highest);
        if (!isnan(around->value) && around->lowest < around->highest && (low || high)) {
            context_warn(context, MERCER_WARNING_SEARCH,
                         "the best %s, %s, lies on the edge of the given range; try %s values too",
                         around->name, number_format(around->value).text,
                         low ? "smaller" : "larger");
        }
    }
    return MERCER_OK;
}

/* Warns where the best candidate lies at the end of a list that the caller fixed. */
#include "base/number.h"
#include "study/compare/comparison.h"

#include <math.h>

/* What a list may run over. Numbers such as seeds have no order, and are not here. */
typedef enum quantity { STRENGTH, GAMMA, LENGTH, DEGREE, NU, QUANTITY_COUNT } quantity;

static const char *const NAMES[] = {"C", "gamma", "length", "degree", "nu"};

/* One value for each of the best's kernel terms. */
typedef double term_values[QUANTITY_COUNT];

static mercer_status read_values(mercer_context *context, const candidate *entry,
                                 term_values *values) {
    SCRATCH(scratch);
    kernel_function parsed = {0};
    const mercer_status status = kernel_parse(context, scratch, entry->options.kernel, &parsed);
    for (int t = 0; status == MERCER_OK && t < parsed.term_count; t++) {
        const kernel_term *term = &parsed.terms[t];
        values[t][STRENGTH] = t > 0 ? 0 : isnan(entry->options.lambda) ? entry->C : entry->lambda;
        values[t][GAMMA] = term->gamma;
        values[t][LENGTH] = term->length;
        values[t][DEGREE] = term->degree;
        values[t][NU] = t > 0 ? 0 : entry->options.nu;
    }
    return status;
}

/* Whether other values lie below and above the best's, and how far level candidates reach. */
typedef struct surroundings {
    double lowest, highest;
    double lowest_level, highest_level;
} surroundings;

static void include(surroundings *around, double value, bool level) {
    around->lowest = fmin(around->lowest, value);
    around->highest = fmax(around->highest, value);
    around->lowest_level = level ? fmin(around->lowest_level, value) : around->lowest_level;
    around->highest_level = level ? fmax(around->highest_level, value) : around->highest_level;
}

/* Nothing lies below a lambda of 0 or a degree of 1, and a plateau is no edge. */
static void warn_if_last(mercer_context *context, const char *name, double value, double least,
                         const surroundings *around) {
    const bool low = around->highest_level == around->lowest && value > least;
    const bool high = around->lowest_level == around->highest;
    if (!isnan(value) && around->lowest < around->highest && (low || high)) {
        context_warn(context, MERCER_WARNING_SEARCH,
                     "the best %s, %s, lies on the edge of the given range; try %s values too",
                     name, number_format(value).text, low ? "smaller" : "larger");
    }
}

mercer_status edges_warn(mercer_context *context, pool *scratch, const mercer_comparison *study) {
    enum { CELLS = 2 * KERNEL_MOST_TERMS * QUANTITY_COUNT };
    const candidate *best = study->candidates[study->best];
    term_values *own = NULL;
    term_values *others = NULL;
    surroundings *around = NULL;
    ALLOCATE(context, scratch, own, CELLS / QUANTITY_COUNT);
    ALLOCATE(context, scratch, others, CELLS / QUANTITY_COUNT);
    ALLOCATE_RAW(context, scratch, around, CELLS);
    TRY(read_values(context, best, own));
    for (int at = 0; at < CELLS; at++) {
        const double value = own[at / QUANTITY_COUNT][at % QUANTITY_COUNT];
        around[at] = (surroundings){value, value, value, value};
    }
    for (int64_t i = 0; i < study->count; i++) {
        const candidate *other = study->candidates[i];
        if (other->family != best->family) {
            continue;
        }
        TRY(read_values(context, other, others));
        for (int at = 0; at < CELLS; at++) {
            include(&around[at], others[at / QUANTITY_COUNT][at % QUANTITY_COUNT],
                    ranking_is_within(study, best, other, RANKING_LEVEL));
        }
    }
    const mercer_compare_options *request = study->request;
    for (int at = 0; best->converged && at < CELLS; at++) {
        const quantity kind = at % QUANTITY_COUNT;
        if (kind == STRENGTH ? request->strength_count > 0 : kind == NU || request->kernel_count) {
            warn_if_last(context, kind == STRENGTH && request->lambda ? "lambda" : NAMES[kind],
                         own[at / QUANTITY_COUNT][kind], kind == DEGREE, &around[at]);
        }
    }
    return MERCER_OK;
}

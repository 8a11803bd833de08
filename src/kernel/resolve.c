/* Fits a parsed kernel to its data: widths, sizes, random numbers and tables. */
#include "data/share.h"
#include "kernel/spec.h"

#include <string.h>

/* A column's share of the typical distance between two rows, in the kernel's own measure. */
static double column_spread(kernel_measure measure, double mean, double variance) {
    if (measure == MEASURES_CHI2) {
        return mean <= 0 ? 0 : variance / mean;
    }
    return measure == MEASURES_MAGNITUDES ? sqrt(variance) : variance;
}

/* Which parameter is still missing, or -1. */
static int missing_width(const kernel_term *term) {
    int slot = MOST_PARAMETERS - 1;
    while (slot >= 0 && !isnan(term->values[slot])) {
        slot--;
    }
    return slot;
}

bool kernel_needs_spread(const kernel_function *kernel) {
    bool needs = false;
    for (int i = 0; i < kernel->term_count; i++) {
        needs |= missing_width(&kernel->terms[i]) >= 0;
    }
    return needs;
}

static mercer_status choose_width(mercer_context *context, const kernel_spread *spread,
                                  kernel_term *term) {
    const int slot = missing_width(term);
    if (slot < 0) {
        return MERCER_OK;
    }
    double total = 0;
    for (int64_t j = 0; spread->means && j < spread->columns; j++) {
        total += column_spread(term->kind->measure, spread->means[j], spread->variances[j]);
    }
    total = total == 0 ? 1 : total;
    if (!isfinite(total) || !isfinite(1 / total)) {
        return FAIL(context, MERCER_ERROR_NUMERIC,
                    "the data's spread is too %s to give %s a default width; scale the data "
                    "({scale=standard})",
                    isfinite(total) ? "small" : "large", term->kind->name);
    }
    term->values[slot] = term->kind->parameters[slot].width == WIDTH_RATE ? 1 / total : sqrt(total);
    return MERCER_OK;
}

/* Lifted points with fewer columns than this are quicker dense. */
enum { FEWEST_SPARSE_COLUMNS = 24 };

static bool has_own_block(const kernel_term *term) {
    return term_reads_points(term) && (term->map || term->view || term->curve->embed);
}

/* Lays out the lifted points, and counts the random numbers. */
static mercer_status size_terms(mercer_context *context, pool *owner, int64_t inputs,
                                kernel_function *kernel) {
    if (inputs < 0 || inputs > INT32_MAX) {
        return FAIL(context, MERCER_ERROR_INPUT, "a kernel takes up to %d inputs, not %lld",
                    INT32_MAX, (long long)inputs);
    }
    bool any_own = false;
    bool any_shared = false;
    bool any_unmixed = false;
    for (const kernel_term *term = kernel->terms; term <= last_term(kernel); term++) {
        any_unmixed |= term_reads_points(term) && !(term->view && term->view->mixing);
        any_own |= has_own_block(term);
        any_shared |= term_reads_points(term) && !has_own_block(term);
    }
    int64_t *starts = NULL;
    ALLOCATE(context, owner, starts, kernel->term_count + 2);
    kernel->starts = starts;
    kernel->inputs = inputs;
    kernel->block_count = kernel->keeps_inputs = any_shared || !any_own;
    kernel->drawn_count = 0;
    starts[1] = inputs;
    for (kernel_term *term = kernel->terms; term <= last_term(kernel); term++) {
        term->inputs = term->view ? term->view->outputs : inputs;
        term->columns = term->curve && term->curve->embed ? 2 * term->inputs : term->inputs;
        if (term->map) {
            TRY(map_size(context, term));
            kernel->drawn_count += map_attach(term, NULL);
        }
        if (has_own_block(term)) {
            term->block = kernel->block_count++;
            starts[term->block + 1] = starts[term->block] + term->columns;
        }
    }
    kernel->lifted = starts[kernel->block_count];
    kernel->keeps_sparse =
        !any_own || (any_unmixed && !kernel->has_map && kernel->lifted >= FEWEST_SPARSE_COLUMNS);
    if (kernel->lifted > INT32_MAX) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the kernel's terms read %lld columns in all, past the limit of %d",
                    (long long)kernel->lifted, INT32_MAX);
    }
    return MERCER_OK;
}

/* Draws the random numbers, unless `saved` has them, then builds the tables. */
static mercer_status tabulate(mercer_context *context, pool *owner, const double *saved,
                              kernel_function *kernel) {
    TRY(memory_admit(context, (double)kernel->drawn_count * sizeof(double),
                     "the kernel's random map", "use fewer features"));
    double *drawn = NULL;
    ALLOCATE_RAW(context, owner, drawn, kernel->drawn_count);
    kernel->drawn = drawn;
    if (saved) {
        memcpy(drawn, saved, (size_t)kernel->drawn_count * sizeof *drawn);
    }
    for (int i = 0; i < kernel->term_count; i++) {
        kernel_term *term = &kernel->terms[i];
        if (term->map) {
            drawn += map_attach(term, drawn);
            TRY(saved ? MERCER_OK : map_draw(context, term));
        } else if (term->kind && term->kind->tabulate) {
            TRY(term->kind->tabulate(context, owner, term));
        }
    }
    return MERCER_OK;
}

static mercer_status finish(mercer_context *context, pool *owner, const double *saved,
                            kernel_function *kernel) {
    if (kernel->learns) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "learn works only in fit and compare; give a number here, such as the one in "
                    "a fitted model's summary");
    }
    TRY(tabulate(context, owner, saved, kernel));
    return kernel_print(context, owner, kernel);
}

mercer_status kernel_refresh(mercer_context *context, pool *owner, kernel_function *kernel) {
    TRY(size_terms(context, owner, kernel->inputs, kernel));
    return tabulate(context, owner, NULL, kernel);
}

mercer_status kernel_resolve(mercer_context *context, pool *owner, const kernel_spread *spread,
                             kernel_function *parsed) {
    TRY(size_terms(context, owner, spread->columns, parsed));
    for (int i = 0; i < parsed->term_count; i++) {
        TRY(choose_width(context, spread, &parsed->terms[i]));
    }
    return finish(context, owner, NULL, parsed);
}

static mercer_status find_spread(mercer_context *context, pool *owner, const mercer_data *data,
                                 const selection *chosen, kernel_spread *spread) {
    const int64_t columns = chosen->points->columns;
    double *moments = NULL;
    ALLOCATE(context, owner, moments, 2 * columns);
    *spread = (kernel_spread){columns, moments, moments + columns};
    return data_moments(context, owner, data, chosen, moments, moments + columns);
}

/* What a term sees of the points is what `linear` with the same view would lift them to. */
static mercer_status choose_viewed_width(mercer_context *context, const mercer_data *data,
                                         selection chosen, kernel_term *term) {
    SCRATCH(scratch);
    kernel_term plain = {TERM_OPERAND, term->kind, &linear_kind, .view = term->view};
    kernel_function alone = {&plain, .term_count = 1};
    matrix seen;
    kernel_spread spread;
    TRY(size_terms(context, scratch, chosen.points->columns, &alone));
    TRY(kernel_lift(context, scratch, &alone, chosen.points, &seen));
    chosen.points = &seen;
    TRY(find_spread(context, scratch, data, &chosen, &spread));
    return choose_width(context, &spread, term);
}

mercer_status kernel_learn(mercer_context *context, pool *owner, const mercer_data *data,
                           const selection *chosen, kernel_function *parsed) {
    for (kernel_term *term = parsed->terms; term <= last_term(parsed); term++) {
        if (term->view && missing_width(term) >= 0) {
            TRY(choose_viewed_width(context, data, *chosen, term));
        }
    }
    SCRATCH(scratch);
    kernel_spread spread = {.columns = chosen->points->columns};
    TRY(kernel_needs_spread(parsed) ? find_spread(context, scratch, data, chosen, &spread)
                                    : MERCER_OK);
    return kernel_resolve(context, owner, &spread, parsed);
}

mercer_status kernel_restore(mercer_context *context, pool *owner, int64_t inputs,
                             const double *drawn, int64_t drawn_count, kernel_function *parsed) {
    if (parsed->learns) {
        return FAIL(context, MERCER_ERROR_INPUT, "the saved kernel has learn in place of a number");
    }
    if (kernel_needs_spread(parsed)) {
        return FAIL(context, MERCER_ERROR_INPUT, "a term of the saved kernel has no width");
    }
    TRY(size_terms(context, owner, inputs, parsed));
    if (drawn_count != parsed->drawn_count) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the saved kernel needs %lld random numbers, but has %lld",
                    (long long)parsed->drawn_count, (long long)drawn_count);
    }
    for (int64_t i = 0; i < drawn_count; i++) {
        if (!isfinite(drawn[i])) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "random number %lld of the saved kernel is not finite", (long long)i + 1);
        }
    }
    return finish(context, owner, drawn, parsed);
}

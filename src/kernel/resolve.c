/* Fits a parsed kernel to its data: widths, sizes, random numbers and tables. */
#include "kernel/map.h"
#include "kernel/matern.h"
#include "kernel/print.h"

#include <math.h>
#include <string.h>

/* A column's share of the typical distance between two rows, in the kernel's own measure. */
static double column_spread(kernel_kind kind, const kernel_spread *spread, int64_t column) {
    const double variance = spread->variances[column];
    if (kind == KERNEL_LAPLACIAN) {
        return sqrt(variance);
    }
    if (kind == KERNEL_CHI2) {
        return spread->means[column] <= 0 ? 0 : variance / spread->means[column];
    }
    return variance;
}

static bool lacks_width(const kernel_term *term) {
    return isnan(term->gamma) || isnan(term->length);
}

bool kernel_needs_spread(const kernel_function *kernel) {
    for (int i = 0; i < kernel->term_count; i++) {
        if (lacks_width(&kernel->terms[i])) {
            return true;
        }
    }
    return false;
}

static mercer_status choose_width(mercer_context *context, const kernel_spread *spread,
                                  kernel_term *term) {
    double total = 0;
    for (int64_t j = 0; j < spread->columns; j++) {
        total += column_spread(term->kind, spread, j);
    }
    total = total == 0 ? 1 : total;
    if (!isfinite(total) || !isfinite(1 / total)) {
        return FAIL(context, MERCER_ERROR_NUMERIC,
                    "the data's spread is too %s to give %s a default width; scale the data "
                    "({scale=standard})",
                    isfinite(total) ? "small" : "large", term->form->name);
    }
    if (isnan(term->gamma)) {
        term->gamma = 1 / total;
    } else {
        term->length = sqrt(total);
    }
    return MERCER_OK;
}

/* Lays out the lifted points, and counts the random numbers. */
static mercer_status size_terms(mercer_context *context, int64_t inputs, kernel_function *kernel) {
    if (inputs < 0 || inputs > INT32_MAX) {
        return FAIL(context, MERCER_ERROR_INPUT, "a kernel takes up to %d inputs, not %lld",
                    INT32_MAX, (long long)inputs);
    }
    bool keeps_inputs = !kernel_uses(kernel, KERNEL_MAP);
    for (int i = 0; i < kernel->term_count; i++) {
        const kernel_term *term = &kernel->terms[i];
        keeps_inputs |= term->form && term->kind != KERNEL_MAP && term->kind != KERNEL_CONSTANT;
    }
    kernel->inputs = inputs;
    kernel->lifted = keeps_inputs ? inputs : 0;
    kernel->drawn_count = 0;
    for (int i = 0; i < kernel->term_count; i++) {
        kernel_term *term = &kernel->terms[i];
        term->columns = keeps_inputs ? inputs : 0;
        if (term->kind == KERNEL_MAP) {
            TRY(map_size(context, term, inputs));
            term->first_column = kernel->lifted;
            kernel->lifted += term->columns;
            kernel->drawn_count += map_attach(term, inputs, NULL);
        }
    }
    return MERCER_OK;
}

static bool needs_table(const kernel_term *term) {
    return term->kind == KERNEL_MATERN && term->nu != 0.5 && term->nu != 1.5 && term->nu != 2.5;
}

/* Draws the random numbers, unless `saved` has them, then builds the tables and the spec. */
static mercer_status finish(mercer_context *context, pool *owner, const double *saved,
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
        if (term->kind == KERNEL_MAP) {
            TRY(saved ? MERCER_OK : map_draw(context, term, kernel->inputs, drawn));
            drawn += map_attach(term, kernel->inputs, drawn);
        } else if (needs_table(term)) {
            TRY(matern_build(context, owner, term->nu, term->length, &term->table));
        }
    }
    return kernel_print(context, owner, kernel);
}

mercer_status kernel_resolve(mercer_context *context, pool *owner, const kernel_spread *spread,
                             kernel_function *parsed) {
    TRY(size_terms(context, spread->columns, parsed));
    for (int i = 0; i < parsed->term_count; i++) {
        if (lacks_width(&parsed->terms[i])) {
            TRY(choose_width(context, spread, &parsed->terms[i]));
        }
    }
    return finish(context, owner, NULL, parsed);
}

mercer_status kernel_restore(mercer_context *context, pool *owner, int64_t inputs,
                             const double *drawn, int64_t drawn_count, kernel_function *parsed) {
    for (int i = 0; i < parsed->term_count; i++) {
        if (lacks_width(&parsed->terms[i])) {
            return FAIL(context, MERCER_ERROR_INPUT, "the saved kernel %s has no width",
                        parsed->terms[i].form->name);
        }
    }
    TRY(size_terms(context, inputs, parsed));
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

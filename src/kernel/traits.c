/* What the other layers may ask about a kernel, beyond its declared traits. */
#include "base/number.h"
#include "kernel/view.h"

bool kernel_is_dot_product(const kernel_function *kernel) {
    return kernel->term_count == 1 && kernel->terms->curve == &linear_kind;
}

double term_rate(const kernel_term *term) {
    for (int i = 0; term->curve && i < MOST_PARAMETERS; i++) {
        const width_unit unit = term->curve->parameters[i].width;
        if (unit) {
            return unit == WIDTH_RATE ? term->values[i] : 1 / (term->values[i] * term->values[i]);
        }
    }
    return 0;
}

double kernel_length_scale(const kernel_function *kernel, int block, double summands) {
    double longest = 0;
    for (int i = 0; i < kernel->term_count; i++) {
        const double rate = term_rate(&kernel->terms[i]);
        if (rate > 0 && kernel->terms[i].block == block) {
            const bool squared = kernel->terms[i].curve->measure == MEASURES_SQUARES;
            longest = fmax(longest, 1 / (squared ? sqrt(rate) : rate * sqrt(summands)));
        }
    }
    return longest;
}

static mercer_status refuse_negatives(mercer_context *context, const kernel_term *term,
                                      const matrix *points) {
    RECYCLED_SCRATCH(context, scratch);
    view_reader reader;
    TRY(view_open(context, scratch, term, 1, points, &reader));
    for (int64_t row = 0; row < points->rows; row++) {
        TRY(view_read(context, &reader, term, row));
        for (const view_entry *entry = reader.entries; entry < reader.entries + reader.count;
             entry++) {
            if (entry->value < 0) {
                return FAIL(context, MERCER_ERROR_INPUT,
                            "%s needs values that are not negative, but row %lld has %s in "
                            "feature %lld%s (after any scaling); use counts, or another kernel",
                            term->kind->name, (long long)(points->rows_before + row) + 1,
                            number_format(entry->value).text, (long long)entry->place + 1,
                            term->view ? " of those that it sees" : "");
            }
        }
    }
    return MERCER_OK;
}

/* Of the columns that a model lacks, points keep only norms, from which no embedding follows. */
static mercer_status refuse_unknown_columns(mercer_context *context, const kernel_term *term,
                                            const matrix *points) {
    for (int64_t row = 0; points->outside && row < points->rows; row++) {
        if (points->outside[row].magnitudes != 0) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "row %lld has an index never seen in training, which %s cannot measure; "
                        "list the kernel's columns with on=[...]",
                        (long long)(points->rows_before + row) + 1, term->kind->name);
        }
    }
    return MERCER_OK;
}

mercer_status kernel_check_domain(mercer_context *context, const kernel_function *kernel,
                                  const matrix *points) {
    for (const kernel_term *term = kernel->terms; term <= last_term(kernel); term++) {
        TRY(term->kind && !(term->traits & TRAIT_SIGNED) ? refuse_negatives(context, term, points)
                                                         : MERCER_OK);
        TRY(term->kind && term->kind->embed && !term->view
                ? refuse_unknown_columns(context, term, points)
                : MERCER_OK);
    }
    return MERCER_OK;
}

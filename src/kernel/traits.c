/* What the other layers may ask about a kernel, beyond its declared traits. */
#include "base/number.h"
#include "kernel/kind.h"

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

mercer_status kernel_check_domain(mercer_context *context, const kernel_function *kernel,
                                  const matrix *points) {
    const char *name = NULL;
    for (const kernel_term *term = kernel->terms; term < kernel->terms + kernel->term_count;
         term++) {
        name = term->kind && !(term->traits & TRAIT_SIGNED) ? term->kind->name : name;
    }
    for (int64_t row = 0; name && row < points->rows; row++) {
        const int64_t first = matrix_start(points, row);
        const int64_t end = matrix_end(points, row);
        for (int64_t at = first; at < end; at++) {
            if (matrix_value(points, at) < 0) {
                return FAIL(context, MERCER_ERROR_INPUT,
                            "%s needs values that are not negative, but row %lld has %s in "
                            "feature %lld (after any scaling); use counts, or another kernel",
                            name, (long long)(points->rows_before + row) + 1,
                            number_format(matrix_value(points, at)).text,
                            (long long)(points->offsets ? points->indices[at] : at - first) + 1);
            }
        }
    }
    return MERCER_OK;
}

/* What the other layers may ask about a kernel. */
#include "base/number.h"
#include "kernel/kernel.h"

#include <math.h>

bool kernel_is_precomputed(const kernel_function *kernel) {
    return kernel_uses(kernel, KERNEL_PRECOMPUTED);
}

bool kernel_has_map(const kernel_function *kernel) {
    return kernel_uses(kernel, KERNEL_MAP);
}

bool kernel_is_linear(const kernel_function *kernel) {
    return kernel->term_count == 1 && kernel_uses(kernel, KERNEL_LINEAR);
}

bool kernel_is_dot_product(const kernel_function *kernel) {
    return kernel_is_linear(kernel) || (kernel->term_count == 1 && kernel_has_map(kernel));
}

bool kernel_is_definite(const kernel_function *kernel) {
    return !kernel_uses(kernel, KERNEL_SIGMOID);
}

bool kernel_suits_scaling(const kernel_function *kernel) {
    return !kernel_is_precomputed(kernel) && !kernel_has_map(kernel) &&
           !kernel_uses(kernel, KERNEL_CHI2) && !kernel_uses(kernel, KERNEL_TANIMOTO);
}

bool kernel_is_shift_invariant(const kernel_function *kernel) {
    static const kernel_kind dependent[] = {KERNEL_LINEAR,   KERNEL_POLY, KERNEL_SIGMOID,
                                            KERNEL_TANIMOTO, KERNEL_CHI2, KERNEL_MAP};
    for (int i = 0; i < COUNT_OF(dependent); i++) {
        if (kernel_uses(kernel, dependent[i])) {
            return false;
        }
    }
    return true;
}

double kernel_length_scale(const kernel_function *kernel, double summands) {
    double longest = 0;
    for (int i = 0; i < kernel->term_count; i++) {
        const kernel_term *term = &kernel->terms[i];
        if (term->kind == KERNEL_RBF) {
            longest = fmax(longest, 1 / sqrt(term->gamma));
        } else if (term->kind == KERNEL_LAPLACIAN) {
            longest = fmax(longest, 1 / (term->gamma * sqrt(summands)));
        } else if (term->kind == KERNEL_EXPONENTIAL || term->kind == KERNEL_MATERN) {
            longest = fmax(longest, term->length);
        }
    }
    return longest;
}

mercer_status kernel_check_domain(mercer_context *context, const kernel_function *kernel,
                                  const matrix *points) {
    const int64_t rows = kernel_uses(kernel, KERNEL_CHI2) ? points->rows : 0;
    for (int64_t row = 0; row < rows; row++) {
        const int64_t first = matrix_start(points, row);
        const int64_t end = matrix_end(points, row);
        for (int64_t at = first; at < end; at++) {
            if (matrix_value(points, at) < 0) {
                return FAIL(context, MERCER_ERROR_INPUT,
                            "chi2 needs values that are not negative, but row %lld has %s in "
                            "feature %lld (after any scaling); use counts, or another kernel",
                            (long long)(points->rows_before + row) + 1,
                            number_format(matrix_value(points, at)).text,
                            (long long)(points->offsets ? points->indices[at] : at - first) + 1);
            }
        }
    }
    return MERCER_OK;
}

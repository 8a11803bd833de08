/* How much a kernel stretches each column. Under a sum it is the mean over the terms that have a
 * scale or a matrix, weighted by the numbers that multiply them. */
#include "kernel/view.h"

#include <string.h>

/* The expression that ends at `term`, with 1 for every kernel in it. */
static double size_of(const kernel_term *term) {
    if (term->role == TERM_OPERAND) {
        return term->curve == &factor_kind ? term->values[0] : 1;
    }
    const double left = size_of(term - 1 - term[-1].span);
    return term->role == TERM_SUM ? left + size_of(term - 1) : left * size_of(term - 1);
}

/* The root mean square of the norms of the matrix's columns for `count` features. A category has
 * one feature set in each row, so a shift-invariant kernel cannot see their mean. It is taken out,
 * and the divisor count - 1 leaves the identity at 1. */
static double matrix_stretch(const kernel_term *term, int64_t first, int64_t count) {
    const int64_t outputs = term->view->outputs;
    const double *columns = term->view->mixing + first * outputs;
    const bool centred = count > 1 && (term->traits & TRAIT_SHIFT_INVARIANT);
    double squares = 0;
    for (int64_t i = 0; i < outputs; i++) {
        double mean = 0;
        for (int64_t j = 0; centred && j < count; j++) {
            mean += columns[j * outputs + i] / (double)count;
        }
        for (int64_t j = 0; j < count; j++) {
            squares += pow(columns[j * outputs + i] - mean, 2);
        }
    }
    return sqrt(squares / (double)(count - centred));
}

static void add_view(const kernel_term *term, double weight, double *scales) {
    const column_view *view = term->view;
    for (int64_t first = 0, end = 0; first < view->place_count; first = end) {
        while (end < view->place_count && view->owners[end] == view->owners[first]) {
            end++;
        }
        scales[view->columns[view->owners[first]]] +=
            weight * fabs(view->factors[first]) *
            (view->mixing ? matrix_stretch(term, first, end - first) : 1);
    }
}

/* Returns the total weight of the terms that count. Without `scales` it does no more. */
static double add_terms(const kernel_term *term, double weight, double *scales) {
    if (term->role != TERM_OPERAND) {
        const kernel_term *left = term - 1 - term[-1].span;
        const bool product = term->role == TERM_PRODUCT;
        return add_terms(left, product ? weight * size_of(term - 1) : weight, scales) +
               add_terms(term - 1, product ? weight * size_of(left) : weight, scales);
    }
    const bool counts = term->view && (term->view->scale.values || term->view->matrix.values);
    if (counts && scales) {
        add_view(term, weight, scales);
    }
    return counts ? weight : 0;
}

bool kernel_relevance(const kernel_function *kernel, int64_t columns, double *scales) {
    const double total = add_terms(last_term(kernel), 1, NULL);
    if (total > 0 && scales) {
        memset(scales, 0, (size_t)columns * sizeof *scales);
        add_terms(last_term(kernel), 1 / total, scales);
    }
    return total > 0;
}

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

/* Under a matrix a feature is stretched by the norm of its column there, and a category by the root
 * mean square of its features. */
static void add_view(const column_view *view, double weight, double *scales) {
    for (int64_t first = 0, end = 0; first < view->place_count; first = end) {
        double squares = 0;
        for (; end < view->place_count && view->owners[end] == view->owners[first]; end++) {
            squares += view->mixing ? 0 : 1;
            for (int64_t i = 0; view->mixing && i < view->outputs; i++) {
                squares += pow(view->mixing[end * view->outputs + i], 2);
            }
        }
        scales[view->columns[view->owners[first]]] +=
            weight * fabs(view->factors[first]) * sqrt(squares / (double)(end - first));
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
        add_view(term->view, weight, scales);
    }
    return counts ? weight : 0;
}

bool kernel_relevance(const kernel_function *kernel, int64_t columns, double *scales) {
    const double total = add_terms(last_term(kernel), 1, NULL);
    if (total > 0) {
        memset(scales, 0, (size_t)columns * sizeof *scales);
        add_terms(last_term(kernel), 1 / total, scales);
    }
    return total > 0;
}

#include "kernel/products.h"

#include "kernel/view.h"

static bool multiply(kernel_product *product, const kernel_product *other) {
    const bool mixed = product->count > 0 && other->count > 0 &&
                       (product_is_linear(product) || product_is_linear(other));
    if (mixed || product->count + other->count > MOST_PRODUCT_TERMS) {
        return false;
    }
    product->factor *= other->factor;
    for (int i = 0; i < other->count; i++) {
        product->terms[product->count++] = other->terms[i];
    }
    return true;
}

/* Replaces the sum from `first` up to `middle`, and the sum after it, by their product. */
static bool distribute(kernel_products *all, int first, int middle) {
    const kernel_products sums = *all;
    all->count = first;
    for (int a = first; a < middle; a++) {
        for (int b = middle; b < sums.count; b++) {
            kernel_product product = sums.items[a];
            if (all->count == MOST_PRODUCTS || !multiply(&product, &sums.items[b])) {
                return false;
            }
            all->items[all->count++] = product;
        }
    }
    return true;
}

static bool append_operand(const kernel_term *term, kernel_products *result) {
    if (result->count == MOST_PRODUCTS || term->map || (term->view && term->view->mixing)) {
        return false;
    }
    const bool reads = term_reads_points(term);
    result->items[result->count++] = (kernel_product){
        reads ? 1 : term->curve->value(term, (kernel_pair){0}).value, reads, {term}};
    return !reads || term->curve == &linear_kind || term->curve->exponential;
}

/* Appends the expression that ends at `term`.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than the kernel has terms */
static bool append(const kernel_term *term, kernel_products *result) {
    if (term->role == TERM_OPERAND) {
        return append_operand(term, result);
    }
    const int first = result->count;
    if (!append(term - 1 - term[-1].span, result)) {
        return false;
    }
    const int middle = result->count;
    if (!append(term - 1, result)) {
        return false;
    }
    return term->role == TERM_SUM || distribute(result, first, middle);
}

bool kernel_multiply_out(const kernel_function *kernel, kernel_products *result) {
    result->count = 0;
    return append(last_term(kernel), result);
}

int64_t term_lifted_feature(const kernel_function *kernel, const kernel_term *term,
                            int64_t feature) {
    const int64_t place = term->view ? term->view->places[feature] : feature;
    return place < 0 ? -1 : kernel->starts[term->block] + (term->curve->embed ? 2 * place : place);
}

/* A kernel as a sum of products over the columns, where it is one. */
#ifndef MERCER_KERNEL_PRODUCTS_H
#define MERCER_KERNEL_PRODUCTS_H

#include "kernel/kind.h"

enum { MOST_PRODUCTS = 64, MOST_PRODUCT_TERMS = 8 };

/* A number times some terms. Either each is a product over the columns, or there is one, which is
 * linear and so a sum over them. */
typedef struct kernel_product {
    double factor;
    int count;
    const kernel_term *terms[MOST_PRODUCT_TERMS];
} kernel_product;

typedef struct kernel_products {
    int count;
    kernel_product items[MOST_PRODUCTS];
} kernel_products;

static inline bool product_is_linear(const kernel_product *product) {
    return product->count > 0 && product->terms[0]->curve == &linear_kind;
}

/* Multiplies the kernel out. False if it is no such sum, or one past the limits above. */
bool kernel_multiply_out(const kernel_function *kernel, kernel_products *result);

/* The first of the lifted features that such a term reads for one of the points' features, or -1.
 * A term with an embedding reads the next one too. */
int64_t term_lifted_feature(const kernel_function *kernel, const kernel_term *term,
                            int64_t feature);

#endif

#include "solver/product.h"

#include "solver/cost.h"
#include "solver/direct/spectrum.h"

/* Storing must make products this much quicker, and more so past this many bytes. */
static const double LEAST_GAIN = 2.8, LEAST_GAIN_IF_LARGE = 8, LARGE = 3e8;

double product_cost(const kernel_product *product, int64_t vectors, bool stored) {
    const double n = (double)product->points.count;
    return n * n / 2 *
           (stored ? cost_of_entry(product->gram->routines->single, vectors)
                   : cost_of_value(product->gram, 2 * vectors));
}

double product_storage(const kernel_product *product, int64_t vectors, double room) {
    const double bytes =
        pow((double)product->points.count, 2) * real_size(product->gram->routines->single);
    const double gain =
        product_cost(product, vectors, false) / product_cost(product, vectors, true);
    return bytes <= room && gain >= (bytes > LARGE ? LEAST_GAIN_IF_LARGE : LEAST_GAIN) ? bytes : 0;
}

mercer_status product_store(mercer_context *context, pool *owner, kernel_product *product) {
    return kernel_triangle(context, owner, product->gram, &product->points, &product->triangle);
}

mercer_status product_apply(mercer_context *context, const kernel_product *product, dense vectors,
                            dense results) {
    if (product->triangle.values) {
        return linalg_multiply_symmetric(context, 1, vectors, product->triangle, 0, results);
    }
    RECYCLED_SCRATCH(context, scratch);
    dense sums = dense_of(NULL, vectors.columns, vectors.rows);
    ALLOCATE(context, scratch, sums.values, sums.rows * sums.columns);
    const mercer_status status = gram_apply_symmetric(context, product->gram, &product->points,
                                                      vectors.rows, vectors.values, sums.values);
    dense_copy(dense_transpose(sums), results);
    return status;
}

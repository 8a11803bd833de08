#include "solver/newton/design.h"

#include "solver/newton/pivoted.h"

#include <string.h>

enum { FOLD_BAND = 128 }; /* centres for each thread */

design design_of_map(const ridge_problem *rows) {
    return (design){.rows = rows, .width = kernel_dimension(gram_kernel(rows->gram))};
}

mercer_status design_of_centres(mercer_context *context, pool *owner, const ridge_problem *rows,
                                const gram_operator *among, const selection *candidates,
                                const double *weights, int64_t most, design *result) {
    *result = (design){.rows = rows};
    SCRATCH(scratch);
    const gram_operator *gram = result->rows->gram;
    dense room;
    pivoted factor;
    TRY(dense_allocate(context, scratch, most, candidates->count, false, &room));
    TRY(pivoted_open(context, scratch, among, candidates, weights, room, &factor));
    while (pivoted_can_grow(&factor) && (factor.rank == 0 || !context_expired(context))) {
        TRY(pivoted_grow(context, &factor));
    }
    const int64_t m = result->width = factor.rank;
    if (m == 0) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "k(x, x) is not positive at any centre, so they span no function; use other "
                    "centres or another kernel");
    }
    int64_t *kept = NULL;
    ALLOCATE_RAW(context, owner, kept, m);
    result->triangle = dense_of(NULL, m, m);
    ALLOCATE(context, owner, result->triangle.values, m * m);
    for (int64_t j = 0; j < m; j++) {
        kept[j] = selected_row(candidates, factor.pivots[j]);
        for (int64_t i = j; i < m; i++) {
            dense_set(result->triangle, i, j, dense_get(room, j, factor.pivots[i]));
        }
    }
    const selection centres = {candidates->points, kept, m, 0};
    TRY(gram_bind(context, owner, gram, &centres, &result->centres[0]));
    return gram_single(gram)
               ? gram_bind(context, owner, gram_single(gram), &centres, &result->centres[1])
               : MERCER_OK;
}

bool design_is_stored(const design *columns) {
    return !columns->triangle.values && kernel_is_dot_product(gram_kernel(columns->rows->gram));
}

bool design_is_sparse(const design *columns) {
    return design_is_stored(columns) && columns->rows->points.points->offsets;
}

double design_row_length(const design *columns) {
    return design_is_stored(columns) ? matrix_row_length(columns->rows->points.points)
                                     : (double)columns->width;
}

mercer_status design_features(mercer_context *context, pool *owner, const design *columns,
                              selection *chosen) {
    if (design_is_stored(columns)) {
        return MERCER_OK;
    }
    selection inputs = *chosen;
    inputs.points = columns->rows->inputs.points;
    matrix *features = NULL;
    double *values = NULL;
    ALLOCATE_RAW(context, owner, features, 1);
    ALLOCATE_RAW(context, owner, values, inputs.count * columns->width);
    *features = (matrix){inputs.count, columns->width, .values = values};
    *chosen = select_all(features);
    return kernel_features(context, gram_kernel(columns->rows->gram), &inputs, values);
}

mercer_status design_block(mercer_context *context, const design *columns, const selection *chosen,
                           dense block) {
    return gram_block(context, gram_in_precision(columns->rows->gram, block.single), chosen,
                      &columns->centres[block.single], block.values, block.stride);
}

/* The float64 sums are made for a band of centres at a time, to spare memory. */
mercer_status design_fold(mercer_context *context, const design *columns, const selection *chosen,
                          const gram_coefficients *combinations, dense block) {
    SCRATCH(scratch);
    const gram_operator *gram = gram_in_precision(columns->rows->gram, block.single);
    const int64_t band = MIN((int64_t)FOLD_BAND * context->options.threads, columns->width);
    const gram_expansion *groups = NULL;
    dense sums;
    TRY(gram_expand(context, scratch, gram, chosen, combinations, true, &groups));
    TRY(dense_allocate(context, scratch, band, block.rows, false, &sums));
    for (int64_t first = 0; first < columns->width; first += band) {
        sums.rows = MIN(band, columns->width - first);
        const gram_queries centres = {.chosen =
                                          select_part(&columns->centres->chosen, first, sums.rows)};
        memset(sums.values, 0, (size_t)(sums.rows * sums.columns) * sizeof *sums.values);
        TRY(gram_evaluate(context, gram, groups, &centres, sums.values));
        dense_copy(dense_transpose(sums), dense_part(block, 0, first, block.rows, sums.rows));
    }
    return MERCER_OK;
}

#include "solver/newton/pivoted.h"

#include <math.h>

/* Blocks widen with the rank: products want wide ones, and a low rank should not be overshot. */
enum { FEWEST_PROPOSALS = 32, MOST_PROPOSALS = 256 };
/* The share of k(x, x) below which a pivot would mostly amplify rounding, in each precision. */
static const double DOUBLE_FLOOR = 1e-11, SINGLE_FLOOR = 2e-5;

typedef struct proposals {
    int64_t count;
    int64_t positions[MOST_PROPOSALS], rows[MOST_PROPOSALS];
    dense known;    /* F' at the proposals */
    dense core;     /* what is left of K among them */
    dense triangle; /* the Cholesky factor of `core` among those accepted, in float64 */
} proposals;

static double weight_at(const pivoted *factor, int64_t i) {
    return factor->weights ? factor->weights[i] : 1;
}

mercer_status pivoted_restart(mercer_context *context, const gram_operator *gram, dense room,
                              pivoted *factor) {
    factor->gram = gram;
    factor->room = room;
    factor->rank = 0;
    factor->level = 0;
    factor->exhausted = false;
    TRY(gram_diagonal(context, gram, &factor->points.chosen, factor->residuals));
    for (int64_t i = 0; i < room.columns; i++) {
        factor->floors[i] =
            fabs(factor->residuals[i]) * (room.single ? SINGLE_FLOOR : DOUBLE_FLOOR);
        factor->level += weight_at(factor, i) * fabs(factor->residuals[i]);
    }
    return MERCER_OK;
}

mercer_status pivoted_open(mercer_context *context, pool *owner, const gram_operator *gram,
                           const selection *points, const double *weights, dense room,
                           pivoted *result) {
    *result = (pivoted){
        .points = {.chosen = *points}, .weights = weights, .stream = {context->options.seed}};
    ALLOCATE_RAW(context, owner, result->pivots, room.rows);
    ALLOCATE_RAW(context, owner, result->residuals, points->count);
    ALLOCATE_RAW(context, owner, result->floors, points->count);
    return pivoted_restart(context, gram, room, result);
}

static int64_t first_above(const double *rising, int64_t count, double value) {
    int64_t low = 0;
    for (int64_t high = count - 1; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        low = rising[middle] > value ? low : middle + 1;
        high = rising[middle] > value ? middle : high;
    }
    return low;
}

static mercer_status propose(mercer_context *context, pool *scratch, pivoted *factor,
                             proposals *block) {
    const int64_t n = factor->room.columns;
    double *running = NULL;
    ALLOCATE_RAW(context, scratch, running, n);
    double total = 0;
    for (int64_t i = 0; i < n; i++) {
        const double left = factor->residuals[i];
        running[i] = total += left > factor->floors[i] ? weight_at(factor, i) * left : 0;
    }
    factor->exhausted = !(total > 0 && isfinite(total));
    block->count = MIN(MIN(MAX(factor->rank, FEWEST_PROPOSALS), MOST_PROPOSALS), n);
    for (int64_t j = 0; j < block->count; j++) {
        block->positions[j] = first_above(running, n, random_uniform(&factor->stream) * total);
        block->rows[j] = selected_row(&factor->points.chosen, block->positions[j]);
    }
    return MERCER_OK;
}

static mercer_status find_core(mercer_context *context, pool *scratch, const pivoted *factor,
                               proposals *block) {
    const int64_t count = block->count;
    TRY(dense_allocate(context, scratch, factor->rank, count, factor->room.single, &block->known));
    TRY(dense_allocate(context, scratch, count, count, factor->room.single, &block->core));
    TRY(dense_allocate(context, scratch, count, count, false, &block->triangle));
    block->known = dense_transpose(block->known);
    for (int64_t k = 0; k < factor->rank; k++) {
        for (int64_t j = 0; j < count; j++) {
            dense_set(block->known, j, k, dense_get(factor->room, k, block->positions[j]));
        }
    }
    const gram_queries among = {.chosen = {factor->points.chosen.points, block->rows, count, 0}};
    TRY(gram_block(context, factor->gram, &among.chosen, &among, block->core.values, count));
    return linalg_multiply(context, -1, block->known, dense_transpose(block->known), 1,
                           block->core);
}

/* Accepts each proposal with the share of its residual that the earlier ones left, and moves those
 * accepted to the front. */
static void thin(pivoted *factor, proposals *block) {
    int64_t accepted[MOST_PROPOSALS];
    int64_t count = 0;
    for (int64_t j = 0; j < block->count && factor->rank + count < factor->room.rows; j++) {
        double *row = block->triangle.values + count * block->triangle.stride;
        for (int64_t k = 0; k < count; k++) {
            const double *earlier = block->triangle.values + k * block->triangle.stride;
            row[k] = (dense_get(block->core, j, accepted[k]) - dot_product(row, earlier, k)) /
                     earlier[k];
        }
        const int64_t position = block->positions[j];
        const double before = factor->residuals[position] = dense_get(block->core, j, j);
        const double left = before - dot_product(row, row, count);
        if (left > fmax(factor->floors[position], random_uniform(&factor->stream) * before)) {
            row[count] = sqrt(left);
            accepted[count++] = j;
        }
    }
    for (int64_t j = 0; j < count; j++) {
        factor->pivots[factor->rank + j] = block->positions[accepted[j]];
        block->rows[j] = block->rows[accepted[j]];
    }
    for (int64_t k = 0; k < factor->rank; k++) {
        for (int64_t j = 0; j < count; j++) {
            dense_set(block->known, j, k, dense_get(block->known, accepted[j], k));
        }
    }
    block->count = count;
}

static void account_for(pivoted *factor, dense added) {
    double squares = 0;
    for (int64_t k = 0; k < added.rows; k++) {
#pragma omp simd reduction(+ : squares)
        for (int64_t i = 0; i < added.columns; i++) {
            const double value = dense_get(added, k, i);
            factor->residuals[i] -= value * value;
            squares += weight_at(factor, i) * value * value;
        }
    }
    for (int64_t k = 0; k < added.rows; k++) {
        factor->residuals[factor->pivots[factor->rank++]] = 0;
    }
    factor->level = squares / (double)added.rows;
}

static mercer_status add_rows(mercer_context *context, pool *scratch, pivoted *factor,
                              const proposals *block) {
    const int64_t count = block->count;
    const dense added = dense_part(factor->room, factor->rank, 0, count, factor->room.columns);
    const selection chosen = {factor->points.chosen.points, block->rows, count, 0};
    dense triangle;
    TRY(dense_allocate(context, scratch, count, count, added.single, &triangle));
    for (int64_t j = 0; j < count; j++) {
        dense_copy(dense_part(block->triangle, j, 0, 1, j + 1),
                   dense_part(triangle, j, 0, 1, j + 1));
    }
    TRY(gram_block(context, factor->gram, &chosen, &factor->points, added.values, added.stride));
    TRY(linalg_multiply(context, -1, dense_part(block->known, 0, 0, count, factor->rank),
                        dense_transpose(pivoted_features(factor)), 1, added));
    TRY(linalg_solve_triangle(context, triangle, dense_transpose(added)));
    account_for(factor, added);
    return MERCER_OK;
}

mercer_status pivoted_grow(mercer_context *context, pivoted *factor) {
    SCRATCH(scratch);
    proposals block;
    TRY(propose(context, scratch, factor, &block));
    if (factor->exhausted) {
        factor->level = 0;
        return MERCER_OK;
    }
    TRY(find_core(context, scratch, factor, &block));
    thin(factor, &block);
    return block.count ? add_rows(context, scratch, factor, &block) : MERCER_OK;
}

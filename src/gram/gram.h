/* The Gram operator, which is all that solvers see of a kernel and its data: a block of kernel
 * values, their diagonal, and the product of a block with coefficients, which never stores it.
 *
 * Each value pairs a source with a query. A query's result depends neither on the other queries nor
 * on the number of threads. All points are lifted ones (kernel_lift). Under a precomputed kernel a
 * query is a row of the matrix, and a source's row number picks the column. */
#ifndef MERCER_GRAM_GRAM_H
#define MERCER_GRAM_GRAM_H

#include "kernel/kernel.h"
#include "simd/tile.h"

/* Immutable, so threads may share it. */
typedef struct gram_operator {
    const kernel_function *kernel;
    const tile_routines *routines; /* their precision is the operator's */
    bool sparse, precomputed, shift_invariant;
    bool dots_only; /* whether sparse points meet in dot products alone */
    bool indexed;   /* whether those come from an index of the sources by feature */
    /* Whether squared distances come from norms and a dot product, not from differences. */
    bool expand;
    const double *centre; /* taken from every point first, or NULL */
    double cost;          /* of one value, in multiplications, roughly */

    /* From gram_survey, by row: k(x, x), and about how many unit roundoffs its values are out. */
    const double *diagonal;
    const float *sensitivity;
    double typical_rounding; /* the root mean square of gram_rounding over the planned points */
    double largest_square;   /* of those points' norms, about the centre */
    const struct gram_operator *fast; /* the float32 operator, or NULL where it would be unsound */

    /* From gram_store: each row's place, and by place the values up to the diagonal. */
    const int64_t *stored_places;
    const double *const *stored_rows;
} gram_operator;

/* The cost of a value that is looked up. */
enum { GRAM_LOOKUP_COST = 16 };

/* Makes the float64 operator for these points, and for queries with the same layout. */
mercer_status gram_plan(mercer_context *context, pool *owner, const kernel_function *kernel,
                        const selection *chosen, gram_operator *result);

/* Adds what is known row by row, for some of the planned points, to a plan and its float32 form. */
mercer_status gram_survey(mercer_context *context, pool *owner, const selection *chosen,
                          gram_operator *gram);

/* An operator that looks up the values among these points, and serves for no others. */
mercer_status gram_store(mercer_context *context, pool *owner, const gram_operator *gram,
                         const selection *points, gram_operator *stored);
double gram_store_bytes(int64_t count);

/* The likely error in a kernel value that involves this row of the surveyed points. */
static inline double gram_rounding(const gram_operator *gram, int64_t row) {
    return gram->sensitivity[row] * unit_roundoff(gram->routines->single);
}

/* k(x, x) for each selected point. Under a precomputed kernel the matrix must be square. */
mercer_status gram_diagonal(mercer_context *context, const gram_operator *gram,
                            const selection *points, double *diagonal);

/* Sparse sources by feature (index.c). */
typedef struct gram_index {
    const int64_t *starts;
    const struct posting *listed;
    const void *full;
    int64_t full_count;
} gram_index;

/* Both kinds of side refer to their selection's arrays, and suit one operator. */
typedef struct gram_sources {
    selection chosen;
    const void *values;
    const void *halves; /* -|x|^2 / 2 */
    const int64_t *offsets;
    const int32_t *indices;
    gram_index index;
    bool binary; /* whether every entry is 1 */
} gram_sources;

/* Queries need no packing: `(gram_queries){chosen}` serves. Packing saves time on repeated use, and
 * is for points with nothing `outside`. */
typedef struct gram_queries {
    selection chosen;
    const void *panels;
    const gram_sources *indexed; /* in their place, under an indexed operator */
} gram_queries;

mercer_status gram_pack_sources(mercer_context *context, pool *owner, const gram_operator *gram,
                                const selection *chosen, gram_sources *sources);
mercer_status gram_pack_queries(mercer_context *context, pool *owner, const gram_operator *gram,
                                const selection *chosen, gram_queries *queries);

/* values[source * stride + query], in the operator's precision. */
mercer_status gram_block(mercer_context *context, const gram_operator *gram,
                         const selection *sources, const gram_queries *queries, void *values,
                         int64_t stride);

/* The coefficients of some functions on the sources. */
typedef struct gram_coefficients {
    int64_t functions;
    const double *values;
    /* Function f has entries offsets[f] up to offsets[f + 1], on rising sources. */
    const int64_t *offsets, *sources;
} gram_coefficients;

/* The same, tile by tile. */
typedef struct gram_runs {
    int64_t functions;
    const tile_runs *tiles;
} gram_runs;

mercer_status gram_pack_coefficients(mercer_context *context, pool *owner,
                                     const gram_operator *gram, int64_t source_count,
                                     const gram_coefficients *coefficients, gram_runs *runs);

/* sums[query * functions + f] += function f at the query. */
mercer_status gram_multiply(mercer_context *context, const gram_operator *gram,
                            const gram_sources *sources, const gram_runs *coefficients,
                            const gram_queries *queries, double *sums);

/* The same for sources that are used once, and `functions` full vectors of coefficients. Ranks that
 * are together (base/ranks.h) share out a large product. */
mercer_status gram_apply(mercer_context *context, const gram_operator *gram,
                         const selection *sources, int64_t functions, const double *coefficients,
                         const gram_queries *queries, double *sums);

/* Work for the calling thread, which leaves a product's arguments alone. */
typedef struct gram_callback {
    mercer_status (*run)(void *argument);
    void *argument;
} gram_callback;

/* gram_apply for one function. The calling thread first runs the errand, while any workers
 * (base/team.h) start on the product. */
mercer_status gram_apply_beside(mercer_context *context, const gram_operator *gram,
                                const selection *sources, const double *coefficients,
                                const gram_queries *queries, double *sums, gram_callback callback);

/* gram_apply with the same points on both sides, from half the kernel values. */
mercer_status gram_apply_symmetric(mercer_context *context, const gram_operator *gram,
                                   const selection *points, int64_t functions,
                                   const double *coefficients, double *sums);
/* The most that it allocates for so many points, in both precisions by turns. */
double gram_symmetric_bytes(const gram_operator *gram, int64_t count, int64_t functions);

#endif

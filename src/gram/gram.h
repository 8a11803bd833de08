/* The Gram operator, which is all that solvers see of a kernel and its data: a block of kernel
 * values, their diagonal, and the product of a block with coefficients, which never stores it.
 *
 * Each value pairs a source with a query. A query's result depends neither on the other queries nor
 * on the number of threads. All points are lifted ones (kernel_lift). Under a precomputed kernel a
 * query is a row of the matrix, and a source's row number picks the column. */
#ifndef MERCER_GRAM_GRAM_H
#define MERCER_GRAM_GRAM_H

#include "kernel/kernel.h"
#include "linalg/linalg.h"
#include "simd/tile.h"

/* Immutable, so threads may share it. */
typedef struct gram_operator gram_operator;

/* ---- Making one. Each refers to its arguments, and lives in `owner`. ------------------------- */

/* The float64 operator for these points, and for queries with the same layout. */
mercer_status gram_open(mercer_context *context, pool *owner, const kernel_function *kernel,
                        const selection *points, const gram_operator **result);

/* Replaces an operator by one that looks up the values among these points, and serves for no
 * others. A `square` matrix takes twice the memory, and makes gram_apply_symmetric on all the
 * points much quicker. If the time limit passes first, the operator stays as it is. */
mercer_status gram_store(mercer_context *context, pool *owner, const selection *points, bool square,
                         const gram_operator **gram);
double gram_store_bytes(const gram_operator *gram, int64_t count, bool square);

/* Replaces an operator by one for a problem of which this process poses only `count` rows, and
 * other processes the rest. See gram_reduce. */
mercer_status gram_partition(mercer_context *context, pool *owner, int64_t count,
                             const gram_operator **gram);

/* ---- What is known of it --------------------------------------------------------------------- */

typedef struct gram_traits {
    bool single; /* whether its blocks are float32 */
    double cost; /* of one value, in multiplications, roughly */
    /* About how many terms a distance or dot product sums, which its rounding error follows. */
    double summands;
    double rounding;      /* the root mean square, over its points, of a value's likely error */
    const double *centre; /* is taken from every point first; or NULL */
    /* A block is worth computing from so many sources, and best in multiples of the step. */
    int least_batch, batch_step;
    int part; /* tells the parts of a partition apart, from 0 */
} gram_traits;

/* The cost of a value that is looked up. */
enum { GRAM_LOOKUP_COST = 30 };

gram_traits gram_describe(const gram_operator *gram);
const kernel_function *gram_kernel(const gram_operator *gram);

/* The same operator in float32, or NULL where that would be unsound. */
const gram_operator *gram_single(const gram_operator *gram);

static inline const gram_operator *gram_in_precision(const gram_operator *gram, bool single) {
    return single ? gram_single(gram) : gram;
}

/* k(x, x) for each selected point. Under a precomputed kernel the matrix must be square. */
mercer_status gram_diagonal(mercer_context *context, const gram_operator *gram,
                            const selection *points, double *diagonal);

/* By row of the points' matrix. */
typedef struct gram_survey {
    double *diagonal;
    float *roundoffs[2]; /* about how many a value is out by, in float64 and in any float32 */
} gram_survey;

mercer_status gram_survey_rows(mercer_context *context, pool *owner, const gram_operator *gram,
                               const selection *points, gram_survey *result);

/* The likely error in a kernel value that involves this row. */
static inline double gram_rounding(const gram_survey *survey, bool single, int64_t row) {
    return survey->roundoffs[single][row] * unit_roundoff(single);
}

/* ---- Blocks and products --------------------------------------------------------------------- */

/* `(gram_queries){chosen}` serves. Binding saves time on repeated use with one operator, and is for
 * points with nothing `outside`. */
typedef struct gram_queries {
    selection chosen;
    const void *bound; /* the back end's own copy, or NULL */
} gram_queries;

mercer_status gram_bind(mercer_context *context, pool *owner, const gram_operator *gram,
                        const selection *chosen, gram_queries *queries);

/* values[source * stride + query], in the operator's precision. */
mercer_status gram_block(mercer_context *context, const gram_operator *gram,
                         const selection *sources, const gram_queries *queries, void *values,
                         int64_t stride);

/* The lower triangle of the kernel matrix in that precision, with scratch above it. If the time
 * limit passes first, `triangle` has no values. */
mercer_status gram_triangle(mercer_context *context, pool *owner, const gram_operator *gram,
                            const selection *points, dense *triangle);

/* sums[query * functions + f] += function f at the query. Each function in turn has a coefficient
 * for every source. */
mercer_status gram_apply(mercer_context *context, const gram_operator *gram,
                         const selection *sources, int64_t functions, const double *coefficients,
                         const gram_queries *queries, double *sums);

typedef struct gram_callback {
    mercer_status (*run)(void *argument);
    void *argument;
} gram_callback;

/* gram_apply for one function, while the calling thread runs `meanwhile`, which must leave the
 * product's arguments alone. */
mercer_status gram_apply_beside(mercer_context *context, const gram_operator *gram,
                                const selection *sources, const double *coefficients,
                                const gram_queries *queries, double *sums, gram_callback meanwhile);

/* gram_apply with the same points on both sides, from half the kernel values. */
mercer_status gram_apply_symmetric(mercer_context *context, const gram_operator *gram,
                                   const selection *points, int64_t functions,
                                   const double *coefficients, double *sums);
/* The most that it allocates for so many points, in both precisions by turns. */
double gram_symmetric_bytes(const gram_operator *gram, int64_t count, int64_t functions, bool wide);

/* results = vectors K, by that product. The rows of `vectors` are contiguous. */
mercer_status gram_multiply(mercer_context *context, const gram_operator *gram,
                            const selection *points, dense vectors, dense results);

/* The same, but it uses the symmetry for up to 16 vectors, not 8. That saves a tenth or two of the
 * time, and takes memory that a solver puts to better use in its preconditioner. */
mercer_status gram_multiply_wide(mercer_context *context, const gram_operator *gram,
                                 const selection *points, dense vectors, dense results);

/* ---- Gradients ------------------------------------------------------------------------------- */

/* The gradient of the sum of weights[i][j] k(x_i, x_j) over some points, where the weights are
 * symmetric and stored whole. It needs the float64 operator, and has two parts. */
typedef struct gram_gradient {
    /* By term and parameter, for the curve's own parameters that the term learns. */
    double (*parameters)[MOST_PARAMETERS];
    /* By stored value of the points' matrix, in the blocks for which term_learns_points. Unless
     * term_needs_zeros, only values other than 0 have theirs. */
    double *entries;
} gram_gradient;

mercer_status gram_differentiate(mercer_context *context, pool *owner, const gram_operator *gram,
                                 const selection *points, dense weights, gram_gradient *result);

/* ---- Kernel expansions: functions that each use a few of the sources ------------------------- */

typedef struct gram_coefficients {
    int64_t functions;
    const double *values;
    /* Function f has entries offsets[f] up to offsets[f + 1], on rising sources. */
    const int64_t *offsets, *sources;
} gram_coefficients;

/* In the back end's own form. It refers to the selection's arrays, and suits one operator. */
typedef struct gram_expansion gram_expansion;

/* Without `copy` it keeps no copy of the sources, which spares memory and slows each evaluation. */
mercer_status gram_expand(mercer_context *context, pool *owner, const gram_operator *gram,
                          const selection *sources, const gram_coefficients *coefficients,
                          bool copy, const gram_expansion **result);

/* Adds to `sums` as gram_apply does. */
mercer_status gram_evaluate(mercer_context *context, const gram_operator *gram,
                            const gram_expansion *expansion, const gram_queries *queries,
                            double *sums);

/* ---- Sums over all the rows of a problem, some of which may be elsewhere --------------------- */

typedef struct gram_reduction {
    gram_callback work; /* sums over the rows here; it may be empty */
    /* What the sums were computed from, which must be the same wherever there are rows. */
    const double *inputs;
    int64_t input_count;
    double *sums; /* over the rows here once `work` is done, and on return over all */
    int64_t count;
} gram_reduction;

mercer_status gram_reduce(mercer_context *context, const gram_operator *gram,
                          const gram_reduction *job);

/* The same for one sum. After a failure it is `value`, and the next poll stops the work. */
double gram_total(const gram_operator *gram, double value);

/* The weighted mean over all rows, given that over the rows here. Equal means stay exact. */
double gram_mean(const gram_operator *gram, double mean, double weight);

#endif

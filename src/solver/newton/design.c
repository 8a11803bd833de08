#include "solver/newton/design.h"

#include "base/tasks.h"
#include "solver/newton/hessian.h"
#include "solver/newton/pivoted.h"

#include <string.h>

/* A block is used twice while it stays in the second-level cache. */
enum { BLOCK_BYTES = 600000, BLOCK_STEP = 24, MOST_BLOCK_ROWS = 1200 };
/* Each share of the rows has sums of its own. Their number follows from the size of the sums and
 * not from the threads, so that the total is rounded the same way on any number of those. */
enum { FEWEST_SHARES = 16, MOST_SHARES = 128, BYTES_OF_SUMS = 16 << 20 };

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

mercer_status design_block(mercer_context *context, const design *columns, const selection *chosen,
                           dense block) {
    const gram_operator *gram = columns->rows->gram;
    if (columns->triangle.values) {
        return gram_block(context, gram_in_precision(gram, block.single), chosen,
                          &columns->centres[block.single], block.values, block.stride);
    }
    selection inputs = *chosen;
    inputs.points = columns->rows->inputs.points;
    return kernel_features(context, gram_kernel(gram), &inputs, block.values);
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

typedef struct sweep {
    mercer_context *context;
    const design *columns;
    bool single;
    dense parameters; /* on the columns of a block */
    design_visitor visitor;
    int64_t block_rows, share_rows, shares;
    bool summed;
    double *totals; /* for each share: as many sums as parameters, and then the tallies */
} sweep;

static mercer_status share_task(mercer_context *context, void *shared, int64_t share) {
    RECYCLED_SCRATCH(context, scratch);
    const sweep *job = shared;
    const selection *points = &job->columns->rows->points;
    const int64_t functions = job->parameters.rows;
    const int64_t order = job->parameters.columns;
    const int64_t end = MIN((share + 1) * job->share_rows, points->count);
    double *totals = job->totals + share * functions * (order + 1);
    dense block;
    dense values;
    TRY(dense_allocate(context, scratch, job->block_rows, job->columns->width, job->single,
                       &block));
    TRY(dense_allocate(context, scratch, functions, job->block_rows, false, &values));
    for (int64_t first = share * job->share_rows; first < end; first += job->block_rows) {
        const selection part = select_part(points, first, MIN(job->block_rows, end - first));
        block.rows = values.columns = part.count;
        TRY(design_block(context, job->columns, &part, block));
        TRY(affine_values(context, block, job->parameters, values));
        job->visitor.visit(job->visitor.shared, first, values, totals + functions * order);
        TRY(job->summed ? affine_sums(context, block, values, dense_of(totals, functions, order))
                        : MERCER_OK);
    }
    return MERCER_OK;
}

/* Leaves the totals in the first share's place. */
static mercer_status run_shares(void *argument) {
    const sweep *job = argument;
    const int64_t length = job->parameters.rows * (job->parameters.columns + 1);
    TRY(tasks_run(job->context, job->shares, NULL, share_task, argument));
    for (int64_t at = length; at < job->shares * length; at++) {
        job->totals[at % length] += job->totals[at];
    }
    return MERCER_OK;
}

/* Applies inverse(triangle) to the weights among some parameters. */
static mercer_status whiten(mercer_context *context, dense triangle, dense parameters) {
    const dense weights = dense_part(parameters, 0, parameters.columns - triangle.rows,
                                     parameters.rows, triangle.rows);
    return linalg_solve_triangle(context, triangle, weights);
}

mercer_status design_sweep(mercer_context *context, const design *columns, bool single,
                           dense parameters, design_visitor visitor, dense sums) {
    sweep job = {context, columns, .single = single, .visitor = visitor, .summed = sums.values};
    SCRATCH(scratch);
    const int64_t n = columns->rows->points.count;
    const int64_t size = parameters.rows * parameters.columns;
    const int64_t fitting = BLOCK_BYTES / (columns->width * real_size(job.single));
    job.block_rows = MIN(MAX(fitting / BLOCK_STEP, 1) * BLOCK_STEP, MOST_BLOCK_ROWS);
    const int64_t length = size + parameters.rows;
    const int64_t affordable = BYTES_OF_SUMS / (length * (int64_t)sizeof(double));
    job.share_rows =
        round_up(n / MIN(MAX(affordable, FEWEST_SHARES), MOST_SHARES) + 1, job.block_rows);
    job.shares = round_up(n, job.share_rows) / job.share_rows;
    TRY(dense_allocate(context, scratch, parameters.rows, parameters.columns, false,
                       &job.parameters));
    dense_copy(parameters, job.parameters);
    TRY(whiten(context, dense_transpose(columns->triangle), job.parameters));
    ALLOCATE(context, scratch, job.totals, job.shares * length);
    const gram_reduction pass = {
        {run_shares, &job}, job.parameters.values, size, job.totals, length};
    TRY_UNSTOPPABLE(context, "a pass over the rows",
                    gram_reduce(context, columns->rows->gram, &pass));
    if (!job.summed) {
        return MERCER_OK;
    }
    memcpy(sums.values, job.totals, (size_t)size * sizeof *sums.values);
    if (job.visitor.tallies) {
        memcpy(job.visitor.tallies, job.totals + size, (size_t)parameters.rows * sizeof(double));
    }
    return whiten(context, columns->triangle, sums);
}

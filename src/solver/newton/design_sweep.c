/* One pass over a design matrix, a block of rows at a time. */
#include "base/tasks.h"
#include "base/team.h"
#include "data/row_products.h"
#include "solver/newton/design.h"
#include "solver/newton/hessian.h"

#include <string.h>

/* A block is used twice while it stays in the second-level cache. */
enum { BLOCK_BYTES = 600000, BLOCK_STEP = 24, MOST_BLOCK_ROWS = 1200 };
/* Each share of the rows has sums of its own. Their number follows from the size of the sums and
 * not from the threads, so that the total is rounded the same way on any number of those. */
enum { FEWEST_SHARES = 16, MOST_SHARES = 128, BYTES_OF_SUMS = 16 << 20 };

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

/* The functions at a block's points, and their sums. */
typedef struct block_pass {
    const sweep *job;
    selection rows;
    int64_t first; /* among the points */
    dense values, sums;
} block_pass;

static void visit(const block_pass *pass) {
    const design_visitor *visitor = &pass->job->visitor;
    visitor->visit(visitor->shared, pass->first, pass->values,
                   pass->sums.values + pass->sums.rows * pass->sums.columns);
}

static mercer_status pass_by_matrices(mercer_context *context, const block_pass *pass,
                                      dense block) {
    TRY(affine_values(context, block, pass->job->parameters, pass->values));
    visit(pass);
    return pass->job->summed ? affine_sums(context, block, pass->values, pass->sums) : MERCER_OK;
}

static void find_values(void *argument, int64_t f) {
    const block_pass *pass = argument;
    const int64_t lead = pass->sums.columns - pass->rows.points->columns;
    const double *parameters = pass->job->parameters.values + f * pass->job->parameters.stride;
    const double intercept = lead ? parameters[0] : 0;
    double *values = pass->values.values + f * pass->values.stride;
    rows_dot(&pass->rows, parameters + lead, values);
    for (int64_t i = 0; i < pass->rows.count; i++) {
        values[i] += intercept;
    }
}

static void add_sums(void *argument, int64_t f) {
    const block_pass *pass = argument;
    const int64_t lead = pass->sums.columns - pass->rows.points->columns;
    const double *values = pass->values.values + f * pass->values.stride;
    double *sums = pass->sums.values + f * pass->sums.stride;
    sums[0] += lead ? sum_of(values, pass->rows.count) : 0;
    rows_add(&pass->rows, values, sums + lead);
}

/* Only dense features for several functions repay a product of matrices. */
static mercer_status pass_map(mercer_context *context, pool *scratch, block_pass *pass) {
    TRY(design_features(context, scratch, pass->job->columns, &pass->rows));
    if (pass->values.rows > 1 && !pass->rows.points->offsets) {
        matrix block;
        TRY(matrix_gather(context, scratch, &pass->rows, &block));
        return pass_by_matrices(context, pass, dense_of(block.values, block.rows, block.columns));
    }
    TRY(team_for(context, pass->values.rows, find_values, pass));
    visit(pass);
    return pass->job->summed ? team_for(context, pass->values.rows, add_sums, pass) : MERCER_OK;
}

static mercer_status pass_centres(mercer_context *context, pool *scratch, block_pass *pass) {
    const sweep *job = pass->job;
    dense block;
    TRY(dense_allocate(context, scratch, job->block_rows, job->columns->width, job->single,
                       &block));
    block.rows = pass->rows.count;
    TRY(design_block(context, job->columns, &pass->rows, block));
    return pass_by_matrices(context, pass, block);
}

static mercer_status share_task(mercer_context *context, void *shared, int64_t share) {
    const sweep *job = shared;
    const selection *points = &job->columns->rows->points;
    const int64_t functions = job->parameters.rows;
    const int64_t order = job->parameters.columns;
    const int64_t end = MIN((share + 1) * job->share_rows, points->count);
    for (int64_t first = share * job->share_rows; first < end; first += job->block_rows) {
        RECYCLED_SCRATCH(context, scratch);
        block_pass pass = {
            job, select_part(points, first, MIN(job->block_rows, end - first)), first,
            .sums = dense_of(job->totals + share * functions * (order + 1), functions, order)};
        TRY(dense_allocate(context, scratch, functions, job->block_rows, false, &pass.values));
        pass.values.columns = pass.rows.count;
        TRY((job->columns->triangle.values ? pass_centres : pass_map)(context, scratch, &pass));
    }
    return MERCER_OK;
}

/* Leaves the totals in the first share's place. */
static mercer_status run_shares(void *argument) {
    const sweep *job = argument;
    const int64_t length = job->parameters.rows * (job->parameters.columns + 1);
    TRY(tasks_run(job->context, job->shares, NULL, share_task, argument));
    for (int64_t share = 1; share < job->shares; share++) {
        for (int64_t at = 0; at < length; at++) {
            job->totals[at] += job->totals[share * length + at];
        }
    }
    return MERCER_OK;
}

/* Applies inverse(triangle) to the weights among some parameters. */
static mercer_status whiten(mercer_context *context, dense triangle, dense parameters) {
    const dense weights = dense_part(parameters, 0, parameters.columns - triangle.rows,
                                     parameters.rows, triangle.rows);
    return linalg_solve_triangle(context, triangle, weights);
}

/* `length` is that of a share's sums. Wide sparse rows have sums that outnumber a few rows' values.
 */
static void cut_rows(sweep *job, int64_t length) {
    const int64_t n = job->columns->rows->points.count;
    const double row_length = design_row_length(job->columns);
    const double row_bytes =
        row_length * real_size(job->single) + 16.0 * (double)job->parameters.rows;
    const int64_t fitting = (int64_t)(BLOCK_BYTES / row_bytes);
    job->block_rows = MIN(MAX(fitting / BLOCK_STEP, 1) * BLOCK_STEP, MOST_BLOCK_ROWS);
    const int64_t affordable = BYTES_OF_SUMS / (length * (int64_t)sizeof(double));
    const int64_t worthwhile =
        (int64_t)((double)n * row_length / (double)job->columns->width / 8) + 1;
    job->share_rows = round_up(
        n / MIN(MIN(MAX(affordable, FEWEST_SHARES), MOST_SHARES), worthwhile) + 1, job->block_rows);
    job->shares = round_up(n, job->share_rows) / job->share_rows;
}

mercer_status design_sweep(mercer_context *context, const design *columns, bool single,
                           dense parameters, design_visitor visitor, dense sums) {
    sweep job = {context, columns, .single = single, .visitor = visitor, .summed = sums.values};
    RECYCLED_SCRATCH(context, scratch);
    const int64_t size = parameters.rows * parameters.columns;
    const int64_t length = size + parameters.rows;
    cut_rows(&job, length);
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

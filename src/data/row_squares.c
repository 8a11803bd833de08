/* Sums of the outer products of rows. */
#include "base/tasks.h"
#include "data/row_products.h"

#include <math.h>

enum { BATCH = 256 };
/* A long sum is cut into shares that each have a triangle of their own, where those are small. A
 * large triangle is cut up by linalg instead. */
enum { MOST_SHARES = 16, FEWEST_IN_A_SHARE = 1024, BYTES_OF_SHARES = 8 << 20 };

static void add_sparse(const selection *chosen, const double *multiples, dense sum) {
    const matrix points = *chosen->points;
    for (int64_t k = 0; k < chosen->count; k++) {
        const int64_t row = selected_row(chosen, k);
        const int32_t *indices = points.indices + points.offsets[row];
        const double *values = points.values + points.offsets[row];
        for (int64_t i = 0, count = points.offsets[row + 1] - points.offsets[row]; i < count; i++) {
            double *line = sum.values + indices[i] * sum.stride;
            const double factor = multiples[k] * values[i];
            for (int64_t j = 0; j <= i; j++) {
                line[indices[j]] += factor * values[j];
            }
        }
    }
}

/* Takes the rows whose multiples have this sign. */
static mercer_status add_dense(mercer_context *context, const selection *chosen,
                               const double *multiples, double sign, dense sum) {
    RECYCLED_SCRATCH(context, scratch);
    const matrix points = *chosen->points;
    dense batch;
    TRY(dense_allocate(context, scratch, BATCH, points.columns, false, &batch));
    for (int64_t k = 0; k < chosen->count;) {
        for (batch.rows = 0; k < chosen->count && batch.rows < BATCH; k++) {
            if (sign * multiples[k] > 0) {
                double *line = batch.values + batch.rows++ * batch.stride;
                const double root = sqrt(sign * multiples[k]);
                const int64_t first = matrix_start(&points, selected_row(chosen, k));
                for (int64_t j = 0; j < points.columns; j++) {
                    line[j] = root * matrix_value(&points, first + j);
                }
            }
        }
        TRY(batch.rows ? linalg_update_triangle(context, sign, batch, (dense){0}, 1, sum)
                       : MERCER_OK);
    }
    return MERCER_OK;
}

typedef struct square_job {
    const selection *chosen;
    const double *multiples;
    int64_t shares;
    dense sums[MOST_SHARES];
} square_job;

static mercer_status add_share(mercer_context *context, void *shared, int64_t share) {
    const square_job *job = shared;
    const int64_t first = share * job->chosen->count / job->shares;
    const int64_t end = (share + 1) * job->chosen->count / job->shares;
    const selection part = select_part(job->chosen, first, end - first);
    if (part.points->offsets) {
        add_sparse(&part, job->multiples + first, job->sums[share]);
        return MERCER_OK;
    }
    TRY(add_dense(context, &part, job->multiples + first, 1, job->sums[share]));
    return add_dense(context, &part, job->multiples + first, -1, job->sums[share]);
}

mercer_status rows_add_squares(mercer_context *context, const selection *chosen,
                               const double *multiples, dense sum) {
    RECYCLED_SCRATCH(context, scratch);
    const int64_t p = sum.rows;
    const int64_t worthwhile = chosen->count / MAX(FEWEST_IN_A_SHARE, 16 * p);
    const int64_t affordable = BYTES_OF_SHARES / (p * p * (int64_t)sizeof(double));
    square_job job = {
        chosen, multiples, MAX(MIN(MIN(worthwhile, affordable), MOST_SHARES), 1), {sum}};
    for (int64_t share = 1; share < job.shares; share++) {
        TRY(dense_zeros(context, scratch, p, p, &job.sums[share]));
    }
    TRY(tasks_run(context, job.shares, NULL, add_share, &job));
    for (int64_t share = 1; share < job.shares; share++) {
        for (int64_t i = 0; i < p; i++) {
            for (int64_t j = 0; j <= i; j++) {
                sum.values[i * sum.stride + j] += job.sums[share].values[i * p + j];
            }
        }
    }
    return MERCER_OK;
}

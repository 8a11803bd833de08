#include "solver/smo/primal_hessian.h"

#include <float.h>
#include <string.h>

enum { BATCH = 256 };

mercer_status primal_hessian_open(const primal *task, pool *owner, primal_hessian *self) {
    const matrix *points = task->rows.points;
    const int64_t order = points->columns + task->problem->groups;
    *self = (primal_hessian){.task = task};
    TRY(dense_allocate(task->context, owner, order, order, false, &self->sum));
    TRY(dense_allocate(task->context, owner, order, order, false, &self->factor));
    for (int side = 0; side < 2 && !points->offsets; side++) {
        TRY(dense_allocate(task->context, owner, BATCH, order, false, &self->batches[side]));
    }
    return MERCER_OK;
}

void primal_hessian_clear(primal_hessian *self) {
    memset(self->sum.values, 0, (size_t)(self->sum.rows * self->sum.stride) * sizeof(double));
    for (int i = 0; i < 2; i++) {
        self->batches[i].rows = self->members[i] = 0;
    }
}

static mercer_status flush(primal_hessian *self, int side) {
    const dense batch = self->batches[side];
    self->batches[side].rows = 0;
    return batch.rows ? linalg_update_triangle(self->task->context, side ? -1 : 1, batch,
                                               (dense){0}, 1, self->sum)
                      : MERCER_OK;
}

/* `level` is the place of the row's 1, or the order if it has none. */
static void add_sparse(dense sum, const matrix *points, int64_t row, int64_t level,
                       double multiple) {
    const int64_t first = points->offsets[row];
    const int32_t *indices = points->indices + first;
    const double *values = points->values + first;
    for (int64_t i = 0, count = points->offsets[row + 1] - first; i < count; i++) {
        double *line = sum.values + indices[i] * sum.stride;
        const double factor = multiple * values[i];
        for (int64_t j = 0; j <= i; j++) {
            line[indices[j]] += factor * values[j];
        }
    }
    if (level < sum.rows) {
        sparse_row_add(points, row, multiple, sum.values + level * sum.stride);
        sum.values[level * sum.stride + level] += multiple;
    }
}

mercer_status primal_hessian_add(primal_hessian *self, int64_t variable, double multiple) {
    const matrix *points = self->task->rows.points;
    const int64_t row = selected_row(&self->task->rows, variable);
    const int group = dual_group(self->task->problem, variable);
    const int side = multiple < 0;
    self->members[group] += side ? -1 : 1;
    if (points->offsets) {
        add_sparse(self->sum, points, row, points->columns + group, multiple);
        return MERCER_OK;
    }
    dense *batch = &self->batches[side];
    double *line = batch->values + batch->rows++ * batch->stride;
    const double root = sqrt(fabs(multiple));
    const int64_t first = matrix_start(points, row);
    const matrix from = *points;
    for (int64_t j = 0; j < from.columns; j++) {
        line[j] = root * matrix_value(&from, first + j);
    }
    for (int64_t j = points->columns; j < batch->columns; j++) {
        line[j] = j == points->columns + group ? root : 0;
    }
    return batch->rows == BATCH ? flush(self, side) : MERCER_OK;
}

/* Each diagonal entry grows by the share `damping`. */
static void fill_factor(const primal_hessian *self, double idle, double damping) {
    const int64_t p = self->task->rows.points->columns;
    for (int64_t i = 0; i < self->sum.rows; i++) {
        double *line = self->factor.values + i * self->factor.stride;
        memcpy(line, self->sum.values + i * self->sum.stride, (size_t)(i + 1) * sizeof *line);
        line[i] = (1 + damping) * fabs(line[i]) + (i < p ? 1 : self->members[i - p] ? 0 : idle);
    }
}

mercer_status primal_hessian_solve(primal_hessian *self, double idle, double *vector,
                                   bool *solved) {
    mercer_context *context = self->task->context;
    TRY(flush(self, 0));
    TRY(flush(self, 1));
    cholesky_outcome outcome = CHOLESKY_INDEFINITE;
    for (int attempt = 0; attempt < 8 && outcome == CHOLESKY_INDEFINITE; attempt++) {
        fill_factor(self, idle, 4 * DBL_EPSILON * pow(100, attempt));
        TRY(linalg_cholesky(context, self->factor, &outcome));
    }
    *solved = outcome == CHOLESKY_DONE;
    return *solved ? linalg_solve_cholesky(context, self->factor, dense_of(vector, 1, self->sum.rows))
                   : MERCER_OK;
}

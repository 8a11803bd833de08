#include "solver/smo/primal_hessian.h"

#include <string.h>

/* Rounding can make the sum indefinite, so its diagonal grows until it can be factorised. */
enum { MOST_ATTEMPTS = 8 };

mercer_status primal_hessian_open(const primal *task, pool *owner, primal_hessian *self) {
    const int64_t order = task->rows.points->columns + task->problem->groups;
    *self = (primal_hessian){.task = task};
    TRY(dense_allocate(task->context, owner, order, order, false, &self->sum));
    return dense_allocate(task->context, owner, order, order, false, &self->factor);
}

void primal_hessian_clear(primal_hessian *self) {
    memset(self->sum.values, 0, (size_t)(self->sum.rows * self->sum.stride) * sizeof(double));
    self->members[0] = self->members[1] = 0;
}

mercer_status primal_hessian_add(primal_hessian *self, int group, const selection *rows,
                                 const double *multiples) {
    const int64_t p = rows->points->columns;
    for (int64_t i = 0; i < rows->count; i++) {
        self->members[group] += multiples[i] > 0 ? 1 : -1;
    }
    if (group < self->task->problem->groups) {
        double *line = self->sum.values + (p + group) * self->sum.stride;
        rows_add(rows, multiples, line);
        line[p + group] += sum_of(multiples, rows->count);
    }
    return rows_add_squares(self->task->context, rows, multiples,
                            dense_part(self->sum, 0, 0, p, p));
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
    cholesky_outcome outcome = CHOLESKY_INDEFINITE;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && outcome == CHOLESKY_INDEFINITE; attempt++) {
        fill_factor(self, idle, 4 * DBL_EPSILON * pow(100, attempt));
        TRY(linalg_cholesky(context, self->factor, &outcome));
    }
    *solved = outcome == CHOLESKY_DONE;
    return *solved
               ? linalg_solve_cholesky(context, self->factor, dense_of(vector, 1, self->sum.rows))
               : MERCER_OK;
}

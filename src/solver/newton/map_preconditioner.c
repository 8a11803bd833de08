#include "solver/newton/map_preconditioner.h"

#include "base/tasks.h"
#include "data/row_products.h"
#include "solver/cost.h"

#include <string.h>

enum { VALUES_IN_A_BLOCK = 1 << 20, ROWS_IN_A_BLOCK = 1 << 14, LARGEST_ORDER = 4096 };
/* The whole diagonal would stretch the rare words of a text, which do better as they are (Hsia,
 * Chiang and Lin, 2018). */
static const double DIAGONAL_SHARE = 0.001;
/* The classes' samples hold each point about this often in all, and each has at least so many
 * points for each parameter. */
static const double SAMPLES_OF_A_POINT = 3, SAMPLES_A_PARAMETER = 8;

static int64_t order_of(const map_preconditioner *self) {
    return self->columns->width + self->problem->rows.intercept;
}

static double sample_size(const map_preconditioner *self) {
    const double n = (double)self->problem->rows.points.count;
    return self->problem->way.kind == METHOD_NEWTON
               ? INFINITY
               : fmax(SAMPLES_OF_A_POINT * n / (double)smooth_blocks(self->problem),
                      SAMPLES_A_PARAMETER * (double)order_of(self));
}

static int64_t block_rows(const map_preconditioner *self) {
    const int64_t fitting = design_is_stored(self->columns)
                                ? ROWS_IN_A_BLOCK
                                : VALUES_IN_A_BLOCK / self->columns->width + 1;
    return MIN(fitting, self->problem->rows.points.count);
}

static double find_price(const mercer_context *context, const map_preconditioner *self) {
    const smooth_problem *problem = self->problem;
    const double n = (double)problem->rows.points.count;
    const double order = (double)order_of(self);
    const double blocks = (double)smooth_blocks(problem);
    if (self->columns->width > LARGEST_ORDER ||
        16 * blocks * order * order > (double)context->options.memory / 2) {
        return INFINITY;
    }
    const bool sparse = design_is_sparse(self->columns);
    const double length = design_row_length(self->columns);
    const double step = cost_of_pass(problem->rows.points.count, length, self->columns->width,
                                     problem->functions, sparse);
    const double factors = blocks * (fmin(sample_size(self), n) * cost_of_square(length, sparse) +
                                     cost_of_factor(order));
    return problem->way.kind == METHOD_NEWTON ? 0 : factors / step / 2;
}

static void add_squares(const selection *rows, const double *weights, double *squares) {
    const matrix points = *rows->points;
    for (int64_t i = 0; i < rows->count; i++) {
        const int64_t first = matrix_start(&points, selected_row(rows, i));
        const int64_t end = matrix_end(&points, selected_row(rows, i));
        for (int64_t at = first; at < end; at++) {
            const double value = matrix_value(&points, at);
            squares[points.offsets ? points.indices[at] : at - first] += weights[i] * value * value;
        }
    }
}

static mercer_status find_squares(mercer_context *context, map_preconditioner *self) {
    const ridge_problem *rows = &self->problem->rows;
    ALLOCATE(context, self->owner, self->squares, order_of(self));
    self->squares[0] = rows->intercept ? sum_of(rows->weights, rows->points.count) : 0;
    for (int64_t first = 0, step = block_rows(self); first < rows->points.count; first += step) {
        RECYCLED_SCRATCH(context, scratch);
        selection part = select_part(&rows->points, first, MIN(step, rows->points.count - first));
        TRY(design_features(context, scratch, self->columns, &part));
        add_squares(&part, rows->weights + first, self->squares + rows->intercept);
    }
    return MERCER_OK;
}

void map_preconditioner_open(const mercer_context *context, pool *owner,
                             const smooth_problem *problem, const design *columns,
                             const curvatures *curvature, map_preconditioner *self) {
    *self = (map_preconditioner){problem, columns, curvature, .owner = owner};
    self->price = find_price(context, self);
}

static mercer_status add_points(mercer_context *context, const map_preconditioner *self,
                                selection rows, const double *multiples, const hessian *block) {
    RECYCLED_SCRATCH(context, scratch);
    const int64_t p = self->columns->width;
    const int64_t lead = block->intercept;
    const dense sum = dense_of(block->sum, block->order, block->order);
    double *means = NULL;
    ALLOCATE(context, scratch, means, p);
    TRY(design_features(context, scratch, self->columns, &rows));
    if (lead) {
        rows_add(&rows, multiples, means);
        sum.values[0] += sum_of(multiples, rows.count);
    }
    for (int64_t j = 0; lead && j < p; j++) {
        sum.values[(j + 1) * sum.stride] += means[j];
    }
    return rows_add_squares(context, &rows, multiples, dense_part(sum, lead, lead, p, p));
}

/* Systematic sampling: a point whose curvature is below the threshold counts as much as that, but
 * only each time that such curvatures have added up to it. */
static mercer_status sum_block(mercer_context *context, const map_preconditioner *self, int64_t f) {
    RECYCLED_SCRATCH(context, scratch);
    const selection *points = &self->problem->rows.points;
    const int64_t room = block_rows(self);
    double *own = NULL;
    double *multiples = NULL;
    int64_t *rows = NULL;
    ALLOCATE_RAW(context, scratch, own, points->count);
    ALLOCATE_RAW(context, scratch, multiples, room);
    ALLOCATE_RAW(context, scratch, rows, room);
    curvature_of_function(self->curvature, f, own);
    const double threshold = sum_of(own, points->count) / sample_size(self);
    double owed = threshold / 2;
    hessian_clear(&self->blocks[f]);
    for (int64_t i = 0; i < points->count;) {
        int64_t count = 0;
        for (; i < points->count && count < room; i++) {
            owed += MIN(own[i], threshold);
            rows[count] = selected_row(points, i);
            multiples[count] = MAX(own[i], threshold);
            count += owed >= threshold;
            owed -= owed >= threshold ? threshold : 0;
        }
        TRY(add_points(context, self, (selection){points->points, rows, count, 0}, multiples,
                       &self->blocks[f]));
    }
    return MERCER_OK;
}

static mercer_status factor_block(mercer_context *context, void *shared, int64_t f) {
    const map_preconditioner *self = shared;
    TRY(self->summed ? MERCER_OK : sum_block(context, self, f));
    return hessian_factor(context, &self->blocks[f], self->problem->rows.penalty);
}

/* If the time runs out on the way, the diagonal serves again. */
static mercer_status renew(mercer_context *context, map_preconditioner *self) {
    const int64_t count = smooth_blocks(self->problem);
    if (!self->blocks) {
        ALLOCATE(context, self->owner, self->blocks, count);
        for (int64_t f = 0; f < count; f++) {
            TRY(hessian_open(context, self->owner, 1, self->columns->width,
                             self->problem->rows.intercept, &self->blocks[f]));
        }
    }
    TRY(tasks_run(context, count, NULL, factor_block, self));
    self->summed = true;
    self->spent = 0;
    self->penalty = self->problem->rows.penalty;
    for (int64_t f = 0; f < count; f++) {
        self->penalty = self->blocks[f].penalty > 0 ? self->penalty : 0;
    }
    return MERCER_OK;
}

static void divide_by_diagonal(const map_preconditioner *self, dense parameters) {
    const double share = DIAGONAL_SHARE * self->problem->typical_curvature;
    const double penalty = self->problem->rows.penalty;
    for (int64_t f = 0; f < parameters.rows; f++) {
        double *row = parameters.values + f * parameters.stride;
        for (int64_t j = 0; j < parameters.columns; j++) {
            row[j] /= penalty + share * self->squares[j];
        }
    }
}

static mercer_status remove_mean(mercer_context *context, dense parameters) {
    RECYCLED_SCRATCH(context, scratch);
    double *sums = NULL;
    ALLOCATE(context, scratch, sums, parameters.columns);
    for (int64_t f = 0; f < parameters.rows; f++) {
        for (int64_t j = 0; j < parameters.columns; j++) {
            sums[j] += parameters.values[f * parameters.stride + j];
        }
    }
    const double share = 1 / (double)parameters.rows;
    for (int64_t f = 0; f < parameters.rows; f++) {
        for (int64_t j = 0; j < parameters.columns; j++) {
            parameters.values[f * parameters.stride + j] -= share * sums[j];
        }
    }
    return MERCER_OK;
}

mercer_status map_precondition(mercer_context *context, map_preconditioner *self,
                               dense parameters) {
    const bool fresh = self->summed && self->penalty == self->problem->rows.penalty;
    TRY(!fresh && ++self->spent >= self->price ? renew(context, self) : MERCER_OK);
    if (self->penalty == 0) {
        TRY(self->squares ? MERCER_OK : find_squares(context, self));
        divide_by_diagonal(self, parameters);
        return MERCER_OK;
    }
    if (smooth_blocks(self->problem) == 1) {
        return hessian_solve(context, self->blocks, parameters);
    }
    for (int64_t f = 0; f < parameters.rows; f++) {
        TRY(hessian_solve(context, &self->blocks[f],
                          dense_part(parameters, f, 0, 1, parameters.columns)));
    }
    return remove_mean(context, parameters);
}

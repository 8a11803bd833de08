/* Chooses the size of a sketch. */
#include "solver/newton/sketch.h"

#include "solver/cost.h"

/* Past this order, a softmax's functions share one block. */
enum { LARGEST_COUPLED = 4096 };

static int64_t count_blocks(const smooth_problem *problem, int64_t width) {
    const int64_t blocks = smooth_blocks(problem);
    return problem->way.kind == METHOD_NEWTON || blocks * width <= LARGEST_COUPLED ? blocks : 1;
}

double sketch_bytes(const smooth_problem *problem, int64_t width) {
    const int64_t batch = MIN(SKETCH_BATCH, problem->rows.points.count);
    return hessian_bytes(count_blocks(problem, width), width + 1) +
           12.0 * (double)width * (double)batch;
}

/* From s rows, each step reduces the residual by about sqrt(width / s). */
static int64_t choose_size(const sketch *estimate, bool single) {
    const smooth_problem *problem = estimate->problem;
    const int64_t n = ridge_count(&problem->rows);
    const int64_t m = estimate->columns->width;
    if (problem->way.kind == METHOD_NEWTON) {
        return n;
    }
    const gram_operator *gram = gram_in_precision(problem->rows.gram, single);
    const double sums = !problem->loss->quadratic ? 6 : 1 / (double)problem->penalty_count;
    const double a_value = cost_of_value(gram, 4 * problem->functions);
    const double a_step = (double)n * (double)m * a_value;
    const double a_row = sums * (hessian_cost(estimate->normal.blocks, m, 1, single) -
                                 hessian_cost(estimate->normal.blocks, m, 0, single) +
                                 (double)m * (double)m * cost_of_operation(single));
    int64_t best = n;
    double least = a_row * (double)n + 2 * a_step;
    for (int64_t size = MAX(3 * m, SKETCH_BATCH); size < n; size += size / 4) {
        const double steps = 4 + 2 * log(problem->rows.tolerance) / log((double)m / (double)size);
        const double cost = a_row * (double)size + steps * a_step;
        best = cost < least ? size : best;
        least = fmin(cost, least);
    }
    return best;
}

/* A loss that is not quadratic sums again and again, and has arrays by point in any case, so it
 * keeps all its leverages. */
static int64_t window_room(const smooth_problem *problem) {
    return !problem->loss->quadratic ? problem->rows.points.count
                                     : MIN(SKETCH_WINDOW, problem->rows.points.count);
}

mercer_status sketch_open(mercer_context *context, pool *owner, const smooth_problem *problem,
                          const design *columns, bool single, sketch *result) {
    *result =
        (sketch){.problem = problem,
                 .columns = columns,
                 .seed = context->options.seed + (uint64_t)gram_describe(problem->rows.gram).part};
    TRY(hessian_open(context, owner, count_blocks(problem, columns->width), columns->width,
                     problem->rows.intercept, &result->normal));
    result->share = (double)choose_size(result, single) / (double)ridge_count(&problem->rows);
    return result->share < 1
               ? leverages_open(context, owner, problem, columns, single, &result->normal,
                                window_room(problem), &result->window)
               : MERCER_OK;
}

/* A leverage is the variance of z'u, where u has the covariance inverse(G). */
#include "solver/newton/leverage.h"

#include "base/random.h"

#include <math.h>

/* This many random directions give each leverage to within a factor of about two. */
enum { PROBES = 8 };

/* The features of the centres are the rows of L. G is scaled to a curvature of 1 for each centre.
 */
static mercer_status factor_falkon(mercer_context *context, const smooth_problem *problem,
                                   dense features, bool single, hessian *falkon) {
    SCRATCH(scratch);
    const int64_t m = features.rows;
    const double total = ridge_total_weight(&problem->rows) * problem->typical_curvature;
    if (single) {
        const dense triangle = features;
        TRY(dense_allocate(context, scratch, m, m, true, &features));
        dense_copy(triangle, features);
    }
    TRY(hessian_add(context, falkon, &(curvatures){dense_of(NULL, 1, m), NULL}, features,
                    (point_sample){0}));
    return hessian_factor(context, falkon, smooth_least_penalty(problem) * (double)m / total);
}

mercer_status leverages_open(mercer_context *context, pool *owner, const smooth_problem *problem,
                             const design *columns, bool single, hessian *lender, int64_t room,
                             leverages *result) {
    hessian falkon = *lender;
    falkon.blocks = 1;
    *result = (leverages){.room = room};
    ALLOCATE_RAW(context, owner, result->values, room);
    TRY(dense_allocate(context, owner, PROBES, falkon.order, false, &result->probes));
    TRY(factor_falkon(context, problem, columns->triangle, single, &falkon));
    random_stream stream = {context->options.seed};
    for (int64_t at = 0; at < PROBES * falkon.order; at++) {
        result->probes.values[at] = random_normal(&stream);
    }
    return falkon.penalty == 0 /* the time ran out */
               ? MERCER_OK
               : linalg_solve_triangle(context, dense_transpose(hessian_triangle(&falkon)),
                                       result->probes);
}

static void record(const void *shared, int64_t first, dense values, double *tallies) {
    (void)tallies;
    const leverages *window = shared;
    for (int64_t i = 0; i < values.columns; i++) {
        double squares = 0;
        for (int64_t k = 0; k < values.rows; k++) {
            squares += pow(dense_get(values, k, i), 2);
        }
        window->values[first + i] = (float)fmin(squares, 1e30);
    }
}

mercer_status leverages_move(mercer_context *context, const design *columns, bool single,
                             int64_t first, int64_t count, leverages *window) {
    if (window->first == first && window->count == count) {
        return MERCER_OK;
    }
    ridge_problem rows = *columns->rows;
    rows.points = select_part(&rows.points, first, count);

    design part = *columns;
    part.rows = &rows;
    window->first = first;
    window->count = count;
    return design_sweep(context, &part, single, window->probes,
                        (design_visitor){record, window, NULL}, (dense){0});
}

#include "solver/direct/smoother.h"

#include "base/team.h"
#include "linalg/blas.h"

#include <math.h>

mercer_status smoother_open(mercer_context *context, pool *owner, const ridge_problem *problem,
                            const spectrum *directions, smoother *result) {
    const bool on_features = directions->right.values;
    *result = (smoother){problem, directions, on_features,
                         .projector = on_features ? directions->right : directions->vectors};
    if (!problem->intercept) {
        return MERCER_OK;
    }
    SCRATCH(scratch);
    const int64_t n = problem->points.count;
    const double total = sum_of(problem->weights, n);
    double *shares = NULL;
    double *centre = NULL;
    ALLOCATE_RAW(context, scratch, shares, n);
    ALLOCATE(context, owner, centre, on_features ? directions->right.columns : n);
    for (int64_t i = 0; i < n; i++) {
        shares[i] = problem->weights[i] / total;
    }
    if (on_features) {
        dense z;
        TRY(smoother_basis(context, scratch, result, &problem->inputs, NULL, &z));
        TRY(linalg_multiply(context, 1, z, dense_of(shares, n, 1), 0, dense_of(centre, z.rows, 1)));
    } else {
        TRY(gram_apply_symmetric(context, problem->gram, &problem->points, 1, shares, centre));
    }
    result->centre = centre;
    return MERCER_OK;
}

mercer_status smoother_basis(mercer_context *context, pool *owner, const smoother *self,
                             const selection *points, const selection *lifted, dense *basis) {
    const ridge_problem *problem = self->problem;
    const kernel_function *kernel = gram_kernel(problem->gram);
    if (self->on_features) {
        TRY(dense_allocate(context, owner, points->count, self->projector.columns, false, basis));
        TRY(kernel_features(context, kernel, points, basis->values));
        *basis = dense_transpose(*basis);
    } else {
        matrix made;
        TRY(lifted ? MERCER_OK : kernel_lift(context, owner, kernel, points->points, &made));
        TRY(dense_allocate(context, owner, problem->points.count, points->count, false, basis));
        TRY(gram_block(context, problem->gram, &problem->points,
                       &(gram_queries){.chosen = lifted ? *lifted : select_all(&made)},
                       basis->values, basis->stride));
    }
    for (int64_t j = 0; self->centre && j < basis->rows; j++) {
        for (int64_t q = 0; q < basis->columns; q++) {
            basis->values[dense_place(*basis, j, q)] -= self->centre[j];
        }
    }
    return MERCER_OK;
}

typedef struct projection {
    const smoother *self;
    dense basis, coordinates;
    bool squared;
} projection;

static void project_band(void *argument, int64_t piece) {
    const projection *job = argument;
    const dense all = job->self->projector;
    const int64_t points = job->basis.columns;
    const int64_t first = piece * SMOOTHER_BAND;
    const int64_t rows = MIN(SMOOTHER_BAND, all.rows - first);
    const int64_t zeros = job->self->triangular ? first : 0;
    const int64_t width = all.columns - zeros;
    const dense band = dense_part(job->coordinates, first, 0, rows, points);
    blas_multiply(1, dense_part(all, first, zeros, rows, width),
                  dense_part(job->basis, zeros, 0, width, points), 0, band);
    const int64_t squares = job->squared ? rows * points : 0;
#pragma omp simd
    for (int64_t at = 0; at < squares; at++) {
        band.values[at] *= band.values[at];
    }
}

mercer_status smoother_project(mercer_context *context, pool *owner, const smoother *self,
                               dense basis, bool squared, dense *coordinates) {
    const int64_t rows = self->projector.rows;
    TRY(dense_allocate(context, owner, rows, basis.columns, false, coordinates));
    if (!self->on_features) {
        dense_scale_rows(basis, self->directions->roots);
    }
    return team_for(context, round_up(rows, SMOOTHER_BAND) / SMOOTHER_BAND, project_band,
                    &(projection){self, basis, *coordinates, squared});
}

/* Whatever the penalty, a singular vector that is rounding noise is no part of a fit. */
double smoother_gain(const smoother *self, int64_t direction, double penalty) {
    const spectrum *found = self->directions;
    const double gain = spectrum_gain(found, direction, penalty);
    if (!self->on_features) {
        return gain;
    }
    return spectrum_gain(found, direction, 0) != 0 ? sqrt(found->values[direction]) * gain : 0;
}

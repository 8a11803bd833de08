/* The evidence of a batch, and its derivatives by the kernel values (Rasmussen and Williams, 2006,
 * section 5.4.1). Those are half the sum over targets of alpha alpha' / a - P, with alpha = P y. */
#include "learn/learner.h"
#include "solver/direct/covariance.h"

static double target_of(const learner *self, int64_t function, int64_t row) {
    return !self->codes                   ? data_target(self->data, row, function)
           : self->codes[row] == function ? 1
                                          : -1;
}

/* Gives each function's alpha, and y'P y. Classes share theirs, as they do an amplitude. */
static mercer_status solve_targets(mercer_context *context, pool *scratch, const learner *self,
                                   const learning_batch *batch, const covariance *prior,
                                   dense *alphas, double *quadratics) {
    const int64_t n = batch->count;
    dense targets;
    TRY(dense_allocate(context, scratch, self->functions, n, false, &targets));
    TRY(dense_allocate(context, scratch, self->functions, n, false, alphas));
    for (int64_t t = 0; t < targets.rows; t++) {
        const double origin = self->intercept ? target_of(self, t, batch->rows[0]) : 0;
        for (int64_t i = 0; i < n; i++) {
            dense_set(targets, t, i, target_of(self, t, batch->rows[i]) - origin);
        }
    }
    dense_copy(targets, *alphas);
    TRY(covariance_solve(context, prior, *alphas));
    for (int64_t t = 0; t < targets.rows; t++) {
        quadratics[t] = dot_product(targets.values + t * targets.stride,
                                    alphas->values + t * alphas->stride, n);
    }
    const double mean = sum_of(quadratics, targets.rows) / (double)targets.rows;
    for (int64_t t = 0; self->codes && t < targets.rows; t++) {
        quadratics[t] = mean;
    }
    return MERCER_OK;
}

static mercer_status factorise(mercer_context *context, pool *scratch, const learner *self,
                               const learning_batch *batch, double penalty, covariance *prior) {
    double *variances = NULL;
    ALLOCATE_RAW(context, scratch, variances, batch->count);
    for (int64_t i = 0; i < batch->count; i++) {
        const int64_t row = batch->rows[i];
        variances[i] = penalty / learner_weight(self, row) + (self->noise ? self->noise[row] : 0);
    }
    return covariance_factorise(context, scratch, variances, prior);
}

mercer_status likelihood_find(mercer_context *context, learner *self, const learning_batch *batch,
                              double penalty, dense triangle, bool derivatives,
                              likelihood *result) {
    RECYCLED_SCRATCH(context, scratch);
    covariance prior = {triangle, .intercept = self->intercept};
    *result = (likelihood){.evidence = -INFINITY};
    TRY(factorise(context, scratch, self, batch, penalty, &prior));
    if (isnan(prior.log_determinant)) {
        return MERCER_OK;
    }
    dense alphas;
    double *quadratics = NULL;
    ALLOCATE_RAW(context, scratch, quadratics, self->functions);
    TRY(solve_targets(context, scratch, self, batch, &prior, &alphas, quadratics));
    double counted = 0; /* a constant target has no amplitude, and says nothing */
    result->evidence = 0;
    for (int64_t t = 0; t < self->functions; t++) {
        const double inertia = self->amplitudes[t] > 0 ? batch->inertia : 0;
        const double likeliest = quadratics[t] / fmax(covariance_freedom(&prior), 1);
        const double amplitude = self->amplitudes[t] =
            self->unit_amplitude ? 1 : likeliest + inertia * (self->amplitudes[t] - likeliest);
        if (amplitude > 0) {
            counted++;
            result->evidence += covariance_evidence(&prior, quadratics[t], amplitude);
            dense_scale_rows(dense_part(alphas, t, 0, 1, batch->count),
                             &(double){1 / sqrt(amplitude)});
        }
    }
    if (!derivatives) {
        return MERCER_OK;
    }
    TRY(covariance_invert(context, &prior));
    TRY(linalg_multiply(context, 0.5, dense_transpose(alphas), alphas, -counted / 2, triangle));
    for (int64_t i = 0; i < batch->count; i++) {
        result->by_penalty += dense_get(triangle, i, i) / learner_weight(self, batch->rows[i]);
    }
    return MERCER_OK;
}

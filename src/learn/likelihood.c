/* The evidence of a batch, and its derivatives by the kernel values. The formulas are those of
 * Rasmussen and Williams (2006), sections 5.4.1 and 5.5.1, with P as in covariance.h. */
#include "learn/learner.h"
#include "solver/direct/covariance.h"

/* Newton's method stops at a step this small, and takes none larger than that. */
static const double SETTLED = 0.1, LONGEST_STEP = 3;
static const double LEAST_CURVATURE = 1e-8;
enum { MOST_NEWTON_STEPS = 20 };

typedef struct scoring {
    learner *self;
    const learning_batch *batch;
    double penalty;
    covariance prior;
    double *variances; /* D */
} scoring;

static double target_of(const scoring *job, int64_t function, int64_t i) {
    const learner *self = job->self;
    const int64_t row = job->batch->rows[i];
    return !self->codes                     ? data_target(self->data, row, function)
           : self->codes[row] == function ? 1
                                            : -1;
}

static double weight_of(const scoring *job, int64_t i) {
    return job->self->weights ? job->self->weights[job->batch->rows[i]] : 1;
}

/* The derivatives are the sum over targets of alpha alpha' / a - P. A constant target has none. */
static mercer_status score_squares(mercer_context *context, pool *scratch, scoring *job,
                                   bool derivatives, likelihood *result) {
    learner *self = job->self;
    const int64_t n = job->batch->count;
    for (int64_t i = 0; i < n; i++) {
        job->variances[i] = job->penalty / weight_of(job, i) +
                            (self->noise ? self->noise[job->batch->rows[i]] : 0);
    }
    TRY(covariance_factorise(context, scratch, job->variances, &job->prior));
    if (isnan(job->prior.log_determinant)) {
        return MERCER_OK;
    }
    dense targets;
    dense alphas;
    TRY(dense_allocate(context, scratch, self->functions, n, false, &targets));
    TRY(dense_allocate(context, scratch, self->functions, n, false, &alphas));
    for (int64_t t = 0; t < targets.rows; t++) {
        const double origin = self->intercept ? target_of(job, t, 0) : 0;
        for (int64_t i = 0; i < n; i++) {
            dense_set(targets, t, i, target_of(job, t, i) - origin);
        }
    }
    dense_copy(targets, alphas);
    TRY(covariance_solve(context, &job->prior, alphas));
    double counted = 0;
    result->evidence = 0;
    for (int64_t t = 0; t < targets.rows; t++) {
        const double quadratic =
            dot_product(targets.values + t * targets.stride, alphas.values + t * alphas.stride, n);
        const double inertia = self->amplitudes[t] > 0 ? job->batch->inertia : 0;
        const double likeliest = quadratic / fmax(covariance_freedom(&job->prior), 1);
        const double amplitude = self->amplitudes[t] =
            self->unit_amplitude ? 1 : likeliest + inertia * (self->amplitudes[t] - likeliest);
        if (amplitude > 0) {
            counted++;
            result->evidence += covariance_evidence(&job->prior, quadratic, amplitude);
            dense_scale_rows(dense_part(alphas, t, 0, 1, n), &(double){1 / sqrt(amplitude)});
        }
    }
    if (!derivatives) {
        return MERCER_OK;
    }
    TRY(covariance_invert(context, &job->prior));
    TRY(linalg_update_triangle(context, 1, alphas, (dense){0}, -counted, job->prior.matrix));
    for (int64_t i = 0; i < n; i++) {
        result->by_noise += dense_get(job->prior.matrix, i, i) / weight_of(job, i) / 2;
    }
    result->by_log_penalty = job->penalty * result->by_noise;
    return MERCER_OK;
}

static void copy_triangle(dense from, dense to) {
    for (int64_t i = 0; i < from.rows; i++) {
        dense_copy(dense_part(from, i, 0, 1, i + 1), dense_part(to, i, 0, 1, i + 1));
    }
}

/* The mode of f, and the last Newton step to it: a regression on the targets z, with alpha = P z. */
typedef struct mode {
    double *f, *z, *alpha;
} mode;

static double curvature_at(const scoring *job, double y, double f) {
    return fmax(job->self->loss->curvature(&(loss_parameters){0}, y, f), LEAST_CURVATURE);
}

static mercer_status find_mode(mercer_context *context, pool *scratch, scoring *job,
                               const double *y, const mode *found) {
    const loss_function *loss = job->self->loss;
    const int64_t n = job->batch->count;
    dense values;
    TRY(dense_allocate(context, scratch, n, n, false, &values));
    copy_triangle(job->prior.matrix, values);
    for (int step = 0; step < MOST_NEWTON_STEPS; step++) {
        for (int64_t i = 0; i < n; i++) {
            const double curvature = curvature_at(job, y[i], found->f[i]);
            job->variances[i] = job->penalty / (weight_of(job, i) * curvature);
            found->alpha[i] = found->z[i] =
                found->f[i] - loss->slope(&(loss_parameters){0}, y[i], found->f[i]) / curvature;
        }
        copy_triangle(values, job->prior.matrix);
        TRY(covariance_factorise(context, scratch, job->variances, &job->prior));
        if (isnan(job->prior.log_determinant)) {
            break;
        }
        TRY(covariance_solve(context, &job->prior, dense_of(found->alpha, 1, n)));
        double longest = 0;
        for (int64_t i = 0; i < n; i++) {
            const double move = found->z[i] - job->variances[i] * found->alpha[i] - found->f[i];
            longest = fmax(longest, fabs(move));
            found->f[i] += fmin(fmax(move, -LONGEST_STEP), LONGEST_STEP);
        }
        if (longest < knob("SETTLED",SETTLED)) {
            break;
        }
    }
    return MERCER_OK;
}

/* The kernel also moves the mode, and so the curvatures in the determinant. That adds u alpha' and
 * its transpose to the derivatives, where u = -P D (1 - diag(P) D) (log curvature)'. */
static mercer_status differentiate_mode(mercer_context *context, pool *scratch, const scoring *job,
                                        const double *y, const mode *found, likelihood *result) {
    const double step = 1e-4;
    const int64_t n = job->batch->count;
    const dense precision = job->prior.matrix;
    dense pulls;
    dense u;
    TRY(dense_allocate(context, scratch, 1, n, false, &pulls));
    TRY(dense_allocate(context, scratch, 1, n, false, &u));
    TRY(covariance_invert(context, &job->prior));
    for (int64_t i = 0; i < n; i++) {
        const double skew = log(curvature_at(job, y[i], found->f[i] + step) /
                                curvature_at(job, y[i], found->f[i] - step)) /
                            (2 * step);
        const double variance = job->variances[i];
        pulls.values[i] = -variance * (1 - variance * dense_get(precision, i, i)) * skew / 2;
    }
    TRY(linalg_multiply_symmetric(context, 1, pulls, precision, 0, u));
    for (int64_t i = 0; i < n; i++) {
        u.values[i] += job->penalty * found->alpha[i] / 2;
    }
    TRY(linalg_update_triangle(context, 1, u, dense_of(found->alpha, 1, n), -1, precision));
    /* Raising the penalty is lowering K, which is A - D. */
    result->by_log_penalty =
        covariance_freedom(&job->prior) / 2 - dot_product(u.values, found->z, n);
    for (int64_t i = 0; i < n; i++) {
        result->by_log_penalty += dense_get(precision, i, i) * job->variances[i] / 2;
    }
    return MERCER_OK;
}

static mercer_status score_laplace(mercer_context *context, pool *scratch, scoring *job,
                                   bool derivatives, likelihood *result) {
    const loss_function *loss = job->self->loss;
    const int64_t n = job->batch->count;
    double *y = NULL;
    ALLOCATE_RAW(context, scratch, y, 4 * n);
    const mode found = {y + n, y + 2 * n, y + 3 * n};
    bool varies = false;
    for (int64_t i = 0; i < n; i++) {
        y[i] = target_of(job, job->batch->function, i);
        varies |= y[i] != y[0];
    }
    /* Equal targets say nothing of the kernel, and may have no mode. */
    if (!varies || !job->prior.matrix.values) {
        return MERCER_OK;
    }
    const double mean = sum_of(y, n) / (double)n;
    for (int64_t i = 0; i < n; i++) {
        found.f[i] = loss->link ? loss->link((y[i] + mean) / 2) : 2 * atanh(mean);
    }
    TRY(find_mode(context, scratch, job, y, &found));
    result->evidence = -(job->prior.log_determinant + job->prior.intercept * log(job->penalty) +
                         job->penalty * dot_product(found.alpha, found.f, n)) /
                       2;
    for (int64_t i = 0; i < n; i++) {
        result->evidence += log(job->variances[i]) / 2 -
                            weight_of(job, i) * loss->value(&(loss_parameters){0}, y[i], found.f[i]);
    }
    return derivatives && isfinite(result->evidence)
               ? differentiate_mode(context, scratch, job, y, &found, result)
               : MERCER_OK;
}

mercer_status likelihood_find(mercer_context *context, learner *self, const learning_batch *batch,
                              double penalty, dense triangle, bool derivatives,
                              likelihood *result) {
    RECYCLED_SCRATCH(context, scratch);
    scoring job = {self, batch, penalty, .prior = {triangle, .intercept = self->intercept}};
    *result = (likelihood){.evidence = -INFINITY};
    ALLOCATE_RAW(context, scratch, job.variances, batch->count);
    return (self->loss->quadratic ? score_squares : score_laplace)(context, scratch, &job,
                                                                   derivatives, result);
}

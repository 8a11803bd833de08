#include "study/risk/smoother.h"

#include "base/team.h"
#include "linalg/blas.h"

#include <float.h>
#include <math.h>

/* A batch has enough points for BLAS to run at speed, unless they would take more bytes than this.
 */
enum { BATCH_POINTS = 512, BATCH_BYTES = 1 << 25 };
/* The projector is applied in bands of rows. Thin ones skip more of a triangle, but run slower. */
enum { BAND = 128 };

static bool on_features(const smoother *self) {
    return self->directions.right.values != NULL;
}

static double penalty_of(const smoother *self, int64_t lambda) {
    return self->setting->total_weight * self->setting->options.lambdas[lambda];
}

static mercer_status decompose(mercer_context *context, pool *owner, smoother *self) {
    const risk_setting *setting = self->setting;
    const kernel_function *kernel = &self->known.kernel;
    ridge_problem problem = {.gram = self->known.gram,
                             .points = self->sample,
                             .inputs = {&self->known.points, setting->rows, setting->count, 0},
                             .weights = setting->weights};
    /* A penalty of 0 asks for the design matrix. Only a kernel that merely has a map, and a wide
     * one, may do without it when every lambda is positive. */
    if (!kernel_has_map(kernel) && !setting->options.covariance &&
        kernel_dimension(kernel) > setting->count) {
        problem.penalty = INFINITY;
        for (int64_t l = 0; l < setting->options.lambda_count; l++) {
            problem.penalty = fmin(problem.penalty, penalty_of(self, l));
        }
    }
    TRY(spectrum_find(context, owner, &problem, &self->directions));
    const spectrum *found = &self->directions;
    if (!isfinite(dot_product(found->values, found->values, found->vectors.rows))) {
        return FAIL(context, MERCER_ERROR_NUMERIC, "%s overflows on this data", kernel->spec);
    }
    if (setting->options.covariance && !on_features(self)) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "%s has too many features for {covariance}; use {test} or {distribution}",
                    kernel->spec);
    }
    return MERCER_OK;
}

/* With S K S = U' D U, c = U S k(x). With S Z = U' sqrt(D) V, that is sqrt(D) V features(x). The
 * spectrum's own arrays are scaled in place. */
static void make_projector(smoother *self) {
    const spectrum *found = &self->directions;
    const dense rows = self->projector = on_features(self) ? found->right : found->vectors;
    for (int64_t k = 0; k < rows.rows; k++) {
        /* Whatever lambda is, a singular vector that is rounding noise is no part of a fit. */
        const double length = spectrum_gain(found, k, 0) != 0 ? sqrt(fabs(found->values[k])) : 0;
        for (int64_t j = 0; j < rows.columns; j++) {
            rows.values[k * rows.stride + j] *= on_features(self) ? length : found->roots[j];
        }
    }
}

/* U S y, a row for each target. */
static mercer_status project_targets(mercer_context *context, pool *owner, const smoother *self,
                                     dense *along) {
    const spectrum *found = &self->directions;
    const int64_t n = self->setting->count;
    double *scaled = NULL;
    *along = dense_of(NULL, TARGETS, found->vectors.rows);
    ALLOCATE_RAW(context, owner, along->values, TARGETS * along->columns);
    ALLOCATE_RAW(context, owner, scaled, TARGETS * n);
    for (int64_t at = 0; at < TARGETS * n; at++) {
        scaled[at] = self->setting->targets[at] * found->roots[at % n];
    }
    return linalg_multiply(context, 1, dense_of(scaled, TARGETS, n),
                           dense_transpose(found->vectors), 0, *along);
}

/* Writes one lambda's gains, and to `gained` the targets' coordinates times those. */
static void apply_gains(smoother *self, int64_t lambda, dense along, double *gained) {
    const spectrum *found = &self->directions;
    const int64_t count = along.columns;
    double norm = 0;
    double condition = 0;
    for (int64_t k = 0; k < count; k++) {
        const double gain = spectrum_gain(found, k, penalty_of(self, lambda));
        self->squared_gains.values[lambda * count + k] = gain * gain;
        for (int64_t t = 0; t < TARGETS; t++) {
            gained[t * count + k] = gain * along.values[t * count + k];
        }
        norm += found->values[k] * pow(gained[TARGET_LABELS * count + k], 2);
        condition = fmax(condition, fabs(gain) * found->largest);
    }
    self->norms[lambda] = sqrt(norm);
    self->rounding[lambda] = DBL_EPSILON * (on_features(self) ? sqrt(condition) : condition);
}

static mercer_status fit_targets(mercer_context *context, pool *owner, smoother *self) {
    const int64_t lambdas = self->setting->options.lambda_count;
    dense along;
    TRY(project_targets(context, owner, self, &along));
    make_projector(self);
    dense gained = dense_of(NULL, TARGETS * lambdas, along.columns);
    self->squared_gains = dense_of(NULL, lambdas, along.columns);
    self->fits = dense_of(NULL, gained.rows, self->projector.columns);
    ALLOCATE_RAW(context, owner, gained.values, gained.rows * gained.columns);
    ALLOCATE_RAW(context, owner, self->squared_gains.values, lambdas * along.columns);
    ALLOCATE_RAW(context, owner, self->fits.values, self->fits.rows * self->fits.columns);
    ALLOCATE_RAW(context, owner, self->norms, lambdas);
    ALLOCATE_RAW(context, owner, self->rounding, lambdas);
    for (int64_t l = 0; l < lambdas; l++) {
        apply_gains(self, l, along, gained.values + l * TARGETS * along.columns);
    }
    return linalg_multiply(context, 1, gained, self->projector, 0, self->fits);
}

/* For a single lambda, |G P b| = |R b| where G P = Q R, and a triangle costs half as much to apply.
 * Summing the moments E[b b'] would save as much, but would square the condition number. */
static mercer_status triangulate(mercer_context *context, smoother *self) {
    const risk_setting *setting = self->setting;
    const dense rows = self->projector;
    int64_t points = 0; /* at the least: quadrature takes two rules */
    for (int i = 0; i < MIN(2, setting->set_count); i++) {
        points += setting->sets[i].points.rows;
    }
    if (setting->options.lambda_count > 1 || rows.rows / BAND < 2 || points < 4 * rows.columns) {
        return MERCER_OK;
    }
    for (int64_t k = 0; k < rows.rows; k++) {
        const double gain = sqrt(self->squared_gains.values[k]);
        for (int64_t j = 0; j < rows.columns; j++) {
            rows.values[k * rows.stride + j] *= gain;
        }
        self->squared_gains.values[k] = 1;
    }
    self->triangular = true;
    return linalg_triangulate(context, rows);
}

mercer_status smoother_make(mercer_context *context, pool *owner, const risk_setting *setting,
                            const char *spec, smoother *result) {
    *result = (smoother){.setting = setting};
    TRY(space_learn(context, owner, owner, spec, MERCER_SCALE_NONE, setting->data, setting->rows,
                    setting->count, &result->known));
    result->sample = (selection){&result->known.lifted, setting->rows, setting->count, 0};
    TRY(decompose(context, owner, result));
    TRY(fit_targets(context, owner, result));
    return triangulate(context, result);
}

/* Some rows of a matrix, as a matrix. */
static matrix slice(matrix points, int64_t first, int64_t count) {
    points.rows = count;
    points.outside = points.outside ? points.outside + first : NULL;
    if (points.offsets) {
        points.offsets += first;
    } else if (points.singles) {
        points.singles += matrix_start(&points, first);
    } else {
        points.values += matrix_start(&points, first);
    }
    return points;
}

static mercer_status kernel_values(mercer_context *context, const smoother *self,
                                   const matrix *points, double *values) {
    SCRATCH(scratch);
    matrix lifted;
    mercer_status status = kernel_lift(context, scratch, &self->known.kernel, points, &lifted);
    if (status == MERCER_OK) {
        status = gram_block(context, self->known.gram, &self->sample,
                            &(gram_queries){.chosen = select_all(&lifted)}, values, points->rows);
    }
    return status;
}

/* b(x) for some points of the set, a column for each, in `room`. */
static mercer_status find_basis(mercer_context *context, const smoother *self, const test_set *set,
                                int64_t first, int64_t count, double *room, dense *basis) {
    const kernel_function *kernel = &self->known.kernel;
    matrix points = slice(set->points, first, count);
    points.rows_before = first;
    if (!on_features(self)) {
        *basis = dense_of(room, self->fits.columns, count);
        TRY(kernel_check_domain(context, kernel, &points));
        return kernel_values(context, self, &points, room);
    }
    *basis = dense_transpose(dense_of(room, count, self->fits.columns));
    return set->of_features ? kernel_transform(context, kernel, count, points.values, room)
                            : kernel_features(context, kernel,
                                              &(selection){&set->points, NULL, count, first}, room);
}

typedef struct projection {
    const smoother *fitted;
    dense basis, squares; /* of the coordinates c */
} projection;

static void project_band(void *argument, int64_t piece) {
    const projection *job = argument;
    const dense all = job->fitted->projector;
    const int64_t points = job->basis.columns;
    const int64_t first = piece * BAND;
    const int64_t rows = MIN(BAND, all.rows - first);
    const int64_t zeros = job->fitted->triangular ? first : 0;
    const int64_t width = all.columns - zeros;
    const dense band = dense_part(job->squares, first, 0, rows, points);
    blas_multiply(1, dense_part(all, first, zeros, rows, width),
                  dense_part(job->basis, zeros, 0, width, points), 0, band);
#pragma omp simd
    for (int64_t at = 0; at < rows * points; at++) {
        band.values[at] *= band.values[at];
    }
}

static mercer_status find_spreads(mercer_context *context, const smoother *self, dense basis,
                                  double *room, dense spreads) {
    const int64_t rows = self->projector.rows;
    projection job = {self, basis, dense_of(room, rows, basis.columns)};
    TRY(team_for(context, round_up(rows, BAND) / BAND, project_band, &job));
    return linalg_multiply(context, 1, self->squared_gains, job.squares, 0, spreads);
}

mercer_status smoother_stream(mercer_context *context, const smoother *self, const test_set *set,
                              batch_visitor visit, void *user) {
    SCRATCH(scratch);
    const int64_t total = set->points.rows;
    const int64_t lambdas = self->squared_gains.rows;
    const int64_t numbers = self->fits.columns + self->projector.rows + (TARGETS + 1) * lambdas;
    const int64_t bytes = MIN(BATCH_BYTES, context->options.memory / 4);
    const int64_t fitting =
        bytes / 8 / (numbers + self->known.kernel.lifted * !set->points.offsets);
    const int64_t batch = MIN(MAX(1, MIN(BATCH_POINTS, fitting)), total);
    double *room = NULL;
    ALLOCATE_RAW(context, scratch, room, batch * numbers);
    for (int64_t first = 0; first < total; first += batch) {
        const int64_t count = MIN(batch, total - first);
        const dense fits = dense_of(room + batch * self->fits.columns, TARGETS * lambdas, count);
        const dense spreads = dense_of(fits.values + batch * fits.rows, lambdas, count);
        dense basis;
        TRY(find_basis(context, self, set, first, count, room, &basis));
        TRY(linalg_multiply(context, 1, self->fits, basis, 0, fits));
        if (set->weights) {
            TRY(find_spreads(context, self, basis, spreads.values + batch * lambdas, spreads));
            TRY(context_progress(context, (double)(first + count) / (double)total));
        }
        visit(user, first, fits, spreads);
    }
    return MERCER_OK;
}

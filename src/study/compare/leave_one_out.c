/* Leave-one-out predictions of a squared-loss fit at every penalty n lambda, without refitting. A
 * row of weight w counts as the mean of w noisy copies, and is left out whole.
 *
 * With S the roots of the weights and p the penalty, the coefficients are S G S y, where
 *
 *     G = A + N / p,    A = sum_k u_k u_k' / (s_k + p)
 *
 * over the kept directions u_k, and N projects onto the rest of the space. Fitted without row i,
 * the residual there is (G S y)_i / (S_i G_ii). The ratio holds in the limit p = 0, where N decides
 * it unless the row is one that the fit must interpolate. Then N_ii = 0, and A decides. */
#include "solver/direct/factor.h"
#include "solver/direct/smoother.h"
#include "study/compare/comparison.h"

#include <math.h>
#include <string.h>

/* An eigendecomposition of this many rows takes a fraction of a second. */
enum { FEW_ROWS = 1000, BATCH = 256 };
/* Below this, 1 - leverage is rounding error in N_ii. */
static const double NO_RESIDUAL = 1e-11;
/* A penalty this many times the cutoff would suppress the directions that were cut anyway. */
static const double SWAMPING = 100;

struct ridge_path {
    const mercer_comparison *study;
    const fit_job *job;
    ridge_problem problem;
    spectrum directions;
    double total_weight;
    bool deficient; /* whether directions were cut */

    /* Without test data, a row for each function: y; its coordinates u_k' S y; and N S y. */
    dense targets, coordinates, unreached;
    double *null_diagonal; /* of N */

    /* With test data: by direction, the mean square of its rows' coordinates. */
    smoother linear;
    dense test_energy;
};

static bool is_kept(const ridge_path *path, int64_t k) {
    return spectrum_gain(&path->directions, k, 0) != 0;
}

static double gain(const ridge_path *path, int64_t k, double penalty) {
    return is_kept(path, k) ? spectrum_gain(&path->directions, k, penalty) : 0;
}

static const double *row_of(dense table, int64_t row) {
    return table.values + row * table.stride;
}

/* Leaves the centred targets in `unreached`. */
static mercer_status set_targets(mercer_context *context, pool *owner, ridge_path *path) {
    const fit_job *job = path->job;
    const int64_t n = job->count;
    const int64_t count = model_function_count(&job->base);
    class_pair *pairs = NULL;
    TRY(model_class_pairs(context, owner, &job->base, &pairs));
    TRY(dense_zeros(context, owner, count, n, &path->targets));
    TRY(dense_zeros(context, owner, count, n, &path->unreached));
    for (int64_t f = 0; f < count; f++) {
        double *target = path->targets.values + f * n;
        for (int64_t i = 0; i < n; i++) {
            const int64_t row = job->rows[i];
            target[i] = job->codes ? (job->codes[row] == pairs[f].positive ? 1 : -1)
                                   : data_target(job->data, row, f);
        }
        const double mean =
            path->problem.intercept ? ridge_weighted_mean(&path->problem, target) : 0;
        for (int64_t i = 0; i < n; i++) {
            path->unreached.values[f * n + i] = target[i] - mean;
        }
    }
    return MERCER_OK;
}

/* Splits the scaled targets, and each axis, between the kept directions and the rest. */
static mercer_status split_targets(mercer_context *context, pool *owner, ridge_path *path,
                                   int64_t rank) {
    const dense vectors = path->directions.vectors;
    const int64_t n = vectors.columns;
    TRY(set_targets(context, owner, path));
    const int64_t count = path->targets.rows;
    ALLOCATE(context, owner, path->null_diagonal, n);
    TRY(factor_project(context, owner, &path->directions, path->unreached, &path->coordinates));
    if (rank == path->directions.dimension) {
        memset(path->unreached.values, 0, (size_t)(count * n) * sizeof(double));
        return MERCER_OK;
    }
    for (int64_t at = 0; at < count * vectors.rows; at++) {
        path->coordinates.values[at] *= is_kept(path, at % vectors.rows);
    }
    for (int64_t i = 0; i < n; i++) {
        path->null_diagonal[i] =
            1 - path->problem.intercept * path->problem.weights[i] / path->total_weight;
    }
    for (int64_t k = 0; k < vectors.rows; k++) {
        const double *u = row_of(vectors, k);
        const double kept = is_kept(path, k);
        for (int64_t i = 0; i < n; i++) {
            path->null_diagonal[i] -= kept * u[i] * u[i];
        }
    }
    return linalg_multiply(context, -1, path->coordinates, vectors, 1, path->unreached);
}

static mercer_status project_test(mercer_context *context, pool *owner, ridge_path *path,
                                  const selection *points, const selection *lifted) {
    double *weights = NULL;
    ALLOCATE_RAW(context, owner, weights, points->count);
    for (int64_t i = 0; i < points->count; i++) {
        weights[i] = data_weight(path->study->held_out.scored_data, selected_row(points, i));
    }
    const double total = sum_of(weights, points->count);
    TRY(smoother_open(context, owner, &path->problem, &path->directions, &path->linear));
    TRY(dense_zeros(context, owner, path->directions.vectors.rows, 1, &path->test_energy));
    for (int64_t first = 0; first < points->count; first += BATCH) {
        RECYCLED_SCRATCH(context, scratch);
        const selection batch = select_part(points, first, MIN(BATCH, points->count - first));
        const selection lifted_batch = select_part(lifted, first, batch.count);
        dense basis;
        dense squares;
        TRY(smoother_basis(context, scratch, &path->linear, &batch, &lifted_batch, &basis));
        TRY(smoother_project(context, scratch, &path->linear, basis, true, &squares));
        TRY(linalg_multiply(context, 1 / total, squares, dense_of(weights + first, batch.count, 1),
                            1, path->test_energy));
    }
    return MERCER_OK;
}

mercer_status ridge_path_open(mercer_context *context, pool *owner, const mercer_comparison *study,
                              const fit_job *job, double penalty, bool needed,
                              const selection *points, const selection *lifted,
                              ridge_path **result) {
    const space *known = job->kernel_space;
    double *weights = NULL;
    ALLOCATE_RAW(context, owner, weights, job->count);
    for (int64_t i = 0; i < job->count; i++) {
        weights[i] = job->weights[job->rows[i]];
    }
    const ridge_problem problem = {.gram = known->gram,
                                   .points = {&known->lifted, job->rows, job->count, 0},
                                   .inputs = {&known->points, job->rows, job->count, 0},
                                   .weights = weights,
                                   .penalty = penalty,
                                   .intercept = job->base.chosen.intercept,
                                   .on_features =
                                       choose_features(context, known->gram, job->count, penalty)};
    *result = NULL;
    if (!needed && job->count > FEW_ROWS && penalty > 0 && !problem.on_features) {
        return MERCER_OK;
    }
    ALLOCATE_RAW(context, owner, *result, 1);
    ridge_path *path = *result;
    *path = (ridge_path){study, job, problem, .total_weight = sum_of(weights, job->count)};
    TRY(spectrum_find(context, owner, &problem, &path->directions));
    if (path->directions.out_of_time) {
        return FAIL(context, MERCER_ERROR_INPUT, "the time limit ran out ({time_limit})");
    }
    double condition = 0;
    const int64_t rank = spectrum_rank(&path->directions, &condition);
    /* An intercept may rightly take the place of a constant feature. */
    const int64_t features = path->directions.right.columns;
    path->deficient = rank < MIN(path->directions.dimension,
                                 features ? features - problem.intercept : job->count);
    return study->held_out.kind == SPLIT_TEST ? project_test(context, owner, path, points, lifted)
                                              : split_targets(context, owner, path, rank);
}

/* The diagonals of A and of its square, as the first two rows, then A S y for each function. */
static mercer_status apply_kept(mercer_context *context, pool *scratch, const ridge_path *path,
                                double penalty, dense *result) {
    const dense vectors = path->directions.vectors;
    const int64_t n = vectors.columns;
    const int64_t count = path->targets.rows;
    dense scaled;
    TRY(dense_zeros(context, scratch, count, vectors.rows, &scaled));
    TRY(dense_zeros(context, scratch, count + 2, n, result));
    for (int64_t k = 0; k < vectors.rows; k++) {
        const double g = gain(path, k, penalty);
        const double *u = row_of(vectors, k);
        for (int64_t i = 0; i < n; i++) {
            result->values[i] += g * u[i] * u[i];
            result->values[n + i] += g * g * u[i] * u[i];
        }
        for (int64_t f = 0; f < count; f++) {
            scaled.values[f * vectors.rows + k] = g * row_of(path->coordinates, f)[k];
        }
    }
    return linalg_multiply(context, 1, scaled, vectors, 0, dense_part(*result, 2, 0, count, n));
}

/* Each function at each of the job's rows, fitted without that row, row after row; and the mean
 * variance of those values for unit noise. */
static mercer_status leave_out(mercer_context *context, pool *scratch, const ridge_path *path,
                               double penalty, double *functions, double *noise_gain) {
    const int64_t count = path->targets.rows;
    dense kept;
    TRY(apply_kept(context, scratch, path, penalty, &kept));
    *noise_gain = 0;
    for (int64_t i = 0; i < path->targets.columns; i++) {
        /* G is needed only up to a factor: as p G = N + p A, or as A alone. */
        const double null_entry = path->null_diagonal[i];
        const bool has_null = fabs(null_entry + penalty * row_of(kept, 0)[i]) > NO_RESIDUAL;
        const double of_null = has_null;
        const double of_kept = has_null ? penalty : 1;
        const double diagonal = of_null * null_entry + of_kept * row_of(kept, 0)[i];
        for (int64_t f = 0; f < count; f++) {
            const double coefficient =
                of_null * row_of(path->unreached, f)[i] + of_kept * row_of(kept, 2 + f)[i];
            functions[i * count + f] =
                row_of(path->targets, f)[i] - coefficient / (diagonal * path->directions.roots[i]);
        }
        /* The other rows enter by -G_ij / G_ii, so their squares sum to (G G)_ii / G_ii^2 - 1. */
        const double squares = of_null * null_entry + of_kept * of_kept * row_of(kept, 1)[i];
        *noise_gain += fmax(squares / (diagonal * diagonal) - 1, 0) / path->total_weight;
    }
    return MERCER_OK;
}

/* The mean variance of f(x) over the test rows, for unit noise. The intercept adds the variance of
 * the targets' mean, which is orthogonal to every direction. */
static double test_noise_gain(const ridge_path *path, double penalty) {
    double sum = path->problem.intercept / path->total_weight;
    for (int64_t k = 0; k < path->test_energy.rows; k++) {
        const double g = is_kept(path, k) ? smoother_gain(&path->linear, k, penalty) : 0;
        sum += path->test_energy.values[k] * g * g;
    }
    return sum;
}

mercer_status ridge_path_read(mercer_context *context, const ridge_path *path, double penalty,
                              bool scores, candidate *entry) {
    const mercer_comparison *study = path->study;
    const fit_job *job = path->job;
    entry->truncated = path->deficient && penalty <= SWAMPING * path->directions.cutoff;
    /* The trace of the matrix that takes targets to fitted values. */
    entry->degrees_of_freedom = path->problem.intercept;
    for (int64_t k = 0; k < path->directions.vectors.rows; k++) {
        entry->degrees_of_freedom += path->directions.values[k] * gain(path, k, penalty);
    }
    if (study->held_out.kind == SPLIT_TEST) {
        entry->noise_gain = test_noise_gain(path, penalty);
        return MERCER_OK;
    }
    SCRATCH(scratch);
    double *functions = NULL;
    ALLOCATE_RAW(context, scratch, functions, job->count * path->targets.rows);
    TRY(leave_out(context, scratch, path, penalty, functions, &entry->noise_gain));
    if (!scores) {
        return MERCER_OK;
    }
    mercer_model rule = job->base;
    rule.coefficients.functions = path->targets.rows;
    predictions made;
    TRY(predictions_open(context, scratch, study, &rule, job->rows, job->count, &made));
    TRY(predictions_write(context, study, &made, &rule, functions, 0, made.count));
    return predictions_score(context, study, &made, 0, entry);
}

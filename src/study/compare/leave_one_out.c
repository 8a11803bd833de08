/* With S the roots of the weights and p the penalty, the coefficients are S G S y, where
 *
 *     G = A + N / p,    A = sum_k u_k u_k' / (s_k + p)
 *
 * over the kept directions u_k, and N projects onto the rest of the space. Fitted without row i,
 * the residual there is (G S y)_i / (S_i G_ii). The ratio holds in the limit p = 0, where N decides
 * it unless the row is one that the fit must interpolate. Then N_ii = 0, and A decides. */
#include "study/compare/leave_one_out.h"

#include <math.h>
#include <string.h>

/* An eigendecomposition of this many rows takes a fraction of a second. */
enum { FEW_ROWS = 1000, BATCH = 256 };
/* Below this, 1 - leverage is rounding error in N_ii. */
static const double NO_RESIDUAL = 1e-11;
/* A penalty this many times the cutoff would suppress the directions that were cut anyway. */
static const double SWAMPING = 100;

static ridge_problem pose(const fit_job *job, const double *weights, double penalty) {
    const space *known = job->kernel_space;
    return (ridge_problem){.gram = known->gram,
                           .points = {&known->lifted, job->rows, job->count, 0},
                           .inputs = {&known->points, job->rows, job->count, 0},
                           .weights = weights,
                           .penalty = penalty,
                           .intercept = job->base.chosen.intercept};
}

bool smoother_is_cheap(const mercer_context *context, const fit_job *job, double penalty) {
    const ridge_problem problem = pose(job, NULL, penalty);
    return job->count <= FEW_ROWS || penalty == 0 || spectrum_prefers_features(context, &problem);
}

static bool is_kept(const smoother *linear, int64_t k) {
    return spectrum_gain(&linear->directions, k, 0) != 0;
}

static double gain(const smoother *linear, int64_t k, double penalty) {
    return is_kept(linear, k) ? spectrum_gain(&linear->directions, k, penalty) : 0;
}

static const double *row_of(dense table, int64_t row) {
    return table.values + row * table.stride;
}

static mercer_status make_table(mercer_context *context, pool *owner, int64_t rows, int64_t columns,
                                dense *table) {
    *table = dense_of(NULL, rows, columns);
    ALLOCATE(context, owner, table->values, checked_product(rows, columns));
    return MERCER_OK;
}

static mercer_status set_targets(mercer_context *context, pool *owner, smoother *linear) {
    const fit_job *job = linear->job;
    const int64_t n = job->count;
    const int64_t count = model_function_count(&job->base);
    class_pair *pairs = NULL;
    TRY(model_class_pairs(context, owner, &job->base, &pairs));
    TRY(make_table(context, owner, count, n, &linear->targets));
    TRY(make_table(context, owner, count, n, &linear->unreached));
    for (int64_t f = 0; f < count; f++) {
        double *target = linear->targets.values + f * n;
        for (int64_t i = 0; i < n; i++) {
            const int64_t row = job->rows[i];
            target[i] = job->codes ? (job->codes[row] == pairs[f].positive ? 1 : -1)
                                   : data_target(job->data, row, f);
        }
        const double mean =
            linear->problem.intercept ? ridge_weighted_mean(&linear->problem, target) : 0;
        for (int64_t i = 0; i < n; i++) {
            linear->unreached.values[f * n + i] = (target[i] - mean) * linear->directions.roots[i];
        }
    }
    return MERCER_OK;
}

/* Splits the scaled targets, and each axis, between the kept directions and the rest. */
static mercer_status project(mercer_context *context, pool *owner, smoother *linear, int64_t rank) {
    const dense vectors = linear->directions.vectors;
    const int64_t n = vectors.columns;
    const int64_t count = linear->targets.rows;
    TRY(make_table(context, owner, count, vectors.rows, &linear->coordinates));
    ALLOCATE(context, owner, linear->null_diagonal, n);
    TRY(linalg_multiply(context, 1, linear->unreached, dense_transpose(vectors), 0,
                        linear->coordinates));
    if (rank == linear->directions.dimension) {
        memset(linear->unreached.values, 0, (size_t)(count * n) * sizeof(double));
        return MERCER_OK;
    }
    for (int64_t at = 0; at < count * vectors.rows; at++) {
        linear->coordinates.values[at] *= is_kept(linear, at % vectors.rows);
    }
    for (int64_t i = 0; i < n; i++) {
        linear->null_diagonal[i] =
            1 - linear->problem.intercept * linear->problem.weights[i] / linear->total_weight;
    }
    for (int64_t k = 0; k < vectors.rows; k++) {
        const double *u = row_of(vectors, k);
        const double kept = is_kept(linear, k);
        for (int64_t i = 0; i < n; i++) {
            linear->null_diagonal[i] -= kept * u[i] * u[i];
        }
    }
    return linalg_multiply(context, -1, linear->coordinates, vectors, 1, linear->unreached);
}

mercer_status smoother_open(mercer_context *context, pool *owner, const fit_job *job,
                            double penalty, smoother *result) {
    double *weights = NULL;
    ALLOCATE_RAW(context, owner, weights, job->count);
    *result = (smoother){.job = job, .problem = pose(job, weights, penalty)};
    for (int64_t i = 0; i < job->count; i++) {
        weights[i] = job->weights[job->rows[i]];
        result->total_weight += weights[i];
    }
    TRY(spectrum_find(context, owner, &result->problem, &result->directions));
    if (result->directions.out_of_time) {
        return FAIL(context, MERCER_ERROR_INPUT, "the time limit ran out ({time_limit})");
    }
    double condition = 0;
    const int64_t rank = spectrum_rank(&result->directions, &condition);
    /* An intercept may rightly take the place of a constant feature. */
    const int64_t features = result->directions.right.columns;
    result->deficient = rank < MIN(result->directions.dimension,
                                   features ? features - result->problem.intercept : job->count);
    TRY(set_targets(context, owner, result));
    return project(context, owner, result, rank);
}

bool smoother_is_truncated(const smoother *linear, double penalty) {
    return linear->deficient && penalty <= SWAMPING * linear->directions.cutoff;
}

double smoother_degrees_of_freedom(const smoother *linear, double penalty) {
    double trace = linear->problem.intercept;
    for (int64_t k = 0; k < linear->directions.vectors.rows; k++) {
        trace += linear->directions.values[k] * gain(linear, k, penalty);
    }
    return trace;
}

/* The diagonals of A and of its square, as the first two rows, then A S y for each function. */
static mercer_status apply_kept(mercer_context *context, pool *scratch, const smoother *linear,
                                double penalty, dense *result) {
    const dense vectors = linear->directions.vectors;
    const int64_t n = vectors.columns;
    const int64_t count = linear->targets.rows;
    dense scaled;
    TRY(make_table(context, scratch, count, vectors.rows, &scaled));
    TRY(make_table(context, scratch, count + 2, n, result));
    for (int64_t k = 0; k < vectors.rows; k++) {
        const double g = gain(linear, k, penalty);
        const double *u = row_of(vectors, k);
        for (int64_t i = 0; i < n; i++) {
            result->values[i] += g * u[i] * u[i];
            result->values[n + i] += g * g * u[i] * u[i];
        }
        for (int64_t f = 0; f < count; f++) {
            scaled.values[f * vectors.rows + k] = g * row_of(linear->coordinates, f)[k];
        }
    }
    return linalg_multiply(context, 1, scaled, vectors, 0, dense_part(*result, 2, 0, count, n));
}

mercer_status smoother_leave_out(mercer_context *context, pool *scratch, const smoother *linear,
                                 double penalty, double *functions, double *noise_gain) {
    const int64_t count = linear->targets.rows;
    dense kept;
    TRY(apply_kept(context, scratch, linear, penalty, &kept));
    *noise_gain = 0;
    for (int64_t i = 0; i < linear->targets.columns; i++) {
        /* G is needed only up to a factor: as p G = N + p A, or as A alone. */
        const double null_entry = linear->null_diagonal[i];
        const bool has_null = fabs(null_entry + penalty * row_of(kept, 0)[i]) > NO_RESIDUAL;
        const double of_null = has_null;
        const double of_kept = has_null ? penalty : 1;
        const double diagonal = of_null * null_entry + of_kept * row_of(kept, 0)[i];
        for (int64_t f = 0; f < count; f++) {
            const double coefficient =
                of_null * row_of(linear->unreached, f)[i] + of_kept * row_of(kept, 2 + f)[i];
            functions[i * count + f] = row_of(linear->targets, f)[i] -
                                       coefficient / (diagonal * linear->directions.roots[i]);
        }
        /* The other rows enter by -G_ij / G_ii, so their squares sum to (G G)_ii / G_ii^2 - 1. */
        const double squares = of_null * null_entry + of_kept * of_kept * row_of(kept, 1)[i];
        *noise_gain += fmax(squares / (diagonal * diagonal) - 1, 0) / linear->total_weight;
    }
    return MERCER_OK;
}

/* A query is described by its features where the spectrum has right vectors, which keeps twice the
 * digits, and otherwise by its kernel values against the job's rows. */
static mercer_status describe(mercer_context *context, const smoother *linear,
                              const selection *points, const selection *lifted, dense rows) {
    const ridge_problem *problem = &linear->problem;
    if (linear->directions.right.values) {
        return kernel_features(context, gram_kernel(problem->gram), points, rows.values);
    }
    return gram_block(context, problem->gram, &problem->points, &(gram_queries){.chosen = *lifted},
                      rows.values, points->count);
}

static dense description_of(const smoother *linear, double *values, int64_t count) {
    const dense right = linear->directions.right;
    return right.values ? dense_of(values, count, right.columns)
                        : dense_transpose(dense_of(values, linear->job->count, count));
}

/* Adds up, by direction, the weighted coordinates of some rows: u_k' S k(x), less `centre`, and
 * squared, or with no `centre` as they are. */
static mercer_status sum_coordinates(mercer_context *context, pool *scratch, const smoother *linear,
                                     const selection sides[2], const double *weights,
                                     const double *centre, double *sums) {
    const spectrum *directions = &linear->directions;
    const dense basis = directions->right.values ? directions->right : directions->vectors;
    double *buffer = NULL;
    double *along = NULL;
    ALLOCATE_RAW(context, scratch, buffer, BATCH * basis.columns);
    ALLOCATE_RAW(context, scratch, along, BATCH * basis.rows);
    for (int64_t first = 0; first < sides->count; first += BATCH) {
        const int64_t size = MIN(BATCH, sides->count - first);
        const selection points = select_part(&sides[0], first, size);
        const selection lifted = select_part(&sides[1], first, size);
        const dense rows = description_of(linear, buffer, size);
        TRY(describe(context, linear, &points, &lifted, rows));
        for (int64_t at = 0; !directions->right.values && at < size * basis.columns; at++) {
            buffer[at] *= directions->roots[at / size];
        }
        TRY(linalg_multiply(context, 1, rows, dense_transpose(basis), 0,
                            dense_of(along, size, basis.rows)));
        for (int64_t at = 0; at < size * basis.rows; at++) {
            const int64_t k = at % basis.rows;
            const double part = centre ? pow(along[at] - centre[k], 2) : along[at];
            sums[k] += weights[first + at / basis.rows] * part;
        }
    }
    return MERCER_OK;
}

mercer_status smoother_set_test(mercer_context *context, pool *owner, smoother *linear,
                                const mercer_data *test, const selection *points,
                                const selection *lifted) {
    const ridge_problem *problem = &linear->problem;
    const spectrum *directions = &linear->directions;
    double *centre = NULL;
    double *weights = NULL;
    ALLOCATE(context, owner, centre, directions->vectors.rows);
    ALLOCATE(context, owner, linear->test_energy, directions->vectors.rows);
    ALLOCATE_RAW(context, owner, weights, points->count);
    double total = 0;
    for (int64_t i = 0; i < points->count; i++) {
        weights[i] = data_weight(test, selected_row(points, i));
        total += weights[i];
    }
    if (problem->intercept) {
        TRY(sum_coordinates(context, owner, linear, (selection[]){problem->inputs, problem->points},
                            problem->weights, NULL, centre));
    }
    for (int64_t k = 0; k < directions->vectors.rows; k++) {
        centre[k] /= linear->total_weight;
    }
    TRY(sum_coordinates(context, owner, linear, (selection[]){*points, *lifted}, weights, centre,
                        linear->test_energy));
    for (int64_t k = 0; k < directions->vectors.rows; k++) {
        linear->test_energy[k] *= (directions->right.values ? directions->values[k] : 1) / total;
    }
    return MERCER_OK;
}

/* The intercept adds the variance of the targets' mean, which is orthogonal to every direction. */
double smoother_test_gain(const smoother *linear, double penalty) {
    double sum = linear->problem.intercept / linear->total_weight;
    for (int64_t k = 0; k < linear->directions.vectors.rows; k++) {
        sum += linear->test_energy[k] * pow(gain(linear, k, penalty), 2);
    }
    return sum;
}

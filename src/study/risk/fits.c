#include "study/risk/fits.h"

#include "solver/direct/factor.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A batch has enough points for BLAS to run at speed, unless they would take too many bytes. */
enum { BATCH_POINTS = 512, BATCH_BYTES = 1 << 25 };

static bool is_finite_row(const matrix *values, int64_t row) {
    bool finite = true;
    for (int64_t at = matrix_start(values, row); at < matrix_end(values, row); at++) {
        finite &= isfinite(values->values[at]) != 0;
    }
    return finite;
}

static mercer_status open_callback(mercer_context *context, pool *owner, kernel_fits *fits,
                                   const selection *sample) {
    const risk_kernel *kernel = fits->kernel;
    matrix values;
    TRY(kernel->callback.map ? MERCER_OK : callback_inputs(context, owner, sample, &fits->inputs));
    TRY(callback_apply(context, owner, kernel, &fits->inputs, sample, &values));
    for (int64_t i = 0; i < values.rows; i++) {
        if (!is_finite_row(&values, i)) {
            return risk_not_finite(context, fits->setting, kernel->name, false,
                                   selected_row(sample, i));
        }
    }
    const mercer_data data = {.rows = values.rows,
                              .columns = values.columns,
                              .values = values.values,
                              .row_stride = values.columns,
                              .column_stride = 1};
    /* Its messages would speak of a precomputed kernel, and come again for every sample. */
    mercer_context quiet = context_worker(context);
    context_mute(&quiet);
    const mercer_status status = context_join(
        context, &quiet,
        space_learn(&quiet, owner, owner, kernel->callback.map ? "linear" : "precomputed",
                    MERCER_SCALE_NONE, &data, NULL, 0, &fits->known));
    return status == MERCER_ERROR_INPUT
               ? FAIL(context, status, "%.200s: %s", kernel->name, quiet.error)
               : status;
}

/* Of a sample that is only some of the rows, just those are lifted. `rows` then becomes NULL. */
static mercer_status open_spec(mercer_context *context, pool *owner, kernel_fits *fits,
                               const int64_t **rows) {
    const risk_setting *setting = fits->setting;
    space *known = &fits->known;
    const int64_t n = fits->sample.count;
    known->points = setting->first.points;
    TRY(risk_resolve(context, owner, setting, fits->kernel->name, &known->kernel));
    TRY(kernel_check_domain(context, &known->kernel, &known->points));
    if (n < setting->count && !kernel_is_precomputed(&known->kernel)) {
        TRY(matrix_gather(context, owner, &(selection){&setting->first.points, *rows, n, 0},
                          &known->points));
        *rows = NULL;
    }
    const mercer_status status =
        kernel_lift(context, owner, &known->kernel, &known->points, &known->lifted);
    if (status == MERCER_ERROR_NUMERIC && !*rows) { /* its message would misnumber the row */
        return FAIL(context, status, "%s overflows on this data", fits->kernel->name);
    }
    TRY(status);
    return gram_open(context, owner, &known->kernel, &(selection){&known->lifted, *rows, n, 0},
                     &known->gram);
}

/* Fills in `known`, and poses the problem on the sample's points in it. */
static mercer_status open_space(mercer_context *context, pool *owner, kernel_fits *fits) {
    const risk_setting *setting = fits->setting;
    const space *known = &fits->known;
    const int64_t n = fits->sample.count;
    const int64_t *rows = setting->rows + fits->sample.first;
    if (has_callback(fits->kernel)) {
        TRY(open_callback(context, owner, fits, &(selection){&setting->first.points, rows, n, 0}));
        rows = NULL;
    } else {
        TRY(open_spec(context, owner, fits, &rows));
    }
    fits->problem = (ridge_problem){.gram = known->gram,
                                    .points = {&known->lifted, rows, n, 0},
                                    .inputs = {&known->points, rows, n, 0},
                                    .weights = setting->weights + fits->sample.first};
    fits->total_weight = sum_of(fits->problem.weights, n);
    return MERCER_OK;
}

static double penalty_of(const kernel_fits *fits, int64_t lambda) {
    return fits->total_weight * fits->setting->options.lambdas[lambda];
}

static mercer_status decompose(mercer_context *context, pool *owner, kernel_fits *fits) {
    const risk_setting *setting = fits->setting;
    const kernel_function *kernel = &fits->known.kernel;
    ridge_problem *problem = &fits->problem;
    /* A penalty of 0 asks for the design matrix. Only a kernel that merely has a map, and a wide
     * one, may do without it when every lambda is positive. */
    if (!kernel_has_map(kernel) && !setting->options.covariance &&
        kernel_dimension(kernel) > fits->sample.count) {
        problem->penalty = INFINITY;
        for (int64_t l = 0; l < setting->options.lambda_count; l++) {
            problem->penalty = fmin(problem->penalty, penalty_of(fits, l));
        }
    }
    problem->on_features =
        choose_features(context, problem->gram, fits->sample.count, problem->penalty);
    spectrum *found = &fits->directions;
    TRY(spectrum_find(context, owner, problem, found));
    if (!isfinite(dot_product(found->values, found->values, found->vectors.rows))) {
        return FAIL(context, MERCER_ERROR_NUMERIC, "%s overflows on this data", fits->kernel->name);
    }
    if (setting->options.covariance && !found->right.values) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "%s has too many features for {covariance}; use {test} or {distribution}",
                    fits->kernel->name);
    }
    return smoother_open(context, owner, problem, found, &fits->linear);
}

/* The figures that need no test points. `labels` are the labels' coordinates in the spectrum. */
static void describe_fit(const kernel_fits *fits, const double *labels, double penalty,
                         risk_entry *entry) {
    const spectrum *found = &fits->directions;
    double norm = 0;
    double condition = 0;
    for (int64_t k = 0; k < found->vectors.rows; k++) {
        const double gain = spectrum_gain(found, k, penalty);
        norm += found->values[k] * pow(gain * labels[k], 2);
        condition = fmax(condition, fabs(gain) * found->largest);
        entry->figures.truncated |= gain == 0;
    }
    entry->rounding = DBL_EPSILON * (fits->linear.on_features ? sqrt(condition) : condition);
    entry->figures.norm = fits->setting->has_labels ? sqrt(norm) : NAN;
    entry->figures.rank = spectrum_rank(found, &condition);
}

/* Replaces coefficients on the sample's kernel values by the weights on the features. */
static mercer_status sum_features(mercer_context *context, pool *owner, const kernel_fits *fits,
                                  dense *weights) {
    const dense coefficients = *weights;
    const int64_t p = fits->kernel->features;
    dense features;
    TRY(dense_zeros(context, owner, 1, p, weights));
    TRY(dense_allocate(context, owner, 1, p, false, &features));
    for (int64_t i = 0; i < coefficients.columns; i++) {
        const selection row = select_part(&fits->problem.inputs, i, 1);
        TRY(kernel_features(context, &fits->known.kernel, &row, features.values));
        TRY(linalg_multiply(context, fits->directions.roots[i],
                            dense_part(coefficients, 0, i, 1, 1), features, 1, *weights));
    }
    return MERCER_OK;
}

/* Beta less the weights of the minimum-norm fit to the truth, whose coordinates in the spectrum are
 * `truth`. */
static mercer_status find_unseen(mercer_context *context, const kernel_fits *fits,
                                 const double *truth) {
    SCRATCH(scratch);
    const mercer_risk_options *options = &fits->setting->options;
    const dense projector = fits->linear.projector;
    dense gained;
    dense weights;
    TRY(dense_zeros(context, scratch, 1, projector.rows, &gained));
    TRY(dense_zeros(context, scratch, 1, projector.columns, &weights));
    for (int64_t k = 0; k < projector.rows; k++) {
        gained.values[k] = smoother_gain(&fits->linear, k, 0) * truth[k];
    }
    TRY(linalg_multiply(context, 1, gained, projector, 0, weights));
    TRY(fits->linear.on_features ? MERCER_OK : sum_features(context, scratch, fits, &weights));
    const double *seen = NULL;
    TRY(kernel_base_weights(context, scratch, &fits->known.kernel, weights.values, &seen));
    for (int64_t j = 0; j < options->beta_count; j++) {
        fits->entries->unseen_beta[j] = options->beta[j] - seen[j];
    }
    return MERCER_OK;
}

static mercer_status fit_targets(mercer_context *context, pool *owner, kernel_fits *fits) {
    const risk_setting *setting = fits->setting;
    const int64_t lambdas = setting->options.lambda_count;
    const dense projector = fits->linear.projector;
    dense targets;
    dense along;
    dense gained;
    TRY(dense_zeros(context, owner, TARGETS, fits->sample.count, &targets));
    dense_copy(dense_part(dense_of(setting->targets, TARGETS, setting->count), 0,
                          fits->sample.first, TARGETS, fits->sample.count),
               targets);
    TRY(factor_project(context, owner, &fits->directions, targets, &along));
    TRY(dense_zeros(context, owner, TARGETS * lambdas, projector.rows, &gained));
    TRY(dense_zeros(context, owner, lambdas, projector.rows, &fits->squared_gains));
    TRY(dense_zeros(context, owner, gained.rows, projector.columns, &fits->coefficients));
    for (int64_t l = 0; l < lambdas; l++) {
        const double penalty = penalty_of(fits, l);
        describe_fit(fits, along.values + TARGET_LABELS * along.stride, penalty, &fits->entries[l]);
        for (int64_t k = 0; k < projector.rows; k++) {
            const double gain = smoother_gain(&fits->linear, k, penalty);
            dense_set(fits->squared_gains, l, k, gain * gain);
            for (int64_t t = 0; t < TARGETS; t++) {
                dense_set(gained, l * TARGETS + t, k, gain * dense_get(along, t, k));
            }
        }
    }
    TRY(linalg_multiply(context, 1, gained, projector, 0, fits->coefficients));
    if (!fits->linear.on_features) {
        dense_scale_rows(dense_transpose(fits->coefficients), fits->directions.roots);
    }
    return fits->entries->unseen_beta
               ? find_unseen(context, fits, along.values + TARGET_TRUTH * along.stride)
               : MERCER_OK;
}

mercer_status fits_find(mercer_context *context, pool *owner, kernel_fits *fits) {
    TRY(open_space(context, owner, fits));
    TRY(decompose(context, owner, fits));
    return fit_targets(context, owner, fits);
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

mercer_status fits_evaluate(mercer_context *context, pool *owner, const kernel_fits *fits,
                            const test_set *set, int64_t first, dense *basis, dense *values) {
    const kernel_function *kernel = &fits->known.kernel;
    const dense projector = fits->linear.projector;
    const bool called = has_callback(fits->kernel) && !set->of_features;
    const int64_t numbers =
        projector.columns + projector.rows + (TARGETS + 1) * fits->squared_gains.rows +
        kernel->lifted * (called || !set->points.offsets) + set->points.columns * called;
    const int64_t fitting = MIN(BATCH_BYTES, context->options.memory / 4) / 8 / numbers;
    const int64_t count = MIN(MAX(1, MIN(BATCH_POINTS, fitting)), set->points.rows - first);
    matrix points = slice(set->points, first, count);
    points.rows_before = first;
    bool undefined[BATCH_POINTS] = {0};
    if (called) {
        TRY(callback_apply(context, owner, fits->kernel, &fits->inputs,
                           &(selection){&set->points, NULL, count, first}, &points));
    }
    for (int64_t i = 0; called && i < count; i++) {
        undefined[i] = !is_finite_row(&points, i);
        if (undefined[i] && set->weights) {
            return risk_not_finite(context, fits->setting, fits->kernel->name, true, first + i);
        }
        if (undefined[i]) {
            memset((double *)points.values + i * points.columns, 0,
                   (size_t)points.columns * sizeof(double));
        }
    }
    if (set->of_features) {
        TRY(dense_allocate(context, owner, count, projector.columns, false, basis));
        TRY(kernel_transform(context, kernel, count, points.values, basis->values));
        *basis = dense_transpose(*basis);
    } else {
        const selection all = select_all(&points);
        TRY(kernel_check_domain(context, kernel, &points));
        TRY(smoother_basis(context, owner, &fits->linear, &all, NULL, basis));
    }
    TRY(dense_allocate(context, owner, fits->coefficients.rows, count, false, values));
    TRY(linalg_multiply(context, 1, fits->coefficients, *basis, 0, *values));
    for (int64_t i = 0; called && i < count; i++) {
        for (int64_t row = 0; undefined[i] && row < values->rows; row++) {
            dense_set(*values, row, i, NAN);
        }
    }
    return MERCER_OK;
}

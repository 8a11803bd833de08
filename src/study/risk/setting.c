#include "study/risk/setting.h"

#include "base/number.h"
#include "base/random.h"
#include "linalg/linalg.h"

#include <math.h>
#include <string.h>

enum { BATCH_VALUES = 1 << 18 };

static mercer_status check_numbers(mercer_context *context, const mercer_risk_options *options) {
    if (!(options->noise >= 0 && isfinite(options->noise * options->noise))) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "give the noise: the labels' standard deviation, which is 0 or more");
    }
    for (int64_t i = 0; i < options->lambda_count; i++) {
        if (!(options->lambdas[i] >= 0 && isfinite(options->lambdas[i]))) {
            return FAIL(context, MERCER_ERROR_OPTION, "{lambda} must be 0 or more, not %s",
                        number_format(options->lambdas[i]).text);
        }
    }
    if (options->samples < 2) {
        return FAIL(context, MERCER_ERROR_OPTION, "a standard error needs at least 2 samples");
    }
    const double *given = options->distribution_parameters;
    const double width =
        given[1] - (options->distribution == MERCER_DISTRIBUTION_NORMAL ? 0 : *given);
    if (options->distribution && !(width > 0 && isfinite(width + *given))) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the test distribution is uniform(a, b) with a < b, or normal(mean, sd) with "
                    "sd > 0");
    }
    return MERCER_OK;
}

/* What is wrong with the choice of truth and test inputs, or NULL. */
static const char *find_conflict(const mercer_risk_options *options) {
    if (!!options->truth + !!options->truth_values + !!options->beta > 1) {
        return "give only one truth: {truth}, {truth_values} or {beta}";
    }
    if (!!options->test + !!options->distribution + !!options->covariance != 1) {
        return "give the test inputs in exactly one way: {distribution}, {test} or {covariance}";
    }
    if ((unsigned)options->distribution > MERCER_DISTRIBUTION_NORMAL) {
        return "the test distribution is neither uniform nor normal";
    }
    if (options->covariance && !options->beta) {
        return "{covariance} needs {beta}, since it gives no test inputs at which to find a truth";
    }
    if (!options->truth_values != !options->test_truth_values ||
        (options->truth_values && !options->test)) {
        return "{truth_values} needs {test} rows that have the truth too";
    }
    return NULL;
}

static mercer_status choose_rows(mercer_context *context, pool *owner, risk_setting *setting) {
    const mercer_data *data = setting->data;
    setting->has_labels = data->target_count > 0;
    if (data->target_count > 1 || (setting->has_labels && !data->targets)) {
        return FAIL(context, MERCER_ERROR_INPUT, "risk takes one target, of numbers, or none");
    }
    int64_t *rows = NULL;
    ALLOCATE_RAW(context, owner, rows, data->rows);
    ALLOCATE_RAW(context, owner, setting->weights, data->rows);
    long long unlabelled = 0;
    for (int64_t row = 0; row < data->rows; row++) {
        if (setting->has_labels && !data_has_target(data, row)) {
            unlabelled++;
        } else if (data_weight(data, row) > 0) {
            setting->total_weight += setting->weights[setting->count] = data_weight(data, row);
            rows[setting->count++] = row;
        }
    }
    if (unlabelled > 0) {
        context_note(context, "left out %lld row%s with no target", unlabelled,
                     unlabelled == 1 ? "" : "s");
    }
    setting->rows = rows;
    return MERCER_OK;
}

/* A callback and a distribution both speak of the data's own columns. */
static mercer_status check_inputs(mercer_context *context, const risk_setting *setting) {
    const encoder *columns = &setting->first.columns;
    bool numeric =
        columns->features == columns->columns && !kernel_is_precomputed(&setting->first.kernel);
    for (int64_t j = 0; columns->described && j < columns->columns; j++) {
        numeric = numeric && columns->described[j].kind != MERCER_COLUMN_CATEGORY;
    }
    if (!numeric && (setting->options.truth || setting->options.distribution)) {
        return FAIL(
            context, MERCER_ERROR_INPUT,
            "{truth} and {distribution} need inputs that are plain numbers, not categories, "
            "kernel values or very wide sparse rows; use {truth_values} and {test}");
    }
    return MERCER_OK;
}

static mercer_status find_base(mercer_context *context, pool *owner, risk_setting *setting) {
    TRY(kernel_base(context, owner, &setting->first.kernel, &setting->base));
    const long long features = kernel_dimension(&setting->base);
    if (features != setting->options.beta_count) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "beta has %lld values, but %s has %lld features before any transform",
                    (long long)setting->options.beta_count, setting->base.spec, features);
    }
    return MERCER_OK;
}

mercer_status risk_setting_admit(mercer_context *context, pool *scratch,
                                 const risk_setting *setting, const space *known) {
    const kernel_function *kernel = &known->kernel;
    /* Test points are encoded once, as the first candidate's are. */
    const encoder *own = &known->columns;
    const encoder *first = &setting->first.columns;
    if (own->kept &&
        (own->features != first->features ||
         memcmp(own->kept, first->kept, (size_t)own->features * sizeof *own->kept) != 0)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "on very wide sparse data, candidates must name the same empty columns; leave "
                    "those out of 'on' and 'scale', or measure %.200s alone",
                    kernel->spec);
    }
    if (kernel_is_precomputed(kernel) != kernel_is_precomputed(&setting->first.kernel)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "precomputed reads the data as kernel values, so no other kernel can join it");
    }
    if (!setting->options.beta) {
        return MERCER_OK;
    }
    kernel_function base;
    TRY(kernel_base(context, scratch, kernel, &base));
    if (strcmp(base.spec, setting->base.spec) != 0) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "with {beta}, candidates must share one map before their transforms, but %s is "
                    "not %s; use transforms such as first(p), or {truth}",
                    base.spec, setting->base.spec);
    }
    return MERCER_OK;
}

/* `rows` has room for the points' inputs, or with beta for their features. */
static mercer_status truth_of_batch(mercer_context *context, const risk_setting *setting,
                                    const selection *points, double *rows, double *truth) {
    const mercer_risk_options *options = &setting->options;
    if (options->beta) {
        TRY(kernel_features(context, &setting->base, points, rows));
        return linalg_multiply(context, 1, dense_of(rows, points->count, options->beta_count),
                               dense_of(options->beta, options->beta_count, 1), 0,
                               dense_of(truth, points->count, 1));
    }
    for (int64_t i = 0; i < points->count; i++) {
        matrix_expand_row(points->points, selected_row(points, i),
                          rows + i * points->points->columns);
    }
    if (!options->truth(options->truth_user, points->count, rows, truth)) {
        return FAIL(context, MERCER_CANCELLED, "cancelled by the truth's callback");
    }
    return context_poll(context);
}

mercer_status risk_truth_at(mercer_context *context, pool *owner, const risk_setting *setting,
                            const selection *points, const double **truth) {
    const mercer_risk_options *options = &setting->options;
    *truth = NULL;
    if (!options->truth && !options->beta) {
        return MERCER_OK;
    }
    const int64_t width = options->beta ? options->beta_count : points->points->columns;
    const int64_t batch = MIN(BATCH_VALUES / width + 1, points->count);
    double *values = NULL;
    double *rows = NULL;
    SCRATCH(scratch);
    ALLOCATE_RAW(context, owner, values, points->count);
    ALLOCATE_RAW(context, scratch, rows, batch * width);
    for (int64_t first = 0; first < points->count; first += batch) {
        const selection part = select_part(points, first, MIN(batch, points->count - first));
        TRY(truth_of_batch(context, setting, &part, rows, values + first));
    }
    *truth = values;
    return MERCER_OK;
}

static mercer_status fill_targets(mercer_context *context, pool *owner, risk_setting *setting) {
    const int64_t n = setting->count;
    const double *given = setting->options.truth_values;
    const double *found = NULL;
    TRY(risk_truth_at(context, owner, setting,
                      &(selection){&setting->first.points, setting->rows, n, 0}, &found));
    setting->has_truth = found || given;
    ALLOCATE(context, owner, setting->targets, TARGETS * n);
    random_stream stream = {0};
    for (int64_t i = 0; i < n; i++) {
        const int64_t row = setting->rows[i];
        const double truth = found ? found[i] : given ? given[row] : 0;
        if (!isfinite(truth)) {
            return FAIL(context, MERCER_ERROR_INPUT, "the truth is not finite at row %lld",
                        (long long)row + 1);
        }
        setting->targets[TARGET_TRUTH * n + i] = truth;
        setting->targets[TARGET_LABELS * n + i] =
            setting->has_labels ? data_target(setting->data, row, 0) : 0;
        setting->targets[TARGET_RANDOM * n + i] = random_normal(&stream);
    }
    return MERCER_OK;
}

mercer_status risk_setting_make(mercer_context *context, pool *owner, const mercer_data *data,
                                const char *first_spec, risk_setting *setting) {
    const char *conflict = find_conflict(&setting->options);
    if (conflict) {
        return FAIL(context, MERCER_ERROR_OPTION, "%s", context_spell(context, conflict).text);
    }
    TRY(check_numbers(context, &setting->options));
    TRY(data_check(context, data));
    setting->data = data;
    TRY(choose_rows(context, owner, setting));
    TRY(space_learn(context, owner, owner, first_spec, MERCER_SCALE_NONE, data, setting->rows,
                    setting->count, &setting->first));
    TRY(check_inputs(context, setting));
    TRY(setting->options.beta ? find_base(context, owner, setting) : MERCER_OK);
    return fill_targets(context, owner, setting);
}

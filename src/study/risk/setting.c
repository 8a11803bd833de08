#include "study/risk/setting.h"

#include "base/random.h"
#include "linalg/linalg.h"

#include <math.h>

enum { BATCH_VALUES = 1 << 18 };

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
            rows[setting->count++] = row;
        }
    }
    if (unlabelled > 0) {
        context_note(context, "left out %lld row%s with no target", unlabelled,
                     unlabelled == 1 ? "" : "s");
    }
    if (setting->options.splits) {
        random_shuffle(&(random_stream){context->options.seed}, rows, setting->count);
    }
    for (int64_t i = 0; i < setting->count; i++) {
        setting->weights[i] = data_weight(data, rows[i]);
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
    if (!numeric && setting->options.callbacks) {
        return FAIL(
            context, MERCER_ERROR_INPUT,
            "a map or kernel of your own needs inputs that are plain numbers; leave out any "
            "columns of text or categories, even those that it does not read, or use a spec");
    }
    return MERCER_OK;
}

static mercer_status find_base(mercer_context *context, pool *owner, risk_setting *setting) {
    const risk_kernel *lead = setting->lead;
    const bool own = has_callback(lead);
    TRY(own ? MERCER_OK : kernel_base(context, owner, &setting->first.kernel, &setting->base));
    const long long features = own ? lead->features : kernel_dimension(&setting->base);
    if (features != setting->options.beta_count || features == 0) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "beta has %lld values, but %.200s has %lld features before any transform",
                    (long long)setting->options.beta_count, own ? lead->name : setting->base.spec,
                    features);
    }
    return MERCER_OK;
}

mercer_status risk_learn(mercer_context *context, pool *owner, const risk_setting *setting,
                         const char *spec, space *known) {
    selection chosen = {&known->points, setting->rows, setting->count, 0};
    TRY(space_encode(context, owner, owner, spec, MERCER_SCALE_NONE, setting->data, &chosen,
                     known));
    return kernel_learn(context, owner, setting->data, &chosen, &known->kernel);
}

mercer_status risk_resolve(mercer_context *context, pool *owner, const risk_setting *setting,
                           const char *spec, kernel_function *kernel) {
    encoder columns = setting->first.columns;
    TRY(kernel_parse(context, owner, spec, kernel));
    TRY(kernel_bind(context, owner, NULL, &columns, kernel));
    return kernel_resolve(context, owner, &(kernel_spread){.columns = columns.features}, kernel);
}

mercer_status risk_not_finite(mercer_context *context, const risk_setting *setting,
                              const char *what, bool in_test, int64_t row) {
    if (setting->options.distribution && (in_test || setting->options.rows_count)) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "%.200s is not finite everywhere under the test distribution", what);
    }
    return FAIL(context, MERCER_ERROR_INPUT, "%.200s is not finite at %srow %lld", what,
                in_test ? "test " : "", (long long)row + 1);
}

mercer_status risk_base_features(mercer_context *context, pool *owner, const risk_setting *setting,
                                 const selection *points, matrix *features) {
    if (has_callback(setting->lead)) {
        return callback_apply(context, owner, setting->lead, NULL, points, features);
    }
    double *values = NULL;
    ALLOCATE_RAW(context, owner, values, points->count * setting->options.beta_count);
    *features = (matrix){points->count, setting->options.beta_count, .values = values};
    return kernel_features(context, &setting->base, points, values);
}

static mercer_status truth_of_batch(mercer_context *context, const risk_setting *setting,
                                    const selection *points, double *truth) {
    RECYCLED_SCRATCH(context, scratch);
    const mercer_risk_options *options = &setting->options;
    matrix rows;
    if (options->beta) {
        TRY(risk_base_features(context, scratch, setting, points, &rows));
        return linalg_multiply(context, 1, dense_of(rows.values, rows.rows, rows.columns),
                               dense_of(options->beta, options->beta_count, 1), 0,
                               dense_of(truth, points->count, 1));
    }
    TRY(callback_inputs(context, scratch, points, &rows));
    if (!options->truth(options->truth_user, rows.rows, rows.values, truth)) {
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
    ALLOCATE_RAW(context, owner, values, points->count);
    for (int64_t first = 0; first < points->count; first += batch) {
        const selection part = select_part(points, first, MIN(batch, points->count - first));
        TRY(truth_of_batch(context, setting, &part, values + first));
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
            return risk_not_finite(context, setting, "the truth", false, row);
        }
        setting->targets[TARGET_TRUTH * n + i] = truth;
        setting->targets[TARGET_LABELS * n + i] =
            setting->has_labels ? data_target(setting->data, row, 0) : 0;
        setting->targets[TARGET_RANDOM * n + i] = random_normal(&stream);
    }
    return MERCER_OK;
}

mercer_status risk_setting_make(mercer_context *context, pool *owner, const mercer_data *data,
                                const risk_kernel *lead, risk_setting *setting) {
    TRY(data_check(context, data));
    setting->data = data;
    setting->lead = lead;
    TRY(choose_rows(context, owner, setting));
    TRY(risk_learn(context, owner, setting, has_callback(lead) ? "linear" : lead->name,
                   &setting->first));
    TRY(check_inputs(context, setting));
    TRY(setting->options.beta ? find_base(context, owner, setting) : MERCER_OK);
    TRY(fill_targets(context, owner, setting));
    return risk_make_probes(context, owner, setting);
}

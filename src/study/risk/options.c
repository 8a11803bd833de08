#include "study/risk/options.h"

#include "base/number.h"
#include "base/sized.h"

#include <math.h>
#include <string.h>

enum {
    DEFAULT_SAMPLES = 10000,
    SAMPLES_A_REPEAT = 2000,
    DEFAULT_REPEATS = 20,
    MOST_REPEATS = 100000
};

void mercer_risk_options_init(mercer_risk_options *options, size_t size) {
    memset(options, 0, size);
    options->size = size;
    copy_sized(options, &(mercer_risk_options){.size = sizeof *options, .noise = NAN});
}

static bool has_truth(const mercer_risk_options *options) {
    return options->truth || options->truth_values || options->beta;
}

static bool has_fit(const mercer_data *data, const mercer_risk_options *options) {
    return has_truth(options) || (data && data->target_count > 0);
}

static mercer_status check_numbers(mercer_context *context, const mercer_data *data,
                                   const mercer_risk_options *options) {
    const bool needs_no_noise = isnan(options->noise) && options->test && has_fit(data, options);
    if (!needs_no_noise && !(options->noise >= 0 && isfinite(options->noise * options->noise))) {
        return FAIL(
            context, MERCER_ERROR_OPTION,
            "give {noise}: the labels' standard deviation, which is 0 or more. Only fits to "
            "a target or a truth, compared on {test} rows, can do without");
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

/* The same for the choice of samples: the data, parts of it, or draws. */
static const char *find_sample_conflict(const mercer_data *data,
                                        const mercer_risk_options *options) {
    const bool drawn = options->rows_count > 0;
    if (drawn == !!data) {
        return "give either the data, or {rows} to draw samples of those sizes";
    }
    if (drawn && (!options->distribution || options->splits)) {
        return "{rows} draws its samples from {distribution}, so it needs that, and takes no "
               "{splits}";
    }
    if (!drawn && (options->features || options->repeats)) {
        return "{features} and {repeats} describe drawn samples, so they need {rows} in place of "
               "the data";
    }
    if (options->splits && (has_truth(options) || !isnan(options->noise))) {
        return "{splits} measures the variance from the labels, so it takes no truth and no "
               "{noise}";
    }
    if (options->splits &&
        !(data && data->target_count > 0 && options->test && options->test->target_count > 0)) {
        return "{splits} needs a target, and {test} rows that have it too";
    }
    if (options->predictions && !(options->test && has_fit(data, options))) {
        return "{predictions} needs {test} rows to predict, and a target or a truth to fit";
    }
    if (options->points && (drawn || options->splits)) {
        return "there is no single fit to evaluate at points with {rows} or {splits}";
    }
    return NULL;
}

static mercer_status check_counts(mercer_context *context, const mercer_risk_options *options) {
    for (int64_t i = 0; i < options->rows_count; i++) {
        if (options->rows[i] < 1) {
            return FAIL(context, MERCER_ERROR_OPTION, "each of {rows} must be 1 or more, not %lld",
                        (long long)options->rows[i]);
        }
    }
    if (options->features < 1 || options->features > MOST_COLUMNS) {
        return FAIL(context, MERCER_ERROR_OPTION, "{features} must be from 1 to %d, not %lld",
                    MOST_COLUMNS, (long long)options->features);
    }
    if (options->repeats < 1 || options->repeats > MOST_REPEATS) {
        return FAIL(context, MERCER_ERROR_OPTION, "{repeats} must be from 1 to %d, not %lld",
                    MOST_REPEATS, (long long)options->repeats);
    }
    if (options->splits && options->splits < 2) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "a variance needs {splits} of 2 or more, not %lld", (long long)options->splits);
    }
    return MERCER_OK;
}

mercer_status risk_take_options(mercer_context *context, const mercer_data *data,
                                const mercer_risk_options *given, mercer_risk_options *options) {
    static const double interpolant = 0;
    mercer_risk_options_init(options, sizeof *options);
    TRY(read_sized(context, "mercer_risk_options", options, given));
    if (options->kernel_count <= 0) {
        return FAIL(context, MERCER_ERROR_OPTION, "name at least one kernel");
    }
    const char *conflict = find_sample_conflict(data, options);
    conflict = conflict ? conflict : find_conflict(options);
    if (conflict) {
        return FAIL(context, MERCER_ERROR_OPTION, "%s", context_spell(context, conflict).text);
    }
    if (options->lambda_count <= 0) {
        options->lambda_count = 1;
        options->lambdas = &interpolant;
    }
    options->rows_count = MAX(options->rows_count, 0);
    if (options->samples == 0) {
        options->samples = options->rows_count ? SAMPLES_A_REPEAT : DEFAULT_SAMPLES;
    }
    options->features = options->features ? options->features : 1;
    options->repeats = options->repeats ? options->repeats : DEFAULT_REPEATS;
    TRY(check_counts(context, options));
    return check_numbers(context, data, options);
}

/* Lists the kernels of a risk study, and refuses those that cannot face its setting. */
#include "study/risk/study.h"

#include <math.h>
#include <string.h>

/* Two maps whose features agree to this share of a row's largest are the same but for rounding. */
static const double SAME_FEATURES = 1e-10;

mercer_status risk_list_kernels(risk_study *job) {
    const mercer_risk_options *options = &job->setting.options;
    const int64_t room =
        KERNEL_MOST_CANDIDATES / options->lambda_count / MAX(options->rows_count, 1);
    ALLOCATE(job->context, job->scratch, job->kernels, room);
    for (int64_t i = 0; i < options->kernel_count; i++) {
        const mercer_risk_callback *callback = options->callbacks ? options->callbacks[i] : NULL;
        const char **specs = (const char *[]){options->kernels[i]};
        int64_t count = 1;
        TRY(callback
                ? MERCER_OK
                : kernel_expand(job->context, job->scratch, options->kernels[i], &specs, &count));
        if (job->kernel_count + count > room) {
            return FAIL(job->context, MERCER_ERROR_OPTION,
                        "kernels times lambdas%s is past the limit on candidate count, %d",
                        options->rows_count ? " times sample sizes" : "", KERNEL_MOST_CANDIDATES);
        }
        for (int64_t k = 0; k < count; k++) {
            risk_kernel *kernel = &job->kernels[job->kernel_count++];
            kernel->name = specs[k] ? specs[k] : "callback";
            TRY(callback ? callback_take(job->context, callback, kernel) : MERCER_OK);
        }
    }
    return MERCER_OK;
}

/* Points are encoded once, as the first kernel's are. */
static mercer_status check_encoding(mercer_context *context, const risk_setting *setting,
                                    const space *known) {
    const encoder *own = &known->columns;
    const encoder *first = &setting->first.columns;
    if (own->kept &&
        (own->features != first->features ||
         memcmp(own->kept, first->kept, (size_t)own->features * sizeof *own->kept) != 0)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "on very wide sparse data, candidates must name the same empty columns; leave "
                    "those out of 'on' and 'scale', or measure %.200s alone",
                    known->kernel.spec);
    }
    if (kernel_is_precomputed(&known->kernel) != kernel_is_precomputed(&setting->first.kernel)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "precomputed reads the data as kernel values, so no other kernel can join it");
    }
    return MERCER_OK;
}

/* Clears `same` unless a kernel has the features of beta's map at these points. `base` is its own
 * map before any transforms, or NULL for a callback. */
static mercer_status compare_features(mercer_context *context, const risk_setting *setting,
                                      const risk_kernel *kernel, const kernel_function *base,
                                      const selection *points, bool *same) {
    SCRATCH(scratch);
    matrix shared;
    TRY(risk_base_features(context, scratch, setting, points, &shared));
    matrix own = shared;
    if (base) {
        double *values = NULL;
        ALLOCATE_RAW(context, scratch, values, own.rows * own.columns);
        TRY(kernel_features(context, base, points, values));
        own.values = values;
    } else {
        TRY(callback_apply(context, scratch, kernel, NULL, points, &own));
    }
    for (int64_t i = 0; i < own.rows; i++) {
        double largest = 0;
        double difference = 0;
        for (int64_t at = matrix_start(&own, i); at < matrix_end(&own, i); at++) {
            largest = fmax(largest, fabs(shared.values[at]));
            difference = fmax(difference, fabs(own.values[at] - shared.values[at]));
        }
        *same &= difference <= SAME_FEATURES * largest;
    }
    return MERCER_OK;
}

/* Specs tell whether two built-in maps are the same. A callback is judged by its values. */
static mercer_status check_base(mercer_context *context, const risk_setting *setting,
                                const risk_kernel *kernel, const kernel_function *base) {
    const bool led_by_callback = has_callback(setting->lead);
    const char *own = base ? base->spec : kernel->name;
    const char *shared = led_by_callback ? setting->lead->name : setting->base.spec;
    bool same = (base ? kernel_dimension(base) : kernel->features) == setting->options.beta_count;
    if (base && !led_by_callback) {
        same = strcmp(own, shared) == 0;
    } else if (same && kernel != setting->lead) {
        const selection sample = {&setting->first.points, setting->rows, setting->count, 0};
        const selection probes = select_all(&setting->probes.points);
        TRY(compare_features(context, setting, kernel, base, &sample, &same));
        TRY(compare_features(context, setting, kernel, base, &probes, &same));
    }
    return same ? MERCER_OK
                : FAIL(context, MERCER_ERROR_OPTION,
                       "with {beta}, candidates must share one map before their transforms, but "
                       "%.200s is "
                       "not %.200s; use transforms such as first(p), or {truth}",
                       own, shared);
}

static mercer_status resolve_spec(risk_study *job, risk_kernel *kernel) {
    SCRATCH(scratch);
    mercer_context *context = job->context;
    const risk_setting *setting = &job->setting;
    space known;
    TRY(risk_learn(context, scratch, setting, kernel->name, &known));
    TRY(check_encoding(context, setting, &known));
    REQUIRE_MEMORY(kernel->name = pool_text(context, job->keep, known.kernel.spec));
    const int64_t features = kernel_dimension(&known.kernel);
    kernel->features = features <= KERNEL_MOST_FEATURES ? features : 0;
    const bool mapped = features > 0 && kernel_has_map(&known.kernel);
    if (!mapped && !setting->options.beta) {
        return MERCER_OK;
    }
    kernel_function base;
    TRY(kernel_base(context, scratch, &known.kernel, &base));
    if (mapped) {
        REQUIRE_MEMORY(kernel->base = pool_text(context, job->scratch, base.spec));
        kernel->base_features = kernel_dimension(&base);
    }
    return setting->options.beta ? check_base(context, setting, kernel, &base) : MERCER_OK;
}

/* Refuses a sample that is too large for either decomposition. */
static mercer_status admit_size(mercer_context *context, const risk_kernel *kernel, int64_t n) {
    const double of_design =
        kernel->features ? spectrum_feature_bytes(n, kernel->features) : INFINITY;
    return memory_admit(context, fmin(of_design, 24.0 * n * n), "decomposing a sample",
                        "use fewer rows");
}

static mercer_status enter_kernel(risk_study *job, risk_kernel *kernel) {
    const mercer_risk_options *options = &job->setting.options;
    if (has_callback(kernel)) {
        REQUIRE_MEMORY(kernel->name = pool_text(job->context, job->keep, kernel->name));
        TRY(options->beta ? check_base(job->context, &job->setting, kernel, NULL) : MERCER_OK);
    } else {
        TRY(resolve_spec(job, kernel));
    }
    for (int64_t s = 0; s < job->size_count; s++) {
        TRY(admit_size(job->context, kernel, job->sizes[s]));
        for (int64_t l = 0; l < options->lambda_count; l++) {
            job->result.entries[job->result.count++].figures =
                (mercer_risk_candidate){.size = sizeof(mercer_risk_candidate),
                                        .kernel = kernel->name,
                                        .lambda = options->lambdas[l],
                                        .bias2 = NAN,
                                        .variance = NAN,
                                        .risk = NAN,
                                        .realized = NAN,
                                        .norm = NAN,
                                        .error = NAN,
                                        .rank = INT64_MAX,
                                        .same_as = -1,
                                        .rows = job->sizes[s],
                                        .features = kernel->features,
                                        .mse = NAN,
                                        .bias2_plus_noise = NAN};
        }
    }
    return context_poll(job->context);
}

mercer_status risk_enter_kernels(risk_study *job, const int64_t *sizes, int64_t size_count) {
    REQUIRE_MEMORY(job->sizes =
                       pool_copy(job->context, job->scratch, sizes, size_count, sizeof *sizes));
    job->size_count = size_count;
    ALLOCATE(job->context, job->keep, job->result.entries,
             job->kernel_count * size_count * job->setting.options.lambda_count);
    for (int64_t i = 0; i < job->kernel_count; i++) {
        TRY(enter_kernel(job, &job->kernels[i]));
    }
    return MERCER_OK;
}

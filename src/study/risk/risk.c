/* The risk study: lists the candidates, measures each kernel, and compares the results. */
#include "base/sized.h"
#include "base/tasks.h"
#include "study/risk/setting.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { DEFAULT_SAMPLES = 10000 };

struct mercer_risk_result {
    pool memory;
    risk_entry *entries;
    int64_t count;
};

typedef struct study {
    mercer_context *context;
    pool *keep, *scratch; /* the first becomes the result's memory */
    risk_setting setting;
    const char **specs;
    int64_t spec_count;
    double *costs;       /* by kernel */
    double largest_task; /* in bytes, roughly */
    mercer_risk_result result;
} study;

void mercer_risk_options_init(mercer_risk_options *options, size_t size) {
    memset(options, 0, size);
    options->size = size;
    copy_sized(options, &(mercer_risk_options){.size = sizeof *options, .noise = NAN});
}

bool mercer_risk_result_candidate(const mercer_risk_result *result, int64_t index,
                                  mercer_risk_candidate *candidate) {
    if (index < 0 || index >= result->count) {
        return false;
    }
    copy_sized(candidate, &result->entries[index].figures);
    return true;
}

void mercer_risk_result_destroy(mercer_risk_result *result) {
    if (result) {
        pool_release(&result->memory);
    }
}

static mercer_status take_options(mercer_context *context, const mercer_risk_options *given,
                                  mercer_risk_options *options) {
    static const double interpolant = 0;
    mercer_risk_options_init(options, sizeof *options);
    TRY(read_sized(context, "mercer_risk_options", options, given));
    if (options->lambda_count <= 0) {
        options->lambda_count = 1;
        options->lambdas = &interpolant;
    }
    options->samples = options->samples ? options->samples : DEFAULT_SAMPLES;
    return MERCER_OK;
}

static mercer_status list_kernels(study *job) {
    const mercer_risk_options *options = &job->setting.options;
    if (options->kernel_count <= 0) {
        return FAIL(job->context, MERCER_ERROR_OPTION, "name at least one kernel");
    }
    const int64_t room = KERNEL_MOST_CANDIDATES / options->lambda_count;
    ALLOCATE_RAW(job->context, job->scratch, job->specs, room);
    for (int64_t i = 0; i < options->kernel_count; i++) {
        const char **specs = NULL;
        int64_t count = 0;
        TRY(kernel_expand(job->context, job->scratch, options->kernels[i], &specs, &count));
        if (job->spec_count + count > room) {
            return FAIL(job->context, MERCER_ERROR_OPTION,
                        "kernels times lambdas is past the limit on candidate count, %d",
                        KERNEL_MOST_CANDIDATES);
        }
        for (int64_t k = 0; k < count; k++) {
            job->specs[job->spec_count++] = specs[k];
        }
    }
    return MERCER_OK;
}

/* Resolves one kernel, so that a wrong one is refused before any work, and starts its entries. */
static mercer_status enter_kernel(study *job, int64_t index) {
    SCRATCH(scratch);
    mercer_context *context = job->context;
    const risk_setting *setting = &job->setting;
    space known;
    TRY(space_learn(context, scratch, scratch, job->specs[index], MERCER_SCALE_NONE, setting->data,
                    setting->rows, setting->count, &known));
    TRY(risk_setting_admit(context, scratch, setting, &known));
    const char *name = pool_text(context, job->keep, known.kernel.spec);
    REQUIRE_MEMORY(name);
    for (int64_t l = 0; l < setting->options.lambda_count; l++) {
        job->result.entries[job->result.count++].figures =
            (mercer_risk_candidate){.size = sizeof(mercer_risk_candidate),
                                    .kernel = name,
                                    .lambda = setting->options.lambdas[l],
                                    .same_as = -1};
    }
    const double n = (double)setting->count;
    const int64_t features = kernel_dimension(&known.kernel);
    const double width = features && features <= KERNEL_MOST_FEATURES ? (double)features : n;
    job->costs[index] = fmin(n, width) * width + 1000;
    job->largest_task = fmax(job->largest_task, 64 * n * width);
    return context_poll(context);
}

static mercer_status enter_kernels(study *job) {
    ALLOCATE_RAW(job->context, job->scratch, job->costs, job->spec_count);
    ALLOCATE(job->context, job->keep, job->result.entries,
             job->spec_count * job->setting.options.lambda_count);
    for (int64_t i = 0; i < job->spec_count; i++) {
        TRY(enter_kernel(job, i));
    }
    return MERCER_OK;
}

static mercer_status make_room_to_show(study *job) {
    const risk_setting *setting = &job->setting;
    const int64_t rows = setting->shown.points.rows;
    if (!setting->options.points || (!setting->has_labels && !setting->has_truth)) {
        return MERCER_OK;
    }
    double *fits = NULL;
    ALLOCATE_RAW(job->context, job->keep, fits, checked_product(job->result.count, rows));
    const double *truth = setting->shown.truth;
    if (truth) {
        REQUIRE_MEMORY(truth = pool_copy(job->context, job->keep, truth, rows, sizeof *truth));
    }
    for (int64_t i = 0; i < job->result.count; i++) {
        risk_entry *entry = &job->result.entries[i];
        entry->figures.fit = entry->fit = fits + i * rows;
        entry->figures.truth = truth;
    }
    return MERCER_OK;
}

static mercer_status measure_kernel(mercer_context *worker, void *shared, int64_t index) {
    const study *job = shared;
    return risk_measure(worker, &job->setting, job->specs[index],
                        job->result.entries + index * job->setting.options.lambda_count);
}

/* Two different linear maps from labels to functions almost surely differ on random labels at
 * random points. Fits that vanish at every probe prove nothing. */
static bool same_predictor(const risk_entry *a, const risk_entry *b) {
    const double tolerance = fmin(1e-11 + 100 * (a->rounding + b->rounding), 1e-6);
    double size = 0;
    double difference = 0;
    for (int i = 0; i < PROBES; i++) {
        size += fabs(a->signature[i]);
        difference += fabs(a->signature[i] - b->signature[i]);
    }
    return difference < tolerance * size;
}

static void find_duplicates(const mercer_risk_result *result) {
    for (int64_t i = 0; i < result->count; i++) {
        risk_entry *entry = &result->entries[i];
        for (int64_t j = 0; j < i && entry->figures.same_as < 0; j++) {
            const risk_entry *earlier = &result->entries[j];
            if (earlier->figures.same_as < 0 && same_predictor(entry, earlier)) {
                entry->figures.same_as = j;
            }
        }
    }
}

static bool was_truncated(const risk_entry *entry) {
    return entry->figures.truncated;
}

static bool was_sampled(const risk_entry *entry) {
    return entry->method == RISK_SAMPLED;
}

static bool was_rough(const risk_entry *entry) {
    const mercer_risk_candidate *figures = &entry->figures;
    return entry->method == RISK_QUADRATURE && figures->variance > 0 &&
           figures->error > 1e-6 * (isnan(figures->risk) ? figures->variance : figures->risk);
}

/* Says `what` once, of all the candidates that it `applies` to. */
static void tell(const study *job, bool (*applies)(const risk_entry *), mercer_log_level level,
                 const char *what) {
    const char *first = NULL;
    long long count = 0;
    for (int64_t i = 0; i < job->result.count; i++) {
        const risk_entry *entry = &job->result.entries[i];
        if (applies(entry) && count++ == 0) {
            first = entry->figures.kernel;
        }
    }
    char others[48] = "";
    (void)snprintf(others, sizeof others, count > 1 ? " and %lld more" : "", count - 1);
    if (count > 0 && level == MERCER_LOG_WARNING) {
        context_warn(job->context, MERCER_WARNING_MODEL, "%.200s%s: %s", first, others, what);
    } else if (count > 0) {
        context_note(job->context, "%.200s%s: %s", first, others, what);
    }
}

static void report(const study *job) {
    tell(job, was_truncated, MERCER_LOG_WARNING,
         "directions no larger than rounding were cut, so the figures describe the truncated fit. "
         "The true interpolant's variance can be larger by many orders; a larger lambda avoids the "
         "cut");
    tell(job, was_rough, MERCER_LOG_NOTE,
         "the integrand is rough, so quadrature is good to only three or four digits");
    if (job->setting.sets->method == RISK_QUADRATURE) {
        tell(job, was_sampled, MERCER_LOG_NOTE,
             "quadrature did not converge, so the test inputs were sampled");
    }
}

mercer_status mercer_risk(mercer_context *context, const mercer_data *data,
                          const mercer_risk_options *options, mercer_risk_result **result) {
    context_begin(context);
    *result = NULL;
    SCRATCH(keep);
    SCRATCH(scratch);
    study job = {.context = context, .keep = keep, .scratch = scratch};
    TRY(take_options(context, options, &job.setting.options));
    TRY(list_kernels(&job));
    TRY(risk_setting_make(context, scratch, data, job.specs[0], &job.setting));
    TRY(enter_kernels(&job));
    TRY(risk_make_tests(context, scratch, &job.setting));
    TRY(make_room_to_show(&job));
    TRY(context_stage(context, "risk"));
    const bool all_fit =
        2 * job.largest_task * context->options.threads <= (double)context->options.memory;
    TRY(all_fit ? tasks_run(context, job.spec_count, job.costs, measure_kernel, &job)
                : tasks_run_in_turn(context, job.spec_count, measure_kernel, &job));
    find_duplicates(&job.result);
    report(&job);
    REQUIRE_MEMORY(*result = pool_copy(context, keep, &job.result, 1, sizeof job.result));
    pool_adopt(&(*result)->memory, keep);
    return MERCER_OK;
}

/* Risk averaged over samples drawn from the test distribution. A repeat draws one sample, whose
 * first rows serve for the smaller sizes, and its own test inputs. So repeats are independent, and
 * their spread measures all the error. */
#include "base/random.h"
#include "study/risk/study.h"

#include <math.h>
#include <string.h>

/* Missing widths follow a sample of this size, so that a kernel is the same in every repeat. */
enum { PILOT_ROWS = 1000 };
/* About what computing one feature costs, in multiplications. */
enum { FEATURE_COST = 50 };

static mercer_status draw_setting(mercer_context *context, pool *owner, const risk_study *job,
                                  uint64_t seed, int64_t rows, risk_setting *setting) {
    const int64_t inputs = setting->options.features;
    TRY(memory_admit(context, 8.0 * rows * (inputs + 2.0 + TARGETS), "a drawn sample",
                     "use fewer {rows} or {features}"));
    double *values = NULL;
    mercer_data *data = NULL;
    TRY(risk_draw(context, owner, &setting->options, seed, rows, inputs, &values));
    ALLOCATE_RAW(context, owner, data, 1);
    *data = (mercer_data){.rows = rows,
                          .columns = inputs,
                          .values = values,
                          .row_stride = inputs,
                          .column_stride = 1,
                          .first_index = -1};
    return risk_setting_make(context, owner, data, job->kernels, setting);
}

/* Whether reducing the test inputs costs less than running them all through these kernels. */
static bool is_worth_reducing(const risk_study *job, const risk_kernel *kernels, int64_t count) {
    const double p = (double)kernels->base_features;
    const double samples = (double)job->setting.options.samples;
    double cost = 0; /* of one test input */
    for (const risk_kernel *kernel = kernels; kernel < kernels + count; kernel++) {
        for (int64_t s = 0; s < job->size_count; s++) {
            cost +=
                (double)kernel->features * (MIN(job->sizes[s], kernel->features) + FEATURE_COST);
        }
    }
    return p * (2 * p + FEATURE_COST) < cost * (1 - p / samples) &&
           64 * samples * p < (double)job->context->options.memory;
}

/* A run of kernels that transform one map, as in a sweep of first(p), shares a reduced set. */
static mercer_status reduce_tests(mercer_context *context, pool *owner, risk_study *job,
                                  const risk_setting *setting) {
    for (int64_t first = 0, end = 1; first < job->kernel_count; first = end++) {
        risk_kernel *run = job->kernels + first;
        while (end < job->kernel_count && run->base && job->kernels[end].base &&
               strcmp(run->base, job->kernels[end].base) == 0) {
            end++;
        }
        const test_set *reduced = NULL;
        if (run->base && is_worth_reducing(job, run, end - first)) {
            TRY(risk_reduce_tests(context, owner, setting, run->base, &reduced));
        }
        for (int64_t k = first; k < end; k++) {
            job->kernels[k].reduced = reduced;
        }
    }
    return MERCER_OK;
}

static mercer_status measure_repeat(mercer_context *context, risk_study *job, random_stream *seeds,
                                    risk_entry *entries) {
    SCRATCH(scratch);
    int64_t largest = 0;
    for (int64_t s = 0; s < job->size_count; s++) {
        largest = MAX(largest, job->sizes[s]);
    }
    risk_setting setting = {.options = job->setting.options};
    TRY(draw_setting(context, scratch, job, random_bits(seeds), largest, &setting));
    TRY(risk_make_tests(context, scratch, random_bits(seeds), &setting));
    TRY(reduce_tests(context, scratch, job, &setting));
    memset(entries, 0, (size_t)job->result.count * sizeof *entries);
    return risk_measure_round(context, job, &setting, 0, entries);
}

/* Takes in a repeat that follows `before` others. */
static void add_repeat(risk_entry *total, const risk_entry *repeat, int64_t before) {
    mercer_risk_candidate *mean = &total->figures;
    const mercer_risk_candidate *one = &repeat->figures;
    risk_merge_entry(total, repeat);
    total->method = repeat->method;
    mean->method = one->method;
    update_mean(&mean->bias2, before, one->bias2);
    const double of_variance = update_mean(&mean->variance, before, one->variance);
    const double of_risk = update_mean(&mean->risk, before, one->risk);
    if (before > 0) {
        const double k = (double)before;
        const double earlier = before > 1 ? mean->error * sqrt(k * (k - 1)) : 0;
        const double added = sqrt(isnan(one->risk) ? of_variance : of_risk);
        mean->error = hypot(earlier, added) / sqrt(k * (k + 1));
    }
}

mercer_status risk_over_repeats(risk_study *job) {
    mercer_context *context = job->context;
    const mercer_risk_options *options = &job->setting.options;
    random_stream seeds = {context->options.seed};
    TRY(draw_setting(context, job->scratch, job, random_bits(&seeds), PILOT_ROWS, &job->setting));
    TRY(risk_enter_kernels(job, options->rows, options->rows_count));
    risk_entry *entries = NULL;
    ALLOCATE_RAW(context, job->scratch, entries, job->result.count);
    TRY(context_stage(context, "risk"));
    for (int64_t repeat = 0; repeat < options->repeats; repeat++) {
        mercer_context worker = context_worker(context);
        TRY(context_join(context, &worker, measure_repeat(&worker, job, &seeds, entries)));
        for (int64_t i = 0; i < job->result.count; i++) {
            add_repeat(&job->result.entries[i], &entries[i], repeat);
        }
        TRY(context_progress(context, (double)(repeat + 1) / (double)options->repeats));
    }
    return MERCER_OK;
}

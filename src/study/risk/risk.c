/* The risk study: lists the candidates, measures each kernel, and compares the results. */
#include "base/random.h"
#include "base/sized.h"
#include "study/risk/options.h"
#include "study/risk/study.h"

#include <math.h>
#include <stdio.h>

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

static mercer_status make_room_to_show(risk_study *job) {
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

static mercer_status make_room_for_results(risk_study *job) {
    const mercer_risk_options *options = &job->setting.options;
    const int64_t rows = options->predictions ? options->test->rows : 0;
    const int64_t weights = options->beta ? options->beta_count : 0;
    TRY(memory_admit(job->context,
                     8.0 * job->result.count * rows + 8.0 * job->kernel_count * weights,
                     "keeping each candidate's results", "use fewer candidates"));
    double *predictions = NULL;
    double *unseen = NULL;
    ALLOCATE_RAW(job->context, job->keep, predictions, job->result.count * rows);
    ALLOCATE_RAW(job->context, job->keep, unseen, job->kernel_count * weights);
    for (int64_t i = 0; i < job->result.count; i++) {
        risk_entry *entry = &job->result.entries[i];
        entry->figures.predictions = entry->predictions = rows ? predictions + i * rows : NULL;
        entry->figures.unseen_beta = entry->unseen_beta =
            weights ? unseen + i / options->lambda_count * weights : NULL;
    }
    return make_room_to_show(job);
}

static mercer_status study_data(risk_study *job, const mercer_data *data) {
    mercer_context *context = job->context;
    /* Not the seed's own stream, from which a random map with the same seed drew its weights. */
    const uint64_t seed = random_bits(&(random_stream){context->options.seed});
    TRY(risk_setting_make(context, job->scratch, data, job->kernels, &job->setting));
    TRY(risk_enter_kernels(job, &job->setting.count, 1));
    TRY(risk_make_tests(context, job->scratch, seed, &job->setting));
    TRY(make_room_for_results(job));
    TRY(context_stage(context, "risk"));
    return risk_measure_round(context, job, &job->setting, 0, job->result.entries);
}

/* Two different linear maps from labels to functions almost surely differ on random labels at
 * random points. Fits that vanish at every probe prove nothing. */
static bool same_predictor(const risk_entry *a, const risk_entry *b) {
    const double tolerance = fmin(1e-11 + 100 * (a->rounding + b->rounding), 1e-6);
    double size = 0;
    double difference = 0;
    for (int i = 0; i < PROBES; i++) {
        if (!isnan(a->signature[i] - b->signature[i])) { /* a callback may be undefined there */
            size += fabs(a->signature[i]);
            difference += fabs(a->signature[i] - b->signature[i]);
        }
    }
    return a->figures.rows == b->figures.rows && difference < tolerance * size;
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

/* If k of many values make up the sum, the standard error is about the mean over the root of k. */
static bool was_dominated(const risk_entry *entry) {
    const mercer_risk_candidate *figures = &entry->figures;
    return figures->error > (isnan(figures->risk) ? figures->variance : figures->risk) / 3;
}

static bool was_rough(const risk_entry *entry) {
    const mercer_risk_candidate *figures = &entry->figures;
    return entry->method == RISK_QUADRATURE && figures->variance > 0 &&
           figures->error > 1e-6 * (isnan(figures->risk) ? figures->variance : figures->risk);
}

/* Says `what` once, of all the candidates that it `applies` to. */
static void tell(const risk_study *job, bool (*applies)(const risk_entry *), mercer_log_level level,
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

static void report(const risk_study *job) {
    tell(job, was_truncated, MERCER_LOG_WARNING,
         "directions no larger than rounding were cut, so the figures describe the truncated fit. "
         "The true interpolant's variance can be larger by many orders; a larger lambda avoids the "
         "cut");
    tell(job, was_rough, MERCER_LOG_NOTE,
         "the integrand is rough, so quadrature is good to only three or four digits");
    if (job->setting.options.rows_count) {
        tell(job, was_dominated, MERCER_LOG_NOTE,
             "a few repeats carry most of the mean, so it and its standard error are rough. "
             "Near p = n the true mean can be infinite");
    }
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
    risk_study job = {.context = context, .keep = keep, .scratch = scratch};
    TRY(risk_take_options(context, data, options, &job.setting.options));
    TRY(risk_list_kernels(&job));
    TRY(!data                        ? risk_over_repeats(&job)
        : job.setting.options.splits ? risk_over_splits(&job, data)
                                     : study_data(&job, data));
    find_duplicates(&job.result);
    report(&job);
    REQUIRE_MEMORY(*result = pool_copy(context, keep, &job.result, 1, sizeof job.result));
    pool_adopt(&(*result)->memory, keep);
    return MERCER_OK;
}

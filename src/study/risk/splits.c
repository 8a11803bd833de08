/* Variance without a truth. Disjoint random parts of the data are independent samples, so the
 * spread of their fits is an unbiased estimate of the variance of a fit to that many rows. */
#include "study/risk/study.h"

#include <math.h>

/* Takes in the fit to a part that follows `before` others. `variance` is still a sum of squares. */
static void add_part(const risk_setting *setting, risk_entry *total, const risk_entry *part,
                     int64_t before) {
    const mercer_data *test = setting->options.test;
    const double *weights = setting->sets->weights;
    double squares = 0;
    double error = 0;
    for (int64_t row = 0; row < test->rows; row++) {
        const double value = part->predictions[row];
        const double added = update_mean(&total->predictions[row], before, value);
        if (weights[row] > 0) {
            squares += weights[row] * added;
            error += weights[row] * pow(value - data_target(test, row, 0), 2);
        }
    }
    mercer_risk_candidate *figures = &total->figures;
    risk_merge_entry(total, part);
    figures->variance = squares + (before > 0 ? figures->variance : 0);
    update_mean(&figures->mse, before, error);
    update_mean(&figures->norm, before, part->figures.norm);
}

static mercer_status choose_size(mercer_context *context, const risk_setting *setting,
                                 int64_t *size) {
    const long long splits = setting->options.splits;
    const long long rest = setting->count % splits;
    *size = setting->count / splits;
    if (*size == 0) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "{splits} is %lld, but the data has only %lld rows to deal out", splits,
                    (long long)setting->count);
    }
    if (rest > 0) {
        context_note(context, "left out %lld row%s, so that the parts are equal", rest,
                     rest == 1 ? "" : "s");
    }
    return MERCER_OK;
}

static mercer_status measure_parts(risk_study *job) {
    mercer_context *context = job->context;
    const risk_setting *setting = &job->setting;
    const mercer_risk_options *options = &setting->options;
    const int64_t count = job->result.count;
    const int64_t rows = options->test->rows;
    TRY(memory_admit(context, 16.0 * count * rows, "keeping the fits' predictions",
                     "use fewer candidates or test rows"));
    risk_entry *parts = NULL;
    double *values = NULL;
    double *means = NULL;
    ALLOCATE_RAW(context, job->scratch, parts, count);
    ALLOCATE_RAW(context, job->scratch, values, count * rows);
    ALLOCATE(context, options->predictions ? job->keep : job->scratch, means, count * rows);
    TRY(context_stage(context, "risk"));
    for (int64_t part = 0; part < options->splits; part++) {
        for (int64_t i = 0; i < count; i++) {
            parts[i] = (risk_entry){.predictions = values + i * rows};
            job->result.entries[i].predictions = means + i * rows;
        }
        mercer_context worker = context_worker(context);
        TRY(context_join(context, &worker,
                         risk_measure_round(&worker, job, setting, part * *job->sizes, parts)));
        for (int64_t i = 0; i < count; i++) {
            add_part(setting, &job->result.entries[i], &parts[i], part);
        }
        TRY(context_progress(context, (double)(part + 1) / (double)options->splits));
    }
    return MERCER_OK;
}

mercer_status risk_over_splits(risk_study *job, const mercer_data *data) {
    mercer_context *context = job->context;
    risk_setting *setting = &job->setting;
    int64_t size = 0;
    TRY(risk_setting_make(context, job->scratch, data, job->kernels, setting));
    TRY(choose_size(context, setting, &size));
    TRY(risk_enter_kernels(job, &size, 1));
    TRY(risk_make_tests(context, job->scratch, 0, setting));
    TRY(measure_parts(job));
    for (int64_t i = 0; i < job->result.count; i++) {
        risk_entry *entry = &job->result.entries[i];
        mercer_risk_candidate *figures = &entry->figures;
        figures->method = "splits";
        figures->variance /= (double)(setting->options.splits - 1);
        figures->bias2_plus_noise = figures->mse - figures->variance;
        figures->predictions = setting->options.predictions ? entry->predictions : NULL;
        if (!isfinite(figures->bias2_plus_noise)) {
            return FAIL(context, MERCER_ERROR_NUMERIC,
                        "the error of %s overflows; the test inputs or the targets are too large",
                        figures->kernel);
        }
    }
    return MERCER_OK;
}

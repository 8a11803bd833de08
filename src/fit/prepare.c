/* The stage before solving: which rows count, their classes and weights, and their kernel space. */
#include "base/number.h"
#include "data/share.h"
#include "fit/learning.h"

#include <math.h>

/* Without `codes`, every function looks up each row's class at every pass. */
enum { MOST_CLASSES_LOOKED_UP = 100 };

static bool is_labelled(const fit_job *job, int64_t row) {
    return job->base.chosen.task == MERCER_TASK_NOVELTY || data_has_target(job->data, row);
}

/* Whether the job would list every row, with a weight of 1. */
static bool takes_rows_as_they_are(const fit_job *job, const mercer_fit_options *options) {
    int64_t row = 0;
    while (row < job->data->rows && is_labelled(job, row)) {
        row++;
    }
    return row == job->data->rows && !job->data->weights && !options->balance_classes &&
           options->class_weight_count == 0;
}

/* Keeps the rows that have a target, and lists them unless `labelled` is NULL. */
static mercer_status find_labelled(mercer_context *context, fit_job *job, int64_t *labelled) {
    const int64_t count = job->data->rows;
    job->rows = labelled;
    job->count = labelled ? 0 : count;
    for (int64_t i = 0; labelled && i < count; i++) {
        labelled[job->count] = i;
        job->count += is_labelled(job, labelled[job->count]);
    }
    double totals[] = {(double)job->count, (double)(count - job->count)};
    TRY(ranks_sum(data_ranks(context, job->data), totals, COUNT_OF(totals)));
    if (totals[0] == 0) {
        return FAIL(context, MERCER_ERROR_INPUT, "the data has no rows%s",
                    totals[1] > 0 ? " with a target" : "");
    }
    if (totals[1] > 0) {
        context_note(context, "left out %.0f row%s with no target", totals[1],
                     totals[1] == 1 ? "" : "s");
    }
    job->base.result.rows = (int64_t)totals[0];
    return MERCER_OK;
}

static mercer_status read_class_weights(mercer_context *context, const mercer_fit_options *options,
                                        const class_set *classes, double *factors) {
    for (int64_t i = 0; i < options->class_weight_count; i++) {
        const char *label = options->class_weight_labels[i];
        const int64_t c = class_of_label(classes, label);
        const double weight = options->class_weights[i];
        if (!isfinite(weight) || weight < 0) {
            return FAIL(context, MERCER_ERROR_OPTION,
                        "the weight of class '%s' must be finite and not negative, not %s", label,
                        number_format(weight).text);
        }
        if (c < 0) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "a weight is given for class '%s', which the data lacks; its classes run "
                        "from '%s' to '%s'",
                        label, classes->names[0], classes->names[classes->count - 1]);
        }
        factors[c] = weight;
    }
    return MERCER_OK;
}

/* `rarer` is by the rows' own weights. The model names its positive class only where its class
 * totals would not tell. */
static mercer_status choose_positive(mercer_context *context, const char *label, int64_t rarer,
                                     mercer_model *base) {
    const class_set *classes = &base->classes;
    if (classes->count != 2) {
        return label || base->chosen.threshold_rule
                   ? FAIL(context, MERCER_ERROR_INPUT,
                          "%s is for two classes, and the target has %lld; to favour one, weigh it "
                          "({class_weights})",
                          label ? "a positive class" : "a threshold", (long long)classes->count)
                   : MERCER_OK;
    }
    int64_t positive = rarer;
    TRY(label ? class_find_positive(context, classes, label, &positive) : MERCER_OK);
    base->positive = positive == model_positive(base) ? NULL : classes->names[positive];
    return MERCER_OK;
}

/* Multiplies the weights by their classes' factors. */
static mercer_status weigh_classes(mercer_context *context, pool *keep, pool *scratch,
                                   const mercer_fit_options *options, fit_job *job,
                                   double *weights) {
    const class_set *classes = &job->base.classes;
    double *totals = NULL;
    double *factors = NULL;
    ALLOCATE(context, keep, totals, classes->count);
    ALLOCATE(context, scratch, factors, classes->count);
    for (int64_t i = 0; i < job->count; i++) {
        totals[job_class(job, job_row(job, i))] += job_weight(job, job_row(job, i));
    }
    TRY(ranks_sum(data_ranks(context, job->data), totals, classes->count));
    job->base.class_totals = totals;
    const int64_t rarer = model_positive(&job->base);
    int64_t present = 0;
    for (int64_t c = 0; c < classes->count; c++) {
        present += totals[c] > 0;
    }
    for (int64_t c = 0; c < classes->count; c++) {
        const double even = job->base.result.total_weight / (double)present;
        factors[c] = options->balance_classes && totals[c] > 0 ? even / totals[c] : 1;
    }
    TRY(read_class_weights(context, options, classes, factors));
    for (int64_t i = 0; weights && i < job->count; i++) {
        weights[job->rows[i]] *= factors[job->codes[job->rows[i]]];
    }
    int64_t last = 0;
    present = 0;
    for (int64_t c = 0; c < classes->count; c++) {
        totals[c] *= factors[c];
        present += totals[c] > 0;
        last = totals[c] > 0 ? c : last;
    }
    if (present < 2) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the training rows hold only one class ('%s')%s, and a classifier needs two; "
                    "check the target, or use {loss=one-class}",
                    classes->names[last], classes->count > 1 ? " of positive weight" : "");
    }
    return choose_positive(context, options->positive, rarer, &job->base);
}

static mercer_status find_classes(mercer_context *context, pool *keep, pool *scratch,
                                  fit_job *job) {
    int32_t *codes = NULL;
    TRY(classes_find(context, keep, job->data, job->rows, job->count, &job->base.classes));
    if (!job->rows && job->base.classes.count <= MOST_CLASSES_LOOKED_UP) {
        return MERCER_OK;
    }
    ALLOCATE_RAW(context, scratch, codes, job->data->rows);
    for (int64_t row = 0; row < job->data->rows; row++) {
        codes[row] = (int32_t)class_of_row(&job->base.classes, job->data, row);
    }
    job->codes = codes;
    return MERCER_OK;
}

static void keep_weighted(fit_job *job, int64_t *rows) {
    const int64_t count = rows ? job->count : 0;
    job->count -= count;
    for (int64_t i = 0; i < count; i++) {
        rows[job->count] = rows[i];
        job->count += job->weights[rows[i]] > 0;
    }
}

static mercer_status find_weights(mercer_context *context, fit_job *job, int64_t *rows,
                                  double *weights) {
    double total = rows ? 0 : (double)job->count;
    for (int64_t i = 0; rows && i < job->count; i++) {
        total += weights[rows[i]] = data_weight(job->data, rows[i]);
    }
    total = ranks_total(data_ranks(context, job->data), total);
    if (total == 0 || isinf(total)) {
        return FAIL(context, MERCER_ERROR_INPUT, "the weights of the training rows %s",
                    total == 0 ? "are all zero" : "overflow");
    }
    job->weights = weights;
    job->base.result.total_weight = total;
    keep_weighted(job, rows);
    return MERCER_OK;
}

static mercer_status check_share(mercer_context *context, const fit_job *job) {
    const settings *chosen = &job->base.chosen;
    if (chosen->centers == 0 || needs_held_out_rows(chosen)) {
        return FAIL(context, MERCER_ERROR_OPTION, "%s needs all the rows on every rank",
                    !chosen->centers            ? "a fit without centres"
                    : needs_calibration(chosen) ? "Platt scaling"
                                                : "holding rows out");
    }
    for (int64_t i = 0; i < job->count; i++) {
        if (job_weight(job, job_row(job, i)) > 0) {
            return MERCER_OK;
        }
    }
    return FAIL(context, MERCER_ERROR_INPUT,
                "no row in this rank's share has a target and a positive weight; shuffle the rows, "
                "or use fewer ranks");
}

static mercer_status tell_of_missing(mercer_context *context, pool *scratch, const fit_job *job) {
    const encoder *learned = &job->base.columns;
    encoding lined_up;
    missing_cells missing = {0};
    TRY(encoding_open(context, scratch, learned, job->data, &lined_up));
    TRY(encoding_count_missing(context, scratch, &lined_up, &missing));
    TRY(ranks_sum(data_ranks(context, job->data), missing.counts, learned->columns + 1));
    missing_warn(context, learned, &missing);
    return MERCER_OK;
}

static mercer_status find_learning(mercer_context *context, const char *spec,
                                   const settings *chosen, bool *learns) {
    SCRATCH(scratch);
    kernel_function parsed = {.learns = true};
    TRY(kernel_is_auto(spec) ? MERCER_OK : kernel_parse(context, scratch, spec, &parsed));
    *learns = parsed.learns || chosen->learn_C;
    return *learns && chosen->task == MERCER_TASK_NOVELTY
               ? FAIL(
                     context, MERCER_ERROR_OPTION,
                     "learning needs a target, and the %s loss has none; give the kernel's numbers",
                     chosen->loss->name)
               : MERCER_OK;
}

/* The job has only its data and settings so far. */
static mercer_status prepare(mercer_context *context, pool *keep, pool *scratch,
                             const mercer_fit_options *options, bool per_row_arrays, fit_job *job) {
    const mercer_data *data = job->data;
    const settings *chosen = &job->base.chosen;
    mercer_model *base = &job->base;
    const bool classify = chosen->task == MERCER_TASK_CLASSIFY;
    bool learns = false;
    TRY(find_learning(context, options->kernel, chosen, &learns));
    per_row_arrays |= learns;
    int64_t *used = NULL;
    double *weights = NULL;
    if (per_row_arrays) {
        ALLOCATE_RAW(context, scratch, used, data->rows);
        ALLOCATE(context, scratch, weights, data->rows);
    }
    TRY(find_labelled(context, job, used));
    TRY(classify ? find_classes(context, keep, scratch, job) : MERCER_OK);
    TRY(find_weights(context, job, used, weights));
    TRY(classify ? weigh_classes(context, keep, scratch, options, job, weights) : MERCER_OK);
    /* Learning refuses any share itself, with better advice. */
    TRY(data_ranks(context, data) && !learns ? check_share(context, job) : MERCER_OK);
    settings_set_strength(&base->chosen, chosen->C, chosen->lambda, base->result.total_weight);

    mercer_fit_options resolved = *options;
    TRY(learns ? fit_learn(context, scratch, job, &resolved) : MERCER_OK);
    space *learned = NULL;
    ALLOCATE(context, scratch, learned, 1);
    TRY(space_learn(context, keep, scratch, resolved.kernel, resolved.scale, data, used, job->count,
                    learned));
    keep_weighted(job, used); /* a class of weight zero counts towards scaling, but is not fitted */
    job->kernel_space = learned;
    base->columns = learned->columns;
    base->kernel = learned->kernel;
    TRY(data->described ? tell_of_missing(context, scratch, job) : MERCER_OK);
    TRY(options->center_data ? centres_place(context, scratch, options->center_data, job)
        : data_ranks(context, data) || (!per_row_arrays && !kernel_is_precomputed(&learned->kernel))
            ? centres_gather(context, scratch, job)
            : MERCER_OK);
    TRY(learns ? fit_finish_learning(context, job, options) : MERCER_OK);
    const bool has_targets = chosen->task != MERCER_TASK_NOVELTY;
    base->target_count = has_targets ? data->target_count : 1;
    return copy_texts(context, keep, has_targets ? data->target_names : NULL, base->target_count,
                      &base->target_names);
}

mercer_status fit_prepare(mercer_context *context, pool *keep, pool *scratch,
                          const mercer_data *data, const mercer_fit_options *options,
                          const settings *chosen, fit_job *job) {
    *job = (fit_job){.data = data, .base = {.chosen = *chosen, .target_count = 1}};
    return prepare(context, keep, scratch, options, true, job);
}

mercer_status fit_prepare_once(mercer_context *context, pool *keep, pool *scratch,
                               const mercer_data *data, const mercer_fit_options *options,
                               const settings *chosen, fit_job *job) {
    *job = (fit_job){.data = data, .base = {.chosen = *chosen, .target_count = 1}};
    const bool per_row_arrays = chosen->centers == 0 || needs_held_out_rows(chosen) ||
                                !takes_rows_as_they_are(job, options);
    return prepare(context, keep, scratch, options, per_row_arrays, job);
}

mercer_status fit_class_lists(mercer_context *context, pool *owner, const fit_job *job,
                              class_lists *lists) {
    const int64_t classes = MAX(job->base.classes.count, 1);
    const int32_t *codes = job->codes;
    ALLOCATE_RAW(context, owner, lists->rows, job->count);
    ALLOCATE(context, owner, lists->starts, classes + 2);
    for (int64_t i = 0; i < job->count; i++) {
        lists->starts[(codes ? codes[job->rows[i]] : 0) + 2]++;
    }
    for (int64_t c = 2; c <= classes; c++) {
        lists->starts[c] += lists->starts[c - 1];
    }
    for (int64_t i = 0; i < job->count; i++) {
        lists->rows[lists->starts[(codes ? codes[job->rows[i]] : 0) + 1]++] = job->rows[i];
    }
    return MERCER_OK;
}

mercer_status model_class_pairs(mercer_context *context, pool *owner, const mercer_model *model,
                                class_pair **pairs) {
    const int32_t classes = (int32_t)model->classes.count;
    const bool paired = classes == 2 || model_is_pairwise(model);
    ALLOCATE(context, owner, *pairs, model_function_count(model));
    class_pair *next = *pairs;
    for (int32_t a = 0; a < classes; a++) {
        for (int32_t b = a + 1; paired && b < classes; b++) {
            *next++ = (class_pair){a, b};
        }
        if (!paired) {
            *next++ = (class_pair){-1, a};
        }
    }
    return MERCER_OK;
}

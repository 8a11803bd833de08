/* The public calls of a comparison, and the checks of what it is asked. */
#include "base/sized.h"
#include "data/share.h"
#include "fit/advice.h"
#include "study/compare/comparison.h"

#include <math.h>
#include <string.h>

/* The default search makes dozens of fits on its folds, so it draws at most so many rows. */
enum { MOST_SEARCHED_ROWS = 3000 };

void mercer_compare_options_init(mercer_compare_options *options, size_t size) {
    memset(options, 0, size);
    options->size = size;
}

static mercer_status check_lists(mercer_context *context, const mercer_compare_options *request) {
    const int arrays = !!request->C + !!request->lambda;
    bool sound = request->kernel_count >= 0 && request->fit_count >= 0 &&
                 request->strength_count >= 0 && (request->strength_count > 0) == (arrays > 0);
    for (int64_t i = 0; sound && i < request->kernel_count; i++) {
        sound = request->kernels && request->kernels[i];
    }
    if (!sound || (request->fit_count > 0 && !request->fits)) {
        return FAIL(context, MERCER_ERROR_OPTION, "each list needs both its count and its entries");
    }
    if (MAX(request->strength_count, request->fit_count) > KERNEL_MOST_CANDIDATES) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the lists go past the limit on candidate count, %d", KERNEL_MOST_CANDIDATES);
    }
    return MERCER_OK;
}

/* Makes the options independent of the caller's memory, and explicit about what was guessed. */
static mercer_status keep_options(mercer_context *context, pool *owner, variant *fit) {
    mercer_fit_options *options = &fit->options;
    options->task = fit->chosen.task;
    options->loss = fit->chosen.loss->name;
    options->solver = SOLVER_NAMES[fit->chosen.solver];
    options->threshold_rule =
        options->threshold_rule ? THRESHOLD_RULES[fit->chosen.threshold_rule] : NULL;
    if (options->center_choice) {
        REQUIRE_MEMORY(options->center_choice = pool_text(context, owner, options->center_choice));
    }
    if (options->class_weight_count == 0) {
        return MERCER_OK;
    }
    REQUIRE_MEMORY(options->class_weights = pool_copy(context, owner, options->class_weights,
                                                      options->class_weight_count, sizeof(double)));
    return copy_texts(context, owner, options->class_weight_labels, options->class_weight_count,
                      &options->class_weight_labels);
}

static mercer_status check_metric(mercer_context *context, const metric_kind *metric,
                                  const settings *chosen) {
    if (metric->of_model && (!chosen->loss->quadratic || chosen->centers || chosen->lambda == 0)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the %s needs {loss=squared}, a {lambda} above 0, and no {centers}",
                    metric->name);
    }
    return MERCER_OK;
}

static mercer_status check_strengths(mercer_context *context, const mercer_comparison *study,
                                     mercer_fit_options options) {
    const mercer_compare_options *request = study->request;
    for (int64_t i = 0; i < request->strength_count; i++) {
        options.C = request->C ? request->C[i] : NAN;
        options.lambda = request->lambda ? request->lambda[i] : NAN;
        if (isnan(options.C) && isnan(options.lambda)) {
            return FAIL(context, MERCER_ERROR_OPTION, "a C or lambda in the list is NaN");
        }
        settings chosen;
        TRY(settings_resolve(context, &options, study->data, &chosen));
        TRY(check_metric(context, study->metric, &chosen));
    }
    return MERCER_OK;
}

static bool is_only_auto(const mercer_compare_options *request) {
    return request->kernel_count == 1 && kernel_is_auto(request->kernels[0]);
}

static mercer_status resolve_variant(mercer_context *context, mercer_comparison *study,
                                     const mercer_fit_options *given, variant *fit) {
    TRY(fit_options_read(context, given, &fit->options));
    if (given && (given->kernel || !isnan(fit->options.C) || !isnan(fit->options.lambda))) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "a comparison takes kernels, C and lambda from its lists, not from its fits");
    }
    /* Alone, "auto" chooses the loss that the other options must suit. */
    fit->options.kernel = is_only_auto(study->request) ? "auto" : fit->options.kernel;
    fit->options.task = fit->options.task || fit->options.loss ? fit->options.task : study->task;
    for (int64_t i = 0; study->request->lambda && i < study->request->strength_count; i++) {
        fit->options.loss = loss_at_lambda(fit->options.loss, study->request->lambda[i]);
    }
    fit->names_loss = fit->options.loss;
    TRY(settings_resolve(context, &fit->options, study->data, &fit->chosen));
    if (study->task && fit->chosen.task != study->task) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "some of the losses classify and some regress; choose a task ({task})");
    }
    study->task = fit->chosen.task;
    /* The first loss chooses the default metric. */
    const char *metric =
        study->request->metric ? study->request->metric : study->variants->chosen.loss->metric;
    TRY(metric_find(context, metric, study->task, &study->metric));
    TRY(check_metric(context, study->metric, &fit->chosen));
    if (study->metric->reads == READS_PROBABILITIES && !fit->chosen.probability) {
        fit->options.probability = true;
        TRY(settings_resolve(context, &fit->options, study->data, &fit->chosen));
    }
    study->quantile =
        study->quantile > 0 ? study->quantile : fmax(fit->chosen.parameters.quantile, 0);
    context->deadline = fmin(context->deadline, clock_seconds() + fit->options.time_limit);
    TRY(keep_options(context, &study->memory, fit));
    return check_strengths(context, study, fit->options);
}

static mercer_status resolve_variants(mercer_context *context, pool *scratch,
                                      mercer_comparison *study) {
    const mercer_compare_options *request = study->request;
    variant *variants = NULL;
    study->variant_count = MAX(request->fit_count, 1);
    ALLOCATE(context, scratch, variants, study->variant_count);
    study->variants = variants;
    for (int64_t v = 0; v < study->variant_count; v++) {
        variants[v].origin = v;
        TRY(resolve_variant(context, study, request->fit_count ? request->fits[v] : NULL,
                            &variants[v]));
    }
    return MERCER_OK;
}

/* A job on all rows, which finds the classes and whatever is wrong with the data for any kernel. */
static mercer_status survey(mercer_context *context, pool *scratch, const mercer_comparison *study,
                            fit_job *whole) {
    const mercer_compare_options *request = study->request;
    int64_t precomputed = 0;
    for (int64_t i = 0; i < request->kernel_count; i++) {
        precomputed += strcasestr(request->kernels[i], "precomputed") != NULL;
    }
    if (precomputed > 0 && precomputed < request->kernel_count) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "a precomputed kernel cannot be compared with others: the data are its values");
    }
    mercer_fit_options options = study->variants->options;
    options.kernel = precomputed ? "precomputed" : "linear";
    options.learn_C = false;
    settings chosen;
    TRY(settings_resolve(context, &options, study->data, &chosen));
    return fit_prepare(context, scratch, scratch, study->data, &options, &chosen, whole);
}

/* The rarer class may differ from fold to fold, so each fit names its positive one. */
static mercer_status fix_positives(mercer_context *context, mercer_comparison *study,
                                   const mercer_model *whole) {
    const int64_t usual = model_positive(whole);
    for (int64_t v = 0; usual >= 0 && v < study->variant_count; v++) {
        const char **label = &study->variants[v].options.positive;
        REQUIRE_MEMORY(*label = pool_text(context, &study->memory,
                                          *label ? *label : whole->classes.names[usual]));
    }
    return MERCER_OK;
}

static void note_ridgeless(mercer_context *context, const mercer_comparison *study) {
    bool intercept = false;
    bool scaled = false;
    for (int64_t i = 0; i < study->count; i++) {
        const candidate *entry = study->candidates[i];
        if (is_ridgeless(&entry->chosen, entry->lambda)) {
            intercept |= entry->chosen.intercept;
            scaled |= entry->scaled;
        }
    }
    advise_on_ridgeless(context, intercept, scaled);
}

static mercer_status compare(mercer_context *context, mercer_comparison *study) {
    SCRATCH(scratch);
    const mercer_compare_options *request = study->request;
    fit_job whole;
    TRY(check_lists(context, request));
    if (study->data->share) {
        return FAIL(context, MERCER_ERROR_OPTION, "a comparison needs all the rows on every rank");
    }
    TRY(data_check(context, study->data));
    TRY(data_check_ranks(context, study->data));
    TRY(resolve_variants(context, scratch, study));
    TRY(context_stage(context, "preparing"));
    TRY(survey(context, scratch, study, &whole));
    TRY(fix_positives(context, study, &whole.base));
    TRY(request->kernel_count
            ? MERCER_OK
            : advise_on_scales(context, &whole, study->variants->options.scale, NULL));
    study->total_weight = whole.base.result.total_weight;
    TRY(split_make(context, scratch, &whole, request, study->metric,
                   request->kernel_count ? INT64_MAX : MOST_SEARCHED_ROWS, &study->held_out));
    TRY(curves_check(context, study));
    study->part_count = score_part_count(study);
    TRY(search_run(context, scratch, study, &whole));
    TRY(ranking_finish(context, scratch, study));
    note_ridgeless(context, study);
    TRY(edges_warn(context, scratch, study));
    return curves_run(context, scratch, study, &whole);
}

static mercer_status make_comparison(mercer_context *context, const mercer_data *data,
                                     const mercer_compare_options *options,
                                     mercer_comparison **comparison) {
    TRY(ranks_begin(context));
    mercer_compare_options request = {.size = sizeof request};
    TRY(read_sized(context, "mercer_compare_options", &request, options));
    pool memory = {0};
    ALLOCATE(context, &memory, *comparison, 1);
    **comparison = (mercer_comparison){.memory = memory, .data = data, .request = &request};
    const mercer_status status = compare(context, *comparison);
    (*comparison)->request = NULL;
    pool_release_spares(context);
    return status;
}

mercer_status mercer_compare(mercer_context *context, const mercer_data *data,
                             const mercer_compare_options *options,
                             mercer_comparison **comparison) {
    context_begin(context);
    *comparison = NULL;
    const mercer_status status =
        ranks_end(context, make_comparison(context, data, options, comparison));
    if (status != MERCER_OK) {
        mercer_comparison_destroy(*comparison);
        *comparison = NULL;
    }
    return status;
}

void mercer_comparison_destroy(mercer_comparison *comparison) {
    if (comparison) {
        pool_release(&comparison->memory);
    }
}

void mercer_comparison_summary(const mercer_comparison *comparison,
                               mercer_compare_summary *summary) {
    const split *held_out = &comparison->held_out;
    const int64_t folds[] = {[SPLIT_FOLDS] = held_out->folds,
                             [SPLIT_LEAVE_ONE_OUT] = MERCER_LEAVE_ONE_OUT,
                             [SPLIT_TEST] = 1,
                             [SPLIT_NONE] = 0};
    const mercer_compare_summary full = {.size = sizeof full,
                                         .task = comparison->task,
                                         .metric = comparison->metric->name,
                                         .rows = held_out->count,
                                         .folds = folds[held_out->kind],
                                         .candidate_count = comparison->count,
                                         .best = comparison->best};
    copy_sized(summary, &full);
}

bool mercer_comparison_candidate(const mercer_comparison *comparison, int64_t index,
                                 mercer_compare_candidate *description) {
    if (index < 0 || index >= comparison->count) {
        return false;
    }
    const candidate *entry = comparison->candidates[index];
    const bool failed = entry->failure[0];
    const mercer_compare_candidate full = {
        .size = sizeof full,
        .options = &entry->options,
        .fit = entry->fit,
        .C = entry->C,
        .lambda = entry->lambda,
        .score = entry->score,
        .standard_error = entry->standard_error,
        .fold_scores = comparison->held_out.kind == SPLIT_FOLDS && !failed ? entry->parts : NULL,
        .degrees_of_freedom = entry->degrees_of_freedom,
        .noise_gain = entry->noise_gain,
        .rank = entry->rank,
        .failure = failed ? entry->failure : NULL,
        .converged = entry->converged,
        .near_best = entry->near_best,
        .curve_count = comparison->curve_count,
        .curve_rows = comparison->curve_rows,
        .curve_scores = entry->curve_scores,
        .curve_standard_errors = entry->curve_standard_errors};
    copy_sized(description, &full);
    return true;
}

bool mercer_comparison_forecast(const mercer_comparison *comparison, int64_t index,
                                mercer_forecast *forecast) {
    if (index < 0 || index >= comparison->count || !comparison->candidates[index]->forecast) {
        return false;
    }
    copy_sized(forecast, comparison->candidates[index]->forecast);
    return true;
}

/* Learning curves: each candidate's score against the number of rows that it is fitted on. */
#include "study/compare/subsets.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_ROWS = 2 };

static bool wants_curves(const mercer_compare_options *request) {
    return request->size_count != 0 || request->extrapolate != 0;
}

mercer_status curves_check(mercer_context *context, const mercer_comparison *study) {
    const mercer_compare_options *request = study->request;
    if (request->size_count < 0 || (request->size_count > 0) != (request->sizes != NULL)) {
        return FAIL(context, MERCER_ERROR_OPTION, "the sizes need both their count and entries");
    }
    for (int64_t i = 0; i < request->size_count; i++) {
        if (request->sizes[i] < FEWEST_ROWS) {
            return FAIL(context, MERCER_ERROR_OPTION,
                        "{sizes} are numbers of training rows, each at least %d, not %lld",
                        FEWEST_ROWS, (long long)request->sizes[i]);
        }
    }
    if (request->extrapolate != 0 && request->extrapolate < FEWEST_ROWS) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "{extrapolate} is a number of training rows, at least %d, not %lld",
                    FEWEST_ROWS, (long long)request->extrapolate);
    }
    const split_kind kind = study->held_out.kind;
    if (wants_curves(request) && kind != SPLIT_FOLDS && kind != SPLIT_TEST) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "{sizes} and {extrapolate} score fits of every size on the same held-out rows, "
                    "so they need %s",
                    context_spell(context, kind == SPLIT_NONE
                                               ? "another {metric} than the evidence"
                                               : "a number of {folds}, or test data ({test})")
                        .text);
    }
    return MERCER_OK;
}

static int by_limit(const void *left, const void *right) {
    const int64_t a = ((const subset *)left)->limit;
    const int64_t b = ((const subset *)right)->limit;
    return (a > b) - (a < b);
}

/* The sizes in rising order. Without any, the two that the forecast starts from. */
static mercer_status list_subsets(mercer_context *context, pool *owner,
                                  const mercer_compare_options *request, subset **subsets,
                                  int64_t *count) {
    *count = request->size_count ? request->size_count : 2;
    ALLOCATE(context, owner, *subsets, *count);
    for (int64_t i = 0; i < *count; i++) {
        (*subsets)[i] = request->sizes ? (subset){.limit = request->sizes[i]}
                                       : (subset){request->extrapolate, .halved = i == 0};
    }
    if (request->sizes) {
        qsort(*subsets, (size_t)*count, sizeof **subsets, by_limit);
    }
    return MERCER_OK;
}

static void note_shortfall(mercer_context *context, const split *folds, subset largest) {
    const fold_sizes sizes = subset_sizes(folds, largest);
    if (sizes.least < largest.limit) {
        context_note(context,
                     "a fit has as few as %lld rows to train on, so the size %lld ({sizes}) gives "
                     "a point at %lld rows%s",
                     (long long)sizes.least, (long long)largest.limit, llround(sizes.mean),
                     sizes.least < sizes.most ? ", the mean over the folds" : "");
    }
}

/* A size that comes to the same rows as the last point takes its place. */
static mercer_status add_point(mercer_context *context, mercer_comparison *study,
                               subset_trials *trials, subset wanted) {
    SCRATCH(scratch);
    const int64_t rows = llround(subset_sizes(&study->held_out, wanted).mean);
    study->curve_count +=
        study->curve_count == 0 || study->curve_rows[study->curve_count - 1] < rows;
    const int64_t point = study->curve_count - 1;
    study->curve_rows[point] = rows;
    measurement *found = NULL;
    TRY(subsets_measure(context, scratch, trials, 0, wanted, &found));
    for (int64_t i = 0; i < study->count; i++) {
        const estimate parts = estimate_of(found[i].parts, NULL, study->part_count);
        study->candidates[i]->curve_scores[point] = found[i].score;
        study->candidates[i]->curve_standard_errors[point] =
            hypot(parts.standard_error, sqrt(found[i].draw_variance / (double)found[i].draws));
    }
    return MERCER_OK;
}

static void warn_of_trouble(mercer_context *context, const subset_trials *trials) {
    long long unconverged = 0;
    for (int64_t i = 0; i < trials->study->count; i++) {
        unconverged += trials->unconverged[i];
    }
    if (trials->first_failed) {
        context_warn(
            context,
            context_lateness(context) > 0 ? MERCER_WARNING_TIME_LIMIT : MERCER_WARNING_SEARCH,
            "the learning curves or forecasts have gaps where a fit failed, such as %s on "
            "%lld rows: %s",
            trials->first_failed->options.kernel, (long long)trials->failed_rows, trials->failure);
    }
    if (unconverged) {
        context_warn(context, MERCER_WARNING_CONVERGENCE,
                     "%lld of the %lld learning curves rest on fits that did not converge; scale "
                     "the data, lower C, or raise the tolerance ({tolerance})",
                     unconverged, (long long)trials->study->count);
    }
}

mercer_status curves_run(mercer_context *context, pool *scratch, mercer_comparison *study,
                         const fit_job *whole) {
    const mercer_compare_options *request = study->request;
    if (!wants_curves(request)) {
        return MERCER_OK;
    }
    subset_trials trials = {.study = study, .whole = whole};
    subset *subsets = NULL;
    int64_t count = 0;
    ALLOCATE(context, scratch, trials.unconverged, study->count);
    TRY(list_subsets(context, scratch, request, &subsets, &count));
    ALLOCATE(context, &study->memory, study->curve_rows, count);
    for (int64_t i = 0; i < study->count; i++) {
        ALLOCATE(context, &study->memory, study->candidates[i]->curve_scores, count);
        ALLOCATE(context, &study->memory, study->candidates[i]->curve_standard_errors, count);
    }
    if (request->sizes) {
        note_shortfall(context, &study->held_out, subsets[count - 1]);
    }
    for (int64_t i = 0; i < count; i++) {
        TRY(context_stage(context, "measuring learning curves"));
        TRY(add_point(context, study, &trials, subsets[i]));
    }
    TRY(request->extrapolate ? forecasts_make(context, &study->memory, &trials) : MERCER_OK);
    warn_of_trouble(context, &trials);
    return MERCER_OK;
}

/* Forecasts a score on more rows, by a power law through the held-out errors at m/2 and m rows:
 *
 *     e(n) = e(m) (n / m)^-b,    b = log2(e(m/2) / e(m)).
 *
 * m is as many rows as the folds can train on, up to n. An error is a score's distance from
 * perfect. Laws with more terms, such as a floor, follow the noise and forecast worse. So does a
 * fixed lambda, under which the error levels off, and the law is therefore that at a fixed C. */
#include "study/compare/subsets.h"

#include <math.h>
#include <string.h>

/* Extrapolating multiplies the luck of one deal into folds, so drawn folds are dealt again until
 * each size has had this many predictions, or this many deals. */
enum { WANTED_PREDICTIONS = 8000, MOST_DEALS = 4 };
/* The range allows this many standard errors, and an exponent that drifts by a share of itself
 * plus a constant. bench/suites/forecast.py measures how often it holds, up to this n / m. */
static const double STANDARD_ERRORS = 2, DRIFT_SHARE = 0.25, LEAST_DRIFT = 0.05, MOST_REACH = 10;
/* It starts from more rows than this. */
enum { FEWEST_CHECKED_ROWS = 500 };
/* Past this ratio of the folds' training rows, their mean is no good account of m. */
enum { MOST_IMBALANCE = 2 };

enum { HALF, FULL, SIZE_COUNT };

typedef struct extrapolation {
    const mercer_comparison *study;
    int64_t deals;
    measurement *found[MOST_DEALS][SIZE_COUNT]; /* each by candidate */
    double rows;                                /* m */
    double step;                                /* log 2, but for rounding m/2 up; so 0 if m is 1 */
    double reach;                               /* n / m */
    double leverage; /* t, in log e(n) = (1 + t) log e(m) - t log e(m/2) */
    double worst_error;
    bool uneven;
    double *parts; /* room for a candidate's */
} extrapolation;

/* Turns a score into an error, and back. */
static double flip(const metric_kind *metric, double value) {
    return metric->lower_is_better ? value : 1 - value;
}

static double worst_error(const metric_kind *metric, int64_t classes) {
    if (strcmp(metric->name, "brier") == 0) {
        return classes > 2 ? 2 : 1;
    }
    return metric->task == MERCER_TASK_CLASSIFY && !metric->lower_is_better ? 1 : INFINITY;
}

/* The standard error of (1 + t) log e(m) - t log e(m/2), by the delta method on parts that are
 * paired between the sizes. Deals reuse the same rows, so it comes from their mean variance, and
 * not from the variance of their mean. */
static double log_noise(const extrapolation *work, int64_t index, const double *errors, double t) {
    const mercer_comparison *study = work->study;
    /* Where e(m/2) is the smaller, and may be 0, the law is flat and e(m) sets the scale. */
    const double scale = fmax(errors[HALF], errors[FULL]);
    double sum = 0;
    for (int64_t deal = 0; deal < work->deals; deal++) {
        const measurement *half = &work->found[deal][HALF][index];
        const measurement *full = &work->found[deal][FULL][index];
        for (int64_t k = 0; k < study->part_count; k++) {
            work->parts[k] = (1 + t) * flip(study->metric, full->parts[k]) / errors[FULL] -
                             t * flip(study->metric, half->parts[k]) / scale;
        }
        sum += pow(estimate_of(work->parts, NULL, study->part_count).standard_error, 2);
        /* With test data there is one training set of m rows, whose luck is taken to have half the
         * variance of one of m/2. */
        sum += pow((1 + t) / scale, 2) * half->draw_variance / 2;
    }
    return sqrt(sum / (double)work->deals);
}

/* `error` is e(n). An error that has been falling is taken not to rise past the range of e(m). */
static void set_range(const extrapolation *work, int64_t index, const double *errors, double error,
                      mercer_forecast *made) {
    const metric_kind *metric = work->study->metric;
    const double noise = errors[FULL] > 0 ? log_noise(work, index, errors, work->leverage) : NAN;
    if (isnan(noise)) {
        return;
    }
    const double drift = (DRIFT_SHARE * made->exponent + LEAST_DRIFT) * log(work->reach);
    const double factor = exp(hypot(STANDARD_ERRORS * noise, drift));
    double most = fmin(error * factor, work->worst_error);
    if (made->exponent > 0) {
        most = fmin(most, errors[FULL] * exp(STANDARD_ERRORS * log_noise(work, index, errors, 0)));
    }
    made->low = fmin(flip(metric, error / factor), flip(metric, most));
    made->high = fmax(flip(metric, error / factor), flip(metric, most));
}

static const char *find_caution(const extrapolation *work, double error, double exponent) {
    if (error == 0) {
        return "the held-out rows show no error to extrapolate";
    }
    if (work->reach > 1 && exponent == 0) {
        return "the error does not fall with more rows";
    }
    if (work->reach > 1 && exponent > 1) {
        return "the error falls faster than 1/rows, which seldom lasts";
    }
    return work->uneven ? "the folds train on very different numbers of rows" : NULL;
}

static mercer_forecast extrapolate(const extrapolation *work, int64_t index, bool unconverged) {
    const metric_kind *metric = work->study->metric;
    mercer_forecast made = {.size = sizeof made,
                            .rows = work->study->request->extrapolate,
                            .low = NAN,
                            .high = NAN,
                            .from_rows = llround(work->rows)};
    double errors[SIZE_COUNT] = {0};
    for (int size = 0; size < SIZE_COUNT; size++) {
        for (int64_t deal = 0; deal < work->deals; deal++) {
            errors[size] += flip(metric, work->found[deal][size][index].score);
        }
        errors[size] = errors[size] < 0 ? 0 : errors[size] / (double)work->deals;
    }
    if (isnan(errors[HALF] + errors[FULL])) {
        made.score = made.from_score = made.exponent = NAN;
        made.caution = "a fit failed";
        return made;
    }
    if (errors[HALF] > errors[FULL] && errors[FULL] > 0 && work->step > 0) {
        made.exponent = log(errors[HALF] / errors[FULL]) / work->step;
    }
    const double error = errors[FULL] * pow(work->reach, -made.exponent);
    made.score = flip(metric, error);
    made.from_score = flip(metric, errors[FULL]);
    set_range(work, index, errors, error, &made);
    made.caution = unconverged ? "some fits did not converge"
                               : find_caution(work, errors[FULL], made.exponent);
    return made;
}

static mercer_status measure(mercer_context *context, pool *owner, subset_trials *trials,
                             extrapolation *work) {
    const mercer_comparison *study = trials->study;
    const split *folds = &study->held_out;
    const int64_t target = study->request->extrapolate;
    const fold_sizes full = subset_sizes(folds, (subset){target, false});
    *work = (extrapolation){
        .study = study,
        .deals = folds->drawn ? MIN(MOST_DEALS, (WANTED_PREDICTIONS - 1) / folds->count + 1) : 1,
        .rows = full.mean,
        .step = log(full.mean / subset_sizes(folds, (subset){target, true}).mean),
        .reach = (double)target / full.mean,
        .worst_error = worst_error(study->metric, trials->whole->base.classes.count),
        .uneven = full.most > MOST_IMBALANCE * full.least};
    work->leverage = work->step > 0 ? log(work->reach) / work->step : 0;
    ALLOCATE_RAW(context, owner, work->parts, study->part_count);
    for (int64_t deal = 0; deal < work->deals; deal++) {
        for (int size = 0; size < SIZE_COUNT; size++) {
            TRY(context_stage(context, "forecasting"));
            TRY(subsets_measure(context, owner, trials, deal, (subset){target, size == HALF},
                                &work->found[deal][size]));
        }
    }
    return MERCER_OK;
}

/* Names any way in which a forecast is unlike those that were checked. */
static mercer_status note_unchecked(mercer_context *context, const extrapolation *work,
                                    const char *spec, mercer_forecast *made) {
    SCRATCH(scratch);
    kernel_function kernel = {0};
    TRY(kernel_is_auto(spec) ? MERCER_OK : kernel_parse(context, scratch, spec, &kernel));
    if (work->reach > MOST_REACH) {
        made->caution = "it reaches further than forecasts have been checked";
    } else if (work->reach > 1 && (kernel.traits & TRAIT_FEATURES)) {
        made->caution = "under finitely many features the error levels off, so expect worse";
    } else if (work->reach > 1 && work->rows < FEWEST_CHECKED_ROWS) {
        made->caution = "from so few rows, expect worse";
    }
    return MERCER_OK;
}

mercer_status forecasts_make(mercer_context *context, pool *owner, subset_trials *trials) {
    SCRATCH(scratch);
    const mercer_comparison *study = trials->study;
    extrapolation work;
    for (int64_t i = 0; study->request->lambda && i < study->count; i++) {
        trials->holds_C |= study->candidates[i]->lambda > 0;
    }
    if (trials->holds_C) {
        context_note(context,
                     "a forecast holds C = 1/(n lambda), so it is for a fit on %lld rows with %.3g "
                     "times the {lambda} listed",
                     (long long)study->request->extrapolate,
                     (double)trials->whole->count / (double)study->request->extrapolate);
    }
    TRY(measure(context, scratch, trials, &work));
    for (int64_t i = 0; i < study->count; i++) {
        mercer_forecast *made = NULL;
        ALLOCATE(context, owner, made, 1);
        *made = extrapolate(&work, i, trials->unconverged[i]);
        if (made->caution && i == study->best) {
            context_warn(context, MERCER_WARNING_MODEL,
                         "the forecast for the best candidate is in doubt, since %s",
                         made->caution);
        }
        TRY(made->caution
                ? MERCER_OK
                : note_unchecked(context, &work, study->candidates[i]->options.kernel, made));
        study->candidates[i]->forecast = made;
    }
    if (work.reach > MOST_REACH) {
        context_warn(context, MERCER_WARNING_DATA,
                     "%lld rows are %.3g times the %lld that were fitted, and forecasts have been "
                     "checked only up to %g times; an error may level off, so lower {extrapolate}",
                     (long long)study->request->extrapolate, work.reach, llround(work.rows),
                     MOST_REACH);
    }
    return MERCER_OK;
}

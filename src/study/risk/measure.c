/* The figures of one kernel's fits: means over the test inputs, and values at given points. */
#include "study/risk/fits.h"

#include <math.h>

/* The relative accuracy to which quadrature is refined, where the integrand is smooth. */
static const double FINE_TOLERANCE = 1e-9;
/* Once a rule has this many nodes, the integrand is rough, and the rule need only be far better
 * than a sample of the same size. */
enum { MANY_NODES = 8192 };
static const double ROUGH_TOLERANCE = 1e-4;
/* Along one input, the finest rule beats a sample even across a jump. */
static const double JUMP_TOLERANCE = 1e-3;
/* A risk below this share of the truth's mean square is as good as zero. */
static const double NEGLIGIBLE = 1e-12;

static double noise2_of(const risk_setting *setting) {
    return isnan(setting->options.noise) ? 0 : pow(setting->options.noise, 2);
}

/* The sets that this kernel faces, of which there are `set_count`. */
static const test_set *sets_of(const kernel_fits *fits) {
    return fits->kernel->reduced ? fits->kernel->reduced : fits->setting->sets;
}

/* For a single lambda, |G P b| = |R b| where G P = Q R, and a triangle costs half as much to apply.
 * Summing the moments E[b b'] would save as much, but would square the condition number. */
static mercer_status triangulate(mercer_context *context, kernel_fits *fits) {
    const risk_setting *setting = fits->setting;
    const dense rows = fits->linear.projector;
    int64_t points = 0; /* at the least: quadrature takes two rules */
    for (int i = 0; i < MIN(2, setting->set_count); i++) {
        points += sets_of(fits)[i].points.rows;
    }
    if (setting->options.lambda_count > 1 || rows.rows / SMOOTHER_BAND < 2 ||
        points < 4 * rows.columns) {
        return MERCER_OK;
    }
    for (int64_t k = 0; k < rows.rows; k++) {
        const double gain = sqrt(fits->squared_gains.values[k]);
        dense_scale_rows(dense_part(rows, k, 0, 1, rows.columns), &gain);
        fits->squared_gains.values[k] = 1;
    }
    fits->linear.triangular = true;
    return linalg_triangulate(context, rows);
}

/* Means over a test set, for one lambda. */
typedef struct means {
    double bias2, realized, truth2;
    double spread;  /* the variance at a noise of 1 */
    double squares; /* of the risk at each point, for the standard error */
} means;

/* Errors are taken point by point, so a small bias is not the difference of large sums. */
static void add_batch(const test_set *set, double noise2, int64_t first, dense values,
                      dense spreads, means *by_lambda) {
    for (int64_t l = 0; l < spreads.rows; l++) {
        const double *fit = values.values + l * TARGETS * values.stride;
        means total = by_lambda[l];
        for (int64_t i = 0; i < values.columns; i++) {
            const double weight = set->weights[first + i];
            const double truth = set->truth ? set->truth[first + i] : 0;
            const double bias = fit[TARGET_TRUTH * values.stride + i] - truth;
            const double error = fit[TARGET_LABELS * values.stride + i] - truth;
            const double spread = spreads.values[l * spreads.stride + i];
            const double risk = bias * bias + noise2 * spread;
            total.bias2 += weight * bias * bias;
            total.realized += weight * error * error;
            total.truth2 += weight * truth * truth;
            total.spread += weight * spread;
            total.squares += weight * risk * risk;
        }
        by_lambda[l] = total;
    }
}

static mercer_status find_means(mercer_context *context, const kernel_fits *fits,
                                const test_set *set, means *by_lambda) {
    dense values;
    for (int64_t first = 0; first < set->points.rows; first += values.columns) {
        RECYCLED_SCRATCH(context, scratch);
        dense basis;
        dense squares;
        dense spreads;
        TRY(fits_evaluate(context, scratch, fits, set, first, &basis, &values));
        TRY(smoother_project(context, scratch, &fits->linear, basis, true, &squares));
        TRY(dense_allocate(context, scratch, fits->squared_gains.rows, values.columns, false,
                           &spreads));
        TRY(linalg_multiply(context, 1, fits->squared_gains, squares, 0, spreads));
        add_batch(set, noise2_of(fits->setting), first, values, spreads, by_lambda);
        TRY(context_progress(context, (double)(first + values.columns) / (double)set->points.rows));
    }
    return MERCER_OK;
}

static double risk_of(const risk_setting *setting, const means *found) {
    return found->bias2 + noise2_of(setting) * found->spread;
}

static double tolerance_of(const risk_setting *setting, const test_set *rule, double rounding) {
    if (rule->points.columns == 1 && rule == &setting->sets[setting->set_count - 2]) {
        return JUMP_TOLERANCE;
    }
    return rule->points.rows >= MANY_NODES ? ROUGH_TOLERANCE
                                           : fmin(fmax(FINE_TOLERANCE, rounding), ROUGH_TOLERANCE);
}

/* Whether a rule agrees with the one before. Two coarse rules can both miss something narrow: a
 * kernel's peaks, which leaves no spread, or a part of the truth, which the finest rule sees. */
static bool has_converged(const risk_setting *setting, const test_set *set, const means *now,
                          const means *before, double rounding) {
    const double tolerance = tolerance_of(setting, set, rounding);
    const double risk = risk_of(setting, now) + NEGLIGIBLE * now->truth2;
    return now->spread > 0 && fabs(now->truth2 - setting->truth2) <= tolerance * setting->truth2 &&
           fabs(now->spread - before->spread) <= tolerance * now->spread &&
           fabs(now->bias2 - before->bias2) <= tolerance * risk &&
           fabs(now->realized - before->realized) <= tolerance * (risk + now->realized);
}

static void record(const risk_setting *setting, const test_set *set, const means *now,
                   const means *before, risk_entry *entry) {
    static const char *const names[] = {"exact", "quadrature", "sampled"};
    const double risk = risk_of(setting, now);
    const double errors[] = {
        [RISK_EXACT] = NAN,
        [RISK_QUADRATURE] = fabs(risk - risk_of(setting, before)),
        [RISK_SAMPLED] = sqrt(fabs(now->squares - risk * risk) / (double)(set->points.rows - 1))};
    mercer_risk_candidate *figures = &entry->figures;
    entry->method = set->method;
    figures->method = names[entry->method];
    figures->error = errors[entry->method];
    figures->variance = pow(setting->options.noise, 2) * now->spread;
    figures->bias2 = setting->has_truth ? now->bias2 : NAN;
    figures->risk = figures->bias2 + figures->variance;
    figures->realized = setting->has_truth && setting->has_labels ? now->realized : NAN;
}

/* Goes through the sets until each lambda has its answer. */
static mercer_status integrate(mercer_context *context, pool *scratch, const kernel_fits *fits) {
    const risk_setting *setting = fits->setting;
    const int64_t lambdas = setting->options.lambda_count;
    means *before = NULL;
    ALLOCATE(context, scratch, before, (setting->set_count + 1) * lambdas);
    for (int64_t open = lambdas, i = 0; open > 0; i++, before += lambdas) {
        const test_set *set = &sets_of(fits)[i];
        means *now = before + lambdas;
        TRY(find_means(context, fits, set, now));
        for (int64_t l = 0; l < lambdas; l++) {
            risk_entry *entry = &fits->entries[l];
            if (!isfinite(risk_of(setting, &now[l]) + now[l].realized)) {
                return FAIL(context, MERCER_ERROR_NUMERIC,
                            "the risk of %s overflows; the test inputs or the truth are too large",
                            fits->kernel->name);
            }
            if (!entry->figures.method &&
                (set->method != RISK_QUADRATURE ||
                 has_converged(setting, set, &now[l], &before[l], entry->rounding))) {
                record(setting, set, &now[l], &before[l], entry);
                open--;
            }
        }
    }
    return MERCER_OK;
}

static double *room_for(const risk_setting *setting, const test_set *set, risk_entry *entry) {
    return set == &setting->probes  ? entry->signature
           : set == &setting->shown ? entry->fit
                                    : entry->predictions;
}

/* Copies out the fit to one target, on the probes, the points to show or the test rows. */
static mercer_status keep_fit(mercer_context *context, const kernel_fits *fits, const test_set *set,
                              int target) {
    dense values;
    for (int64_t first = 0; first < set->points.rows; first += values.columns) {
        RECYCLED_SCRATCH(context, scratch);
        dense basis;
        TRY(fits_evaluate(context, scratch, fits, set, first, &basis, &values));
        for (int64_t l = 0; l < fits->squared_gains.rows; l++) {
            double *room = room_for(fits->setting, set, &fits->entries[l]);
            dense_copy(dense_part(values, l * TARGETS + target, 0, 1, values.columns),
                       dense_of(room + first, 1, values.columns));
        }
    }
    return MERCER_OK;
}

mercer_status risk_measure(mercer_context *context, const risk_setting *setting,
                           const risk_kernel *kernel, risk_sample sample, risk_entry *entries) {
    SCRATCH(scratch);
    kernel_fits fits = {.setting = setting, .kernel = kernel, .sample = sample, .entries = entries};
    const int target = setting->has_labels ? TARGET_LABELS : TARGET_TRUTH;
    TRY(fits_find(context, scratch, &fits));
    TRY(keep_fit(context, &fits, &setting->probes, TARGET_RANDOM));
    TRY(entries->fit ? keep_fit(context, &fits, &setting->shown, target) : MERCER_OK);
    TRY(entries->predictions ? keep_fit(context, &fits, setting->sets, target) : MERCER_OK);
    if (setting->options.splits) {
        return MERCER_OK;
    }
    TRY(triangulate(context, &fits));
    return integrate(context, scratch, &fits);
}

/* The figures of one kernel at every lambda, from one decomposition (solver/direct/smoother.h). */
#include "solver/direct/factor.h"
#include "solver/direct/smoother.h"
#include "study/risk/setting.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A batch has enough points for BLAS to run at speed, unless they would take too many bytes. */
enum { BATCH_POINTS = 512, BATCH_BYTES = 1 << 25 };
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

/* One kernel's fits. It points into itself, so it must not move. */
typedef struct kernel_fits {
    const risk_setting *setting;
    risk_entry *entries; /* one for each lambda */
    space known;
    ridge_problem problem;
    spectrum directions;
    smoother linear;
    dense squared_gains; /* a row for each lambda, and a column for each row of the projector */
    dense coefficients;  /* on the basis: TARGETS rows for each lambda */
} kernel_fits;

static double penalty_of(const risk_setting *setting, int64_t lambda) {
    return setting->total_weight * setting->options.lambdas[lambda];
}

static mercer_status decompose(mercer_context *context, pool *owner, kernel_fits *fits) {
    const risk_setting *setting = fits->setting;
    const kernel_function *kernel = &fits->known.kernel;
    ridge_problem *problem = &fits->problem;
    *problem = (ridge_problem){.gram = fits->known.gram,
                               .points = {&fits->known.lifted, setting->rows, setting->count, 0},
                               .inputs = {&fits->known.points, setting->rows, setting->count, 0},
                               .weights = setting->weights};
    /* A penalty of 0 asks for the design matrix. Only a kernel that merely has a map, and a wide
     * one, may do without it when every lambda is positive. */
    if (!kernel_has_map(kernel) && !setting->options.covariance &&
        kernel_dimension(kernel) > setting->count) {
        problem->penalty = INFINITY;
        for (int64_t l = 0; l < setting->options.lambda_count; l++) {
            problem->penalty = fmin(problem->penalty, penalty_of(setting, l));
        }
    }
    problem->on_features =
        choose_features(context, problem->gram, setting->count, problem->penalty);
    spectrum *found = &fits->directions;
    TRY(spectrum_find(context, owner, problem, found));
    if (!isfinite(dot_product(found->values, found->values, found->vectors.rows))) {
        return FAIL(context, MERCER_ERROR_NUMERIC, "%s overflows on this data", kernel->spec);
    }
    if (setting->options.covariance && !found->right.values) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "%s has too many features for {covariance}; use {test} or {distribution}",
                    kernel->spec);
    }
    return smoother_open(context, owner, problem, found, &fits->linear);
}

/* The figures that need no test points. `labels` are the labels' coordinates in the spectrum. */
static void describe_fit(const kernel_fits *fits, const double *labels, double penalty,
                         risk_entry *entry) {
    const spectrum *found = &fits->directions;
    double norm = 0;
    double condition = 0;
    for (int64_t k = 0; k < found->vectors.rows; k++) {
        const double gain = spectrum_gain(found, k, penalty);
        norm += found->values[k] * pow(gain * labels[k], 2);
        condition = fmax(condition, fabs(gain) * found->largest);
        entry->figures.truncated |= gain == 0;
    }
    entry->rounding = DBL_EPSILON * (fits->linear.on_features ? sqrt(condition) : condition);
    entry->figures.norm = fits->setting->has_labels ? sqrt(norm) : NAN;
    entry->figures.rank = spectrum_rank(found, &condition);
}

static mercer_status fit_targets(mercer_context *context, pool *owner, kernel_fits *fits) {
    const risk_setting *setting = fits->setting;
    const int64_t lambdas = setting->options.lambda_count;
    const dense projector = fits->linear.projector;
    dense targets;
    dense along;
    dense gained;
    TRY(dense_zeros(context, owner, TARGETS, setting->count, &targets));
    dense_copy(dense_of(setting->targets, TARGETS, setting->count), targets);
    TRY(factor_project(context, owner, &fits->directions, targets, &along));
    TRY(dense_zeros(context, owner, TARGETS * lambdas, projector.rows, &gained));
    TRY(dense_zeros(context, owner, lambdas, projector.rows, &fits->squared_gains));
    TRY(dense_zeros(context, owner, gained.rows, projector.columns, &fits->coefficients));
    for (int64_t l = 0; l < lambdas; l++) {
        const double penalty = penalty_of(setting, l);
        describe_fit(fits, along.values + TARGET_LABELS * along.stride, penalty, &fits->entries[l]);
        for (int64_t k = 0; k < projector.rows; k++) {
            const double gain = smoother_gain(&fits->linear, k, penalty);
            dense_set(fits->squared_gains, l, k, gain * gain);
            for (int64_t t = 0; t < TARGETS; t++) {
                dense_set(gained, l * TARGETS + t, k, gain * dense_get(along, t, k));
            }
        }
    }
    TRY(linalg_multiply(context, 1, gained, projector, 0, fits->coefficients));
    if (!fits->linear.on_features) {
        dense_scale_rows(dense_transpose(fits->coefficients), fits->directions.roots);
    }
    return MERCER_OK;
}

/* For a single lambda, |G P b| = |R b| where G P = Q R, and a triangle costs half as much to apply.
 * Summing the moments E[b b'] would save as much, but would square the condition number. */
static mercer_status triangulate(mercer_context *context, kernel_fits *fits) {
    const risk_setting *setting = fits->setting;
    const dense rows = fits->linear.projector;
    int64_t points = 0; /* at the least: quadrature takes two rules */
    for (int i = 0; i < MIN(2, setting->set_count); i++) {
        points += setting->sets[i].points.rows;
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

/* Some rows of a matrix, as a matrix. */
static matrix slice(matrix points, int64_t first, int64_t count) {
    points.rows = count;
    points.outside = points.outside ? points.outside + first : NULL;
    if (points.offsets) {
        points.offsets += first;
    } else if (points.singles) {
        points.singles += matrix_start(&points, first);
    } else {
        points.values += matrix_start(&points, first);
    }
    return points;
}

/* Evaluates the fits on as many points from `first` as memory allows. `values` has a column for
 * each, and TARGETS rows for each lambda. */
static mercer_status evaluate_batch(mercer_context *context, pool *owner, const kernel_fits *fits,
                                    const test_set *set, int64_t first, dense *basis,
                                    dense *values) {
    const kernel_function *kernel = &fits->known.kernel;
    const dense projector = fits->linear.projector;
    const int64_t numbers = projector.columns + projector.rows +
                            (TARGETS + 1) * fits->squared_gains.rows +
                            kernel->lifted * !set->points.offsets;
    const int64_t fitting = MIN(BATCH_BYTES, context->options.memory / 4) / 8 / numbers;
    const int64_t count = MIN(MAX(1, MIN(BATCH_POINTS, fitting)), set->points.rows - first);
    matrix points = slice(set->points, first, count);
    points.rows_before = first;
    if (set->of_features) {
        TRY(dense_allocate(context, owner, count, projector.columns, false, basis));
        TRY(kernel_transform(context, kernel, count, points.values, basis->values));
        *basis = dense_transpose(*basis);
    } else {
        const selection all = select_all(&points);
        TRY(kernel_check_domain(context, kernel, &points));
        TRY(smoother_basis(context, owner, &fits->linear, &all, NULL, basis));
    }
    TRY(dense_allocate(context, owner, fits->coefficients.rows, count, false, values));
    return linalg_multiply(context, 1, fits->coefficients, *basis, 0, *values);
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
        TRY(evaluate_batch(context, scratch, fits, set, first, &basis, &values));
        TRY(smoother_project(context, scratch, &fits->linear, basis, true, &squares));
        TRY(dense_allocate(context, scratch, fits->squared_gains.rows, values.columns, false,
                           &spreads));
        TRY(linalg_multiply(context, 1, fits->squared_gains, squares, 0, spreads));
        add_batch(set, pow(fits->setting->options.noise, 2), first, values, spreads, by_lambda);
        TRY(context_progress(context, (double)(first + values.columns) / (double)set->points.rows));
    }
    return MERCER_OK;
}

static double risk_of(const risk_setting *setting, const means *found) {
    return found->bias2 + pow(setting->options.noise, 2) * found->spread;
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
    figures->risk = setting->has_truth ? risk : NAN;
    figures->realized = setting->has_truth && setting->has_labels ? now->realized : NAN;
}

/* Goes through the sets until each lambda has its answer. */
static mercer_status integrate(mercer_context *context, pool *scratch, const kernel_fits *fits) {
    const risk_setting *setting = fits->setting;
    const int64_t lambdas = setting->options.lambda_count;
    means *before = NULL;
    ALLOCATE(context, scratch, before, (setting->set_count + 1) * lambdas);
    for (int64_t open = lambdas, i = 0; open > 0; i++, before += lambdas) {
        const test_set *set = &setting->sets[i];
        means *now = before + lambdas;
        TRY(find_means(context, fits, set, now));
        for (int64_t l = 0; l < lambdas; l++) {
            risk_entry *entry = &fits->entries[l];
            if (!isfinite(risk_of(setting, &now[l]) + now[l].realized)) {
                return FAIL(context, MERCER_ERROR_NUMERIC,
                            "the risk of %s overflows; the test inputs or the truth are too large",
                            fits->known.kernel.spec);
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

/* Copies out the fit to one target: to random labels as the signature, and otherwise as `fit`. */
static mercer_status keep_fit(mercer_context *context, const kernel_fits *fits, const test_set *set,
                              int target) {
    dense values;
    for (int64_t first = 0; first < set->points.rows; first += values.columns) {
        RECYCLED_SCRATCH(context, scratch);
        dense basis;
        TRY(evaluate_batch(context, scratch, fits, set, first, &basis, &values));
        for (int64_t l = 0; l < fits->squared_gains.rows; l++) {
            risk_entry *entry = &fits->entries[l];
            memcpy((target == TARGET_RANDOM ? entry->signature : entry->fit) + first,
                   values.values + (l * TARGETS + target) * values.stride,
                   (size_t)values.columns * sizeof(double));
        }
    }
    return MERCER_OK;
}

mercer_status risk_measure(mercer_context *context, const risk_setting *setting, const char *spec,
                           risk_entry *entries) {
    SCRATCH(scratch);
    kernel_fits fits = {.setting = setting, .entries = entries};
    TRY(space_learn(context, scratch, scratch, spec, MERCER_SCALE_NONE, setting->data,
                    setting->rows, setting->count, &fits.known));
    TRY(decompose(context, scratch, &fits));
    TRY(fit_targets(context, scratch, &fits));
    TRY(triangulate(context, &fits));
    TRY(keep_fit(context, &fits, &(test_set){.points = setting->probes}, TARGET_RANDOM));
    if (entries->fit) {
        TRY(keep_fit(context, &fits, &setting->shown,
                     setting->has_labels ? TARGET_LABELS : TARGET_TRUTH));
    }
    return integrate(context, scratch, &fits);
}

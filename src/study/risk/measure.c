#include "study/risk/measure.h"

#include "study/risk/smoother.h"

#include <math.h>
#include <string.h>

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

/* Means over a test set, for one lambda. */
typedef struct means {
    double bias2, realized, truth2;
    double spread;  /* the variance at a noise of 1 */
    double squares; /* of the risk at each point, for the standard error */
} means;

typedef struct tally {
    const test_set *set;
    double noise2;
    means *by_lambda;
} tally;

/* Errors are taken point by point, so a small bias is not the difference of large sums. */
static void add_batch(void *user, int64_t first, dense fits, dense spreads) {
    const tally *sums = user;
    for (int64_t l = 0; l < spreads.rows; l++) {
        const double *fit = fits.values + l * TARGETS * fits.stride;
        means total = sums->by_lambda[l];
        for (int64_t i = 0; i < fits.columns; i++) {
            const double weight = sums->set->weights[first + i];
            const double truth = sums->set->truth ? sums->set->truth[first + i] : 0;
            const double bias = fit[TARGET_TRUTH * fits.stride + i] - truth;
            const double error = fit[TARGET_LABELS * fits.stride + i] - truth;
            const double spread = spreads.values[l * spreads.stride + i];
            const double risk = bias * bias + sums->noise2 * spread;
            total.bias2 += weight * bias * bias;
            total.realized += weight * error * error;
            total.truth2 += weight * truth * truth;
            total.spread += weight * spread;
            total.squares += weight * risk * risk;
        }
        sums->by_lambda[l] = total;
    }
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
static bool has_converged(const risk_setting *setting, const tally *sums, const means *now,
                          const means *before, double rounding) {
    const double tolerance = tolerance_of(setting, sums->set, rounding);
    const double risk = now->bias2 + sums->noise2 * now->spread + NEGLIGIBLE * now->truth2;
    return now->spread > 0 && fabs(now->truth2 - setting->truth2) <= tolerance * setting->truth2 &&
           fabs(now->spread - before->spread) <= tolerance * now->spread &&
           fabs(now->bias2 - before->bias2) <= tolerance * risk &&
           fabs(now->realized - before->realized) <= tolerance * (risk + now->realized);
}

static void record(const risk_setting *setting, const tally *sums, const means *now,
                   const means *before, risk_entry *entry) {
    static const char *const names[] = {"exact", "quadrature", "sampled"};
    const double risk = now->bias2 + sums->noise2 * now->spread;
    const double errors[] = {
        [RISK_EXACT] = NAN,
        [RISK_QUADRATURE] = fabs(risk - before->bias2 - sums->noise2 * before->spread),
        [RISK_SAMPLED] =
            sqrt(fabs(now->squares - risk * risk) / (double)(sums->set->points.rows - 1))};
    mercer_risk_candidate *figures = &entry->figures;
    entry->method = sums->set->method;
    figures->method = names[entry->method];
    figures->error = errors[entry->method];
    figures->variance = sums->noise2 * now->spread;
    figures->bias2 = setting->has_truth ? now->bias2 : NAN;
    figures->risk = setting->has_truth ? risk : NAN;
    figures->realized = setting->has_truth && setting->has_labels ? now->realized : NAN;
}

/* Goes through the sets until each lambda has its answer. */
static mercer_status integrate(mercer_context *context, pool *scratch, const smoother *fitted,
                               risk_entry *entries) {
    const risk_setting *setting = fitted->setting;
    const int64_t lambdas = setting->options.lambda_count;
    means *before = NULL;
    ALLOCATE(context, scratch, before, (setting->set_count + 1) * lambdas);
    for (int64_t open = lambdas, i = 0; open > 0; i++, before += lambdas) {
        tally sums = {&setting->sets[i], pow(setting->options.noise, 2), before + lambdas};
        TRY(smoother_stream(context, fitted, sums.set, add_batch, &sums));
        for (int64_t l = 0; l < lambdas; l++) {
            const means *now = &sums.by_lambda[l];
            if (!isfinite(now->bias2 + now->realized + sums.noise2 * now->spread)) {
                return FAIL(context, MERCER_ERROR_NUMERIC,
                            "the risk of %s overflows; the test inputs or the truth are too large",
                            fitted->known.kernel.spec);
            }
            if (!entries[l].figures.method &&
                (sums.set->method != RISK_QUADRATURE ||
                 has_converged(setting, &sums, now, &before[l], fitted->rounding[l]))) {
                record(setting, &sums, now, &before[l], &entries[l]);
                open--;
            }
        }
    }
    return MERCER_OK;
}

/* Where one target's fit goes: the probes' to the signature, and another's to `fit`. */
typedef struct keeper {
    risk_entry *entries;
    int target;
} keeper;

static void keep_batch(void *user, int64_t first, dense fits, dense spreads) {
    const keeper *into = user;
    for (int64_t l = 0; l < spreads.rows; l++) {
        risk_entry *entry = &into->entries[l];
        memcpy((into->target == TARGET_RANDOM ? entry->signature : entry->fit) + first,
               fits.values + (l * TARGETS + into->target) * fits.stride,
               (size_t)fits.columns * sizeof(double));
    }
}

static void describe_fits(const smoother *fitted, risk_entry *entries) {
    const risk_setting *setting = fitted->setting;
    const spectrum *found = &fitted->directions;
    double condition = 0;
    const int64_t rank = spectrum_rank(found, &condition);
    for (int64_t l = 0; l < setting->options.lambda_count; l++) {
        mercer_risk_candidate *figures = &entries[l].figures;
        entries[l].rounding = fitted->rounding[l];
        figures->rank = rank;
        figures->norm = setting->has_labels ? fitted->norms[l] : NAN;
        for (int64_t k = 0; k < found->vectors.rows; k++) {
            figures->truncated |=
                spectrum_gain(found, k, setting->total_weight * figures->lambda) == 0;
        }
    }
}

mercer_status risk_measure(mercer_context *context, const risk_setting *setting, const char *spec,
                           risk_entry *entries) {
    SCRATCH(scratch);
    smoother fitted;
    TRY(smoother_make(context, scratch, setting, spec, &fitted));
    describe_fits(&fitted, entries);
    TRY(smoother_stream(context, &fitted, &(test_set){.points = setting->probes}, keep_batch,
                        &(keeper){entries, TARGET_RANDOM}));
    if (entries->fit) {
        TRY(smoother_stream(
            context, &fitted, &setting->shown, keep_batch,
            &(keeper){entries, setting->has_labels ? TARGET_LABELS : TARGET_TRUTH}));
    }
    return integrate(context, scratch, &fitted, entries);
}

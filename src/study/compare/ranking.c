/* Puts scored candidates in order, and says which differences are more than noise. */
#include "study/compare/comparison.h"

#include <math.h>
#include <stdlib.h>

/* Log likelihoods this close are no strong evidence for either model: their ratio is at most 20. */
static const double WEAK_EVIDENCE = 3;

/* How far a score is from perfect. A Gaussian log likelihood falls by half the log of the squared
 * error for each target, so that error stands for it. */
static double shortfall(const mercer_comparison *study, const candidate *entry) {
    if (study->metric->of_model) {
        return exp(-2 * entry->score / (double)(study->held_out.count * study->data->target_count));
    }
    return study->metric->lower_is_better ? entry->score : 1 - entry->score;
}

static int tier(const candidate *entry) {
    return isnan(entry->score) ? 2 : !entry->converged;
}

/* Higher is better. It keeps 44 bits, so that the order of a sum's terms cannot break a tie. */
static double merit(const mercer_comparison *study, const candidate *entry) {
    int exponent = 0;
    const double fraction =
        frexp(study->metric->lower_is_better ? -entry->score : entry->score, &exponent);
    return isnan(fraction) ? 0 : ldexp(round(ldexp(fraction, 44)), exponent - 44);
}

int ranking_order(const mercer_comparison *study, const candidate *a, const candidate *b) {
    const double first = merit(study, a);
    const double second = merit(study, b);
    return tier(a) != tier(b) ? tier(a) - tier(b) : (first < second) - (first > second);
}

/* Sorts the indices of candidates. Of equals, the earlier comes first. */
static int by_rank(const void *left, const void *right, void *comparison) {
    const mercer_comparison *study = comparison;
    const int64_t a = *(const int64_t *)left;
    const int64_t b = *(const int64_t *)right;
    const int order = ranking_order(study, study->candidates[a], study->candidates[b]);
    return order ? order : (a > b) - (a < b);
}

bool ranking_is_within(const mercer_comparison *study, const candidate *best,
                       const candidate *other, double factor) {
    return other->converged && shortfall(study, other) <= factor * shortfall(study, best);
}

/* The 97.5% point of Student's t, by Fisher's expansion in 1 / freedom, which is good to three
 * digits from 3 on. */
static double critical_t(int64_t freedom) {
    const double x = 1 / (double)freedom;
    return freedom == 1 ? 12.706
           : freedom == 2
               ? 4.303
               : 1.959964 + x * (2.372271 + x * (2.822499 + x * (2.555850 + x * 1.5895)));
}

/* One wild prediction inflates a standard error as much as the score, and so passes any t test.
 * Under a metric without bounds, twice the error is therefore never near. */
static bool is_near(const mercer_comparison *study, const candidate *best, const candidate *other) {
    if (!other->converged || ranking_order(study, best, other) == 0) {
        return other->converged;
    }
    if (study->metric->of_model) {
        return best->score - other->score <= WEAK_EVIDENCE;
    }
    const bool unbounded =
        study->metric->lower_is_better || study->metric->task == MERCER_TASK_REGRESS;
    const estimate lead = estimate_of(other->parts, best->parts, study->part_count);
    return lead.count > 1 && fabs(lead.mean) <= critical_t(lead.count - 1) * lead.standard_error &&
           (!unbounded || ranking_is_within(study, best, other, 2));
}

static const char *describe_failure(mercer_context *context, pool *scratch,
                                    const candidate *failed) {
    return failed->failed_fold < 0
               ? pool_format(context, scratch, "%s: %s", failed->options.kernel, failed->failure)
               : pool_format(context, scratch, "%s, without fold %lld: %s", failed->options.kernel,
                             (long long)failed->failed_fold + 1, failed->failure);
}

static mercer_status report(mercer_context *context, pool *scratch,
                            const mercer_comparison *study) {
    const candidate *best = study->candidates[study->best];
    const char *failure = NULL;
    long long failed = 0;
    long long unconverged = 0;
    long long truncated = 0;
    for (int64_t i = 0; i < study->count; i++) {
        const candidate *entry = study->candidates[i];
        if (entry->failure[0] && failed++ == 0) {
            REQUIRE_MEMORY(failure = describe_failure(context, scratch, entry));
        }
        unconverged += tier(entry) == 1;
        truncated += entry->truncated;
    }
    if (failed == study->count) {
        return FAIL(context, best->failure_status, "no candidate could be scored; %s", failure);
    }
    const int64_t defined = estimate_of(best->parts, NULL, study->part_count).count;
    const char *needs = study->metric->needs ? study->metric->needs : "some weight";
    if (isnan(best->score) && !study->metric->of_all) {
        return FAIL(context, MERCER_ERROR_INPUT, "%s needs %s; use another metric",
                    study->metric->name, needs);
    }
    if (isnan(best->score)) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "%s needs %s among the rows that are held out together; use fewer folds, or "
                    "another metric",
                    study->metric->name, needs);
    }
    if (study->held_out.kind == SPLIT_FOLDS && defined < study->part_count) {
        context_warn(context, MERCER_WARNING_DATA,
                     "%s needs %s, so only %lld of the %lld folds count", study->metric->name,
                     needs, (long long)defined, (long long)study->part_count);
    }
    if (failed + unconverged > 0 && context_lateness(context) > 0) {
        context_warn(
            context, MERCER_WARNING_TIME_LIMIT,
            "the time limit cut the search short, so the best is only that of the %lld of %lld "
            "candidates that finished; allow more ({time_limit})",
            (long long)study->count - failed - unconverged, (long long)study->count);
    }
    if (failed) {
        context_warn(context, MERCER_WARNING_SEARCH,
                     "%lld of the %lld candidates failed, such as %s", failed,
                     (long long)study->count, failure);
    }
    if (unconverged) {
        context_warn(context, MERCER_WARNING_CONVERGENCE,
                     "%lld of the %lld candidates did not converge in every fold, and rank below "
                     "any that did; scale the data, lower C, or raise the tolerance ({tolerance})",
                     unconverged, (long long)study->count);
    }
    if (truncated) {
        context_warn(
            context, MERCER_WARNING_MODEL,
            "%lld of the %lld candidates have too small a {lambda} for their rank-deficient "
            "kernel, so their figures describe the truncated fit",
            truncated, (long long)study->count);
    }
    return MERCER_OK;
}

mercer_status ranking_finish(mercer_context *context, pool *scratch, mercer_comparison *study) {
    int64_t *order = NULL;
    ALLOCATE_RAW(context, scratch, order, study->count);
    for (int64_t i = 0; i < study->count; i++) {
        order[i] = i;
    }
    qsort_r(order, (size_t)study->count, sizeof *order, by_rank, study);
    study->best = order[0];
    for (int64_t rank = 0; rank < study->count; rank++) {
        candidate *entry = study->candidates[order[rank]];
        entry->rank = rank;
        entry->near_best = is_near(study, study->candidates[study->best], entry);
    }
    return report(context, scratch, study);
}

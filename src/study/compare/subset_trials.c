/* Scores the candidates again on subsets of the training rows, and averages over the draws. */
#include "study/compare/subsets.h"

#include <math.h>
#include <string.h>

/* Subsets are drawn in pairs, until the folds have made this many fits between them. */
enum { LEAST_FITS = 10 };

/* Folds in time keep their latest rows, so there is only one subset of each size. */
static int64_t count_draws(const split *folds, const fold_sizes *sizes) {
    const int64_t pair = 2 * folds->folds;
    return sizes->complete || folds->forward ? 1 : 2 * ((LEAST_FITS + pair - 1) / pair);
}

/* `draw_variance` is a sum of squares until the last draw. */
static void add_draw(const candidate *scored, int64_t part_count, measurement *mean) {
    mean->draw_variance += update_mean(&mean->score, mean->draws, scored->score);
    for (int64_t k = 0; k < part_count; k++) {
        update_mean(&mean->parts[k], mean->draws, isnan(scored->score) ? NAN : scored->parts[k]);
    }
    mean->draws++;
}

static void keep_trouble(subset_trials *trials, int64_t index, const candidate *scored,
                         double rows) {
    trials->unconverged[index] |= !scored->converged && !scored->failure[0];
    if (scored->failure[0] && !trials->first_failed) {
        trials->first_failed = trials->study->candidates[index];
        trials->failed_rows = llround(rows);
        memcpy(trials->failure, scored->failure, sizeof trials->failure);
    }
}

/* Scores copies of the candidates, so that the comparison keeps its own figures. */
static mercer_status run_draw(mercer_context *context, subset_trials *trials, split folds,
                              subset wanted, int64_t draw, measurement *results) {
    SCRATCH(scratch);
    const mercer_comparison *study = trials->study;
    const double rows = subset_sizes(&folds, wanted).mean;
    TRY(subset_draw(context, scratch, study, trials->whole, wanted, draw, &folds));
    mercer_comparison rerun = *study;
    rerun.held_out = folds;
    rerun.scores_only = true;
    rerun.count = 0;
    REQUIRE_MEMORY(rerun.candidates = pool_raw(context, scratch, study->count, sizeof(void *)));
    for (int64_t i = 0; i < study->count; i++) {
        if (!isnan(study->candidates[i]->score)) {
            candidate *copy = pool_copy(context, scratch, study->candidates[i], 1, sizeof *copy);
            REQUIRE_MEMORY(rerun.candidates[rerun.count++] = copy);
            ALLOCATE(context, scratch, copy->parts, study->part_count);
            copy->converged = true;
            if (trials->holds_C && copy->lambda > 0) {
                copy->options.C = copy->chosen.C = copy->C;
                copy->options.lambda = copy->chosen.lambda = NAN;
            }
        }
    }
    TRY(trials_run(context, &rerun, 0));
    for (int64_t i = 0, next = 0; i < study->count; i++) {
        const candidate *scored = study->candidates[i];
        if (!isnan(scored->score)) {
            scored = rerun.candidates[next++];
            keep_trouble(trials, i, scored, rows);
        }
        add_draw(scored, study->part_count, &results[i]);
    }
    return MERCER_OK;
}

mercer_status subsets_measure(mercer_context *context, pool *owner, subset_trials *trials,
                              int64_t deal, subset wanted, measurement **results) {
    SCRATCH(scratch);
    const mercer_comparison *study = trials->study;
    split folds = study->held_out;
    TRY(deal > 0 ? split_deal_again(context, scratch, trials->whole, study->request->groups, deal,
                                    &folds)
                 : MERCER_OK);
    const fold_sizes sizes = subset_sizes(&folds, wanted);
    const int64_t draws = count_draws(&folds, &sizes);
    const bool already_scored = sizes.complete && deal == 0 && !trials->holds_C;
    ALLOCATE(context, owner, *results, study->count);
    for (int64_t i = 0; i < study->count; i++) {
        ALLOCATE(context, owner, (*results)[i].parts, study->part_count);
        if (already_scored) {
            add_draw(study->candidates[i], study->part_count, &(*results)[i]);
            trials->unconverged[i] |=
                !study->candidates[i]->converged && !isnan((*results)[i].score);
        }
    }
    for (int64_t draw = 0; !already_scored && draw < draws; draw++) {
        TRY(run_draw(context, trials, folds, wanted, deal * draws + draw, *results));
    }
    for (measurement *mean = *results; mean < *results + study->count; mean++) {
        mean->draw_variance =
            folds.kind == SPLIT_TEST && draws > 1 ? mean->draw_variance / (double)(draws - 1) : 0;
    }
    return MERCER_OK;
}

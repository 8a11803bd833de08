/* From the values of a model's functions to scores, classes and probabilities. */
#include "model/model.h"

#include <math.h>
#include <string.h>

/* Votes, plus the summed scores squeezed into (-1/3, 1/3) so that they can only break ties.
 * A pair at exactly zero votes for its earlier class. */
static void tally(int64_t classes, const double *functions, double *votes, double *scores) {
    memset(votes, 0, (size_t)classes * sizeof *votes);
    memset(scores, 0, (size_t)classes * sizeof *scores);
    for (int64_t a = 0; a < classes; a++) {
        const double *against = functions - (a + 1);
        double lost = 0;
        double sum = 0;
#pragma omp simd reduction(+ : lost, sum)
        for (int64_t b = a + 1; b < classes; b++) {
            const double later_wins = against[b] > 0 ? 1 : 0;
            votes[b] += later_wins;
            scores[b] += against[b];
            lost += later_wins;
            sum += against[b];
        }
        functions += classes - a - 1;
        votes[a] += (double)(classes - a - 1) - lost;
        const double total = scores[a] - sum;
        scores[a] = votes[a] + total / (3 * (fabs(total) + 1));
    }
}

/* The first of the largest, among the classes that training saw. */
static int64_t best_class(const mercer_model *model, const double *merits) {
    int64_t best = -1;
    for (int64_t c = 0; c < model->classes.count; c++) {
        if (model->class_totals[c] > 0 && (best < 0 || merits[c] > merits[best])) {
            best = c;
        }
    }
    return best;
}

double model_thresholded(const mercer_model *model, int64_t positive, double f) {
    double probabilities[2] = {-f, f};
    if (model->chosen.probability) {
        model_probabilities(model, &f, NULL, probabilities);
    }
    return probabilities[positive];
}

static void apply_threshold(const mercer_model *model, const double *functions, int64_t count,
                            double *values) {
    const int64_t positive = model_positive(model);
    for (int64_t i = 0; i < count; i++) {
        const bool flagged =
            model_thresholded(model, positive, functions[i]) >= model->chosen.threshold;
        values[i] = (double)(flagged ? positive : 1 - positive);
    }
}

/* Whether a calibrated model predicts its most probable class. */
static bool follows_probabilities(const mercer_model *model) {
    return model->calibration && !model->chosen.predict_by_score;
}

static bool needs_probabilities(const mercer_model *model, const mercer_prediction *prediction) {
    return prediction->probabilities || (follows_probabilities(model) && prediction->values);
}

/* `work` has room for 3 numbers a class, and then for what model_probabilities needs. */
static void classify(const mercer_model *model, const double *functions, double *work, int64_t row,
                     const mercer_prediction *prediction) {
    const settings *chosen = &model->chosen;
    const int64_t classes = model->classes.count;
    double *votes = work;
    double *scores = votes + classes;
    double *probabilities = scores + classes;
    const double *merits = scores;
    if (model_is_pairwise(model)) {
        tally(classes, functions, votes, scores);
        merits = chosen->ties_to_first_class ? votes : scores;
    } else if (classes > 2) {
        memcpy(scores, functions, (size_t)classes * sizeof *scores);
    } else {
        scores[0] = -functions[0];
        scores[1] = functions[0];
    }
    if (needs_probabilities(model, prediction)) {
        model_probabilities(model, functions, probabilities + classes, probabilities);
        merits = follows_probabilities(model) ? probabilities : merits;
    }
    if (prediction->values) {
        prediction->values[row] = (double)best_class(model, merits);
    }
    if (prediction->scores && classes == 2) {
        prediction->scores[row] = functions[0];
    } else if (prediction->scores) {
        memcpy(prediction->scores + row * classes, scores, (size_t)classes * sizeof *scores);
    }
    if (prediction->probabilities) {
        memcpy(prediction->probabilities + row * classes, probabilities,
               (size_t)classes * sizeof *probabilities);
    }
}

mercer_status model_decide(mercer_context *context, const mercer_model *model,
                           const double *functions, int64_t first, int64_t count,
                           const mercer_prediction *prediction) {
    const int64_t width = model->coefficients.functions;
    const int64_t classes = model->classes.count;
    if (classes > 0) {
        RECYCLED_SCRATCH(context, scratch);
        double *work = NULL;
        const bool couples = model_is_pairwise(model) && needs_probabilities(model, prediction);
        ALLOCATE_RAW(context, scratch, work, classes * (couples ? classes + 4 : 3));
        for (int64_t i = 0; i < count; i++) {
            classify(model, functions + i * width, work, first + i, prediction);
        }
        if (model->chosen.threshold_rule && prediction->values) {
            apply_threshold(model, functions, count, prediction->values + first);
        }
        return MERCER_OK;
    }
    for (int64_t at = 0; at < count * width; at++) {
        const double inlier = functions[at] >= -model->result.slack ? 1 : -1;
        const double value = loss_prediction(model->chosen.loss, functions[at]);
        if (isinf(value)) {
            return FAIL(context, MERCER_ERROR_NUMERIC,
                        "a prediction overflows, as its score is %g; its inputs lie too far out",
                        functions[at]);
        }
        if (prediction->values) {
            prediction->values[first * width + at] =
                model->chosen.task == MERCER_TASK_NOVELTY ? inlier : value;
        }
        if (prediction->scores) {
            prediction->scores[first * width + at] = functions[at];
        }
    }
    return MERCER_OK;
}

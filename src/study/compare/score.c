/* A candidate's score and its uncertainty.
 *
 * A score comes with parts: nearly independent estimates of it, whose spread gives its standard
 * error. With folds they are the folds' scores. A single set of predictions is split instead, into
 * rows where the metric is a mean over rows, and otherwise by the jackknife. */
#include "study/compare/comparison.h"

#include <math.h>
#include <string.h>

/* This many blocks give a standard error to within a tenth of itself. */
enum { JACKKNIFE_BLOCKS = 50 };

int64_t score_part_count(const mercer_comparison *study) {
    const split *held_out = &study->held_out;
    if (held_out->kind == SPLIT_FOLDS) {
        return held_out->folds;
    }
    if (held_out->kind == SPLIT_NONE) {
        return 0;
    }
    return study->metric->of_row ? held_out->scored_count
                                 : MIN(held_out->scored_count, JACKKNIFE_BLOCKS);
}

mercer_status predictions_open(mercer_context *context, pool *owner, const mercer_comparison *study,
                               const mercer_model *model, const int64_t *rows, int64_t count,
                               predictions *result) {
    *result = (predictions){model,
                            study->held_out.scored_data,
                            rows,
                            count,
                            .width = metric_width(study->metric, model),
                            .quantile = study->quantile};
    ALLOCATE_RAW(context, owner, result->cells, checked_product(count, result->width));
    return MERCER_OK;
}

mercer_status predictions_write(mercer_context *context, const mercer_comparison *study,
                                const predictions *made, const mercer_model *model,
                                const double *functions, int64_t first, int64_t count) {
    for (int64_t at = 0; at < count * model->coefficients.functions; at++) {
        if (!isfinite(functions[at])) {
            return FAIL(context, MERCER_ERROR_NUMERIC, "the prediction for row %lld overflows",
                        (long long)made->rows[first + at / model->coefficients.functions] + 1);
        }
    }
    mercer_prediction wanted = {.size = sizeof wanted};
    *metric_field(study->metric, &wanted) = made->cells;
    return model_decide(context, model, functions, first, count, &wanted);
}

/* A row's part strays from the score in proportion to its weight, so the parts average to it. */
static void split_by_row(const metric_kind *metric, const predictions *made, candidate *scored) {
    double mean_weight = 0;
    for (int64_t i = 0; i < made->count; i++) {
        mean_weight += data_weight(made->data, made->rows[i]) / (double)made->count;
    }
    for (int64_t i = 0; i < made->count; i++) {
        const double share = data_weight(made->data, made->rows[i]) / mean_weight;
        scored->parts[i] = scored->score + share * (metric_of_row(metric, made, i) - scored->score);
    }
}

/* Tukey's pseudo-values, from the score without each block of interleaved rows. */
static mercer_status split_by_jackknife(mercer_context *context, const mercer_comparison *study,
                                        const predictions *made, candidate *scored) {
    SCRATCH(scratch);
    const int64_t blocks = study->part_count;
    int64_t *rows = NULL;
    predictions rest;
    ALLOCATE_RAW(context, scratch, rows, made->count);
    TRY(predictions_open(context, scratch, study, made->model, rows, made->count, &rest));
    for (int64_t block = 0; block < blocks; block++) {
        rest.count = 0;
        for (int64_t i = 0; i < made->count; i++) {
            memcpy(rest.cells + rest.count * made->width, made->cells + i * made->width,
                   (size_t)made->width * sizeof *rest.cells);
            rows[rest.count] = made->rows[i];
            rest.count += i % blocks != block;
        }
        double without = 0;
        TRY(metric_value(context, study->metric, &rest, &without));
        scored->parts[block] = scored->score + (double)(blocks - 1) * (scored->score - without);
    }
    return MERCER_OK;
}

mercer_status predictions_score(mercer_context *context, const mercer_comparison *study,
                                const predictions *made, int64_t fold, candidate *scored) {
    const bool folded = study->held_out.kind == SPLIT_FOLDS;
    double *score = folded ? &scored->parts[fold] : &scored->score;
    TRY(metric_value(context, study->metric, made, score));
    if (isinf(*score)) {
        return FAIL(context, MERCER_ERROR_NUMERIC, "the score overflows; scale the target");
    }
    if (!folded && study->metric->of_row) {
        split_by_row(study->metric, made, scored);
    } else if (!folded) {
        TRY(split_by_jackknife(context, study, made, scored));
    }
    return MERCER_OK;
}

estimate estimate_of(const double *parts, const double *baseline, int64_t count) {
    double sum = 0;
    double squares = 0;
    estimate result = {0};
    for (int64_t i = 0; i < count; i++) {
        const double part = parts[i] - (baseline ? baseline[i] : 0);
        sum += isnan(part) ? 0 : part;
        result.count += !isnan(part);
    }
    const double n = (double)result.count;
    result.mean = n > 0 ? sum / n : NAN;
    for (int64_t i = 0; i < count; i++) {
        const double deviation = parts[i] - (baseline ? baseline[i] : 0) - result.mean;
        squares += isnan(deviation) ? 0 : deviation * deviation;
    }
    result.standard_error = n > 1 ? sqrt(squares / (n * (n - 1))) : NAN;
    return result;
}

#include "study/compare/score.h"

#include <math.h>
#include <string.h>

/* This many blocks give a standard error to within a tenth of itself. */
enum { JACKKNIFE_BLOCKS = 50 };

static bool is_mean_over_rows(metric_kind metric) {
    return metric == METRIC_ACCURACY || metric_is_error(metric);
}

int64_t score_part_count(const mercer_comparison *study) {
    const split *held_out = &study->held_out;
    if (held_out->kind == SPLIT_FOLDS) {
        return held_out->folds;
    }
    return is_mean_over_rows(study->metric) ? held_out->scored_count
                                            : MIN(held_out->scored_count, JACKKNIFE_BLOCKS);
}

static mercer_prediction prediction_at(metric_kind metric, double *cells) {
    mercer_prediction prediction = {.size = sizeof prediction};
    *(metric == METRIC_AUC        ? &prediction.scores
      : metric == METRIC_LOG_LOSS ? &prediction.probabilities
                                  : &prediction.values) = cells;
    return prediction;
}

mercer_status sheet_open(mercer_context *context, pool *owner, metric_kind metric,
                         const mercer_model *model, const int64_t *rows, int64_t count,
                         sheet *result) {
    const int64_t classes = model->classes.count;
    const bool by_class = metric == METRIC_LOG_LOSS || (metric == METRIC_AUC && classes > 2);
    *result = (sheet){.model = model,
                      .rows = rows,
                      .count = count,
                      .width = by_class ? classes : model->target_count};
    ALLOCATE_RAW(context, owner, result->cells, checked_product(count, result->width));
    result->prediction = prediction_at(metric, result->cells);
    return MERCER_OK;
}

mercer_status sheet_write(mercer_context *context, const sheet *page, const mercer_model *model,
                          const double *functions, int64_t first, int64_t count) {
    for (int64_t at = 0; at < count * model->coefficients.functions; at++) {
        if (!isfinite(functions[at])) {
            return FAIL(context, MERCER_ERROR_NUMERIC, "the prediction for row %lld overflows",
                        (long long)page->rows[first + at / model->coefficients.functions] + 1);
        }
    }
    return model_decide(context, model, functions, first, count, &page->prediction);
}

static mercer_status measure(mercer_context *context, const mercer_comparison *study,
                             const sheet *page, double *value) {
    return metric_value(context, page->model, study->held_out.scored_data, page->rows, page->count,
                        &page->prediction, study->metric, value);
}

/* A row's part strays from the score in proportion to its weight, so the parts average to it. */
static mercer_status split_by_row(mercer_context *context, const mercer_comparison *study,
                                  const sheet *page, candidate *scored) {
    const mercer_data *data = study->held_out.scored_data;
    double mean_weight = 0;
    for (int64_t i = 0; i < page->count; i++) {
        mean_weight += data_weight(data, page->rows[i]) / (double)page->count;
    }
    for (int64_t i = 0; i < page->count; i++) {
        const sheet row = {.model = page->model,
                           .rows = page->rows + i,
                           .count = 1,
                           .prediction =
                               prediction_at(study->metric, page->cells + i * page->width)};
        double own = 0;
        TRY(measure(context, study, &row, &own));
        scored->parts[i] =
            scored->score + data_weight(data, page->rows[i]) / mean_weight * (own - scored->score);
    }
    return MERCER_OK;
}

/* Tukey's pseudo-values, from the score without each block of interleaved rows. */
static mercer_status split_by_jackknife(mercer_context *context, pool *scratch,
                                        const mercer_comparison *study, const sheet *page,
                                        candidate *scored) {
    const int64_t blocks = study->part_count;
    int64_t *rows = NULL;
    sheet rest;
    ALLOCATE_RAW(context, scratch, rows, page->count);
    TRY(sheet_open(context, scratch, study->metric, page->model, rows, page->count, &rest));
    for (int64_t block = 0; block < blocks; block++) {
        rest.count = 0;
        for (int64_t i = 0; i < page->count; i++) {
            memcpy(rest.cells + rest.count * page->width, page->cells + i * page->width,
                   (size_t)page->width * sizeof *rest.cells);
            rows[rest.count] = page->rows[i];
            rest.count += i % blocks != block;
        }
        double without = 0;
        TRY(measure(context, study, &rest, &without));
        scored->parts[block] = scored->score + (double)(blocks - 1) * (scored->score - without);
    }
    return MERCER_OK;
}

mercer_status sheet_score(mercer_context *context, pool *scratch, const mercer_comparison *study,
                          const sheet *page, int64_t fold, candidate *scored) {
    const bool folded = study->held_out.kind == SPLIT_FOLDS;
    double *score = folded ? &scored->parts[fold] : &scored->score;
    TRY(measure(context, study, page, score));
    if (isinf(*score)) {
        return FAIL(context, MERCER_ERROR_NUMERIC, "the score overflows; scale the target");
    }
    if (folded) {
        return MERCER_OK;
    }
    return is_mean_over_rows(study->metric)
               ? split_by_row(context, study, page, scored)
               : split_by_jackknife(context, scratch, study, page, scored);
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

#include "base/number.h"
#include "model/model.h"

enum { MOST_ANCHORS = 64, BATCH = 256 };
/* A level such as 0.9 is not exact in binary, and must not round up to one more residual. */
static const double LEVEL_ROUNDING = 1e-9;

/* The kernel's variance among the anchors, which a constant term does not change. */
static double centred_variance(dense triangle) {
    const double n = (double)triangle.rows;
    double variance = 0;
    for (int64_t i = 0; i < triangle.rows; i++) {
        const double *row = triangle.values + i * triangle.stride;
        variance += row[i] / n - (2 * sum_of(row, i) + row[i]) / (n * n);
    }
    return variance;
}

mercer_status intervals_prepare(mercer_context *context, pool *owner, mercer_model *model) {
    interval_rule *rule = &model->intervals;
    const int64_t count = MIN(model->support.rows, MOST_ANCHORS);
    rule->anchors.count = 0;
    if (!(rule->noise_share > 0) || count < 2 || kernel_is_precomputed(&model->kernel)) {
        return MERCER_OK;
    }
    int64_t rows[MOST_ANCHORS];
    for (int64_t i = 0; i < count; i++) {
        rows[i] = (2 * i + 1) * model->support.rows / (2 * count);
    }
    matrix points;
    matrix *lifted = NULL;
    ALLOCATE(context, owner, lifted, 1);
    TRY(matrix_gather(context, owner, &(selection){&model->support, rows, count, 0}, &points));
    TRY(kernel_lift(context, owner, &model->kernel, &points, lifted));
    const gram_queries anchors = {.chosen = select_all(lifted)};
    TRY(gram_open(context, owner, &model->kernel, &anchors.chosen, &rule->gram));
    TRY(dense_allocate(context, owner, count, count, false, &rule->factor));
    TRY(gram_block(context, rule->gram, &anchors.chosen, &anchors, rule->factor.values, count));
    rule->noise = rule->noise_share * centred_variance(rule->factor);
    for (int64_t i = 0; i < count; i++) {
        rule->factor.values[i * count + i] += rule->noise;
    }
    cholesky_outcome ending = CHOLESKY_INDEFINITE;
    TRY(isnormal(rule->noise) && rule->noise > 0 ? linalg_cholesky(context, rule->factor, &ending)
                                                 : MERCER_OK);
    rule->anchors = ending == CHOLESKY_DONE ? anchors.chosen : (selection){0};
    return MERCER_OK;
}

/* Takes |inverse(factor) k|^2 from each point's variance. It substitutes across the points, where
 * a library's solve might round a point by its place in the batch. */
static void subtract_explained(dense factor, double *values, int64_t count, double *variances) {
    for (int64_t a = 0; a < factor.rows; a++) {
        const double *row = factor.values + a * factor.stride;
        double *own = values + a * count;
        for (int64_t b = 0; b < a; b++) {
#pragma omp simd
            for (int64_t i = 0; i < count; i++) {
                own[i] -= row[b] * values[b * count + i];
            }
        }
        for (int64_t i = 0; i < count; i++) {
            own[i] /= row[a];
            variances[i] -= own[i] * own[i];
        }
    }
}

mercer_status intervals_novelty(mercer_context *context, const interval_rule *rule,
                                const selection *lifted, double *novelty) {
    RECYCLED_SCRATCH(context, scratch);
    const bool anchored = rule->anchors.count > 0;
    double *values = NULL;
    ALLOCATE_RAW(context, scratch, values, rule->anchors.count * MIN(BATCH, lifted->count));
    for (int64_t first = 0; anchored && first < lifted->count; first += BATCH) {
        const gram_queries part = {
            .chosen = select_part(lifted, first, MIN(BATCH, lifted->count - first))};
        TRY(gram_diagonal(context, rule->gram, &part.chosen, novelty + first));
        TRY(gram_block(context, rule->gram, &rule->anchors, &part, values, part.chosen.count));
        subtract_explained(rule->factor, values, part.chosen.count, novelty + first);
    }
    for (int64_t i = 0; i < lifted->count; i++) {
        novelty[i] = anchored ? 1 + fmax(novelty[i], 0) / rule->noise : 1;
    }
    return MERCER_OK;
}

double spread_source(const spread_sources *at, int64_t source) {
    if (source < 0) {
        return source == SOURCE_PREDICTION ? at->prediction : log(at->novelty);
    }
    const matrix *points = at->points;
    const int64_t place = matrix_seek(points, at->row, source);
    const bool stored = !points->offsets ||
                        (place < matrix_end(points, at->row) && points->indices[place] == source);
    return stored ? matrix_value(points, place) : 0;
}

double intervals_spread(const interval_rule *rule, int64_t target, const spread_sources *at) {
    double sum = 0;
    for (const ramp *each = rule->ramps; each < rule->ramps + rule->ramp_count; each++) {
        if (each->target == (double)target) {
            const double value = spread_source(at, (int64_t)each->source);
            sum += each->rise * ramp_height(each->from, each->to, value);
        }
    }
    return exp(sum) * sqrt(fmax(at->novelty / rule->usual_novelty, 1));
}

/* A new residual is as likely to take any rank among the stored ones and itself. */
double intervals_quantile(const interval_rule *rule, int64_t target, double level) {
    const int64_t count = rule->residual_count;
    const int64_t rank = (int64_t)fmax(ceil((double)(count + 1) * level - LEVEL_ROUNDING), 1);
    return rank <= count ? rule->residuals[target * count + rank - 1] : NAN;
}

mercer_status intervals_check(mercer_context *context, const mercer_model *model, double level) {
    if (!(level > 0 && level < 1)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "an interval's level must lie between 0 and 1, such as 0.9, not %s",
                    number_format(level).text);
    }
    if (!model->chosen.intervals) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "this model has no intervals; fit a regression with {intervals=true}");
    }
    if (isnan(intervals_quantile(&model->intervals, 0, level))) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "too few rows for an interval at %s: it needs %.0f held-out residuals, and the "
                    "model has %lld; lower the level, or fit more rows",
                    number_format(level).text, ceil(level / (1 - level) * (1 - LEVEL_ROUNDING)),
                    (long long)model->intervals.residual_count);
    }
    return MERCER_OK;
}

mercer_status intervals_predict(mercer_context *context, const mercer_model *model,
                                const matrix *points, const double *functions, int64_t first,
                                const mercer_prediction *prediction) {
    RECYCLED_SCRATCH(context, scratch);
    const interval_rule *rule = &model->intervals;
    const loss_function *loss = model->chosen.loss;
    const int64_t targets = model->target_count;
    matrix lifted;
    double *novelty = NULL;
    ALLOCATE_RAW(context, scratch, novelty, points->rows);
    TRY(kernel_lift(context, scratch, &model->kernel, points, &lifted));
    const selection all = select_all(&lifted);
    TRY(intervals_novelty(context, rule, &all, novelty));
    for (int64_t at = 0; at < points->rows * targets; at++) {
        const double value = loss_prediction(loss, functions[at]);
        const spread_sources sources = {points, at / targets, value, novelty[at / targets]};
        const double reach = intervals_quantile(rule, at % targets, prediction->level) *
                             intervals_spread(rule, at % targets, &sources);
        if (prediction->lower) {
            prediction->lower[first * targets + at] =
                loss->allows && !loss->allows(value - reach) ? 0 : value - reach;
        }
        if (prediction->upper) {
            prediction->upper[first * targets + at] = value + reach;
        }
    }
    return MERCER_OK;
}

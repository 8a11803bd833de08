/* Predicts labelled rows, and gathers the scores that suit the model. */
#include "study/judge/report.h"

#include "base/sized.h"

/* The mean has an R^2 of 0, to within this. */
static const double ROUNDING = 1e-12;

typedef struct judging {
    mercer_model model; /* a copy, which may have another positive class */
    const mercer_data *data;
    mercer_prediction predicted;
    mercer_report *report;
} judging;

static predictions predictions_of(const judging *work, prediction_kind reads) {
    const metric_kind kind = {.reads = reads};
    mercer_prediction predicted = work->predicted;
    return (predictions){&work->model, work->data, .count = work->data->rows,
                         .width = metric_width(&kind, &work->model),
                         .cells = *metric_field(&kind, &predicted)};
}

/* Each class's probability, if there is one, and otherwise its score. */
static predictions levels_of(const judging *work) {
    return predictions_of(work, work->predicted.probabilities ? READS_PROBABILITIES : READS_SCORES);
}

/* Two classes are ranked by their score, which keeps apart what a probability near 1 would tie.
 * Among more, a class's own score leaves out its rivals. */
static predictions ranks_of(const judging *work) {
    return work->model.classes.count > 2 ? levels_of(work) : predictions_of(work, READS_SCORES);
}

static void add_score(mercer_report *report, const char *name, double score, double baseline) {
    const int64_t at = report->summary.score_count++;
    report->names[at] = name;
    report->scores[at] = score;
    report->baselines[at] = baseline;
}

static mercer_status add_metric(mercer_context *context, const judging *work, const char *name) {
    const metric_kind *kind = NULL;
    TRY(metric_find(context, name, work->model.chosen.task, &kind));
    const predictions made =
        kind->reads == READS_SCORES ? ranks_of(work) : predictions_of(work, kind->reads);
    if (!made.cells) {
        return MERCER_OK;
    }
    double score = 0;
    double baseline = 0;
    TRY(metric_value(context, kind, &made, &score));
    TRY(baseline_of(context, kind, &made, &baseline));
    baseline = !kind->lower_is_better && fabs(baseline) < ROUNDING ? 0 : baseline;
    /* With no positive to find, scikit-learn gives this one 0. */
    const bool unfound = kind->of_all == average_precision && isnan(score);
    add_score(work->report, kind->name, unfound ? 0 : score, unfound ? 0 : baseline);
    return MERCER_OK;
}

static mercer_status describe_classes(mercer_context *context, const judging *work) {
    pool *owner = &work->report->memory;
    mercer_report_summary *summary = &work->report->summary;
    const class_set *known = &work->model.classes;
    const predictions made = predictions_of(work, READS_VALUES);
    class_tally tally;
    TRY(tally_classes(context, owner, &made, true, &tally));
    const char **names = NULL;
    double *rates = NULL;
    ALLOCATE_RAW(context, owner, names, tally.count);
    ALLOCATE_RAW(context, owner, rates, 3 * tally.count);
    for (int64_t c = 0; c < tally.count; c++) {
        const char *name =
            c < known->count ? known->names[c] : tally.others.names[c - known->count];
        REQUIRE_MEMORY(names[c] = pool_text(context, owner, name));
        rates[c] = share_or_zero(tally.right[c], tally.predicted[c]);
        rates[tally.count + c] = share_or_zero(tally.right[c], tally.actual[c]);
        rates[2 * tally.count + c] = tally_f1(&tally, c);
    }
    summary->class_count = tally.count;
    summary->classes = names;
    summary->confusion = tally.confusion;
    summary->class_weights = tally.actual;
    summary->precision = rates;
    summary->recall = rates + tally.count;
    summary->f1 = rates + 2 * tally.count;
    return MERCER_OK;
}

static mercer_status judge_classes(mercer_context *context, const judging *work) {
    static const char *const names[] = {"accuracy",          "balanced-accuracy", "f1",   "auc",
                                        "average-precision", "log-loss",          "brier"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        TRY(add_metric(context, work, names[i]));
    }
    warn_of_new_class(context, &work->model, work->data);
    TRY(describe_classes(context, work));
    const predictions ranked = ranks_of(work);
    const predictions levelled = levels_of(work);
    return curves_of_classes(context, &ranked, &levelled, work->report);
}

static void add_intervals(const judging *work, const predictions *made) {
    const mercer_prediction *ends = &work->predicted;
    double held = 0;
    double width = 0;
    double total = 0;
    for (int64_t at = 0; at < made->count * made->width; at++) {
        const double weight = predicted_weight(made, at / made->width);
        const double y = data_target(made->data, at / made->width, at % made->width);
        held += ends->lower[at] <= y && y <= ends->upper[at] ? weight : 0;
        width += weight * (ends->upper[at] - ends->lower[at]);
        total += weight;
    }
    add_score(work->report, "coverage", held / total, NAN);
    add_score(work->report, "width", width / total, NAN);
}

static mercer_status judge_values(mercer_context *context, const judging *work) {
    const char *const names[] = {"mse", "rmse", "mae", "r2", work->model.chosen.loss->metric};
    for (int i = 0; i < COUNT_OF(names) && names[i]; i++) {
        TRY(add_metric(context, work, names[i]));
    }
    const predictions made = predictions_of(work, READS_VALUES);
    if (work->predicted.upper) {
        add_intervals(work, &made);
    }
    return curves_of_targets(context, &made, work->predicted.upper, work->report);
}

static mercer_status count_rows(mercer_context *context, const judging *work) {
    const predictions made = predictions_of(work, READS_VALUES);
    const metric_kind *usual = NULL;
    TRY(metric_find(context, NULL, work->model.chosen.task, &usual));
    TRY(metric_check_targets(context, &made));
    for (int64_t i = 0; i < made.count; i++) {
        work->report->summary.rows += predicted_weight(&made, i) > 0;
    }
    return work->report->summary.rows > 0
               ? MERCER_OK
               : FAIL(context, MERCER_ERROR_INPUT, "no row has a target and a positive weight");
}

static mercer_status predict(mercer_context *context, pool *scratch, judging *work) {
    const mercer_model *model = &work->model;
    mercer_prediction *wanted = &work->predicted;
    const int64_t rows = work->data->rows;
    ALLOCATE_RAW(context, scratch, wanted->values, rows * model->target_count);
    if (model->classes.count) {
        ALLOCATE_RAW(context, scratch, wanted->scores, rows * model->classes.count);
    }
    if (model->chosen.probability) {
        ALLOCATE_RAW(context, scratch, wanted->probabilities, rows * model->classes.count);
    }
    if (model->chosen.intervals && intervals_check(context, model, REPORT_LEVEL) != MERCER_OK) {
        context_warn(context, MERCER_WARNING_MODEL, "%s", context->error);
    } else if (model->chosen.intervals) {
        ALLOCATE_RAW(context, scratch, wanted->lower, rows * model->target_count);
        ALLOCATE_RAW(context, scratch, wanted->upper, rows * model->target_count);
    }
    return mercer_predict(context, model, work->data, wanted);
}

static mercer_status judge(mercer_context *context, judging *work, const char *positive) {
    SCRATCH(scratch);
    mercer_report *report = work->report;
    const class_set *classes = &work->model.classes;
    TRY(count_rows(context, work));
    report->summary.positive = model_positive(&work->model);
    if (positive && classes->count != 2) {
        return FAIL(context, MERCER_ERROR_OPTION, "{positive} is for a model of two classes");
    }
    TRY(positive ? class_find_positive(context, classes, positive, &report->summary.positive)
                 : MERCER_OK);
    TRY(predict(context, scratch, work));
    /* Only now, since a threshold belongs to the model's own positive class. */
    work->model.positive = positive ? positive : work->model.positive;
    report->curve_count = MAX(classes->count, work->model.target_count);
    ALLOCATE(context, &report->memory, report->curves, report->curve_count);
    return (classes->count ? judge_classes : judge_values)(context, work);
}

mercer_status mercer_judge(mercer_context *context, const mercer_model *model,
                           const mercer_data *data, const char *positive, mercer_report **report) {
    context_begin(context);
    pool memory = {0};
    ALLOCATE(context, &memory, *report, 1);
    mercer_report *made = *report;
    made->memory = memory;
    made->summary = (mercer_report_summary){sizeof made->summary, .score_names = made->names,
                                            .scores = made->scores, .baselines = made->baselines};
    judging work = {*model, data, {.size = sizeof work.predicted, .level = REPORT_LEVEL}, made};
    const mercer_status status = judge(context, &work, positive);
    if (status != MERCER_OK) {
        mercer_report_destroy(made);
        *report = NULL;
    }
    return status;
}

void mercer_report_destroy(mercer_report *report) {
    if (report) {
        pool_release(&report->memory);
    }
}

void mercer_report_describe(const mercer_report *report, mercer_report_summary *summary) {
    copy_sized(summary, &report->summary);
}

bool mercer_report_curve(const mercer_report *report, mercer_curve kind, int64_t index,
                         mercer_matrix *points) {
    if ((unsigned)kind >= CURVE_KINDS || index < 0 || index >= report->curve_count) {
        return false;
    }
    const curve *found = &report->curves[index][kind];
    copy_sized(points, &(mercer_matrix){sizeof *points, found->count, 2,
                                        .values = (const double *)found->points});
    return found->count > 0;
}

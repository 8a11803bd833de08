/* Platt scaling: a sigmoid for each function, fitted to the scores of rows held out in turn. */
#include "base/random.h"
#include "base/tasks.h"
#include "fit/fit.h"

#include <math.h>

enum { FOLDS = 5, MOST_NEWTON_STEPS = 100, BATCH = 256 };
/* Scores that say nothing, or the opposite, still get a curve that rises. */
static const double FLATTEST_SLOPE = 1e-3;
/* About right for scores that have their margin at 1. */
static const double FIRST_SLOPE = 3;

/* Held-out scores vary far more from fold to fold than a looser tolerance moves them. */
static const double FOLD_LOOSENESS = 20;

typedef struct calibration {
    const fit_job *job;
    const mercer_model *model;
    class_lists lists;
    class_pair *pairs;
    int8_t *folds; /* by data row; -1 for the only row of a class, which is never held out */
    /* By data row and class: the row's held-out score against that class (for pairs) or for it. */
    double *scores;
    sigmoid *curves;
} calibration;

static int64_t class_size(const calibration *work, int64_t c) {
    return work->lists.starts[c + 1] - work->lists.starts[c];
}

static mercer_status assign_folds(mercer_context *context, pool *scratch, calibration *work) {
    const class_set *classes = &work->model->classes;
    random_stream stream = {context->options.seed};
    ALLOCATE(context, scratch, work->folds, work->job->data->rows);
    for (int64_t c = 0; c < classes->count; c++) {
        const int64_t first = work->lists.starts[c];
        const int64_t size = class_size(work, c);
        random_shuffle(&stream, work->lists.rows + first, size);
        for (int64_t i = first; i < first + size; i++) {
            work->folds[work->lists.rows[i]] = (int8_t)(size > 1 ? i % FOLDS : -1);
        }
        if (size > 0 && size < FOLDS) {
            context_warn(context, MERCER_WARNING_DATA,
                         "class '%s' is tiny, with %lld row%s, so its probabilities are unreliable",
                         classes->names[c], (long long)size, size == 1 ? "" : "s");
        }
    }
    return MERCER_OK;
}

static void record_scores(const calibration *work, int64_t row, const double *functions) {
    const int64_t classes = work->model->classes.count;
    const int64_t own = work->job->codes[row];
    for (int64_t c = 0; c < classes; c++) {
        const int64_t a = MIN(own, c);
        const int64_t pair = a * (2 * classes - a - 1) / 2 + MAX(own, c) - a - 1;
        const bool paired = work->pairs->negative >= 0;
        work->scores[row * classes + c] = !paired ? functions[c] : c == own ? 0 : functions[pair];
    }
}

static mercer_status score_rows(mercer_context *context, pool *scratch, const calibration *work,
                                const mercer_model *model, const int64_t *rows, int64_t count) {
    const space *known = work->job->kernel_space;
    const int64_t width = model->coefficients.functions;
    double *functions = NULL;
    ALLOCATE_RAW(context, scratch, functions, MIN(BATCH, count) * width);
    for (int64_t first = 0; first < count; first += BATCH) {
        const int64_t size = MIN(BATCH, count - first);
        TRY(model_functions(context, model, &(selection){&known->points, rows + first, size, 0},
                            &(selection){&known->lifted, rows + first, size, 0}, functions));
        for (int64_t i = 0; i < size; i++) {
            record_scores(work, rows[first + i], functions + i * width);
        }
    }
    return MERCER_OK;
}

/* Fold -1 scores the rows that cannot be held out, by the model itself. So does a fold for which nu
 * has become infeasible, as it may with tiny classes, or for which no time is left. */
static mercer_status score_fold(mercer_context *context, pool *scratch, const calibration *work,
                                int fold) {
    fit_job job = *work->job;
    int64_t *rows = NULL;
    ALLOCATE_RAW(context, scratch, rows, job.count);
    int64_t held = job.count;
    job.base.chosen.tolerance *= loss_is_dual(job.base.chosen.loss) ? FOLD_LOOSENESS : 1;
    job.check = CHECK_NOTHING;
    job.rows = rows;
    job.count = 0;
    for (int64_t i = 0; i < work->job->count; i++) {
        const int64_t row = work->job->rows[i];
        rows[work->folds[row] == fold ? --held : job.count++] = row;
    }
    const int64_t held_count = work->job->count - held;
    mercer_model model = {0};
    const mercer_status status = fold < 0 || held_count == 0 || context_expired(context)
                                     ? MERCER_ERROR_INPUT
                                     : fit_solve(context, scratch, &job, work->model, &model);
    TRY(status == MERCER_ERROR_INPUT ? MERCER_OK : status);
    return score_rows(context, scratch, work, status == MERCER_OK ? &model : work->model,
                      rows + held, held_count);
}

static mercer_status fold_task(mercer_context *worker, void *shared, int64_t task) {
    SCRATCH(scratch);
    return score_fold(worker, scratch, shared, (int)task);
}

/* The cross-entropy of a curve, with its derivatives in the slope (s) and the offset (o). */
typedef struct entropy {
    double value, s, o, ss, so, oo;
} entropy;

static void add_class(const calibration *work, int64_t c, int64_t column, double target,
                      sigmoid curve, entropy *sum) {
    for (int64_t i = work->lists.starts[c]; i < work->lists.starts[c + 1]; i++) {
        const int64_t row = work->lists.rows[i];
        const double weight = data_weight(work->job->data, row);
        const double score = work->scores[row * work->model->classes.count + column];
        const double x = curve.slope * score + curve.offset;
        const double tail = exp(-fabs(x));
        const double excess = weight * ((x > 0 ? 1 : tail) / (1 + tail) - target);
        const double curvature = weight * tail / ((1 + tail) * (1 + tail));
        sum->value += weight * (fmax(x, 0) + log1p(tail) - target * x);
        sum->s += excess * score;
        sum->o += excess;
        sum->ss += curvature * score * score;
        sum->so += curvature * score;
        sum->oo += curvature;
    }
}

static bool takes_part(class_pair pair, int64_t c) {
    return pair.negative < 0 || c == pair.negative || c == pair.positive;
}

/* Platt's targets, 1 / (n + 2) from 0 and 1, keep the slope finite on separable scores. */
static entropy measure(const calibration *work, class_pair pair, const double totals[2],
                       sigmoid curve) {
    entropy sum = {.ss = 1e-12, .oo = 1e-12};
    for (int64_t c = 0; c < work->model->classes.count; c++) {
        const bool positive = c == pair.positive;
        const double doubt = 1 / (totals[positive] + 2);
        if (takes_part(pair, c)) {
            add_class(work, c, positive && pair.negative >= 0 ? pair.negative : pair.positive,
                      positive ? 1 - doubt : doubt, curve, &sum);
        }
    }
    return sum;
}

/* Newton's method, halving any step that does not help. */
static mercer_status curve_task(mercer_context *worker, void *shared, int64_t f) {
    const calibration *work = shared;
    const class_pair pair = work->pairs[f];
    double totals[2] = {0};
    for (int64_t c = 0; c < work->model->classes.count; c++) {
        for (int64_t i = 0; takes_part(pair, c) && i < class_size(work, c); i++) {
            const int64_t row = work->lists.rows[work->lists.starts[c] + i];
            totals[c == pair.positive] += data_weight(work->job->data, row);
        }
    }
    const sigmoid flat = {FLATTEST_SLOPE, log((totals[1] + 1) / (totals[0] + 1))};
    sigmoid curve = {FIRST_SLOPE, 0};
    entropy at = measure(work, pair, totals, curve);
    const entropy level = measure(work, pair, totals, flat);
    curve = at.value < level.value ? curve : flat;
    at = at.value < level.value ? at : level;
    double length = 1;
    for (int step = 0; step < MOST_NEWTON_STEPS; step++) {
        const double determinant = at.ss * at.oo - at.so * at.so;
        const double slope = (at.oo * at.s - at.so * at.o) / determinant;
        const double offset = (at.ss * at.o - at.so * at.s) / determinant;
        if (!(length * (slope * at.s + offset * at.o) > 1e-10 * at.value)) {
            break;
        }
        const sigmoid trial = {curve.slope - length * slope, curve.offset - length * offset};
        const entropy there = measure(work, pair, totals, trial);
        const bool helps = there.value < at.value;
        curve = helps ? trial : curve;
        at = helps ? there : at;
        length = helps ? 1 : length / 2;
    }
    work->curves[f] = curve.slope > 0 ? curve : flat;
    return context_poll(worker);
}

static mercer_status calibrate(mercer_context *context, calibration *work) {
    SCRATCH(scratch);
    TRY(fit_class_lists(context, scratch, work->job, &work->lists));
    TRY(model_class_pairs(context, scratch, work->model, &work->pairs));
    TRY(assign_folds(context, scratch, work));
    ALLOCATE_RAW(context, scratch, work->scores,
                 work->job->data->rows * work->model->classes.count);
    TRY(context_stage(context, "calibrating"));
    TRY(loss_is_dual(work->model->chosen.loss) && !context->together
            ? tasks_run(context, FOLDS, NULL, fold_task, work)
            : tasks_run_in_turn(context, FOLDS, fold_task, work));
    TRY(fold_task(context, work, -1));
    return tasks_run(context, work->model->coefficients.functions, NULL, curve_task, work);
}

mercer_status fit_calibrate(mercer_context *context, pool *owner, const fit_job *job,
                            mercer_model *model) {
    if (!needs_calibration(&model->chosen)) {
        return MERCER_OK;
    }
    calibration work = {.job = job, .model = model};
    ALLOCATE(context, owner, work.curves, model->coefficients.functions);
    TRY(calibrate(context, &work));
    model->calibration = work.curves;
    model->result.converged &= !context_expired(context);
    return MERCER_OK;
}

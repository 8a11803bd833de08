#include "fit/held_out.h"

#include "base/random.h"
#include "base/tasks.h"
#include "learn/learner.h"

#include <string.h>

enum { FOLDS = 5, NEVER_HELD = -1, FEWEST_DISTINCT_TO_DEAL = 4 * FOLDS };

/* More functions than this keep the threads busy by themselves, and take much memory. So their
 * folds go in turn, in the room that the model leaves. */
enum { MOST_FUNCTIONS_SIDE_BY_SIDE = 10000 };

/* Held-out scores vary far more from fold to fold than a looser tolerance moves them. */
static const double SMO_LOOSENESS = 20, ROUGH_ON_ROWS = 1e-3, ROUGH_ON_WEIGHTS = 1e-6;

/* Up to this share of copies, a table is taken to repeat itself by nature, as new rows will. */
static const double MOST_NATURAL_COPIES = 0.2;

typedef struct refits {
    const held_out *result;
    const mercer_model *model;
    const int64_t *originals; /* of the job's rows, if copies are held out with them */
    int8_t *folds;            /* by data row */
    int count;
} refits;

static void warn_of_tiny_classes(mercer_context *context, const refits *work) {
    enum { MOST_NAMED = 5 };
    const class_set *classes = &work->model->classes;
    const int64_t *starts = work->result->lists.starts;
    int64_t tiny = 0;
    for (int64_t c = 0; c < classes->count; c++) {
        const int64_t size = starts[c + 1] - starts[c];
        if (size > 0 && size < FOLDS && ++tiny <= MOST_NAMED) {
            context_warn(context, MERCER_WARNING_DATA, "class '%s' is tiny, with %lld row%s, so %s",
                         classes->names[c], (long long)size, size == 1 ? "" : "s",
                         needs_calibration(&work->model->chosen)
                             ? "its probabilities are unreliable"
                             : "the threshold is unreliable");
        }
    }
    if (tiny > MOST_NAMED) {
        context_warn(context, MERCER_WARNING_DATA, "in all, %lld classes have fewer than %d rows",
                     (long long)tiny, FOLDS);
    }
}

/* The only row of a class is never held out. A regression on many rows has a single fold. */
static mercer_status deal_folds(mercer_context *context, pool *scratch, refits *work) {
    const class_set *classes = &work->model->classes;
    const class_lists *lists = &work->result->lists;
    const int64_t n = work->result->job->count;
    const int64_t fold_rows = MIN((n + FOLDS - 1) / FOLDS, ENOUGH_RESIDUALS);
    work->count =
        classes->count ? FOLDS : (int)MIN(FOLDS, (ENOUGH_RESIDUALS + fold_rows - 1) / fold_rows);
    random_stream stream = {context->options.seed};
    ALLOCATE(context, scratch, work->folds, work->result->job->data->rows);
    for (int64_t c = 0; c < MAX(classes->count, 1); c++) {
        const int64_t first = lists->starts[c];
        const int64_t size = lists->starts[c + 1] - first;
        random_shuffle(&stream, lists->rows + first, size);
        for (int64_t i = first; i < first + size; i++) {
            const bool held = size > 1 && (classes->count || i < work->count * fold_rows);
            work->folds[lists->rows[i]] = (int8_t)(held ? i % work->count : NEVER_HELD);
        }
    }
    for (int64_t i = 0; work->originals && i < n; i++) {
        work->folds[work->result->job->rows[i]] = work->folds[work->originals[i]];
    }
    return MERCER_OK;
}

static void record_scores(const refits *work, int64_t row, const double *functions) {
    const int64_t classes = work->model->classes.count;
    double *scores = work->result->scores + row * work->result->width;
    if (classes != 2 && !model_is_pairwise(work->model)) {
        memcpy(scores, functions, (size_t)work->result->width * sizeof *scores);
        return;
    }
    const int64_t own = work->result->job->codes[row];
    for (int64_t c = 0; c < classes; c++) {
        const int64_t a = MIN(own, c);
        scores[c] = c == own ? 0 : functions[a * (2 * classes - a - 1) / 2 + MAX(own, c) - a - 1];
    }
}

static mercer_status score_rows(mercer_context *context, pool *scratch, const refits *work,
                                const mercer_model *model, const int64_t *rows, int64_t count) {
    const space *known = work->result->job->kernel_space;
    const int64_t width = model->coefficients.functions;
    double *functions = NULL;
    const int64_t batch = band_rows(context, count, width);
    ALLOCATE_RAW(context, scratch, functions, batch * width);
    for (int64_t first = 0; first < count; first += batch) {
        const int64_t size = MIN(batch, count - first);
        TRY(model_functions(context, model, &(selection){&known->points, rows + first, size, 0},
                            &(selection){&known->lifted, rows + first, size, 0}, functions));
        for (int64_t i = 0; i < size; i++) {
            record_scores(work, rows[first + i], functions + i * width);
        }
    }
    return MERCER_OK;
}

static double rough_tolerance(const fit_job *job) {
    const settings *chosen = &job->base.chosen;
    return loss_is_dual(chosen->loss)
               ? SMO_LOOSENESS * chosen->tolerance
               : fmax(chosen->tolerance,
                      job_solves_weights(job) ? ROUGH_ON_WEIGHTS : ROUGH_ON_ROWS);
}

/* A classifier itself scores the rows that are never held out. It also scores a fold for which nu
 * has become infeasible, as it may with tiny classes, or for which no time is left. */
static mercer_status score_fold(mercer_context *context, void *shared, int64_t fold) {
    SCRATCH(scratch);
    const refits *work = shared;
    const fit_job *whole = work->result->job;
    fit_job job = *whole;
    int64_t *rows = NULL;
    ALLOCATE_RAW(context, scratch, rows, job.count);
    int64_t held = job.count;
    job.base.chosen.tolerance = rough_tolerance(whole);
    job.check = CHECK_NOTHING;
    job.rows = rows;
    job.count = 0;
    for (int64_t i = 0; i < whole->count; i++) {
        const int64_t row = whole->rows[i];
        rows[work->folds[row] == fold ? --held : job.count++] = row;
    }
    const int64_t held_count = whole->count - held;
    mercer_model model = {0};
    const mercer_status status = fold == NEVER_HELD || held_count == 0 || context_expired(context)
                                     ? MERCER_ERROR_INPUT
                                     : fit_solve(context, scratch, &job, work->model, &model);
    TRY(status == MERCER_ERROR_INPUT ? MERCER_OK : status);
    return status == MERCER_OK || whole->codes
               ? score_rows(context, scratch, work, status == MERCER_OK ? &model : work->model,
                            rows + held, held_count)
               : MERCER_OK;
}

static mercer_status refit_folds(mercer_context *context, const mercer_model *model,
                                 const held_out *result, const int64_t *originals) {
    SCRATCH(scratch);
    refits work = {.result = result, .model = model, .originals = originals};
    TRY(deal_folds(context, scratch, &work));
    warn_of_tiny_classes(context, &work);
    const mercer_context_options heard = context_mute(context);
    const bool many = model->coefficients.functions > MOST_FUNCTIONS_SIDE_BY_SIDE;
    if (many) {
        context->options.memory = MAX(context->options.memory - pool_bytes(&model->memory), 1);
    }
    const mercer_status status = loss_is_dual(model->chosen.loss) && !context->together && !many
                                     ? tasks_run(context, work.count, NULL, score_fold, &work)
                                     : tasks_run_in_turn(context, work.count, score_fold, &work);
    context->options = heard;
    TRY(status);
    return score_fold(context, &work, NEVER_HELD);
}

/* A row that has a copy in the fit has next to no residual. Leaves NULL unless there are many. */
static mercer_status find_originals(mercer_context *context, pool *owner, const fit_job *job,
                                    const int64_t **result) {
    repeats found = {0};
    ALLOCATE_RAW(context, owner, found.originals, job->count);
    const selection points = {&job->kernel_space->points, job->rows, job->count, 0};
    TRY(find_copies(context, job->data, NULL, &points, &found));
    if ((double)found.copies > MOST_NATURAL_COPIES * (double)job->count &&
        found.distinct >= FEWEST_DISTINCT_TO_DEAL) {
        context_note(context,
                     "%lld rows are copies of others; the intervals are for rows that are not",
                     (long long)found.copies);
        *result = found.originals;
    }
    return MERCER_OK;
}

static mercer_status hold_rows_out(mercer_context *context, pool *owner, const fit_job *job,
                                   const mercer_model *model, held_out *result) {
    *result = (held_out){job, .width = job->codes ? model->classes.count : model->target_count};
    TRY(fit_class_lists(context, owner, job, &result->lists));
    ALLOCATE_RAW(context, owner, result->scores, job->data->rows * result->width);
    for (int64_t at = 0; at < job->data->rows * result->width; at++) {
        result->scores[at] = NAN;
    }
    const int64_t *originals = NULL;
    TRY(job->codes ? MERCER_OK : find_originals(context, owner, job, &originals));
    bool found = false;
    TRY(originals ? MERCER_OK : held_out_by_factor(context, model, result, &found));
    return found ? MERCER_OK : refit_folds(context, model, result, originals);
}

mercer_status fit_calibrate(mercer_context *context, pool *owner, const fit_job *job,
                            mercer_model *model) {
    const settings *chosen = &model->chosen;
    if (!needs_held_out_rows(chosen)) {
        return MERCER_OK;
    }
    SCRATCH(scratch);
    held_out rows;
    TRY(context_stage(context, "calibrating"));
    TRY(hold_rows_out(context, scratch, job, model, &rows));
    if (chosen->intervals) {
        return learn_intervals(context, owner, &rows, model);
    }
    TRY(needs_calibration(chosen) ? learn_calibration(context, owner, &rows, model) : MERCER_OK);
    TRY(chooses_threshold(chosen) ? learn_threshold(context, &rows, model) : MERCER_OK);
    model->result.converged &= !context_expired(context);
    return MERCER_OK;
}

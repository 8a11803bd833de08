/* Fits and scores candidates. A task is a path of strengths for one kernel, on one fold. */
#include "base/ranks.h"
#include "base/tasks.h"
#include "study/compare/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The task that sees all rows: the only one without folds, and otherwise there for diagnostics. */
enum { WHOLE_SAMPLE = -1 };

typedef struct path {
    const mercer_comparison *study;
    candidate **steps; /* by rising C */
    int64_t count;
    int64_t fold;
    pthread_mutex_t *lock; /* on the candidates, which every fold writes to */
    bool scaled;           /* known once the path is prepared */
} path;

/* A path, prepared. It points into itself. */
typedef struct trial {
    path task;
    mercer_data data; /* held-out rows have no weight, so that every fold has the same classes */
    fit_job job;
    matrix test_points, test_lifted;
    selection points, lifted; /* the rows to score */
} trial;

static const settings *settings_of(const path *task) {
    return &task->steps[0]->chosen;
}

/* Keeps the first fold's failure, whatever the order of the tasks. */
static void keep_failure(candidate *entry, int64_t fold, mercer_status status,
                         const char *message) {
    if (status != MERCER_OK && (!entry->failure[0] || fold < entry->failed_fold)) {
        memcpy(entry->failure, message, sizeof entry->failure);
        entry->failed_fold = fold;
        entry->failure_status = status;
    }
}

/* A failure is the candidate's own. Cancellation alone goes on up. */
static mercer_status record(mercer_context *context, const path *task, candidate *entry,
                            mercer_status status, const outcome *result) {
    (void)pthread_mutex_lock(task->lock);
    keep_failure(entry, task->fold, status, context->error);
    entry->scaled |= task->scaled;
    if (status == MERCER_OK && result) {
        entry->converged &= result->converged;
        entry->iterations = MAX(entry->iterations, result->iterations);
    }
    (void)pthread_mutex_unlock(task->lock);
    return status == MERCER_CANCELLED ? status : MERCER_OK;
}

static mercer_status check_time(mercer_context *context) {
    return context_expired(context)
               ? FAIL(context, MERCER_ERROR_INPUT, "the time limit ran out ({time_limit})")
               : context_poll(context);
}

static mercer_status hold_out(mercer_context *context, pool *owner, trial *work) {
    const split *held_out = &work->task.study->held_out;
    double *weights = NULL;
    int64_t *held = NULL;
    ALLOCATE(context, owner, weights, work->data.rows);
    ALLOCATE_RAW(context, owner, held, held_out->count);
    int64_t count = 0;
    for (int64_t i = 0; i < held_out->count; i++) {
        const int64_t row = held_out->rows[i];
        const mercer_role role = split_role(held_out, MAX(work->task.fold, 0), row);
        held[count] = row;
        count += role == MERCER_ROLE_TEST;
        weights[row] = role == MERCER_ROLE_TRAIN ? data_weight(&work->data, row) : 0;
    }
    work->data.weights = weights;
    if (held_out->kind == SPLIT_FOLDS) {
        work->points = (selection){.rows = held, .count = count};
    }
    return MERCER_OK;
}

static mercer_status prepare(mercer_context *context, pool *owner, trial *work) {
    const mercer_comparison *study = work->task.study;
    const split *held_out = &study->held_out;
    work->data = *study->data;
    work->points = (selection){.rows = held_out->scored_rows, .count = held_out->scored_count};
    TRY(check_time(context));
    const bool test = held_out->kind == SPLIT_TEST;
    const bool all_rows = test ? !held_out->roles : work->task.fold == WHOLE_SAMPLE;
    TRY(all_rows ? MERCER_OK : hold_out(context, owner, work));
    TRY(fit_prepare(context, owner, owner, &work->data, &work->task.steps[0]->options,
                    settings_of(&work->task), &work->job));
    work->task.scaled = job_is_scaled(&work->job);
    const space *known = work->job.kernel_space;
    if (test) {
        TRY(space_place(context, owner, known, held_out->scored_data, &work->test_points));
        TRY(kernel_lift(context, owner, &known->kernel, &work->test_points, &work->test_lifted));
    }
    work->lifted = work->points;
    work->points.points = test ? &work->test_points : &known->points;
    work->lifted.points = test ? &work->test_lifted : &known->lifted;
    return MERCER_OK;
}

/* Returns C. A candidate that learns has its own job, which holds C already. */
static double set_strength(fit_job *job, const candidate *entry) {
    if (!entry->learns) {
        settings_set_strength(&job->base.chosen, entry->options.C, entry->options.lambda,
                              job->base.result.total_weight);
    }
    return job->base.chosen.C;
}

static mercer_status predict(mercer_context *context, pool *scratch, const trial *work,
                             const mercer_model *model, const predictions *made, int64_t first,
                             int64_t count) {
    double *functions = NULL;
    const int64_t batch = band_rows(context, count, model->coefficients.functions);
    ALLOCATE_RAW(context, scratch, functions, batch * model->coefficients.functions);
    for (const int64_t end = first + count; first < end; first += batch) {
        const selection points = select_part(&work->points, first, MIN(batch, end - first));
        const selection lifted = select_part(&work->lifted, first, points.count);
        TRY(model_functions(context, model, &points, &lifted, functions));
        TRY(predictions_write(context, work->task.study, made, model, functions, first,
                              points.count));
    }
    return MERCER_OK;
}

/* Leaving one out by refitting, from the model of all rows. */
typedef struct refits {
    const trial *work;
    const mercer_model *whole;
    const predictions *made;
    bool *matters; /* by data row */
    atomic_bool converged;
} refits;

static mercer_status refit_task(mercer_context *context, void *shared, int64_t position) {
    SCRATCH(scratch);
    refits *all = shared;
    const int64_t row = all->made->rows[position];
    if (!all->matters[row]) {
        return predict(context, scratch, all->work, all->whole, all->made, position, 1);
    }
    fit_job job = all->work->job;
    int64_t *rows = NULL;
    ALLOCATE_RAW(context, scratch, rows, job.count);
    job.cache = NULL;
    job.rows = rows;
    job.count = 0;
    for (int64_t i = 0; i < all->work->job.count; i++) {
        rows[job.count] = all->work->job.rows[i];
        job.count += rows[job.count] != row;
    }
    mercer_model model = {0};
    TRY(check_time(context));
    TRY(fit_solve(context, scratch, &job, all->whole, &model));
    TRY(fit_calibrate(context, scratch, &job, &model));
    if (!model.result.converged) {
        atomic_store(&all->converged, false);
    }
    return predict(context, scratch, all->work, &model, all->made, position, 1);
}

/* A row with no coefficient leaves the solution as it is, unless nu n or held-out rows count it.
 */
static mercer_status refit_each(mercer_context *context, pool *scratch, const trial *work,
                                mercer_model *whole, const predictions *made) {
    const settings *chosen = &whole->chosen;
    const bool dual = loss_is_dual(chosen->loss);
    refits all = {work, whole, made, NULL, whole->result.converged};
    ALLOCATE_RAW(context, scratch, all.matters, work->data.rows);
    memset(all.matters,
           !dual || !isnan(chosen->parameters.nu) || chosen->probability ||
               chooses_threshold(chosen),
           (size_t)work->data.rows);
    for (int64_t i = 0; i < whole->support.rows; i++) {
        all.matters[whole->support_rows[i]] = true;
    }
    TRY(dual ? tasks_run(context, made->count, NULL, refit_task, &all)
             : tasks_run_in_turn(context, made->count, refit_task, &all));
    whole->result.converged = atomic_load(&all.converged);
    return MERCER_OK;
}

static mercer_status fit_and_score(mercer_context *context, pool *owner, trial *work,
                                   candidate *entry, const mercer_model *warm,
                                   mercer_model *model) {
    const mercer_comparison *study = work->task.study;
    predictions made;
    set_strength(&work->job, entry);
    TRY(check_time(context));
    TRY(fit_solve(context, owner, &work->job, warm, model));
    TRY(fit_calibrate(context, owner, &work->job, model));
    if (study->metric->of_model) {
        return study->metric->of_model(context, model, &entry->score);
    }
    TRY(predictions_open(context, owner, study, model, work->points.rows, work->points.count,
                         &made));
    TRY(study->held_out.kind == SPLIT_LEAVE_ONE_OUT
            ? refit_each(context, owner, work, model, &made)
            : predict(context, owner, work, model, &made, 0, made.count));
    return predictions_score(context, study, &made, work->task.fold, entry);
}

/* Each fit starts from the last. Two models take turns. */
static mercer_status walk(mercer_context *context, pool *scratch, trial *work) {
    double *strengths = NULL;
    ALLOCATE_RAW(context, scratch, strengths, work->task.count);
    for (int64_t i = 0; i < work->task.count; i++) {
        strengths[i] = set_strength(&work->job, work->task.steps[i]);
    }
    fit_cache cache = {.strengths = strengths, .count = work->task.count};
    work->job.cache = &cache;
    work->job.check = CHECK_GAP;
    mercer_model models[2] = {0};
    pool memories[2] = {0};
    const mercer_model *warm = NULL;
    mercer_status status = MERCER_OK;
    for (int64_t i = 0; status == MERCER_OK && i < work->task.count; i++) {
        mercer_model *model = &models[i % 2];
        pool_release(&memories[i % 2]);
        status = fit_and_score(context, &memories[i % 2], work, work->task.steps[i], warm, model);
        warm = status == MERCER_OK ? model : NULL;
        status = record(context, &work->task, work->task.steps[i], status, &model->result);
    }
    work->job.cache = NULL;
    pool_release(&cache.memory);
    pool_release(&memories[0]);
    pool_release(&memories[1]);
    return status;
}

/* Whether the fit is the exact linear smoother, and the caller allows it to be factorised. */
static bool is_smoother(const settings *chosen) {
    return chosen->loss->quadratic && chosen->centers == 0 &&
           (chosen->solver == SOLVER_AUTO || chosen->solver == SOLVER_DIRECT);
}

/* Gives the path its diagnostics, and with `scores` its leave-one-out scores. */
static mercer_status decompose(mercer_context *context, trial *work, bool scores) {
    const path *task = &work->task;
    if (work->job.count > task->study->held_out.count) { /* the folds hold only a sample */
        return MERCER_OK;
    }
    SCRATCH(scratch);
    const double least = 1 / set_strength(&work->job, task->steps[task->count - 1]);
    const bool needed = scores || work->job.base.chosen.solver == SOLVER_DIRECT;
    ridge_path *fits = NULL;
    TRY(ridge_path_open(context, scratch, task->study, &work->job, least, needed, &work->points,
                        &work->lifted, &fits));
    for (int64_t i = 0; fits && i < task->count; i++) {
        const double penalty = 1 / set_strength(&work->job, task->steps[i]);
        const mercer_status status =
            ridge_path_read(context, fits, penalty, scores, task->steps[i]);
        TRY(scores ? record(context, task, task->steps[i], status, NULL) : status);
    }
    return MERCER_OK;
}

static mercer_status run_path(mercer_context *context, trial *work) {
    SCRATCH(scratch);
    const split *held_out = &work->task.study->held_out;
    const settings *chosen = settings_of(&work->task);
    TRY(prepare(context, scratch, work));
    if (work->task.fold == WHOLE_SAMPLE && is_smoother(chosen) && !work->task.study->scores_only) {
        const bool scores = held_out->kind == SPLIT_LEAVE_ONE_OUT && !needs_held_out_rows(chosen) &&
                            work->job.count == held_out->count;
        const mercer_status status = decompose(context, work, scores);
        /* A score can do without its diagnostics. */
        if (scores || status == MERCER_CANCELLED || held_out->kind == SPLIT_FOLDS) {
            return status;
        }
    }
    return walk(context, scratch, work);
}

static mercer_status path_task(mercer_context *worker, void *shared, int64_t index) {
    trial work = {.task = ((const path *)shared)[index]};
    const mercer_context_options *all = &worker->root->options;
    worker->options.memory = all->memory / (all->threads / worker->options.threads);
    const mercer_status status = run_path(worker, &work);
    const bool scores =
        work.task.fold != WHOLE_SAMPLE || work.task.study->held_out.kind != SPLIT_FOLDS;
    for (int64_t i = 0; scores && i < work.task.count; i++) {
        TRY(record(worker, &work.task, work.task.steps[i], status, NULL));
    }
    return status == MERCER_CANCELLED ? status : MERCER_OK;
}

/* Takes from another rank's view of a candidate what its task on this fold may have changed. */
static void merge(candidate *entry, const candidate *theirs, int64_t fold) {
    keep_failure(entry, theirs->failed_fold, theirs->failure_status, theirs->failure);
    entry->scaled |= theirs->scaled;
    entry->converged &= theirs->converged;
    entry->iterations = MAX(entry->iterations, theirs->iterations);
    if (fold == WHOLE_SAMPLE) {
        entry->score = theirs->score;
        entry->degrees_of_freedom = theirs->degrees_of_freedom;
        entry->noise_gain = theirs->noise_gain;
        entry->truncated = theirs->truncated;
    }
}

static mercer_status publish(mercer_context *context, void *shared, int64_t index, int rank) {
    const path *task = (const path *)shared + index;
    const bool whole = task->fold == WHOLE_SAMPLE;
    const int64_t parts = !whole                                      ? 1
                          : task->study->held_out.kind == SPLIT_FOLDS ? 0
                                                                      : task->study->part_count;
    for (int64_t i = 0; i < task->count; i++) {
        candidate theirs = *task->steps[i];
        TRY(ranks_broadcast(context, rank, &theirs, sizeof theirs));
        merge(task->steps[i], &theirs, task->fold);
        TRY(ranks_broadcast(context, rank, task->steps[i]->parts + (whole ? 0 : task->fold),
                            parts * (int64_t)sizeof(double)));
    }
    return MERCER_OK;
}

static int by_rising_strength(const void *left, const void *right) {
    const candidate *a = *(candidate *const *)left;
    const candidate *b = *(candidate *const *)right;
    return (a->C > b->C) - (a->C < b->C);
}

static mercer_status run_paths(mercer_context *context, const mercer_comparison *study,
                               int64_t first) {
    SCRATCH(scratch);
    const split *held_out = &study->held_out;
    const int64_t count = study->count - first;
    candidate **order =
        pool_copy(context, scratch, (void *)(study->candidates + first), count, sizeof(void *));
    REQUIRE_MEMORY(order);
    path *paths = NULL;
    ALLOCATE_RAW(context, scratch, paths, checked_product(count, held_out->folds + 1));
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int64_t tasks = 0;
    bool factorises = false;
    for (int64_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && !order[start]->learns && share_path(order[start], order[end])) {
            end++;
        }
        qsort((void *)(order + start), (size_t)(end - start), sizeof(void *), by_rising_strength);
        path task = {study, order + start, end - start, WHOLE_SAMPLE, .lock = &lock};
        const bool folded = held_out->kind == SPLIT_FOLDS;
        factorises |= !loss_is_dual(settings_of(&task)->loss);
        /* Diagnostics do not repay learning once more. */
        task.fold += folded && (study->scores_only || !is_smoother(settings_of(&task)) ||
                                order[start]->learns);
        for (; task.fold < (folded ? held_out->folds : 0); task.fold++) {
            paths[tasks++] = task;
        }
    }
    /* An eigendecomposition holds three matrices. Tasks run side by side only if each could. */
    const double bytes = 24 * pow((double)held_out->count, 2) * context->options.threads;
    const bool in_turn = factorises && bytes > (double)context->options.memory;
    return tasks_deal(context, tasks, NULL, in_turn, path_task, publish, paths);
}

mercer_status trials_run(mercer_context *context, mercer_comparison *study, int64_t first) {
    const mercer_context_options heard = context_mute(context);
    const mercer_status status = run_paths(context, study, first);
    context->options = heard;
    for (int64_t i = first; status == MERCER_OK && i < study->count; i++) {
        candidate *entry = study->candidates[i];
        const estimate parts = estimate_of(entry->parts, NULL, study->part_count);
        const bool failed = entry->failure[0];
        entry->score = failed                                ? NAN
                       : study->held_out.kind == SPLIT_FOLDS ? parts.mean
                                                             : entry->score;
        entry->standard_error = failed ? NAN : parts.standard_error;
        entry->converged &= !failed;
    }
    return status;
}

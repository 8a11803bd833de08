/* Chooses C by cross-validation, for the losses that have no evidence. It steps along a ladder of
 * strengths while the held-out loss falls, and takes the lowest point of a parabola there. */
#include "base/tasks.h"
#include "fit/learning.h"

/* The folds come from a sample of the rows. No more are opened once MOST_HELD rows are held out. */
enum { FOLDS = 5, MOST_ROWS = 5000, MOST_HELD = 1200, MOST_RUNGS = 12 };
static const double RUNG = 3, FIRST_STRENGTH = 10;
/* Where classes are separable the loss falls for ever, so a step must gain this share of what the
 * steps before it did. */
static const double LEAST_GAIN = 0.03;
/* For each pair of a fold's rows: about what the first two steps take, and room for its cache. */
static const double SECONDS_A_PAIR = 3e-8, BYTES_A_PAIR = 8;
static const double LEAST_ROOM = 1e8;

typedef struct fold {
    fit_job job;
    fit_cache cache;
    const int64_t *held;
    int64_t held_count;
    mercer_model *last; /* NULL, or the model to start from */
    double loss;
} fold;

typedef struct ladder {
    fold folds[FOLDS];
    int64_t fold_count;
    class_pair *pairs;
    double likely[3];          /* the strengths that the caches plan for */
    double stop, last_seconds; /* what the last step took, or at first a guess */
    bool out_of_time;
} ladder;

/* Gives each row of a random sample its fold plus 1, with every class spread evenly over the folds.
 * The only row of a class is never held out, and has FOLDS + 1. Copies are left out, as they would
 * reward memorising. */
static mercer_status deal_rows(mercer_context *context, pool *owner, const fit_job *job,
                               int8_t *places) {
    const int64_t classes = job->base.classes.count;
    fit_job distinct = *job;
    int64_t *kept = pool_copy(context, owner, job->rows, job->count, sizeof *kept);
    REQUIRE_MEMORY(distinct.rows = kept);
    TRY(sift_copies(context, job->data, job->codes, &job->kernel_space->points, kept,
                    &distinct.count));
    class_lists lists;
    TRY(fit_class_lists(context, owner, &distinct, &lists));
    random_stream stream = {context->options.seed};
    const double share = MOST_ROWS / (double)distinct.count;
    for (int64_t c = 0, dealt = 0; c < MAX(classes, 1); c++) {
        int64_t *rows = lists.rows + lists.starts[c];
        const int64_t size = lists.starts[c + 1] - lists.starts[c];
        random_shuffle(&stream, rows, size);
        for (int64_t i = 0; i < size && (i < FOLDS || (double)i < share * (double)size); i++) {
            places[rows[i]] = (int8_t)(1 + (size > 1 ? dealt++ % FOLDS : FOLDS));
        }
    }
    return MERCER_OK;
}

/* Held-out losses vary far more from fold to fold than this moves them. */
static double fold_tolerance(const fit_job *job) {
    return fmax(job_solves_weights(job) ? 1e-6 : 1e-2, job->base.chosen.tolerance);
}

static mercer_status open_folds(mercer_context *context, pool *owner, const fit_job *job,
                                ladder *work) {
    int8_t *places = NULL;
    ALLOCATE(context, owner, places, job->data->rows);
    TRY(deal_rows(context, owner, job, places));
    for (int64_t held = 0; work->fold_count < FOLDS && held < MOST_HELD;) {
        int64_t *rows = NULL;
        ALLOCATE_RAW(context, owner, rows, job->count);
        fold *next = &work->folds[work->fold_count];
        *next = (fold){*job, .cache = {work->likely, .count = COUNT_OF(work->likely)}};
        next->job.rows = rows;
        next->job.count = 0;
        for (int64_t i = 0; i < job->count; i++) {
            const int64_t row = job->rows[i];
            if (places[row] == work->fold_count + 1) {
                rows[job->count - ++next->held_count] = row;
            } else if (places[row]) {
                rows[next->job.count++] = row;
            }
        }
        if (next->held_count == 0) {
            break;
        }
        next->held = rows + job->count - next->held_count;
        held += next->held_count;
        work->fold_count++;
    }
    return model_class_pairs(context, owner, &job->base, &work->pairs);
}

/* Where memory allows, the folds share it out to keep their work from step to step, and are exact,
 * which at their size is quicker than centres. */
static void plan_folds(mercer_context *context, ladder *work) {
    const double pairs = (double)work->fold_count * pow((double)work->folds->job.count, 2);
    const bool roomy = (double)context->options.memory >= fmax(BYTES_A_PAIR * pairs, LEAST_ROOM);
    work->last_seconds = SECONDS_A_PAIR * pairs;
    context->options.memory /= roomy ? work->fold_count : 1;
    for (fold *each = work->folds; each < work->folds + work->fold_count; each++) {
        if (roomy) {
            each->job.cache = &each->cache;
            each->job.centres = NULL;
            each->job.base.chosen.centers = 0;
        }
        each->job.base.chosen.tolerance = fold_tolerance(&each->job);
    }
}

/* The loss of one row, given the model's functions there. A tube that nu finds counts as none. */
static double row_loss(const ladder *work, const fit_job *job, int64_t row, double *functions) {
    const loss_function *loss = job->base.chosen.loss;
    const int64_t count = model_function_count(&job->base);
    loss_parameters given = job->base.chosen.parameters;
    given.epsilon = isnan(given.epsilon) ? 0 : given.epsilon;
    if (loss->joint && count > 1) {
        double value = 0;
        loss->joint->slopes(dense_of(functions, count, 1), &job->codes[row], &value);
        return value;
    }
    double sum = 0;
    for (int64_t f = 0; f < count; f++) {
        if (!job->codes) {
            sum += loss->value(&given, data_target(job->data, row, f), functions[f]);
        } else if (job->codes[row] == work->pairs[f].positive) {
            sum += loss->value(&given, 1, functions[f]);
        } else if (job->codes[row] == work->pairs[f].negative) {
            sum += loss->value(&given, -1, functions[f]);
        }
    }
    return sum;
}

static mercer_status score_fold(mercer_context *context, const ladder *work, fold *self) {
    SCRATCH(scratch);
    const space *known = self->job.kernel_space;
    const int64_t width = self->last->coefficients.functions;
    double *functions = NULL;
    const int64_t batch = band_rows(context, self->held_count, width);
    ALLOCATE_RAW(context, scratch, functions, batch * width);
    self->loss = 0;
    for (int64_t first = 0; first < self->held_count; first += batch) {
        const int64_t *rows = self->held + first;
        const int64_t count = MIN(batch, self->held_count - first);
        TRY(model_functions(context, self->last, &(selection){&known->points, rows, count, 0},
                            &(selection){&known->lifted, rows, count, 0}, functions));
        for (int64_t i = 0; i < count; i++) {
            self->loss += job_weight(&self->job, rows[i]) *
                          row_loss(work, &self->job, rows[i], functions + i * width);
        }
    }
    return MERCER_OK;
}

static mercer_status fold_task(mercer_context *worker, void *shared, int64_t task) {
    ladder *work = shared;
    fold *self = &work->folds[task];
    mercer_model *model = NULL;
    TRY(model_allocate(worker, &model));
    TRY(model_keep_if_made(fit_solve(worker, &model->memory, &self->job, self->last, model),
                           &model));
    mercer_model_destroy(self->last);
    self->last = model;
    return score_fold(worker, work, self);
}

/* The loss is infinite where a fold overflows or is degenerate, or there is no time for it. */
static mercer_status held_out_loss(mercer_context *context, ladder *work, double C, double *loss) {
    const double start = clock_seconds();
    *loss = INFINITY;
    if (start + work->last_seconds > work->stop) {
        work->out_of_time = true;
        return MERCER_OK;
    }
    for (int64_t k = 0; k < work->fold_count; k++) {
        work->folds[k].job.base.chosen.C = C;
    }
    const mercer_status status =
        loss_is_dual(work->folds->job.base.chosen.loss)
            ? tasks_run(context, work->fold_count, NULL, fold_task, work)
            : tasks_run_in_turn(context, work->fold_count, fold_task, work);
    TRY(status == MERCER_ERROR_NUMERIC || status == MERCER_ERROR_INPUT ? MERCER_OK : status);
    double sum = 0;
    for (int64_t k = 0; k < work->fold_count; k++) {
        sum += work->folds[k].loss;
    }
    *loss = status == MERCER_OK && !isnan(sum) ? sum : INFINITY;
    work->last_seconds = clock_seconds() - start;
    return MERCER_OK;
}

static mercer_status walk(mercer_context *context, ladder *work, double *C) {
    double ratio = RUNG;
    double gained = 0;
    double behind = NAN;
    double here = NAN;
    double ahead = NAN;
    plan_folds(context, work);
    TRY(held_out_loss(context, work, *C, &here));
    for (int rungs = 0; rungs < MOST_RUNGS; rungs++) {
        TRY(held_out_loss(context, work, *C * ratio, &ahead));
        if (here - ahead > LEAST_GAIN * gained) {
            gained += isfinite(here) ? here - ahead : 0;
            *C *= ratio;
            behind = here;
            here = ahead;
            ahead = NAN;
        } else if (rungs == 0) {
            ratio = 1 / ratio;
            behind = ahead;
        } else {
            break;
        }
    }
    const double bend = behind - 2 * here + ahead;
    if (bend > 0 && isfinite(bend)) {
        *C *= pow(ratio, fmin(fmax((behind - ahead) / (2 * bend), -0.5), 0.5));
    }
    return MERCER_OK;
}

/* C times the kernel is the prior variance of f. A margin or a log is of the order of 1, and under
 * the other losses C is in the units of the target. */
static mercer_status first_strength(mercer_context *context, const fit_job *job, double *C) {
    SCRATCH(scratch);
    const selection rows = {&job->kernel_space->lifted, job->rows, job->count, 0};
    double *diagonal = NULL;
    ALLOCATE_RAW(context, scratch, diagonal, job->count);
    TRY(gram_diagonal(context, job->kernel_space->gram, &rows, diagonal));
    const bool in_units = !job->codes && !job->base.chosen.loss->link;
    double size = 0;
    double spread = 0;
    for (int64_t i = 0; i < job->count; i++) {
        const int64_t row = job->rows[i];
        const int64_t other = job->rows[(i + job->count / 2) % job->count];
        size += fabs(diagonal[i]) * job_weight(job, row);
        spread += in_units ? fabs(data_target(job->data, row, 0) - data_target(job->data, other, 0))
                           : FIRST_STRENGTH;
    }
    *C = isnormal(spread / size) ? spread / size : 1;
    return MERCER_OK;
}

mercer_status strength_search(mercer_context *context, const fit_job *job, double stop, double *C,
                              bool *out_of_time) {
    SCRATCH(scratch);
    TRY(isnan(*C) ? first_strength(context, job, C) : MERCER_OK);
    ladder work = {.likely = {*C / RUNG, *C, *C * RUNG}, .stop = stop};
    TRY(open_folds(context, scratch, job, &work));
    mercer_context quiet = context_worker(context);
    const mercer_status status = work.fold_count ? walk(&quiet, &work, C) : MERCER_OK;
    for (int64_t k = 0; k < work.fold_count; k++) {
        mercer_model_destroy(work.folds[k].last);
        pool_release(&work.folds[k].cache.memory);
    }
    *out_of_time = work.out_of_time;
    return context_join(context, &quiet, status);
}

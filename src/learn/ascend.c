/* Stochastic ascent of the evidence, by Adam (Kingma and Ba, 2015), on a new batch at each step. */
#include "learn/learner.h"

#include <stdio.h>
#include <string.h>

/* Batches are drawn so many at a time, since their neighbourhoods change slowly. */
enum { DRAWN = 16, FEWEST_ROWS = 32 };

typedef struct ascender {
    learner *self;
    mercer_context *quiet; /* evaluations leave the progress alone */
    ascent plan;
    double *gradient, *mean, *square; /* Adam's moments */
    double *average, averaged;        /* of the late positions, and their count */
    int64_t taken;
    double *pulls;
} ascender;

static bool share_prior(const learner *self, int64_t i, int64_t j) {
    return j + 1 < self->size && self->unknowns[j].role == UNKNOWN_SCALE && !self->axes[j].unit &&
           self->unknowns[j].term == self->unknowns[i].term;
}

/* Pulls each term's log scales together, with the weight of the prior against all the rows. */
static void add_prior(const ascender *job) {
    const learner *self = job->self;
    const double precision = 1 / (pow(job->plan.prior, 2) * fmin((double)self->count, knob("NCAP", 1e9)));
    for (int64_t first = 0, end = 0; first < self->size; first = MAX(end, first + 1)) {
        double mean = 0, pull = 0;
        for (end = first; share_prior(self, first, end); end++) {
            mean += self->position[end] - self->axes[end].start;
        }
        for (int64_t i = first; i < end; i++) {
            const double away = self->position[i] - self->axes[i].start - mean / (double)(end - first);
            const double nu = knob("NU", 1e9);
            pull += job->pulls[i] = precision * away * (nu + 1) / (nu + pow(away / job->plan.prior, 2));
        }
        for (int64_t i = first; i < end; i++) {
            job->gradient[i] -= job->pulls[i] - pull / (double)(end - first);
        }
    }
}

static void take_step(ascender *job, double progress) {
    const learner *self = job->self;
    const double MOMENTUM = knob("B1", 0.8), MEMORY = knob("B2", 0.95), RATE = knob("RATE", 0.15), AVERAGE_FROM = knob("AVG", 0.6);
    const double taken = (double)++job->taken;
    const double rate = RATE * (1 - knob("DECAY", 0.7) * progress);
    job->averaged += progress >= AVERAGE_FROM;
    for (int64_t i = 0; i < self->size; i++) {
        const coordinate *axis = &self->axes[i];
        const double slope = job->gradient[i];
        job->mean[i] += (1 - MOMENTUM) * (slope - job->mean[i]);
        job->square[i] += (1 - MEMORY) * (slope * slope - job->square[i]);
        const double spread = sqrt(job->square[i] / (1 - pow(MEMORY, taken)));
        const double move = job->mean[i] / (1 - pow(MOMENTUM, taken)) / (spread + knob("EPS",1e-6));
        self->position[i] =
            fmin(fmax(self->position[i] + rate * move * (axis->unit ? knob("LINRATE", 0.3) : 1), axis->lower), axis->upper);
        job->average[i] += (self->position[i] - job->average[i]) / fmax(job->averaged, 1);
    }
}

static mercer_status learn_from(ascender *job, learning_batch *batch, double progress) {
    learner *self = job->self;
    double evidence = 0;
    batch->inertia = knob("INERTIA", 0.7);
    TRY(learner_evaluate(job->quiet, self, batch, self->position, &evidence, job->gradient));
    if (isinf(evidence)) {
        /* More noise makes any covariance definite. */
        double *penalty = &self->position[self->size - 1];
        *penalty = fmin(*penalty + 1, self->axes[self->size - 1].upper);
        return MERCER_OK;
    }
    dense_scale_rows(dense_of(job->gradient, 1, self->size), &(double){1 / (double)batch->count});
    add_prior(job);
    take_step(job, progress);
    return MERCER_OK;
}

/* Under a time limit the schedule follows the clock where that is ahead, so that it still ends on
 * small steps. */
static mercer_status ascend(mercer_context *context, ascender *job) {
    learner *self = job->self;
    const double start = clock_seconds();
    const ascent *plan = &job->plan;
    const int64_t end = llround(plan->to * (double)plan->steps);
    for (int64_t step = llround(plan->from * (double)plan->steps); step < end;) {
        SCRATCH(scratch);
        learning_batch batches[DRAWN];
        TRY(learner_move(job->quiet, scratch, self, self->position));
        TRY(batches_draw(job->quiet, scratch, self, job->plan.batch, DRAWN, batches));
        for (int b = 0; b < DRAWN && step < end; b++, step++) {
            const double progress = fmax((double)step / (double)plan->steps,
                     plan->from + (plan->to - plan->from) * (clock_seconds() - start) / (self->stop - start));
            if (clock_seconds() > self->stop) {
                self->out_of_time = true;
                return MERCER_OK;
            }
            TRY(context_progress(context, progress));
            TRY(learn_from(job, &batches[b], progress));
        }
    }
    return MERCER_OK;
}

static int64_t affordable_batch(const mercer_context *context, const learner *self, int64_t wanted) {
    return MIN(MIN(wanted, self->count), MAX(learner_most_rows(context, self), FEWEST_ROWS));
}

mercer_status learner_ascend(mercer_context *context, learner *self, ascent plan) {
    SCRATCH(scratch);
    const int64_t size = self->size;
    double *room = NULL;
    ALLOCATE(context, scratch, room, 5 * size);
    mercer_context quiet = context_worker(context);
    plan.batch = affordable_batch(context, self, plan.batch);
    ascender job = {self, &quiet, plan, room, room + size, room + 2 * size, .average = room + 3 * size, .pulls = room + 4 * size};
    TRY(context_join(context, &quiet, ascend(context, &job)));
    if (job.taken > 0) {
        memcpy(self->position, job.average, (size_t)size * sizeof *room);
    }
    return MERCER_OK;
}

static mercer_status add_lead(mercer_context *context, learner *self, learner *other, int64_t size,
                              double *lead) {
    SCRATCH(scratch);
    learning_batch batches[DRAWN];
    const int64_t count = MIN(self->count / size, DRAWN / 2);
    TRY(learner_move(context, scratch, self, self->position));
    TRY(batches_draw(context, scratch, self, size, count, batches));
    for (int64_t b = 0; b < count && clock_seconds() < self->stop; b++) {
        double own = 0;
        double theirs = 0;
        TRY(learner_evaluate(context, self, &batches[b], self->position, &own, NULL));
        TRY(learner_evaluate(context, other, &batches[b], other->position, &theirs, NULL));
        *lead += own == theirs ? 0 : own - theirs;
    }
    return MERCER_OK;
}

/* Each draws half of the batches, as neighbourhoods depend on the kernel. */
mercer_status learner_lead(mercer_context *context, learner *self, learner *other, int64_t batch,
                           double *lead) {
    mercer_context quiet = context_worker(context);
    const int64_t size = affordable_batch(context, self, batch);
    double lag = 0;
    *lead = 0;
    TRY(context_join(context, &quiet, add_lead(&quiet, self, other, size, lead)));
    TRY(context_join(context, &quiet, add_lead(&quiet, other, self, size, &lag)));
    *lead -= lag;
    return MERCER_OK;
}

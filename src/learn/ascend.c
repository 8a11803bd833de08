/* Stochastic ascent of the evidence, by Adam (Kingma and Ba, 2015), on a new batch at each step. */
#include "learn/learner.h"

#include <string.h>

/* Batches are drawn so many at a time, since their neighbourhoods change slowly. */
enum { DRAWN = 16, FEWEST_ROWS = 32 };
/* Adam's constants, for a short run. The rate falls by DECAY of itself over the run, and is slower
 * for a number that moves in a unit of its own. The result is the mean position from AVERAGE_FROM
 * of the way on. */
static const double MOMENTUM = 0.8, MEMORY = 0.95, EPSILON = 1e-6;
static const double RATE = 0.15, DECAY = 0.7, SLOWER = 0.3, AVERAGE_FROM = 0.6;
/* A neighbourhood may hold one class alone, so it cannot fix the amplitudes by itself. */
static const double INERTIA = 0.7;
/* From too low a penalty, a term turns narrow enough to stand in for the noise, and stays so. From
 * too high a one, a weak signal is missed. So the evidence may raise the start, by this alone. */
static const double HIGHER_START = 10;
/* The prior is Student's t, whose heavy tails let a few scales differ greatly from the rest. */
static const double PRIOR_FREEDOM = 3;

typedef struct ascender {
    learner *self;
    mercer_context *quiet; /* evaluations leave the progress alone */
    ascent plan;
    double *gradient, *mean, *square; /* Adam's moments */
    double *average, averaged;        /* of the late positions, and their count */
    int64_t taken;
} ascender;

/* The derivative of the log prior, for a log scale that has moved `away` more than is usual. */
static double prior_slope(double away, double width) {
    return -(PRIOR_FREEDOM + 1) * away / (PRIOR_FREEDOM * width * width + away * away);
}

/* Pulls one term's log scales together, but leaves their mean free. The gradient is by row. */
static void add_term_prior(const ascender *job, int64_t first, int64_t end) {
    const learner *self = job->self;
    double count = 0;
    double usual = 0;
    double total = 0;
    for (int64_t i = first; i < end; i++) {
        count += !self->axes[i].unit;
        usual += self->axes[i].unit ? 0 : self->position[i] - self->axes[i].start;
    }
    for (int64_t i = first; i < end; i++) {
        if (!self->axes[i].unit) {
            const double away = self->position[i] - self->axes[i].start - usual / count;
            const double slope = prior_slope(away, job->plan.prior) / (double)self->count;
            job->gradient[i] += slope;
            total += slope;
        }
    }
    for (int64_t i = first; i < end; i++) {
        job->gradient[i] -= self->axes[i].unit ? 0 : total / count;
    }
}

static void add_prior(const ascender *job) {
    const kernel_unknown *unknowns = job->self->unknowns;
    const int64_t count = job->self->size - 1;
    for (int64_t first = 0, end = 0; first < count; first = MAX(end, first + 1)) {
        for (end = first; end < count && unknowns[end].role == UNKNOWN_SCALE &&
                          unknowns[end].term == unknowns[first].term;
             end++) {
        }
        add_term_prior(job, first, end);
    }
}

static void take_step(ascender *job, double progress) {
    const learner *self = job->self;
    const double taken = (double)++job->taken;
    const double rate = RATE * (1 - DECAY * progress);
    const double mean_share = 1 - pow(MOMENTUM, taken);
    const double square_share = 1 - pow(MEMORY, taken);
    job->averaged += progress >= AVERAGE_FROM;
    for (int64_t i = 0; i < self->size; i++) {
        const coordinate *axis = &self->axes[i];
        const double slope = job->gradient[i];
        job->mean[i] += (1 - MOMENTUM) * (slope - job->mean[i]);
        job->square[i] += (1 - MEMORY) * (slope * slope - job->square[i]);
        const double spread = sqrt(job->square[i] / square_share) + EPSILON;
        const double move = rate * (axis->unit ? SLOWER : 1) * job->mean[i] / mean_share / spread;
        self->position[i] = fmin(fmax(self->position[i] + move, axis->lower), axis->upper);
        job->average[i] += (self->position[i] - job->average[i]) / fmax(job->averaged, 1);
    }
}

static mercer_status learn_from(ascender *job, learning_batch *batch, double progress) {
    learner *self = job->self;
    double evidence = 0;
    batch->inertia = INERTIA;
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

static mercer_status raise_penalty(const ascender *job) {
    learner *self = job->self;
    const learning_batch batch = {self->rows, .count = job->plan.batch};
    double *penalty = &self->position[self->size - 1];
    const double low = *penalty;
    double before = 0;
    double after = 0;
    TRY(learner_evaluate(job->quiet, self, &batch, self->position, &before, NULL));
    *penalty = fmin(low + log(HIGHER_START), self->axes[self->size - 1].upper);
    TRY(learner_evaluate(job->quiet, self, &batch, self->position, &after, NULL));
    *penalty = after > before ? *penalty : low;
    return MERCER_OK;
}

/* Under a time limit the schedule follows the clock where that is ahead, so that it still ends on
 * small steps. */
static mercer_status ascend(mercer_context *context, ascender *job) {
    learner *self = job->self;
    const double start = clock_seconds();
    const ascent *plan = &job->plan;
    TRY(plan->from == 0 ? raise_penalty(job) : MERCER_OK);
    const int64_t end = llround(plan->to * (double)plan->steps);
    for (int64_t step = llround(plan->from * (double)plan->steps); step < end;) {
        SCRATCH(scratch);
        learning_batch batches[DRAWN];
        TRY(learner_move(job->quiet, scratch, self, self->position));
        TRY(batches_draw(job->quiet, scratch, self, job->plan.batch, DRAWN, batches));
        for (int b = 0; b < DRAWN && step < end; b++, step++) {
            const double progress =
                fmax((double)step / (double)plan->steps,
                     plan->from + (plan->to - plan->from) * (clock_seconds() - start) /
                                      (self->stop - start));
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

static int64_t affordable_batch(const mercer_context *context, const learner *self,
                                int64_t wanted) {
    return MIN(MIN(wanted, self->count), MAX(learner_most_rows(context, self), FEWEST_ROWS));
}

mercer_status learner_ascend(mercer_context *context, learner *self, ascent plan) {
    SCRATCH(scratch);
    const int64_t size = self->size;
    double *room = NULL;
    ALLOCATE(context, scratch, room, 4 * size);
    mercer_context quiet = context_worker(context);
    plan.batch = affordable_batch(context, self, plan.batch);
    ascender job = {
        self, &quiet, plan, room, room + size, room + 2 * size, .average = room + 3 * size};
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

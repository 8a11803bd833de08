/* Maximises the evidence of all the rows, by L-BFGS within bounds (Nocedal and Wright, 2006).
 *
 * An evaluation costs the cube of the rows, so it climbs on a few hundred, and doubles them. Each
 * stage hands the next its curvature as well as its position, which a library's optimiser does not
 * allow, and the last stage needs only a few steps. Values are per row, so that both carry over. */
#include "learn/learner.h"

#include <string.h>

enum { PAIRS = 40, MOST_STEPS = 500, MOST_HALVINGS = 12, FEWEST_STAGED_ROWS = 350 };
static const double LONGEST_STEP = 2;
/* A stage ends once a step gains, and the next promises, about this little evidence. In the last
 * stage that is times the square of the rows in thousands: small problems are cheap to finish. */
static const double EARLY_GAIN = 0.04, LEAST_GAIN = 0.01;
/* Before the last stage, a prior of this deviation about the start keeps a scale from sinking to
 * where its gradient vanishes, before there are rows enough to show its worth. */
static const double EARLY_PRIOR = 3;

typedef struct point {
    double *position, *gradient;
    double value;
} point;

typedef struct climber {
    learner *self;
    mercer_context *quiet; /* evaluations leave the progress alone */
    learning_batch batch;
    point here, trial;
    double *direction;
    /* Ring buffers: steps, and the falls in the gradient over them. */
    double *steps, *falls;
    int64_t pairs;
} climber;

static mercer_status evaluate(const climber *job, point *at) {
    learner *self = job->self;
    const double n = (double)job->batch.count;
    const double precision = job->batch.count < self->count ? pow(EARLY_PRIOR, -2) : 0;
    TRY(learner_evaluate(job->quiet, self, &job->batch, at->position, &at->value, at->gradient));
    for (int64_t i = 0; i < self->size; i++) {
        const coordinate *axis = &self->axes[i];
        const double away = at->position[i] - axis->start;
        at->value -= precision * away * away / 2;
        at->gradient[i] = axis->lower < axis->upper ? (at->gradient[i] - precision * away) / n : 0;
    }
    at->value /= n;
    return MERCER_OK;
}

static bool is_blocked(const climber *job, int64_t i, double move) {
    const coordinate *axis = &job->self->axes[i];
    return move < 0 ? job->here.position[i] <= axis->lower : job->here.position[i] >= axis->upper;
}

/* A dot product over the coordinates that the gradient does not press against a bound. */
static double free_product(const climber *job, const double *a, const double *b) {
    double sum = 0;
    for (int64_t i = 0; i < job->self->size; i++) {
        sum += is_blocked(job, i, job->here.gradient[i]) ? 0 : a[i] * b[i];
    }
    return sum;
}

static void add_multiple(const climber *job, double factor, const double *vector) {
    for (int64_t i = 0; i < job->self->size; i++) {
        job->direction[i] += factor * vector[i];
    }
}

/* The two-loop recursion. Returns the slope along the direction. */
static double find_direction(const climber *job) {
    const int64_t size = job->self->size;
    const double *gradient = job->here.gradient;
    double *direction = job->direction;
    double curvatures[PAIRS];
    double shares[PAIRS];
    double scale = 0;
    const int64_t oldest = MAX(job->pairs - PAIRS, 0);
    memcpy(direction, gradient, (size_t)size * sizeof *direction);
    for (int64_t k = job->pairs - 1; k >= oldest; k--) {
        const double *step = job->steps + k % PAIRS * size;
        const double *fall = job->falls + k % PAIRS * size;
        const double curvature = curvatures[k % PAIRS] = free_product(job, step, fall);
        shares[k % PAIRS] = curvature > 0 ? free_product(job, step, direction) / curvature : 0;
        add_multiple(job, -shares[k % PAIRS], fall);
        scale = scale == 0 && curvature > 0 ? free_product(job, step, step) / curvature : scale;
    }
    scale = scale > 0 ? scale : 1 / fmax(sqrt(free_product(job, gradient, gradient)), DBL_MIN);
    dense_scale_rows(dense_of(direction, 1, size), &scale);
    for (int64_t k = oldest; k < job->pairs; k++) {
        if (curvatures[k % PAIRS] > 0) {
            const double back =
                free_product(job, job->falls + k % PAIRS * size, direction) / curvatures[k % PAIRS];
            add_multiple(job, shares[k % PAIRS] - back, job->steps + k % PAIRS * size);
        }
    }
    for (int64_t i = 0; i < size; i++) {
        const bool blocked = is_blocked(job, i, gradient[i]) || is_blocked(job, i, direction[i]);
        direction[i] = blocked ? 0 : direction[i];
    }
    return dot_product(direction, gradient, size);
}

static void remember_step(climber *job) {
    const int64_t size = job->self->size;
    double *step = job->steps + job->pairs % PAIRS * size;
    double *fall = job->falls + job->pairs++ % PAIRS * size;
    for (int64_t i = 0; i < size; i++) {
        step[i] = job->trial.position[i] - job->here.position[i];
        fall[i] = job->here.gradient[i] - job->trial.gradient[i];
    }
}

static bool has_time(learner *self) {
    self->out_of_time |= clock_seconds() > self->stop;
    return !self->out_of_time;
}

/* Shortens the step, to the top of a parabola, until it gains a fair share of what it promised. */
static mercer_status take_step(climber *job, double *gain) {
    learner *self = job->self;
    double length = 1;
    for (int64_t i = 0; i < self->size; i++) {
        length = fmin(length, LONGEST_STEP / fabs(job->direction[i]));
    }
    *gain = 0;
    for (int tries = 0; tries < MOST_HALVINGS && has_time(self); tries++) {
        double promised = 0;
        for (int64_t i = 0; i < self->size; i++) {
            const double from = job->here.position[i];
            job->trial.position[i] = fmin(
                fmax(from + length * job->direction[i], self->axes[i].lower), self->axes[i].upper);
            promised += job->here.gradient[i] * (job->trial.position[i] - from);
        }
        TRY(evaluate(job, &job->trial));
        const double rise = job->trial.value - job->here.value;
        if (rise > 0 && rise >= 1e-4 * promised) {
            *gain = rise;
            remember_step(job);
            const point left = job->here;
            job->here = job->trial;
            job->trial = left;
            break;
        }
        length *= fmin(fmax(promised / (2 * (promised - rise)), 0.1), 0.5);
    }
    return MERCER_OK;
}

/* More noise makes any covariance definite. */
static mercer_status find_footing(climber *job) {
    learner *self = job->self;
    double *penalty = &job->here.position[self->size - 1];
    const double highest = self->axes[self->size - 1].upper;
    TRY(evaluate(job, &job->here));
    while (isinf(job->here.value) && *penalty < fmin(highest, log(DBL_MAX)) && has_time(self)) {
        *penalty = fmin(*penalty + M_LN10, highest);
        TRY(evaluate(job, &job->here));
    }
    return MERCER_OK;
}

static mercer_status climb_stage(mercer_context *context, climber *job, double from, double to) {
    const double n = (double)job->batch.count;
    const bool last = job->batch.count == job->self->count;
    const double least = (last ? LEAST_GAIN * pow(fmax(n, 30) / 1000, 2) : EARLY_GAIN) / n;
    double gain = INFINITY;
    TRY(find_footing(job));
    for (int step = 0; step < MOST_STEPS && isfinite(job->here.value); step++) {
        TRY(context_progress(context, from + (to - from) * step / (step + 10)));
        const double slope = find_direction(job);
        if (slope <= 0 || (slope / 2 < least && gain < 2 * least)) {
            break;
        }
        TRY(take_step(job, &gain));
        if (gain == 0 && (job->pairs == 0 || !has_time(job->self) || slope / 2 < least)) {
            break;
        }
        job->pairs = gain == 0 ? 0 : job->pairs;
    }
    return MERCER_OK;
}

static mercer_status climb(mercer_context *context, climber *job) {
    const int64_t n = job->self->count;
    int halvings = 0;
    while (n >> (halvings + 1) >= FEWEST_STAGED_ROWS) {
        halvings++;
    }
    for (; halvings >= 0 && has_time(job->self); halvings--) {
        job->batch = (learning_batch){job->self->rows, .count = n >> halvings};
        TRY(climb_stage(context, job, ldexp(0.5, -halvings), ldexp(1, -halvings)));
    }
    return MERCER_OK;
}

mercer_status learner_climb(mercer_context *context, learner *self, double *evidence) {
    SCRATCH(scratch);
    const int64_t size = self->size;
    double *room = NULL;
    ALLOCATE(context, scratch, room, (5 + 2 * PAIRS) * size);
    mercer_context quiet = context_worker(context);
    climber job = {self,
                   &quiet,
                   .here = {room, room + size, -INFINITY},
                   .trial = {room + 2 * size, room + 3 * size, 0},
                   .direction = room + 4 * size,
                   .steps = room + 5 * size,
                   .falls = room + (5 + PAIRS) * size};
    memcpy(job.here.position, self->position, (size_t)size * sizeof *room);
    const mercer_status status = context_join(context, &quiet, climb(context, &job));
    memcpy(self->position, job.here.position, (size_t)size * sizeof *room);
    *evidence = job.here.value * (double)self->count;
    return status;
}

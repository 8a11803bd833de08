/* Platt scaling: a sigmoid for each function, fitted to the scores of rows held out in turn. */
#include "base/tasks.h"
#include "fit/held_out.h"

#include <math.h>

enum { MOST_NEWTON_STEPS = 100 };
/* Scores that say nothing, or the opposite, still get a curve that rises. */
static const double FLATTEST_SLOPE = 1e-3;
/* About right for scores that have their margin at 1. */
static const double FIRST_SLOPE = 3;

typedef struct calibration {
    const fit_job *job;
    const mercer_model *model;
    class_lists lists;
    class_pair *pairs;
    const double *scores; /* as in held_out */
    sigmoid *curves;
} calibration;

static int64_t class_size(const calibration *work, int64_t c) {
    return work->lists.starts[c + 1] - work->lists.starts[c];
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

/* The classes that take part in a function run from MAX(pair.negative, 0), by these steps. */
static int64_t next_class(class_pair pair, int64_t c) {
    return pair.negative < 0 ? c + 1 : c < pair.positive ? pair.positive : INT64_MAX;
}

/* Platt's targets, 1 / (n + 2) from 0 and 1, keep the slope finite on separable scores. */
static entropy measure(const calibration *work, class_pair pair, const double totals[2],
                       sigmoid curve) {
    entropy sum = {.ss = 1e-12, .oo = 1e-12};
    for (int64_t c = MAX(pair.negative, 0); c < work->model->classes.count;
         c = next_class(pair, c)) {
        const bool positive = c == pair.positive;
        const double doubt = 1 / (totals[positive] + 2);
        add_class(work, c, positive && pair.negative >= 0 ? pair.negative : pair.positive,
                  positive ? 1 - doubt : doubt, curve, &sum);
    }
    return sum;
}

/* Newton's method, halving any step that does not help. */
static mercer_status curve_task(mercer_context *worker, void *shared, int64_t f) {
    const calibration *work = shared;
    const class_pair pair = work->pairs[f];
    double totals[2] = {0};
    for (int64_t c = MAX(pair.negative, 0); c < work->model->classes.count;
         c = next_class(pair, c)) {
        for (int64_t i = 0; i < class_size(work, c); i++) {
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

mercer_status learn_calibration(mercer_context *context, pool *owner, const held_out *rows,
                                mercer_model *model) {
    SCRATCH(scratch);
    calibration work = {rows->job, model, rows->lists, .scores = rows->scores};
    TRY(model_class_pairs(context, scratch, model, &work.pairs));
    ALLOCATE(context, owner, work.curves, model->coefficients.functions);
    TRY(tasks_run(context, model->coefficients.functions, NULL, curve_task, &work));
    model->calibration = work.curves;
    return MERCER_OK;
}

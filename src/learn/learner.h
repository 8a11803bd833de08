/* Learns a kernel's unknowns, and the penalty 1 / C, by the evidence.
 *
 * The targets have the covariance a (K + D), where a is an amplitude and the diagonal D holds
 * penalty / weight + noise for each row. */
#ifndef MERCER_LEARN_LEARNER_H
#define MERCER_LEARN_LEARNER_H

#include "base/random.h"
#include "kernel/unknowns.h"
#include "model/space.h"

/* Where a number lies for the optimisers: at its logarithm if `unit` is 0, or else in that unit. */
typedef struct coordinate {
    double unit;
    double start, lower, upper; /* equal bounds hold it */
} coordinate;

typedef struct learner {
    /* From the caller. Arrays are by row of the data. */
    const mercer_data *data;
    const int64_t *rows; /* NULL: all */
    int64_t count;
    const double *weights, *noise; /* or NULL */
    const int32_t *codes; /* NULL, or the classes: function t is 1 on class t, or else -1 */
    int64_t functions;
    bool intercept;
    bool unit_amplitude;

    /* From learner_open, which also puts `rows` in a random order. */
    space known; /* without `lifted` and `gram` */
    kernel_unknown *unknowns;
    int64_t size; /* of the arrays below: the unknowns, and then the penalty */
    coordinate *axes;
    double *position;
    double *amplitudes; /* by function, as last used */
    random_stream stream;
    double stop; /* on clock_seconds() */
    bool out_of_time;

    /* The rows that learner_sift took from `count`. The outliers still follow those in `rows`. */
    int64_t copies, outliers;
} learner;

static inline double learner_weight(const learner *self, int64_t row) {
    return self->weights ? self->weights[row] : 1;
}

/* Encodes the rows, starts every unknown, and gives each wide bounds. */
mercer_status learner_open(mercer_context *context, pool *owner, const char *spec,
                           mercer_scale scale, learner *self);

/* sift.c: leaves out copies of rows, and rows with an outlying target. */
mercer_status learner_sift(mercer_context *context, learner *self);

/* The first of those, for any list of rows. `codes` is as in a learner. */
mercer_status sift_copies(mercer_context *context, const mercer_data *data, const int32_t *codes,
                          const matrix *points, int64_t *rows, int64_t *count);

typedef struct repeats {
    int64_t *originals; /* the caller's array: for each listed row, the first with its inputs */
    int64_t distinct;   /* inputs */
    int64_t copies;     /* repeat their original's targets too. 0 unless nearly all repeats do */
} repeats;

mercer_status find_copies(mercer_context *context, const mercer_data *data, const int32_t *codes,
                          const selection *points, repeats *found);

/* The mean, over the rows, of the kernel's diagonal at the present position times the weight. */
mercer_status learner_diagonal(mercer_context *context, learner *self, double *mean);

/* Moves one number, and gives it bounds. */
void learner_place(const learner *self, int64_t i, double value, double lower, double upper);

/* A number at a position, and its derivative by its coordinate. */
double learner_value(const learner *self, int64_t i, const double *position);
double learner_slope(const learner *self, int64_t i, const double *position);

/* Sets the kernel to a position. It lasts as long as `owner`. */
mercer_status learner_move(mercer_context *context, pool *owner, learner *self,
                           const double *position);

/* Some rows, and how to score them. */
typedef struct learning_batch {
    const int64_t *rows;
    int64_t count;
    double inertia; /* the share of the last amplitudes in these; at 0 they are the most likely */
} learning_batch;

/* The most rows that a batch may have within the memory budget. */
int64_t learner_most_rows(const mercer_context *context, const learner *self);

/* The evidence at a position, and its gradient by the coordinates. The evidence is -infinity where
 * the covariance is not definite, or overflows. */
mercer_status learner_evaluate(mercer_context *context, learner *self, const learning_batch *batch,
                               const double *position, double *evidence, double *gradient);

/* likelihood.c: from a batch's kernel triangle, the evidence and its derivative by the
 * penalty. The triangle is replaced by the derivatives by all the matrix's entries. */
typedef struct likelihood {
    double evidence, by_penalty;
} likelihood;

mercer_status likelihood_find(mercer_context *context, learner *self, const learning_batch *batch,
                              double penalty, dense triangle, bool derivatives, likelihood *result);

/* climb.c: moves to a maximum of the evidence of all the rows. */
mercer_status learner_climb(mercer_context *context, learner *self, double *evidence);

/* ascend.c: moves by noisy gradients from batches, at a cost that does not grow with the rows. */
typedef struct ascent {
    int64_t batch, steps;
    double prior;    /* how far a term's log scales are likely to lie from their mean */
    double from, to; /* the part of the steps to take now, between 0 and 1 */
} ascent;

mercer_status learner_ascend(mercer_context *context, learner *self, ascent plan);

/* By how much one learner's evidence exceeds another's, on batches of the same rows. */
mercer_status learner_lead(mercer_context *context, learner *self, learner *other, int64_t batch,
                           double *lead);

/* batches.c: draws `count` batches of `size` rows, for the kernel as it stands. */
mercer_status batches_draw(mercer_context *context, pool *owner, learner *self, int64_t size,
                           int64_t count, learning_batch *batches);

#endif

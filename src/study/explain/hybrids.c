/* Shapley values from the scores of hybrid rows. Against one background row, only the columns in
 * which the row differs from it are players. */
#include "base/random.h"
#include "base/tasks.h"
#include "study/explain/explanation.h"

#include <string.h>

/* An order of the players is taken with its reverse, which cancels the error of every effect of two
 * columns. Each background row gets a pair, and a share of them more, which shows the error. */
enum { FEWEST_PAIRS = 112, REPEATED_SHARE = 8 };
/* Hybrids are scored about this many values at a time. */
enum { BATCH_VALUES = 1 << 15, FEWEST_BATCH_ROWS = 64 };

/* A row against one background row at a time. */
typedef struct match {
    const game *rules;
    const game_rows *rows;
    int64_t row, other;
    int64_t *players, count;
    bool *present; /* by column */
    /* Hybrids that wait for their scores, and where the next score goes. */
    int64_t room, waiting;
    int64_t *offsets;
    int32_t *indices;
    double *values, *scores, *worths;
} match;

typedef struct segment {
    const matrix *points;
    int64_t first, count;
} segment;

static segment segment_of(const match *self, bool present, int64_t column) {
    const matrix *points = present ? &self->rows->points : &self->rules->background;
    const int64_t row = present ? self->row : self->other;
    const int64_t first = matrix_seek(points, row, self->rules->starts[column]);
    return (segment){points, first,
                     matrix_seek(points, row, self->rules->starts[column + 1]) - first};
}

static bool are_equal(segment a, segment b) {
    bool equal = a.count == b.count;
    for (int64_t i = 0; equal && i < a.count; i++) {
        equal = a.points->values[a.first + i] == b.points->values[b.first + i] &&
                (!a.points->offsets ||
                 a.points->indices[a.first + i] == b.points->indices[b.first + i]);
    }
    return equal;
}

static void face(match *self, int64_t other) {
    self->other = other;
    self->count = 0;
    for (int64_t j = 0; j < self->rules->columns; j++) {
        self->players[self->count] = j;
        self->count += !are_equal(segment_of(self, true, j), segment_of(self, false, j));
    }
}

static mercer_status match_open(mercer_context *context, pool *owner, match *self) {
    const matrix *points = &self->rows->points;
    const int64_t columns = self->rules->columns;
    /* A sparse row has at most one feature of each column. */
    const int64_t length = points->offsets ? columns : points->columns;
    self->room = MAX(BATCH_VALUES / MAX(length, self->rules->model->coefficients.functions),
                     FEWEST_BATCH_ROWS);
    ALLOCATE_RAW(context, owner, self->players, columns);
    ALLOCATE(context, owner, self->present, columns);
    ALLOCATE(context, owner, self->offsets, self->room + 1);
    ALLOCATE_RAW(context, owner, self->indices, self->room * length);
    ALLOCATE_RAW(context, owner, self->values, self->room * length);
    ALLOCATE_RAW(context, owner, self->scores, self->room * game_outputs(self->rules->model));
    return MERCER_OK;
}

static mercer_status score_waiting(mercer_context *context, match *self) {
    const bool sparse = self->rows->points.offsets;
    const int64_t outputs = game_outputs(self->rules->model);
    const matrix hybrids = {self->waiting, self->rows->points.columns, self->values,
                            .offsets = sparse ? self->offsets : NULL,
                            .indices = sparse ? self->indices : NULL};
    TRY(game_scores(context, self->rules->model, &hybrids, self->scores, NULL));
    for (int64_t i = 0; i < self->waiting; i++) {
        *self->worths++ = self->scores[i * outputs + self->rows->outputs[self->row]];
    }
    self->waiting = 0;
    return context_poll(context);
}

/* Queues the hybrid of the columns that are present. */
static mercer_status add_hybrid(mercer_context *context, match *self) {
    int64_t end = self->offsets[self->waiting];
    for (int64_t j = 0; j < self->rules->columns; j++) {
        const segment from = segment_of(self, self->present[j], j);
        for (int64_t at = from.first; at < from.first + from.count; at++) {
            self->indices[end] = from.points->offsets ? from.points->indices[at] : 0;
            self->values[end++] = from.points->values[at];
        }
    }
    self->offsets[++self->waiting] = end;
    return self->waiting == self->room ? score_waiting(context, self) : MERCER_OK;
}

/* The chance that a given set of this size comes just before a given player. */
static double chance_of(int64_t size, int64_t players) {
    double chance = 1 / (double)players;
    for (int64_t k = 1; k <= size; k++) {
        chance *= (double)k / (double)(players - k);
    }
    return chance;
}

static mercer_status coalitions_task(mercer_context *context, void *shared, int64_t row) {
    SCRATCH(scratch);
    match self = *(const match *)shared;
    const int64_t others = self.rules->background.rows;
    double *values = self.rows->values + row * self.rules->columns;
    double *worths = NULL;
    self.row = row;
    TRY(match_open(context, scratch, &self));
    ALLOCATE(context, scratch, worths, INT64_C(1) << self.rules->columns);
    for (int64_t other = 0; other < others; other++) {
        face(&self, other);
        const unsigned sets = 1U << self.count;
        self.worths = worths;
        for (unsigned set = 0; set < sets; set++) {
            for (int64_t p = 0; p < self.count; p++) {
                self.present[self.players[p]] = set >> p & 1;
            }
            TRY(add_hybrid(context, &self));
        }
        TRY(score_waiting(context, &self));
        for (unsigned set = 0; set + 1 < sets; set++) {
            const double weight = chance_of(__builtin_popcount(set), self.count) / (double)others;
            for (int64_t p = 0; p < self.count; p++) {
                values[self.players[p]] += weight * (worths[set | 1U << p] - worths[set]);
            }
        }
    }
    return MERCER_OK;
}

mercer_status explain_by_coalitions(mercer_context *context, const game *rules,
                                    const game_rows *rows) {
    return tasks_run(context, rows->points.rows, NULL, coalitions_task,
                     &(match){.rules = rules, .rows = rows});
}

/* The players join in their order, and then leave in it, which is the reverse order run backwards.
 * With none or all of them present, the score is known already. */
static mercer_status add_pair(mercer_context *context, match *self) {
    for (int64_t step = 0; step < 2 * self->count; step++) {
        TRY(step % self->count ? add_hybrid(context, self) : MERCER_OK);
        self->present[self->players[step % self->count]] = step < self->count;
    }
    return MERCER_OK;
}

/* Adds each player's mean gain in a pair of orders to its sum, and to its sum of squares. `ends`
 * are the worths of no player and of all. Returns the next pair's worths. */
static const double *read_pair(const match *self, const double *worths, const double ends[2],
                               double *sums, double *squares) {
    const int64_t last = self->count - 1;
    double joining = ends[0];
    double leaving = ends[1];
    for (int64_t p = 0; p <= last; p++) {
        const double joined = p < last ? worths[p] : ends[1];
        const double left = p < last ? worths[last + p] : ends[0];
        const double gain = (joined - joining + leaving - left) / 2;
        sums[self->players[p]] += gain;
        squares[self->players[p]] += gain * gain;
        joining = joined;
        leaving = left;
    }
    return worths + 2 * MAX(last, 0);
}

static int64_t pairs_against(int64_t other, int64_t others) {
    const int64_t pairs = MAX(others + others / REPEATED_SHARE, FEWEST_PAIRS);
    return pairs / others + (other < pairs % others);
}

/* The variance of a pair is pooled over the background rows that have several. */
static mercer_status gather_orders(mercer_context *context, match *self, const double *worths) {
    SCRATCH(scratch);
    const int64_t columns = self->rules->columns;
    const int64_t others = self->rules->background.rows;
    double *values = self->rows->values + self->row * columns;
    double *errors = self->rows->errors + self->row * columns;
    double *sums = NULL;
    ALLOCATE_RAW(context, scratch, sums, 2 * columns);
    random_stream stream = {context->options.seed};
    const double *scores = self->rules->scores + self->rows->outputs[self->row];
    const double whole = *worths++;
    double freedom = 0;
    double shrinkage = 0; /* the variance of the whole mean, over that of a pair */
    for (int64_t other = 0; other < others; other++) {
        const int64_t pairs = pairs_against(other, others);
        const double ends[] = {scores[other * game_outputs(self->rules->model)], whole};
        face(self, other);
        memset(sums, 0, 2 * (size_t)columns * sizeof *sums);
        for (int64_t pair = 0; pair < pairs; pair++) {
            random_shuffle(&stream, self->players, self->count);
            worths = read_pair(self, worths, ends, sums, sums + columns);
        }
        for (int64_t j = 0; j < columns; j++) {
            values[j] += sums[j] / (double)(pairs * others);
            errors[j] += fmax(sums[columns + j] - sums[j] * sums[j] / (double)pairs, 0);
        }
        freedom += (double)(pairs - 1);
        shrinkage += 1 / (double)(pairs * others * others);
    }
    for (int64_t j = 0; j < columns; j++) {
        errors[j] = sqrt(errors[j] / freedom * shrinkage);
    }
    return MERCER_OK;
}

/* It draws the orders twice from one seed: to score their hybrids, and to read the scores. */
static mercer_status orders_task(mercer_context *context, void *shared, int64_t row) {
    SCRATCH(scratch);
    match self = *(const match *)shared;
    const int64_t others = self.rules->background.rows;
    double *worths = NULL;
    self.row = row;
    TRY(match_open(context, scratch, &self));
    ALLOCATE(context, scratch, worths, 2 * self.rules->columns * others * pairs_against(0, others));
    self.worths = worths;
    memset(self.present, true, (size_t)self.rules->columns);
    TRY(add_hybrid(context, &self)); /* the row itself comes first */
    memset(self.present, false, (size_t)self.rules->columns);
    random_stream stream = {context->options.seed};
    for (int64_t other = 0; other < others; other++) {
        face(&self, other);
        for (int64_t pair = 0; pair < pairs_against(other, others); pair++) {
            random_shuffle(&stream, self.players, self.count);
            TRY(add_pair(context, &self));
        }
    }
    TRY(score_waiting(context, &self));
    return gather_orders(context, &self, worths);
}

mercer_status explain_by_orders(mercer_context *context, const game *rules, const game_rows *rows) {
    return tasks_run(context, rows->points.rows, NULL, orders_task,
                     &(match){.rules = rules, .rows = rows});
}

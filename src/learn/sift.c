/* Finds what would mislead a search for the kernel or C: copies of rows, and outliers. */
#include "learn/learner.h"

#include <stdlib.h>

/* Rows that repeat an earlier one's inputs are copies if this share also repeats its targets. Where
 * few rows are distinct, repeats are simply what the inputs allow. */
static const double LEAST_AGREEMENT = 0.9, LEAST_DISTINCT_SHARE = 0.1;
enum { FEWEST_DISTINCT = 100 };
/* The usual range of a target leaves out this share at each end. */
static const double TAIL = 0.01;
enum { FEWEST_FOR_RANGE = 20, MOST_FOR_RANGE = 10000 };

typedef struct hashed_row {
    uint64_t hash;
    int64_t place;
} hashed_row;

static int by_hash(const void *left, const void *right) {
    const hashed_row *a = left;
    const hashed_row *b = right;
    return a->hash != b->hash ? (a->hash > b->hash) - (a->hash < b->hash)
                              : (a->place > b->place) - (a->place < b->place);
}

static bool share_targets(const mercer_data *data, const int32_t *codes, int64_t a, int64_t b) {
    int64_t t = 0;
    while (!codes && t < data->target_count && data_target(data, a, t) == data_target(data, b, t)) {
        t++;
    }
    return codes ? codes[a] == codes[b] : t == data->target_count;
}

mercer_status find_copies(mercer_context *context, const mercer_data *data, const int32_t *codes,
                          const selection *points, repeats *found) {
    SCRATCH(scratch);
    const int64_t n = points->count;
    const int64_t *rows = points->rows;
    hashed_row *order = NULL;
    ALLOCATE_RAW(context, scratch, order, n);
    for (int64_t i = 0; i < n; i++) {
        found->originals[i] = rows[i];
        order[i] = (hashed_row){matrix_row_hash(points->points, rows[i]), i};
    }
    qsort(order, (size_t)n, sizeof *order, by_hash);
    found->distinct = n;
    found->copies = 0;
    for (int64_t i = 1, first = 0; i < n; i++) {
        const int64_t original = rows[order[first].place];
        const int64_t row = rows[order[i].place];
        if (order[i].hash == order[first].hash &&
            matrix_rows_equal(points->points, original, row)) {
            found->originals[order[i].place] = original;
            found->distinct--;
            found->copies += share_targets(data, codes, original, row);
        } else {
            first = i;
        }
    }
    found->copies *= (double)found->copies >= LEAST_AGREEMENT * (double)(n - found->distinct);
    return MERCER_OK;
}

mercer_status sift_copies(mercer_context *context, const mercer_data *data, const int32_t *codes,
                          const matrix *points, int64_t *rows, int64_t *count) {
    SCRATCH(scratch);
    const int64_t n = *count;
    repeats found = {0};
    ALLOCATE_RAW(context, scratch, found.originals, n);
    TRY(find_copies(context, data, codes, &(selection){points, rows, n, 0}, &found));
    if (found.copies > 0 &&
        (double)found.distinct >= fmax(FEWEST_DISTINCT, LEAST_DISTINCT_SHARE * (double)n)) {
        *count = 0;
        for (int64_t i = 0; i < n; i++) {
            const int64_t row = rows[*count] = rows[i];
            *count +=
                found.originals[i] == row || !share_targets(data, codes, found.originals[i], row);
        }
    }
    return MERCER_OK;
}

/* Moves to the end the rows whose target lies further from its usual range than that is wide. */
static mercer_status set_outliers_aside(mercer_context *context, learner *self, int64_t target) {
    SCRATCH(scratch);
    int64_t *rows = (int64_t *)self->rows;
    const int64_t n = MIN(self->count, MOST_FOR_RANGE);
    double *sorted = NULL;
    ALLOCATE_RAW(context, scratch, sorted, n);
    for (int64_t i = 0; i < n; i++) {
        sorted[i] = data_target(self->data, rows[i], target);
    }
    sort_values(sorted, n);
    const int64_t tail = (int64_t)ceil(TAIL * (double)n);
    const double low = sorted[tail];
    const double high = sorted[n - 1 - tail];
    for (int64_t i = self->count - 1; high > low && i >= 0; i--) {
        const int64_t row = rows[i];
        const double y = data_target(self->data, row, target);
        if (fmax(low - y, y - high) > high - low) {
            rows[i] = rows[--self->count];
            rows[self->count] = row;
            self->outliers++;
        }
    }
    return MERCER_OK;
}

mercer_status learner_sift(mercer_context *context, learner *self) {
    const int64_t count = self->count;
    TRY(sift_copies(context, self->data, self->codes, &self->known.points, (int64_t *)self->rows,
                    &self->count));
    self->copies = count - self->count;
    for (int64_t t = 0; !self->codes && t < self->functions && self->count >= FEWEST_FOR_RANGE;
         t++) {
        TRY(set_outliers_aside(context, self, t));
    }
    return MERCER_OK;
}

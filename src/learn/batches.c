/* Draws batches at every scale of distance.
 *
 * Rows drawn at random lie much further apart than a row does from its neighbours in all the data,
 * so they show only the broad shape of the target, and take the rest for noise. So a batch is the
 * rows nearest to a random one, among a random share of the data. The share ranges from the batch
 * itself to everything. The targets play no part in that, so the evidence stays unbiased. */
#include "learn/learner.h"

/* Neighbours are sought among at most so many rows, which bounds the cost. */
enum { MOST_CANDIDATES = 30000 };

typedef struct candidate {
    double nearness;
    int64_t row;
} candidate;

/* Moves the `wanted` nearest to the front, by Hoare's selection. */
static void select_nearest(candidate *all, int64_t count, int64_t wanted) {
    for (int64_t low = 0, high = count - 1; low < high && wanted <= high;) {
        const double pivot = all[wanted].nearness;
        int64_t i = low;
        int64_t j = high;
        while (i <= j) {
            for (; all[i].nearness > pivot; i++) {
            }
            for (; all[j].nearness < pivot; j--) {
            }
            if (i <= j) {
                const candidate first = all[i];
                all[i++] = all[j];
                all[j--] = first;
            }
        }
        low = j < wanted ? i : low;
        high = wanted < i ? j : high;
    }
}

static int64_t random_below(random_stream *stream, int64_t limit) {
    return (int64_t)(random_uniform(stream) * (double)limit);
}

/* The kernel values of the first rows, which are the centres, against them all. */
static mercer_status find_nearness(mercer_context *context, pool *owner, const learner *self,
                                   const selection *pool_rows, int64_t centres, double *nearness) {
    const kernel_function *kernel = &self->known.kernel;
    matrix points;
    matrix lifted;
    const gram_operator *gram = NULL;
    TRY(matrix_gather(context, owner, pool_rows, &points));
    TRY(kernel_lift(context, owner, kernel, &points, &lifted));
    const selection all = select_all(&lifted);
    const selection first = select_part(&all, 0, centres);
    TRY(gram_open(context, owner, kernel, &first, &gram));
    return gram_block(context, gram, &first, &(gram_queries){.chosen = all}, nearness, all.count);
}

/* Moves a random sample to the front of the learner's rows. */
static void draw_sample(learner *self, int64_t count) {
    int64_t *rows = (int64_t *)self->rows;
    for (int64_t i = 0; i < count; i++) {
        const int64_t other = i + random_below(&self->stream, self->count - i);
        const int64_t row = rows[other];
        rows[other] = rows[i];
        rows[i] = row;
    }
}

mercer_status batches_draw(mercer_context *context, pool *owner, learner *self, int64_t size,
                           int64_t count, learning_batch *batches) {
    RECYCLED_SCRATCH(context, scratch);
    const bool local = kernel_is_shift_invariant(&self->known.kernel) && size < self->count;
    const int64_t total = MIN(self->count, MOST_CANDIDATES);
    const int64_t centres = MIN(count, total);
    double *nearness = NULL;
    candidate *order = NULL;
    ALLOCATE(context, scratch, nearness, centres * total);
    ALLOCATE_RAW(context, scratch, order, total);
    draw_sample(self, total);
    TRY(local ? find_nearness(context, scratch, self,
                              &(selection){&self->known.points, self->rows, total, 0}, centres,
                              nearness)
              : MERCER_OK);
    for (int64_t b = 0; b < count; b++) {
        /* Successive multiples of the golden ratio spread the scales evenly. */
        const double depth = local ? fmod((double)b * 0.618034 + 0.3, 1) : 0;
        const int64_t among =
            MIN(llround((double)size * pow((double)total / (double)size, depth)), total);
        const int64_t offset = random_below(&self->stream, total);
        for (int64_t i = 0; i < among; i++) {
            const int64_t at = (offset + i) % total;
            order[i] = (candidate){nearness[b % centres * total + at], self->rows[at]};
        }
        select_nearest(order, among, size);
        int64_t *rows = NULL;
        ALLOCATE_RAW(context, owner, rows, size);
        for (int64_t i = 0; i < size; i++) {
            rows[i] = order[i].row;
        }
        batches[b] = (learning_batch){rows, .count = size};
    }
    return MERCER_OK;
}

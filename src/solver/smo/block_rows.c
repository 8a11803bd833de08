/* Admits variables to a block in batches, and computes their kernel rows. */
#include "solver/smo/block.h"

/* Rows are stored in pieces of few sizes, which the context hands back from block to block. */
enum { PIECE_BYTES = 1 << 21 };

/* Batches grow with the support. */
static int batch_size(const block *work) {
    const gram_traits traits = gram_describe(work->state->gram);
    return (int)round_up(MAX(work->admitted / 4, traits.least_batch), traits.batch_step);
}

typedef struct extremes {
    double top, bottom;
} extremes;

static extremes find_extremes(const block *work, const smo_span *span) {
    const bool single = work->routines->single;
    extremes found = {-INFINITY, INFINITY};
    for (int place = span->first; place < span->end; place++) {
        const double gradient = real_get(single, work->gradient, place);
        found.top = MAX(gradient + work->rises[place], found.top);
        found.bottom = MIN(gradient + work->falls[place], found.bottom);
    }
    return found;
}

block_census block_take_census(const block *work) {
    block_census counts = {0};
    for (const smo_span *span = work->spans; span < work->spans + work->span_count; span++) {
        const extremes ends = find_extremes(work, span);
        for (int place = span->first; place < span->end; place++) {
            const double gradient = real_get(work->routines->single, work->gradient, place);
            counts.free += work->rises[place] == work->falls[place];
            counts.settled += (gradient + work->rises[place] < ends.bottom) &
                              (gradient + work->falls[place] > ends.top);
        }
    }
    return counts;
}

static int choose(block *work, int count, int place) {
    work->rows[place] = work->zeros; /* until its row is ready */
    work->batch[count] = place;
    return count + 1;
}

/* Chooses up to `wanted` of a span's waiting places whose gain, or negated cost, exceeds `level`.
 */
static int choose_violators(block *work, const smo_span *span, bool rising, double level,
                            double gap, int wanted, int count) {
    const bool single = work->routines->single;
    const double *offsets = rising ? work->rises : work->falls;
    const double sign = rising ? 1 : -1;
    int found = 0;
    for (int place = span->first; place < span->end; place++) {
        const double key =
            sign * (real_get(single, work->gradient, place) + offsets[place] - level);
        work->candidates[found] = (candidate){key + 1e-6 * gap * scatter(place), place};
        found += (key > 0) & !work->rows[place];
    }
    if (found > wanted) {
        keep_largest(work->candidates, found, wanted);
    }
    for (int i = 0; i < MIN(found, wanted); i++) {
        count = choose(work, count, (int)work->candidates[i].variable);
    }
    return count;
}

static mercer_status reserve_piece(block *work, int rows) {
    const int64_t row_bytes = (int64_t)work->places * real_size(work->routines->single);
    int64_t bytes = PIECE_BYTES;
    while (bytes / 2 >= row_bytes * work->places) {
        bytes /= 2;
    }
    while (bytes < row_bytes * rows) {
        bytes *= 2;
    }
    ALLOCATE_RAW(work->state->context, work->row_memory, work->next_row, bytes);
    work->rows_left = (int)(bytes / row_bytes);
    return MERCER_OK;
}

static void accept_row(block *work, int place) {
    const bool single = work->routines->single;
    const double *ridge = work->state->problem->ridge;
    void *row = work->next_row;
    if (ridge) {
        real_set(single, row, place, real_get(single, row, place) + ridge[work->variables[place]]);
    }
    if (work->slack >= 0) {
        real_set(single, row, work->slack, 0);
    }
    work->rows[place] = row;
    work->next_row = real_at(single, row, work->places);
    work->rows_left--;
    work->admitted++;
    block_set_alpha(work, place, work->alpha[place]);
}

static mercer_status compute_rows(block *work, int count) {
    for (int first = 0, size = 0; first < count; first += size) {
        const int fewest = MIN(count - first, gram_describe(work->state->gram).least_batch);
        if (work->rows_left < fewest) {
            TRY(reserve_piece(work, MIN(count - first, 2 * fewest)));
        }
        size = MIN(count - first, work->rows_left);
        int64_t *points = work->batch + work->places;
        for (int i = 0; i < size; i++) {
            points[i] = work->points[work->batch[first + i]];
        }
        const selection sources = {work->queries.chosen.points, points, size, 0};
        TRY(gram_block(work->state->context, work->state->gram, &sources, &work->queries,
                       work->next_row, work->places));
        for (int i = 0; i < size; i++) {
            accept_row(work, (int)work->batch[first + i]);
        }
    }
    return MERCER_OK;
}

mercer_status block_admit(block *work, double aim, double *gap) {
    extremes ends[2];
    *gap = 0;
    for (int s = 0; s < work->span_count; s++) {
        ends[s] = find_extremes(work, &work->spans[s]);
        *gap = fmax(*gap, ends[s].top - ends[s].bottom);
    }
    if (*gap <= aim) {
        return MERCER_OK;
    }
    int count = 0;
    /* Free variables nearly always move, so they come in at once. */
    for (int place = 0;
         work->admitted == 0 && place < work->places && count < 2 * LARGEST_WORKING_SET; place++) {
        if (!work->rows[place] && work->rises[place] == work->falls[place]) {
            count = choose(work, count, place);
        }
    }
    const int wanted = batch_size(work) / (2 * work->span_count);
    for (int s = 0; s < work->span_count; s++) {
        const smo_span *span = &work->spans[s];
        const double middle = (ends[s].top + ends[s].bottom) / 2;
        if (ends[s].top > ends[s].bottom) {
            count = choose_violators(work, span, true, middle, *gap, wanted, count);
            count = choose_violators(work, span, false, middle, *gap, wanted, count);
        }
    }
    return compute_rows(work, count);
}

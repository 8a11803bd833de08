/* The back end that keeps the kernel values of some points, for solvers that would compute them
 * again and again. Its tiles are looked up in the matrix's lower triangle. */
#include "gram/tiles/sweep.h"

/* Rows are computed this many at a time, each as long as the band's last. It is a whole number of
 * panels, so the leading queries are still bound ones. */
enum { BAND = 192 };

typedef struct stored {
    tile_plan plan;
    selection points;
    int64_t *places; /* by row */
    void **rows;     /* by place */
    dense square;    /* its `values` are NULL if each band is only as wide as it must be */
} stored;

double gram_store_bytes(const gram_operator *gram, int64_t count, bool square) {
    const double width = square ? (double)count : (double)(count + BAND) / 2;
    return (double)count * width * real_size(gram->traits.single);
}

static int64_t row_width(int64_t place, int64_t count, bool square) {
    return square ? count : MIN((place / BAND + 1) * BAND, count);
}

/* Writes row after row, each of its row_width. `triangle` has no values if the time runs out. */
static mercer_status fill(mercer_context *context, pool *owner, const gram_operator *gram,
                          const selection *points, bool square, dense *triangle) {
    const int64_t n = points->count;
    void *next = pool_raw(context, owner, (int64_t)gram_store_bytes(gram, n, square), 1);
    REQUIRE_MEMORY(next);
    *triangle = dense_of(next, n, n);
    triangle->single = gram->traits.single;
    SCRATCH(scratch);
    gram_queries queries;
    TRY(gram_bind(context, scratch, gram, points, &queries));
    for (int64_t first = 0; first < n; first += BAND) {
        if (first > 0 && context_expired(context)) {
            triangle->values = NULL;
            break;
        }
        const int64_t width = row_width(first, n, square);
        const selection band = select_part(points, first, MIN(BAND, n - first));
        queries.chosen.count = first + band.count;
        TRY(gram_block(context, gram, &band, &queries, next, width));
        next = real_at(triangle->single, next, band.count * width);
    }
    return MERCER_OK;
}

mercer_status gram_triangle(mercer_context *context, pool *owner, const gram_operator *gram,
                            const selection *points, dense *triangle) {
    return fill(context, owner, gram, points, true, triangle);
}

/* A value lies in the row of the later of its two points. */
static inline void copy_values(bool single, const stored *self, const int64_t *lanes,
                               const selection *sources, tile made) {
    const void *rows[PANEL_BYTES / sizeof(float)];
    int64_t latest = 0;
    for (int64_t lane = 0; lane < made.width; lane++) {
        rows[lane] = self->rows[lanes[lane]];
        latest = MAX(latest, lanes[lane]);
    }
    for (int64_t i = 0; i < made.height; i++) {
        const int64_t place = self->places[selected_row(sources, i)];
        const void *own = self->rows[place];
        void *to = real_at(single, made.values, i * made.width);
        for (int64_t lane = 0; place >= latest && lane < made.width; lane++) {
            real_set(single, to, lane, real_get(single, own, lanes[lane]));
        }
        for (int64_t lane = 0; place < latest && lane < made.width; lane++) {
            real_set(
                single, to, lane,
                real_get(single, place >= lanes[lane] ? own : rows[lane], MIN(place, lanes[lane])));
        }
    }
}

static tile look_up(const tile_plan *plan, const panel *queries, const tile_sources *sources,
                    int64_t first, void *room) {
    const stored *self = (const stored *)plan;
    const tile made = {room, (int)MIN(TILE_HEIGHT, sources->chosen.count - first), queries->width};
    const selection part = select_part(&sources->chosen, first, made.height);
    int64_t lanes[PANEL_BYTES / sizeof(float)];
    for (int64_t lane = 0; lane < made.width; lane++) {
        lanes[lane] =
            self->places[selected_row(&queries->queries, MIN(lane, queries->queries.count - 1))];
    }
    plan->routines->single ? copy_values(true, self, lanes, &part, made)
                           : copy_values(false, self, lanes, &part, made);
    return made;
}

static mercer_status apply(mercer_context *context, const gram_operator *gram,
                           const gram_product *product) {
    const stored *self = (const stored *)gram;
    const selection *points = &product->sources;
    if (!self->square.values || !product->symmetric || points->count != self->points.count ||
        points->rows != self->points.rows) {
        return tiles_apply(context, gram, product);
    }
    RECYCLED_SCRATCH(context, scratch);
    dense results;
    TRY(dense_allocate(context, scratch, product->functions, points->count, false, &results));
    TRY(linalg_multiply_symmetric(context, 1,
                                  dense_of(product->coefficients, results.rows, results.columns),
                                  self->square, 0, results));
    for (int64_t f = 0; f < results.rows; f++) {
        for (int64_t i = 0; i < results.columns; i++) {
            product->sums[i * results.rows + f] += dense_get(results, f, i);
        }
    }
    return MERCER_OK;
}

static const gram_backend STORED = {.bind = tiles_bind,
                                    .block = tiles_block,
                                    .apply = apply,
                                    .expand = tiles_expand,
                                    .evaluate = tiles_evaluate};

mercer_status gram_store(mercer_context *context, pool *owner, const selection *points, bool square,
                         const gram_operator **gram) {
    const gram_operator *inner = *gram;
    stored *made = NULL;
    dense triangle;
    ALLOCATE(context, owner, made, 1);
    ALLOCATE(context, owner, made->places, points->points->rows);
    ALLOCATE_RAW(context, owner, made->rows, points->count);
    TRY(fill(context, owner, inner, points, square, &triangle));
    if (!triangle.values) {
        return MERCER_OK;
    }
    void *next = triangle.values;
    for (int64_t i = 0; i < points->count; i++) {
        made->places[selected_row(points, i)] = i;
        made->rows[i] = next;
        next = real_at(triangle.single, next, row_width(i, points->count, square));
    }
    made->points = *points;
    made->square = square ? triangle : (dense){0};
    made->plan = (tile_plan){.gram = {&STORED, inner, inner->kernel, NULL, inner->traits},
                             .routines = tile_routines_chosen(inner->traits.single),
                             .make_tile = look_up,
                             .looked_up = true};
    made->plan.gram.traits.cost = GRAM_LOOKUP_COST;
    made->plan.gram.traits.least_batch = DENSE_BATCH;
    made->plan.gram.traits.batch_step = BATCH_STEP;
    *gram = &made->plan.gram;
    return MERCER_OK;
}

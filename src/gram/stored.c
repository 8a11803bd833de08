/* Keeps the kernel values of some points, for solvers that would each compute them again. */
#include "gram/gram.h"

/* Rows are computed this many at a time, each as long as the band's last. */
enum { BAND = 192 };

double gram_store_bytes(int64_t count) {
    return 4.0 * (double)count * (double)(count + BAND);
}

mercer_status gram_store(mercer_context *context, pool *owner, const gram_operator *plan,
                         const selection *points, gram_operator *stored) {
    const int64_t n = points->count;
    int64_t *places = NULL;
    const double **rows = NULL;
    double *next = NULL;
    ALLOCATE(context, owner, places, points->points->rows);
    ALLOCATE_RAW(context, owner, rows, n);
    ALLOCATE_RAW(context, owner, next, (int64_t)(gram_store_bytes(n) / sizeof *next));
    gram_queries queries;
    TRY(gram_pack_queries(context, owner, plan, points, &queries));
    for (int64_t first = 0; first < n; first += BAND) {
        const int64_t end = MIN(first + BAND, n);
        const selection band = select_part(points, first, end - first);
        queries.chosen.count = end; /* a band is a whole number of panels */
        TRY(gram_block(context, plan, &band, &queries, next, end));
        for (int64_t i = first; i < end; i++, next += end) {
            places[selected_row(points, i)] = i;
            rows[i] = next;
        }
    }
    *stored = *plan;
    stored->precomputed = true;
    stored->sparse = stored->indexed = false;
    stored->cost = GRAM_LOOKUP_COST;
    stored->fast = NULL;
    stored->stored_places = places;
    stored->stored_rows = rows;
    return MERCER_OK;
}

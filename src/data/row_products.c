#include "data/row_products.h"

#include "base/team.h"
#include "simd/tile.h"

enum { BATCH = 256 };

static tile_list list_of(const matrix *points, const int64_t *rows, int64_t count) {
    return (tile_list){points->singles ? (const void *)points->singles : points->values,
                       points->singles,
                       points->columns + points->gap,
                       points->columns,
                       rows,
                       count};
}

void rows_dot(const selection *chosen, const double *weights, double *values) {
    const matrix points = *chosen->points;
    const tile_routines *routines = tile_routines_chosen(false);
    for (int64_t first = 0; first < chosen->count; first += BATCH) {
        const int64_t count = MIN(BATCH, chosen->count - first);
        int64_t rows[BATCH];
        for (int64_t i = 0; i < count; i++) {
            rows[i] = selected_row(chosen, first + i);
        }
        for (int64_t i = 0; points.offsets && i < count; i++) {
            values[first + i] = sparse_row_dot(&points, rows[i], weights);
        }
        if (!points.offsets) {
            const tile_list list = list_of(&points, rows, count);
            routines->dot_rows(&list, weights, values + first);
        }
    }
}

void rows_add(const selection *chosen, const double *factors, double *sums) {
    const matrix points = *chosen->points;
    const tile_routines *routines = tile_routines_chosen(false);
    for (int64_t next = 0; next < chosen->count;) {
        int64_t rows[BATCH];
        double used[BATCH];
        int64_t count = 0;
        for (; next < chosen->count && count < BATCH; next++) {
            if (factors[next] != 0) {
                rows[count] = selected_row(chosen, next);
                used[count++] = factors[next];
            }
        }
        if (!points.offsets) {
            const tile_list list = list_of(&points, rows, count);
            routines->add_rows(&list, used, sums);
            continue;
        }
        for (int64_t i = 0; i < count; i++) {
            sparse_row_add(&points, rows[i], used[i], sums);
        }
    }
}

typedef struct application {
    const selection *queries;
    const double *weights;
    double *sums;
} application;

static void apply_to_range(void *argument, int64_t first, int64_t end) {
    const application *job = argument;
    for (; first < end; first += BATCH) {
        const selection part = select_part(job->queries, first, MIN(BATCH, end - first));
        double values[BATCH];
        rows_dot(&part, job->weights, values);
        for (int64_t i = 0; i < part.count; i++) {
            job->sums[first + i] += values[i];
        }
    }
}

mercer_status rows_apply(mercer_context *context, const selection *sources, const double *factors,
                         const selection *queries, double *sums) {
    if (sources->count == 0 || queries->count == 0) {
        return MERCER_OK;
    }
    RECYCLED_SCRATCH(context, scratch);
    double *weights = NULL;
    ALLOCATE(context, scratch, weights, sources->points->columns);
    rows_add(sources, factors, weights);
    return team_for_range(context, queries->count, matrix_piece(queries->points), apply_to_range,
                          &(application){queries, weights, sums});
}

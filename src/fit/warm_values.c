#include "fit/warm_values.h"

#include "base/ranks.h"

#include <string.h>

/* Scaling a coefficient to another C rounds it by about this share, which is no move. */
static const double ROUNDING = 1e-14;

mercer_status warm_values_reserve(mercer_context *context, pool *owner, int64_t count,
                                  warm_values *last) {
    *last = (warm_values){.count = count};
    ALLOCATE(context, owner, last->rows, count);
    ALLOCATE(context, owner, last->alpha, 2 * count);
    last->values = last->alpha + count;
    return MERCER_OK;
}

static double strength_of(const posed *task) {
    return isnan(task->job->base.chosen.C) ? 1 : task->job->base.chosen.C;
}

void warm_values_keep(const posed *task, warm_values *last) {
    memcpy(last->rows, task->rows, (size_t)last->count * sizeof *last->rows);
    memcpy(last->alpha, task->solution.alpha, (size_t)last->count * sizeof *last->alpha);
    memcpy(last->values, task->solution.values, (size_t)last->count * sizeof *last->values);
    last->C = strength_of(task);
    last->distance_moved = task->solution.distance_moved;
}

mercer_status warm_values_apply(mercer_context *context, const warm_values *last, posed *task) {
    RECYCLED_SCRATCH(context, scratch);
    dual_solution *solution = &task->solution;
    const bool halves = task->problem.points.count > task->count;
    const double growth = strength_of(task) / last->C;
    int64_t *rows = NULL;
    double *moves = NULL;
    ALLOCATE_RAW(context, scratch, rows, last->count);
    ALLOCATE_RAW(context, scratch, moves, last->count);
    int64_t moved = 0;
    for (int64_t k = 0, i = 0; k < last->count; k++) {
        double alpha = 0;
        if (i < task->count && task->rows[i] == last->rows[k]) {
            alpha = solution->alpha[i] + (halves ? solution->alpha[task->count + i] : 0);
            solution->values[i] = solution->values[halves ? task->count + i : i] =
                growth * last->values[k];
            i++;
        }
        rows[moved] = last->rows[k];
        moves[moved] = alpha - growth * last->alpha[k];
        moved += fabs(moves[moved]) > ROUNDING * fabs(alpha);
    }
    solution->values_known = true;
    solution->distance_moved =
        growth * growth * last->distance_moved + dot_product(moves, moves, moved);
    const selection sources = {task->problem.points.points, rows, moved, 0};
    return gram_apply(context, smo_operator(&task->problem), &sources, 1, moves,
                      &(gram_queries){.chosen = task->problem.points}, solution->values);
}

mercer_status warm_values_publish(mercer_context *context, int rank, warm_values *last) {
    TRY(ranks_broadcast(context, rank, last->rows, last->count * (int64_t)sizeof *last->rows));
    TRY(ranks_broadcast(context, rank, last->alpha,
                        2 * last->count * (int64_t)sizeof *last->alpha));
    TRY(ranks_broadcast(context, rank, &last->C, sizeof last->C));
    return ranks_broadcast(context, rank, &last->distance_moved, sizeof last->distance_moved);
}

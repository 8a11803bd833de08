/* Newton steps on a block's free variables.
 *
 * Where their kernel matrix is nearly singular, as under a linear or polynomial kernel at a large
 * C, SMO converges slowly along a flat valley. One solve finds the valley's direction. Each step
 * goes as far as the first bound, whose variable then leaves the system.
 *
 * In each group one variable, its anchor, takes up the others' moves, so the sums hold exactly. */
#include "linalg/linalg.h"
#include "solver/smo/block.h"

#include <string.h>

enum { MOST_FREE = 1500 };

typedef struct face {
    block *work;
    int count;
    int *places;
    int anchors[2]; /* or -1 */
    /* The Cholesky factor of the curvature plus `damping`. Damping shapes the steps alone: where
     * they end does not depend on it. */
    dense factor;
    double damping;
    double *gains, *step; /* by entry of `places` */
} face;

static bool is_free(const block *work, int place) {
    return work->variables[place] >= 0 && work->rows[place] &&
           work->rises[place] == work->falls[place];
}

static int span_of(const block *work, int place) {
    return place >= work->spans[0].end;
}

static double room(const block *work, int place, double direction) {
    return fabs(block_limit(work, place, direction) - work->alpha[place]);
}

int64_t block_newton_cost(const block *work) {
    double count = 0;
    for (int place = 0; place < work->places; place++) {
        count += is_free(work, place);
    }
    /* Both in cycles, roughly. */
    const double solving = count * (count * (count / 30 + 30) + work->places);
    const double iteration = work->places + 200;
    return count < 2 || count > MOST_FREE ? INT64_MAX : (int64_t)(solving / iteration + 8 * count);
}

/* An anchor is the variable farthest from its bounds. */
static void list_free(face *f) {
    const block *work = f->work;
    double most[2] = {0};
    for (int place = 0; work->slack < 0 && place < work->places; place++) {
        const double least =
            is_free(work, place) ? fmin(room(work, place, 1), room(work, place, -1)) : 0;
        if (least > most[span_of(work, place)]) {
            most[span_of(work, place)] = least;
            f->anchors[span_of(work, place)] = place;
        }
    }
    for (int place = 0; place < work->places; place++) {
        if (is_free(work, place) && place != f->anchors[span_of(work, place)]) {
            f->places[f->count++] = place;
        }
    }
}

static double gain_of(const block *work, int place) {
    return real_get(work->routines->single, work->gradient, place) + work->rises[place];
}

static void fill_system(face *f) {
    const block *work = f->work;
    const bool single = work->routines->single;
    for (int a = 0; a < f->count; a++) {
        const int i = f->places[a];
        const int p = f->anchors[span_of(work, i)];
        double *row = f->factor.values + a * f->factor.stride;
        for (int b = 0; b <= a; b++) {
            const int j = f->places[b];
            const int q = f->anchors[span_of(work, j)];
            row[b] = real_get(single, work->rows[i], j) - real_get(single, work->rows[i], q) -
                     real_get(single, work->rows[p], j) + real_get(single, work->rows[p], q);
        }
        row[a] += f->damping;
        f->gains[a] = gain_of(work, i) - gain_of(work, p);
    }
}

/* Takes a row and column out of the factored matrix, by rotating the later columns back into shape.
 */
static void remove_entry(face *f, int gone) {
    double *l = f->factor.values;
    const int64_t stride = f->factor.stride;
    double *cosines = f->step;
    double *sines = f->step + f->count;
    f->count--;
    for (int a = gone; a < f->count; a++) {
        double *row = memcpy(l + a * stride, l + (a + 1) * stride, (size_t)(a + 2) * sizeof *l);
        for (int b = gone; b < a; b++) {
            const double left = row[b];
            row[b] = cosines[b] * left + sines[b] * row[b + 1];
            row[b + 1] = cosines[b] * row[b + 1] - sines[b] * left;
        }
        const double length = hypot(row[a], row[a + 1]);
        cosines[a] = row[a] / length;
        sines[a] = row[a + 1] / length;
        row[a] = length;
        f->places[a] = f->places[a + 1];
        f->gains[a] = f->gains[a + 1];
    }
}

static void move(block *work, int place, double amount, bool arrives) {
    const bool stops = arrives || fabs(amount) >= room(work, place, amount);
    block_set_alpha(work, place,
                    stops ? block_limit(work, place, amount) : work->alpha[place] + amount);
}

/* Goes along `step` as far as it can. Returns the entry that met its bound, or -1 to stop. */
static int take_step(face *f) {
    block *work = f->work;
    double taken_up[2] = {0};
    double length = 1;
    int blocker = -1;
    for (int a = 0; a < f->count; a++) {
        const double reach = room(work, f->places[a], f->step[a]) / fabs(f->step[a]);
        blocker = reach < length ? a : blocker;
        length = fmin(reach, length);
        taken_up[span_of(work, f->places[a])] -= f->step[a];
    }
    for (int s = 0; s < 2 && work->slack < 0; s++) {
        const double reach =
            taken_up[s] != 0 ? room(work, f->anchors[s], taken_up[s]) / fabs(taken_up[s]) : 1;
        blocker = reach < length ? -1 : blocker;
        length = fmin(reach, length);
    }
    if (!isfinite(taken_up[0] + taken_up[1])) {
        return -1;
    }
    for (int a = 0; a < f->count; a++) {
        move(work, f->places[a], length * f->step[a], a == blocker);
        f->gains[a] -= length * (f->gains[a] - f->damping * f->step[a]);
    }
    for (int s = 0; s < 2 && work->slack < 0; s++) {
        if (taken_up[s] != 0) {
            move(work, f->anchors[s], length * taken_up[s], false);
        }
    }
    return blocker;
}

static mercer_status descend(mercer_context *context, face *f) {
    cholesky_outcome outcome = CHOLESKY_DONE;
    TRY(linalg_cholesky(context, f->factor, &outcome));
    while (outcome == CHOLESKY_DONE && f->count > 0) {
        const dense l = dense_part(f->factor, 0, 0, f->count, f->count);
        memcpy(f->step, f->gains, (size_t)f->count * sizeof *f->step);
        TRY(linalg_solve_cholesky(context, l, dense_of(f->step, 1, f->count)));
        const int blocker = take_step(f);
        if (blocker < 0) {
            break;
        }
        remove_entry(f, blocker);
    }
    return MERCER_OK;
}

mercer_status block_newton(block *work) {
    mercer_context *context = work->state->context;
    RECYCLED_SCRATCH(context, scratch);
    /* The slack variable anchors a problem that has no sum to keep. */
    face f = {.work = work, .anchors = {work->slack, work->slack}};
    ALLOCATE_RAW(context, scratch, f.places, work->admitted);
    list_free(&f);
    f.factor = dense_of(NULL, f.count, f.count);
    f.damping = 16 * sqrt(f.count) * work->flattest;
    ALLOCATE(context, scratch, f.factor.values, (int64_t)f.count * f.count);
    ALLOCATE_RAW(context, scratch, f.gains, f.count);
    ALLOCATE_RAW(context, scratch, f.step, 2 * (int64_t)f.count);
    const double *before = pool_copy(context, scratch, work->alpha, work->places, sizeof *before);
    REQUIRE_MEMORY(before);
    fill_system(&f);
    /* A context that is not the root leaves the progress bar alone. */
    mercer_context quiet = {.options = context->options, .root = context->root};
    quiet.options.threads = 1;
    TRY(context_join(context, &quiet, descend(&quiet, &f)));
    for (int place = 0; place < work->places; place++) {
        for (int s = 0; work->alpha[place] != before[place] && s < work->span_count; s++) {
            work->routines->smo_step(&work->spans[s], work->rows[place], work->zeros,
                                     work->alpha[place] - before[place]);
        }
    }
    return MERCER_OK;
}

/* Turns the points into a sketch's rows, and sums those. */
#include "base/random.h"
#include "solver/newton/sketch.h"

#include <math.h>

/* The points that are folded at once take at most about this much memory. */
static const double PIECE_BYTES = 4e6;

/* The rows on their way into the sum. */
typedef struct batch {
    mercer_context *context;
    bool single;
    sketch *estimate;
    const curvatures *curvature;
    random_stream stream;
    double rate; /* turns a leverage times its curvature into a share of a row */
    dense block, triangle;
    /* By point: where it stands, its row of the data, and its factor. */
    int64_t points, room;
    int64_t *positions, *rows;
    double *factors;
    /* By group: the sum of its factors. Those past the `folded` ones also have a first point. */
    int64_t groups, folded;
    double leads[SKETCH_BATCH];
    int64_t starts[SKETCH_BATCH + 1];
} batch;

static double share_of(const batch *part, int64_t i) {
    const leverages *window = &part->estimate->window;
    return window->values ? fmin(1, part->rate * window->values[i - window->first] *
                                        curvature_mean(part->curvature, i))
                          : 1;
}

/* The rate at which the window's shares, each at most 1, add up to about its part of the sketch. */
static void find_rate(batch *part) {
    enum { ROUNDS = 8 };
    const leverages *window = &part->estimate->window;
    part->rate = 1e-100;
    for (int round = 0; round < ROUNDS; round++) {
        double total = 0;
        for (int64_t i = 0; i < window->count; i++) {
            total += share_of(part, window->first + i);
        }
        part->rate *= total > 0 ? part->estimate->share * (double)window->count / total : 1;
    }
}

static selection batch_points(const batch *part) {
    return (selection){part->estimate->problem->rows.points.points, part->rows, part->points, 0};
}

static mercer_status add_block(mercer_context *context, batch *part, point_sample sample) {
    part->points = part->groups = part->folded = 0;
    TRY(linalg_solve_triangle(context, part->triangle, part->block));
    return hessian_add(context, &part->estimate->normal, part->curvature, part->block, sample);
}

static mercer_status add_sample(mercer_context *context, batch *part) {
    const selection chosen = batch_points(part);
    part->block.rows = chosen.count;
    TRY(design_block(context, part->estimate->columns, &chosen, part->block));
    return add_block(context, part, (point_sample){part->positions, part->factors, NULL});
}

static mercer_status sample_points(mercer_context *context, batch *part, int64_t first,
                                   int64_t end) {
    for (int64_t i = first; i < end; i++) {
        const double chance = share_of(part, i);
        part->positions[part->points] = i;
        part->rows[part->points] = selected_row(&part->estimate->problem->rows.points, i);
        part->factors[part->points] = 1 / chance;
        part->points += random_uniform(&part->stream) < chance;
        if (part->points == SKETCH_BATCH || (part->points > 0 && i == end - 1)) {
            if (context_expired(context)) {
                break;
            }
            TRY(add_sample(context, part));
        }
    }
    return MERCER_OK;
}

static mercer_status fold_groups(mercer_context *context, batch *part) {
    const selection chosen = batch_points(part);
    const gram_coefficients groups = {part->groups - part->folded, part->factors, part->starts,
                                      part->positions};
    TRY(design_fold(
        context, part->estimate->columns, &chosen, &groups,
        dense_part(part->block, part->folded, 0, groups.functions, part->block.columns)));
    part->folded = part->block.rows = part->groups;
    part->points = 0;
    return MERCER_OK;
}

/* A group closes before its shares would pass 1, so a point that matters most has a row to itself.
 * Returns the point after it. */
static int64_t take_group(batch *part, int64_t i, int64_t end) {
    double lead = 0;
    double filled = share_of(part, i);
    do {
        const double root = sqrt(curvature_mean(part->curvature, i));
        part->positions[part->points] = part->points;
        part->rows[part->points] = selected_row(&part->estimate->problem->rows.points, i);
        lead += part->factors[part->points++] = random_uniform(&part->stream) < 0.5 ? root : -root;
        i++;
        filled += i < end ? share_of(part, i) : INFINITY;
    } while (filled <= 1 && part->points < part->room);
    part->leads[part->groups++] = lead;
    part->starts[part->groups - part->folded] = part->points;
    return i;
}

static mercer_status group_points(mercer_context *context, batch *part, int64_t first,
                                  int64_t end) {
    for (int64_t i = first; i < end;) {
        i = take_group(part, i, end);
        const bool full =
            part->groups == SKETCH_BATCH || i == part->estimate->problem->rows.points.count;
        TRY(full || part->points == part->room ? fold_groups(context, part) : MERCER_OK);
        if (full && context_expired(context)) {
            break;
        }
        TRY(full ? add_block(context, part, (point_sample){.leads = part->leads}) : MERCER_OK);
    }
    return MERCER_OK;
}

static mercer_status open_batch(mercer_context *context, pool *scratch, bool single, batch *part) {
    const design *columns = part->estimate->columns;
    const int64_t n = part->estimate->problem->rows.points.count;
    const int64_t m = columns->width;
    const double piece = fmin(PIECE_BYTES, (double)context->options.memory / 32);
    const double a_point = 48 + 8 * gram_describe(part->estimate->problem->rows.gram).summands;
    part->room = MIN(n, MAX(SKETCH_BATCH, (int64_t)(piece / a_point)));
    ALLOCATE_RAW(context, scratch, part->positions, part->room);
    ALLOCATE_RAW(context, scratch, part->rows, part->room);
    ALLOCATE_RAW(context, scratch, part->factors, part->room);
    TRY(dense_allocate(context, scratch, MIN(SKETCH_BATCH, n), m, single, &part->block));
    part->triangle = columns->triangle;
    if (single) {
        TRY(dense_allocate(context, scratch, m, m, true, &part->triangle));
        dense_copy(columns->triangle, part->triangle);
    }
    return MERCER_OK;
}

static mercer_status sum_points(void *argument) {
    batch *part = argument;
    mercer_context *context = part->context;
    sketch *estimate = part->estimate;
    const bool single = part->single;
    SCRATCH(scratch);
    TRY(open_batch(context, scratch, single, part));
    const int64_t n = estimate->problem->rows.points.count;
    const int64_t room = estimate->window.room;
    const bool folds = estimate->share < 1 && estimate->normal.blocks == 1;
    for (int64_t first = 0; first < n && !context_expired(context); first += SKETCH_WINDOW) {
        if (estimate->share < 1 && first % room == 0) {
            TRY(leverages_move(context, estimate->columns, single, first, MIN(room, n - first),
                               &estimate->window));
            find_rate(part);
        }
        TRY((folds ? group_points : sample_points)(context, part, first,
                                                   MIN(first + SKETCH_WINDOW, n)));
    }
    return MERCER_OK;
}

mercer_status sketch_sum(mercer_context *context, sketch *estimate, const curvatures *curvature,
                         bool single) {
    SCRATCH(scratch);
    batch *part = NULL;
    ALLOCATE(context, scratch, part, 1);
    *part = (batch){context, single, estimate, curvature, .stream = {estimate->seed}};
    hessian_clear(&estimate->normal);
    const int64_t order = hessian_triangle(&estimate->normal).rows;
    return gram_reduce(context, estimate->problem->rows.gram,
                       &(gram_reduction){{sum_points, part},
                                         .sums = estimate->normal.sum,
                                         .count = order * order});
}

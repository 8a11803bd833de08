/* Shapley values in closed form.
 *
 * Take a support vector, and a kernel that is a product over the columns, with the factor a_j at
 * the row and b_j at a background row. Column j's share of their difference is
 *
 *     (a_j - b_j) times the integral over [0, 1] of the product over l != j of (b_l + t (a_l -
 * b_l))
 *
 * (Owen, 1972), which a Gauss-Legendre rule gives exactly. A linear term is a sum over the columns,
 * so each has just its own part. */
#include "base/tasks.h"
#include "data/row_products.h"
#include "study/explain/explanation.h"
#include "study/explain/quadrature.h"

#include <string.h>

/* Support vectors lie across the lanes of a panel. The panels are cut into slices with sums of
 * their own, so that the order of additions does not depend on the threads. */
enum { LANES = PANEL_BYTES / sizeof(double), MOST_SLICES = 64 };

struct closed_form {
    const game *rules;
    const kernel_products *products;
    const quadrature *quadratures;
    matrix support, background; /* lifted */
    dense coefficients;         /* a row for each function, padded with zeros to whole panels */
    dense weights;              /* likewise, on the lifted features */
    double *centre;             /* the lifted background's mean */
};

mercer_status closed_form_open(mercer_context *context, pool *owner, const game *rules,
                               const kernel_products *products, closed_form **result) {
    const mercer_model *model = rules->model;
    const gram_coefficients *all = &model->coefficients;
    const int64_t width = model->kernel.lifted;
    ALLOCATE(context, owner, *result, 1);
    closed_form *self = *result;
    *self = (closed_form){.rules = rules, .products = products};
    TRY(quadratures_make(context, owner, (rules->columns + 1) / 2, &self->quadratures));
    TRY(kernel_lift(context, owner, &model->kernel, &rules->background, &self->background));
    ALLOCATE(context, owner, self->centre, width);
    const double share = 1 / (double)self->background.rows;
    for (int64_t b = 0; b < self->background.rows; b++) {
        rows_add(&(selection){&self->background, NULL, 1, b}, &share, self->centre);
    }
    if (model->feature_weights && product_is_linear(products->items)) {
        self->weights = dense_of(model->feature_weights, all->functions, width);
        return MERCER_OK;
    }
    TRY(kernel_lift(context, owner, &model->kernel, &model->support, &self->support));
    TRY(dense_zeros(context, owner, all->functions, round_up(self->support.rows, LANES),
                    &self->coefficients));
    TRY(dense_zeros(context, owner, all->functions, width, &self->weights));
    for (int64_t f = 0; f < all->functions; f++) {
        const int64_t first = all->offsets[f];
        const selection own = {&self->support, all->sources + first, all->offsets[f + 1] - first,
                               0};
        rows_add(&own, all->values + first, self->weights.values + f * width);
        for (int64_t i = 0; i < own.count; i++) {
            dense_set(self->coefficients, f, own.rows[i], all->values[first + i]);
        }
    }
    return MERCER_OK;
}

/* One product's shares, for a batch of rows. */
typedef struct sharing {
    const closed_form *form;
    const kernel_product *product;
    const game_rows *rows;
    const matrix *lifted;
    int64_t slices;
    double *sums; /* for each slice, as many as the rows' values */
} sharing;

/* Tables with a panel row for each column or lifted feature, and the game of two such tables. */
typedef struct workspace {
    double *point, *panel, *measures;
    double *present; /* a table for each of the rows */
    double *absent;
    const void **sides[2];
    int64_t *players;
    double *shares, *room;
} workspace;

static void add_measure(kernel_measure measure, double x, const double *restrict z,
                        double *restrict sums) {
    for (int lane = 0; measure == MEASURES_SQUARES && lane < LANES; lane++) {
        sums[lane] += (x - z[lane]) * (x - z[lane]);
    }
    for (int lane = 0; measure == MEASURES_MAGNITUDES && lane < LANES; lane++) {
        sums[lane] += fabs(x - z[lane]);
    }
    for (int lane = 0; measure == MEASURES_CHI2 && lane < LANES; lane++) {
        sums[lane] += (x - z[lane]) * (x - z[lane]) / MAX(x + z[lane], DBL_MIN);
    }
}

/* Each column's factor of the product, between a lifted point and the panel. */
static void find_factors(const sharing *job, const workspace *space, const matrix *points,
                         int64_t row, double *factors) {
    const game *rules = job->form->rules;
    const tile_routines *routines = tile_routines_chosen(false);
    matrix_expand_row(points, row, space->point);
    for (int i = 0; i < job->product->count; i++) {
        const kernel_term *term = job->product->terms[i];
        double *measures = i == 0 ? factors : space->measures;
        memset(measures, 0, (size_t)rules->columns * PANEL_BYTES);
        for (int64_t feature = 0, j = 0; feature < rules->starts[rules->columns]; feature++) {
            while (feature >= rules->starts[j + 1]) {
                j++;
            }
            const int64_t first = term_lifted_feature(&rules->model->kernel, term, feature);
            for (int64_t at = first; first >= 0 && at <= first + !!term->curve->embed; at++) {
                add_measure(term->curve->measure, space->point[at], space->panel + at * LANES,
                            measures + j * LANES);
            }
        }
        const tile values = {measures, (int)rules->columns, LANES};
        term->curve->shape(term, &(kernel_tile){routines, values, .unit = 1});
        if (i > 0) {
            routines->combine(true, factors, measures, &(tile){factors, values.height, LANES});
        }
    }
}

/* A column with the same factors on both sides has no share, and only multiplies the stakes. */
static void play(const sharing *job, const workspace *space, const tile_routines *routines,
                 int64_t row, int64_t first, double *sums) {
    const closed_form *form = job->form;
    const int64_t columns = form->rules->columns;
    const double *present = space->present + row * columns * LANES;
    double stakes[LANES];
    memcpy(stakes,
           form->coefficients.values +
               dense_place(form->coefficients, job->rows->outputs[row], first),
           sizeof stakes);
    int64_t count = 0;
    for (int64_t j = 0; j < columns; j++) {
        const double *own = present + j * LANES;
        if (memcmp((const void *)own, (const void *)(space->absent + j * LANES), PANEL_BYTES) !=
            0) {
            space->sides[0][count] = own;
            space->sides[1][count] = space->absent + j * LANES;
            space->shares[count] = 0;
            space->players[count++] = j;
            continue;
        }
        for (int lane = 0; lane < LANES; lane++) {
            stakes[lane] *= own[lane];
        }
    }
    const quadrature rule = form->quadratures[(count + 1) / 2];
    routines->share_game(&(tile_game){space->sides[0], space->sides[1], count, stakes, rule.nodes,
                                      rule.weights, rule.count, space->room},
                         space->shares);
    for (int64_t p = 0; p < count; p++) {
        sums[row * columns + space->players[p]] += space->shares[p];
    }
}

static mercer_status share_panel(mercer_context *context, const sharing *job,
                                 const workspace *space, int64_t first, double *sums) {
    const closed_form *form = job->form;
    const tile_routines *routines = tile_routines_chosen(false);
    for (int lane = 0; lane < LANES; lane++) {
        matrix_expand_row(&form->support, MIN(first + lane, form->support.rows - 1), space->point);
        for (int64_t at = 0; at < form->support.columns; at++) {
            space->panel[at * LANES + lane] = space->point[at];
        }
    }
    for (int64_t row = 0; row < job->lifted->rows; row++) {
        find_factors(job, space, job->lifted, row,
                     space->present + row * form->rules->columns * LANES);
    }
    for (int64_t b = 0; b < form->background.rows; b++) {
        find_factors(job, space, &form->background, b, space->absent);
        for (int64_t row = 0; row < job->lifted->rows; row++) {
            play(job, space, routines, row, first, sums);
        }
        TRY(context_poll(context));
    }
    return MERCER_OK;
}

static mercer_status share_slice(mercer_context *context, void *shared, int64_t slice) {
    RECYCLED_SCRATCH(context, scratch);
    const sharing *job = shared;
    const int64_t columns = job->form->rules->columns;
    const int64_t table = columns * LANES;
    workspace space;
    ALLOCATE_RAW(context, scratch, space.point, job->lifted->columns);
    ALLOCATE_RAW(context, scratch, space.panel, job->lifted->columns * LANES);
    ALLOCATE_RAW(context, scratch, space.measures, table);
    ALLOCATE_RAW(context, scratch, space.present, job->lifted->rows * table);
    ALLOCATE_RAW(context, scratch, space.absent, table);
    ALLOCATE_RAW(context, scratch, space.sides[0], columns);
    ALLOCATE_RAW(context, scratch, space.sides[1], columns);
    ALLOCATE_RAW(context, scratch, space.players, columns);
    ALLOCATE_RAW(context, scratch, space.shares, columns);
    ALLOCATE_RAW(context, scratch, space.room, GAME_TABLES * table);
    for (int64_t first = slice * LANES; first < job->form->support.rows;
         first += job->slices * LANES) {
        TRY(share_panel(context, job, &space, first,
                        job->sums + slice * job->lifted->rows * columns));
    }
    return MERCER_OK;
}

static mercer_status share_product(mercer_context *context, sharing job) {
    SCRATCH(scratch);
    const int64_t count = job.lifted->rows * job.form->rules->columns;
    const double factor = job.product->factor / (double)job.form->background.rows;
    job.slices = MIN(job.form->coefficients.columns / LANES, MOST_SLICES);
    ALLOCATE(context, scratch, job.sums, job.slices * count);
    TRY(tasks_run(context, job.slices, NULL, share_slice, &job));
    for (int64_t at = 0; at < job.slices * count; at++) {
        job.rows->values[at % count] += factor * job.sums[at];
    }
    return MERCER_OK;
}

static mercer_status share_linear(mercer_context *context, sharing job) {
    SCRATCH(scratch);
    const closed_form *form = job.form;
    const game *rules = form->rules;
    double *point = NULL;
    ALLOCATE_RAW(context, scratch, point, job.lifted->columns);
    for (int64_t row = 0; row < job.lifted->rows; row++) {
        matrix_expand_row(job.lifted, row, point);
        for (int64_t j = 0; j < rules->columns; j++) {
            for (int64_t feature = rules->starts[j]; feature < rules->starts[j + 1]; feature++) {
                const int64_t at =
                    term_lifted_feature(&rules->model->kernel, job.product->terms[0], feature);
                job.rows->values[row * rules->columns + j] +=
                    at < 0 ? 0
                           : job.product->factor * (point[at] - form->centre[at]) *
                                 dense_get(form->weights, job.rows->outputs[row], at);
            }
        }
    }
    return MERCER_OK;
}

mercer_status closed_form_explain(mercer_context *context, const closed_form *self,
                                  const game_rows *rows) {
    SCRATCH(scratch);
    matrix lifted;
    TRY(kernel_lift(context, scratch, &self->rules->model->kernel, &rows->points, &lifted));
    for (int i = 0; i < self->products->count; i++) {
        const sharing job = {self, &self->products->items[i], rows, .lifted = &lifted};
        TRY(product_is_linear(job.product) ? share_linear(context, job)
            : job.product->count > 0       ? share_product(context, job)
                                           : MERCER_OK);
    }
    return MERCER_OK;
}

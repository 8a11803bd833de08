/* Functions as weights on the columns of a design matrix Z, so that the Hessian is Z'HZ + penalty.
 * A gradient's size is its norm in the kernel's space. */
#include "base/random.h"
#include "solver/newton/map_preconditioner.h"
#include "solver/newton/newton.h"
#include "solver/newton/sketch.h"

#include <math.h>
#include <string.h>

/* A map's coefficients come from the slopes, which magnifies the gradient by up to the Hessian's
 * condition number. So it aims at a share of the tolerance. Predictions use the weights, so a
 * tolerance that asks for few digits does with a larger share. */
static double map_aim(const smooth_problem *problem, double trace) {
    const double tolerance = problem->rows.tolerance;
    const double share = smooth_least_penalty(problem) / (problem->typical_curvature * trace);
    return tolerance * (tolerance > 1e-6 ? 0.2 : fmin(fmax(share, 1e-5), 1e-3));
}

typedef struct weight_form {
    newton_form form;
    design columns;
    sketch estimate;            /* on centres */
    map_preconditioner factors; /* or on a map */
    double reach; /* the features' root mean square norm, which gives the intercept their units */
} weight_form;

static bool is_map(const weight_form *self) {
    return !self->columns.triangle.values;
}

static int64_t lead_of(const weight_form *self) {
    return self->form.problem->rows.intercept;
}

static dense by_function(const weight_form *self, const double *vector) {
    return dense_of(vector, self->form.problem->functions, lead_of(self) + self->columns.width);
}

static dense weights_of(const weight_form *self, const double *vector) {
    const dense all = by_function(self, vector);
    return dense_part(all, 0, lead_of(self), all.rows, self->columns.width);
}

static void add_penalty(const weight_form *self, const double *vector, double *result) {
    const dense from = weights_of(self, vector);
    const dense to = weights_of(self, result);
    for (int64_t f = 0; f < from.rows; f++) {
        for (int64_t j = 0; j < from.columns; j++) {
            to.values[f * to.stride + j] +=
                self->form.problem->rows.penalty * dense_get(from, f, j);
        }
    }
}

static double squared_weights(const weight_form *self, const double *vector, int64_t f) {
    const dense weights = weights_of(self, vector);
    const double *row = weights.values + f * weights.stride;
    return dot_product(row, row, weights.columns);
}

static mercer_status measure(mercer_context *context, void *shared, double *residual,
                             double *sizes) {
    (void)context;
    const weight_form *self = shared;
    const dense all = by_function(self, residual);
    const int64_t blocks = smooth_blocks(self->form.problem);
    for (int64_t s = 0; s < smooth_systems(self->form.problem); s++) {
        double squares = 0;
        for (int64_t f = s * blocks; f < (s + 1) * blocks; f++) {
            squares += squared_weights(self, residual, f) +
                       (lead_of(self) ? pow(self->reach * dense_get(all, f, 0), 2) : 0);
        }
        sizes[s] = sqrt(squares);
    }
    return MERCER_OK;
}

typedef struct visit {
    const smooth_problem *problem;
    dense values;
} visit;

/* It tallies each function's squared errors, or else the whole loss. */
static void find_slopes(const void *shared, int64_t first, dense values, double *squared_errors) {
    const visit *whole = shared;
    if (whole->values.values) {
        dense_copy(values, dense_part(whole->values, 0, first, values.rows, values.columns));
    }
    const double loss = smooth_slopes(whole->problem, first, values);
    if (!whole->problem->loss->quadratic) {
        *squared_errors += loss;
        return;
    }
    for (int64_t f = 0; f < values.rows; f++) {
        for (int64_t i = 0; i < values.columns; i++) {
            const double slope = dense_get(values, f, i);
            squared_errors[f] += slope * (slope / ridge_weight(&whole->problem->rows, first + i));
        }
    }
}

/* The first point is zero. Its values are exact in any precision, and its gradient serves only a
 * rough step, unless the tolerance is so loose that the fit may end there. */
static mercer_status evaluate(mercer_context *context, newton_form *form, newton_point *point) {
    weight_form *self = (weight_form *)form;
    const bool single = form->step_error > 0 && form->aim < 0.5 && !form->started;
    const design_visitor visitor = {find_slopes, &(visit){form->problem, point->values},
                                    point->squared_errors};
    TRY(design_sweep(context, &self->columns, single, by_function(self, point->unknowns), visitor,
                     by_function(self, point->gradient)));
    add_penalty(self, point->unknowns, point->gradient);
    for (int64_t f = 0; f < form->problem->functions; f++) {
        point->squared_norms[f] = squared_weights(self, point->unknowns, f);
    }
    point->loss = point->squared_errors[0];
    return measure(context, self, point->gradient, point->sizes);
}

static void apply_curvature(const void *shared, int64_t first, dense values, double *tallies) {
    (void)tallies;
    curvature_apply(shared, first, values);
}

static mercer_status multiply(mercer_context *context, void *shared, const double *vector,
                              double *product) {
    const weight_form *self = shared;
    TRY(design_sweep(context, &self->columns, self->form.step_error > 0, by_function(self, vector),
                     (design_visitor){apply_curvature, &self->form.curvature, NULL},
                     by_function(self, product)));
    add_penalty(self, vector, product);
    return MERCER_OK;
}

static mercer_status precondition(mercer_context *context, void *shared, const double *residual,
                                  double *result) {
    weight_form *self = shared;
    const dense parameters = by_function(self, result);
    dense_copy(by_function(self, residual), parameters);
    return is_map(self) ? map_precondition(context, &self->factors, parameters)
                        : hessian_solve(context, &self->estimate.normal, parameters);
}

static mercer_status factor_sketch(mercer_context *context, weight_form *self) {
    const newton_form *form = &self->form;
    hessian *normal = &self->estimate.normal;
    const double penalty = form->problem->rows.penalty;
    if (!form->problem->loss->quadratic || normal->penalty == 0) {
        TRY(sketch_sum(context, &self->estimate, &form->curvature, form->step_error > 0));
    }
    return normal->penalty == penalty ? MERCER_OK : hessian_factor(context, normal, penalty);
}

static mercer_status find_step(mercer_context *context, newton_form *form,
                               const newton_point *point, cg_goal *goal, double *step) {
    weight_form *self = (weight_form *)form;
    self->factors.summed &= form->problem->loss->quadratic;
    TRY(is_map(self) ? MERCER_OK : factor_sketch(context, self));
    const int64_t count = smooth_systems(form->problem);
    const cg_systems systems = {count,  form->unknown_count / count, self, multiply, precondition,
                                measure};
    SCRATCH(scratch);
    double *residual =
        pool_copy(context, scratch, point->gradient, form->unknown_count, sizeof *residual);
    REQUIRE_MEMORY(residual);
    return cg_solve(context, &systems, goal, residual, step);
}

static mercer_status switch_to_float64(mercer_context *context, newton_form *form) {
    (void)context;
    form->step_error = 0;
    ((weight_form *)form)->estimate.normal.penalty = 0;
    return MERCER_OK;
}

/* Centres have the coefficients inverse(L') w. A map keeps its weights, and at the optimum each
 * point's coefficient is -slope / penalty. */
static mercer_status deliver(mercer_context *context, pool *owner, const newton_form *form,
                             const newton_point *point, ridge_solution *solution) {
    const weight_form *self = (const weight_form *)form;
    const dense weights = weights_of(self, point->unknowns);
    for (int64_t f = 0; lead_of(self) && f < weights.rows; f++) {
        solution->intercepts[f] = point->unknowns[f * weights.stride];
    }
    if (!is_map(self)) {
        const dense alpha = dense_of(solution->alpha, weights.rows, weights.columns);
        dense_copy(weights, alpha);
        return linalg_solve_triangle(context, dense_transpose(self->columns.triangle), alpha);
    }
    const dense alpha = dense_of(solution->alpha, weights.rows, point->values.columns);
    dense_copy(point->values, alpha);
    (void)smooth_slopes(form->problem, 0, alpha);
    for (int64_t at = 0; at < alpha.rows * alpha.columns; at++) {
        alpha.values[at] /= -form->problem->rows.penalty;
    }
    ALLOCATE_RAW(context, owner, solution->feature_weights, weights.rows * weights.columns);
    dense_copy(weights, dense_of(solution->feature_weights, weights.rows, weights.columns));
    return MERCER_OK;
}

/* Whitening magnifies the errors in kernel values as it does any noise. Summed over the points, the
 * errors in the features must stay well below the root of the penalty. */
static mercer_status find_step_error(mercer_context *context, pool *owner, weight_form *self,
                                     double total_weight) {
    const smooth_problem *problem = self->form.problem;
    const int64_t m = self->columns.width;
    double *noise = NULL;
    ALLOCATE_RAW(context, owner, noise, m);
    random_stream stream = {context->options.seed};
    for (int64_t j = 0; j < m; j++) {
        noise[j] = random_normal(&stream);
    }
    TRY(linalg_solve_triangle(context, self->columns.triangle, dense_of(noise, 1, m)));
    const double summed =
        total_weight * problem->typical_curvature * dot_product(noise, noise, m) / (double)m;
    const double step_error =
        0.1 * smooth_single_rounding(problem) * sqrt(summed / smooth_least_penalty(problem));
    self->form.step_error =
        choose_single(problem->way.kind, ON_CENTRES, step_error) ? fmax(step_error, 1e-5) : 0;
    return MERCER_OK;
}

mercer_status weight_form_open(mercer_context *context, pool *owner, const smooth_problem *problem,
                               const design *columns, newton_form **form) {
    const double total_weight = ridge_total_weight(&problem->rows);
    double trace = 0;
    TRY(smooth_trace(context, problem, &trace));
    weight_form *self = NULL;
    ALLOCATE(context, owner, self, 1);
    self->columns = *columns;
    self->reach = trace > 0 ? sqrt(trace / total_weight) : 1;
    self->form = (newton_form){
        .problem = problem,
        .unknown_count = problem->functions * (columns->width + problem->rows.intercept),
        .aim = columns->triangle.values ? problem->rows.tolerance : map_aim(problem, trace),
        .least_scale = LEAST_SHARE * sqrt(trace),
        .sums_errors = columns->triangle.values && problem->loss->quadratic,
        .evaluate = evaluate,
        .find_step = find_step,
        .switch_to_float64 = switch_to_float64,
        .deliver = deliver};
    *form = &self->form;
    if (is_map(self)) {
        map_preconditioner_open(context, owner, problem, &self->columns, &self->form.curvature,
                                &self->factors);
        return newton_open(context, owner, &self->form);
    }
    TRY(find_step_error(context, owner, self, total_weight));
    TRY(sketch_open(context, owner, problem, &self->columns, self->form.step_error > 0,
                    &self->estimate));
    self->form.path = self->estimate.share < 1 ? PATH_SKETCHED : 0;
    return newton_open(context, owner, &self->form);
}

#include "solver/newton/coefficient_form.h"

#include <float.h>
#include <math.h>
#include <string.h>

static dense by_function(const coefficient_form *self, const double *vector) {
    return dense_of(vector, self->work.rows, self->work.columns);
}

/* Each system's sqrt(sum g^2 / w), which under the squared loss is the weighted residual. */
static void find_sizes(const coefficient_form *self, dense gradient, double *sizes) {
    const smooth_problem *problem = self->form.problem;
    const int64_t blocks = smooth_blocks(problem);
    for (int64_t s = 0; s < smooth_systems(problem); s++) {
        double squares = 0;
        for (int64_t f = s * blocks; f < (s + 1) * blocks; f++) {
            for (int64_t i = 0; i < gradient.columns; i++) {
                squares += pow(dense_get(gradient, f, i), 2) / problem->rows.weights[i];
            }
        }
        sizes[s] = sqrt(squares);
    }
}

static mercer_status evaluate(mercer_context *context, newton_form *form, newton_point *point) {
    const coefficient_form *self = (coefficient_form *)form;
    const ridge_problem *rows = &form->problem->rows;
    const dense a = by_function(self, point->unknowns);
    const dense gradient = by_function(self, point->gradient);
    const int64_t n = a.columns;
    const int64_t size = a.rows * n;

    int64_t zeros = 0;
    for (; zeros < size && a.values[zeros] == 0; zeros++) {
        point->values.values[zeros] = 0;
    }
    TRY(zeros == size ? MERCER_OK
                      : gram_multiply(context, form->step_error > 0 ? rows->gram : self->gram,
                                      &rows->points, a, point->values));
    for (int64_t f = 0; f < a.rows; f++) {
        double *values = point->values.values + f * n;
        point->squared_norms[f] = dot_product(a.values + f * n, values, n);
        for (int64_t i = 0; i < n; i++) {
            gradient.values[f * n + i] = values[i] += point->unknowns[size + f];
        }
    }
    point->loss = smooth_slopes(form->problem, 0, gradient);
    for (int64_t at = 0; at < size; at++) {
        gradient.values[at] += rows->penalty * a.values[at];
    }
    find_sizes(self, gradient, point->sizes);
    return MERCER_OK;
}

/* Adds scale * vector / H to `result`. */
static void add_quotient(const coefficient_form *self, double scale, const double *vector,
                         double *result) {
    for (int64_t f = 0, at = 0; f < self->work.rows; f++) {
        for (int64_t i = 0; i < self->work.columns; i++, at++) {
            result[at] += scale * vector[at] / curvature_diagonal(&self->form.curvature, f, i);
        }
    }
}

static mercer_status multiply(mercer_context *context, void *shared, const double *vector,
                              double *product) {
    const coefficient_form *self = shared;
    TRY(gram_multiply(context, self->gram, &self->form.problem->rows.points,
                      by_function(self, vector), by_function(self, product)));
    add_quotient(self, self->form.problem->rows.penalty, vector, product);
    return MERCER_OK;
}

/* The weighted least-squares fit of v on the Hessian's features, given H v. It leaves the fit's
 * values in `work`, and its parameters at the start of `parameters`. */
static mercer_status regress(mercer_context *context, const coefficient_form *self,
                             const hessian *normal, dense weighted) {
    const dense features = dense_part(pivoted_features(&self->factor), 0, 0, weighted.columns,
                                      normal->order - normal->intercept);
    const dense parameters = dense_of(self->parameters.values, weighted.rows, normal->order);
    memset(parameters.values, 0, (size_t)(parameters.rows * parameters.columns) * sizeof(double));
    TRY(affine_sums(context, features, weighted, parameters));
    TRY(hessian_solve(context, normal, parameters));
    return affine_values(context, features, parameters, self->work);
}

/* Woodbury's identity: up to a factor, the inverse is H times the residual of that fit. Fitting the
 * intercepts alone once more makes the coefficients sum to 0 in full precision. */
static mercer_status precondition(mercer_context *context, void *shared, const double *residual,
                                  double *result) {
    const coefficient_form *self = shared;
    const dense weighted = by_function(self, result);
    dense_copy(by_function(self, residual), weighted);
    curvature_apply(&self->form.curvature, 0, weighted);
    const hessian *const fits[] = {&self->inner, &self->constants};
    for (int k = 0; k < 1 + self->constants.intercept; k++) {
        TRY(regress(context, self, fits[k], weighted));
        curvature_apply(&self->form.curvature, 0, self->work);
        for (int64_t at = 0; at < weighted.rows * weighted.columns; at++) {
            result[at] -= self->work.values[at];
        }
        curvature_balance(&self->form.curvature, weighted);
    }
    return MERCER_OK;
}

static void weigh(const coefficient_form *self, const double *residual) {
    dense_copy(by_function(self, residual), self->work);
    curvature_apply(&self->form.curvature, 0, self->work);
}

/* The intercepts take up each residual's constant part. */
static mercer_status measure(mercer_context *context, void *shared, double *residual,
                             double *sizes) {
    const coefficient_form *self = shared;
    if (self->constants.intercept) {
        weigh(self, residual);
        TRY(regress(context, self, &self->constants, self->work));
        for (int64_t at = 0; at < self->work.rows * self->work.columns; at++) {
            residual[at] -= self->work.values[at];
        }
        for (int64_t f = 0; f < self->work.rows; f++) {
            self->intercept_step[f] += self->parameters.values[f];
        }
    }
    weigh(self, residual);
    find_sizes(self, self->work, sizes);
    return MERCER_OK;
}

static mercer_status refresh(mercer_context *context, coefficient_form *self, hessian *normal) {
    const smooth_problem *problem = self->form.problem;
    /* Woodbury's subtraction cancels below this penalty. */
    const double least = (self->factor.room.single ? FLT_EPSILON : 8 * DBL_EPSILON) * self->trace;
    if (!problem->loss->quadratic || normal->penalty == 0) {
        hessian_clear(normal);
        const dense features = dense_part(pivoted_features(&self->factor), 0, 0, self->work.columns,
                                          normal->order - normal->intercept);
        TRY(hessian_add(context, normal, &self->form.curvature, features, (point_sample){0}));
    }
    const double penalty = fmax(problem->rows.penalty, least);
    return normal->penalty == penalty ? MERCER_OK : hessian_factor(context, normal, penalty);
}

static mercer_status find_step(mercer_context *context, newton_form *form,
                               const newton_point *point, cg_goal *goal, double *step) {
    coefficient_form *self = (coefficient_form *)form;
    const int64_t size = self->work.rows * self->work.columns;
    const int64_t count = smooth_systems(form->problem);
    const cg_systems systems = {count, size / count, self, multiply, precondition, measure};
    TRY(refresh(context, self, &self->inner));
    TRY(refresh(context, self, &self->constants));
    if (context_expired(context)) {
        return MERCER_OK;
    }
    SCRATCH(scratch);
    double *residual = NULL;
    ALLOCATE(context, scratch, residual, size);
    add_quotient(self, 1, point->gradient, residual);
    self->intercept_step = step + size;
    return cg_solve(context, &systems, goal, residual, step);
}

static mercer_status switch_to_float64(mercer_context *context, newton_form *form) {
    coefficient_form *self = (coefficient_form *)form;
    TRY(preconditioner_to_float64(context, self));
    self->inner.order = self->factor.rank + self->inner.intercept;
    self->inner.penalty = 0;
    return MERCER_OK;
}

static mercer_status deliver(mercer_context *context, pool *owner, const newton_form *form,
                             const newton_point *point, ridge_solution *solution) {
    (void)context;
    (void)owner;
    const int64_t functions = form->problem->functions;
    const int64_t size = functions * form->problem->rows.points.count;
    memcpy(solution->alpha, point->unknowns, (size_t)size * sizeof(double));
    memcpy(solution->intercepts, point->unknowns + size, (size_t)functions * sizeof(double));
    return MERCER_OK;
}

mercer_status coefficient_form_open(mercer_context *context, pool *owner,
                                    const smooth_problem *problem, newton_form **form) {
    const int64_t functions = problem->functions;
    const int64_t n = problem->rows.points.count;
    const bool intercept = problem->rows.intercept;
    coefficient_form *self = NULL;
    ALLOCATE(context, owner, self, 1);
    self->form = (newton_form){.problem = problem,
                               .unknown_count = checked_product(functions, n + 1),
                               .least_scale = problem->offset != 0 ? LEAST_SHARE : 0,
                               .aim = problem->rows.tolerance,
                               .evaluate = evaluate,
                               .find_step = find_step,
                               .switch_to_float64 = switch_to_float64,
                               .deliver = deliver};
    bool worthwhile = false;
    TRY(preconditioner_open(context, owner, self, &worthwhile));
    *form = worthwhile ? &self->form : NULL;
    if (!worthwhile) {
        return MERCER_OK;
    }
    const int64_t rank = self->factor.rank;
    TRY(hessian_open(context, owner, smooth_blocks(problem), rank, intercept, &self->inner));
    TRY(hessian_open(context, owner, smooth_blocks(problem), 0, intercept, &self->constants));
    TRY(dense_allocate(context, owner, functions, n, false, &self->work));
    TRY(dense_allocate(context, owner, functions, rank + 1, false, &self->parameters));
    return newton_open(context, owner, &self->form);
}

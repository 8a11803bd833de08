/* How much to spend on the exact form's preconditioner. */
#include "solver/cost.h"
#include "solver/newton/coefficient_form.h"

#include <float.h>

/* Beyond this order, factorising the inner matrix costs more than any rank saves. */
enum { LARGEST_INNER = 12000, LEAST_USEFUL_RANK = 32 };
/* The usual number of Newton steps unless the loss is quadratic, each with a new inner matrix. */
enum { NEWTON_STEPS = 9 };
/* The residual's top eigenvalue, as a multiple of the factor's level. */
static const double TOP_OVER_LEVEL = 1.5;
/* The rank grows while this much more of it would repay, if eigenvalues fell as its inverse cube.
 */
static const double LOOK_AHEAD = 1.2;

/* Errors in K are independent, so their matrix has a norm of about sqrt(n) times one of them, and
 * most values are far smaller than the bound from which the rounding is estimated. */
static double single_step_error(const coefficient_form *self) {
    const smooth_problem *problem = self->form.problem;
    const double *weights = problem->rows.weights;
    const double spread = sqrt(dot_product(weights, weights, problem->rows.points.count));
    const double penalty = smooth_least_penalty(problem);
    const double noise =
        0.1 * smooth_single_rounding(problem) * spread * problem->typical_curvature / penalty;
    return choose_single(problem->way.kind, ON_ROWS, noise) &&
                   FLT_EPSILON * self->trace <= 2 * penalty
               ? fmax(noise, 1e-5)
               : 0;
}

static double factor_bytes(const coefficient_form *self, int64_t rank) {
    const smooth_problem *problem = self->form.problem;
    const double a_row = (double)problem->rows.points.count * real_size(self->form.step_error > 0);
    return a_row * (double)rank + hessian_bytes(smooth_blocks(problem), rank + 1);
}

/* Both costs are for a multiple of the present rank. */
static double building_cost(const coefficient_form *self, double growth) {
    const smooth_problem *problem = self->form.problem;
    const int64_t n = problem->rows.points.count;
    const double rank = growth * (double)self->factor.rank;
    const bool single = self->factor.room.single;
    const double penalties = (double)problem->penalty_count;
    const double pivoting =
        (double)n * rank * (rank * cost_of_operation(single) + cost_of_value(self->factor.gram, 0));
    const double inner = hessian_cost(smooth_blocks(problem), (int64_t)rank, n, single);
    return pivoting + (!problem->loss->quadratic
                           ? NEWTON_STEPS * penalties * inner
                           : inner + (penalties - 1) * hessian_cost(1, (int64_t)rank, 0, single));
}

static double stepping_cost(const coefficient_form *self, double growth, bool stored) {
    const smooth_problem *problem = self->form.problem;
    const int64_t functions = problem->functions;
    const double entries =
        2 * growth * (double)self->factor.rank * (double)problem->rows.points.count;
    const double top =
        TOP_OVER_LEVEL * self->factor.level * problem->typical_curvature / pow(growth, 3);
    double steps = 0;
    for (int64_t i = 0; i < problem->penalty_count; i++) {
        steps += fmax(steps_to_reduce(1 + top / problem->penalties[i], problem->rows.tolerance),
                      !problem->loss->quadratic ? NEWTON_STEPS : 1);
    }
    return steps * (cost_of_product(self->gram, problem->rows.points.count, functions, stored) +
                    entries * cost_of_entry(self->factor.room.single, functions));
}

static bool growth_repays(const coefficient_form *self, bool stored, double most_cost) {
    const double spent = building_cost(self, 1);
    return spent < most_cost &&
           building_cost(self, LOOK_AHEAD) + stepping_cost(self, LOOK_AHEAD, stored) <
               spent + stepping_cost(self, 1, stored);
}

static mercer_status grow(mercer_context *context, coefficient_form *self, bool stored,
                          double most_cost) {
    while (pivoted_can_grow(&self->factor) && !context_expired(context) &&
           (self->form.problem->way.kind == METHOD_NEWTON || self->factor.rank == 0 ||
            growth_repays(self, stored, most_cost))) {
        TRY(pivoted_grow(context, &self->factor));
    }
    return MERCER_OK;
}

mercer_status preconditioner_open(mercer_context *context, pool *owner, coefficient_form *self,
                                  bool *worthwhile) {
    const smooth_problem *problem = self->form.problem;
    const ridge_problem *rows = &problem->rows;
    const int64_t n = rows->points.count;
    TRY(smooth_trace(context, problem, &self->trace));
    self->trace *= problem->typical_curvature;
    self->form.step_error = single_step_error(self);
    const gram_operator *gram = self->gram =
        gram_in_precision(rows->gram, self->form.step_error > 0);

    const double fixed =
        newton_bytes(&problem->rows.points, problem->functions, self->form.unknown_count) +
        gram_symmetric_bytes(rows->gram, n, problem->functions, false);
    const int64_t most = MIN(n, LARGEST_INNER / smooth_blocks(problem));
    int64_t capacity = problem->way.kind == METHOD_NEWTON ? n : MIN(most, LEAST_USEFUL_RANK);
    TRY(memory_admit(context, fixed + factor_bytes(self, capacity),
                     problem->way.kind == METHOD_NEWTON ? "a direct solve" : "an exact fit",
                     problem->way.kind == METHOD_NEWTON ? "use {solver=cg}"
                                                        : "approximate it ({centers})"));
    double room = 0.9 * (double)context->options.memory - fixed;
    const double storage = choose_storage(gram, n, problem->functions,
                                          fmin(0.7 * room, room - factor_bytes(self, capacity)));
    room -= storage;
    while (capacity < most && factor_bytes(self, capacity + 1) <= room) {
        capacity++;
    }
    dense space;
    TRY(dense_allocate(context, owner, capacity, n, self->form.step_error > 0, &space));
    TRY(pivoted_open(context, owner, gram, &rows->points, rows->weights, space, &self->factor));
    TRY(grow(context, self, storage > 0, problem->way.direct_cost / 2));
    *worthwhile = !(building_cost(self, 1) / 2 + stepping_cost(self, 1, storage > 0) >
                    problem->way.direct_cost);
    self->form.path = storage > 0 ? PATH_STORED : 0;
    return *worthwhile && storage > 0 && !context_expired(context)
               ? gram_store(context, owner, &rows->points, true, &self->gram)
               : MERCER_OK;
}

mercer_status preconditioner_to_float64(mercer_context *context, coefficient_form *self) {
    const ridge_problem *rows = &self->form.problem->rows;
    const dense space =
        dense_of(self->factor.room.values, MIN(self->factor.rank, self->factor.room.rows / 2),
                 rows->points.count);
    self->form.step_error = 0;
    self->form.path = 0;
    self->gram = rows->gram;
    TRY(pivoted_restart(context, rows->gram, space, &self->factor));
    return grow(context, self, false, INFINITY);
}

#include "solver/newton/newton.h"

#include <math.h>
#include <string.h>

enum { MOST_STEPS = 200, MOST_HALVINGS = 40, MOST_STALLS = 2 };
/* Over a move of d in the values, the curvature changes by at most a factor of exp(2 d). So a
 * move this small is as good as its linear solve, even where rounding hides its gain. */
static const double SAFE_MOVE = 0.1;
/* Far from the optimum, an exact solve would be wasted, even after damped steps. */
static const double LOOSEST_REDUCTION = 0.1, CAREFUL_REDUCTION = 1e-3;
/* Rounding keeps a step from gaining more than this, even in float64. */
static const double TIGHTEST_REDUCTION = 1e-12;

double newton_bytes(const selection *rows, int64_t functions, int64_t unknown_count) {
    const matrix *points = rows->points;
    const double n = (double)rows->count;
    const double cells = points->offsets ? 1.5 * (double)points->offsets[points->rows]
                                         : (double)points->rows * (double)points->columns;
    return 8 * ((points->borrowed ? 0 : cells) + n * (8 + 4.0 * functions)) +
           newton_vector_bytes(unknown_count);
}

static mercer_status open_point(mercer_context *context, pool *owner, const newton_form *form,
                                newton_point *point) {
    const int64_t functions = form->problem->functions;
    ALLOCATE(context, owner, point->unknowns, form->unknown_count);
    ALLOCATE(context, owner, point->gradient, form->unknown_count);
    ALLOCATE(context, owner, point->squared_norms, functions);
    ALLOCATE(context, owner, point->sizes, functions);
    ALLOCATE(context, owner, point->squared_errors, functions);
    return form->sums_errors
               ? MERCER_OK
               : dense_allocate(context, owner, functions, form->problem->rows.points.count, false,
                                &point->values);
}

mercer_status newton_open(mercer_context *context, pool *owner, newton_form *form) {
    ALLOCATE(context, owner, form->step, form->unknown_count);
    ALLOCATE(context, owner, form->scales, form->problem->functions);
    TRY(open_point(context, owner, form, &form->point));
    TRY(open_point(context, owner, form, &form->trial));
    return curvature_open(context, owner, form->problem, &form->curvature);
}

/* The first point is zero, and sets the scales. */
static mercer_status evaluate(mercer_context *context, newton_form *form, newton_point *point) {
    const smooth_problem *problem = form->problem;
    const int64_t functions = problem->functions;
    TRY(form->evaluate(context, form, point));
    ridge_solution worst = {0};
    for (int64_t s = 0; s < smooth_systems(problem); s++) {
        if (!form->started) {
            form->scales[s] = point->sizes[s] + form->least_scale * smooth_target_norm(problem, s);
        }
        ridge_raise_gap(&worst, point->sizes[s], form->scales[s]);
    }
    form->started = true;
    point->gap = worst.gap;
    point->objective =
        !problem->loss->quadratic
            ? point->loss + problem->rows.penalty / 2 * sum_of(point->squared_norms, functions)
            : 0;
    return MERCER_OK;
}

static bool is_safe_move(const newton_form *form) {
    const dense from = form->point.values;
    const double *to = form->trial.values.values;
    int64_t at = 0;
    while (at < from.rows * from.columns && fabs(to[at] - from.values[at]) <= SAFE_MOVE) {
        at++;
    }
    return gram_total(form->problem->rows.gram, at < from.rows * from.columns) == 0;
}

typedef enum step_outcome { STEP_FAILED, STEP_DAMPED, STEP_LARGE, STEP_SAFE } step_outcome;

/* Halves the step until the objective falls, or the move is safe. */
static mercer_status take_step(mercer_context *context, newton_form *form, step_outcome *outcome) {
    *outcome = STEP_FAILED;
    for (int halvings = 0; halvings < MOST_HALVINGS; halvings++) {
        for (int64_t i = 0; i < form->unknown_count; i++) {
            form->trial.unknowns[i] = form->point.unknowns[i] - ldexp(form->step[i], -halvings);
        }
        TRY(evaluate(context, form, &form->trial));
        if (!isfinite(form->trial.gap)) {
            continue; /* the loss overflowed */
        }
        const bool safe = form->problem->loss->quadratic || is_safe_move(form);
        if (safe || form->trial.objective < form->point.objective) {
            const newton_point left = form->point;
            form->point = form->trial;
            form->trial = left;
            *outcome = halvings ? STEP_DAMPED : safe ? STEP_SAFE : STEP_LARGE;
            break;
        }
    }
    return MERCER_OK;
}

/* Aims a little past the tolerance, in equal steps that the precision can deliver. */
static double choose_reduction(const newton_form *form, double loosest) {
    const double gap = form->point.gap;
    const double needed = form->aim / gap / 2;
    const double tightest = fmax(form->step_error, TIGHTEST_REDUCTION);
    const double even = pow(needed, 1 / ceil(log(needed) / log(tightest)));
    return !form->problem->loss->quadratic && form->problem->way.kind != METHOD_NEWTON
               ? fmax(even, fmin(loosest, sqrt(gap)))
               : even;
}

static mercer_status improve(mercer_context *context, newton_form *form, double loosest,
                             cg_goal *goal, step_outcome *outcome) {
    const double whole = log(form->aim);
    goal->reduction = choose_reduction(form, loosest);
    goal->from = log(form->point.gap) / whole;
    goal->to = goal->from + log(goal->reduction) / whole;
    if (!form->problem->loss->quadratic) {
        TRY(curvature_update(context, form->problem, form->point.values, &form->curvature));
    }
    memset(form->step, 0, (size_t)form->unknown_count * sizeof *form->step);
    const int64_t before = goal->steps;
    TRY(form->find_step(context, form, &form->point, goal, form->step));
    *outcome = STEP_FAILED;
    return goal->steps == before && context_expired(context) ? MERCER_OK
                                                             : take_step(context, form, outcome);
}

static mercer_status iterate(mercer_context *context, newton_form *form, cg_goal *goal) {
    if (form->problem->loss->quadratic) {
        memset(form->point.unknowns, 0, (size_t)form->unknown_count * sizeof(double));
    }
    TRY(evaluate(context, form, &form->point));
    double loosest = LOOSEST_REDUCTION;
    for (int step = 0, stalls = 0; step < MOST_STEPS && stalls < MOST_STALLS; step++) {
        const double before = form->point.gap;
        if (!(before > form->aim) || context_expired(context)) {
            break;
        }
        step_outcome outcome = STEP_FAILED;
        TRY(improve(context, form, loosest, goal, &outcome));
        /* A rough solve need not point downhill. */
        loosest = outcome == STEP_DAMPED ? fmax(loosest / 4, CAREFUL_REDUCTION)
                                         : fmin(2 * loosest, LOOSEST_REDUCTION);
        const double hoped = form->step_error > 0 ? fmax(sqrt(goal->reduction), 0.01) : 0.5;
        const bool slow = form->point.gap > fmax(hoped * before, form->aim);
        if (outcome == STEP_FAILED || ((outcome == STEP_SAFE || goal->stalled) && slow)) {
            stalls += form->step_error == 0;
            TRY(form->step_error > 0 && !context_expired(context)
                    ? form->switch_to_float64(context, form)
                    : MERCER_OK);
        }
    }
    return MERCER_OK;
}

mercer_status newton_solve(mercer_context *context, pool *owner, newton_form *form,
                           ridge_solution *solution) {
    /* As a worker, each factorisation on the way keeps its own progress to itself. */
    mercer_context worker = context_worker(context);
    cg_goal goal = {.listener = context};
    const mercer_status status = iterate(&worker, form, &goal);
    pool_release_spares(&worker);
    if (status != MERCER_OK) {
        return status == MERCER_CANCELLED ? status : FAIL(context, status, "%s", worker.error);
    }
    solution->taken.path |= form->path | (form->step_error > 0 ? PATH_FLOAT32 : 0);
    solution->gap = form->point.gap;
    solution->iterations = goal.steps;
    solution->squared_norms = form->point.squared_norms;
    TRY(form->deliver(context, owner, form, &form->point, solution));
    solution->squared_errors = form->sums_errors ? form->point.squared_errors : NULL;
    const dense values = form->point.values;
    solution->values = form->trial.values.values;
    for (int64_t at = 0; at < values.rows * values.columns; at++) {
        solution->values[at] = values.values[at] - solution->intercepts[at / values.columns];
    }
    return MERCER_OK;
}

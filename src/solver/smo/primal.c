/* Runs the methods of primal.h as choose_primal says, and hands their result to SMO. */
#include "solver/smo/primal.h"

#include "solver/cost.h"

#include <string.h>

/* Brings a group to its sum. The free variables share what is missing, and only what they cannot
 * take moves a variable off its bound. */
static void restore_sum(const primal *task, int group) {
    const dual_problem *problem = task->problem;
    double *alpha = task->alpha;
    double missing = task->sums[group];
    int64_t sharers = 0;
    double size = 0;
    for (int64_t v = 0; v < task->rows.count; v++) {
        if (alpha[v] != 0 && dual_group(problem, v) == group) {
            sharers += problem->lower[v] < alpha[v] && alpha[v] < problem->upper[v];
            missing -= alpha[v];
            size += fabs(alpha[v]);
        }
    }
    for (int round = 0; round < 3; round++) {
        for (int64_t v = 0; v < task->rows.count && fabs(missing) > DBL_EPSILON * size; v++) {
            const bool is_free =
                alpha[v] != 0 && problem->lower[v] < alpha[v] && alpha[v] < problem->upper[v];
            if (dual_group(problem, v) == group && (is_free || round == 2)) {
                const double share = missing / (double)(round == 0 ? sharers-- : 1);
                const double moved =
                    MIN(MAX(alpha[v] + share, problem->lower[v]), problem->upper[v]);
                missing -= moved - alpha[v];
                alpha[v] = moved;
            }
        }
    }
}

/* Makes the coefficients feasible, and computes their values afresh. */
static mercer_status hand_over(const primal *task, unsigned path, dual_solution *solution) {
    for (int group = 0; group < task->problem->groups; group++) {
        restore_sum(task, group);
    }
    solution->values_known = true;
    solution->distance_moved = 0;
    solution->path |= path;
    memset(solution->values, 0, (size_t)task->rows.count * sizeof *solution->values);
    return rows_apply(task->context, &task->rows, task->alpha, &task->rows, solution->values);
}

static primal open_task(mercer_context *context, const dual_problem *problem,
                        const dual_solution *solution) {
    primal task = {context, problem, problem->points, .alpha = solution->alpha};
    task.rows.points = problem->features;
    task.step_limit = problem->iteration_limit > 0 ? problem->iteration_limit : INT64_MAX;
    for (int64_t v = 0; v < task.rows.count; v++) {
        task.sums[dual_group(problem, v)] += task.alpha[v];
        task.reach += problem->survey->diagonal[selected_row(&task.rows, v)];
    }
    task.reach = task.reach > 0 ? task.reach / (double)task.rows.count : 1;
    return task;
}

mercer_status dual_solve_distinct(mercer_context *context, const dual_problem *problem,
                                  dual_solution *solution) {
    if (!problem->features) {
        return smo_solve(context, problem, solution);
    }
    primal task = open_task(context, problem, solution);
    const primal_choice way = choose_primal(context, &task.rows);
    const int64_t before = solution->iterations;
    if (way.trial > 0 && way.coordinates) {
        TRY(primal_descend(&task, way.trial));
        TRY(hand_over(&task, PATH_COORDINATE_DESCENT, solution));
    } else if (way.trial > 0) {
        dual_problem trial = *problem;
        trial.effort_limit = way.trial / cost_of_value(problem->gram, 1);
        TRY(smo_solve(context, &trial, solution));
        task.steps = solution->iterations - before;
        if (solution->converged || isinf(way.trial) || primal_must_stop(&task)) {
            return MERCER_OK;
        }
    }
    if (!task.solved && isfinite(way.trial) && !primal_must_stop(&task)) {
        TRY(primal_newton(&task));
        TRY(hand_over(&task, PATH_PRIMAL_NEWTON, solution));
    }
    solution->iterations = before + task.steps;
    dual_problem rest = *problem;
    rest.iteration_limit = problem->iteration_limit > 0 ? MAX(task.step_limit - task.steps, 1) : 0;
    return smo_solve(context, &rest, solution);
}

/* With c = C w for a row of weight w, a loss gives each coefficient a box and perhaps the ridge
 * 1/c. Under nu, sums take the place of a parameter:
 *
 *     one-class   c = w, and the coefficients sum to nu n
 *     nu-SVC      c = w, and each class sums to nu n / 2; rescaled afterwards
 *     nu-SVR      a = rising + falling, each in its half of the box, and C nu n / 2 for each kind
 */
#include "fit/pose_dual.h"

#include <math.h>

/* Sets the targets, and returns their deviation. */
static double set_targets(posed *task) {
    const fit_job *job = task->job;
    const settings *chosen = &job->base.chosen;
    double mean = 0;
    for (int64_t i = 0; i < task->count; i++) {
        const int64_t row = task->rows[i];
        task->y[i] = chosen->task == MERCER_TASK_REGRESS
                         ? data_target(job->data, row, task->function)
                         : (i < task->problem.split ? -1 : 1);
        task->total_weight += job->weights[row];
        mean += job->weights[row] * (task->y[i] - task->y[0]);
    }
    mean = task->y[0] + mean / task->total_weight;
    task->offset = chosen->task == MERCER_TASK_REGRESS && chosen->intercept ? mean : 0;
    double squares = 0;
    for (int64_t i = 0; i < task->count; i++) {
        squares += job->weights[task->rows[i]] * (task->y[i] - mean) * (task->y[i] - mean);
        task->y[i] -= task->offset;
    }
    /* Without an intercept, a constant target still has to be fitted, at its own scale. */
    return squares > 0 ? sqrt(squares / task->total_weight) : fabs(task->y[0]);
}

static mercer_status set_variables(mercer_context *context, pool *owner, posed *task) {
    const settings *chosen = &task->job->base.chosen;
    dual_problem *problem = &task->problem;
    const int64_t variables = problem->points.count;
    double *arrays = NULL;
    ALLOCATE(context, owner, arrays, (5 + chosen->loss->ridge) * variables);
    double *target = arrays;
    double *lower = target + variables;
    double *upper = lower + variables;
    task->solution.alpha = upper + variables;
    task->solution.values = task->solution.alpha + variables;
    double *ridge = chosen->loss->ridge ? task->solution.values + variables : NULL;
    for (int64_t v = 0; v < variables; v++) {
        const int64_t i = v < task->count ? v : v - task->count;
        const double c = task->job->weights[task->rows[i]] * (isnan(chosen->C) ? 1 : chosen->C);
        const dual_box bounds = chosen->loss->box(&chosen->parameters, task->y[i], c);
        task->rows[v] = task->rows[i];
        target[v] = isnan(chosen->C) ? 0 : task->y[i];
        lower[v] = v < task->count && variables > task->count ? 0 : bounds.lower;
        upper[v] = v < task->count ? bounds.upper : 0;
        if (ridge) {
            ridge[v] = 1 / c;
        }
    }
    problem->target = target;
    problem->lower = lower;
    problem->upper = upper;
    problem->ridge = ridge;
    return MERCER_OK;
}

/* Whether one data row comes before another in a model's order. */
static bool precedes(const fit_job *job, int64_t a, int64_t b) {
    return job->codes && job->codes[a] != job->codes[b] ? job->codes[a] < job->codes[b] : a < b;
}

/* Takes over the coefficients of rows in common. At another C, those at a bound move with it. */
static void copy_start(const mercer_model *warm, posed *task) {
    const settings *chosen = &task->job->base.chosen;
    const gram_coefficients *old = &warm->coefficients;
    const dual_problem *problem = &task->problem;
    const double derived = warm->reports[task->function].derived;
    const double scale = nu_finds(chosen, NU_FINDS_MARGIN) && derived > 0 ? 1 / derived : 1;
    const double growth = isnan(chosen->C) ? 1 : chosen->C / warm->chosen.C;
    int64_t i = 0;
    for (int64_t at = old->offsets[task->function]; at < old->offsets[task->function + 1]; at++) {
        const int64_t row = warm->support_rows[old->sources[at]];
        while (i < task->count && precedes(task->job, task->rows[i], row)) {
            i++;
        }
        if (i < task->count && task->rows[i] == row) {
            const double alpha = old->values[at] * scale * growth;
            const int64_t v = nu_finds(chosen, NU_FINDS_TUBE) && alpha < 0 ? task->count + i : i;
            const double bound = alpha > 0 ? problem->upper[v] : problem->lower[v];
            task->solution.alpha[v] = fabs(alpha) >= fabs(bound) * (1 - 1e-12) ? bound : alpha;
        }
    }
}

/* Brings a group to its sum, disturbing as few variables as it can: first by taking some to zero,
 * then by taking some to their bounds. A stride near the golden ratio spreads them over the data.
 */
static void reach_sum(posed *task, int64_t first, int64_t end, double wanted) {
    double *alpha = task->solution.alpha;
    const int64_t count = end - first;
    double missing = wanted;
    for (int64_t v = first; v < end; v++) {
        missing -= alpha[v];
    }
    const int64_t prime = 2654435761;
    for (int64_t step = 0, i = 0; step < 2 * count && missing != 0; step++) {
        const int64_t v = first + i;
        const double bound = missing > 0 ? task->problem.upper[v] : task->problem.lower[v];
        const double stop = step >= count ? bound : alpha[v] * missing < 0 ? 0 : alpha[v];
        const bool arrives = fabs(stop - alpha[v]) <= fabs(missing);
        const double moved = arrives ? stop : alpha[v] + missing;
        missing = arrives ? missing - (stop - alpha[v]) : 0;
        alpha[v] = moved;
        i = (i + prime) % count;
    }
}

/* nu-SVC and one-class do not depend on the kernel's scale, so a small one must not pass for
 * solved. */
static double kernel_scale(const dual_problem *problem) {
    double largest = 0;
    for (int64_t v = 0; v < problem->points.count; v++) {
        largest = MAX(largest, fabs(problem->survey->diagonal[problem->points.rows[v]]));
    }
    return largest > 0 ? fmin(1, largest) : 1;
}

static void set_groups(posed *task, double deviation) {
    const settings *chosen = &task->job->base.chosen;
    dual_problem *problem = &task->problem;
    const double mass = chosen->parameters.nu * task->total_weight;
    problem->groups = chosen->intercept;
    task->unit = isnan(chosen->C) ? kernel_scale(problem) : 1;
    problem->tolerance = chosen->tolerance * task->unit;
    if (chosen->loss->nu == NU_FINDS_LEVEL) {
        task->sums[0] = mass;
        problem->tolerance *= fmin(1, mass);
    } else if (chosen->parameters.nu > 0) {
        problem->groups = 2;
        problem->split = nu_finds(chosen, NU_FINDS_TUBE) ? task->count : problem->split;
        task->sums[0] = nu_finds(chosen, NU_FINDS_TUBE) ? chosen->C * mass / 2 : -mass / 2;
        task->sums[1] = -task->sums[0];
    }
    if (chosen->task == MERCER_TASK_REGRESS && deviation > 0) {
        problem->tolerance *= fmin(1, deviation);
    }
}

mercer_status pose_dual(mercer_context *context, pool *owner, const mercer_model *warm,
                        posed *task) {
    const settings *chosen = &task->job->base.chosen;
    const space *known = task->job->kernel_space;
    dual_problem *problem = &task->problem;
    const int64_t variables = nu_finds(chosen, NU_FINDS_TUBE) ? 2 * task->count : task->count;
    problem->points = (selection){&known->lifted, task->rows, variables, 0};
    problem->iteration_limit = chosen->iteration_limit;
    problem->kink = isnan(chosen->parameters.epsilon) ? 0 : chosen->parameters.epsilon;
    ALLOCATE_RAW(context, owner, task->y, task->count);
    set_groups(task, set_targets(task));
    TRY(set_variables(context, owner, task));
    if (warm) {
        copy_start(warm, task);
    }
    const int64_t split = problem->groups == 2 ? problem->split : variables;
    if (problem->groups > 0) {
        reach_sum(task, 0, split, task->sums[0]);
        reach_sum(task, split, variables, task->sums[1]);
    }
    /* A cold start of nu-SVR has two halves that cancel, so its values are the zeros they hold. */
    task->solution.values_known = !warm && nu_finds(chosen, NU_FINDS_TUBE);
    return MERCER_OK;
}

/* Solves each function of a fit in the dual, as a task. */
#include "base/number.h"
#include "base/ranks.h"
#include "base/tasks.h"
#include "base/team.h"
#include "fit/warm_values.h"

#include <math.h>
#include <string.h>

/* nu-SVC divides by its margin, so its gap must be well inside that. */
static const double MARGIN_SHARE = 0.1, THINNEST_MARGIN = 1e-9;

/* What does not depend on the strength, and serves for any of the rows that it was made for. */
typedef struct dual_setup {
    const int64_t *rows;
    const gram_operator *gram;
    gram_survey survey;
    method way;
    const matrix *features;
    uint64_t *hashes;
    warm_values *last; /* by function, if it is in a cache that has the room; or NULL */
} dual_setup;

typedef struct duals {
    const fit_job *job;
    const mercer_model *warm;
    class_lists lists; /* NULL without classes */
    class_pair *pairs;
    dual_setup *setup;
    fitted_function *functions;
    atomic_int_fast64_t terms; /* in the functions solved so far */
} duals;

static bool keeps_values(const duals *all) {
    return all->setup->last && all->setup->rows == all->job->rows &&
           !isinf(all->job->base.chosen.C);
}

static int64_t class_size(const duals *all, int32_t c) {
    return all->lists.starts[c + 1] - all->lists.starts[c];
}

static int64_t row_count(const duals *all, int64_t f) {
    return all->lists.rows
               ? class_size(all, all->pairs[f].negative) + class_size(all, all->pairs[f].positive)
               : all->job->count;
}

static void list_rows(const duals *all, posed *task) {
    if (!all->lists.rows) {
        memcpy(task->rows, all->job->rows, (size_t)task->count * sizeof *task->rows);
        return;
    }
    const class_pair pair = all->pairs[task->function];
    const int64_t split = task->problem.split = class_size(all, pair.negative);
    memcpy(task->rows, all->lists.rows + all->lists.starts[pair.negative],
           (size_t)split * sizeof *task->rows);
    memcpy(task->rows + split, all->lists.rows + all->lists.starts[pair.positive],
           (size_t)(task->count - split) * sizeof *task->rows);
}

/* Half the distance between the two groups' levels: the margin of nu-SVC, or nu-SVR's epsilon. */
static double half_gap(const posed *task) {
    return (task->solution.levels[0] - task->solution.levels[1]) / 2;
}

static mercer_status solve_nu_classifier(mercer_context *context, const duals *all, posed *task) {
    dual_solution *solution = &task->solution;
    while (solution->converged && solution->gap > MARGIN_SHARE * half_gap(task) &&
           task->problem.tolerance > THINNEST_MARGIN * task->unit) {
        task->problem.tolerance = fmin(task->problem.tolerance, solution->gap) / 10;
        TRY(dual_solve(context, &task->problem, solution));
    }
    if (half_gap(task) > THINNEST_MARGIN * task->unit) {
        return MERCER_OK;
    }
    const char *const *names = all->job->base.classes.names;
    return FAIL(context, MERCER_ERROR_INPUT,
                "at nu = %s, %s no margin between classes '%s' and '%s'; raise nu, or use C",
                number_format(all->job->base.chosen.parameters.nu).text,
                context_expired(context) ? "the time limit ran out with" : "there is",
                names[all->pairs[task->function].negative],
                names[all->pairs[task->function].positive]);
}

/* A model that breaks the constraints is no answer at C = infinity, so there is none to keep. */
static mercer_status solve_hard_margin(mercer_context *context, const duals *all, posed *task) {
    primal_verdict verdict = PRIMAL_STANDS;
    TRY(dual_solve_unbounded(context, &task->problem, &task->solution, &verdict));
    if (verdict == PRIMAL_STANDS) {
        return MERCER_OK;
    }
    SCRATCH(scratch);
    const char *aim = task->problem.kink > 0 ? "comes within epsilon of every target"
                                             : "passes through every target";
    if (all->pairs) {
        const char *const *names = all->job->base.classes.names;
        const class_pair pair = all->pairs[task->function];
        REQUIRE_MEMORY(aim = pool_format(context, scratch, "separates classes '%s' and '%s'",
                                         names[pair.negative], names[pair.positive]));
    }
    const int64_t limit = task->problem.iteration_limit;
    const char *cause = context_expired(context) ? "the time limit ran out"
                        : limit > 0 && task->solution.iterations >= limit
                            ? "the iteration limit was reached"
                            : "the solver stalled";
    return verdict == PRIMAL_INFEASIBLE
               ? FAIL(context, MERCER_ERROR_INPUT,
                      "there is no hard margin: no function of this kernel %s, or none that "
                      "float64 can resolve; give a finite {C}, or a more flexible kernel%s",
                      aim,
                      all->job->base.columns.scale == MERCER_SCALE_NONE
                          ? context_spell(context, ", or scale the data ({scale=standard})").text
                          : "")
               : FAIL(context, MERCER_ERROR_INPUT,
                      "no hard margin was found: %s while seeking a function of this kernel "
                      "that %s; give a finite {C}, or a more flexible kernel",
                      cause, aim);
}

static void report_dual(const posed *task, double scale, function_report *report) {
    const dual_problem *problem = &task->problem;
    const dual_solution *solution = &task->solution;
    report->iterations = (double)solution->iterations;
    for (int64_t v = 0; v < problem->points.count; v++) {
        const double alpha = solution->alpha[v];
        const double ridge = dual_ridge(problem, v) * alpha;
        report->dual_objective += alpha * ((solution->values[v] + ridge) / 2 - problem->target[v]) +
                                  problem->kink * fabs(alpha);
        report->bounded += alpha != 0 && (alpha == problem->lower[v] || alpha == problem->upper[v]);
    }
    report->dual_objective *= scale * scale;
}

/* Gives each row of nu-SVR the sum of its two variables. The closing check keeps the values exact
 * only where a variable is not zero, so the row takes its value from such a one. */
static void merge_halves(const posed *task) {
    const dual_solution *solution = &task->solution;
    for (int64_t i = 0; i < task->count; i++) {
        if (solution->alpha[task->count + i] != 0) {
            solution->alpha[i] += solution->alpha[task->count + i];
            solution->values[i] = solution->values[task->count + i];
        }
    }
}

/* One block holds both arrays, since many classes make millions of tiny functions. */
static mercer_status allocate_terms(mercer_context *context, fitted_function *fitted,
                                    int64_t count) {
    ALLOCATE_RAW(context, &fitted->memory, fitted->rows, 2 * count);
    fitted->coefficients = (double *)(fitted->rows + count);
    return MERCER_OK;
}

/* Turns the solution into a function, keeping the rows whose coefficient is not zero. */
static mercer_status finish(mercer_context *context, const posed *task, fitted_function *fitted) {
    const settings *chosen = &task->job->base.chosen;
    const dual_solution *solution = &task->solution;
    const double scale = nu_finds(chosen, NU_FINDS_MARGIN) ? 1 / half_gap(task) : 1;
    loss_parameters in_force = chosen->parameters;
    in_force.epsilon = nu_finds(chosen, NU_FINDS_TUBE) ? fmax(half_gap(task), 0) : in_force.epsilon;
    const double level = task->problem.groups == 2 ? (solution->levels[0] + solution->levels[1]) / 2
                                                   : solution->levels[0];
    report_dual(task, scale, &fitted->report);
    if (nu_finds(chosen, NU_FINDS_TUBE)) {
        merge_halves(task);
    }
    int64_t nonzero = 0;
    for (int64_t i = 0; i < task->count; i++) {
        nonzero += solution->alpha[i] != 0;
    }
    TRY(allocate_terms(context, fitted, nonzero));
    for (int64_t i = 0; i < task->count; i++) {
        const double f = (solution->values[i] + level) * scale;
        fitted->total_loss +=
            task->job->weights[task->rows[i]] * chosen->loss->value(&in_force, task->y[i], f);
        fitted->squared_norm += solution->alpha[i] * solution->values[i] * scale * scale;
        if (solution->alpha[i] != 0) {
            fitted->rows[fitted->count] = task->rows[i];
            fitted->coefficients[fitted->count++] = solution->alpha[i] * scale;
        }
    }
    fitted->total_loss += chosen->loss->nu == NU_FINDS_LEVEL ? task->sums[0] * level : 0;
    fitted->intercept = level * scale + task->offset;
    fitted->C = isnan(chosen->C) ? scale : chosen->C;
    fitted->report.derived = nu_finds(chosen, NU_FINDS_MARGIN) ? scale
                             : nu_finds(chosen, NU_FINDS_TUBE) ? in_force.epsilon
                                                               : 0;
    fitted->gap = solution->gap;
    fitted->slack = task->problem.tolerance * scale;
    fitted->converged = solution->converged;
    fitted->path = solution->path;
    return MERCER_OK;
}

static mercer_status run_task(mercer_context *context, void *shared, int64_t f) {
    RECYCLED_SCRATCH(context, scratch);
    duals *all = shared;
    const dual_setup *setup = all->setup;
    posed task = {.job = all->job,
                  .function = f,
                  .count = row_count(all, f),
                  .problem = {.gram = setup->gram,
                              .survey = &setup->survey,
                              .features = setup->features,
                              .check = all->job->check,
                              .polish = setup->way.path & PATH_POLISHED,
                              .hashes = setup->hashes}};
    const int64_t copies = nu_finds(&all->job->base.chosen, NU_FINDS_TUBE) ? 2 : 1;
    ALLOCATE_RAW(context, scratch, task.rows, copies * task.count);
    list_rows(all, &task);
    if (all->lists.rows && (task.problem.split == 0 || task.problem.split == task.count)) {
        /* A class with no rows loses every vote. */
        const double winner = (task.problem.split < task.count) - (task.problem.split > 0);
        all->functions[f] =
            (fitted_function){.intercept = winner, .slack = INFINITY, .converged = true};
        return MERCER_OK;
    }
    TRY(pose_dual(context, scratch, all->warm, &task));
    TRY(all->warm && setup->last && setup->last[f].C > 0
            ? warm_values_apply(context, &setup->last[f], &task)
            : MERCER_OK);
    TRY(isinf(all->job->base.chosen.C) ? solve_hard_margin(context, all, &task)
                                       : dual_solve(context, &task.problem, &task.solution));
    TRY(nu_finds(&all->job->base.chosen, NU_FINDS_MARGIN) ? solve_nu_classifier(context, all, &task)
                                                          : MERCER_OK);
    TRY(finish(context, &task, &all->functions[f]));
    if (keeps_values(all)) {
        warm_values_keep(&task, &setup->last[f]);
    }
    const int64_t own = all->functions[f].count;
    return fit_admit_pairs(context, &all->job->base, atomic_fetch_add(&all->terms, own) + own);
}

static mercer_status publish(mercer_context *context, void *shared, int64_t f, int rank) {
    const duals *all = shared;
    TRY(keeps_values(all) ? warm_values_publish(context, rank, &all->setup->last[f]) : MERCER_OK);
    fitted_function *fitted = &all->functions[f];
    fitted_function copy = *fitted;
    TRY(ranks_broadcast(context, rank, &copy, sizeof copy));
    if (rank != ranks_own(context)) {
        *fitted = copy;
        fitted->memory = (pool){0};
        TRY(allocate_terms(context, fitted, copy.count));
    }
    TRY(ranks_broadcast(context, rank, fitted->rows, copy.count * (int64_t)sizeof(int64_t)));
    return ranks_broadcast(context, rank, fitted->coefficients,
                           copy.count * (int64_t)sizeof(double));
}

/* Each class must be able to hold half of nu n, which binds the lightest against the heaviest. */
static mercer_status check_nu(mercer_context *context, pool *scratch, const fit_job *job) {
    const class_set *classes = &job->base.classes;
    double *totals = NULL;
    ALLOCATE(context, scratch, totals, classes->count);
    for (int64_t i = 0; i < job->count; i++) {
        totals[job->codes[job->rows[i]]] += job->weights[job->rows[i]];
    }
    int64_t lightest = job->codes[job->rows[0]];
    int64_t heaviest = lightest;
    for (int64_t c = 0; c < classes->count; c++) {
        lightest = totals[c] > 0 && totals[c] < totals[lightest] ? c : lightest;
        heaviest = totals[c] > totals[heaviest] ? c : heaviest;
    }
    const double limit = 2 * totals[lightest] / (totals[lightest] + totals[heaviest]);
    if (job->base.chosen.parameters.nu <= limit * (1 + 1e-12)) {
        return MERCER_OK;
    }
    return FAIL(context, MERCER_ERROR_INPUT,
                "nu = %s is infeasible: classes '%s' and '%s' weigh %g and %g, which limits nu to "
                "%g; lower nu, or balance them ({balance_classes=true})",
                number_format(job->base.chosen.parameters.nu).text, classes->names[lightest],
                classes->names[heaviest], totals[lightest], totals[heaviest], limit);
}

static void hash_rows(void *shared, int64_t first, int64_t end) {
    const duals *all = shared;
    const int64_t *rows = all->job->rows;
    for (int64_t i = first; i < end; i++) {
        all->setup->hashes[rows[i]] = matrix_row_hash(&all->job->kernel_space->lifted, rows[i]);
    }
}

/* The features of every row of the data. */
static mercer_status find_features(mercer_context *context, pool *owner, const space *known,
                                   const matrix **features) {
    *features = &known->lifted;
    if (kernel_is_dot_product(&known->kernel)) {
        return MERCER_OK;
    }
    const selection all = select_all(&known->points);
    const int64_t p = kernel_dimension(&known->kernel);
    double *values = NULL;
    ALLOCATE_RAW(context, owner, values, all.count * p);
    const matrix made = {all.count, p, .values = values};
    REQUIRE_MEMORY(*features = pool_copy(context, owner, &made, 1, sizeof made));
    return kernel_features(context, &known->kernel, &all, values);
}

static mercer_status reserve_values(mercer_context *context, pool *owner, const duals *all) {
    const int64_t count = model_function_count(&all->job->base);
    double bytes = 0;
    for (int64_t f = 0; f < count; f++) {
        bytes += 24 * (double)row_count(all, f) + 256;
    }
    if (bytes > (double)context->options.memory / 8) {
        return MERCER_OK;
    }
    ALLOCATE_RAW(context, owner, all->setup->last, count);
    for (int64_t f = 0; f < count; f++) {
        TRY(warm_values_reserve(context, owner, row_count(all, f), &all->setup->last[f]));
    }
    return MERCER_OK;
}

static mercer_status set_up(mercer_context *context, pool *owner, duals *all) {
    const fit_job *job = all->job;
    const matrix *points = &job->kernel_space->lifted;
    const selection rows = {points, job->rows, job->count, 0};
    ALLOCATE(context, owner, all->setup, 1);
    dual_setup *setup = all->setup;
    setup->rows = job->rows;
    setup->gram = job->kernel_space->gram;
    TRY(gram_survey_rows(context, owner, setup->gram, &rows, &setup->survey));
    setup->way = choose_method(context, &(problem_shape){setup->gram, rows, job->base.chosen.loss,
                                                         .classes = job->base.classes.count});
    if (setup->way.path & PATH_STORED) {
        selection by_class = rows;
        REQUIRE_MEMORY(by_class.rows = pool_copy(context, owner, all->lists.rows, job->count,
                                                 sizeof *rows.rows));
        TRY(gram_store(context, owner, &by_class, false, &setup->gram));
    } else if (setup->way.with_features) {
        TRY(find_features(context, owner, job->kernel_space, &setup->features));
    }
    /* A ridge spreads a sum among equal rows, so they cannot be merged. */
    if (!kernel_is_precomputed(&job->base.kernel) && !job->base.chosen.loss->ridge) {
        ALLOCATE_RAW(context, owner, setup->hashes, job->data->rows);
        TRY(team_for_range(context, job->count, matrix_piece(points), hash_rows, all));
    }
    if (job->cache) {
        TRY(reserve_values(context, owner, all));
        job->cache->duals = setup;
    }
    return MERCER_OK;
}

mercer_status fit_duals(mercer_context *context, const fit_job *job, const mercer_model *warm,
                        fitted_function *functions, method *taken) {
    /* A start is scaled by the ratio of the two values of C. */
    const bool usable = warm && warm->classes.count == job->base.classes.count &&
                        !isinf(warm->chosen.C) && !isinf(job->base.chosen.C);
    duals all = {.job = job, .warm = usable ? warm : NULL, .functions = functions};
    SCRATCH(scratch);
    const int64_t count = model_function_count(&job->base);
    if (job->codes) {
        TRY(nu_finds(&job->base.chosen, NU_FINDS_MARGIN) ? check_nu(context, scratch, job)
                                                         : MERCER_OK);
        TRY(fit_class_lists(context, scratch, job, &all.lists));
        TRY(model_class_pairs(context, scratch, &job->base, &all.pairs));
    }
    all.setup = job->cache ? job->cache->duals : NULL;
    TRY(all.setup ? MERCER_OK : set_up(context, job->cache ? &job->cache->memory : scratch, &all));
    double *costs = NULL;
    ALLOCATE_RAW(context, scratch, costs, count);
    for (int64_t f = 0; f < count; f++) {
        /* Rows times support vectors, of which a small class allows only so many. */
        costs[f] = job->codes ? (double)row_count(&all, f) *
                                    sqrt((double)MIN(class_size(&all, all.pairs[f].negative),
                                                     class_size(&all, all.pairs[f].positive)))
                              : 1;
    }
    TRY(tasks_deal(context, count, costs, false, run_task, publish, &all));
    *taken = all.setup->way;
    for (int64_t f = 0; f < count; f++) {
        taken->path |= functions[f].path;
    }
    return MERCER_OK;
}

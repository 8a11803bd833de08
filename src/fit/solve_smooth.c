/* Poses a smooth loss, and solves it. */
#include "fit/solve_smooth.h"
#include "data/share.h"

static mercer_status list_functions(mercer_context *context, pool *owner, const fit_job *job,
                                    shared_work *work) {
    const int64_t count = model_function_count(&job->base);
    int64_t *functions = NULL;
    ALLOCATE_RAW(context, owner, functions, count);
    for (int64_t f = work->first; f < work->end; f++) {
        functions[work->problem.functions] = f;
        work->problem.functions +=
            !work->problem.loss->joint || count == 1 || job->base.class_totals[f] > 0;
    }
    work->functions = functions;
    return MERCER_OK;
}

static mercer_status find_own_functions(mercer_context *context, pool *owner, shared_work *work) {
    SCRATCH(scratch);
    const selection *points = &work->problem.rows.points;
    int32_t *by_class = NULL;
    int32_t *own = NULL;
    ALLOCATE(context, scratch, by_class, work->job.base.classes.count);
    ALLOCATE_RAW(context, owner, own, points->count);
    for (int32_t t = 0; t < work->problem.functions; t++) {
        by_class[work->functions[t]] = t;
    }
    for (int64_t i = 0; i < points->count; i++) {
        own[i] = by_class[job_class(&work->job, selected_row(points, i))];
    }
    work->problem.own = own;
    return MERCER_OK;
}

static double centred_target(const void *source, int64_t t, int64_t point) {
    const shared_work *work = source;
    const fit_job *job = &work->job;
    const int64_t row = selected_row(&work->problem.rows.points, point);
    const double target = job->base.classes.count == 0
                              ? data_target(job->data, row, work->functions[t])
                          : job_class(job, row) == work->pairs[work->functions[t]].positive ? 1
                                                                                            : -1;
    return work->problem.loss->quadratic ? target - work->means[t] : target;
}

/* It is taken about the first target, so that a constant has exactly that mean. */
static double mean_target(const smooth_problem *problem, int64_t t) {
    const double origin = smooth_target(problem, t, 0);
    double sum = 0;
    double total = 0;
    for (int64_t i = 0; i < problem->rows.points.count; i++) {
        sum += ridge_weight(&problem->rows, i) * (smooth_target(problem, t, i) - origin);
        total += ridge_weight(&problem->rows, i);
    }
    return gram_mean(problem->rows.gram, origin + sum / total, total);
}

/* With an intercept, a regression starts from the best constant. Under a quadratic loss that is
 * taken out of the targets, and under a link it is the problem's offset. */
static mercer_status centre_targets(mercer_context *context, pool *owner, shared_work *work) {
    smooth_problem *problem = &work->problem;
    const loss_function *loss = problem->loss;
    TRY(model_class_pairs(context, owner, &work->job.base, &work->pairs));
    ALLOCATE(context, owner, work->means, problem->functions);
    for (int64_t t = 0; loss->quadratic && problem->rows.intercept && t < problem->functions; t++) {
        work->means[t] = mean_target(problem, t);
    }
    const double mean = loss->link ? mean_target(problem, 0) : 0;
    const double level = loss->link ? loss->link(mean) : 0;
    if (!isfinite(level) && problem->rows.intercept) {
        return FAIL(
            context, MERCER_ERROR_INPUT,
            "target %lld is always %g, so the %s loss has no best intercept; check the target",
            (long long)work->first + 1, mean, loss->name);
    }
    problem->offset = problem->rows.intercept ? level : 0;
    work->means[0] += problem->offset;
    problem->typical_curvature =
        loss->curvature(&problem->parameters, mean, isfinite(level) ? level : 0) /
        (double)smooth_blocks(problem);
    return MERCER_OK;
}

/* Lists the present penalty, and the positive ones that a cache announces. */
static mercer_status list_penalties(mercer_context *context, pool *owner, const fit_job *job,
                                    smooth_problem *problem) {
    const int64_t announced = job->cache ? job->cache->count : 0;
    double *penalties = NULL;
    ALLOCATE_RAW(context, owner, penalties, announced + 1);
    penalties[problem->penalty_count++] = problem->rows.penalty;
    for (int64_t i = 0; i < announced; i++) {
        const double C = job->cache->strengths[i];
        penalties[problem->penalty_count] = 1 / C;
        problem->penalty_count += isfinite(C) && C != job->base.chosen.C;
    }
    problem->penalties = penalties;
    return MERCER_OK;
}

/* Poses `count` of the job's rows, from `first`. */
static mercer_status pose(mercer_context *context, pool *owner, const fit_job *job, int64_t first,
                          int64_t count, bool partial, shared_work *work) {
    const space *known = job->kernel_space;
    const settings *chosen = &job->base.chosen;
    const selection points =
        select_part(&(selection){&known->lifted, job->rows, job->count, 0}, first, count);
    double *weights = NULL;
    if (job->weights && count < job->data->rows) {
        ALLOCATE_RAW(context, owner, weights, count);
    }
    for (int64_t i = 0; weights && i < count; i++) {
        weights[i] = job->weights[selected_row(&points, i)];
    }
    work->job = *job;
    work->problem = (smooth_problem){.rows = {.gram = known->gram,
                                              .points = points,
                                              .inputs = {&known->points, points.rows, count, first},
                                              .weights = weights ? weights : job->weights,
                                              .penalty = 1 / chosen->C,
                                              .intercept = chosen->intercept,
                                              .tolerance = chosen->tolerance},
                                     .target = centred_target,
                                     .source = work,
                                     .loss = chosen->loss,
                                     .parameters = chosen->parameters};
    TRY(partial ? gram_partition(context, owner, count, &work->problem.rows.gram) : MERCER_OK);
    TRY(list_penalties(context, owner, job, &work->problem));
    TRY(list_functions(context, owner, job, work));
    TRY(smooth_blocks(&work->problem) > 1 ? find_own_functions(context, owner, work) : MERCER_OK);
    return centre_targets(context, owner, work);
}

/* With centres, ranks that hold all the rows each pose a part of them. */
static mercer_status pose_part(mercer_context *context, pool *owner, const fit_job *job,
                               shared_work *work) {
    if (job->data->share || job->base.chosen.centers == 0 || job->count < ranks_count(context)) {
        return pose(context, owner, job, 0, job->count, job->data->share, work);
    }
    const int64_t first = ranks_start(context, ranks_own(context), job->count);
    const int64_t end = ranks_start(context, ranks_own(context) + 1, job->count);
    return pose(context, owner, job, first, end - first, true, work);
}

/* Leaves the form NULL if a direct solve is likely to be quicker after all. */
static mercer_status open_form(mercer_context *context, pool *owner, const fit_job *job,
                               shared_work *work) {
    const smooth_problem *problem = &work->problem;
    design columns = design_of_map(&problem->rows);
    if (problem->way.basis == ON_ROWS) {
        SCRATCH(attempt);
        TRY(coefficient_form_open(context, attempt, problem, &work->form));
        if (work->form) {
            pool_adopt(owner, attempt);
        }
        return MERCER_OK;
    }
    TRY(problem->way.basis == ON_CENTRES
            ? centres_choose(context, owner, job, work, &columns)
            : memory_admit(context,
                           newton_bytes(&problem->rows.points, problem->functions,
                                        problem->functions * columns.width),
                           "a fit of the features' weights", "use fewer features"));
    return weight_form_open(context, owner, problem, &columns, &work->form);
}

static void choose(const mercer_context *context, solver_kind wanted, shared_work *work) {
    smooth_problem *problem = &work->problem;
    problem->way =
        choose_method(context, &(problem_shape){.gram = problem->rows.gram,
                                                .points = problem->rows.points,
                                                .loss = problem->loss,
                                                .wanted = wanted,
                                                .on_centres = work->job.base.chosen.centers > 0,
                                                .functions = problem->functions,
                                                .penalty = problem->rows.penalty,
                                                .penalty_count = problem->penalty_count});
    problem->rows.on_features = problem->way.basis == ON_FEATURES;
}

static mercer_status prepare(mercer_context *context, pool *owner, const fit_job *job,
                             shared_work *work) {
    TRY(pose_part(context, owner, job, work));
    choose(context, job->base.chosen.solver, work);
    if (work->problem.way.kind == METHOD_NEWTON || work->problem.way.kind == METHOD_NEWTON_CG) {
        TRY(open_form(context, owner, job, work));
        if (!work->form) {
            choose(context, SOLVER_DIRECT, work);
        }
    }
    return MERCER_OK;
}

/* The cache serves positive penalties, on the rows that it first saw, if one solve covers all the
 * functions. */
static mercer_status find_work(mercer_context *context, pool *scratch, const fit_job *job,
                               int64_t first, int64_t end, shared_work **work) {
    const bool whole = end - first == model_function_count(&job->base);
    fit_cache *cache = whole && isfinite(job->base.chosen.C) ? job->cache : NULL;
    if (cache && cache->work && cache->work->job.rows == job->rows) {
        *work = cache->work;
        (*work)->problem.rows.penalty = 1 / job->base.chosen.C;
        return MERCER_OK;
    }
    const bool keep = cache && !cache->work;
    pool *owner = keep ? &cache->memory : scratch;
    ALLOCATE(context, owner, *work, 1);
    **work = (shared_work){.first = first, .end = end};
    TRY(prepare(context, owner, job, *work));
    if (keep) {
        cache->work = *work;
    }
    return MERCER_OK;
}

static mercer_status solve(mercer_context *context, pool *scratch, const shared_work *work,
                           ridge_solution *solution) {
    dense targets = dense_of(NULL, work->problem.functions, work->problem.rows.points.count);
    *solution = (ridge_solution){.rank = -1, .condition = NAN, .taken = work->problem.way};
    ALLOCATE(context, scratch, solution->alpha,
             targets.rows * (work->centre_rows ? work->centre_count : targets.columns));
    ALLOCATE(context, scratch, solution->intercepts, targets.rows);
    if (work->form) {
        return newton_solve(context, scratch, work->form, solution);
    }
    ALLOCATE(context, scratch, solution->values, targets.rows * targets.columns);
    ALLOCATE_RAW(context, scratch, targets.values, targets.rows * targets.columns);
    for (int64_t t = 0; t < targets.rows; t++) {
        for (int64_t i = 0; i < targets.columns; i++) {
            dense_set(targets, t, i, smooth_target(&work->problem, t, i));
        }
    }
    const method_kind kind = work->problem.way.kind;
    return (kind == METHOD_DESCENT ? ridge_descend
            : kind == METHOD_QR
                ? ridge_least_squares
                : ridge_direct)(context, scratch, &work->problem.rows, targets, solution);
}

static mercer_status solve_group(mercer_context *context, pool *owner, const fit_job *job,
                                 int64_t first, int64_t end, fitted_function *functions,
                                 mercer_model *model, method *taken) {
    SCRATCH(scratch);
    ridge_solution solution;
    shared_work *work = NULL;
    TRY(find_work(context, scratch, job, first, end, &work));
    TRY(solve(context, scratch, work, &solution));
    /* Conjugate gradients fail on a matrix that is indefinite, or singular in float64. */
    if (!(solution.gap <= work->problem.rows.tolerance) &&
        isfinite(work->problem.way.direct_cost) && !context_expired(context)) {
        shared_work plain = *work;
        plain.form = NULL;
        choose(context, SOLVER_DIRECT, &plain);
        TRY(solve(context, scratch, &plain, &solution));
    }
    *taken = solution.taken;
    return smooth_describe(context, owner, work, &solution, functions, model);
}

/* Targets share one solve only if they have the same curvature. Otherwise they take turns, and each
 * has the whole memory budget. */
mercer_status fit_smooth(mercer_context *context, pool *owner, const fit_job *job,
                         fitted_function *functions, mercer_model *model, method *taken) {
    const int64_t count = model->coefficients.functions;
    const int64_t step = model->chosen.loss->quadratic || model->chosen.loss->joint ? count : 1;
    for (int64_t first = 0; first < count; first += step) {
        TRY(solve_group(context, owner, job, first, first + step, functions, model, taken));
    }
    return MERCER_OK;
}

/* The centres of a Nystrom model: drawn from the training rows, or given. */
#include "base/random.h"
#include "data/share.h"
#include "fit/solve_smooth.h"
#include "solver/newton/sketch.h"

/* Pivots are taken from this many times as many rows, which keeps the memory to O(m^2). */
enum { CANDIDATES_A_PIVOT = 4 };

mercer_status centres_place(mercer_context *context, pool *owner, const mercer_data *given,
                            fit_job *job) {
    if (kernel_is_precomputed(&job->kernel_space->kernel)) {
        return FAIL(
            context, MERCER_ERROR_OPTION,
            "a precomputed kernel's centres must be training rows; give their number ({centers})");
    }
    matrix placed;
    matrix *points = NULL;
    ALLOCATE(context, owner, points, 1);
    const mercer_status status = space_place(context, owner, job->kernel_space, given, &placed);
    if (status != MERCER_OK) {
        return FAIL(context, status, "in the centres: %s", context->error);
    }
    /* As the model will store them: without the columns that training never saw. */
    const selection all = select_all(&placed);
    job->centres = points;
    return matrix_gather(context, owner, &all, points);
}

static int64_t count_candidates(const settings *chosen, int64_t rows) {
    return MIN((chosen->pivot_centers ? CANDIDATES_A_PIVOT : 1) * MIN(chosen->centers, rows), rows);
}

/* Draws candidates from `total` rows, of which the job's start at `first`, and lists the job's own.
 * Selection sampling keeps the rows in order. */
static mercer_status draw_rows(mercer_context *context, pool *owner, const fit_job *job,
                               int64_t first, int64_t total, selection *drawn,
                               const double **drawn_weights) {
    int64_t wanted = count_candidates(&job->base.chosen, total);
    int64_t *rows = NULL;
    double *weights = NULL;
    ALLOCATE_RAW(context, owner, rows, wanted);
    ALLOCATE_RAW(context, owner, weights, wanted);
    drawn->rows = rows;
    drawn->count = 0;
    *drawn_weights = weights;
    random_stream stream = {~context->options.seed};
    for (int64_t i = 0; wanted > 0 && i < first + job->count; i++) {
        const bool taken = random_uniform(&stream) * (double)(total - i) < (double)wanted;
        wanted -= taken;
        if (taken && i >= first) {
            rows[drawn->count] = job_row(job, i - first);
            weights[drawn->count++] = job_weight(job, job_row(job, i - first));
        }
    }
    return MERCER_OK;
}

static mercer_status gather(mercer_context *context, pool *owner, fit_job *job) {
    int64_t first = 0;
    TRY(ranks_offset(context, job->count, &first));
    const int64_t total = (int64_t)ranks_total(context, (double)job->count);
    selection own = {.points = &job->kernel_space->points};
    const double *weights = NULL;
    TRY(context_poll(context));
    TRY(draw_rows(context, owner, job, first, total, &own, &weights));
    matrix *points = NULL;
    int64_t *origins = NULL;
    ALLOCATE(context, owner, points, 1);
    ALLOCATE_RAW(context, owner, origins, own.count);
    for (int64_t i = 0; i < own.count; i++) {
        origins[i] = job->data->rows_before + own.rows[i];
    }
    TRY(matrix_gather(context, owner, &own, points));
    job->centres = points;
    REQUIRE_MEMORY(job->centre_origins = ranks_gather(context, owner, origins,
                                                      &(int64_t){own.count}, sizeof *origins));
    REQUIRE_MEMORY(job->centre_weights = ranks_gather(context, owner, weights,
                                                      &(int64_t){own.count}, sizeof *weights));
    return matrix_join_ranks(context, owner, points);
}

mercer_status centres_gather(mercer_context *context, pool *owner, fit_job *job) {
    const bool together = context->together;
    context->together = data_ranks(context, job->data);
    const mercer_status status = gather(context, owner, job);
    context->together = together;
    return status;
}

/* The solver has the centres in the order of their pivoting. */
static mercer_status list_centres(mercer_context *context, pool *owner, const selection *candidates,
                                  const design *columns, shared_work *work) {
    const selection *centres = &columns->centres->chosen;
    ALLOCATE_RAW(context, owner, work->centre_rows, centres->count);
    ALLOCATE_RAW(context, owner, work->centre_places, centres->count);
    for (int64_t i = 0; i < candidates->count; i++) {
        for (int64_t place = 0; place < centres->count; place++) {
            if (centres->rows[place] == selected_row(candidates, i)) {
                work->centre_rows[work->centre_count] = centres->rows[place];
                work->centre_places[work->centre_count++] = place;
            }
        }
    }
    return MERCER_OK;
}

mercer_status centres_choose(mercer_context *context, pool *owner, const fit_job *job,
                             shared_work *work, design *columns) {
    const settings *chosen = &job->base.chosen;
    const smooth_problem *problem = &work->problem;
    selection candidates = {.points = &job->kernel_space->lifted,
                            .count = job->centres ? job->centres->rows
                                                  : count_candidates(chosen, job->count)};
    const int64_t most = MIN(chosen->centers, candidates.count);
    /* A loss that is not quadratic keeps a leverage, and each function's curvature and two values.
     */
    const double a_row = !problem->loss->quadratic ? 4 + 24 * (double)problem->functions : 0;
    const double pivoting = 8.0 * (double)most * (double)candidates.count;
    TRY(memory_admit(context,
                     newton_vector_bytes(problem->functions * most) +
                         a_row * (double)problem->rows.points.count +
                         8.0 * (double)most * (double)most +
                         MAX(pivoting, sketch_bytes(problem, most)),
                     "a fit on this many centres", "use fewer ({centers})"));
    const double *weights = job->centre_weights;
    if (job->centres) {
        matrix *lifted = NULL;
        ALLOCATE(context, owner, lifted, 1);
        TRY(kernel_lift(context, owner, &job->base.kernel, job->centres, lifted));
        candidates.points = lifted;
    } else {
        TRY(draw_rows(context, owner, job, 0, job->count, &candidates, &weights));
    }
    /* An operator follows its points, and every rank must find the same pivots. */
    const gram_operator *among = problem->rows.gram;
    TRY(context->together && !kernel_is_precomputed(&job->base.kernel)
            ? gram_open(context, owner, gram_kernel(among), &candidates, &among)
            : MERCER_OK);
    TRY(design_of_centres(context, owner, &problem->rows, among, &candidates, weights, most,
                          columns));
    if (columns->width < chosen->centers && !context_expired(context)) {
        context_note(context, "kept %lld of the %lld centres, as %s", (long long)columns->width,
                     (long long)chosen->centers,
                     columns->width < most ? "these span the others to within rounding"
                                           : "there are no more rows");
    }
    return list_centres(context, owner, &candidates, columns, work);
}

/* The operator's calls, as sweeps, and how ranks share them. */
#include "base/ranks.h"
#include "gram/tiles/sweep.h"

/* Less work than this, in multiplications, does not repay a reduction over ranks, nor less than
 * this for each sum in it. */
static const double WORK_FOR_RANKS = 3e6, WORK_FOR_A_SUM = 1000;
/* With fewer panels, using symmetry does not pay. */
enum { FEWEST_MIRRORED_PANELS = 5 };

static mercer_status pack_and_sweep(mercer_context *context, const selection *chosen, sweep job) {
    if (job.queries->chosen.count == 0) {
        return MERCER_OK;
    }
    RECYCLED_SCRATCH(context, scratch);
    gram_sources sources;
    mercer_status status = gram_pack_sources(context, scratch, job.plan, chosen, &sources);
    if (status == MERCER_OK) {
        job.sources = &sources;
        status = sweep_run(context, &job);
    }
    return status;
}

static bool worth_ranks(const mercer_context *context, const selection *sources, const sweep *job) {
    const double a_query = (double)sources->count * sweep_value_cost(job->plan);
    return context->together && a_query >= WORK_FOR_A_SUM * (double)job->functions &&
           a_query * (double)job->queries->chosen.count >= WORK_FOR_RANKS;
}

/* Each sum, of a query or in a stripe, is made whole on one rank, and the others add zeros to it.
 * So the result is that of one process to the last bit. */
static mercer_status apply(mercer_context *context, const selection *sources, sweep job) {
    if (!worth_ranks(context, sources, &job)) {
        return pack_and_sweep(context, sources, job);
    }
    RECYCLED_SCRATCH(context, scratch);
    const int64_t functions = job.functions;
    const int64_t count = job.queries->chosen.count * functions;
    double *sums = job.results;
    double *own = NULL;
    ALLOCATE(context, scratch, own, count);
    job.results = own;
    job.part = ranks_own(context);
    job.parts = ranks_count(context);
    TRY(ranks_check_values(context, job.coefficients, sources->count * functions));
    TRY(pack_and_sweep(context, sources, job));
    TRY(ranks_sum(context, own, count));
    TRY(job.mirror ? ranks_sum(context, job.mirror, STRIPES * count) : MERCER_OK);
    for (int64_t at = 0; at < count; at++) {
        sums[at] += own[at];
    }
    return MERCER_OK;
}

mercer_status gram_block(mercer_context *context, const gram_operator *plan,
                         const selection *sources, const gram_queries *queries, void *values,
                         int64_t stride) {
    sweep job = {.plan = plan, .queries = queries, .results = values, .stride = stride};
    if (!queries->indexed) {
        return pack_and_sweep(context, sources, job);
    }
    /* The sides change places, so that the index is made once, and has long lists. */
    gram_sources indexed = *queries->indexed;
    indexed.chosen.count = queries->chosen.count;
    job.sources = &indexed;
    job.queries = &(gram_queries){.chosen = *sources};
    job.transposed = true;
    return sweep_run(context, &job);
}

mercer_status gram_multiply(mercer_context *context, const gram_operator *plan,
                            const gram_sources *sources, const gram_runs *coefficients,
                            const gram_queries *queries, double *sums) {
    return sweep_run(context, &(sweep){.plan = plan,
                                       .sources = sources,
                                       .queries = queries,
                                       .functions = coefficients->functions,
                                       .runs = coefficients->tiles,
                                       .results = sums});
}

/* Under a plain dot product, one function's sources add up to a single source. */
static bool can_combine(const gram_operator *plan, int64_t functions) {
    return functions == 1 && !plan->precomputed && kernel_is_dot_product(plan->kernel);
}

static mercer_status combine_and_apply(mercer_context *context, const selection *sources,
                                       sweep job) {
    if (!can_combine(job.plan, job.functions)) {
        return apply(context, sources, job);
    }
    RECYCLED_SCRATCH(context, scratch);
    matrix combined;
    mercer_status status = matrix_combine(context, scratch, sources, job.coefficients, &combined);
    job.coefficients = &(const double){1};
    status = status == MERCER_OK ? pack_and_sweep(context, &(selection){&combined, NULL, 1, 0}, job)
                                 : status;
    return status;
}

mercer_status gram_apply(mercer_context *context, const gram_operator *plan,
                         const selection *sources, int64_t functions, const double *coefficients,
                         const gram_queries *queries, double *sums) {
    return combine_and_apply(context, sources,
                             (sweep){.plan = plan,
                                     .queries = queries,
                                     .functions = functions,
                                     .coefficients = coefficients,
                                     .results = sums});
}

mercer_status gram_apply_beside(mercer_context *context, const gram_operator *plan,
                                const selection *sources, const double *coefficients,
                                const gram_queries *queries, double *sums, gram_callback callback) {
    callback_run first = {.callback = callback};
    TRY(combine_and_apply(context, sources,
                          (sweep){.plan = plan,
                                  .queries = queries,
                                  .functions = 1,
                                  .coefficients = coefficients,
                                  .results = sums,
                                  .first = &first}));
    return first.done ? MERCER_OK : callback.run(callback.argument);
}

double gram_symmetric_bytes(const gram_operator *plan, int64_t count, int64_t functions) {
    const double stripes = functions > MOST_MIRRORED ? 0 : STRIPES * (double)functions;
    return (double)count * (16 * (plan->cost + 1) + 8 * stripes);
}

mercer_status gram_apply_symmetric(mercer_context *context, const gram_operator *plan,
                                   const selection *points, int64_t functions,
                                   const double *coefficients, double *sums) {
    const int64_t n = points->count;
    const gram_queries queries = {.chosen = *points};
    if (functions > MOST_MIRRORED || can_combine(plan, functions) ||
        n < (int64_t)FEWEST_MIRRORED_PANELS * panel_width(plan)) {
        return gram_apply(context, plan, points, functions, coefficients, &queries, sums);
    }
    RECYCLED_SCRATCH(context, scratch);
    double *mirror = NULL;
    ALLOCATE(context, scratch, mirror, STRIPES * functions * n);
    const mercer_status status = apply(context, points,
                                       (sweep){.plan = plan,
                                               .queries = &queries,
                                               .functions = functions,
                                               .coefficients = coefficients,
                                               .results = sums,
                                               .mirror = mirror});
    for (int64_t part = 0; part < STRIPES * functions; part++) {
        for (int64_t i = 0; i < n; i++) {
            sums[i * functions + part % functions] += mirror[part * n + i];
        }
    }
    return status;
}

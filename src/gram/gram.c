/* Shares panels of queries among threads, and passes every source by each panel. */
#include "base/ranks.h"
#include "base/team.h"
#include "gram/panel.h"

#include <string.h>

/* Less work than this, in multiplications, does not repay waking a thread. */
static const double WORK_FOR_A_THREAD = 3e5;
/* Nor does less than this repay a reduction over ranks, nor less than this for each sum in it. */
static const double WORK_FOR_RANKS = 3e6, WORK_FOR_A_SUM = 1000;
/* What shaping a value costs, in multiplications. */
static const double SHAPE_COST = 12;
enum { TILES_BETWEEN_POLLS = 256 };
/* A symmetric product deals its panels into this many stripes, each with sums of its own, so that
 * the order of additions does not depend on the threads. It pays for only so many functions. */
enum { STRIPES = 32, MOST_MIRRORED = 8, FEWEST_MIRRORED_PANELS = 5 };

typedef struct errand_run {
    gram_errand errand;
    bool done;
    mercer_status status;
} errand_run;

typedef struct sweep {
    const gram *plan;
    const gram_sources *sources;
    const gram_queries *queries;
    int64_t functions;          /* 0 to store the block */
    const double *coefficients; /* each function in turn has one for every source; or NULL */
    const tile_runs *runs;      /* in their place, by tile */
    void *results;
    int64_t stride;
    bool transposed; /* whether a stored block has a row for each query */
    /* In a symmetric product, a panel meets only the sources up to itself, and what it gives the
     * earlier ones goes here, by stripe and function. Otherwise NULL. */
    double *mirror;
    mercer_context *context;
    struct workspace *spaces; /* one for each thread */
    /* This rank takes the stripes `part`, `part + parts`, .... With 0 parts it takes all. */
    int part, parts;
    errand_run *first; /* or NULL */
} sweep;

/* Threads copy the job, so that only the counter's cache line moves between them. */
typedef struct supply {
    const sweep *job;
    _Alignas(64) atomic_int_fast64_t next_stripe;
} supply;

typedef struct workspace {
    panel_space panel;
    void *stack;
    double *sums; /* function after function, each as wide as the panel */
    void *own;    /* with a mirror: the panel's own coefficients, a panel row for each function */
} workspace;

static inline void store_across(bool single, const tile *values, int64_t count, void *to,
                                int64_t stride) {
    const tile from = *values;
    for (int64_t lane = 0; lane < count; lane++) {
        for (int64_t i = 0; i < from.height; i++) {
            real_set(single, to, lane * stride + i,
                     real_get(single, from.values, i * from.width + lane));
        }
    }
}

static void store_tile(const sweep *job, const tile *values, int64_t source, int64_t query,
                       int64_t count) {
    const bool single = job->plan->routines->single;
    if (job->transposed) {
        void *to = real_at(single, job->results, query * job->stride + source);
        single ? store_across(true, values, count, to, job->stride)
               : store_across(false, values, count, to, job->stride);
        return;
    }
    for (int64_t i = 0; i < values->height; i++) {
        memcpy(real_at(single, job->results, (source + i) * job->stride + query),
               real_at(single, values->values, i * values->width),
               (size_t)(count * real_size(single)));
    }
}

static void multiply_tile(const sweep *job, const tile *values, int64_t source,
                          const workspace *space) {
    const tile_routines *routines = job->plan->routines;
    if (job->runs) {
        routines->accumulate_runs(values, &job->runs[source / TILE_HEIGHT], space->sums);
        return;
    }
    for (int64_t f = 0; f < job->functions; f++) {
        routines->accumulate(values, job->coefficients + f * job->sources->chosen.count + source,
                             space->sums + f * values->width);
    }
}

static void mirror_tile(const sweep *job, tile values, int64_t source, int64_t query,
                        const workspace *space) {
    const tile_routines *routines = job->plan->routines;
    const int64_t n = job->sources->chosen.count;
    const int64_t functions = job->functions;
    double *stripe = job->mirror + query / panel_width(job->plan) % STRIPES * functions * n;
    values.height = (int)MIN(values.height, query - source);
    for (int64_t f = 0; f < functions; f++) {
        routines->accumulate_across(&values, (const char *)space->own + f * PANEL_BYTES,
                                    stripe + f * n + source);
    }
}

static void start_sums(const sweep *job, const panel *queries, int64_t query,
                       const workspace *space) {
    memset(space->sums, 0, (size_t)(job->functions * queries->width) * sizeof *space->sums);
    for (int64_t f = 0; job->mirror && f < job->functions; f++) {
        const double *values = job->coefficients + f * job->sources->chosen.count + query;
        for (int64_t lane = 0; lane < queries->width; lane++) {
            real_set(job->plan->routines->single, (char *)space->own + f * PANEL_BYTES, lane,
                     lane < queries->queries.count ? values[lane] : 0);
        }
    }
}

/* A band of functions at a time, since there may be thousands. */
static void deliver_sums(const sweep *job, const panel *queries, int64_t query,
                         const workspace *space) {
    enum { BAND = 16 };
    const int64_t functions = job->functions;
    double *results = (double *)job->results + query * functions;
    for (int64_t first = 0; first < functions; first += BAND) {
        for (int64_t lane = 0; lane < queries->queries.count; lane++) {
            for (int64_t f = first; f < MIN(first + BAND, functions); f++) {
                results[lane * functions + f] += space->sums[f * queries->width + lane];
            }
        }
    }
}

static void run_errand(errand_run *first) {
    first->status = first->errand.run(first->errand.argument);
    first->done = true;
}

static void sweep_panel(mercer_context *context, const sweep *job, int64_t query,
                        workspace *space) {
    const panel queries = panel_open(job->plan, job->sources, job->queries, query, &space->panel);
    if (job->functions) {
        start_sums(job, &queries, query, space);
    }
    gram_sources sources = *job->sources;
    sources.chosen.count = job->mirror ? query + queries.queries.count : sources.chosen.count;
    for (int64_t source = 0; source < sources.chosen.count; source += TILE_HEIGHT) {
        if (source / TILE_HEIGHT % TILES_BETWEEN_POLLS == 0 && context_poll(context) != MERCER_OK) {
            break;
        }
        const tile values = panel_evaluate(job->plan, &queries, &sources, source, space->stack);
        if (job->functions) {
            if (job->mirror) {
                mirror_tile(job, values, source, query, space);
            }
            multiply_tile(job, &values, source, space);
        } else {
            store_tile(job, &values, source, query, queries.queries.count);
        }
    }
    if (job->functions) {
        deliver_sums(job, &queries, query, space);
    }
}

/* Without a mirror, each panel is a stripe of its own. */
static void take_panels(void *argument, int member) {
    supply *common = argument;
    const sweep own = *common->job;
    const sweep *job = &own;
    mercer_context *context = job->context;
    workspace own_space = job->spaces[member];
    workspace *space = &own_space;
    if (member == 0 && job->first) {
        run_errand(job->first);
    }
    const int64_t width = panel_width(job->plan);
    const int64_t count = job->queries->chosen.count;
    const int64_t step = job->mirror ? STRIPES * width : count;
    const int64_t skip = MAX(job->parts, 1) * width;
    for (int64_t first; (first = job->part * width + atomic_fetch_add(&common->next_stripe, skip)) <
                        MIN(step, count);) {
        for (int64_t query = first; query < count; query += step) {
            if (atomic_load(&context->root->cancelled)) {
                return;
            }
            sweep_panel(context, job, query, space);
        }
    }
}

static mercer_status reserve(mercer_context *context, pool *scratch, const sweep *job,
                             workspace *space) {
    const gram *plan = job->plan;
    TRY(panel_reserve(context, scratch, plan, job->sources, job->queries, &space->panel));
    REQUIRE_MEMORY(space->stack = pool_raw(context, scratch, plan->function->depth,
                                           (size_t)TILE_HEIGHT * PANEL_BYTES));
    if (job->functions) {
        const int64_t width =
            MIN(panel_width(plan), round_up(job->queries->chosen.count, plan->routines->lanes));
        ALLOCATE_RAW(context, scratch, space->sums, job->functions * width);
    }
    if (job->mirror) {
        REQUIRE_MEMORY(space->own = pool_raw(context, scratch, MOST_MIRRORED, PANEL_BYTES));
    }
    return MERCER_OK;
}

static mercer_status share_out(mercer_context *context, pool *scratch, sweep *job) {
    const int64_t queries = job->queries->chosen.count;
    const int64_t panels = round_up(queries, panel_width(job->plan)) / panel_width(job->plan);
    const double work =
        (double)queries * (double)job->sources->chosen.count * (job->plan->cost + SHAPE_COST);
    const int most = (int)MIN(team_available(context), panels);
    const int threads = (int)MAX(1, MIN(most, work / WORK_FOR_A_THREAD));
    workspace *spaces = NULL;
    ALLOCATE(context, scratch, spaces, threads);
    for (int i = 0; i < threads; i++) {
        TRY(reserve(context, scratch, job, &spaces[i]));
    }
    job->context = context;
    job->spaces = spaces;
    team_share(context, threads, take_panels, &(supply){.job = job});
    return context_poll(context);
}

static mercer_status run_sweep(mercer_context *context, sweep *job) {
    if (job->sources->chosen.count == 0 || job->queries->chosen.count == 0) {
        return MERCER_OK;
    }
    pool scratch = {0};
    const mercer_status status = share_out(context, &scratch, job);
    pool_recycle(context, &scratch);
    return status;
}

static mercer_status pack_and_sweep(mercer_context *context, const selection *chosen, sweep job) {
    if (job.queries->chosen.count == 0) {
        return MERCER_OK;
    }
    pool scratch = {0};
    gram_sources sources;
    mercer_status status = gram_pack_sources(context, &scratch, job.plan, chosen, &sources);
    if (status == MERCER_OK) {
        job.sources = &sources;
        status = run_sweep(context, &job);
    }
    pool_recycle(context, &scratch);
    return status;
}

/* Each sum, of a query or in a stripe, is made whole on one rank, and the others add zeros to it.
 * So the result is that of one process to the last bit. */
static mercer_status sweep_by_rank(mercer_context *context, pool *scratch, const selection *sources,
                                   sweep job) {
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

static bool worth_ranks(const mercer_context *context, const selection *sources, const sweep *job) {
    const double a_query = (double)sources->count * (job->plan->cost + SHAPE_COST);
    return context->together && a_query >= WORK_FOR_A_SUM * (double)job->functions &&
           a_query * (double)job->queries->chosen.count >= WORK_FOR_RANKS;
}

static mercer_status apply(mercer_context *context, const selection *sources, sweep job) {
    if (!worth_ranks(context, sources, &job)) {
        return pack_and_sweep(context, sources, job);
    }
    pool scratch = {0};
    const mercer_status status = sweep_by_rank(context, &scratch, sources, job);
    pool_recycle(context, &scratch);
    return status;
}

mercer_status gram_block(mercer_context *context, const gram *plan, const selection *sources,
                         const gram_queries *queries, void *values, int64_t stride) {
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
    return run_sweep(context, &job);
}

mercer_status gram_multiply(mercer_context *context, const gram *plan, const gram_sources *sources,
                            const gram_runs *coefficients, const gram_queries *queries,
                            double *sums) {
    return run_sweep(context, &(sweep){.plan = plan,
                                       .sources = sources,
                                       .queries = queries,
                                       .functions = coefficients->functions,
                                       .runs = coefficients->tiles,
                                       .results = sums});
}

/* Under a plain dot product, one function's sources add up to a single source. */
static bool can_combine(const gram *plan, int64_t functions) {
    const kernel_kind kind = plan->function->terms->kind;
    return functions == 1 && !plan->precomputed && plan->function->term_count == 1 &&
           (kind == KERNEL_LINEAR || kind == KERNEL_MAP);
}

static mercer_status combine_and_apply(mercer_context *context, const selection *sources,
                                       sweep job) {
    if (!can_combine(job.plan, job.functions)) {
        return apply(context, sources, job);
    }
    pool scratch = {0};
    matrix combined;
    mercer_status status = matrix_combine(context, &scratch, sources, job.coefficients, &combined);
    job.coefficients = &(const double){1};
    status = status == MERCER_OK ? pack_and_sweep(context, &(selection){&combined, NULL, 1, 0}, job)
                                 : status;
    pool_recycle(context, &scratch);
    return status;
}

mercer_status gram_apply(mercer_context *context, const gram *plan, const selection *sources,
                         int64_t functions, const double *coefficients, const gram_queries *queries,
                         double *sums) {
    return combine_and_apply(context, sources,
                             (sweep){.plan = plan,
                                     .queries = queries,
                                     .functions = functions,
                                     .coefficients = coefficients,
                                     .results = sums});
}

mercer_status gram_apply_beside(mercer_context *context, const gram *plan, const selection *sources,
                                const double *coefficients, const gram_queries *queries,
                                double *sums, gram_errand errand) {
    errand_run first = {.errand = errand};
    TRY(combine_and_apply(context, sources,
                          (sweep){.plan = plan,
                                  .queries = queries,
                                  .functions = 1,
                                  .coefficients = coefficients,
                                  .results = sums,
                                  .first = &first}));
    if (!first.done) { /* the product was empty */
        run_errand(&first);
    }
    return first.status;
}

mercer_status gram_apply_symmetric(mercer_context *context, const gram *plan,
                                   const selection *points, int64_t functions,
                                   const double *coefficients, double *sums) {
    const int64_t n = points->count;
    const gram_queries queries = {.chosen = *points};
    if (functions > MOST_MIRRORED || can_combine(plan, functions) ||
        n < (int64_t)FEWEST_MIRRORED_PANELS * panel_width(plan)) {
        return gram_apply(context, plan, points, functions, coefficients, &queries, sums);
    }
    pool scratch = {0};
    double *mirror = NULL;
    ALLOCATE(context, &scratch, mirror, STRIPES * functions * n);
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
    pool_recycle(context, &scratch);
    return status;
}

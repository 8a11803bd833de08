/* Shares panels of queries among threads, and passes every source by each panel. */
#include "gram/tiles/sweep.h"

#include "base/team.h"

#include <string.h>

/* Less work than this, in multiplications, does not repay waking a thread. */
static const double WORK_FOR_A_THREAD = 3e5;
enum { TILES_BETWEEN_POLLS = 256 };

/* Threads copy the job, so that only the counter's cache line moves between them. */
typedef struct supply {
    const sweep *job;
    mercer_context *context;
    const struct workspace *spaces; /* one for each thread */
    mercer_status status;           /* of `meanwhile` */
    _Alignas(64) atomic_int_fast64_t next_stripe;
} supply;

typedef struct workspace {
    panel_space panel;
    void *stack;
    double *sums; /* function after function, each as wide as the panel */
    void *own;    /* with a mirror: the panel's own coefficients, as accumulate_across takes them */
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
    routines->accumulate(values, job->functions, job->coefficients + source,
                         job->sources->chosen.count, space->sums);
}

static void mirror_tile(const sweep *job, tile values, int64_t source, int64_t query,
                        const workspace *space) {
    const int64_t stripe = query / panel_width(job->plan) % STRIPES;
    const int64_t first = stripe * job->sources->chosen.count + source;
    values.height = (int)MIN(values.height, query - source);
    job->plan->routines->accumulate_across(&values, job->functions, space->own,
                                           job->mirror + first * job->functions);
}

static void start_sums(const sweep *job, const panel *queries, int64_t query,
                       const workspace *space) {
    memset(space->sums, 0, (size_t)(job->functions * queries->width) * sizeof *space->sums);
    for (int64_t f = 0; job->mirror && f < job->functions; f++) {
        const double *values = job->coefficients + f * job->sources->chosen.count + query;
        for (int64_t lane = 0; lane < queries->width; lane++) {
            real_set(job->plan->routines->single, space->own,
                     across_place(job->functions, queries->width, f, lane),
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

static void sweep_panel(mercer_context *context, const sweep *job, int64_t query,
                        workspace *space) {
    const panel queries = panel_open(job->plan, job->sources, job->queries, query, &space->panel);
    if (job->functions) {
        start_sums(job, &queries, query, space);
    }
    tile_sources sources = *job->sources;
    sources.chosen.count = job->mirror ? query + queries.queries.count : sources.chosen.count;
    for (int64_t source = 0; source < sources.chosen.count; source += TILE_HEIGHT) {
        if (source / TILE_HEIGHT % TILES_BETWEEN_POLLS == 0 && context_poll(context) != MERCER_OK) {
            break;
        }
        const tile values =
            job->plan->make_tile(job->plan, &queries, &sources, source, space->stack);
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
    mercer_context *context = common->context;
    workspace own_space = common->spaces[member];
    workspace *space = &own_space;
    if (member == 0 && job->meanwhile) {
        common->status = job->meanwhile->run(job->meanwhile->argument);
        job->meanwhile->run = NULL;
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
    const tile_plan *plan = job->plan;
    TRY(panel_reserve(context, scratch, plan, job->sources, job->queries, &space->panel));
    REQUIRE_MEMORY(space->stack = pool_raw(context, scratch, plan->gram.kernel->depth,
                                           (size_t)TILE_HEIGHT * PANEL_BYTES));
    if (job->functions) {
        const int64_t width =
            MIN(panel_width(plan), round_up(job->queries->chosen.count, plan->routines->lanes));
        ALLOCATE_RAW(context, scratch, space->sums, job->functions * width);
    }
    if (job->mirror) {
        REQUIRE_MEMORY(space->own = pool_zeros(context, scratch, MOST_ACROSS, PANEL_BYTES));
    }
    return MERCER_OK;
}

static mercer_status share_out(mercer_context *context, pool *scratch, const sweep *job) {
    const int64_t queries = job->queries->chosen.count;
    const int64_t panels = round_up(queries, panel_width(job->plan)) / panel_width(job->plan);
    const double work =
        (double)queries * (double)job->sources->chosen.count * job->plan->gram.traits.cost;
    const int most = (int)MIN(team_available(context), panels);
    const int threads = (int)MAX(1, MIN(most, work / WORK_FOR_A_THREAD));
    workspace *spaces = NULL;
    ALLOCATE(context, scratch, spaces, threads);
    for (int i = 0; i < threads; i++) {
        TRY(reserve(context, scratch, job, &spaces[i]));
    }
    supply common = {job, context, spaces, MERCER_OK, 0};
    team_share(context, threads, take_panels, &common);
    TRY(common.status);
    return context_poll(context);
}

mercer_status sweep_run(mercer_context *context, const sweep *job) {
    if (job->sources->chosen.count == 0 || job->queries->chosen.count == 0) {
        return MERCER_OK;
    }
    RECYCLED_SCRATCH(context, scratch);
    const double late_before = context_lateness(context);
    const mercer_status status = share_out(context, scratch, job);
    context_record_overrun(context, "a pass over the kernel matrix",
                           context_lateness(context) - late_before);
    return status;
}

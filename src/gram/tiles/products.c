/* Blocks and products, as sweeps. */
#include "base/team.h"
#include "data/row_products.h"
#include "gram/tiles/sweep.h"

#include <string.h>

/* With fewer panels, using symmetry does not pay. */
enum { FEWEST_MIRRORED_PANELS = 5 };

static mercer_status pack_and_sweep(mercer_context *context, const selection *chosen, sweep job) {
    if (job.queries->chosen.count == 0) {
        return MERCER_OK;
    }
    RECYCLED_SCRATCH(context, scratch);
    tile_sources sources;
    TRY(pack_sources(context, scratch, job.plan, chosen, &sources));
    job.sources = &sources;
    return sweep_run(context, &job);
}

mercer_status tiles_block(mercer_context *context, const gram_operator *gram,
                          const selection *sources, const gram_queries *queries, void *values,
                          int64_t stride) {
    sweep job = {(const tile_plan *)gram, .queries = queries, .results = values, .stride = stride};
    if (!job.plan->indexed || !queries->bound) {
        return pack_and_sweep(context, sources, job);
    }
    /* The sides change places, so that the index is made once, and has long lists. */
    tile_sources indexed = *(const tile_sources *)queries->bound;
    indexed.chosen.count = queries->chosen.count;
    job.sources = &indexed;
    job.queries = &(gram_queries){.chosen = *sources};
    job.transposed = true;
    return sweep_run(context, &job);
}

double gram_symmetric_bytes(const gram_operator *gram, int64_t count, int64_t functions,
                            bool wide) {
    const double stripes = is_mirrored(functions, wide) ? STRIPES * (double)functions : 0;
    return (double)count * (16 * (gram->traits.summands + 1) + 8 * stripes);
}

/* Each sum, of a query or in a stripe, is made whole in one part, and the others add zeros to it.
 * So the result is that of an undivided product to the last bit. */
static mercer_status sweep_part(mercer_context *context, pool *scratch, const gram_product *product,
                                sweep job) {
    const int64_t count = job.queries->chosen.count * job.functions;
    double *own = NULL;
    ALLOCATE(context, scratch, own, count);
    job.results = own;
    job.part = product->part;
    job.parts = product->parts;
    TRY(pack_and_sweep(context, &product->sources, job));
    TRY(product->join(context, own, count));
    for (int64_t at = 0; at < count; at++) {
        product->sums[at] += own[at];
    }
    return job.mirror ? product->join(context, job.mirror, STRIPES * count) : MERCER_OK;
}

/* The stripes of a symmetric product may take tens of MB, so threads clear and add them. */
typedef struct stripes {
    double *values, *total;
    int64_t count; /* of sums in each */
} stripes;

enum { SUMS_IN_A_PIECE = 1 << 13 };

static void clear_stripes(void *argument, int64_t first, int64_t end) {
    const stripes *job = argument;
    memset(job->values + first * STRIPES, 0, (size_t)(end - first) * STRIPES * sizeof(double));
}

static void add_stripes(void *argument, int64_t first, int64_t end) {
    const stripes *job = argument;
    for (int64_t stripe = 0; stripe < STRIPES; stripe++) {
        for (int64_t at = first; at < end; at++) {
            job->total[at] += job->values[stripe * job->count + at];
        }
    }
}

mercer_status tiles_apply(mercer_context *context, const gram_operator *gram,
                          const gram_product *product) {
    RECYCLED_SCRATCH(context, scratch);
    const int64_t n = product->sources.count;
    const int64_t functions = product->functions;
    sweep job = {.plan = (const tile_plan *)gram,
                 .queries = product->queries,
                 .functions = functions,
                 .coefficients = product->coefficients,
                 .results = product->sums,
                 .meanwhile = product->meanwhile};
    /* Under a plain dot product, one function's sources add up to a single source. */
    if (functions == 1 && !job.plan->looked_up && kernel_is_dot_product(gram->kernel)) {
        return rows_apply(context, &product->sources, job.coefficients, &job.queries->chosen,
                          product->sums);
    }
    stripes mirror = {.total = product->sums, .count = n * functions};
    if (product->symmetric && is_mirrored(functions, product->wide) &&
        n >= (int64_t)FEWEST_MIRRORED_PANELS * panel_width(job.plan)) {
        ALLOCATE_RAW(context, scratch, mirror.values, STRIPES * mirror.count);
        TRY(team_for_range(context, mirror.count, SUMS_IN_A_PIECE, clear_stripes, &mirror));
        job.mirror = mirror.values;
    }
    TRY(product->join ? sweep_part(context, scratch, product, job)
                      : pack_and_sweep(context, &product->sources, job));
    return job.mirror ? team_for_range(context, mirror.count, SUMS_IN_A_PIECE, add_stripes, &mirror)
                      : MERCER_OK;
}

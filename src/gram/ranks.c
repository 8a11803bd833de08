/* The back end for several processes (base/ranks.h), around another. If every rank has all the
 * rows, they share out each large product. In a partition, they add up their sums over rows. */
#include "base/ranks.h"
#include "gram/backend.h"

#include <math.h>

/* Less work than this, in multiplications, does not repay a reduction over ranks, nor less than
 * this for each sum in it. */
static const double WORK_FOR_RANKS = 3e6, WORK_FOR_A_SUM = 1000;

typedef struct over_ranks {
    gram_operator gram;
    mercer_context *partition; /* the context that made one, or NULL */
} over_ranks;

static mercer_status apply(mercer_context *context, const gram_operator *gram,
                           const gram_product *product) {
    const double a_query = (double)product->sources.count * gram->traits.cost;
    gram_product own = *product;
    if (context->together && !((const over_ranks *)gram)->partition &&
        a_query >= WORK_FOR_A_SUM * (double)own.functions &&
        a_query * (double)own.queries->chosen.count >= WORK_FOR_RANKS) {
        TRY(ranks_check_values(context, own.coefficients, own.sources.count * own.functions));
        own.part = ranks_own(context);
        own.parts = ranks_count(context);
        own.join = ranks_sum;
    }
    return gram_run_product(context, gram->inner, &own);
}

/* Each rank does its work alone, in its own time. */
static mercer_status reduce(mercer_context *context, const gram_operator *gram,
                            const gram_reduction *job) {
    mercer_context *partition = ((const over_ranks *)gram)->partition;
    mercer_context *others = partition && context ? context : partition;
    TRY(job->inputs ? ranks_check_values(others, job->inputs, job->input_count) : MERCER_OK);
    if (context && job->work.run) { /* gram_total has neither */
        const bool together = context->together;
        context->together = false;
        const mercer_status status = job->work.run(job->work.argument);
        context->together = together;
        TRY(status);
    }
    return ranks_sum(others, job->sums, job->count);
}

static const gram_backend RANKS = {.apply = apply, .reduce = reduce};

/* Makes the float64 operator, and after it any float32 one. */
static mercer_status wrap(mercer_context *context, pool *owner, const gram_operator *inner,
                          over_ranks **made) {
    ALLOCATE(context, owner, *made, 2);
    for (over_ranks *each = *made; inner; each++, inner = inner->single) {
        each->gram = (gram_operator){&RANKS, inner, inner->kernel,
                                     inner->single ? &each[1].gram : NULL, inner->traits};
    }
    return MERCER_OK;
}

mercer_status ranks_wrap(mercer_context *context, pool *owner, const gram_operator **gram) {
    over_ranks *made = NULL;
    TRY(context->together ? wrap(context, owner, *gram, &made) : MERCER_OK);
    *gram = made ? &made->gram : *gram;
    return MERCER_OK;
}

/* Traits steer the solvers, so they become the same on every rank. */
mercer_status gram_partition(mercer_context *context, pool *owner, int64_t count,
                             const gram_operator **gram) {
    if (!context->together) {
        return MERCER_OK;
    }
    over_ranks *made = NULL;
    TRY(wrap(context, owner, (*gram)->backend == &RANKS ? (*gram)->inner : *gram, &made));
    made->gram.single = ranks_total(context, !made->gram.single) > 0 ? NULL : made->gram.single;
    for (int single = 0; single <= (made->gram.single != NULL); single++) {
        gram_traits *traits = &made[single].gram.traits;
        made[single].partition = context;
        traits->part = ranks_own(context);
        traits->cost = ranks_mean(context, traits->cost, 1);
        traits->rounding = sqrt(ranks_mean(context, pow(traits->rounding, 2), (double)count));
    }
    *gram = &made->gram;
    return MERCER_OK;
}

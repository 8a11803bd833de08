/* One pass of all the sources by all the queries, of which each of the operator's calls is made. */
#ifndef MERCER_GRAM_TILES_SWEEP_H
#define MERCER_GRAM_TILES_SWEEP_H

#include "gram/tiles/panel.h"

/* A symmetric product deals its panels into this many stripes, each with sums of its own, so that
 * the order of additions does not depend on the threads. */
enum { STRIPES = 32 };

/* Using the symmetry pays for only so many functions. */
static inline bool is_mirrored(int64_t functions, bool wide) {
    return functions <= (wide ? MOST_ACROSS : MOST_ACROSS / 2);
}

typedef struct sweep {
    const tile_plan *plan;
    const tile_sources *sources;
    const gram_queries *queries;
    int64_t functions;          /* 0 to store the block */
    const double *coefficients; /* each function in turn has one for every source; or NULL */
    const tile_runs *runs;      /* in their place, by tile */
    void *results;
    int64_t stride;
    bool transposed; /* whether a stored block has a row for each query */
    /* In a symmetric product, a panel meets only the sources up to itself, and what it gives the
     * earlier ones goes here, by stripe, source and function. Otherwise NULL. */
    double *mirror;
    /* This call takes the stripes `part`, `part + parts`, .... With 0 parts it takes all. */
    int part, parts;
    gram_callback *meanwhile; /* see gram_product */
} sweep;

/* An empty sweep leaves `meanwhile` undone. */
mercer_status sweep_run(mercer_context *context, const sweep *job);

/* The calls of gram/backend.h, for any tile_plan. */
__typeof__(gram_block) tiles_block;
__typeof__(gram_run_product) tiles_apply;
__typeof__(gram_differentiate) tiles_differentiate;
__typeof__(gram_expand) tiles_expand;
__typeof__(gram_evaluate) tiles_evaluate;

#endif

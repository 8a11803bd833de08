/* The search for candidates: families of kernels, their grids, and screening on a sample. */
#ifndef MERCER_STUDY_COMPARE_SEARCH_H
#define MERCER_STUDY_COMPARE_SEARCH_H

#include "study/compare/comparison.h"

typedef struct family {
    const char *const *specs; /* the caller's; or NULL, for the text below around a gamma */
    int64_t spec_count;
    const char *before, *after;
    double gamma;
    int reach;     /* steps on either side of that gamma; with 0 it stays */
    double middle; /* the C to start from */
    bool learns;   /* numbers of its kernels, and so C too unless that is listed */
} family;

/* One family under one variant. Each axis has a low side, 0, and a high side, 1. */
typedef struct grid {
    int64_t family, variant;
    int64_t ends[AXIS_COUNT][2];
    int growth[AXIS_COUNT][2];
    bool grows[AXIS_COUNT];
    bool grown;
} grid;

typedef struct search {
    mercer_comparison *study;
    family *families;
    int64_t family_count;
    grid *grids; /* by family, and within that by variant */
    int64_t grid_count;
    double variance, mean_square, deviation; /* of the columns, each summed */
    double target_deviation;
    double tolerance; /* 0, or the tightest that new candidates need, unless the caller set one */
} search;

static inline grid *grid_of(const search *state, const candidate *entry) {
    return &state->grids[entry->family * state->study->variant_count + entry->variant];
}

/* Takes the caller's kernels, or else the usual ones. After those, and not counted, comes "auto".
 * It also adds variants for any epsilon that is searched. */
mercer_status families_find(mercer_context *context, pool *scratch, const fit_job *whole,
                            search *state);

/* The kernel at a step along the widths, or NULL without memory. */
const char *family_spec(mercer_context *context, pool *owner, const family *kind, int64_t step);

/* The power of ten about which C is searched. */
int64_t family_middle_step(const search *state, const family *kind, const settings *chosen);

/* Adds a candidate for each place in the grid. */
mercer_status grid_fill(mercer_context *context, const search *state, const grid *area);

/* The best candidate in a grid, or with NULL in any. NULL if there is none. */
const candidate *grid_best(const mercer_comparison *study, const grid *area);

/* Whether the grid may take another step on that side of `best`. */
bool grid_may_grow(const mercer_comparison *study, const grid *area, const candidate *best,
                   axis along, int side);

/* Scores the candidates from `first` on, and sorts them all by place. */
mercer_status search_score(mercer_context *context, const search *state, int64_t first,
                           const char *stage);

/* Scores the candidates, and extends each grid while its best lies on an edge. */
mercer_status search_grids(mercer_context *context, const search *state, const char *stage);

/* Whether the rows are so many that the usual kernels' grids are first searched on a sample. */
bool screen_repays(const mercer_comparison *study);

/* Does that, and then replaces the candidates with a few that are scored on all the folds' rows. */
mercer_status screen_run(mercer_context *context, pool *scratch, search *state,
                         const fit_job *whole);

#endif

/* The state that the parts of the block SMO solver share. */
#ifndef MERCER_SOLVER_SMO_SMO_H
#define MERCER_SOLVER_SMO_SMO_H

#include "solver/smo/dual.h"

#include <math.h>

/* Each shrinking drops a share of the active variables, so this many reach any size in practice.
 * The largest working set keeps its rows of float32 values within 4 MB. */
enum { MOST_SHRINKAGES = 96, LARGEST_WORKING_SET = 1024 };
/* The most variables that small.c takes. */
enum { SMALL_PROBLEM = 48 };

/* One shrinking. The variables it dropped are order[kept] up to order[end], and their gradients
 * date from when the others had the values in `alpha`, listed by `variables`. */
typedef struct shrinkage {
    int64_t kept, end;
    const int64_t *variables;
    const double *alpha;
} shrinkage;

/* The last block's moves, while the active gradients still lack them. Only that block's variables
 * have been given its own, rough gradients, in place of those saved here. */
typedef struct pending_update {
    int64_t moves; /* how many; they are the state's `moves` */
    int count;
    int64_t *variables;
    double *gradients;
} pending_update;

typedef struct smo {
    mercer_context *context;
    const dual_problem *problem;
    const gram_operator *gram;     /* the problem's, or its float32 form */
    const tile_routines *routines; /* in that precision */
    int64_t count;
    /* By variable. A rise or fall is added to the gradient to give the gain or cost of a move. */
    double *alpha, *gradient, *rise, *fall;

    int64_t *order; /* the active variables, then those that each shrinking dropped, latest first */
    int64_t *rows;  /* their points */
    int64_t active;
    gram_queries queries; /* the active points */
    shrinkage shrinkages[MOST_SHRINKAGES];
    int shrinkage_count;
    pool query_memory, shrinkage_memory;

    double top[2], bottom[2]; /* each group's largest gain and smallest cost, among the active */
    /* Where each group's gains and costs meet: their mean over the free variables, as in LIBSVM,
     * or else the middle of what is allowed. */
    double levels[2];
    double gap, first_gap;
    int64_t free_count;
    double distance_moved; /* the sum of the squares of all moves, from which drift is estimated */
    double gain; /* what the last block took off the objective, for each variable that moved */
    int64_t iterations, iteration_limit;
    double effort; /* in kernel values, roughly */
    pending_update pending;
    unsigned path;

    /* Room for `count` each: the points and amounts of a move, and its effect. */
    int64_t *moved_rows;
    double *moves, *effects;
} smo;

typedef struct candidate {
    double key;
    int64_t variable;
} candidate;

typedef struct working_set {
    int64_t variables[LARGEST_WORKING_SET];
    int count;
    bool *member; /* by variable */
    candidate *candidates;
    double *nearness; /* by active variable */
    bool local;       /* whether it is a neighbourhood */
    double gains[2];  /* of the last block of each kind */
    int64_t rounds;
} working_set;

static inline int smo_group(const smo *state, int64_t variable) {
    return dual_group(state->problem, variable);
}

static inline int64_t smo_row(const smo *state, int64_t variable) {
    return selected_row(&state->problem->points, variable);
}

/* The likely error in a kernel value that involves this row, in the present precision. */
static inline double smo_rounding(const smo *state, int64_t row) {
    return gram_rounding(state->problem->survey, state->routines->single, row);
}

static inline bool smo_is_free(const smo *state, int64_t variable) {
    return state->rise[variable] == state->fall[variable];
}

/* The gradient but for its kernel term. */
static inline double smo_own_gradient(const smo *state, int64_t v) {
    const dual_problem *problem = state->problem;
    return problem->target[v] - dual_ridge(problem, v) * state->alpha[v];
}

/* A number in [0, 1) that tells equal keys apart, so that sorted data gives a fair sample. */
static inline double scatter(int64_t index) {
    return (uint32_t)index * 2654435761U * 0x1p-32;
}

/* Reports how far the gap has come, on a logarithmic scale. */
static inline mercer_status smo_progress(const smo *state, double gap) {
    return context_progress(state->context, log(state->first_gap / gap) /
                                                log(state->first_gap / state->problem->tolerance));
}

/* small.c */

/* For a problem with groups. It needs only `alpha`, and room in `gradient`, `rise`, `fall` and
 * `order`. It ends with a survey of gradients that were computed afresh. */
mercer_status smo_descend_small(smo *state, double aim, int64_t most_steps);

/* shrinking.c */

/* Finds top, bottom, levels, gap and free_count. The gap is NaN if any gradient is not finite. */
void smo_survey(smo *state);
/* Takes K times the first `count` moves from the gradients of `variables`, the points of `queries`.
 */
mercer_status smo_apply_moves(smo *state, const gram_operator *gram, int64_t count,
                              const gram_queries *queries, const int64_t *variables);
/* Packs the active points, if they have changed. */
mercer_status smo_pack(smo *state);
void smo_unpack(smo *state);
/* Whether enough variables are far from moving to be worth dropping. Needs a survey. */
bool smo_can_shrink(const smo *state);
/* Drops them. */
mercer_status smo_shrink(smo *state);
/* Brings every variable back, with its gradient up to date. */
mercer_status smo_unshrink(smo *state);

/* pending_update.c */

/* Leaves the first `count` moves for later, and starts the list of rough gradients. */
void pending_open(smo *state, int64_t count);
void pending_estimate(smo *state, int64_t variable, double gradient);
/* Puts back the saved gradients, so that all the active ones lack the same moves. */
void pending_drop_estimates(smo *state);
/* Adds K times those moves at some queries to `effects`. */
mercer_status pending_effects(const smo *state, const gram_queries *queries, double *effects);
/* Brings the active gradients up to date. They change only after the callback, if there is one. */
mercer_status pending_apply(smo *state, const gram_callback *callback);

/* closing_check.c */

/* Makes the gap that of float64, with every variable active and surveyed. */
mercer_status smo_check(smo *state);

/* working_set.c */

mercer_status working_set_reserve(mercer_context *context, pool *owner, int64_t variables,
                                  working_set *set);
/* Quickselect: moves the `wanted` largest keys to the front, and returns the least of them. */
double keep_largest(candidate *items, int count, int wanted);
/* Replaces the set with some active variables, the most violating pair among them. */
mercer_status working_set_choose(const smo *state, working_set *set);

/* block_steps.c */

/* How many kernel rows of this length a block may keep. */
double smo_rows_that_fit(const smo *state, int64_t length);

/* block.c */

/* Chooses a set, or with NULL takes all the active variables, and optimises it until its gap is
 * `aim`. The other threads meanwhile apply the pending update, and a set's moves become the next
 * one. `moved` receives how many variables changed. */
mercer_status smo_solve_block(smo *state, working_set *set, double aim, int64_t *moved);

#endif

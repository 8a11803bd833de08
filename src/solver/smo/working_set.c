/* Chooses the variables of the next block. It is one of two kinds, topped up with the worst
 * violators from both ends.
 *
 * Under a narrow kernel, the directions in which SMO converges slowly raise some variables and
 * lower their near neighbours. A block can follow only those that lie within it, so it is a
 * neighbourhood. Under a wide or linear kernel those directions span all the data. The block then
 * keeps free variables from the last, which damps zigzagging. */
#include "solver/smo/smo.h"

#include <string.h>

/* Candidates gather until there are this many, and then the weaker are dropped. */
enum { CANDIDATE_ROOM = 2 * LARGEST_WORKING_SET };
/* Fewer free variables than this leave SMO few slow directions. */
enum { FEWEST_FREE_FOR_NEIGHBOURS = 48 };
enum { ROUNDS_BETWEEN_TRIALS = 8 };
static const double NEIGHBOURS_SHARE = 0.9;
/* A neighbour at its bound joins if it is within this share of the gap from wanting to move. */
static const double NEIGHBOURS_REACH = 0.05;

mercer_status working_set_reserve(mercer_context *context, pool *owner, int64_t variables,
                                  working_set *set) {
    *set = (working_set){.gains = {0, INFINITY}};
    ALLOCATE(context, owner, set->member, variables);
    ALLOCATE_RAW(context, owner, set->nearness, variables);
    ALLOCATE_RAW(context, owner, set->candidates, CANDIDATE_ROOM);
    return MERCER_OK;
}

double keep_largest(candidate *items, int count, int wanted) {
    int low = 0;
    int high = count - 1;
    while (low < high) {
        const double pivot = items[low + (high - low) / 2].key;
        int left = low;
        int right = high;
        while (left <= right) {
            while (items[left].key > pivot) {
                left++;
            }
            while (items[right].key < pivot) {
                right--;
            }
            if (left <= right) {
                const candidate swapped = items[left];
                items[left++] = items[right];
                items[right--] = swapped;
            }
        }
        high = wanted - 1 < left ? right : high;
        low = wanted - 1 > right ? left : low;
    }
    return items[wanted - 1].key;
}

static void add(working_set *set, int64_t variable) {
    set->member[variable] = true;
    set->variables[set->count++] = variable;
}

/* The candidates with the largest keys so far. Only a key above the threshold is worth offering. */
typedef struct shortlist {
    candidate *items;
    int count, wanted;
    double threshold;
} shortlist;

static void offer(shortlist *best, double key, int64_t variable) {
    best->items[best->count++] = (candidate){key, variable};
    if (best->count == MIN(CANDIDATE_ROOM, 4 * best->wanted)) {
        best->threshold = keep_largest(best->items, best->count, best->wanted);
        best->count = best->wanted;
    }
}

static void add_shortlist(working_set *set, const shortlist *best) {
    if (best->count > best->wanted) {
        keep_largest(best->items, best->count, best->wanted);
    }
    for (int i = 0; i < MIN(best->count, best->wanted); i++) {
        add(set, best->items[i].variable);
    }
}

/* Adds up to `wanted` of a group's variables that most want to rise, or to fall. */
static void add_violators(const smo *state, working_set *set, int group, bool rising, int wanted) {
    const double *offsets = rising ? state->rise : state->fall;
    const double sign = rising ? 1 : -1;
    const double level = state->problem->groups ? INFINITY : 0;
    const double jitter = state->gap * 1e-6;
    shortlist best = {set->candidates, 0, wanted,
                      fmax(-level, rising ? state->bottom[group] : -state->top[group])};
    for (int64_t i = 0; i < state->active; i++) {
        const int64_t v = state->order[i];
        const double key = sign * (state->gradient[v] + offsets[v]) + jitter * scatter(v);
        if (key > best.threshold && !set->member[v] && smo_group(state, v) == group) {
            offer(&best, key, v);
        }
    }
    add_shortlist(set, &best);
}

/* How much a variable would gain by moving against its group's level. */
static double violation(const smo *state, int64_t v) {
    const double gradient = state->gradient[v] - state->levels[smo_group(state, v)];
    return MAX(gradient + state->rise[v], -gradient - state->fall[v]);
}

static int64_t worst_violator(const smo *state) {
    candidate worst = {-INFINITY, state->order[0]};
    for (int64_t i = 0; i < state->active; i++) {
        const candidate next = {violation(state, state->order[i]), state->order[i]};
        worst = next.key > worst.key ? next : worst;
    }
    return worst.variable;
}

/* Nearness is in the kernel's own space: 2 k(centre, x) - k(x, x). */
static mercer_status add_neighbours(const smo *state, working_set *set, int wanted) {
    const int64_t row = smo_row(state, worst_violator(state));
    const selection centre = {state->problem->points.points, &row, 1, 0};
    memset(set->nearness, 0, (size_t)state->active * sizeof *set->nearness);
    TRY(gram_apply(state->context, state->gram, &centre, 1, &(double){2}, &state->queries,
                   set->nearness));
    const double least = -NEIGHBOURS_REACH * state->gap;
    shortlist best = {set->candidates, 0, wanted, -INFINITY};
    for (int64_t i = 0; i < state->active; i++) {
        const double key = set->nearness[i] - state->problem->survey->diagonal[state->rows[i]];
        if (key > best.threshold && violation(state, state->order[i]) >= least) {
            offer(&best, key, state->order[i]);
        }
    }
    add_shortlist(set, &best);
    return MERCER_OK;
}

/* Free variables are never dropped, so they are still active. The newest stand last. */
static void keep_free(const smo *state, working_set *set, int most) {
    int free_count = 0;
    for (int i = 0; i < set->count; i++) {
        const int64_t v = set->variables[i];
        set->member[v] = false;
        set->variables[free_count] = v;
        free_count += smo_is_free(state, v);
    }
    set->count = 0;
    for (int i = MAX(0, free_count - most); i < free_count; i++) {
        add(set, set->variables[i]);
    }
}

/* Takes the kind of block that last paid better, but for a regular trial of the other. */
static bool choose_kind(const smo *state, working_set *set) {
    set->gains[set->local] = state->gain;
    const bool better = set->gains[true] >= set->gains[false];
    const bool trial = ++set->rounds % ROUNDS_BETWEEN_TRIALS == 0;
    return state->free_count >= FEWEST_FREE_FOR_NEIGHBOURS && better != trial;
}

/* Room for the free variables, as many newcomers, and a share of the rest to choose from. */
static int working_size(const smo *state) {
    const int64_t wanted = 2 * state->free_count + state->active / 32;
    return (int)MIN(LARGEST_WORKING_SET, round_up(MAX(wanted, LARGEST_WORKING_SET / 8), 64));
}

mercer_status working_set_choose(const smo *state, working_set *set) {
    const int size = working_size(state);
    const bool local = set->local = choose_kind(state, set);
    keep_free(state, set, local ? 0 : 2 * size / 3);
    TRY(local ? add_neighbours(state, set, (int)(NEIGHBOURS_SHARE * size)) : MERCER_OK);
    const int ends = 2 * MAX(state->problem->groups, 1);
    for (int end = 0; end < ends; end++) {
        add_violators(state, set, end / 2, end % 2 == 0, (size - set->count) / (ends - end));
    }
    return MERCER_OK;
}

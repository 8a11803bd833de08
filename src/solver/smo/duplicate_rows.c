/* Variables with the same point, target and direction act only through their sum. So they are
 * solved as one variable with the sum of their boxes, and its value is then dealt out in order.
 * That spares their kernel values, and lets shrinking drop duplicates that would otherwise stay
 * tied for ever. */
#include "solver/smo/dual.h"

#include <math.h>

/* Merging must save this share of the variables to be worth its copies. */
static const double WORTH_MERGING = 0.03;

typedef struct merger {
    const dual_problem *problem;
    int64_t *places; /* by variable: its place in the merged problem */
    int64_t count, split;
} merger;

static bool are_duplicates(const dual_problem *problem, int64_t a, int64_t b) {
    return problem->target[a] == problem->target[b] &&
           (problem->lower[a] < 0) == (problem->lower[b] < 0) &&
           (problem->upper[a] > 0) == (problem->upper[b] > 0) &&
           (problem->groups < 2 || (a < problem->split) == (b < problem->split)) &&
           matrix_rows_equal(problem->points.points, selected_row(&problem->points, a),
                             selected_row(&problem->points, b));
}

/* An open hash table of first occurrences. A search that runs long gives up, and merges nothing. */
static mercer_status find_duplicates(mercer_context *context, pool *owner, merger *found) {
    enum { LONGEST_SEARCH = 8 };
    RECYCLED_SCRATCH(context, scratch);
    const dual_problem *problem = found->problem;
    const int64_t n = problem->points.count;
    const int bits = (int)ceil(log2(2.0 * (double)n));
    int64_t *table = NULL; /* variables, counted from 1 */
    ALLOCATE(context, scratch, table, ((int64_t)1 << bits) + LONGEST_SEARCH);
    ALLOCATE_RAW(context, owner, found->places, n);
    const uint64_t *hashes = problem->hashes;
    for (int64_t v = 0; v < n; v++) {
        const uint64_t hash = hashes[selected_row(&problem->points, v)];
        int64_t *slot = table + (hash >> (64 - bits));
        int steps = 0;
        while (steps < LONGEST_SEARCH && *slot &&
               !(hashes[selected_row(&problem->points, *slot - 1)] == hash &&
                 are_duplicates(problem, *slot - 1, v))) {
            slot++;
            steps++;
        }
        const bool known = steps < LONGEST_SEARCH && *slot;
        found->split = v == problem->split ? found->count : found->split;
        found->places[v] = known ? found->places[*slot - 1] : found->count++;
        if (steps < LONGEST_SEARCH && !known) {
            *slot = v + 1;
        }
    }
    return MERCER_OK;
}

static mercer_status merge(mercer_context *context, pool *scratch, const merger *found,
                           const dual_solution *start, dual_problem *merged,
                           dual_solution *solution) {
    const dual_problem *problem = found->problem;
    const int64_t m = found->count;
    int64_t *rows = NULL;
    double *target = NULL;
    ALLOCATE_RAW(context, scratch, rows, m);
    ALLOCATE(context, scratch, target, 5 * m);
    double *lower = target + m;
    double *upper = lower + m;
    *solution = *start;
    solution->alpha = upper + m;
    solution->values = solution->alpha + m;
    for (int64_t v = 0; v < problem->points.count; v++) {
        const int64_t place = found->places[v];
        rows[place] = selected_row(&problem->points, v);
        target[place] = problem->target[v];
        lower[place] += problem->lower[v];
        upper[place] += problem->upper[v];
        solution->alpha[place] += start->alpha[v];
        solution->values[place] = start->values_known ? start->values[v] : 0;
    }
    *merged = *problem;
    merged->points = (selection){problem->points.points, rows, m, 0};
    merged->target = target;
    merged->lower = lower;
    merged->upper = upper;
    merged->split = found->split;
    return MERCER_OK;
}

/* What is left of each merged value is kept in `solved`. Rounding in the sums of the boxes must
 * neither leave a variable a hair short of its bound nor give the next one a trace. */
static void deal_out(const merger *found, const dual_problem *merged, const dual_solution *solved,
                     dual_solution *solution) {
    const dual_problem *problem = found->problem;
    for (int64_t v = 0; v < problem->points.count; v++) {
        const int64_t place = found->places[v];
        double *left = &solved->alpha[place];
        const double bound = *left > 0 ? problem->upper[v] : problem->lower[v];
        const double rounding =
            1e-13 * fabs(*left > 0 ? merged->upper[place] : merged->lower[place]);
        const bool fills = *left != 0 && fabs(*left) >= fabs(bound) - rounding;
        solution->alpha[v] = fills ? bound : *left;
        *left = fabs(*left) > fabs(bound) + rounding ? *left - bound : 0;
        solution->values[v] = solved->values[place];
    }
    double *alpha = solution->alpha;
    double *values = solution->values;
    *solution = *solved;
    solution->alpha = alpha;
    solution->values = values;
}

mercer_status dual_solve(mercer_context *context, const dual_problem *problem,
                         dual_solution *solution) {
    RECYCLED_SCRATCH(context, scratch);
    merger found = {.problem = problem};
    const bool can_merge = problem->hashes;
    TRY(can_merge ? find_duplicates(context, scratch, &found) : MERCER_OK);
    if (!can_merge || (double)found.count > (1 - WORTH_MERGING) * (double)problem->points.count) {
        pool_recycle(context, scratch);
        return dual_solve_distinct(context, problem, solution);
    }
    dual_problem merged;
    dual_solution solved;
    TRY(merge(context, scratch, &found, solution, &merged, &solved));
    TRY(dual_solve_distinct(context, &merged, &solved));
    solved.path |= PATH_MERGED_ROWS;
    deal_out(&found, &merged, &solved, solution);
    return MERCER_OK;
}

/* A design matrix Z, which is read a block at a time: a kernel's own finite map, or the Nystrom
 * features inverse(L) k(centres, x), where L L' is the kernel matrix of the centres. Either way,
 * the norm of a function is that of its weights. Parameters are laid out as in hessian.h. */
#ifndef MERCER_SOLVER_NEWTON_DESIGN_H
#define MERCER_SOLVER_NEWTON_DESIGN_H

#include "solver/ridge.h"

typedef struct design {
    const ridge_problem *rows;
    int64_t width;
    dense triangle;          /* L; its `values` are NULL for a map */
    gram_queries centres[2]; /* in the order of L, packed for float64 and for any float32 */
} design;

design design_of_map(const ridge_problem *rows);

/* Takes up to `most` centres from some lifted candidates by pivoting, so that none depends on the
 * others to within rounding. `weights` is NULL, or has one for each candidate. `among` gives
 * their kernel values. */
mercer_status design_of_centres(mercer_context *context, pool *owner, const ridge_problem *rows,
                                const gram_operator *among, const selection *candidates,
                                const double *weights, int64_t most, design *result);

/* Whether it is a map whose features are the lifted points; and whether those are sparse. */
bool design_is_stored(const design *columns);
bool design_is_sparse(const design *columns);
/* The mean number of values in a row. */
double design_row_length(const design *columns);

/* For a map: turns some of the points into the rows of a matrix of their features. */
mercer_status design_features(mercer_context *context, pool *owner, const design *columns,
                              selection *chosen);

/* For centres: fills a contiguous row of `block` for each of some points, in its precision, with
 * their kernel values against the centres. */
mercer_status design_block(mercer_context *context, const design *columns, const selection *chosen,
                           dense block);

/* The same, where each row of `block` is a combination of the chosen rows. */
mercer_status design_fold(mercer_context *context, const design *columns, const selection *chosen,
                          const gram_coefficients *combinations, dense block);

/* Receives the functions' values at the points from `first`, and may change them. It may also add
 * to a tally for each function. Threads call it side by side. */
typedef struct design_visitor {
    void (*visit)(const void *shared, int64_t first, dense values, double *tallies);
    const void *shared;
    double *tallies; /* receives their totals, or is NULL */
} design_visitor;

/* One pass over the points: sums = visited(parameters Z') Z. `sums.values` may be NULL. */
mercer_status design_sweep(mercer_context *context, const design *columns, bool single,
                           dense parameters, design_visitor visitor, dense sums);

#endif

/* One working set, laid out for the vector routines. Only the variables that have been admitted can
 * move, and only they have kernel rows. The gradients of all are kept current, so the next to be
 * admitted are chosen with full knowledge, and few rows are computed in vain.
 *
 * Each group fills whole vectors, padded with variables that cannot move. With no sum constraint,
 * one spare place holds a variable that is unbounded and has no effect, so that an exchange with it
 * is a step in a single coordinate. */
#ifndef MERCER_SOLVER_SMO_BLOCK_H
#define MERCER_SOLVER_SMO_BLOCK_H

#include "solver/smo/smo.h"

enum { PADDING = -1, SLACK = -2 };

typedef struct block {
    const smo *state;
    const tile_routines *routines;
    int places, span_count;
    int slack; /* its place, or -1 */
    smo_span spans[2];
    /* By place. */
    int64_t *variables, *points;
    double *alpha;
    double *rises, *falls; /* as they would be once admitted */
    void *gradient, *rise, *fall, *diagonal;
    double flattest; /* the least curvature that rounding lets one tell from zero */

    const void **rows; /* by place: its kernel values plus its ridge, or NULL until admitted */
    const void *zeros;
    gram_queries queries;
    candidate *candidates;
    int64_t *batch;
    pool *row_memory;
    char *next_row;
    int rows_left; /* room from `next_row` */
    int admitted;
    bool took_newton_steps;
} block;

/* Sets a place's value, and from it the moves that are open to it. */
void block_set_alpha(block *work, int place, double alpha);

/* Finds the gap over all places. If it is above `aim`, admits the worst violators. */
mercer_status block_admit(block *work, double aim, double *gap);

/* A settled variable has no partner with which an exchange would pay. */
typedef struct block_census {
    int free, settled;
} block_census;

block_census block_take_census(const block *work);

/* Admits and exchanges variables until the block's gap is `aim`, or the outer loop had better take
 * over. It adds to the count of iterations. */
mercer_status block_optimise(block *work, double aim, int64_t *iterations);

/* dual_limit, at a place. */
double block_limit(const block *work, int place, double direction);

/* Takes Newton steps on the free variables. The cost is in SMO iterations, and is INT64_MAX where
 * the steps cannot be taken. */
mercer_status block_newton(block *work);
int64_t block_newton_cost(const block *work);

#endif

/* The Hessian of the weights on centres, estimated from fewer rows than there are points.
 *
 * Consecutive points are put in groups of equal leverage. A group gives one row: the sum of its
 * own, with random signs. So every point counts, which makes a much steadier estimate than a sample
 * does. Where a softmax's functions are coupled, curvature is a matrix and cannot be folded into a
 * row, so points are sampled by leverage instead. */
#ifndef MERCER_SOLVER_NEWTON_SKETCH_H
#define MERCER_SOLVER_NEWTON_SKETCH_H

#include "solver/newton/leverage.h"

/* Rows are summed in batches, and points are weighed in windows. */
enum { SKETCH_BATCH = 2048, SKETCH_WINDOW = 1 << 16 };

typedef struct sketch {
    const smooth_problem *problem;
    const design *columns;
    hessian normal;
    double share;     /* its rows for each point; at 1 it is exact */
    leverages window; /* not open if it is exact */
    uint64_t seed; /* of the signs or the sample, which differs between the parts of a partition */
} sketch;

double sketch_bytes(const smooth_problem *problem, int64_t width);

/* `single` says whether the sample, and the solver's steps, may use float32. */
mercer_status sketch_open(mercer_context *context, pool *owner, const smooth_problem *problem,
                          const design *columns, bool single, sketch *result);

/* Sums the matrix at this curvature, ready for hessian_factor. */
mercer_status sketch_sum(mercer_context *context, sketch *estimate, const curvatures *curvature,
                         bool single);

#endif

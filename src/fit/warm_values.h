/* The last solution of a function's dual, with its values Ka. A start near it, at another C or on
 * fewer rows, then needs kernel values only for the coefficients that differ. */
#ifndef MERCER_FIT_WARM_VALUES_H
#define MERCER_FIT_WARM_VALUES_H

#include "fit/pose_dual.h"

typedef struct warm_values {
    int64_t count; /* of rows */
    int64_t *rows;
    double *alpha, *values; /* by row */
    double C;               /* 0 until there is a solution */
    double distance_moved;  /* see dual_solution */
} warm_values;

mercer_status warm_values_reserve(mercer_context *context, pool *owner, int64_t count,
                                  warm_values *last);

/* Keeps a solution that has one coefficient for each row. */
void warm_values_keep(const posed *task, warm_values *last);

/* Gives a start its values. The task's rows are some of the last ones, in their order. */
mercer_status warm_values_apply(mercer_context *context, const warm_values *last, posed *task);

/* Copies them from one rank to the others, which all call this together. */
mercer_status warm_values_publish(mercer_context *context, int rank, warm_values *last);

#endif

/* All that a model does to a row, as data and formulas. The C source and the ONNX graph are both
 * written from it. The Python package reads these declarations, so they use no macro. They are not
 * public, and may change with any release.
 *
 * A row is encoded into features. Steps lead from those to the vector x of each block. A term
 * measures its block's x against each stored vector z, and its formula turns that into a kernel
 * value. The terms' sum or product, times the coefficients, gives the functions. */
#ifndef MERCER_MODEL_EXPORT_PLAN_H
#define MERCER_MODEL_EXPORT_PLAN_H

#include "kernel/step.h"
#include "mercer.h"

/* Dense, row after row; or with `offsets`, compressed sparse rows. */
typedef struct export_table {
    int64_t rows, columns;
    const double *values;
    const int64_t *offsets;
    const int32_t *indices;
} export_table;

/* A number's feature is (x - shift) / divisor, plus a level that is linear between its knots and
 * constant beyond them. A category sets the feature at `feature` plus its index to 1. */
typedef struct export_column {
    mercer_column described;
    int64_t feature;
    double fill; /* for a missing cell; NaN where there must be none */
    double shift, divisor;
    int64_t knot_count;
    const double *knots, *levels;
} export_column;

typedef struct export_block {
    int step_count;
    const export_step *steps;
    export_table vectors;
    const double *norms; /* of the vectors, squared; NULL unless a formula uses them */
} export_block;

/* The terms are a postfix program. */
typedef struct export_term {
    char operation; /* '+' or '*', which takes the two values before it; or 0 */
    const char *name;
    const char *formula; /* of `measure`, and the squared norms `xx` and `zz` */
    /* The measure's name, and the formula of x and z that it sums over the block's columns. Both
     * are NULL for a constant. */
    const char *measure, *summand;
    int block;
    /* Where it is known, a bound on the slope of the value in the measure; otherwise infinite. */
    double slope;
} export_term;

typedef struct export_plan {
    mercer_summary summary;
    /* NULL where a row's numbers are its features. Otherwise one for each column. */
    const export_column *columns;
    int64_t features;
    /* What marks a missing cell: text that is no category, and numbers other than NaN. */
    int64_t missing_count, missing_number_count;
    const char *const *missing;
    const double *missing_numbers;

    int block_count, term_count;
    const export_block *blocks;
    const export_term *terms;
    export_table coefficients; /* a row for each vector, and a column for each function */

    const char *link;           /* NULL, or a regression's value from its function x */
    double slack;               /* how far below zero the function of an inlier may be */
    const double *class_totals; /* a class at 0 is never predicted */
    const double *calibration;  /* NULL, or Platt's slope and offset for each function */
    bool pairwise;              /* whether more than two classes vote, pair by pair */
    bool most_probable;         /* whether the class follows the probabilities, not the scores */
} export_plan;

/* A plan points into its model. Only the Python package's copy of the library exports these. */
MERCER_API mercer_status export_plan_create(mercer_context *context, const mercer_model *model,
                                            export_plan **plan);
MERCER_API void export_plan_destroy(export_plan *plan);

#endif

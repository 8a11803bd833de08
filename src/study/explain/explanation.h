/* The Shapley values of some rows, while they are found. A *coalition* of columns is worth the mean
 * score of the hybrids that take those columns from the row, and the rest from a background row. */
#ifndef MERCER_STUDY_EXPLAIN_EXPLANATION_H
#define MERCER_STUDY_EXPLAIN_EXPLANATION_H

#include "kernel/products.h"
#include "model/model.h"

typedef struct game {
    const mercer_model *model;
    int64_t columns;
    const int64_t *starts; /* column j has the features from starts[j] up to starts[j + 1] */
    matrix background;     /* encoded, in float64 */
    const double *scores;  /* of the background, from game_scores */
} game;

/* Rows to explain. Both results start as zeros, and have a number for each row and column. */
typedef struct game_rows {
    matrix points;
    const int64_t *outputs; /* by row: which of its scores */
    double *values, *errors;
} game_rows;

/* How many scores a row has. */
static inline int64_t game_outputs(const mercer_model *model) {
    return model->classes.count > 2 ? model->classes.count : model->target_count;
}

/* Gives all the points' scores, row after row, and unless that is NULL their predicted `values`. */
mercer_status game_scores(mercer_context *context, const mercer_model *model, const matrix *points,
                          double *scores, double *values);

/* exact.c: in closed form, for scores that are the model's functions, under a sum of products. */
typedef struct closed_form closed_form;
mercer_status closed_form_open(mercer_context *context, pool *owner, const game *rules,
                               const kernel_products *products, closed_form **result);
mercer_status closed_form_explain(mercer_context *context, const closed_form *self,
                                  const game_rows *rows);

/* hybrids.c: for any score, from the hybrids of every coalition, or of random orders. */
mercer_status explain_by_coalitions(mercer_context *context, const game *rules,
                                    const game_rows *rows);
mercer_status explain_by_orders(mercer_context *context, const game *rules, const game_rows *rows);

#endif

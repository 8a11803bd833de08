/* Small seeded fits that between them reach each solver, layout and kind of model. */
#ifndef MERCER_TESTS_SUPPORT_RECIPE_H
#define MERCER_TESTS_SUPPORT_RECIPE_H

#include "mercer.h"

typedef enum recipe_layout {
    RECIPE_DENSE,
    RECIPE_SINGLES, /* float32, column after column */
    RECIPE_SPARSE,
    RECIPE_TABLE, /* named columns, with a category and missing cells */
    RECIPE_PRECOMPUTED
} recipe_layout;

/* A zero leaves an option at its default. */
typedef struct recipe {
    const char *name, *loss, *kernel, *solver;
    recipe_layout layout;
    int rows, classes, targets, centers;
    double nu;
    bool probability, weighted, interpolate, intervals;
    const char *threshold;
} recipe;

enum { RECIPE_ROWS = 24, RECIPE_MOST_ROWS = 2000, RECIPE_MOST_OUTPUTS = 6 };

/* Ends with one that has no name. */
extern const recipe RECIPES[];

/* The values behind `data` last for the whole program, and a shorter recipe has the same first
 * rows. The caller destroys `data`, even after a failure. */
mercer_status recipe_data(mercer_context *context, const recipe *plan, mercer_data **data);
mercer_fit_options recipe_options(const recipe *plan);
mercer_status recipe_fit(mercer_context *context, const recipe *plan, mercer_model **model);

/* Everything a model can say of its first RECIPE_ROWS rows. What it cannot say is left zero. */
typedef struct recipe_answers {
    double arrays[7][RECIPE_ROWS * RECIPE_MOST_OUTPUTS];
} recipe_answers;

mercer_status recipe_predict(mercer_context *context, const recipe *plan, const mercer_model *model,
                             recipe_answers *answers);

/* A path in a new folder, which is removed at exit. Only that file may be left in the folder. */
const char *recipe_model_path(void);

#endif

/* A model beside some data, and the pictures of the two. */
#ifndef MERCER_CLI_SCENE_H
#define MERCER_CLI_SCENE_H

#include "plot/span.h"
#include "read/dataset.h"

typedef struct scene {
    const session *run;
    const char *path;
    const mercer_model *model;
    mercer_summary summary;
    const schema *shape; /* the model's */
    const dataset *data;
} scene;

/* What a model says of some rows, as in mercer_prediction. */
typedef struct answers {
    double *values, *scores;
} answers;

answers scene_predict(const scene *self, const mercer_data *data, int64_t rows);

/* The same for rows of the model's inputs, row after row. */
answers scene_predict_grid(const scene *self, const double *inputs, int64_t rows);

/* The deviations of f at such rows, or NULL if the model has none or they would be slow. */
double *scene_deviations(const scene *self, const double *inputs, int64_t rows);

/* A row for each of the data's: the first `inputs` inputs, then each target. A class is its index,
 * or the class count if the model has never seen it. What is missing is NaN. */
double *scene_points(const scene *self, int64_t inputs);

/* Starts a picture with the kernel and the loss as its title. */
plot scene_begin(const scene *self, int width, int height);

/* Items for gnuplot's plot command that mark the rows of $data, each class in its own way.
 * `height` is the expression for y, and `column`, from 1, holds the class. */
const char *scene_class_marks(const scene *self, const double *points, int column,
                              const char *height);

/* Whether f = 1 and f = -1 are the margins of a classifier. */
bool scene_has_margins(const scene *self);

void draw_curve(const scene *self);     /* for one numeric input */
void draw_surface(const scene *self);   /* for two */
void draw_agreement(const scene *self); /* for any inputs */

#endif

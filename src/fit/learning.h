/* What a fit learns before it solves: the numbers in its kernel, and C. */
#ifndef MERCER_FIT_LEARNING_H
#define MERCER_FIT_LEARNING_H

#include "fit/fit.h"
#include "learn/learner.h"

/* For a job that has its rows, classes and weights, but no space yet. It resolves the kernel and
 * scaling in `options`, and the job's C if that is to be learned. */
mercer_status fit_learn(mercer_context *context, pool *owner, fit_job *job,
                        mercer_fit_options *options);

/* strength.c: under a loss with no evidence, replaces a prepared job's C by the best on held-out
 * rows, searching from there. */
mercer_status fit_choose_strength(mercer_context *context, fit_job *job);

/* auto.c: how `auto` learns its kernel. */
typedef struct recipe {
    const char *spec;
    ascent ascent;
} recipe;

/* It also chooses the scaling, unless `options` has one. */
void auto_recipe(const fit_job *job, mercer_fit_options *options, recipe *result);

/* Gives a job centres, if an exact fit would be too costly. */
void auto_centres(mercer_context *context, fit_job *job);

/* To so many significant digits. */
double round_digits(double value, int digits);

#endif

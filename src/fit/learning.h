/* What a fit learns before it solves: the numbers in its kernel, and C. */
#ifndef MERCER_FIT_LEARNING_H
#define MERCER_FIT_LEARNING_H

#include "fit/fit.h"
#include "learn/learner.h"

/* For a job that has its rows, classes and weights, but no space yet. It resolves the kernel and
 * scaling in `options`, and under the squared loss the job's C if that is to be learned. */
mercer_status fit_learn(mercer_context *context, pool *owner, fit_job *job,
                        mercer_fit_options *options);

/* For the same job once it has its space: C under the other losses, and the centres of `auto`.
 * `options` are the caller's. */
mercer_status fit_finish_learning(mercer_context *context, fit_job *job,
                                  const mercer_fit_options *options);

/* Opens a learner on a job's rows. It may run until `stop`, on clock_seconds(). */
mercer_status fit_open_learner(mercer_context *context, pool *owner, const fit_job *job,
                               const mercer_fit_options *options, bool automatic, double stop,
                               learner *self);

/* strength.c: moves C to the best on held-out rows, or as far as there is time before `stop`. */
mercer_status strength_search(mercer_context *context, const fit_job *job, double stop, double *C,
                              bool *out_of_time);

/* auto.c: learns the kernel of `auto`, and its scaling unless `options` has one. */
mercer_status auto_learn(mercer_context *context, pool *owner, const fit_job *job,
                         const mercer_fit_options *options, double stop, learner **result);

/* Copies of a row have one and the same noise. If there are many, this moves most of the learned
 * penalty into a term of the spec that only equal inputs share. */
mercer_status auto_share_noise(mercer_context *context, pool *owner, const fit_job *job,
                               const learner *self, const char **spec, double *penalty);

/* Gives a job centres, if an exact fit would be too costly. The limit may be NaN. */
void auto_centres(mercer_context *context, fit_job *job, double time_limit);

#endif

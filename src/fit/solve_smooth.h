/* The parts of a fit under a smooth loss. */
#ifndef MERCER_FIT_SOLVE_SMOOTH_H
#define MERCER_FIT_SOLVE_SMOOTH_H

#include "fit/fit.h"
#include "solver/newton/design.h"
#include "solver/newton/newton.h"

/* Functions that are solved together, and what a fit_cache keeps: all that does not depend on the
 * strength. */
typedef struct shared_work {
    smooth_problem problem;
    fit_job job; /* a copy, which gives the targets, and whose `rows` tell what job this serves */
    int64_t first, end; /* among the model's functions */
    /* By row of the targets: its function, and the constant that it starts from. Under a softmax, a
     * class of no weight has no row, and its function stays zero. */
    const int64_t *functions;
    double *means;
    class_pair *pairs;

    newton_form *form; /* NULL unless Newton steps serve */
    /* With centres: their rising rows, and where each stands among the solver's coefficients. */
    int64_t centre_count;
    int64_t *centre_rows, *centre_places;
} shared_work;

/* Chooses a job's centres, and lists them in `work`. */
mercer_status centres_choose(mercer_context *context, pool *owner, const fit_job *job,
                             shared_work *work, design *columns);

/* Writes a solution, with a row for each row of the targets, as the model's functions. */
mercer_status smooth_describe(mercer_context *context, pool *owner, const shared_work *work,
                              const ridge_solution *solution, fitted_function *functions,
                              mercer_model *model);

#endif

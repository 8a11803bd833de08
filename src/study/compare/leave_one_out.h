/* A squared-loss fit is linear in its targets: f(x) = h(x)'y. One spectrum describes that map at
 * every penalty n lambda, which gives leave-one-out predictions without refitting.
 *
 * A row of weight w counts as the mean of w noisy copies, and is left out whole. */
#ifndef MERCER_STUDY_COMPARE_LEAVE_ONE_OUT_H
#define MERCER_STUDY_COMPARE_LEAVE_ONE_OUT_H

#include "fit/fit.h"
#include "solver/direct/spectrum.h"

typedef struct smoother {
    const fit_job *job;
    ridge_problem problem;
    spectrum directions;
    double total_weight;
    bool deficient; /* whether directions were cut */
    /* A row for each function: the targets; their coordinates along the directions; and what the
     * kept directions cannot reach of them, once centred and scaled by the roots of the weights. */
    dense targets, coordinates, unreached;
    double *null_diagonal; /* of the projection that gives `unreached` */
    double *test_energy;   /* by direction, after smoother_set_test */
} smoother;

/* Whether a decomposition costs little beside the fits. `penalty` is the smallest to come. */
bool smoother_is_cheap(const mercer_context *context, const fit_job *job, double penalty);

mercer_status smoother_open(mercer_context *context, pool *owner, const fit_job *job,
                            double penalty, smoother *result);

/* Whether the fit at this penalty lacks directions that were lost in rounding. */
bool smoother_is_truncated(const smoother *linear, double penalty);

/* The trace of the matrix that takes targets to fitted values. */
double smoother_degrees_of_freedom(const smoother *linear, double penalty);

/* Each function at each of the job's rows, fitted without that row, row after row; and the mean
 * variance of those values for unit noise. */
mercer_status smoother_leave_out(mercer_context *context, pool *scratch, const smoother *linear,
                                 double penalty, double *functions, double *noise_gain);

/* Takes in rows of test data, as points and lifted, for smoother_test_gain. */
mercer_status smoother_set_test(mercer_context *context, pool *owner, smoother *linear,
                                const mercer_data *test, const selection *points,
                                const selection *lifted);

/* The mean variance of f(x) over those rows, for unit noise. */
double smoother_test_gain(const smoother *linear, double penalty);

#endif

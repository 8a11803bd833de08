/* Tells the user what is wrong with a fit, and what to do about it. */
#ifndef MERCER_FIT_ADVICE_H
#define MERCER_FIT_ADVICE_H

#include "fit/fit.h"

/* Warns if the classes look like the values of a quantity. */
void advise_on_classes(mercer_context *context, const fit_job *job);

/* Warns if a few columns swamp a kernel's distance, where the user left the scaling to the default.
 * A NULL kernel stands for any distance between the job's points. */
mercer_status advise_on_scales(mercer_context *context, const fit_job *job, mercer_scale wanted,
                               const kernel_function *kernel);

/* Whether the fit is least squares without a penalty, which is the subject of mercer_risk. */
static inline bool is_ridgeless(const settings *chosen, double lambda) {
    return chosen->task == MERCER_TASK_REGRESS && chosen->loss->quadratic && lambda == 0;
}

/* Notes that such a fit is not the one that mercer_risk describes, if it has either of these. */
void advise_on_ridgeless(mercer_context *context, bool intercept, bool scaled);

/* Follows a solver's numeric error, and returns it. Its message blames the scale of the data, and
 * is replaced if the kernel proves to be indefinite. */
mercer_status advise_on_overflow(mercer_context *context, const fit_job *job);

/* Warns if a fit overran its time limit, did not converge or is nearly a constant. `solved` says
 * whether it had converged before its calibration, which can also run out of time. */
mercer_status advise_on_outcome(mercer_context *context, const fit_job *job,
                                const mercer_model *model, bool solved, double time_limit);

#endif

/* What a fit learns from its predictions of rows that it has not seen. */
#ifndef MERCER_FIT_HELD_OUT_H
#define MERCER_FIT_HELD_OUT_H

#include "fit/fit.h"

/* So many residuals place a 90% quantile to within half a point, and a regression seeks no more. */
enum { ENOUGH_RESIDUALS = 4000 };

typedef struct held_out {
    const fit_job *job;
    class_lists lists; /* the job's rows, shuffled within each class; a regression has one list */
    /* By data row: each target's function; or for each class the score against it (under pairs) or
     * for it. A classifier has them for all its rows, and a regression NaN where it has none. */
    double *scores;
    int64_t width;
} held_out;

/* left_out.c: gives an exact ridge regression the scores of rows, each fitted without that row
 * alone. It clears `found` if that would be costly, or the factorisation fails. */
mercer_status held_out_by_factor(mercer_context *context, const mercer_model *model,
                                 const held_out *rows, bool *found);

/* Each of these gives the model what its name says. */
mercer_status learn_calibration(mercer_context *context, pool *owner, const held_out *rows,
                                mercer_model *model);
mercer_status learn_threshold(mercer_context *context, const held_out *rows, mercer_model *model);
mercer_status learn_intervals(mercer_context *context, pool *owner, const held_out *rows,
                              mercer_model *model);

#endif

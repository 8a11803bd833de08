/* The options of a risk study: their defaults, and which go together. */
#ifndef MERCER_STUDY_RISK_OPTIONS_H
#define MERCER_STUDY_RISK_OPTIONS_H

#include "data/data.h"

/* Checks the caller's options, and copies them with the defaults filled in. `data` may be NULL. */
mercer_status risk_take_options(mercer_context *context, const mercer_data *data,
                                const mercer_risk_options *given, mercer_risk_options *options);

#endif

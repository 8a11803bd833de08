/* The figures of one kernel at every lambda. */
#ifndef MERCER_STUDY_RISK_MEASURE_H
#define MERCER_STUDY_RISK_MEASURE_H

#include "study/risk/setting.h"

typedef struct risk_entry {
    mercer_risk_candidate figures;
    risk_method method;
    double rounding;          /* about the relative error that conditioning causes */
    double signature[PROBES]; /* the fit to random labels, at the probes */
    double *fit;              /* room for the points to show, or NULL */
} risk_entry;

/* Fills in the figures of an entry for each lambda, which has its lambda and is otherwise new. */
mercer_status risk_measure(mercer_context *context, const risk_setting *setting, const char *spec,
                           risk_entry *entries);

#endif

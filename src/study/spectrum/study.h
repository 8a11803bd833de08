/* One call of mercer_spectrum_create, as its stages share it. */
#ifndef MERCER_STUDY_SPECTRUM_STUDY_H
#define MERCER_STUDY_SPECTRUM_STUDY_H

#include "model/model.h"
#include "model/space.h"
#include "study/spectrum/leading.h"

typedef struct spectrum_study {
    mercer_context *context;
    pool *keep, *scratch; /* the first lasts as long as the result */
    const mercer_data *data;
    mercer_spectrum_options options;
    space known;
    covariance matrix;
    const double *diagonal;
    /* The leading pairs; or with `whole`, all but some whose eigenvalues are 0. */
    eigenpairs found;
    bool whole;
    mercer_spectrum_summary summary;
} spectrum_study;

/* From the eigenpairs, fills in the summary's eigenvalues and the figures that follow from them. */
mercer_status spectrum_measure(spectrum_study *job);

/* Then its components and eigenvectors. */
mercer_status spectrum_orient(spectrum_study *job);

/* Makes the model that gives the components. Its pool holds the encoder and the kernel already. */
mercer_status spectrum_project(spectrum_study *job, mercer_model *model);

#endif

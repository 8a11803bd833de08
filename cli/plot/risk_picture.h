/* The picture of a risk study: a few fits over one input, or else the figures along a sweep. */
#ifndef MERCER_CLI_RISK_PICTURE_H
#define MERCER_CLI_RISK_PICTURE_H

#include "plot/gnuplot.h"
#include "read/dataset.h"

typedef struct risk_picture {
    const char *path;
    const dataset *data, *test;
    const mercer_risk_options *options;
    /* Where the study must evaluate its fits, for the caller to destroy; or NULL. The rows are
     * `inputs`: an even grid, then the sample. */
    mercer_data *points;
    double *inputs;
} risk_picture;

void risk_picture_prepare(const session *run, risk_picture *self);
void risk_picture_draw(const risk_picture *self, const mercer_risk_candidate *candidates,
                       int64_t count);

#endif

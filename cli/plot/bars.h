/* A chart of labelled bars, from the top down. */
#ifndef MERCER_CLI_BARS_H
#define MERCER_CLI_BARS_H

#include "plot/span.h"

typedef struct bars {
    const char *title, *axis;
    int64_t count;
    const char **labels;
    double *lengths; /* a negative one goes left, in another colour */
    double *errors;  /* NULL, or their standard errors */
} bars;

void draw_bars(const bars *chart, const char *path);

#endif

/* A risk study's figures against whatever changes from one candidate to the next. */
#ifndef MERCER_CLI_RISK_SWEEP_H
#define MERCER_CLI_RISK_SWEEP_H

#include <mercer.h>

/* The candidates form a grid with these sides, the first outermost. */
typedef enum sweep_side { SIDE_KERNEL, SIDE_ROWS, SIDE_LAMBDA, SIDES } sweep_side;

/* One side runs along the x axis, and the others give the series. */
typedef struct sweep {
    const mercer_risk_candidate *candidates;
    int64_t lengths[SIDES];
    sweep_side along;
    int64_t steps, series;
    int64_t stride; /* from a candidate to that of the next step */
    const char *label;
    double *x; /* by step; NULL if the steps are kernels with no one number to tell them apart */
    bool averaged; /* whether the figures are means over repeats */
} sweep;

static inline const mercer_risk_candidate *sweep_at(const sweep *self, int64_t series,
                                                    int64_t step) {
    return &self->candidates[(series / self->stride * self->steps + step) * self->stride +
                             series % self->stride];
}

sweep sweep_plan(const mercer_risk_options *options, const mercer_risk_candidate *candidates,
                 int64_t count);
void sweep_draw(const char *path, const sweep *plan);

#endif

/* Kernel ridge: (y - f)^2 / 2. */
#include "loss/loss.h"

static double value(const loss_parameters *given, double y, double f) {
    (void)given;
    return (y - f) * (y - f) / 2;
}

static double slope(const loss_parameters *given, double y, double f) {
    (void)given;
    return f - y;
}

static double curvature(const loss_parameters *given, double y, double f) {
    (void)given;
    (void)y;
    (void)f;
    return 1;
}

const loss_function squared_loss = {.name = "squared",
                                    .format = 1,
                                    .task = MERCER_TASK_REGRESS,
                                    .also_classifies = true,
                                    .quadratic = true,
                                    .value = value,
                                    .slope = slope,
                                    .curvature = curvature};

/* Support vector regression: max(0, |y - f| - epsilon). */
#include "loss/loss.h"

static double value(const loss_parameters *given, double y, double f) {
    return fmax(0, fabs(y - f) - given->epsilon);
}

static dual_box box(const loss_parameters *given, double y, double c) {
    (void)given;
    (void)y;
    return (dual_box){-c, c};
}

const loss_function epsilon_loss = {.name = "epsilon",
                                    .format = 1,
                                    .task = MERCER_TASK_REGRESS,
                                    .options = TAKES_EPSILON,
                                    .nu = NU_FINDS_TUBE,
                                    .value = value,
                                    .box = box};

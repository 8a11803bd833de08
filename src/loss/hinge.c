/* The support vector classifier: max(0, 1 - y f). */
#include "loss/loss.h"

static double value(const loss_parameters *given, double y, double f) {
    (void)given;
    return fmax(0, 1 - y * f);
}

static dual_box box(const loss_parameters *given, double y, double c) {
    (void)given;
    return signed_box(y, c);
}

const loss_function hinge_loss = {.name = "hinge",
                                  .format = 1,
                                  .task = MERCER_TASK_CLASSIFY,
                                  .nu = NU_FINDS_MARGIN,
                                  .value = value,
                                  .box = box};

/* max(0, 1 - y f)^2 / 2. */
#include "loss/loss.h"

static double value(const loss_parameters *given, double y, double f) {
    (void)given;
    return pow(fmax(0, 1 - y * f), 2) / 2;
}

static dual_box box(const loss_parameters *given, double y, double c) {
    (void)given;
    (void)c;
    return signed_box(y, INFINITY);
}

const loss_function squared_hinge_loss = {.name = "squared-hinge",
                                          .format = 1,
                                          .task = MERCER_TASK_CLASSIFY,
                                          .ridge = true,
                                          .value = value,
                                          .box = box};

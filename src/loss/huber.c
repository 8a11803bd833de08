/* Huber's loss: quadratic up to an error of delta, and linear beyond. */
#include "loss/loss.h"

static double value(const loss_parameters *given, double y, double f) {
    const double error = fabs(y - f);
    return error <= given->delta ? error * error / 2 : given->delta * (error - given->delta / 2);
}

static dual_box box(const loss_parameters *given, double y, double c) {
    (void)y;
    return (dual_box){-c * given->delta, c * given->delta};
}

const loss_function huber_loss = {.name = "huber",
                                  .format = 1,
                                  .task = MERCER_TASK_REGRESS,
                                  .options = TAKES_DELTA,
                                  .ridge = true,
                                  .value = value,
                                  .box = box};

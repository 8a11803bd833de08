/* The one-class machine: max(0, -f), for rows below the level that nu finds. */
#include "loss/loss.h"

static double value(const loss_parameters *given, double y, double f) {
    (void)given;
    (void)y;
    return fmax(0, -f);
}

static dual_box box(const loss_parameters *given, double y, double c) {
    (void)given;
    (void)y;
    return (dual_box){0, c};
}

const loss_function one_class_loss = {.name = "one-class",
                                      .format = 1,
                                      .task = MERCER_TASK_NOVELTY,
                                      .nu = NU_FINDS_LEVEL,
                                      .value = value,
                                      .box = box};

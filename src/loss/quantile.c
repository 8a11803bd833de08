/* The pinball loss, which a quantile of y minimises. */
#include "loss/loss.h"

static double value(const loss_parameters *given, double y, double f) {
    return fabs(y - f) * (y > f ? given->quantile : 1 - given->quantile);
}

static dual_box box(const loss_parameters *given, double y, double c) {
    (void)y;
    return (dual_box){c * (given->quantile - 1), c * given->quantile};
}

const loss_function quantile_loss = {.name = "quantile",
                                     .format = 1,
                                     .task = MERCER_TASK_REGRESS,
                                     .options = TAKES_QUANTILE,
                                     .metric = "pinball",
                                     .value = value,
                                     .box = box};

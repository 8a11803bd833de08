/* Poisson regression: exp(f) - y f, the negative log-likelihood of a count y whose mean is exp(f).
 */
#include "loss/loss.h"

static double value(const loss_parameters *given, double y, double f) {
    (void)given;
    return exp(f) - y * f;
}

static double slope(const loss_parameters *given, double y, double f) {
    (void)given;
    return exp(f) - y;
}

static double curvature(const loss_parameters *given, double y, double f) {
    (void)given;
    (void)y;
    return exp(f);
}

static bool allows(double y) {
    return y >= 0;
}

const loss_function poisson_loss = {.name = "poisson",
                                    .format = 2,
                                    .task = MERCER_TASK_REGRESS,
                                    .metric = "poisson-deviance",
                                    .value = value,
                                    .link = log,
                                    .inverse_link = exp,
                                    .inverse_formula = "exp(x)",
                                    .allows = allows,
                                    .domain = "zero or positive",
                                    .slope = slope,
                                    .curvature = curvature};

/* log(1 + exp(-y f)); and for a function for each class, the cross-entropy of their softmax. */
#include "loss/loss.h"

/* The log of a softmax's denominator, as the largest value and the small amount above that. */
typedef struct normaliser {
    double top, excess;
} normaliser;

static double log_chance(normaliser total, double value) {
    return (value - total.top) - total.excess;
}

static double slope_of(normaliser total, double value, bool own) {
    return own ? expm1(log_chance(total, value)) : exp(log_chance(total, value));
}

static normaliser of_classes(dense values, int64_t point) {
    int64_t best = 0;
    for (int64_t f = 1; f < values.rows; f++) {
        best = dense_get(values, f, point) > dense_get(values, best, point) ? f : best;
    }
    const double top = dense_get(values, best, point);
    double others = 0;
    for (int64_t f = 0; f < values.rows; f++) {
        others += f == best ? 0 : exp(dense_get(values, f, point) - top);
    }
    return (normaliser){top, log1p(others)};
}

static double joint_value(dense values, int64_t point, int64_t own) {
    return -log_chance(of_classes(values, point), dense_get(values, own, point));
}

static void joint_slopes(dense values, int64_t point, int64_t own) {
    const normaliser total = of_classes(values, point);
    for (int64_t f = 0; f < values.rows; f++) {
        dense_set(values, f, point, slope_of(total, dense_get(values, f, point), f == own));
    }
}

static void joint_curvatures(dense values, int64_t point, dense diagonal) {
    const normaliser total = of_classes(values, point);
    for (int64_t f = 0; f < values.rows; f++) {
        dense_set(diagonal, f, point, exp(log_chance(total, dense_get(values, f, point))));
    }
}

static const joint_loss SOFTMAX = {joint_value, joint_slopes, joint_curvatures};

/* A lone function competes with zero. */
static normaliser of_one(double f) {
    return (normaliser){fmax(f, 0), log1p(exp(-fabs(f)))};
}

static double value(const loss_parameters *given, double y, double f) {
    (void)given;
    return -log_chance(of_one(f), y > 0 ? f : 0);
}

static double slope(const loss_parameters *given, double y, double f) {
    (void)given;
    return slope_of(of_one(f), f, y > 0);
}

static double curvature(const loss_parameters *given, double y, double f) {
    (void)given;
    (void)y;
    const normaliser total = of_one(f);
    return exp(log_chance(total, f)) * exp(log_chance(total, 0));
}

const loss_function logistic_loss = {.name = "logistic",
                                     .format = 1,
                                     .task = MERCER_TASK_CLASSIFY,
                                     .joint = &SOFTMAX,
                                     .value = value,
                                     .slope = slope,
                                     .curvature = curvature};

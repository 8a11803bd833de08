/* Losses, and a fit's options once they are checked and their defaults filled in. */
#ifndef MERCER_MODEL_SETTINGS_H
#define MERCER_MODEL_SETTINGS_H

#include "data/data.h"
#include "kernel/kernel.h"

typedef enum loss_kind {
    LOSS_HINGE,
    LOSS_SQUARED_HINGE,
    LOSS_LOGISTIC,
    LOSS_SQUARED,
    LOSS_EPSILON,
    LOSS_HUBER,
    LOSS_QUANTILE,
    LOSS_ONE_CLASS,
    LOSS_COUNT
} loss_kind;

typedef enum solver_kind {
    SOLVER_AUTO,
    SOLVER_SMO,
    SOLVER_DIRECT,
    SOLVER_CG,
    SOLVER_GD,
    SOLVER_COUNT
} solver_kind;

extern const char *const LOSS_NAMES[LOSS_COUNT];
extern const char *const SOLVER_NAMES[SOLVER_COUNT];

/* A number that does not apply is NaN. */
typedef struct settings {
    mercer_task task;
    loss_kind loss;
    solver_kind solver;
    double C, lambda; /* see settings_set_strength */
    double epsilon, nu, delta, quantile, tolerance;
    int64_t iteration_limit; /* or 0 */
    int64_t centers;         /* how many were asked for or given; 0 for an exact fit */
    bool pivot_centers;
    bool intercept, probability, ties_to_first_class, predict_by_score;
} settings;

/* Reads options of any version. `given` may be NULL. */
mercer_status fit_options_read(mercer_context *context, const mercer_fit_options *given,
                               mercer_fit_options *options);

/* Checks the options against each other and against the data's target. */
mercer_status settings_resolve(mercer_context *context, const mercer_fit_options *options,
                               const mercer_data *data, settings *result);

mercer_status settings_scale(mercer_context *context, mercer_scale wanted, const mercer_data *data,
                             const kernel_function *kernel, mercer_scale *scale);

/* Given one of C and lambda, or neither, sets both for a total weight of n. */
void settings_set_strength(settings *chosen, double C, double lambda, double n);

/* The position of a name in a list, in any letter case, or -1. */
int find_name(const char *const *names, int count, const char *name);

/* The loss at one row. `y` is -1 or 1 for a class, and `epsilon` the tube's half-width in force. */
double loss_value(const settings *chosen, double epsilon, double y, double f);

/* Whether more than two classes go one against one. */
static inline bool loss_is_pairwise(loss_kind loss) {
    return loss == LOSS_HINGE || loss == LOSS_SQUARED_HINGE;
}

static inline bool loss_is_dual(loss_kind loss) {
    return loss != LOSS_SQUARED && loss != LOSS_LOGISTIC;
}

#endif

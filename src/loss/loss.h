/* A loss, as all that fits a model sees it. Each has a file here, and a line in table.h.
 *
 * `y` is a row's target, or -1 or 1 for its class, and `f` is the function's value there. */
#ifndef MERCER_LOSS_LOSS_H
#define MERCER_LOSS_LOSS_H

#include "linalg/linalg.h"

#include <math.h>

/* One that does not apply is NaN. */
typedef struct loss_parameters {
    double epsilon, nu, delta, quantile;
} loss_parameters;

enum { TAKES_EPSILON = 1, TAKES_DELTA = 2, TAKES_QUANTILE = 4 };

/* What nu does, in the formulations of Schoelkopf and others (2000, 2001). */
typedef enum nu_role {
    NU_UNUSED,
    NU_FINDS_MARGIN, /* it may take the place of C */
    NU_FINDS_TUBE,   /* it may take the place of epsilon */
    NU_FINDS_LEVEL   /* it always takes the place of C */
} nu_role;

typedef struct dual_box {
    double lower, upper;
} dual_box;

/* A loss of a function for each class at once. `values` has a row for each function and a column
 * for each point, and `own` has the row of each point's class. */
typedef struct joint_loss {
    /* Writes each point's loss, and replaces its values by the derivatives in them. */
    void (*slopes)(dense values, const int32_t *own, double *losses);
    /* Writes each point's column d, which sums to 1, of its Hessian diag(d) - d d'. */
    void (*curvatures)(dense values, dense diagonal);
} joint_loss;

typedef struct loss_function {
    const char *name;
    int format; /* the first version of the model file that knows it: 2 for a new loss */
    mercer_task task;
    bool also_classifies; /* by regressing each class onto -1 and 1 */
    unsigned options;     /* TAKES_ flags */
    nu_role nu;
    const char *metric; /* by which to compare fits; NULL: the task's usual one */
    double (*value)(const loss_parameters *given, double y, double f);

    /* NULL, or from a prediction to f, and back. */
    double (*link)(double prediction), (*inverse_link)(double f);
    const char *inverse_formula; /* the way back for export, as in kernel/step.h, from `x` */
    /* NULL, or which targets it takes; and those in words. */
    bool (*allows)(double y);
    const char *domain;

    /* Either it is smooth, and has these derivatives in f. The curvature changes by at most a
     * factor of exp(2 d) when f moves by d, which Newton's method relies on. */
    double (*slope)(const loss_parameters *given, double y, double f);
    double (*curvature)(const loss_parameters *given, double y, double f);
    bool quadratic;          /* whether it is (y - f)^2 / 2, so that the fit is linear in y */
    const joint_loss *joint; /* for more than two classes. With it, f gives log-odds */

    /* Or it has the dual of solver/smo/dual.h. With c = C times the row's weight,
     *
     *     c loss = the most, over a in the box, of a (y - f) - epsilon |a| - ridge a^2 / 2c,
     *
     * where epsilon is 0 unless it applies, and y counts as 0 under NU_FINDS_LEVEL. */
    dual_box (*box)(const loss_parameters *given, double y, double c);
    bool ridge;
} loss_function;

/* Ended by NULL. A task's first loss is its default. */
extern const loss_function *const LOSSES[];

/* By name, in any letter case; or NULL. */
const loss_function *loss_find(const char *name);

const loss_function *loss_default(mercer_task task);

/* "a, b or c": the losses that pass a test, or with NULL all. */
message_text loss_list(bool (*passes)(const loss_function *loss));

static inline bool loss_is_dual(const loss_function *loss) {
    return loss->box;
}

static inline bool loss_is_smooth(const loss_function *loss) {
    return !loss->box;
}

/* What a regression predicts where its function is f. */
static inline double loss_prediction(const loss_function *loss, double f) {
    return loss->link ? loss->inverse_link(f) : f;
}

/* Whether more than two classes go one against one. */
static inline bool loss_is_pairwise(const loss_function *loss) {
    return loss_is_dual(loss) && loss->task == MERCER_TASK_CLASSIFY;
}

/* The box of a coefficient that has its class's sign. */
static inline dual_box signed_box(double y, double size) {
    return y > 0 ? (dual_box){0, size} : (dual_box){-size, 0};
}

#endif

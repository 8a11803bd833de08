/* The choice of method, over the times of cost.h. */
#ifndef MERCER_SOLVER_CHOOSE_H
#define MERCER_SOLVER_CHOOSE_H

#include "gram/gram.h"
#include "loss/loss.h"

/* The families that a caller may ask for. */
typedef enum solver_kind {
    SOLVER_AUTO,
    SOLVER_SMO,
    SOLVER_DIRECT,
    SOLVER_CG,
    SOLVER_GD,
    SOLVER_COUNT
} solver_kind;

extern const char *const SOLVER_NAMES[SOLVER_COUNT];

typedef enum method_kind {
    METHOD_SMO,
    METHOD_CHOLESKY, /* it gives way to METHOD_SPECTRAL if the matrix is not definite */
    METHOD_SPECTRAL,
    METHOD_QR,
    METHOD_DESCENT,
    METHOD_NEWTON, /* on the whole Hessian */
    METHOD_NEWTON_CG
} method_kind;

/* What the unknowns multiply. */
typedef enum method_basis { ON_ROWS, ON_FEATURES, ON_CENTRES } method_basis;

/* What a method may do besides. The first two can be chosen for it, and a solver adds all that it
 * did, so that tests can tell. */
enum {
    PATH_STORED = 1 << 0,
    PATH_POLISHED = 1 << 1,
    PATH_FLOAT32 = 1 << 2,
    PATH_SKETCHED = 1 << 3,
    PATH_MERGED_ROWS = 1 << 4,
    PATH_WORKING_SETS = 1 << 5,
    PATH_NEIGHBOURHOODS = 1 << 6,
    PATH_OVERLAPPED = 1 << 7,
    PATH_NEWTON_STEPS = 1 << 8,
    PATH_COORDINATE_DESCENT = 1 << 9,
    PATH_PRIMAL_NEWTON = 1 << 10,
    PATH_PRIMAL = PATH_COORDINATE_DESCENT | PATH_PRIMAL_NEWTON
};

typedef struct method {
    method_kind kind;
    method_basis basis;
    unsigned path;
    /* The time of a direct solve. If it is finite, that takes over should this method prove slower,
     * or fail to converge. */
    double direct_cost;
    bool with_features; /* whether SMO is given the kernel's features: see choose_primal */
} method;

typedef struct problem_shape {
    const gram_operator *gram;
    selection points;
    const loss_function *loss;
    solver_kind wanted;
    bool on_centres;
    int64_t functions, classes;
    double penalty;
    int64_t penalty_count; /* how many will be solved for in all */
} problem_shape;

method choose_method(const mercer_context *context, const problem_shape *problem);

/* Whether it would factorise the design matrix of a ridge problem, and not the kernel matrix. */
bool choose_features(const mercer_context *context, const gram_operator *gram, int64_t rows,
                     double penalty);

/* How one dual with features is brought near its optimum. A method whose time depends on C has a
 * trial, for twice as long as Newton's method in the primal would take, and that then takes over.
 */
typedef struct primal_choice {
    bool coordinates; /* whether the trial is of coordinate descent, and not of SMO */
    double trial;     /* its time: 0 for none, and infinite if nothing takes over */
} primal_choice;

primal_choice choose_primal(const mercer_context *context, const selection *features);

/* The next two complete the choice, with figures that only a started solver has. */

/* Whether float32 serves, where it would leave about this error: under SMO as a share of the
 * tolerance, and under Newton's method as a share of a step. */
bool choose_single(method_kind kind, method_basis basis, double error);

/* The memory in which to store the kernel matrix of n points for repeated products with some
 * vectors, or 0 if that would not repay or would exceed `room`. */
double choose_storage(const gram_operator *gram, int64_t n, int64_t vectors, double room);

solver_kind method_family(const method *taken);

/* Such as "newton-cg on rows, stored, float32". */
enum { PATH_SIZE = 160 };
void method_describe(const method *taken, char text[PATH_SIZE]);

#endif

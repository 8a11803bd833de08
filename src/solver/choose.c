#include "solver/choose.h"

#include "solver/cost.h"
#include "solver/direct/spectrum.h"
#include "solver/newton/newton.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const SOLVER_NAMES[] = {"auto", "smo", "direct", "cg", "gd"};

/* Up to these many unknowns a full factorisation takes milliseconds, and is the most accurate.
 * Newton's method factorises at every step. */
enum { FEW_FOR_ONE_SOLVE = 1200, FEW_FOR_NEWTON = 300 };
/* Up to this many features a design matrix is always cheap. Newton steps on the weights sum a
 * matrix of the second order at most. A kernel that merely has a map, such as poly, is not expanded
 * past the third. */
enum { FEW_FEATURES = 256, MOST_NEWTON_FEATURES = 4096, MOST_IMPLICIT_FEATURES = 20000 };
enum { MANY_CELLS = 1 << 21 };
/* Each class meets itself in every one of its pairs. Where the classes are this many and this
 * small, most rows become support vectors, so each value is needed many times. */
enum { MANY_CLASSES = 8, SMALL_CLASS = 400 };
/* Where they are this small, packing a pair's points costs more than their values do. */
enum { TINY_CLASS = 24 };
/* Storing a matrix must make its values this much quicker for SMO, and for products; and more so
 * for products if it takes over LARGE bytes. */
static const double SMO_GAIN = 2.6, PRODUCT_GAIN = 2.8, GAIN_IF_LARGE = 8, LARGE = 3e8;
/* The error that float32 may leave. SMO's closing check repairs about the tolerance. A Newton step
 * must shrink the residual many times over, to repay its float64 gradient. */
static const double SMO_ERROR = 2, STEP_ERROR_ON_ROWS = 3e-3, STEP_ERROR_ON_CENTRES = 3e-2;
/* Data of so few rows is solved nearly exactly, so that small examples give their textbook answers
 * whatever the order of the rows. MERCER_POLISH=0 stops that, so that small tests stop as large
 * fits do. */
enum { MOST_POLISHED_ROWS = 100 };

/* Newton's method on a dual's weights takes about this many steps, each with a factorisation, and
 * the time of this many passes over all the rows. */
static const double PRIMAL_STEPS = 60, PRIMAL_PASSES = 20;

/* A design matrix keeps the digits that forming Z Z' would lose, which interpolation needs, and is
 * cheaper when features are few. */
bool choose_features(const mercer_context *context, const gram_operator *gram, int64_t rows,
                     double penalty) {
    const int64_t features = kernel_dimension(gram_kernel(gram));
    if (features == 0 || features > KERNEL_MOST_FEATURES) {
        return false;
    }
    if (penalty > 0) {
        return features <= MAX(FEW_FEATURES, rows / 8);
    }
    return kernel_has_map(gram_kernel(gram)) || features <= rows ||
           (features <= MOST_IMPLICIT_FEATURES &&
            spectrum_feature_bytes(rows, features) <= (double)context->options.memory);
}

static unsigned smo_path(const mercer_context *context, const problem_shape *problem) {
    const int64_t n = problem->points.count;
    const bool stored =
        problem->classes >= MANY_CLASSES && n <= problem->classes * SMALL_CLASS &&
        (gram_describe(problem->gram).cost >= SMO_GAIN * GRAM_LOOKUP_COST ||
         n <= problem->classes * TINY_CLASS) &&
        gram_store_bytes(problem->gram, n, false) <= (double)context->options.memory / 4;
    const char *polish = getenv("MERCER_POLISH");
    const bool polished =
        problem->points.points->rows <= MOST_POLISHED_ROWS && !(polish && strcmp(polish, "0") == 0);
    return (stored ? PATH_STORED : 0) | (polished ? PATH_POLISHED : 0);
}

/* A dot product has its features in the lifted points. Any other kernel's must be stored. */
static bool lends_features(const mercer_context *context, const problem_shape *problem) {
    const kernel_function *kernel = gram_kernel(problem->gram);
    const double p = (double)kernel_dimension(kernel);
    const double n = (double)problem->points.count;
    return kernel_is_dot_product(kernel) ||
           (p > 0 && p <= MOST_NEWTON_FEATURES && p * (double)MAX(problem->classes, 2) <= n / 4 &&
            8 * p * (double)problem->points.points->rows <= (double)context->options.memory / 4);
}

primal_choice choose_primal(const mercer_context *context, const selection *features) {
    const double p = (double)features->points->columns;
    const double n = (double)features->count;
    const bool sparse = features->points->offsets;
    if (p > MOST_NEWTON_FEATURES || p > n || 16 * p * p > (double)context->options.memory / 4) {
        return (primal_choice){sparse, INFINITY};
    }
    const double length = matrix_row_length(features->points);
    const double factors = n * cost_of_square(length, sparse) + PRIMAL_STEPS * cost_of_factor(p);
    const double passes = PRIMAL_PASSES * n * (length * cost_of_feature(sparse) + 10);
    return (primal_choice){sparse, factors > 2 * passes ? 2 * (factors + passes) : 0};
}

/* The time of the direct solves: 0 where they are to be preferred at any price, and infinite where
 * they do not fit in memory. `features` is 0 for a solve on the kernel matrix. */
static double direct_cost(const mercer_context *context, const problem_shape *problem,
                          int64_t features) {
    const double n = (double)problem->points.count;
    const double bytes =
        features ? spectrum_feature_bytes(problem->points.count, features) : 8 * n * n;
    if (bytes + newton_bytes(&problem->points, problem->functions, 0) >
        (double)context->options.memory) {
        return INFINITY;
    }
    /* Conjugate gradients need a definite matrix. */
    if (n <= FEW_FOR_ONE_SOLVE || features || !kernel_is_definite(gram_kernel(problem->gram))) {
        return 0;
    }
    return (double)problem->penalty_count * n * n *
           (n / 3 * cost_of_operation(false) + cost_of_value(problem->gram, problem->functions));
}

/* Whether conjugate gradients on the weights, at a pass over the stored features a step, will beat
 * both a factorisation and steps on the rows. Under a quadratic loss QR is the more accurate, so it
 * keeps the problems on which its two dense copies of the features cost little. */
static bool prefers_weights(const problem_shape *problem) {
    const matrix *features = problem->points.points;
    const int64_t n = problem->points.count;
    const bool sparse = features->offsets;
    const bool large = problem->loss->quadratic
                           ? n > FEW_FOR_ONE_SOLVE && (sparse || n * features->columns > MANY_CELLS)
                           : n * problem->functions > FEW_FOR_NEWTON;
    if (!large || !kernel_is_dot_product(gram_kernel(problem->gram)) || problem->on_centres ||
        problem->penalty == 0 || (problem->wanted != SOLVER_AUTO && problem->wanted != SOLVER_CG)) {
        return false;
    }
    return cost_of_pass(n, matrix_row_length(features), features->columns, problem->functions,
                        sparse) < 2 * cost_of_product(problem->gram, n, problem->functions, true);
}

method choose_method(const mercer_context *context, const problem_shape *problem) {
    if (loss_is_dual(problem->loss)) {
        return (method){METHOD_SMO, ON_ROWS, smo_path(context, problem), INFINITY,
                        lends_features(context, problem)};
    }
    const solver_kind wanted = problem->wanted;
    const int64_t n = (int64_t)gram_total(problem->gram, (double)problem->points.count);
    const bool iterative = prefers_weights(problem);
    const int64_t features =
        iterative || choose_features(context, problem->gram, n, problem->penalty)
            ? kernel_dimension(gram_kernel(problem->gram))
            : 0;
    const method_basis basis = features ? ON_FEATURES : ON_ROWS;
    if (wanted == SOLVER_GD) {
        return (method){METHOD_DESCENT, basis, .direct_cost = INFINITY};
    }
    const bool is_ridge = problem->loss->quadratic && !problem->on_centres;
    double direct = INFINITY;
    if (is_ridge && wanted != SOLVER_CG && !iterative) {
        const bool required = wanted == SOLVER_DIRECT || problem->penalty == 0;
        direct = required ? 0 : direct_cost(context, problem, features);
    }
    if (direct == 0) {
        const bool spectral = problem->penalty == 0 || features >= n;
        const method_kind by_triangle = features ? METHOD_QR : METHOD_CHOLESKY;
        return (method){spectral ? METHOD_SPECTRAL : by_triangle, basis, .direct_cost = INFINITY};
    }
    const int64_t coupled = problem->loss->quadratic ? 1 : problem->functions;
    const bool small = !is_ridge && n * coupled <= FEW_FOR_NEWTON;
    const bool in_full = wanted == SOLVER_DIRECT || (wanted == SOLVER_AUTO && small);
    const method_basis exact = iterative || features <= MOST_NEWTON_FEATURES ? basis : ON_ROWS;
    return (method){in_full ? METHOD_NEWTON : METHOD_NEWTON_CG,
                    problem->on_centres ? ON_CENTRES : exact, .direct_cost = direct};
}

bool choose_single(method_kind kind, method_basis basis, double error) {
    if (kind == METHOD_SMO) {
        return error <= SMO_ERROR;
    }
    return kind == METHOD_NEWTON_CG &&
           error <= (basis == ON_CENTRES ? STEP_ERROR_ON_CENTRES : STEP_ERROR_ON_ROWS);
}

double choose_storage(const gram_operator *gram, int64_t n, int64_t vectors, double room) {
    const double bytes = gram_store_bytes(gram, n, true);
    const double gain =
        cost_of_product(gram, n, vectors, false) / cost_of_product(gram, n, vectors, true);
    return bytes <= room && gain >= (bytes > LARGE ? GAIN_IF_LARGE : PRODUCT_GAIN) ? bytes : 0;
}

static const struct {
    const char *name;
    solver_kind family;
} METHODS[] = {[METHOD_SMO] = {"smo", SOLVER_SMO},
               [METHOD_CHOLESKY] = {"cholesky", SOLVER_DIRECT},
               [METHOD_SPECTRAL] = {"spectral", SOLVER_DIRECT},
               [METHOD_QR] = {"qr", SOLVER_DIRECT},
               [METHOD_DESCENT] = {"descent", SOLVER_GD},
               [METHOD_NEWTON] = {"newton", SOLVER_DIRECT},
               [METHOD_NEWTON_CG] = {"newton-cg", SOLVER_CG}};

solver_kind method_family(const method *taken) {
    return METHODS[taken->kind].family;
}

void method_describe(const method *taken, char text[PATH_SIZE]) {
    static const char *const bases[] = {"rows", "features", "centres"};
    static const char *const flags[] = {
        "stored",       "polished",           "float32",        "sketched",
        "merged rows",  "working sets",       "neighbourhoods", "overlapped",
        "newton steps", "coordinate descent", "primal newton"};
    int length =
        snprintf(text, PATH_SIZE, "%s on %s", METHODS[taken->kind].name, bases[taken->basis]);
    for (int i = 0; i < COUNT_OF(flags) && length < PATH_SIZE; i++) {
        length += taken->path >> i & 1
                      ? snprintf(text + length, (size_t)(PATH_SIZE - length), ", %s", flags[i])
                      : 0;
    }
}

/* A model as LIBSVM's file holds it, and the way to and from the library's.
 *
 * Classes are in the order of `labels`, and their pairs in the order (0,1), (0,2), ..., (1,2), ....
 * A decision value is sum(coefficient * kernel) - rho. Unlike the library's functions, a pair's is
 * positive for its earlier class, which has the chance 1 / (1 + exp(A value + B)). */
#ifndef MERCER_CLI_MODEL_H
#define MERCER_CLI_MODEL_H

#include "libsvm/rows.h"

/* Numbered as -s and -t number them. */
typedef enum svm_type { C_SVC, NU_SVC, ONE_CLASS, EPSILON_SVR, NU_SVR, TYPE_COUNT } svm_type;
typedef enum svm_form { LINEAR, POLYNOMIAL, RBF, SIGMOID, PRECOMPUTED, FORM_COUNT } svm_form;

enum { DENSITY_MARKS = 10, MOST_LABELS = 10000, HIGHEST_DEGREE = 10000 };

typedef struct svm_kernel {
    svm_form form;
    int degree;
    double gamma, coef0;
} svm_kernel;

typedef struct svm_model {
    svm_type type;
    svm_kernel kernel;
    int64_t classes;        /* 2 where there are none, which makes one pair */
    double *labels, *sizes; /* by class: its whole-number label, and its support vectors */
    double *rho;            /* by pair */
    /* NULL without probabilities. In a regression, A is the scale of the Laplace noise. */
    double *A, *B;
    double *marks; /* NULL, or for one-class the decision values at which the probability steps */
    /* Class by class. Each leads with a coefficient for its pair with every other class. */
    libsvm_rows support;
} svm_model;

static inline bool type_classifies(svm_type type) {
    return type == C_SVC || type == NU_SVC;
}

static inline bool type_regresses(svm_type type) {
    return type == EPSILON_SVR || type == NU_SVR;
}

static inline bool form_has_gamma(svm_form form) {
    return form == POLYNOMIAL || form == RBF || form == SIGMOID;
}

static inline bool form_has_coef0(svm_form form) {
    return form == POLYNOMIAL || form == SIGMOID;
}

static inline int64_t pair_count(int64_t classes) {
    return classes * (classes - 1) / 2;
}

/* Of two different classes, in either order. */
static inline int64_t pair_index(int64_t classes, int64_t a, int64_t b) {
    const int64_t first = a < b ? a : b;
    return first * (2 * classes - first - 1) / 2 + (a + b - first) - first - 1;
}

/* Where a support vector of class `own` keeps its coefficient against `other`. */
static inline double *coefficient_slot(const svm_model *svm, int64_t row, int64_t own,
                                       int64_t other) {
    return &svm->support.leading[row * (svm->classes - 1) + other - (other > own)];
}

/* Whether LIBSVM can keep this number as a class label. */
bool is_svm_label(double value);

const char *type_loss(svm_type type);
const char *kernel_spec(svm_kernel kernel);

/* Reads a resolved spec. False if LIBSVM lacks the kernel. */
bool kernel_from_spec(const char *spec, svm_kernel *kernel);

/* Gives the model its classes: the distinct labels in order of appearance, except that 1 precedes
 * -1 where they are the only two. `weights` may be NULL, and otherwise leaves out rows at 0. */
void svm_set_labels(svm_model *svm, const double *labels, const double *weights, int64_t count);

void svm_release(const svm_model *svm);

/* ---- The file: model_file.c ---- */

/* Whether a file that has not been decoded starts as safetensors does. */
bool is_mercer_model(const source *file);
svm_model svm_read(source *file);
void svm_write(const svm_model *svm, const char *path);

/* ---- From the library's model: export.c ---- */

/* A pair's function. `sign` times it is the decision value. */
typedef struct svm_pair {
    int64_t first, second; /* its classes */
    mercer_function function;
    double sign;
} svm_pair;

/* One for each pair of `svm`, whose labels are among the model's classes. */
svm_pair *svm_pairs(const svm_model *svm, const mercer_model *model);

/* Fills in the rest of a model that has its type, kernel and labels. Under a precomputed kernel,
 * `training` has each row's serial number, or is NULL to count from 1. */
void svm_export(const mercer_model *model, const libsvm_rows *training, svm_model *svm);

/* ---- To the library's model: import.c ---- */

/* The fewest input columns that the model needs. */
int64_t svm_columns(const svm_model *svm);

/* The library sorts classes. So `in_order` names them 0, 1, ..., which keeps the rule for ties. */
mercer_model *svm_import(mercer_context *context, const svm_model *svm, int64_t columns,
                         bool in_order);

#endif

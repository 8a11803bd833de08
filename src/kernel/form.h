/* The vocabulary of specs: each kernel, map and transform, with its parameters. */
#ifndef MERCER_KERNEL_FORM_H
#define MERCER_KERNEL_FORM_H

#include "kernel/kernel.h"

enum { MOST_PARAMETERS = 3 };

typedef struct parameter {
    const char *name;
    size_t offset;   /* of its field in kernel_term */
    double fallback; /* NaN: required if whole, and otherwise a width that follows the data */
    double least, most;
    bool whole;
} parameter;

/* The features of a kernel before any transform. */
typedef enum basis_kind {
    BASIS_NONE,
    BASIS_CONSTANT,
    BASIS_LINEAR,
    BASIS_POLY,
    BASIS_MONOMIALS,
    BASIS_LEGENDRE,
    BASIS_FOURIER,
    BASIS_RFF,
    BASIS_RELU
} basis_kind;

typedef struct kernel_form {
    const char *name;
    kernel_kind kind;
    basis_kind basis;
    const parameter *parameters[MOST_PARAMETERS + 1]; /* in positional order, ended by NULL */
} kernel_form;

typedef enum transform_kind {
    TRANSFORM_SCALE,
    TRANSFORM_ROTATE,
    TRANSFORM_MATRIX,
    TRANSFORM_FIRST
} transform_kind;

/* Both end with a form that has no name. The second is indexed by transform_kind. */
extern const kernel_form KERNEL_FORMS[];
extern const kernel_form TRANSFORM_FORMS[];

double parameter_get(const parameter *which, const kernel_term *term);
void parameter_set(const parameter *which, kernel_term *term, double value);

/* The only term of a kernel, or else the operator that yields its value. */
static inline const kernel_term *last_term(const kernel_function *kernel) {
    return &kernel->terms[kernel->term_count - 1];
}

/* The basis of a term. A poly with a negative coef0 has none. */
basis_kind term_basis(const kernel_term *term);

#endif

/* What several maps share. */
#ifndef MERCER_KERNEL_BASIS_H
#define MERCER_KERNEL_BASIS_H

#include "base/random.h"
#include "kernel/steps.h"

#define MONOMIALS_ADVICE                                                                           \
    "; the kernel poly, without transforms, fits the same polynomials without listing them"

/* An input times an earlier monomial, `parent`. */
typedef struct monomial {
    int32_t parent;
    int32_t input, power; /* the first input in it, and that input's power */
    int32_t rest;         /* the monomial without that input */
} monomial;

/* The monomials of a term's inputs, up to the degree that is its first parameter. They come by
 * rising degree from the constant, and each degree in lexicographic order. */
int64_t monomials_count(const kernel_term *term);
/* Both go one past the plan's count, so that a kind may leave out the constant. */
mercer_status monomials_list(mercer_context *context, pool *owner, basis_plan *plan);
const double *monomials_evaluate(const basis_plan *plan, const double *point, double *values);
mercer_status monomials_steps(step_list *list, const basis_plan *plan);
const char *monomial_name(const feature_namer *job, int64_t index);

/* Scrambles the seed with its use, so that a map, a rotation and generated data that all have seed
 * 0 are still independent. */
random_stream seeded_stream(double seed, const char *use);

/* Random projections w.x + b, as many as a term's first parameter, on which random maps rest. */
int64_t projection_count(const kernel_term *term);
/* Each w is normal with this deviation, and each b comes from `offset`. */
mercer_status projection_draw(mercer_context *context, const kernel_term *term, double seed,
                              double deviation, double (*offset)(random_stream *), double *weights);
void projection_apply(const basis_plan *plan, const double *point, double *restrict sums);
/* The formula gives a feature from x, which is w.x there, and offset, which is b. */
mercer_status projection_steps(step_list *list, const basis_plan *plan, const char *formula);

#endif

/* BLAS on the calling thread alone, for one piece of a larger job. The matrices of a call have one
 * precision, which may be either, and a result is not transposed. */
#ifndef MERCER_LINALG_BLAS_H
#define MERCER_LINALG_BLAS_H

#include "linalg/linalg.h"

/* The address space that OpenBLAS maps for each call in progress. It touches little of it. */
static const size_t BLAS_BUFFER_BYTES = (size_t)129 << 20;

/* Whether the process could map one more such buffer. OpenBLAS itself would retry for ever. */
bool blas_buffer_fits(void);

/* Must succeed once before any call below. It fails if not even one buffer fits. */
mercer_status blas_prepare(mercer_context *context);

/* c = alpha a b + beta c. */
void blas_multiply(double alpha, dense a, dense b, double beta, dense c);

/* The same, where `b` is symmetric and given by its lower triangle, and `a` is not transposed. */
void blas_multiply_symmetric(double alpha, dense a, dense b, double beta, dense c);

/* The lower triangle of c = alpha a' a + beta c, or if `b` has values, of
 * c = alpha (a' b + b' a) + beta c. Both are transposed, or neither. */
void blas_update_triangle(double alpha, dense a, dense b, double beta, dense c);

/* See linalg_solve_triangle. */
void blas_solve_triangle(dense l, dense rows);

/* See linalg_cholesky. It takes float64, and returns whether `a` was positive definite. */
bool blas_cholesky(dense a);

#endif

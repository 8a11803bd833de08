/* For the BLAS routines that LAPACK calls during a decomposition (openblas/lapack_products.c). */
#ifndef MERCER_LINALG_DECOMPOSE_H
#define MERCER_LINALG_DECOMPOSE_H

#include "base/context.h"

/* The context of the decomposition that this thread is in. */
mercer_context *decompose_context(void);

/* Returns if that decomposition may go on. It is abandoned instead if `status` is a failure, or if
 * `check_time` finds that its time has run out. */
void decompose_resume(mercer_status status, bool check_time);

#endif

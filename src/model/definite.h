/* Finds an indefinite kernel matrix by a Cholesky factorisation of evenly spaced rows. Each test
 * sets `indefinite` if the sample proves it, and otherwise leaves it as it was. */
#ifndef MERCER_MODEL_DEFINITE_H
#define MERCER_MODEL_DEFINITE_H

#include "gram/gram.h"

/* Matrices come rounded to float32 or to a few digits: this share of their size is noise. */
static const double KERNEL_MATRIX_NOISE = 1e-5;
enum { DEFINITE_SAMPLE = 500 };

/* `values` are the n by n kernel values of a sample, and are overwritten. */
mercer_status definite_test_sample(mercer_context *context, double *values, int64_t n,
                                   bool *indefinite);

/* Takes the sample from a float64 operator. */
mercer_status definite_test_kernel(mercer_context *context, const gram_operator *gram,
                                   const selection *points, bool *indefinite);

#endif

/* LAPACK spends its time in a few routines of BLAS. The private copy of OpenBLAS has no threads, so
 * its LAPACK is linked to these versions, which use the context's threads and can stop the
 * decomposition. Forms that the decompositions hardly use go straight to BLAS.
 *
 * Fortran's matrices are stored by columns, so each is seen here as its transpose. */
#include "linalg/cblas.h"
#include "linalg/decompose.h"
#include "linalg/linalg.h"

void dgemm_(const char *a_form, const char *b_form, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *a_stride, const double *b,
            const int *b_stride, const double *beta, double *c, const int *c_stride);
void dgemv_(const char *form, const int *m, const int *n, const double *alpha, const double *a,
            const int *stride, const double *x, const int *x_step, const double *beta, double *y,
            const int *y_step);
void dger_(const int *m, const int *n, const double *alpha, const double *x, const int *x_step,
           const double *y, const int *y_step, double *a, const int *stride);
void dsymv_(const char *half, const int *n, const double *alpha, const double *a, const int *stride,
            const double *x, const int *x_step, const double *beta, double *y, const int *y_step);
void dsyr2k_(const char *half, const char *form, const int *n, const int *k, const double *alpha,
             const double *a, const int *a_stride, const double *b, const int *b_stride,
             const double *beta, double *c, const int *c_stride);

static int form_named(const char *name) {
    return *name == 'N' || *name == 'n' ? AS_STORED : TRANSPOSED;
}

static int half_named(const char *name) {
    return *name == 'U' || *name == 'u' ? UPPER : LOWER;
}

static dense view(const double *values, int rows, int columns, int stride, int form) {
    dense result = dense_of(values, rows, columns);
    result.stride = stride;
    result.transposed = form == TRANSPOSED;
    return result;
}

void dgemm_(const char *a_form, const char *b_form, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *a_stride, const double *b,
            const int *b_stride, const double *beta, double *c, const int *c_stride) {
    decompose_resume(linalg_multiply(decompose_context(), *alpha,
                                     view(b, *n, *k, *b_stride, form_named(b_form)),
                                     view(a, *k, *m, *a_stride, form_named(a_form)), *beta,
                                     view(c, *n, *m, *c_stride, AS_STORED)),
                     true);
}

void dgemv_(const char *form, const int *m, const int *n, const double *alpha, const double *a,
            const int *stride, const double *x, const int *x_step, const double *beta, double *y,
            const int *y_step) {
    if (*m == 0 || *n == 0 || *x_step < 0 || *y_step < 0) {
        cblas_dgemv(COLUMN_MAJOR, form_named(form), *m, *n, *alpha, a, *stride, x, *x_step, *beta,
                    y, *y_step);
        return;
    }
    const dense matrix = form_named(form) == AS_STORED ? view(a, *m, *n, *stride, TRANSPOSED)
                                                       : view(a, *n, *m, *stride, AS_STORED);
    decompose_resume(linalg_multiply(decompose_context(), *alpha, matrix,
                                     view(x, (int)matrix.columns, 1, *x_step, AS_STORED), *beta,
                                     view(y, (int)matrix.rows, 1, *y_step, AS_STORED)),
                     false);
}

void dger_(const int *m, const int *n, const double *alpha, const double *x, const int *x_step,
           const double *y, const int *y_step, double *a, const int *stride) {
    if (*x_step != 1 || *y_step < 0) {
        cblas_dger(COLUMN_MAJOR, *m, *n, *alpha, x, *x_step, y, *y_step, a, *stride);
        return;
    }
    decompose_resume(
        linalg_multiply(decompose_context(), *alpha, view(y, *n, 1, *y_step, AS_STORED),
                        view(x, 1, *m, *m, AS_STORED), 1, view(a, *n, *m, *stride, AS_STORED)),
        false);
}

void dsymv_(const char *half, const int *n, const double *alpha, const double *a, const int *stride,
            const double *x, const int *x_step, const double *beta, double *y, const int *y_step) {
    if (half_named(half) != UPPER || *x_step != 1 || *y_step != 1) {
        cblas_dsymv(COLUMN_MAJOR, half_named(half), *n, *alpha, a, *stride, x, *x_step, *beta, y,
                    *y_step);
        return;
    }
    decompose_resume(linalg_multiply_symmetric(decompose_context(), *alpha, dense_of(x, 1, *n),
                                               view(a, *n, *n, *stride, AS_STORED), *beta,
                                               dense_of(y, 1, *n)),
                     false);
}

void dsyr2k_(const char *half, const char *form, const int *n, const int *k, const double *alpha,
             const double *a, const int *a_stride, const double *b, const int *b_stride,
             const double *beta, double *c, const int *c_stride) {
    if (half_named(half) != UPPER || form_named(form) != AS_STORED) {
        cblas_dsyr2k(COLUMN_MAJOR, half_named(half), form_named(form), *n, *k, *alpha, a, *a_stride,
                     b, *b_stride, *beta, c, *c_stride);
        return;
    }
    decompose_resume(linalg_update_triangle(decompose_context(), *alpha,
                                            view(a, *k, *n, *a_stride, AS_STORED),
                                            view(b, *k, *n, *b_stride, AS_STORED), *beta,
                                            view(c, *n, *n, *c_stride, AS_STORED)),
                     true);
}

/* The part of the standard C interface to BLAS that is used here. Libraries disagree on the name
 * and place of their header. */
#ifndef MERCER_LINALG_CBLAS_H
#define MERCER_LINALG_CBLAS_H

enum { ROW_MAJOR = 101, COLUMN_MAJOR = 102 };
enum { AS_STORED = 111, TRANSPOSED = 112 };
enum { UPPER = 121, LOWER = 122 };
enum { NON_UNIT = 131 };
enum { LEFT = 141, RIGHT = 142 };

/* NOLINTBEGIN(bugprone-macro-parentheses): `real` is a type */
#define DECLARE_BLAS(letter, real)                                                                 \
    void cblas_##letter##gemm(int order, int a_form, int b_form, int m, int n, int k, real alpha,  \
                              const real *a, int a_stride, const real *b, int b_stride, real beta, \
                              real *c, int c_stride);                                              \
    void cblas_##letter##gemv(int order, int form, int m, int n, real alpha, const real *a,        \
                              int stride, const real *x, int x_step, real beta, real *y,           \
                              int y_step);                                                         \
    void cblas_##letter##symm(int order, int side, int half, int m, int n, real alpha,             \
                              const real *a, int a_stride, const real *b, int b_stride, real beta, \
                              real *c, int c_stride);                                              \
    void cblas_##letter##symv(int order, int half, int n, real alpha, const real *a, int stride,   \
                              const real *x, int x_step, real beta, real *y, int y_step);          \
    void cblas_##letter##syrk(int order, int half, int form, int n, int k, real alpha,             \
                              const real *a, int a_stride, real beta, real *c, int c_stride);      \
    void cblas_##letter##syr2k(int order, int half, int form, int n, int k, real alpha,            \
                               const real *a, int a_stride, const real *b, int b_stride,           \
                               real beta, real *c, int c_stride);                                  \
    void cblas_##letter##trsm(int order, int side, int half, int form, int diagonal, int m, int n, \
                              real alpha, const real *a, int a_stride, real *b, int b_stride);     \
    void cblas_##letter##trsv(int order, int half, int form, int diagonal, int n, const real *a,   \
                              int stride, real *x, int x_step);
/* NOLINTEND(bugprone-macro-parentheses) */

DECLARE_BLAS(s, float)
DECLARE_BLAS(d, double)

void cblas_dger(int order, int m, int n, double alpha, const double *x, int x_step, const double *y,
                int y_step, double *a, int stride);

#endif

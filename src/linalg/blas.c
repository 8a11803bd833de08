#include "linalg/blas.h"

#include "linalg/cblas.h"

#include <sys/mman.h>

void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);

/* Calls a routine in the precision of a matrix. */
#define BLAS(like, name, ...)                                                                      \
    ((like).single ? cblas_s##name(__VA_ARGS__) : cblas_d##name(__VA_ARGS__))
/* A matrix's two arguments; and those of its first row as a vector. */
#define MATRIX(a) (void *)(a).values, (int)(a).stride
#define ROW(a) (void *)(a).values, (a).transposed ? (int)(a).stride : 1

bool blas_buffer_fits(void) {
    void *trial =
        mmap(NULL, BLAS_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, BLAS_BUFFER_BYTES) == 0;
}

mercer_status blas_prepare(mercer_context *context) {
    static atomic_bool prepared;
    if (atomic_load(&prepared)) {
        return MERCER_OK;
    }
    if (!blas_buffer_fits()) {
        return FAIL(context, MERCER_ERROR_MEMORY,
                    "out of memory: linear algebra needs %zu MB more address space; raise the "
                    "limit (ulimit -v)",
                    BLAS_BUFFER_BYTES >> 20);
    }
    (void)blas_cholesky(dense_of(&(double){1}, 1, 1)); /* which maps a buffer, and keeps it */
    atomic_store(&prepared, true);
    return MERCER_OK;
}

static int form_of(dense a) {
    return a.transposed ? TRANSPOSED : AS_STORED;
}

/* y = alpha x b + beta y, for single rows. The general routine would repack all of b. */
static void multiply_row(double alpha, dense x, dense b, double beta, dense y) {
    const dense stored = b.transposed ? dense_transpose(b) : b;
    BLAS(b, gemv, ROW_MAJOR, form_of(dense_transpose(b)), stored.rows, stored.columns, alpha,
         MATRIX(b), ROW(x), beta, ROW(y));
}

void blas_multiply(double alpha, dense a, dense b, double beta, dense c) {
    if (c.rows == 1 && a.columns > 0) {
        multiply_row(alpha, a, b, beta, c);
    } else if (c.columns == 1 && a.columns > 0) {
        multiply_row(alpha, dense_transpose(b), dense_transpose(a), beta, dense_transpose(c));
    } else {
        BLAS(b, gemm, ROW_MAJOR, form_of(a), form_of(b), c.rows, c.columns, a.columns, alpha,
             MATRIX(a), MATRIX(b), beta, MATRIX(c));
    }
}

void blas_multiply_symmetric(double alpha, dense a, dense b, double beta, dense c) {
    BLAS(b, symm, ROW_MAJOR, RIGHT, LOWER, c.rows, c.columns, alpha, MATRIX(b), MATRIX(a), beta,
         MATRIX(c));
}

void blas_update_triangle(double alpha, dense a, dense b, double beta, dense c) {
    const int form = form_of(dense_transpose(a));
    if (b.values) {
        BLAS(a, syr2k, ROW_MAJOR, LOWER, form, c.rows, a.rows, alpha, MATRIX(a), MATRIX(b), beta,
             MATRIX(c));
    } else {
        BLAS(a, syrk, ROW_MAJOR, LOWER, form, c.rows, a.rows, alpha, MATRIX(a), beta, MATRIX(c));
    }
}

void blas_solve_triangle(dense l, dense rows) {
    if (rows.transposed) {
        BLAS(l, trsm, ROW_MAJOR, LEFT, LOWER, form_of(l), NON_UNIT, l.rows, rows.rows, 1, MATRIX(l),
             MATRIX(rows));
    } else if (rows.rows == 1) { /* the general routine would repack the whole triangle */
        BLAS(l, trsv, ROW_MAJOR, LOWER, form_of(l), NON_UNIT, l.rows, MATRIX(l), ROW(rows));
    } else {
        BLAS(l, trsm, ROW_MAJOR, RIGHT, LOWER, form_of(dense_transpose(l)), NON_UNIT, rows.rows,
             l.rows, 1, MATRIX(l), MATRIX(rows));
    }
}

/* Fortran reads a matrix stored by rows as its transpose, so the lower triangle is its upper. */
bool blas_cholesky(dense a) {
    int info = 0;
    dpotrf_("U", &(int){(int)a.rows}, a.values, &(int){(int)a.stride}, &info, 1);
    return info == 0;
}

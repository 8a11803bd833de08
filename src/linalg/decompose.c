/* LAPACK's decompositions. Fortran reads a matrix stored by rows as its transpose, so each call
 * below is transposed too. */
#include "linalg/decompose.h"

#include "linalg/blas.h"

#include <limits.h>
#include <setjmp.h>
#include <string.h>

/* The trailing size_t arguments are the lengths that Fortran expects after its strings. */
void dgelqf_(const int *, const int *, double *, const int *, double *, double *, const int *,
             int *);
void dsyevd_(const char *, const char *, const int *, double *, const int *, double *, double *,
             const int *, int *, const int *, int *, size_t, size_t);
void dgesdd_(const char *, const int *, const int *, double *, const int *, double *, double *,
             const int *, double *, const int *, double *, const int *, int *, int *, size_t);

#define INT(value) (&(const int){(int)(value)})

/* The decomposition that this thread is in. */
typedef struct lapack_call {
    mercer_context *context;
    bool *out_of_time; /* NULL if it ignores the time limit */
    mercer_status status;
    jmp_buf escape;
} lapack_call;

static _Thread_local lapack_call *current;

mercer_context *decompose_context(void) {
    return current->context;
}

/* LAPACK holds no memory or lock between its calls of BLAS, so jumping out of it leaks nothing. */
void decompose_resume(mercer_status status, bool check_time) {
    current->status = status;
    if (status == MERCER_OK && check_time && current->out_of_time &&
        context_expired(current->context)) {
        *current->out_of_time = true;
        longjmp(current->escape, 1);
    }
    if (status != MERCER_OK) {
        longjmp(current->escape, 1);
    }
}

/* Runs one LAPACK driver. A `length` of -1 asks it for the length of `work` that it wants. */
typedef int (*driver)(const dense *matrices, double *values, double *work, int length,
                      int *integers, int integer_count);

static int eigen_driver(const dense *a, double *values, double *work, int length, int *integers,
                        int integer_count) {
    int info = 0;
    dsyevd_("V", "U", INT(a->rows), a->values, INT(a->stride), values, work, &length, integers,
            &integer_count, &info, 1, 1);
    return info;
}

static int svd_driver(const dense *matrices, double *values, double *work, int length,
                      int *integers, int integer_count) {
    (void)integer_count;
    const dense *a = &matrices[0];
    const dense *left = &matrices[1];
    const dense *right = &matrices[2];
    int info = 0;
    dgesdd_("S", INT(a->columns), INT(a->rows), a->values, INT(a->stride), values, right->values,
            INT(right->stride), left->values, INT(left->stride), work, &length, integers, &info, 1);
    return info;
}

static int triangle_driver(const dense *a, double *values, double *work, int length, int *integers,
                           int integer_count) {
    (void)integers;
    (void)integer_count;
    int info = 0;
    dgelqf_(INT(a->columns), INT(a->rows), a->values, INT(a->stride), values, work, &length, &info);
    return info;
}

static mercer_status run_driver(lapack_call *call, pool *scratch, driver run, const dense *matrices,
                                double *values) {
    mercer_context *context = call->context;
    const int64_t order = MIN(matrices->rows, matrices->columns);
    const double squares = run == svd_driver ? 5 : 2.1;
    if (squares * (double)order * (double)order > INT_MAX ||
        MAX(matrices->rows, matrices->columns) > INT_MAX) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "a %lld by %lld matrix is past the limit of LAPACK's decompositions; use a "
                    "lambda above 0, or fewer rows",
                    (long long)matrices->rows, (long long)matrices->columns);
    }
    const int integer_count = 8 * (int)order + 3;
    int *integers = NULL;
    ALLOCATE_RAW(context, scratch, integers, integer_count);
    double length = 0;
    run(matrices, values, &length, -1, integers, integer_count);
    double *work = NULL;
    ALLOCATE_RAW(context, scratch, work, (int64_t)length);
    TRY(blas_prepare(context));
    if (setjmp(call->escape)) {
        return call->status;
    }
    const int info = run(matrices, values, work, (int)length, integers, integer_count);
    if (info != 0) {
        return FAIL(context, MERCER_ERROR_NUMERIC,
                    "LAPACK could not decompose the matrix (code %d); scale the data", info);
    }
    return context_poll(context);
}

static mercer_status decompose(mercer_context *context, driver run, const dense *matrices,
                               double *values, bool *out_of_time) {
    if (matrices->rows == 0 || matrices->columns == 0) {
        return MERCER_OK;
    }
    SCRATCH(scratch);
    lapack_call call = {.context = context, .out_of_time = out_of_time};
    lapack_call *outer = current; /* a progress callback may use the library */
    current = &call;
    const mercer_status status = run_driver(&call, scratch, run, matrices, values);
    current = outer;
    return status;
}

mercer_status linalg_eigen(mercer_context *context, dense a, double *values, bool *out_of_time) {
    return decompose(context, eigen_driver, &a, values, out_of_time);
}

mercer_status linalg_svd(mercer_context *context, dense a, dense left, double *values, dense right,
                         bool *out_of_time) {
    return decompose(context, svd_driver, (dense[]){a, left, right}, values, out_of_time);
}

mercer_status linalg_triangulate(mercer_context *context, dense a) {
    pool scratch = {0};
    double *reflections = NULL;
    ALLOCATE_RAW(context, &scratch, reflections, MIN(a.rows, a.columns));
    const mercer_status status = decompose(context, triangle_driver, &a, reflections, NULL);
    pool_release(&scratch);
    for (int64_t i = 0; i < a.rows; i++) {
        memset(a.values + i * a.stride, 0, (size_t)MIN(i, a.columns) * sizeof *a.values);
    }
    return status;
}

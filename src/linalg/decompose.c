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
#define MATRIX(a) (a).values, INT((a).stride)

/* The decomposition that this thread is in. */
typedef struct lapack_call {
    mercer_context *context;
    int (*driver)(const struct lapack_call *call); /* returns LAPACK's `info` */
    dense a, left, right;
    double *values;
    bool *out_of_time; /* NULL if it ignores the time limit */
    double *work;
    int length; /* of `work`; -1 asks the driver to write the length that it wants there */
    int *integers, integer_count;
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

static int eigen_driver(const lapack_call *call) {
    int info = 0;
    dsyevd_("V", "U", INT(call->a.rows), MATRIX(call->a), call->values, call->work, &call->length,
            call->integers, &call->integer_count, &info, 1, 1);
    return info;
}

static int svd_driver(const lapack_call *call) {
    int info = 0;
    dgesdd_("S", INT(call->a.columns), INT(call->a.rows), MATRIX(call->a), call->values,
            MATRIX(call->right), MATRIX(call->left), call->work, &call->length, call->integers,
            &info, 1);
    return info;
}

static int triangle_driver(const lapack_call *call) {
    int info = 0;
    dgelqf_(INT(call->a.columns), INT(call->a.rows), MATRIX(call->a), call->values, call->work,
            &call->length, &info);
    return info;
}

static mercer_status run_driver(lapack_call *call) {
    if (setjmp(call->escape)) {
        return call->status;
    }
    const int info = call->driver(call);
    if (info != 0) {
        return FAIL(call->context, MERCER_ERROR_NUMERIC,
                    "LAPACK could not decompose the matrix (code %d); scale the data", info);
    }
    return context_poll(call->context);
}

static mercer_status decompose(lapack_call call) {
    mercer_context *context = call.context;
    const int64_t order = MIN(call.a.rows, call.a.columns);
    const double squares = call.driver == svd_driver ? 5 : 2.1;
    if (order == 0) {
        return MERCER_OK;
    }
    if (squares * (double)order * (double)order > INT_MAX ||
        MAX(call.a.rows, call.a.columns) > INT_MAX) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "a %lld by %lld matrix is past the limit of LAPACK's decompositions; use "
                    "{lambda} above 0, or fewer rows",
                    (long long)call.a.rows, (long long)call.a.columns);
    }
    SCRATCH(scratch);
    call.integer_count = 8 * (int)order + 3;
    ALLOCATE_RAW(context, scratch, call.integers, call.integer_count);
    double length = 0;
    call.work = &length;
    call.length = -1;
    call.driver(&call);
    call.length = (int)length;
    ALLOCATE_RAW(context, scratch, call.work, (int64_t)length);
    TRY(blas_prepare(context));
    lapack_call *outer = current; /* a progress callback may use the library */
    current = &call;
    const mercer_status status = run_driver(&call);
    current = outer;
    return status;
}

mercer_status linalg_eigen(mercer_context *context, dense a, double *values, bool *out_of_time) {
    return decompose(
        (lapack_call){context, eigen_driver, a, .values = values, .out_of_time = out_of_time});
}

mercer_status linalg_svd(mercer_context *context, dense a, dense left, double *values, dense right,
                         bool *out_of_time) {
    return decompose(
        (lapack_call){context, svd_driver, a, left, right, values, .out_of_time = out_of_time});
}

mercer_status linalg_triangulate(mercer_context *context, dense a) {
    SCRATCH(scratch);
    double *reflections = NULL;
    ALLOCATE_RAW(context, scratch, reflections, MIN(a.rows, a.columns));
    TRY(decompose((lapack_call){context, triangle_driver, a, .values = reflections}));
    for (int64_t i = 0; i < a.rows; i++) {
        memset(a.values + i * a.stride, 0, (size_t)MIN(i, a.columns) * sizeof *a.values);
    }
    return MERCER_OK;
}

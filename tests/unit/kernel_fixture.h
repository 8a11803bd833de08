/* What the tests of kernels share: a context and a pool for each test. */
#ifndef MERCER_TESTS_KERNEL_FIXTURE_H
#define MERCER_TESTS_KERNEL_FIXTURE_H

#include "kernel/kernel.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define KERNEL_TEST(name) cmocka_unit_test_setup_teardown(name, open_fixture, close_fixture)

static mercer_context *context;
static pool memory;

static inline int open_fixture(void **state) {
    (void)state;
    return mercer_context_create(NULL, &context) != MERCER_OK;
}

static inline int close_fixture(void **state) {
    (void)state;
    pool_release(&memory);
    mercer_context_destroy(context);
    return 0;
}

static inline void expect_ok(mercer_status status) {
    if (status != MERCER_OK) {
        fail_msg("%s", mercer_context_error(context));
    }
}

static inline void expect_error(mercer_status status, mercer_status expected, const char *words) {
    if (status != expected || !strstr(mercer_context_error(context), words)) {
        fail_msg("wanted status %d and \"%s\", got %d and \"%s\"", expected, words, status,
                 mercer_context_error(context));
    }
}

static inline void expect_near(double value, double expected, double tolerance) {
    if (!(fabs(value - expected) <= tolerance)) {
        fail_msg("%.17g is not within %g of %.17g", value, tolerance, expected);
    }
}

static inline double *new_doubles(int64_t count) {
    double *values = pool_zeros(context, &memory, count, sizeof *values);
    assert_non_null(values);
    return values;
}

/* Resolves against columns that do not vary, where every default width is 1. */
static inline mercer_status try_kernel(const char *spec, int64_t inputs, kernel_function *result) {
    const double *zeros = new_doubles(inputs);
    TRY(kernel_parse(context, &memory, spec, result));
    return kernel_resolve(context, &memory, &(kernel_spread){inputs, zeros, zeros}, result);
}

static inline kernel_function make_kernel(const char *spec, int64_t inputs) {
    kernel_function result;
    expect_ok(try_kernel(spec, inputs, &result));
    return result;
}

#endif

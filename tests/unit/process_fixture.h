/* What the tests of mercer_process_evidence share: the data in use, and the call. */
#ifndef MERCER_TESTS_PROCESS_FIXTURE_H
#define MERCER_TESTS_PROCESS_FIXTURE_H

#include "base/random.h"
#include "kernel_fixture.h"

#define PROCESS_TEST(name) cmocka_unit_test_setup_teardown(name, open_fixture, close_process)

static mercer_data *data;

static inline int close_process(void **state) {
    mercer_data_destroy(data);
    data = NULL;
    return close_fixture(state);
}

static inline void use_dense(int64_t rows, int64_t columns, const double *x, const double *y) {
    mercer_data_destroy(data);
    expect_ok(mercer_data_dense(context, rows, columns, MERCER_FLOAT64, x, columns, 1, &data));
    expect_ok(mercer_data_set_targets(context, data, 1, y, NULL));
}

static inline mercer_status try_process(mercer_process process, double *evidence,
                                        double *gradient) {
    process.size = sizeof process;
    return mercer_process_evidence(context, data, &process, evidence, gradient);
}

static inline double evidence_of(mercer_process process, double *gradient) {
    double evidence = NAN;
    if (try_process(process, &evidence, gradient) != MERCER_OK) {
        fail_msg("%s: %s", process.kernel, mercer_context_error(context));
    }
    return evidence;
}

#endif

/* A fit that cannot converge ends early, and names the cause. */
#include "base/random.h"
#include "kernel_fixture.h"
#include "support/watch.h"

enum { ROWS = 400, INPUTS = 8 };

typedef struct hard_fit {
    const char *loss, *kernel;
    double C, scale; /* of the inputs, and their mean too */
    mercer_summary summary;
} hard_fit;

static mercer_status fit(mercer_context *own, hard_fit *wanted) {
    static double x[ROWS * INPUTS];
    static double y[ROWS];
    random_stream stream = {1};
    const bool regresses = strcmp(wanted->loss, "quantile") == 0;
    for (int64_t i = 0; i < ROWS; i++) {
        for (int64_t j = 0; j < INPUTS; j++) {
            x[i * INPUTS + j] = wanted->scale * (1 + random_normal(&stream));
        }
        const double value = x[i * INPUTS] / wanted->scale - 1 + random_normal(&stream);
        y[i] = regresses ? value : value > 0;
    }
    mercer_data *data = NULL;
    assert_int_equal(mercer_data_dense(own, ROWS, INPUTS, MERCER_FLOAT64, x, INPUTS, 1, &data),
                     MERCER_OK);
    assert_int_equal(mercer_data_set_targets(own, data, 1, y, NULL), MERCER_OK);
    mercer_fit_options options;
    mercer_fit_options_init(&options, sizeof options);
    options.loss = wanted->loss;
    options.kernel = wanted->kernel;
    options.C = wanted->C;
    mercer_model *model = NULL;
    const mercer_status status = mercer_fit(own, data, &options, &model);
    wanted->summary.size = sizeof wanted->summary;
    if (model) {
        mercer_model_summary(model, &wanted->summary);
    }
    mercer_model_destroy(model);
    mercer_data_destroy(data);
    return status;
}

static void test_a_stall_ends_the_fit(void **state) {
    (void)state;
    watch counts = {.threads = 1};
    hard_fit wanted = {"quantile", "poly(degree=3)", .C = 1000, .scale = 30};
    assert_int_equal(fit(watch_open(&counts), &wanted), MERCER_OK);
    assert_false(wanted.summary.converged);
    assert_true(wanted.summary.iterations < 2500000); /* half the limit */
    assert_non_null(strstr(counts.warning, "the solver stalled"));
    watch_close(&counts);
}

static void test_an_indefinite_kernel_is_named(void **state) {
    (void)state;
    static const char spec[] = "sigmoid(gamma=2, coef0=-1)";
    expect_error(fit(context, &(hard_fit){"squared-hinge", spec, .C = 100, .scale = 0.3}),
                 MERCER_ERROR_NUMERIC, "the kernel is indefinite");
    watch counts = {.threads = 1};
    assert_int_equal(
        fit(watch_open(&counts), &(hard_fit){"logistic", spec, .C = 100, .scale = 0.3}), MERCER_OK);
    assert_non_null(strstr(counts.warning, "the kernel is indefinite"));
    watch_close(&counts);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(test_a_stall_ends_the_fit),
        KERNEL_TEST(test_an_indefinite_kernel_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

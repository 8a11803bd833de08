/* Fits that learn their kernels, on a target that depends on one column of three. */
#include "process_fixture.h"

enum { ROWS = 150, COLUMNS = 3, TELLING = 1 };

static void expect_the_telling_column(const char *kernel, const char *loss, bool classes) {
    static double x[ROWS * COLUMNS];
    static double y[ROWS];
    random_stream stream = {2};
    for (int at = 0; at < ROWS * COLUMNS; at++) {
        x[at] = random_normal(&stream);
    }
    for (int i = 0; i < ROWS; i++) {
        const double value = sin(2 * x[i * COLUMNS + TELLING]) + 0.1 * random_normal(&stream);
        y[i] = classes ? round(fmax(fmin(value, 1), -1)) : value;
    }
    use_dense(ROWS, COLUMNS, x, y);
    mercer_fit_options options;
    mercer_fit_options_init(&options, sizeof options);
    options.kernel = kernel;
    options.loss = loss;
    mercer_model *model = NULL;
    expect_ok(mercer_fit(context, data, &options, &model));
    double scales[COLUMNS];
    const bool scaled = mercer_model_relevance(model, scales);
    mercer_model_destroy(model);
    assert_true(scaled);
    assert_true(scales[TELLING] > 4 * fmax(scales[0], scales[2]));
}

static void test_a_regression_learns_scales(void **state) {
    (void)state;
    expect_the_telling_column("rbf(scale=learn)", "squared", false);
    expect_the_telling_column("auto", "squared", false);
}

static void test_a_classifier_learns_scales(void **state) {
    (void)state;
    expect_the_telling_column("rbf(scale=learn)", "hinge", true);
    expect_the_telling_column("auto", "logistic", true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROCESS_TEST(test_a_regression_learns_scales),
        PROCESS_TEST(test_a_classifier_learns_scales),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

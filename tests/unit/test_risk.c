/* The risk and feature calls as a C program sees them. tests/cli checks their mathematics. */
#include "support/recipe.h"
#include "support/watch.h"

#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = 24 };
static const char *const MAPS[] = {"monomials(degree=2) | scale(1, {1, 2}, 1)"};
static const double BETA[] = {1, 1, 0};

/* `user` counts down the calls that succeed, if it is not NULL. */
static bool one_plus_x(void *user, int64_t rows, const double *inputs, double *values) {
    for (int64_t i = 0; i < rows; i++) {
        values[i] = 1 + inputs[i];
    }
    return !user || (*(int *)user)-- > 0;
}

static mercer_risk_options under_uniform(void) {
    mercer_risk_options options;
    mercer_risk_options_init(&options, sizeof options);
    options.kernel_count = 1;
    options.kernels = MAPS;
    options.noise = 0.5;
    options.truth = one_plus_x;
    options.distribution = MERCER_DISTRIBUTION_UNIFORM;
    options.distribution_parameters[0] = -1;
    options.distribution_parameters[1] = 1;
    return options;
}

/* Studies x = 0, 1 with y = 1.5, 2, and shows the fits at x = 2. */
static mercer_status study_pair(mercer_context *context, mercer_risk_options options,
                                mercer_risk_result **result) {
    static const double x[] = {0, 1, 2};
    mercer_data *data = NULL;
    mercer_data *point = NULL;
    *result = NULL;
    mercer_status status = mercer_data_dense(context, 2, 1, MERCER_FLOAT64, x, 1, 1, &data);
    status = status ? status : mercer_data_set_targets(context, data, 1, (double[]){1.5, 2}, NULL);
    status =
        status ? status : mercer_data_dense(context, 1, 1, MERCER_FLOAT64, x + 2, 1, 1, &point);
    options.points = point;
    status = status ? status : mercer_risk(context, data, &options, result);
    mercer_data_destroy(point);
    mercer_data_destroy(data);
    return status;
}

static void test_a_callback_gives_the_known_figures(void **state) {
    (void)state;
    watch counts = {0};
    mercer_risk_result *result = NULL;
    assert_int_equal(study_pair(watch_open(&counts), under_uniform(), &result), MERCER_OK);
    mercer_risk_candidate found = {.size = sizeof found};
    assert_false(mercer_risk_result_candidate(result, 2, &found));
    assert_true(mercer_risk_result_candidate(result, 1, &found));
    assert_string_equal(found.method, "quadrature");
    assert_true(fabs(found.bias2 - 8.0 / 375) < 1e-10);
    assert_true(fabs(found.variance - 491.0 / 1500) < 1e-10);
    assert_true(fabs(found.realized - 152.0 / 375) < 1e-10);
    assert_true(fabs(found.fit[0] - 2.7) < 1e-10);
    assert_true(found.truth[0] == 3);
    mercer_risk_result_destroy(result);
    watch_close(&counts);
}

static void test_the_truth_can_cancel_and_noise_has_no_default(void **state) {
    (void)state;
    watch counts = {0};
    mercer_context *context = watch_open(&counts);
    mercer_risk_result *result = NULL;
    mercer_risk_options options = under_uniform();
    options.truth_user = &(int){3};
    assert_int_equal(study_pair(context, options, &result), MERCER_CANCELLED);
    options.noise = NAN;
    assert_int_equal(study_pair(context, options, &result), MERCER_ERROR_OPTION);
    assert_non_null(strstr(mercer_context_error(context), "noise"));
    assert_null(result);
    watch_close(&counts);
}

static mercer_status risk_job(mercer_context *context, const void *options) {
    mercer_risk_result *result = NULL;
    const mercer_status status =
        study_pair(context, *(const mercer_risk_options *)options, &result);
    mercer_risk_result_destroy(result);
    return status;
}

static void test_risk_survives_failed_allocations_and_cancelling(void **state) {
    (void)state;
    mercer_risk_options options = under_uniform();
    options.kernels = (const char *[]){"rbf + legendre(2)"};
    options.samples = 10;
    fail_each_allocation("quadrature", risk_job, &options);
    cancel_at_each_call("quadrature", risk_job, &options);

    options.kernels = MAPS;
    options.truth = NULL;
    options.distribution = MERCER_DISTRIBUTION_NONE;
    options.beta = BETA;
    options.beta_count = 3;
    options.covariance = (const double[]){1, 0, 0, 0, 2, 0, 0, 0, 3};
    fail_each_allocation("covariance", risk_job, &options);
}

static pthread_t caller;

/* 1, x and x^2. It cancels on any thread but the caller's, or if `user` is set. */
static bool quadratic(void *user, int64_t rows, const double *inputs, double *features) {
    for (int64_t at = 0; at < 3 * rows; at++) {
        features[at] = pow(inputs[at / 3], (double)(at % 3));
    }
    return !user && pthread_equal(caller, pthread_self());
}

/* The kernel of that map. */
static bool quadratic_kernel(void *user, int64_t rows, const double *inputs, int64_t other_rows,
                             const double *others, double *values) {
    for (int64_t at = 0; at < rows * other_rows; at++) {
        const double product = inputs[at / other_rows] * others[at % other_rows];
        values[at] = 1 + product + product * product;
    }
    return !user && pthread_equal(caller, pthread_self());
}

static const mercer_risk_callback OWN_MAP = {sizeof OWN_MAP, 3, .map = quadratic};
static const mercer_risk_callback OWN_KERNEL = {sizeof OWN_KERNEL, .kernel = quadratic_kernel};

static mercer_risk_options with_callbacks(void) {
    static const char *const names[] = {"monomials(2) | first({2, 3})", "my {map}", "my kernel"};
    static const mercer_risk_callback *const callbacks[] = {NULL, &OWN_MAP, &OWN_KERNEL};
    mercer_risk_options options = under_uniform();
    options.kernel_count = 3;
    options.kernels = names;
    options.callbacks = callbacks;
    caller = pthread_self();
    return options;
}

static void test_callbacks_are_maps_and_kernels(void **state) {
    (void)state;
    watch counts = {0};
    mercer_context *context = watch_open(&counts);
    mercer_risk_result *result = NULL;
    mercer_risk_options options = with_callbacks();
    assert_int_equal(study_pair(context, options, &result), MERCER_OK);
    for (int i = 2; i < 4; i++) {
        mercer_risk_candidate found = {.size = sizeof found};
        assert_true(mercer_risk_result_candidate(result, i, &found));
        assert_string_equal(found.kernel, options.kernels[i - 1]);
        assert_true(fabs(found.bias2 - 2.0 / 15) < 1e-10);
        assert_true(fabs(found.variance - 7.0 / 30) < 1e-10);
        assert_true(fabs(found.fit[0] - 3) < 1e-10);
        assert_int_equal(found.same_as, 1);
    }
    mercer_risk_result_destroy(result);

    mercer_risk_callback wrong = OWN_MAP;
    options.callbacks = (const mercer_risk_callback *[]){NULL, &wrong, &OWN_KERNEL};
    wrong.user = &wrong;
    assert_int_equal(study_pair(context, options, &result), MERCER_CANCELLED);
    wrong.feature_count = 0;
    assert_int_equal(study_pair(context, options, &result), MERCER_ERROR_OPTION);
    assert_non_null(strstr(mercer_context_error(context), "my {map} must have from 1"));
    wrong.kernel = quadratic_kernel;
    assert_int_equal(study_pair(context, options, &result), MERCER_ERROR_OPTION);
    assert_non_null(strstr(mercer_context_error(context), "exactly one"));
    watch_close(&counts);
}

/* Unless the samples are drawn, four rows serve as the data and as the test. */
static mercer_status samples_job(mercer_context *context, const void *given) {
    static const double x[] = {0, 1, 2, 4};
    mercer_risk_options options = *(const mercer_risk_options *)given;
    mercer_risk_result *result = NULL;
    mercer_data *data = NULL;
    mercer_status status = MERCER_OK;
    if (!options.rows) {
        status = mercer_data_dense(context, 4, 1, MERCER_FLOAT64, x, 1, 1, &data);
        status = status ? status : mercer_data_set_targets(context, data, 1, x, NULL);
        options.test = data;
    }
    status = status ? status : mercer_risk(context, data, &options, &result);
    mercer_risk_result_destroy(result);
    mercer_data_destroy(data);
    return status;
}

static void test_many_samples_survive_failed_allocations_and_cancelling(void **state) {
    (void)state;
    mercer_risk_options options = with_callbacks();
    options.rows_count = 1;
    options.rows = (const int64_t[]){2};
    options.repeats = 2;
    options.samples = 40;
    fail_each_allocation("repeats", samples_job, &options);
    cancel_at_each_call("repeats", samples_job, &options);

    options = with_callbacks();
    options.truth = NULL;
    options.noise = NAN;
    options.distribution = MERCER_DISTRIBUTION_NONE;
    options.predictions = true;
    options.splits = 2;
    fail_each_allocation("splits", samples_job, &options);
    cancel_at_each_call("splits", samples_job, &options);

    options.splits = 0;
    options.kernel_count = 2;
    options.beta = BETA;
    options.beta_count = 3;
    fail_each_allocation("predictions and beta", samples_job, &options);
}

static mercer_status features_job(mercer_context *context, const void *plan) {
    mercer_data *data = NULL;
    mercer_model *model = NULL;
    mercer_features *tables[3] = {0};
    mercer_status status = recipe_data(context, plan, &data);
    status = status ? status : mercer_design_matrix(context, "poly(2)", data, data, &tables[0]);
    status = status ? status : recipe_fit(context, plan, &model);
    status = status ? status : mercer_model_weights(context, model, &tables[1]);
    status = status ? status : mercer_model_support_inputs(context, model, &tables[2]);
    for (int i = 0; i < 3; i++) {
        mercer_features_destroy(tables[i]);
    }
    mercer_model_destroy(model);
    mercer_data_destroy(data);
    return status;
}

static void test_features_survive_failed_allocations(void **state) {
    (void)state;
    const recipe plan = {"table", "hinge", "poly(2)", NULL, RECIPE_TABLE, ROWS, .classes = 2};
    fail_each_allocation(plan.name, features_job, &plan);
}

/* Their kernel values, all at once, would take 160 MB. */
static void test_test_rows_are_streamed(void **state) {
    (void)state;
    enum { SAMPLE = 100, TEST = 200000 };
    static double x[TEST];
    for (int i = 0; i < TEST; i++) {
        x[i] = sin(i);
    }
    watch counts = {.budget = 8 << 20};
    mercer_context *context = watch_open(&counts);
    mercer_data *data = NULL;
    mercer_data *test = NULL;
    assert_int_equal(mercer_data_dense(context, SAMPLE, 1, MERCER_FLOAT64, x, 1, 1, &data), 0);
    assert_int_equal(mercer_data_dense(context, TEST, 1, MERCER_FLOAT64, x, 1, 1, &test), 0);
    mercer_risk_options options = under_uniform();
    options.kernels = (const char *[]){"exponential"};
    options.distribution = MERCER_DISTRIBUTION_NONE;
    options.test = test;
    mercer_risk_result *result = NULL;
    assert_int_equal(mercer_risk(context, data, &options, &result), MERCER_OK);
    assert_in_range(counts.peak_bytes, 1, counts.budget);
    mercer_risk_result_destroy(result);
    mercer_data_destroy(test);
    mercer_data_destroy(data);
    watch_close(&counts);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_callback_gives_the_known_figures),
        cmocka_unit_test(test_the_truth_can_cancel_and_noise_has_no_default),
        cmocka_unit_test(test_risk_survives_failed_allocations_and_cancelling),
        cmocka_unit_test(test_callbacks_are_maps_and_kernels),
        cmocka_unit_test(test_many_samples_survive_failed_allocations_and_cancelling),
        cmocka_unit_test(test_features_survive_failed_allocations),
        cmocka_unit_test(test_test_rows_are_streamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

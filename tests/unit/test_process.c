/* The evidence of a Gaussian process and the climb to its maximum, against closed forms. */
#include "process_fixture.h"
#include "support/watch.h"

/* The climb takes two stages on so many rows. */
enum { ROWS = 720, FEW_ROWS = 40 };

static double x[ROWS], y[ROWS];

/* On evenly spaced points the exponential kernel is an autoregression, with coefficient rho. */
static void use_autoregression(int rows, double rho) {
    random_stream stream = {4};
    for (int i = 0; i < rows; i++) {
        x[i] = i;
        y[i] = (i ? rho * y[i - 1] : 0) + random_normal(&stream);
    }
    use_dense(rows, 1, x, y);
}

static double log_normal(double value, double variance) {
    return -(value * value / variance + log(2 * M_PI * variance)) / 2;
}

static double autoregression_evidence(int rows, double amplitude, double length) {
    const double rho = exp(-1 / length);
    double sum = log_normal(y[0], amplitude);
    for (int i = 1; i < rows; i++) {
        sum += log_normal(y[i] - rho * y[i - 1], amplitude * (1 - rho * rho));
    }
    return sum;
}

static void test_the_evidence_of_an_autoregression(void **state) {
    (void)state;
    use_autoregression(300, 0.8);
    const mercer_process process = {
        .kernel = "learn*exponential(length=learn)", .count = 3, (double[]){2.5, 4, 0}};
    expect_near(evidence_of(process, NULL), autoregression_evidence(300, 2.5, 4), 1e-9);
}

/* The sum and the difference of two targets are independent. */
static double pair_evidence(double covariance, double variance) {
    return log_normal((y[0] + y[1]) / M_SQRT2, variance + covariance) +
           log_normal((y[0] - y[1]) / M_SQRT2, variance - covariance);
}

static void test_a_number_is_the_parameter_that_was_named(void **state) {
    (void)state;
    static const char *const specs[] = {"rbf(gamma=learn)", "rbf(length=learn)",
                                        "rbf(length=learn(5))"};
    use_autoregression(2, 0.8);
    for (int i = 0; i < COUNT_OF(specs); i++) {
        const mercer_process process = {.kernel = specs[i], .count = 2, (double[]){2, 0.25}};
        expect_near(evidence_of(process, NULL), pair_evidence(exp(i ? -1.0 / 8 : -2), 1.25), 1e-12);
    }
}

static void test_the_gradient_by_no_noise(void **state) {
    (void)state;
    use_autoregression(2, 0.8);
    const mercer_process process = {
        .kernel = "rbf(gamma=1)", .noise = (double[]){0.5, 0.5}, .count = 1, (double[]){0}};
    double gradient = NAN;
    expect_near(evidence_of(process, &gradient), pair_evidence(exp(-1), 1.5), 1e-12);
    expect_near(gradient,
                (pair_evidence(exp(-1), 1.5 + 1e-6) - pair_evidence(exp(-1), 1.5 - 1e-6)) / 2e-6,
                1e-8);
}

/* Under a constant kernel, the rows' spread gives the noise, and their mean the amplitude. */
static void test_the_climb_finds_a_random_intercept(void **state) {
    (void)state;
    use_autoregression(FEW_ROWS, 0);
    double mean = 0;
    double noise = 0;
    for (int i = 0; i < FEW_ROWS; i++) {
        y[i] += 3;
        mean += y[i] / FEW_ROWS;
    }
    for (int i = 0; i < FEW_ROWS; i++) {
        noise += pow(y[i] - mean, 2) / (FEW_ROWS - 1);
    }
    use_dense(FEW_ROWS, 1, x, y);
    const double starts[] = {1, 1e-30}; /* the second leaves the covariance singular */
    for (int i = 0; i < COUNT_OF(starts); i++) {
        double numbers[] = {1, starts[i]};
        const mercer_process process = {.kernel = "learn*constant(1)",
                                        .count = 2,
                                        numbers,
                                        (double[]){0, 0},
                                        (double[]){INFINITY, INFINITY}};
        const double evidence = evidence_of(process, NULL);
        expect_near(numbers[0], mean * mean - noise / FEW_ROWS, 0.1);
        expect_near(numbers[1], noise, 0.002);
        expect_near(evidence,
                    -(FEW_ROWS * (1 + log(2 * M_PI)) + log(FEW_ROWS * mean * mean) +
                      (FEW_ROWS - 1) * log(noise)) /
                        2,
                    1e-4);
    }
}

/* The best on a fine grid of lengths and amplitudes. */
static double best_autoregression(int rows, double longest) {
    double best = -INFINITY;
    for (int a = 0; a < 60; a++) {
        for (int b = 0; b < 60; b++) {
            best = fmax(
                best, autoregression_evidence(rows, 4 * exp(-a / 50.0), longest * exp(-b / 50.0)));
        }
    }
    return best;
}

static void test_the_climb_in_stages_stays_within_bounds(void **state) {
    (void)state;
    use_autoregression(ROWS, 0.8);
    for (int bounded = 0; bounded < 2; bounded++) {
        const double longest = bounded ? 2 : 8;
        double numbers[] = {0.1, 1, 0};
        double gradient[3];
        const mercer_process process = {.kernel = "learn*exponential(length=learn)",
                                        .count = 3,
                                        numbers,
                                        (double[]){1e-3, 1e-3, 0},
                                        (double[]){1e3, longest, 0}};
        const double evidence = evidence_of(process, gradient);
        expect_near(evidence, autoregression_evidence(ROWS, numbers[0], numbers[1]), 1e-8);
        expect_near(evidence, best_autoregression(ROWS, longest), 0.05);
        assert_true(numbers[2] == 0);
        assert_true(bounded ? numbers[1] == longest && gradient[1] > 1 : numbers[1] < longest);
    }
}

static void test_threads_change_nothing(void **state) {
    (void)state;
    use_autoregression(ROWS, 0.8);
    const mercer_process process = {sizeof process, "learn*matern(scale=learn) + rq(alpha=learn)",
                                    .count = 4, (double[]){2, 30, 0.5, 0.1}};
    double results[2][5];
    for (int i = 0; i < 2; i++) {
        watch counts = {.threads = 1 + 2 * i};
        assert_int_equal(mercer_process_evidence(watch_open(&counts), data, &process, results[i],
                                                 results[i] + 1),
                         MERCER_OK);
        watch_close(&counts);
    }
    assert_memory_equal(results[0], results[1], sizeof results[0]);
}

static void expect_refusal(mercer_process process, mercer_status status, const char *words) {
    process.kernel = process.kernel ? process.kernel : "learn*constant(1)";
    process.count = process.count ? process.count : 2;
    process.numbers = process.numbers ? process.numbers : (double[]){1, 1};
    expect_error(try_process(process, &(double){0}, NULL), status, words);
}

static void test_what_is_refused(void **state) {
    (void)state;
    double ones[] = {1, 1, 1};
    double zeros[] = {1, 0};
    use_autoregression(3, 0);
    expect_error(try_process((mercer_process){0}, ones, NULL), MERCER_ERROR_OPTION, "a kernel");
    expect_refusal((mercer_process){.lower = ones}, MERCER_ERROR_OPTION, "both bounds");
    expect_refusal((mercer_process){.count = 3, ones}, MERCER_ERROR_OPTION, "has 2 numbers");
    expect_refusal((mercer_process){.numbers = (double[]){-1, 1}}, MERCER_ERROR_OPTION, "number 1");
    expect_refusal((mercer_process){.numbers = (double[]){1, NAN}}, MERCER_ERROR_OPTION,
                   "number 2");
    expect_refusal((mercer_process){.lower = ones, zeros}, MERCER_ERROR_OPTION, "number 2");
    expect_refusal((mercer_process){.numbers = zeros, zeros, ones}, MERCER_ERROR_OPTION,
                   "number 2");
    expect_refusal((mercer_process){.noise = (double[]){1, -1, 1}}, MERCER_ERROR_INPUT, "row 2");
    expect_refusal((mercer_process){.numbers = zeros}, MERCER_ERROR_NUMERIC, "not positive");
    expect_refusal((mercer_process){.numbers = zeros, zeros, zeros}, MERCER_ERROR_NUMERIC,
                   "not positive");
    expect_ok(mercer_data_set_weights(context, data, ones));
    expect_refusal((mercer_process){0}, MERCER_ERROR_INPUT, "without weights");
}

static mercer_status evidence_job(mercer_context *watched, const void *bound) {
    const mercer_process process = {
        sizeof process, "matern(length=1, scale=learn) + rff(3, gamma=learn)",
        .count = 3,     (double[]){0.3, 1, 1},
        bound,          bound};
    double results[4];
    return mercer_process_evidence(watched, data, &process, results, results + 1);
}

static void test_failed_allocations_and_cancelling(void **state) {
    (void)state;
    use_autoregression(50, 0.8);
    fail_each_allocation("the evidence", evidence_job, (double[]){0.3, 1, 1});
    cancel_at_each_call("the evidence", evidence_job, (double[]){0.3, 1, 1});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROCESS_TEST(test_the_evidence_of_an_autoregression),
        PROCESS_TEST(test_a_number_is_the_parameter_that_was_named),
        PROCESS_TEST(test_the_gradient_by_no_noise),
        PROCESS_TEST(test_the_climb_finds_a_random_intercept),
        PROCESS_TEST(test_the_climb_in_stages_stays_within_bounds),
        PROCESS_TEST(test_threads_change_nothing),
        PROCESS_TEST(test_what_is_refused),
        PROCESS_TEST(test_failed_allocations_and_cancelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A model predicts in float32 where that meets its tolerance, and only there. */
#include "base/random.h"
#include "kernel_fixture.h"
#include "model/model.h"
#include "support/watch.h"

enum { ROWS = 2000, INPUTS = 2 };

typedef struct precision_case {
    const char *kernel;
    double C;
    bool single;
} precision_case;

/* Two classes that overlap so far that most coefficients are at their bound. */
static mercer_data *draw_data(double *x) {
    random_stream stream = {1};
    double *y = new_doubles(ROWS);
    for (int64_t i = 0; i < ROWS; i++) {
        x[i * INPUTS] = random_normal(&stream);
        x[i * INPUTS + 1] = random_normal(&stream);
        y[i] = x[i * INPUTS] + 2 * random_normal(&stream) > 0;
    }
    mercer_data *data = NULL;
    expect_ok(mercer_data_dense(context, ROWS, INPUTS, MERCER_FLOAT64, x, INPUTS, 1, &data));
    expect_ok(mercer_data_set_targets(context, data, 1, y, NULL));
    return data;
}

static mercer_model *fit(const mercer_data *data, const precision_case *wanted) {
    mercer_fit_options options;
    mercer_fit_options_init(&options, sizeof options);
    options.kernel = wanted->kernel;
    options.loss = "hinge";
    options.C = wanted->C;
    mercer_model *model = NULL;
    expect_ok(mercer_fit(context, data, &options, &model));
    return model;
}

static double *scores_of(const mercer_model *model, const mercer_data *data) {
    const mercer_prediction wanted = {.size = sizeof wanted, .scores = new_doubles(ROWS)};
    expect_ok(mercer_predict(context, model, data, &wanted));
    return wanted.scores;
}

static void test_float32_is_kept_where_it_meets_the_tolerance(void **state) {
    (void)state;
    /* As C grows, the bound decides, then the probes either way, and last the estimate. */
    static const precision_case cases[] = {
        {"rbf(gamma=0.05)", 0.1, true},    {"rbf(gamma=0.05)", 3, true},
        {"laplacian(gamma=0.1)", 3, true}, {"matern(length=3)", 3, true},
        {"rbf(gamma=0.05)", 80, false},    {"rbf(gamma=0.05)", 1000, false},
    };
    mercer_data *data = draw_data(new_doubles((int64_t)ROWS * INPUTS));
    for (int c = 0; c < COUNT_OF(cases); c++) {
        mercer_model *model = fit(data, &cases[c]);
        assert_int_equal(gram_describe(model->gram).single, cases[c].single);
        const double *scores = scores_of(model, data);
        const double slack = model->result.slack;
        model->result.slack = 0;
        expect_ok(model_prepare(context, &model->memory, model));
        assert_false(gram_describe(model->gram).single);
        const double *exact = scores_of(model, data);
        for (int64_t i = 0; i < ROWS; i++) {
            expect_near(scores[i], exact[i], slack);
        }
        mercer_model_destroy(model);
    }
    mercer_data_destroy(data);
}

static mercer_status prepare_copy(mercer_context *watched, const void *model) {
    mercer_model copy = *(const mercer_model *)model;
    pool owner = {0};
    const mercer_status status = model_prepare(watched, &owner, &copy);
    pool_release(&owner);
    return status;
}

static void test_failed_allocations(void **state) {
    (void)state;
    mercer_data *data = draw_data(new_doubles((int64_t)ROWS * INPUTS));
    mercer_model *model = fit(data, &(precision_case){"rbf(gamma=0.05)", 80, false});
    fail_each_allocation("probes", prepare_copy, model);
    mercer_model_destroy(model);
    mercer_data_destroy(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(test_float32_is_kept_where_it_meets_the_tolerance),
        KERNEL_TEST(test_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Bad input, bad options and limits give the right status, a message, and no handle. */
#include "kernel_fixture.h"
#include "support/recipe.h"
#include "support/watch.h"

static const recipe CLASSES = {.classes = 2};
static const recipe QUANTITIES = {.targets = 1};

/* Stands in a handle's place, to show that a failure overwrites it. */
static char stale;

/* Destroys `data`. */
static void expect_no_fit(mercer_data *data, const mercer_fit_options *options,
                          mercer_status expected, const char *words) {
    mercer_model *model = (mercer_model *)&stale;
    expect_error(mercer_fit(context, data, options, &model), expected, words);
    assert_null(model);
    mercer_data_destroy(data);
}

static mercer_data *data_of(const recipe *plan) {
    mercer_data *data = NULL;
    expect_ok(recipe_data(context, plan, &data));
    return data;
}

/* Makes the assignments to default options `o`. */
#define EXPECT_BAD_OPTION(plan, words, ...)                                                        \
    do {                                                                                           \
        mercer_fit_options o = recipe_options(&(plan));                                            \
        __VA_ARGS__;                                                                               \
        expect_no_fit(data_of(&(plan)), &o, MERCER_ERROR_OPTION, words);                           \
    } while (0)

static void test_options_out_of_range(void **state) {
    (void)state;
    EXPECT_BAD_OPTION(CLASSES, "hindge", o.loss = "hindge");
    EXPECT_BAD_OPTION(CLASSES, "magic", o.solver = "magic");
    EXPECT_BAD_OPTION(CLASSES, "gama", o.kernel = "rbf(gama=1)");
    EXPECT_BAD_OPTION(CLASSES, "task", o.task = (mercer_task)9);
    EXPECT_BAD_OPTION(CLASSES, "scaling", o.scale = (mercer_scale)9);
    EXPECT_BAD_OPTION(CLASSES, "C must", o.C = 0);
    EXPECT_BAD_OPTION(CLASSES, "C must", o.C = -INFINITY);
    EXPECT_BAD_OPTION(CLASSES, "lambda must", o.loss = "hinge", o.lambda = 0);
    EXPECT_BAD_OPTION(CLASSES, "nu must", o.nu = 1.5);
    EXPECT_BAD_OPTION(CLASSES, "tolerance", o.tolerance = -1);
    EXPECT_BAD_OPTION(CLASSES, "time limit", o.time_limit = 0);
    EXPECT_BAD_OPTION(QUANTITIES, "epsilon must", o.loss = "epsilon", o.epsilon = -1);
    EXPECT_BAD_OPTION(QUANTITIES, "delta must", o.loss = "huber", o.delta = 0);
    EXPECT_BAD_OPTION(QUANTITIES, "quantile must", o.loss = "quantile", o.quantile = 1);
    EXPECT_BAD_OPTION(CLASSES, "pear", o.class_weight_count = 1, o.class_weights = &(double){-1},
                      o.class_weight_labels = &(const char *){"pear"});
    EXPECT_BAD_OPTION(CLASSES, "class weights", o.class_weight_count = 1);
    EXPECT_BAD_OPTION(CLASSES, "class weights", o.class_weight_count = -1);
}

static void test_options_that_the_loss_cannot_use(void **state) {
    (void)state;
    EXPECT_BAD_OPTION(CLASSES, "not both", o.C = 1, o.lambda = 1);
    EXPECT_BAD_OPTION(CLASSES, "C has no", o.C = 1, o.nu = 0.5);
    EXPECT_BAD_OPTION(CLASSES, "epsilon has no", o.epsilon = 0.1);
    EXPECT_BAD_OPTION(CLASSES, "intercept", o.nu = 0.5, o.intercept = false);
    EXPECT_BAD_OPTION(CLASSES, "direct", o.solver = "direct");
    EXPECT_BAD_OPTION(CLASSES, "regress", o.loss = "hinge", o.task = MERCER_TASK_REGRESS);
    EXPECT_BAD_OPTION(QUANTITIES, "nu has no", o.nu = 0.5);
    EXPECT_BAD_OPTION(QUANTITIES, "delta has no", o.delta = 1);
    EXPECT_BAD_OPTION(QUANTITIES, "quantile has no", o.quantile = 0.5);
    EXPECT_BAD_OPTION(QUANTITIES, "probabilities", o.probability = true);
    EXPECT_BAD_OPTION(QUANTITIES, "class weights", o.balance_classes = true);
}

static void expect_no_dense_data(int64_t rows, mercer_type type, const void *values) {
    mercer_data *data = (mercer_data *)&stale;
    assert_int_equal(mercer_data_dense(context, rows, 1, type, values, 1, 1, &data),
                     MERCER_ERROR_OPTION);
    assert_null(data);
}

static void test_bad_arguments(void **state) {
    (void)state;
    double values[RECIPE_ROWS] = {1, -1, INFINITY};
    expect_no_dense_data(-1, MERCER_FLOAT64, values);
    expect_no_dense_data(1, MERCER_INT64, values);
    expect_no_dense_data(1, MERCER_FLOAT64, NULL);
    mercer_data *data = data_of(&CLASSES);
    const mercer_column column = {.size = sizeof column};
    expect_error(mercer_data_set_weights(context, data, values), MERCER_ERROR_INPUT, "row 2");
    expect_error(mercer_data_set_targets(context, data, 1, values, NULL), MERCER_ERROR_INPUT,
                 "row 3");
    expect_error(mercer_data_set_column(context, data, 4, &column), MERCER_ERROR_OPTION, "column");
    expect_error(mercer_data_set_first_index(context, data, 2), MERCER_ERROR_OPTION, "0 or 1");
    mercer_data_destroy(data);

    mercer_context *made = context;
    const mercer_context_options options = {.size = sizeof options, .threads = -1};
    assert_int_equal(mercer_context_create(&options, &made), MERCER_ERROR_OPTION);
    assert_null(made);
}

static mercer_data *three_rows(const double x[3], const double y[3]) {
    mercer_data *data = NULL;
    expect_ok(mercer_data_dense(context, 3, 1, MERCER_FLOAT64, x, 1, 1, &data));
    expect_ok(y ? mercer_data_set_targets(context, data, 1, y, NULL) : MERCER_OK);
    return data;
}

static void test_unusable_data(void **state) {
    (void)state;
    const double x[] = {1, -2, 1e200};
    const double y[] = {0, 1, 0};
    const mercer_fit_options chi2 = recipe_options(&(recipe){.kernel = "chi2(gamma=1)"});
    const mercer_fit_options poly = recipe_options(&(recipe){.kernel = "poly"});
    expect_no_fit(three_rows((double[]){1, NAN, 2}, y), NULL, MERCER_ERROR_INPUT, "row 2");
    expect_no_fit(three_rows((double[]){1, 2, INFINITY}, y), NULL, MERCER_ERROR_INPUT, "row 3");
    expect_no_fit(three_rows(y, NULL), NULL, MERCER_ERROR_INPUT, "no target");
    expect_no_fit(three_rows(y, (double[]){4, 4, 4}), NULL, MERCER_ERROR_INPUT, "one class");
    expect_no_fit(three_rows(y, (double[]){NAN, NAN, NAN}), NULL, MERCER_ERROR_INPUT, "no rows");
    expect_no_fit(three_rows(x, y), &chi2, MERCER_ERROR_INPUT, "row 2");
    expect_no_fit(three_rows(x, y), &poly, MERCER_ERROR_NUMERIC, "overflows");
    mercer_data *weightless = three_rows(y, y);
    expect_ok(mercer_data_set_weights(context, weightless, (double[]){0, 0, 0}));
    expect_no_fit(weightless, NULL, MERCER_ERROR_INPUT, "all zero");
}

static void test_unsound_sparse_rows(void **state) {
    (void)state;
    static const int64_t rows[][2][3] = {{{0, 2, 3}, {1, 1, 0}},
                                         {{0, 2, 3}, {0, 4, 0}},
                                         {{0, 2, 3}, {-1, 0, 0}},
                                         {{0, 2, 1}, {0, 1, 0}}};
    const double values[] = {1, 2, 3};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        mercer_data *data = NULL;
        expect_ok(mercer_data_sparse(context, 2, 4, MERCER_FLOAT64, values, MERCER_INT64,
                                     rows[i][0], rows[i][1], &data));
        expect_ok(mercer_data_set_targets(context, data, 1, values, NULL));
        expect_no_fit(data, NULL, MERCER_ERROR_INPUT, "sparse row");
    }
}

static void test_what_a_model_cannot_do(void **state) {
    (void)state;
    mercer_model *model = NULL;
    expect_ok(recipe_fit(context, &CLASSES, &model));
    double out[2 * RECIPE_ROWS];
    mercer_data *data = data_of(&CLASSES);
    mercer_data *narrow = three_rows((double[]){1, 2, 3}, NULL);
    const mercer_prediction values = {sizeof values, .values = out};
    const mercer_prediction chances = {sizeof chances, .probabilities = out};
    const mercer_prediction deviations = {sizeof deviations, .deviations = out};
    expect_error(mercer_predict(context, model, data, &chances), MERCER_ERROR_OPTION, "probab");
    expect_error(mercer_predict(context, model, data, &deviations), MERCER_ERROR_OPTION, "squared");
    expect_error(mercer_predict(context, model, narrow, &values), MERCER_ERROR_INPUT, "column");
    expect_error(mercer_model_save(context, model, "no/folder"), MERCER_ERROR_FILE, "no/folder");
    mercer_model *loaded = model;
    expect_error(mercer_model_load(context, "no-model", &loaded), MERCER_ERROR_FILE, "no-model");
    assert_null(loaded);
    mercer_data_destroy(narrow);
    mercer_data_destroy(data);
    mercer_model_destroy(model);
}

static void test_the_memory_budget(void **state) {
    (void)state;
    enum { BUDGET = 4 << 20 };
    const recipe direct = {.loss = "squared", .solver = "direct", .rows = 2000, .targets = 1};
    const recipe lean = {.loss = "hinge", .rows = 2000, .classes = 2};
    watch counts = {.budget = BUDGET};
    mercer_model *model = NULL;
    assert_int_equal(recipe_fit(watch_open(&counts), &direct, &model), MERCER_ERROR_MEMORY);
    assert_non_null(strstr(mercer_context_error(counts.context), "budget is 4 MB"));
    assert_int_equal(recipe_fit(counts.context, &lean, &model), MERCER_OK);
    mercer_model_destroy(model);
    const recipe ridge = {.loss = "squared", .rows = 2000, .targets = 1};
    assert_int_equal(recipe_fit(counts.context, &ridge, &model), MERCER_OK);
    assert_in_range(counts.peak_bytes, 1, BUDGET);
    mercer_model_destroy(model);
    watch_close(&counts);
}

static void test_the_time_limit_gives_a_marked_model(void **state) {
    (void)state;
    static const recipe plans[] = {{.loss = "hinge", .rows = 500, .classes = 3},
                                   {.rows = 500, .classes = 2, .probability = true},
                                   {.loss = "huber", .rows = 500, .targets = 1},
                                   {.loss = "one-class", .rows = 500},
                                   {.loss = "logistic", .rows = 500, .classes = 3},
                                   {.solver = "cg", .rows = 500, .targets = 1},
                                   {.loss = "squared", .rows = 2000, .targets = 1}};
    for (const recipe *plan = plans; plan < plans + COUNT_OF(plans); plan++) {
        mercer_fit_options options = recipe_options(plan);
        options.time_limit = 1e-9;
        watch counts = {0};
        mercer_data *data = data_of(plan);
        mercer_model *model = NULL;
        assert_int_equal(mercer_fit(watch_open(&counts), data, &options, &model), MERCER_OK);
        mercer_summary summary = {.size = sizeof summary};
        mercer_model_summary(model, &summary);
        assert_true(!summary.converged && summary.gap > summary.tolerance);
        assert_true(isfinite(summary.objective));
        assert_non_null(strstr(counts.warning, "time limit"));
        mercer_model_destroy(model);
        mercer_data_destroy(data);
        watch_close(&counts);
    }
}

static void test_an_older_struct_is_not_overrun(void **state) {
    (void)state;
    mercer_fit_options options = {.C = -1};
    mercer_fit_options_init(&options, offsetof(mercer_fit_options, C));
    mercer_data *data = data_of(&CLASSES);
    mercer_model *model = NULL;
    expect_ok(mercer_fit(context, data, &options, &model));
    mercer_summary summary = {.size = offsetof(mercer_summary, lambda), .lambda = -1};
    mercer_model_summary(model, &summary);
    assert_true(options.C == -1 && summary.C == 1 && summary.lambda == -1);
    mercer_model_destroy(model);
    mercer_data_destroy(data);
}

static void test_a_struct_must_have_a_size(void **state) {
    (void)state;
    mercer_context *made = (mercer_context *)&stale;
    assert_int_equal(mercer_context_create(&(mercer_context_options){.threads = 1}, &made),
                     MERCER_ERROR_OPTION);
    assert_null(made);
    EXPECT_BAD_OPTION(CLASSES, "mercer_fit_options has the size 0", o.size = 0);
    EXPECT_BAD_OPTION(CLASSES, "_init", o.size = SIZE_MAX);

    mercer_data *data = data_of(&QUANTITIES);
    mercer_comparison *comparison = NULL;
    mercer_risk_result *risks = NULL;
    mercer_model *model = (mercer_model *)&stale;
    expect_error(mercer_compare(context, data, &(mercer_compare_options){0}, &comparison),
                 MERCER_ERROR_OPTION, "size 0");
    expect_error(mercer_risk(context, data, &(mercer_risk_options){0}, &risks), MERCER_ERROR_OPTION,
                 "size 0");
    expect_error(mercer_data_set_column(context, data, 0, &(mercer_column){.name = "a"}),
                 MERCER_ERROR_OPTION, "size 0");
    expect_error(mercer_model_create(context, &(mercer_parts){0}, &model), MERCER_ERROR_OPTION,
                 "size 0");
    assert_null(model);
    double values[RECIPE_ROWS];
    expect_ok(mercer_fit(context, data, NULL, &model));
    expect_error(mercer_predict(context, model, data, &(mercer_prediction){.values = values}),
                 MERCER_ERROR_OPTION, "size 0");
    mercer_model_destroy(model);
    mercer_data_destroy(data);
}

static void test_a_newer_struct_serves_until_a_new_field_is_set(void **state) {
    (void)state;
    struct {
        mercer_fit_options known;
        double added;
    } options = {.added = 1};
    mercer_fit_options_init(&options.known, sizeof options);
    mercer_data *data = data_of(&CLASSES);
    mercer_model *model = NULL;
    expect_ok(mercer_fit(context, data, &options.known, &model));
    mercer_model_destroy(model);
    options.added = 2;
    expect_no_fit(data, &options.known, MERCER_ERROR_OPTION, "newer library");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(test_options_out_of_range),
        KERNEL_TEST(test_options_that_the_loss_cannot_use),
        KERNEL_TEST(test_bad_arguments),
        KERNEL_TEST(test_unusable_data),
        KERNEL_TEST(test_unsound_sparse_rows),
        KERNEL_TEST(test_what_a_model_cannot_do),
        KERNEL_TEST(test_the_memory_budget),
        KERNEL_TEST(test_the_time_limit_gives_a_marked_model),
        KERNEL_TEST(test_an_older_struct_is_not_overrun),
        KERNEL_TEST(test_a_struct_must_have_a_size),
        KERNEL_TEST(test_a_newer_struct_serves_until_a_new_field_is_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

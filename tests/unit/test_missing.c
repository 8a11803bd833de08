/* A table's own spellings of a missing cell give the model, and the predictions, of NaN. */
#include "kernel_fixture.h"
#include "support/watch.h"

#include <math.h>

enum { ROWS = 5, COLUMNS = 3 };

/* A number, a category and a date. */
static const double MARKED[] = {1, 0, -200, -200, 1, 3, 2, 2, 5, 6, 2, 8, -200, 1, 13};
static const double EMPTY[] = {1, 0, -200, NAN, 1, 3, 2, NAN, 5, 6, NAN, 8, NAN, 1, 13};
static const char *const SPELLINGS[] = {"-", "-2e2"};

static mercer_status make_table(mercer_context *watched, const double *values, mercer_data **data) {
    static const double targets[ROWS] = {0.5, 1, 4, 2, -1};
    static const char *const colours[] = {"red", "blue", "-"};
    const mercer_column category = {sizeof category, "colour", MERCER_COLUMN_CATEGORY, 3, colours};
    const mercer_column date = {.size = sizeof date, .kind = MERCER_COLUMN_DATE};
    TRY(mercer_data_dense(watched, ROWS, COLUMNS, MERCER_FLOAT64, values, COLUMNS, 1, data));
    TRY(mercer_data_set_column(watched, *data, 1, &category));
    TRY(mercer_data_set_column(watched, *data, 2, &date));
    return mercer_data_set_targets(watched, *data, 1, targets, NULL);
}

/* Fits one table and predicts another, through a saved model. Either may be given the spellings. */
typedef struct trial {
    const double *train, *test;
    bool train_spelt, test_spelt;
    double *predictions;
} trial;

static mercer_status run_trial(mercer_context *watched, const void *argument) {
    const trial *plan = argument;
    mercer_fit_options options;
    mercer_fit_options_init(&options, sizeof options);
    const mercer_prediction wanted = {.size = sizeof wanted, .values = plan->predictions};
    mercer_data *train = NULL;
    mercer_data *test = NULL;
    mercer_model *fitted = NULL;
    mercer_model *loaded = NULL;
    char file[1 << 13];
    size_t size = 0;
    mercer_status status = make_table(watched, plan->train, &train);
    status = status ? status : make_table(watched, plan->test, &test);
    status = status ? status
                    : mercer_data_set_missing(watched, train, plan->train_spelt ? 2 : 0, SPELLINGS);
    status = status ? status
                    : mercer_data_set_missing(watched, test, plan->test_spelt ? 2 : 0, SPELLINGS);
    status = status ? status : mercer_fit(watched, train, &options, &fitted);
    status = status ? status : mercer_model_save_bytes(watched, fitted, file, sizeof file, &size);
    status = status ? status : mercer_model_load_bytes(watched, file, size, &loaded);
    status = status ? status : mercer_predict(watched, loaded, test, &wanted);
    mercer_model_destroy(loaded);
    mercer_model_destroy(fitted);
    mercer_data_destroy(test);
    mercer_data_destroy(train);
    return status;
}

static void test_spelt_cells_are_read_as_nan(void **state) {
    (void)state;
    double expected[ROWS];
    double found[ROWS];
    watch counts = {0};
    mercer_context *watched = watch_open(&counts);
    assert_int_equal(run_trial(watched, &(trial){EMPTY, EMPTY, false, false, expected}), MERCER_OK);
    const trial trials[] = {{MARKED, MARKED, true, false, found},
                            {MARKED, EMPTY, true, false, found},
                            {EMPTY, MARKED, false, true, found}};
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++) {
        assert_int_equal(run_trial(watched, &trials[i]), MERCER_OK);
        assert_memory_equal(found, expected, sizeof found);
    }
    assert_int_equal(counts.warnings, 0);
    watch_close(&counts);
    fail_each_allocation("spellings", run_trial, &trials[0]);
}

static void test_spellings_need_a_table_and_text(void **state) {
    (void)state;
    watch counts = {0};
    mercer_context *watched = watch_open(&counts);
    mercer_data *data = NULL;
    assert_int_equal(mercer_data_dense(watched, 1, 1, MERCER_FLOAT64, MARKED, 1, 1, &data),
                     MERCER_OK);
    assert_int_equal(mercer_data_set_missing(watched, data, 2, SPELLINGS), MERCER_ERROR_OPTION);
    mercer_data_destroy(data);
    assert_int_equal(make_table(watched, MARKED, &data), MERCER_OK);
    assert_int_equal(mercer_data_set_missing(watched, data, 1, NULL), MERCER_ERROR_OPTION);
    assert_int_equal(mercer_data_set_missing(watched, data, -1, SPELLINGS), MERCER_ERROR_OPTION);
    mercer_data_destroy(data);
    watch_close(&counts);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_spelt_cells_are_read_as_nan),
        cmocka_unit_test(test_spellings_need_a_table_and_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Streams and bands free everything, whichever allocation fails. */
#include "kernel_fixture.h"
#include "support/recipe.h"
#include "support/watch.h"

#include <math.h>

static bool take_one_band(void *user, const mercer_matrix *band) {
    *(int64_t *)user += band->rows;
    return false;
}

static mercer_status stream_job(mercer_context *watched, const void *plan) {
    double values[RECIPE_ROWS];
    double deviations[RECIPE_ROWS];
    const mercer_prediction wanted = {
        .size = sizeof wanted, .values = values, .deviations = deviations};
    mercer_data *data = NULL;
    mercer_model *model = NULL;
    mercer_stream *stream = NULL;
    mercer_status status = recipe_data(watched, plan, &data);
    status = status ? status : recipe_fit(watched, plan, &model);
    status = status ? status : mercer_stream_create(watched, model, &stream);
    for (int batch = 0; batch < 2; batch++) {
        status = status ? status : mercer_stream_predict(watched, stream, data, &wanted);
    }
    double mse = 0;
    status = status ? status : mercer_evaluate(watched, model, data, &wanted, "mse", &mse);
    if (status == MERCER_OK) {
        assert_true(fabs(mercer_stream_finish(watched, stream) - mse) <= 1e-12 * mse);
    }
    mercer_stream_destroy(stream);
    mercer_model_destroy(model);
    mercer_data_destroy(data);
    return status;
}

static void test_a_stream_survives_failed_allocations(void **state) {
    (void)state;
    const recipe plan = {"table", "squared", "rbf", NULL, RECIPE_TABLE, RECIPE_ROWS, .targets = 1};
    fail_each_allocation(plan.name, stream_job, &plan);
}

static void test_a_receiver_can_stop_the_bands(void **state) {
    (void)state;
    const recipe plan = {.loss = "squared", .rows = RECIPE_MOST_ROWS, .targets = 1};
    watch counts = {0};
    mercer_context *watched = watch_open(&counts);
    mercer_data *data = NULL;
    int64_t rows = 0;
    assert_int_equal(recipe_data(watched, &plan, &data), MERCER_OK);
    assert_int_equal(mercer_gram_bands(watched, "rbf", data, NULL, take_one_band, &rows),
                     MERCER_CANCELLED);
    assert_int_equal(mercer_design_bands(watched, "linear", data, NULL, take_one_band, &rows),
                     MERCER_CANCELLED);
    assert_in_range(rows, 2, RECIPE_MOST_ROWS - 1);
    mercer_data_destroy(data);
    watch_close(&counts);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_stream_survives_failed_allocations),
        cmocka_unit_test(test_a_receiver_can_stop_the_bands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

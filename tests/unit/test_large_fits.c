/* Paths that only many rows or long rows reach: their memory, and their failures. */
#include "base/random.h"
#include "kernel_fixture.h"
#include "support/watch.h"

enum { INPUTS = 2, WIDTH = INPUTS + 1 };

/* Rows of inputs, and last a target of 0 or 1. */
static const double *draw_table(int64_t rows) {
    random_stream stream = {1};
    double *table = new_doubles(rows * WIDTH);
    for (double *row = table; row < table + rows * WIDTH; row += WIDTH) {
        row[0] = random_normal(&stream);
        row[1] = random_normal(&stream);
        row[INPUTS] = row[0] * row[1] > 0.2;
    }
    return table;
}

typedef struct request {
    const double *table;
    int64_t rows, centres;
    mercer_task task;
    double *norm; /* receives the model's, or is NULL */
} request;

static mercer_status fit(mercer_context *own, const mercer_data *data, const request *wanted) {
    mercer_fit_options options;
    mercer_fit_options_init(&options, sizeof options);
    options.loss = wanted->centres ? "squared" : "hinge";
    options.task = wanted->task;
    options.centers = wanted->centres;
    mercer_model *model = NULL;
    TRY(mercer_fit(own, data, &options, &model));
    mercer_summary summary = {.size = sizeof summary};
    mercer_model_summary(model, &summary);
    mercer_model_destroy(model);
    assert_true(summary.converged);
    if (wanted->norm) {
        *wanted->norm = summary.norm;
    }
    return MERCER_OK;
}

static mercer_status fit_table(mercer_context *own, const void *argument) {
    const request *wanted = argument;
    mercer_data *data = NULL;
    TRY(mercer_data_dense(own, wanted->rows, INPUTS, MERCER_FLOAT64, wanted->table, WIDTH, 1,
                          &data));
    mercer_status status =
        mercer_data_borrow_targets(own, data, 1, wanted->table + INPUTS, WIDTH, NULL);
    status = status == MERCER_OK ? fit(own, data, wanted) : status;
    mercer_data_destroy(data);
    return status;
}

static void test_memory_on_centres_does_not_grow_with_the_rows(void **state) {
    (void)state;
    enum { ROWS = 100000 };
    const double *table = draw_table((int64_t)3 * ROWS);
    static const mercer_task tasks[] = {MERCER_TASK_REGRESS, MERCER_TASK_CLASSIFY};
    for (int t = 0; t < COUNT_OF(tasks); t++) {
        int64_t peaks[2];
        for (int i = 0; i < 2; i++) {
            watch counts = {.threads = 1};
            const request wanted = {table, (int64_t)(1 + 2 * i) * ROWS, 40, tasks[t], NULL};
            expect_ok(fit_table(watch_open(&counts), &wanted));
            peaks[i] = counts.peak_bytes;
            watch_close(&counts);
        }
        assert_true(peaks[1] - peaks[0] < 2 * (int64_t)ROWS); /* under a byte a row */
    }
}

static void test_borrowed_targets_serve_as_copied_ones(void **state) {
    (void)state;
    enum { ROWS = 50 };
    double norms[2];
    request wanted = {draw_table(ROWS), ROWS, 10, MERCER_TASK_REGRESS, &norms[0]};
    expect_ok(fit_table(context, &wanted));
    double targets[ROWS];
    for (int64_t row = 0; row < ROWS; row++) {
        targets[row] = wanted.table[row * WIDTH + INPUTS];
    }
    mercer_data *data = NULL;
    expect_ok(
        mercer_data_dense(context, ROWS, INPUTS, MERCER_FLOAT64, wanted.table, WIDTH, 1, &data));
    expect_error(mercer_data_borrow_targets(context, data, 2, targets, 1, NULL),
                 MERCER_ERROR_OPTION, "stride");
    expect_ok(mercer_data_set_targets(context, data, 1, targets, NULL));
    wanted.norm = &norms[1];
    expect_ok(fit(context, data, &wanted));
    mercer_data_destroy(data);
    assert_true(norms[0] > 0 && norms[0] == norms[1]);
}

static mercer_status fit_words(mercer_context *own, const void *argument) {
    (void)argument;
    enum { ROWS = 60, WORDS = 50, KINDS = 30 };
    static int32_t offsets[ROWS + 1];
    static int32_t indices[ROWS * WORDS];
    static double values[ROWS * WORDS];
    double targets[ROWS];
    for (int row = 0, at = 0; row < ROWS; offsets[++row] = at) {
        targets[row] = row % 2;
        for (int word = 0; word < WORDS; word++, at++) {
            indices[at] = row % KINDS * WORDS + word;
            values[at] = 0.1 + 0.001 * row;
        }
    }
    mercer_data *data = NULL;
    TRY(mercer_data_sparse(own, ROWS, (int64_t)KINDS * WORDS, MERCER_FLOAT64, values, MERCER_INT32,
                           offsets, indices, &data));
    mercer_status status = mercer_data_set_targets(own, data, 1, targets, NULL);
    status =
        status == MERCER_OK ? fit(own, data, &(request){.task = MERCER_TASK_CLASSIFY}) : status;
    mercer_data_destroy(data);
    return status;
}

static void test_failed_allocations(void **state) {
    (void)state;
    enum { ROWS = 5400 };
    const double *table = draw_table(ROWS);
    fail_each_allocation("an index", fit_words, NULL);
    fail_each_allocation("a sketch", fit_table,
                         &(request){table, ROWS, 40, MERCER_TASK_REGRESS, NULL});
    fail_each_allocation("a backlog", fit_table,
                         &(request){table, ROWS, 0, MERCER_TASK_CLASSIFY, NULL});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(test_memory_on_centres_does_not_grow_with_the_rows),
        KERNEL_TEST(test_borrowed_targets_serve_as_copied_ones),
        KERNEL_TEST(test_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

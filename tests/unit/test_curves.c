/* Learning curves and forecasts: the subsets that they draw, and what a host program sees. */
#include "study/compare/subsets.h"
#include "support/recipe.h"
#include "support/watch.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 16, TARGET = 40 };
static const recipe CLASSES = {"classes", .kernel = "rbf", .rows = ROWS, .classes = 2};
static const recipe VALUES = {"values", .kernel = "linear", .rows = ROWS, .targets = 1};
static const int64_t SIZES[] = {ROWS, 4};

/* Classes are scored by folds, and values on test data. */
static mercer_status run(mercer_context *context, const recipe *plan,
                         mercer_compare_options options, mercer_comparison **result) {
    mercer_data *data = NULL;
    mercer_status status = recipe_data(context, plan, &data);
    options.size = sizeof options;
    options.kernel_count = options.strength_count = 1;
    options.kernels = &plan->kernel;
    options.C = (double[]){1};
    options.folds = plan->classes ? 2 : 0;
    options.test = plan->classes ? NULL : data;
    *result = NULL;
    status = status == MERCER_OK ? mercer_compare(context, data, &options, result) : status;
    mercer_data_destroy(data);
    return status;
}

static const mercer_compare_options BOTH = {.size_count = 2, .sizes = SIZES, .extrapolate = TARGET};

static void read_figures(const mercer_comparison *comparison, double figures[3]) {
    mercer_compare_candidate found = {.size = sizeof found};
    mercer_forecast forecast = {.size = sizeof forecast};
    assert_true(mercer_comparison_candidate(comparison, 0, &found));
    assert_true(mercer_comparison_forecast(comparison, 0, &forecast));
    assert_true(found.curve_count == 2 && found.curve_rows[0] == 4 && forecast.rows == TARGET);
    assert_true(found.curve_rows[1] == forecast.from_rows && found.curve_scores[1] == found.score);
    figures[0] = found.curve_scores[0];
    figures[1] = found.curve_scores[1];
    figures[2] = forecast.score;
}

/* Each figure is that of an undisturbed run, or is missing with a warning. */
static void check_failure_at(const recipe *plan, int64_t allocation, const double expected[3]) {
    watch counts = {.threads = 1, .failing_allocation = allocation};
    mercer_comparison *comparison = NULL;
    const mercer_status status = run(watch_open(&counts), plan, BOTH, &comparison);
    assert_int_equal(status, comparison ? MERCER_OK : MERCER_ERROR_MEMORY);
    if (comparison) {
        double found[3];
        read_figures(comparison, found);
        for (int i = 0; i < 3; i++) {
            assert_true(isnan(found[i]) ? counts.warnings > 0
                                        : fabs(found[i] - expected[i]) < 1e-6);
        }
    }
    mercer_comparison_destroy(comparison);
    watch_close(&counts);
}

static void test_a_failed_allocation_gives_no_wrong_figure(void **state) {
    (void)state;
    const recipe *plans[] = {&CLASSES, &VALUES};
    for (int i = 0; i < COUNT_OF(plans); i++) {
        watch counts = {.threads = 1};
        mercer_comparison *comparison = NULL;
        double expected[3];
        assert_int_equal(run(watch_open(&counts), plans[i], BOTH, &comparison), MERCER_OK);
        read_figures(comparison, expected);
        /* Dealing the folds again repeats the same allocations many times. */
        const int step = plans[i]->classes ? 17 : 1;
        for (int64_t allocation = 1; allocation <= counts.allocations; allocation += step) {
            check_failure_at(plans[i], allocation, expected);
        }
        mercer_comparison_destroy(comparison);
        watch_close(&counts);
    }
}

static mercer_status run_and_drop(mercer_context *context, const void *plan) {
    mercer_comparison *comparison = NULL;
    const mercer_status status = run(context, plan, BOTH, &comparison);
    mercer_comparison_destroy(comparison);
    return status;
}

static void test_cancellation(void **state) {
    (void)state;
    cancel_at_each_call(CLASSES.name, run_and_drop, &CLASSES);
}

static void test_only_what_was_asked_for_is_there(void **state) {
    (void)state;
    watch counts = {0};
    mercer_context *context = watch_open(&counts);
    mercer_comparison *comparison = NULL;
    mercer_compare_candidate found = {.size = sizeof found};
    mercer_forecast forecast = {.size = sizeof forecast};
    assert_int_equal(run(context, &VALUES, (mercer_compare_options){0}, &comparison), MERCER_OK);
    assert_true(mercer_comparison_candidate(comparison, 0, &found));
    assert_true(found.curve_count == 0 && !found.curve_scores);
    assert_false(mercer_comparison_forecast(comparison, 0, &forecast));
    mercer_comparison_destroy(comparison);
    assert_int_equal(run(context, &VALUES, BOTH, &comparison), MERCER_OK);
    assert_false(mercer_comparison_forecast(comparison, -1, &forecast));
    assert_false(mercer_comparison_forecast(comparison, 1, &forecast));
    mercer_comparison_destroy(comparison);
    watch_close(&counts);
}

static void test_wrong_requests(void **state) {
    (void)state;
    watch counts = {0};
    mercer_context *context = watch_open(&counts);
    const mercer_compare_options wrong[] = {{.size_count = 1},
                                            {.size_count = -1},
                                            {.sizes = SIZES},
                                            {.size_count = 1, .sizes = (int64_t[]){1}},
                                            {.extrapolate = -5}};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        mercer_comparison *comparison = NULL;
        assert_int_equal(run(context, &VALUES, wrong[i], &comparison), MERCER_ERROR_OPTION);
        assert_null(comparison);
    }
    watch_close(&counts);
}

/* A bit for each row that is kept, of ROWS in two classes of 3 to 1. */
static unsigned draw_rows(mercer_context *context, int64_t size, int64_t draw) {
    SCRATCH(scratch);
    int64_t rows[ROWS];
    int32_t codes[ROWS];
    for (int row = 0; row < ROWS; row++) {
        rows[row] = row;
        codes[row] = row < ROWS / 4;
    }
    const mercer_comparison study = {.data = &(mercer_data){.rows = ROWS},
                                     .request = &(mercer_compare_options){0}};
    const fit_job whole = {.base.classes.count = 2, .codes = codes};
    split folds = {.kind = SPLIT_TEST, .rows = rows, .count = ROWS, .folds = 1};
    assert_int_equal(
        subset_draw(context, scratch, &study, &whole, (subset){.limit = size}, draw, &folds),
        MERCER_OK);
    unsigned kept = 0;
    for (int row = 0; row < ROWS; row++) {
        kept |= (unsigned)(folds.roles[row] == MERCER_ROLE_TRAIN) << row;
    }
    return kept;
}

static void test_subsets_are_nested_and_halves_complementary(void **state) {
    (void)state;
    watch counts = {0};
    mercer_context *context = watch_open(&counts);
    for (int size = 2; size < ROWS; size++) {
        const unsigned kept = draw_rows(context, size, 0);
        assert_int_equal(__builtin_popcount(kept), size);
        assert_int_equal(kept & ~draw_rows(context, size + 1, 0), 0);
        assert_true(kept % (1U << ROWS / 4) != 0); /* the rare class */
    }
    const unsigned half = draw_rows(context, ROWS / 2, 0);
    assert_int_equal(half ^ draw_rows(context, ROWS / 2, 1), (1U << ROWS) - 1);
    assert_int_not_equal(half, draw_rows(context, ROWS / 2, 2));
    watch_close(&counts);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_failed_allocation_gives_no_wrong_figure),
        cmocka_unit_test(test_cancellation),
        cmocka_unit_test(test_only_what_was_asked_for_is_there),
        cmocka_unit_test(test_wrong_requests),
        cmocka_unit_test(test_subsets_are_nested_and_halves_complementary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

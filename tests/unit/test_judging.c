/* Reports and explanations of every kind of model, through the public calls. */
#include "kernel_fixture.h"
#include "linalg/linalg.h"
#include "support/recipe.h"
#include "support/watch.h"

enum { MOST_INPUTS = 400, EXPLAINED_ROWS = 3 };

static mercer_model *fitted;
static mercer_data *rows;

static mercer_summary open_recipe(const recipe *plan) {
    recipe shorter = *plan;
    shorter.rows = 0;
    expect_ok(recipe_fit(context, plan, &fitted));
    expect_ok(recipe_data(context, &shorter, &rows));
    mercer_summary summary = {.size = sizeof summary};
    mercer_model_summary(fitted, &summary);
    return summary;
}

static void close_recipe(void) {
    mercer_data_destroy(rows);
    mercer_model_destroy(fitted);
}

static mercer_status judge_job(mercer_context *watched, const void *plan) {
    (void)plan;
    mercer_report *report = NULL;
    const mercer_status status = mercer_judge(watched, fitted, rows, NULL, &report);
    assert_true((status == MERCER_OK) == (report != NULL));
    mercer_report_destroy(report);
    return status;
}

static double values[EXPLAINED_ROWS * MOST_INPUTS], bases[EXPLAINED_ROWS];

static mercer_status explain_job(mercer_context *watched, const void *plan) {
    (void)plan;
    mercer_explain_options options;
    mercer_explain_options_init(&options, sizeof options);
    options.output = 0;
    options.row_count = EXPLAINED_ROWS;
    mercer_explanation found = {sizeof found, values, .bases = bases};
    return mercer_explain(watched, fitted, rows, &options, &found);
}

/* The area under the thinned curve is the score, and the confusion matrix holds the accuracy. */
static void check_classes(const mercer_report *report, const mercer_report_summary *found) {
    double right = 0;
    double total = 0;
    for (int64_t c = 0; c < found->class_count; c++) {
        right += found->confusion[c * found->class_count + c];
        total += found->class_weights[c];
    }
    assert_string_equal(found->score_names[0], "accuracy");
    assert_float_equal(found->scores[0], right / total, 1e-6);
    mercer_matrix curve = {.size = sizeof curve};
    double areas = 0;
    double count = 0;
    for (int64_t c = 0; c < found->class_count; c++) {
        const bool drawn = mercer_report_curve(report, MERCER_CURVE_ROC, c, &curve);
        count += drawn;
        for (const double *at = curve.values; drawn && at < curve.values + 2 * (curve.rows - 1);
             at += 2) {
            areas += (at[2] - at[0]) * (at[3] + at[1]) / 2;
        }
    }
    assert_string_equal(found->score_names[3], "auc");
    assert_float_equal(found->scores[3], areas / count, 1e-6);
}

static void test_reports(void **state) {
    (void)state;
    for (const recipe *plan = RECIPES; plan->name; plan++) {
        if (!plan->classes && !plan->targets) {
            continue;
        }
        open_recipe(plan);
        mercer_report *report = NULL;
        expect_ok(mercer_judge(context, fitted, rows, NULL, &report));
        mercer_report_summary found = {.size = sizeof found};
        mercer_report_describe(report, &found);
        mercer_matrix curve = {.size = sizeof curve};
        assert_true(mercer_report_curve(report, MERCER_CURVE_COVERAGE, 0, &curve) ==
                    plan->intervals);
        if (plan->classes) {
            check_classes(report, &found);
        } else {
            assert_true(mercer_report_curve(report, MERCER_CURVE_AGREEMENT, 0, &curve));
            assert_int_equal(curve.rows, found.rows);
        }
        mercer_report_destroy(report);
        fail_each_allocation(plan->name, judge_job, plan);
        close_recipe();
    }
}

/* The background is every row, so the base is their mean score. */
static void test_explanations(void **state) {
    (void)state;
    for (const recipe *plan = RECIPES; plan->name; plan++) {
        if (plan->layout == RECIPE_PRECOMPUTED) {
            continue;
        }
        const mercer_summary summary = open_recipe(plan);
        recipe_answers answers;
        expect_ok(recipe_predict(context, plan, fitted, &answers));
        const double *scores = answers.arrays[1];
        double mean = 0;
        for (int64_t i = 0; i < RECIPE_ROWS; i++) {
            mean += scores[i * summary.score_count] / RECIPE_ROWS;
        }
        expect_ok(explain_job(context, plan));
        for (int64_t i = 0; i < EXPLAINED_ROWS; i++) {
            const double sum = sum_of(values + i * summary.columns, summary.columns);
            assert_true(fabs(mean + sum - scores[i * summary.score_count]) < 1e-8);
            assert_true(fabs(bases[i] - mean) < 1e-8);
        }
        if (plan->layout == RECIPE_TABLE) {
            fail_each_allocation(plan->name, explain_job, plan);
            cancel_at_each_call(plan->name, explain_job, plan);
        }
        close_recipe();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_reports, open_fixture, close_fixture),
        cmocka_unit_test_setup_teardown(test_explanations, open_fixture, close_fixture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Every allocation may fail and every progress call may cancel, with no leak or crash. */
#include "kernel_fixture.h"
#include "support/recipe.h"
#include "support/watch.h"

#include <string.h>

/* What the jobs other than fitting start from. */
static mercer_model *fitted;

static mercer_status fit_job(mercer_context *watched, const void *plan) {
    mercer_model *model = NULL;
    const mercer_status status = recipe_fit(watched, plan, &model);
    assert_true((status == MERCER_OK) == (model != NULL));
    mercer_model_destroy(model);
    return status;
}

static mercer_status predict_job(mercer_context *watched, const void *plan) {
    recipe_answers answers;
    return recipe_predict(watched, plan, fitted, &answers);
}

static mercer_status save_job(mercer_context *watched, const void *plan) {
    (void)plan;
    return mercer_model_save(watched, fitted, recipe_model_path());
}

static mercer_status load_job(mercer_context *watched, const void *plan) {
    (void)plan;
    mercer_model *model = fitted;
    const mercer_status status = mercer_model_load(watched, recipe_model_path(), &model);
    assert_true((status == MERCER_OK) == (model != NULL));
    mercer_model_destroy(model);
    return status;
}

static mercer_status gram_job(mercer_context *watched, const void *argument) {
    const recipe *plan = argument;
    double values[RECIPE_ROWS * RECIPE_ROWS];
    mercer_data *data = NULL;
    mercer_status status = recipe_data(watched, &(recipe){.layout = plan->layout}, &data);
    status = status == MERCER_OK ? mercer_gram(watched, plan->kernel, data, data, values) : status;
    mercer_data_destroy(data);
    return status;
}

static bool drop_text(void *user, const char *text, size_t size) {
    (void)user;
    return text && size > 0;
}

static mercer_status export_job(mercer_context *watched, const void *argument) {
    const recipe *plan = argument;
    const bool refused = plan->kernel && strcmp(plan->kernel, "precomputed") == 0;
    return refused ? save_job(watched, plan)
                   : mercer_model_export(watched, fitted, "model", drop_text, NULL);
}

typedef void fault_runner(const char *name, watched_job *job, const void *argument);

static void on_each_recipe(fault_runner *run, watched_job *job) {
    for (const recipe *plan = RECIPES; plan->name; plan++) {
        if (job != gram_job || plan->layout < RECIPE_TABLE) {
            expect_ok(recipe_fit(context, plan, &fitted));
            expect_ok(save_job(context, plan));
            run(plan->name, job, plan);
            mercer_model_destroy(fitted);
        }
    }
}

static void test_failed_allocations(void **job) {
    on_each_recipe(fail_each_allocation, *(watched_job **)*job);
}

static void test_cancelling(void **job) {
    on_each_recipe(cancel_at_each_call, *(watched_job **)*job);
}

#define FAULT_TEST(test, job)                                                                      \
    {                                                                                              \
#test " in " #job, test, open_fixture, close_fixture, &(watched_job *) {                   \
            job                                                                                    \
        }                                                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        FAULT_TEST(test_failed_allocations, fit_job),
        FAULT_TEST(test_failed_allocations, predict_job),
        FAULT_TEST(test_failed_allocations, save_job),
        FAULT_TEST(test_failed_allocations, load_job),
        FAULT_TEST(test_failed_allocations, gram_job),
        FAULT_TEST(test_failed_allocations, export_job),
        FAULT_TEST(test_cancelling, fit_job),
        FAULT_TEST(test_cancelling, predict_job),
        FAULT_TEST(test_cancelling, gram_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

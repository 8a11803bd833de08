/* A fitted model: its file, its use from many threads, and the cost of one row. */
#include "kernel_fixture.h"
#include "support/recipe.h"
#include "support/watch.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct contents {
    size_t size;
    unsigned char bytes[1 << 15];
} contents;

static contents saved_bytes(const mercer_model *model) {
    contents saved = {0};
    expect_ok(mercer_model_save(context, model, recipe_model_path()));
    FILE *file = fopen(recipe_model_path(), "rb");
    assert_non_null(file);
    saved.size = fread(saved.bytes, 1, sizeof saved.bytes, file);
    assert_true(feof(file));
    assert_int_equal(fclose(file), 0);
    return saved;
}

static void expect_same_model(const recipe *plan, const mercer_model *a, const mercer_model *b) {
    recipe_answers answers[2];
    expect_ok(recipe_predict(context, plan, a, &answers[0]));
    expect_ok(recipe_predict(context, plan, b, &answers[1]));
    assert_memory_equal(&answers[0], &answers[1], sizeof *answers);
    const contents files[] = {saved_bytes(a), saved_bytes(b)};
    assert_memory_equal(&files[0], &files[1], sizeof *files);
}

static mercer_model *save_and_load(const mercer_model *model) {
    mercer_model *loaded = NULL;
    expect_ok(mercer_model_save(context, model, recipe_model_path()));
    expect_ok(mercer_model_load(context, recipe_model_path(), &loaded));
    return loaded;
}

static void test_a_loaded_model_is_the_same_to_the_bit(void **state) {
    (void)state;
    for (const recipe *plan = RECIPES; plan->name; plan++) {
        mercer_model *model = NULL;
        expect_ok(recipe_fit(context, plan, &model));
        mercer_model *loaded = save_and_load(model);
        expect_same_model(plan, model, loaded);
        mercer_model_destroy(loaded);
        mercer_model_destroy(model);
    }
}

static void test_a_decimal_comma_locale_changes_nothing(void **state) {
    (void)state;
    const recipe plan = {.loss = "hinge",
                         .kernel = "0.5*rbf(gamma=0.25) + matern(nu=1.5)",
                         .layout = RECIPE_TABLE,
                         .classes = 3,
                         .nu = 0.75};
    mercer_model *usual = NULL;
    mercer_model *foreign = NULL;
    expect_ok(recipe_fit(context, &plan, &usual));
    const contents before = saved_bytes(usual);
    assert_non_null(setlocale(LC_ALL, "de_DE.UTF-8"));
    expect_ok(recipe_fit(context, &plan, &foreign));
    mercer_model *loaded = save_and_load(foreign);
    const contents after = saved_bytes(loaded);
    assert_memory_equal(&before, &after, sizeof before);
    expect_same_model(&plan, usual, loaded);
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_non_null(setlocale(LC_ALL, "C"));
    mercer_model_destroy(usual);
    mercer_model_destroy(foreign);
    mercer_model_destroy(loaded);
}

static void expect_refusal(FILE *file, const char *damage, size_t at) {
    mercer_model *model = NULL;
    assert_int_equal(fflush(file), 0);
    const mercer_status status = mercer_model_load(context, recipe_model_path(), &model);
    if (status != MERCER_ERROR_INPUT || model || !*mercer_context_error(context)) {
        fail_msg("a model %s at byte %zu gave status %d", damage, at, status);
    }
}

static void test_any_flipped_or_missing_byte_is_refused(void **state) {
    (void)state;
    const recipe plan = {.layout = RECIPE_TABLE, .rows = 8, .classes = 3, .probability = true};
    mercer_model *model = NULL;
    expect_ok(recipe_fit(context, &plan, &model));
    const contents whole = saved_bytes(model);
    mercer_model_destroy(model);
    FILE *file = fopen(recipe_model_path(), "r+b");
    assert_non_null(file);
    for (size_t at = 0; at < whole.size; at++) {
        const int masks[] = {1 << at % 8, 0x20, 0};
        for (int i = 0; i < COUNT_OF(masks); i++) {
            assert_int_equal(fseek(file, (long)at, SEEK_SET), 0);
            assert_int_not_equal(fputc(whole.bytes[at] ^ masks[i], file), EOF);
            if (masks[i]) {
                expect_refusal(file, "changed", at);
            }
        }
    }
    assert_int_equal(fputc(0, file), 0);
    expect_refusal(file, "extended", whole.size);
    for (size_t size = whole.size; size-- > 0;) {
        assert_int_equal(ftruncate(fileno(file), (off_t)size), 0);
        expect_refusal(file, "cut", size);
    }
    assert_int_equal(fclose(file), 0);
}

static void test_predicting_one_row_again_allocates_nothing(void **state) {
    (void)state;
    for (const recipe *plan = RECIPES; plan->name; plan++) {
        mercer_model *model = NULL;
        mercer_data *row = NULL;
        expect_ok(recipe_fit(context, plan, &model));
        expect_ok(recipe_data(context, &(recipe){.layout = plan->layout, .rows = 1}, &row));
        double values[2][RECIPE_MOST_OUTPUTS];
        const mercer_prediction wanted = {sizeof wanted, .values = values[0], .scores = values[1]};
        watch counts = {.threads = 4};
        assert_int_equal(mercer_predict(watch_open(&counts), model, row, &wanted), MERCER_OK);
        counts.allocations = 0;
        for (int i = 0; i < 100; i++) {
            assert_int_equal(mercer_predict(counts.context, model, row, &wanted), MERCER_OK);
        }
        if (counts.allocations > 0) {
            fail_msg("%s: %d allocations in 100 calls", plan->name, (int)counts.allocations);
        }
        watch_close(&counts);
        mercer_data_destroy(row);
        mercer_model_destroy(model);
    }
}

typedef struct caller {
    const recipe *plan;
    const mercer_model *model;
    const recipe_answers *expected;
    pthread_t thread;
    int right_answers;
} caller;

enum { CALLERS = 6, CALLS = 20 };

static void *predict_repeatedly(void *argument) {
    caller *self = argument;
    mercer_context *own = NULL;
    const bool ready = mercer_context_create(NULL, &own) == MERCER_OK;
    for (int i = 0; ready && i < CALLS; i++) {
        recipe_answers answers;
        self->right_answers +=
            recipe_predict(own, self->plan, self->model, &answers) == MERCER_OK &&
            memcmp((const char *)&answers, (const char *)self->expected, sizeof answers) == 0;
    }
    mercer_context_destroy(own);
    return NULL;
}

static void *fit_and_predict(void *argument) {
    caller *self = argument;
    mercer_context *own = NULL;
    mercer_model *model = NULL;
    if (mercer_context_create(NULL, &own) == MERCER_OK &&
        recipe_fit(own, self->plan, &model) == MERCER_OK) {
        self->model = model;
        predict_repeatedly(self);
    }
    mercer_model_destroy(model);
    mercer_context_destroy(own);
    return NULL;
}

static void call_side_by_side(void *(*work)(void *)) {
    for (const recipe *plan = RECIPES; plan->name; plan++) {
        mercer_model *model = NULL;
        recipe_answers expected;
        expect_ok(recipe_fit(context, plan, &model));
        expect_ok(recipe_predict(context, plan, model, &expected));
        caller callers[CALLERS];
        for (caller *each = callers; each < callers + CALLERS; each++) {
            *each = (caller){plan, model, .expected = &expected};
            assert_int_equal(pthread_create(&each->thread, NULL, work, each), 0);
        }
        int right_answers = 0;
        for (caller *each = callers; each < callers + CALLERS; each++) {
            assert_int_equal(pthread_join(each->thread, NULL), 0);
            right_answers += each->right_answers;
        }
        assert_int_equal(right_answers, CALLERS * CALLS);
        mercer_model_destroy(model);
    }
}

static void test_many_threads_share_a_model(void **state) {
    (void)state;
    call_side_by_side(predict_repeatedly);
}

static void test_separate_contexts_fit_at_once(void **state) {
    (void)state;
    call_side_by_side(fit_and_predict);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(test_a_loaded_model_is_the_same_to_the_bit),
        KERNEL_TEST(test_a_decimal_comma_locale_changes_nothing),
        KERNEL_TEST(test_any_flipped_or_missing_byte_is_refused),
        KERNEL_TEST(test_predicting_one_row_again_allocates_nothing),
        KERNEL_TEST(test_many_threads_share_a_model),
        KERNEL_TEST(test_separate_contexts_fit_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Messages name options in the caller's spelling, and warnings carry a code. */
#include "kernel_fixture.h"
#include "support/recipe.h"

#include <stddef.h>
#include <stdio.h>

typedef struct inbox {
    int logged, warned; /* warnings, by the callback that received them */
    mercer_warning code;
    char last[MESSAGE_SIZE];
} inbox;

static inbox heard;

static void on_log(void *user, mercer_log_level level, const char *message) {
    inbox *box = user;
    box->logged += level == MERCER_LOG_WARNING;
    (void)snprintf(box->last, sizeof box->last, "%s", message);
}

static void on_warn(void *user, mercer_warning code, const char *message) {
    inbox *box = user;
    box->warned++;
    box->code = code;
    (void)snprintf(box->last, sizeof box->last, "%s", message);
}

/* Its percent signs would be conversions, if they reached a format. */
static void spell_oddly(void *user, const char *option, const char *value, char *text,
                        size_t room) {
    assert_ptr_equal(user, &heard);
    (void)snprintf(text, room, "%%s<%s|%s>%%", option, value ? value : "none");
}

/* Replaces the context with one that has the callbacks within the first `size` bytes. */
static void listen_with(size_t size) {
    mercer_context_options options;
    mercer_context_options_init(&options, sizeof options);
    options.size = size;
    options.user = &heard;
    options.log = on_log;
    options.warn = on_warn;
    options.spell_option = spell_oddly;
    heard = (inbox){0};
    mercer_context_destroy(context);
    assert_int_equal(mercer_context_create(&options, &context), MERCER_OK);
}

static mercer_status fit_with(const char *loss, bool intercept, int64_t iteration_limit) {
    const recipe plan = {.classes = 2, .loss = loss};
    mercer_fit_options options = recipe_options(&plan);
    options.intercept = intercept;
    options.iteration_limit = iteration_limit;
    mercer_data *data = NULL;
    mercer_model *model = NULL;
    expect_ok(recipe_data(context, &plan, &data));
    const mercer_status status = mercer_fit(context, data, &options, &model);
    mercer_model_destroy(model);
    mercer_data_destroy(data);
    return status;
}

static void test_options_are_fields_by_default(void **state) {
    (void)state;
    context_set_error(context, "{time_limit}, %d, {scale=standard}, {1..3}", 7);
    assert_string_equal(mercer_context_error(context), "time_limit, 7, scale=standard, {1..3}");
    expect_error(fit_with("one-class", false, 0), MERCER_ERROR_OPTION, "drop intercept=false");
}

static void test_the_caller_spells_options(void **state) {
    (void)state;
    listen_with(sizeof(mercer_context_options));
    context_set_error(context, "{memory} %s {loss=one-class}", "or");
    assert_string_equal(mercer_context_error(context), "%s<memory|none>% or %s<loss|one-class>%");
    context_note(context, "see {seed}");
    assert_string_equal(heard.last, "see %s<seed|none>%");
    expect_error(fit_with("one-class", false, 0), MERCER_ERROR_OPTION, "drop %s<intercept|false>%");
}

static void test_the_users_text_is_not_spelled(void **state) {
    (void)state;
    listen_with(sizeof(mercer_context_options));
    expect_error(fit_with("{memory}", true, 0), MERCER_ERROR_OPTION, "{memory}");
    context_warn(context, MERCER_WARNING_DATA, "column %s; see {memory}", "{memory}");
    assert_string_equal(heard.last, "column {memory}; see %s<memory|none>%");
}

static void test_a_warning_comes_once_with_its_code(void **state) {
    (void)state;
    listen_with(sizeof(mercer_context_options));
    context_warn(context, MERCER_WARNING_SEARCH, "look further");
    assert_int_equal(heard.code, MERCER_WARNING_SEARCH);
    expect_ok(fit_with("hinge", true, 1));
    assert_int_equal(heard.code, MERCER_WARNING_CONVERGENCE);
    assert_int_equal(heard.warned, 2);
    assert_int_equal(heard.logged, 0);
}

static void test_an_older_program_gets_warnings_in_its_log(void **state) {
    (void)state;
    listen_with(offsetof(mercer_context_options, warn));
    expect_ok(fit_with("hinge", true, 1));
    assert_non_null(strstr(heard.last, "did not converge"));
    assert_int_equal(heard.logged, 1);
    assert_int_equal(heard.warned, 0);
    expect_error(fit_with("one-class", false, 0), MERCER_ERROR_OPTION, "drop intercept=false");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(test_options_are_fields_by_default),
        KERNEL_TEST(test_the_caller_spells_options),
        KERNEL_TEST(test_the_users_text_is_not_spelled),
        KERNEL_TEST(test_a_warning_comes_once_with_its_code),
        KERNEL_TEST(test_an_older_program_gets_warnings_in_its_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

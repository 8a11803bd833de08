/* Fits on several ranks, for which threads stand in. */
#include "base/ranks.h"
#include "kernel_fixture.h"
#include "support/recipe.h"

#include <stdlib.h>
#include <string.h>

enum { RANKS = 3, SHARE_ROWS = 10, COLUMNS = 2 };

typedef struct member {
    int rank;
    mercer_status (*job)(struct member *self, mercer_context *own);
    const recipe *plan;
    int64_t failing_allocation, allocations, live_blocks; /* a failure is counted from 1 */
    bool fitting, cancels;
    double *values; /* within a reduction */
    int64_t count, largest_count;
    mercer_status status;
    char message[MESSAGE_SIZE];
    recipe_answers answers;
} member;

static member members[RANKS];
static pthread_barrier_t barrier;

static bool all_reduce(void *user, double *values, int64_t count) {
    member *self = user;
    self->values = values;
    self->count = count;
    self->largest_count = MAX(self->largest_count, count);
    pthread_barrier_wait(&barrier);
    if (count != members[0].count) {
        abort(); /* MPI would hang, or corrupt memory */
    }
    for (int64_t i = 0; self->rank == 0 && i < count; i++) {
        const double sum = members[0].values[i] + members[1].values[i] + members[2].values[i];
        members[0].values[i] = members[1].values[i] = members[2].values[i] = sum;
    }
    pthread_barrier_wait(&barrier);
    return true;
}

static void *allocate(void *user, size_t bytes) {
    member *self = user;
    if (self->fitting && ++self->allocations == self->failing_allocation) {
        return NULL;
    }
    self->live_blocks++;
    return malloc(bytes);
}

static void release(void *user, void *block) {
    ((member *)user)->live_blocks--;
    free(block);
}

static bool progress(void *user, const char *stage, double fraction) {
    (void)fraction;
    return !(((member *)user)->cancels && strcmp(stage, "fitting") == 0);
}

static void *live(void *argument) {
    member *self = argument;
    const mercer_context_options options = {.size = sizeof options,
                                            .threads = 1,
                                            .user = self,
                                            .progress = progress,
                                            .allocate = allocate,
                                            .release = release,
                                            .rank = self->rank,
                                            .rank_count = RANKS,
                                            .all_reduce = all_reduce};
    mercer_context *own = NULL;
    if (mercer_context_create(&options, &own) != MERCER_OK) {
        abort();
    }
    self->status = self->job(self, own);
    mercer_context_destroy(own);
    return NULL;
}

/* Rank 1 alone gets the faults of `odd`. All must end alike, and leak nothing. */
static mercer_status run_ranks(member odd) {
    pthread_t threads[RANKS];
    pthread_barrier_init(&barrier, NULL, RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        members[rank] = rank == 1 ? odd : (member){.job = odd.job, .plan = odd.plan};
        members[rank].rank = rank;
        assert_int_equal(pthread_create(&threads[rank], NULL, live, &members[rank]), 0);
    }
    for (int rank = 0; rank < RANKS; rank++) {
        pthread_join(threads[rank], NULL);
    }
    pthread_barrier_destroy(&barrier);
    for (int rank = 0; rank < RANKS; rank++) {
        assert_int_equal(members[rank].status, members[0].status);
        assert_string_equal(members[rank].message, members[0].message);
        assert_int_equal(members[rank].live_blocks, 0);
    }
    return members[0].status;
}

static mercer_status fit(member *self, mercer_context *own, mercer_data *data) {
    const mercer_fit_options options = recipe_options(self->plan);
    mercer_model *model = NULL;
    self->fitting = true;
    mercer_status status = mercer_fit(own, data, &options, &model);
    self->fitting = false;
    memcpy(self->message, own->error, strlen(own->error) + 1);
    if (status == MERCER_OK && self->plan->name) {
        status = recipe_predict(own, self->plan, model, &self->answers);
    }
    mercer_model_destroy(model);
    mercer_data_destroy(data);
    return status;
}

static mercer_status fit_whole(member *self, mercer_context *own) {
    mercer_data *data = NULL;
    TRY(recipe_data(own, self->plan, &data));
    return fit(self, own, data);
}

/* Each rank has a class of its own. */
static mercer_status fit_share(member *self, mercer_context *own) {
    double values[SHARE_ROWS * COLUMNS];
    double targets[SHARE_ROWS];
    for (int at = 0; at < SHARE_ROWS * COLUMNS; at++) {
        values[at] = sin(at) + self->rank;
        targets[at / COLUMNS] = self->rank;
    }
    mercer_data *data = NULL;
    TRY(mercer_data_dense(own, SHARE_ROWS, COLUMNS, MERCER_FLOAT64, values, COLUMNS, 1, &data));
    TRY(mercer_data_set_targets(own, data, 1, targets, NULL));
    mercer_data_set_share(data, (int64_t)self->rank * SHARE_ROWS);
    return fit(self, own, data);
}

static void expect_one_process_answers(const recipe *plan) {
    mercer_model *model = NULL;
    recipe_answers alone;
    expect_ok(recipe_fit(context, plan, &model));
    expect_ok(recipe_predict(context, plan, model, &alone));
    mercer_model_destroy(model);
    assert_int_equal(run_ranks((member){.job = fit_whole, .plan = plan}), MERCER_OK);
    for (int rank = 0; rank < RANKS; rank++) {
        assert_memory_equal(&members[rank].answers, &members[0].answers, sizeof alone);
    }
    for (int array = 0; array < COUNT_OF(alone.arrays); array++) {
        for (int at = 0; at < COUNT_OF(alone.arrays[0]); at++) {
            assert_true(fabs(members[0].answers.arrays[array][at] - alone.arrays[array][at]) <
                        1e-6);
        }
    }
}

static void test_every_rank_gets_the_model_of_one_process(void **state) {
    (void)state;
    for (const recipe *plan = RECIPES; plan->name; plan++) {
        expect_one_process_answers(plan);
    }
}

static void test_large_products_are_shared(void **state) {
    (void)state;
    expect_one_process_answers(
        &(recipe){"large", "squared", .solver = "cg", .rows = RECIPE_MOST_ROWS, .targets = 1});
    assert_true(members[0].largest_count >= RECIPE_MOST_ROWS);
}

static void fail_each_allocation_on_one_rank(member odd) {
    assert_int_equal(run_ranks(odd), MERCER_OK);
    const int64_t allocations = members[1].allocations;
    for (odd.failing_allocation = 1; odd.failing_allocation <= allocations;
         odd.failing_allocation++) {
        assert_int_equal(run_ranks(odd), MERCER_ERROR_MEMORY);
        assert_non_null(strstr(members[0].message, "rank 1: out of memory"));
    }
}

static void test_a_failed_allocation_fails_every_rank(void **state) {
    (void)state;
    fail_each_allocation_on_one_rank(
        (member){.job = fit_whole, .plan = &(recipe){.loss = "hinge", .classes = 4}});
    fail_each_allocation_on_one_rank(
        (member){.job = fit_share, .plan = &(recipe){.loss = "squared", .centers = 5}});
    fail_each_allocation_on_one_rank(
        (member){.job = fit_share, .plan = &(recipe){.loss = "logistic", .centers = 5}});
}

static void test_one_rank_cancels_all(void **state) {
    (void)state;
    assert_int_equal(run_ranks((member){.job = fit_whole, .plan = RECIPES, .cancels = true}),
                     MERCER_CANCELLED);
    assert_string_equal(members[0].message, "rank 1: cancelled");
}

static void test_shares_need_centres(void **state) {
    (void)state;
    assert_int_equal(run_ranks((member){.job = fit_share, .plan = &(recipe){.loss = "squared"}}),
                     MERCER_ERROR_OPTION);
    assert_string_equal(members[0].message,
                        "a fit without centres needs all the rows on every rank");
    const recipe learned = {.kernel = "auto", .loss = "squared", .centers = 5};
    assert_int_equal(run_ranks((member){.job = fit_share, .plan = &learned}), MERCER_ERROR_OPTION);
    assert_non_null(strstr(members[0].message, "learn in one process"));
}

static void test_a_context_checks_its_rank(void **state) {
    (void)state;
    const mercer_context_options wrong[] = {
        {.size = sizeof *wrong, .rank_count = 2},
        {.size = sizeof *wrong, .rank = 2, .rank_count = 2, .all_reduce = all_reduce},
        {.size = sizeof *wrong, .rank = -1}};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        mercer_context *made = NULL;
        assert_int_equal(mercer_context_create(&wrong[i], &made), MERCER_ERROR_OPTION);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_rank_gets_the_model_of_one_process),
        cmocka_unit_test(test_large_products_are_shared),
        cmocka_unit_test(test_a_failed_allocation_fails_every_rank),
        cmocka_unit_test(test_one_rank_cancels_all),
        cmocka_unit_test(test_shares_need_centres),
        cmocka_unit_test(test_a_context_checks_its_rank),
    };
    return cmocka_run_group_tests(tests, open_fixture, close_fixture);
}

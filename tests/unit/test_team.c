/* The workers: each piece runs once, within the limit on threads, and nobody waits in vain. */
#include "base/team.h"
#include "kernel_fixture.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* Each test would otherwise fail by never ending. */
enum { MOST_SECONDS = 120 };
enum { PIECES = 24, CALLERS = 4 };

static mercer_context *open_context(int threads, bool (*progress)(void *, const char *, double)) {
    const mercer_context_options options = {
        .size = sizeof options, .threads = threads, .progress = progress};
    mercer_context *made = NULL;
    if (mercer_context_create(&options, &made) != MERCER_OK) {
        abort();
    }
    return made;
}

typedef struct tally {
    mercer_context *context;
    atomic_int running, most_running;
    int calls[PIECES][PIECES];
} tally;

typedef struct row {
    tally *all;
    int *calls;
} row;

static void count_cell(void *argument, int64_t piece) {
    const row *own = argument;
    const int running = atomic_fetch_add(&own->all->running, 1) + 1;
    if (running > atomic_load(&own->all->most_running)) {
        atomic_store(&own->all->most_running, running);
    }
    own->calls[piece]++;
    sched_yield();
    atomic_fetch_sub(&own->all->running, 1);
}

static void count_row(void *argument, int64_t piece) {
    tally *all = argument;
    (void)team_for(all->context, PIECES, count_cell, &(row){all, all->calls[piece]});
}

static void *count_all(void *argument) {
    tally *all = argument;
    (void)team_for(all->context, PIECES, count_row, all);
    return NULL;
}

static void test_nested_loops_of_several_callers_keep_their_own_limits(void **state) {
    (void)state;
    static tally tallies[CALLERS];
    pthread_t callers[CALLERS];
    for (int c = 0; c < CALLERS; c++) {
        tallies[c].context = open_context(1 + c, NULL);
        assert_int_equal(pthread_create(&callers[c], NULL, count_all, &tallies[c]), 0);
    }
    for (int c = 0; c < CALLERS; c++) {
        assert_int_equal(pthread_join(callers[c], NULL), 0);
        for (int at = 0; at < PIECES * PIECES; at++) {
            assert_int_equal(tallies[c].calls[at / PIECES][at % PIECES], 1);
        }
        assert_in_range(tallies[c].most_running, 1, 1 + c);
        assert_int_equal(team_available(tallies[c].context), 1 + c);
        mercer_context_destroy(tallies[c].context);
    }
}

static void meet(void *argument, int64_t piece) {
    (void)piece;
    (void)pthread_barrier_wait(argument);
}

static void test_every_thread_comes_even_after_a_sleep(void **state) {
    (void)state;
    enum { THREADS = 5 };
    mercer_context *own = open_context(THREADS, NULL);
    pthread_barrier_t barrier;
    assert_int_equal(pthread_barrier_init(&barrier, NULL, THREADS), 0);
    for (int round = 0; round < 3; round++) {
        assert_int_equal(team_for(own, THREADS, meet, &barrier), MERCER_OK);
        usleep(20000);
    }
    assert_int_equal(pthread_barrier_destroy(&barrier), 0);
    mercer_context_destroy(own);
}

static atomic_bool worker_began;

static bool cancel_once_begun(void *user, const char *stage, double fraction) {
    (void)user, (void)stage, (void)fraction;
    return !atomic_load(&worker_began);
}

/* The caller leaves as soon as a worker has begun, and the worker stays until it is cancelled. */
static void outstay_caller(void *argument, int member) {
    if (member > 0) {
        atomic_store(&worker_began, true);
    }
    while (member > 0 ? context_poll(argument) == MERCER_OK : !atomic_load(&worker_began)) {
        usleep(1000);
    }
}

static void test_a_waiting_caller_can_still_cancel(void **state) {
    (void)state;
    mercer_context *own = open_context(2, cancel_once_begun);
    team_share(own, 2, outstay_caller, own);
    assert_int_equal(team_for(own, 1, NULL, NULL), MERCER_CANCELLED);
    mercer_context_destroy(own);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nested_loops_of_several_callers_keep_their_own_limits),
        cmocka_unit_test(test_every_thread_comes_even_after_a_sleep),
        cmocka_unit_test(test_a_waiting_caller_can_still_cancel),
    };
    alarm(MOST_SECONDS);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

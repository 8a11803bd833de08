#include "base/workers.h"

#include "base/context.h"
#include "base/machine.h"

#include <signal.h>
#include <time.h>

/* Waking a sleeper takes tens of microseconds, which is as long as many a piece of work. So an idle
 * worker first watches for an offer this long, yielding to any thread that wants its processor. */
static const double WATCH_SECONDS = 2e-3;

typedef struct worker {
    _Alignas(64) _Atomic(offer *) mailbox; /* an offer, or one of the states below */
    atomic_bool asleep;
    sem_t alarm;
} worker;

static offer idle_state, busy_state;
#define NOT_STARTED NULL
#define IDLE (&idle_state)
#define BUSY (&busy_state)

/* Offers go to the first that are idle, so the same few stay awake. */
static worker workers[MOST_THREADS];

static bool exchange(worker *self, offer *expected, offer *desired) {
    return atomic_load(&self->mailbox) == expected &&
           atomic_compare_exchange_strong(&self->mailbox, &expected, desired);
}

static offer *accept_offer(worker *self) {
    for (double since = clock_seconds();;) {
        offer *work = atomic_load(&self->mailbox);
        if (work != IDLE && exchange(self, work, BUSY)) {
            return work;
        }
        if (clock_seconds() - since < WATCH_SECONDS) {
            sched_yield();
            continue;
        }
        atomic_store(&self->asleep, true);
        if (atomic_load(&self->mailbox) == IDLE) {
            (void)sem_wait(&self->alarm);
        }
        atomic_store(&self->asleep, false);
        since = clock_seconds();
    }
}

static _Noreturn void *serve(void *argument) {
    worker *self = argument;
    (void)pthread_setname_np(pthread_self(), "mercer-worker");
    for (;;) {
        offer *work = accept_offer(self);
        work->function(work->argument);
        atomic_store(&self->mailbox, IDLE);
        (void)sem_post(&work->finished);
    }
}

static void forget_workers(void) {
    for (int i = 0; i < COUNT_OF(workers); i++) {
        if (atomic_load(&workers[i].mailbox) != NOT_STARTED) {
            atomic_store(&workers[i].mailbox, NOT_STARTED);
        }
    }
}

static void watch_forks(void) {
    (void)pthread_atfork(NULL, NULL, forget_workers);
}

/* A worker blocks every signal, which leaves them to the program's own threads. */
static bool start(worker *self) {
    atomic_store(&self->asleep, false);
    (void)sem_init(&self->alarm, 0, 0);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    const bool started = pthread_create(&thread, NULL, serve, self) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        const processor_set allowed = machine_allowed_processors();
        (void)pthread_setaffinity_np(thread, sizeof allowed, allowed.sets);
        (void)pthread_detach(thread);
    }
    return started;
}

void offer_make(offer *work, int count, void (*function)(void *), void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    *work = (offer){.function = function, .argument = argument};
    (void)sem_init(&work->finished, 0, 0);
    while (work->count < count && work->end < COUNT_OF(workers)) {
        worker *next = &workers[work->end++];
        if (exchange(next, IDLE, work)) {
            work->count++;
            if (atomic_exchange(&next->asleep, false)) {
                (void)sem_post(&next->alarm);
            }
        } else if (exchange(next, NOT_STARTED, work)) {
            if (!start(next)) {
                atomic_store(&next->mailbox, NOT_STARTED);
                return;
            }
            work->count++;
        }
    }
}

int offer_withdraw(offer *work) {
    int accepted = work->count;
    for (int i = 0; i < work->end; i++) {
        accepted -= exchange(&workers[i], work, IDLE);
    }
    return accepted;
}

bool offer_spin(offer *work, double seconds) {
    for (const double end = clock_seconds() + seconds; sem_trywait(&work->finished) != 0;) {
        if (clock_seconds() > end) {
            return false;
        }
    }
    return true;
}

bool offer_sleep(offer *work, double seconds) {
    enum { BILLION = 1000000000 };
    struct timespec end;
    (void)clock_gettime(CLOCK_REALTIME, &end);
    const int64_t nanoseconds = end.tv_nsec + (int64_t)(seconds * BILLION);
    end = (struct timespec){end.tv_sec + nanoseconds / BILLION, nanoseconds % BILLION};
    return sem_timedwait(&work->finished, &end) == 0;
}

void offer_close(offer *work) {
    (void)sem_destroy(&work->finished);
}

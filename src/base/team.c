/* The process's worker threads start when first needed, sleep when idle and never end.
 *
 * Work is offered to them, and an offer that none has accepted can be withdrawn. They share no
 * lock, so a worker that the system has set aside holds up nothing but its own work, and a forked
 * child simply starts new ones. */
#include "base/team.h"

#include "base/machine.h"

#include <semaphore.h>
#include <signal.h>
#include <time.h>

/* Waking a sleeper takes tens of microseconds, which is as long as many a piece of work. So an idle
 * worker first watches for an offer this long, yielding to any thread that wants its processor. */
static const double WATCH_SECONDS = 2e-3;
/* The calling thread spins this long for its workers before it sleeps, and then wakes this often to
 * report progress. */
static const double SPIN_SECONDS = 2e-4, NAP_SECONDS = 0.025;

/* One call of team_share. */
typedef struct offer {
    mercer_context *root;
    void (*function)(void *, int);
    void *argument;
    atomic_int members; /* that have begun, with the calling thread */
    int count;          /* of the workers that got the offer */
    int end;            /* they all lie before this place in the table of workers */
    sem_t finished;
} offer;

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
        work->function(work->argument, atomic_fetch_add(&work->members, 1));
        atomic_fetch_sub(&work->root->helpers, 1);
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

/* Offers the work to `count` idle workers, or to fewer if the system will start no more threads. */
static void make_offer(offer *work, int count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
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

/* Takes it back from the workers that have not begun. Returns how many have. */
static int withdraw_offer(offer *work) {
    int accepted = work->count;
    for (int i = 0; i < work->end; i++) {
        accepted -= exchange(&workers[i], work, IDLE);
    }
    return accepted;
}

/* This and the next wait for one more worker to finish, and say whether one did. */
static bool spin(offer *work) {
    for (const double end = clock_seconds() + SPIN_SECONDS; sem_trywait(&work->finished) != 0;) {
        if (clock_seconds() > end) {
            return false;
        }
    }
    return true;
}

static bool nap(offer *work) {
    enum { BILLION = 1000000000 };
    struct timespec end;
    (void)clock_gettime(CLOCK_REALTIME, &end);
    const int64_t nanoseconds = end.tv_nsec + (int64_t)(NAP_SECONDS * BILLION);
    end = (struct timespec){end.tv_sec + nanoseconds / BILLION, nanoseconds % BILLION};
    return sem_timedwait(&work->finished, &end) == 0;
}

int team_available(const mercer_context *context) {
    const mercer_context *root = context->root;
    return MAX(1, root->options.threads - atomic_load(&root->helpers));
}

/* Takes up to `wanted` from the context's allowance of workers. */
static int reserve_helpers(mercer_context *root, int wanted) {
    int taken = atomic_load(&root->helpers);
    int granted = 0;
    do {
        granted = MIN(wanted, root->options.threads - 1 - taken);
    } while (granted > 0 && !atomic_compare_exchange_weak(&root->helpers, &taken, taken + granted));
    return MAX(granted, 0);
}

/* A thread that sleeps lends its place, so that the members still at work can have more help. */
static void wait_for_member(mercer_context *context, offer *work) {
    if (spin(work)) {
        return;
    }
    atomic_fetch_sub(&work->root->helpers, 1);
    while (!nap(work)) {
        (void)context_poll(context); /* the members see a cancellation for themselves */
    }
    atomic_fetch_add(&work->root->helpers, 1);
}

void team_share(mercer_context *context, int members, void (*function)(void *, int),
                void *argument) {
    const int helpers = reserve_helpers(context->root, members - 1);
    if (helpers == 0) {
        function(argument, 0);
        return;
    }
    offer work = {.root = context->root, .function = function, .argument = argument, .members = 1};
    (void)sem_init(&work.finished, 0, 0);
    make_offer(&work, helpers);
    function(argument, 0);
    const int accepted = withdraw_offer(&work);
    atomic_fetch_sub(&work.root->helpers, helpers - accepted);
    for (int i = 0; i < accepted; i++) {
        wait_for_member(context, &work);
    }
    (void)sem_destroy(&work.finished);
}

typedef struct loop {
    mercer_context *context;
    int64_t count;
    void (*function)(void *, int64_t);
    void *argument;
    atomic_int_fast64_t next;
} loop;

static void take_pieces(void *argument, int member) {
    (void)member;
    loop *self = argument;
    for (int64_t piece; (piece = atomic_fetch_add(&self->next, 1)) < self->count &&
                        context_poll(self->context) == MERCER_OK;) {
        self->function(self->argument, piece);
    }
}

mercer_status team_for(mercer_context *context, int64_t count, void (*function)(void *, int64_t),
                       void *argument) {
    team_share(context, (int)MIN(count, MOST_THREADS), take_pieces,
               &(loop){context, count, function, argument, 0});
    return context_poll(context);
}

typedef struct ranges {
    int64_t count, size;
    void (*function)(void *, int64_t, int64_t);
    void *argument;
} ranges;

static void take_range(void *argument, int64_t piece) {
    const ranges *all = argument;
    all->function(all->argument, piece * all->size, MIN((piece + 1) * all->size, all->count));
}

mercer_status team_for_range(mercer_context *context, int64_t count, int64_t size,
                             void (*function)(void *, int64_t, int64_t), void *argument) {
    return team_for(context, (count + size - 1) / size, take_range,
                    &(ranges){count, size, function, argument});
}

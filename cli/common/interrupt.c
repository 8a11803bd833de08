#include "common/interrupt.h"

#include "common/process.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <unistd.h>

enum { RUNNING = 0, HELD = -1, SIGNAL_STATUS = 128 };

static _Atomic(const char *) temporary;
/* RUNNING, HELD, or the signal that came while held. A mask would not do: it covers one thread,
 * and MPI starts others. */
static atomic_int state;

static void remove_temporary(void) {
    const char *path = atomic_load(&temporary);
    if (path) {
        unlink(path);
    }
}

void abandon(int status) {
    remove_temporary();
    if (process.leave) {
        process.leave(status);
    }
    _exit(status);
}

/* Safe in a handler, as MPI is not. The launcher sees this rank go, and ends the others. */
static _Noreturn void obey(int number) {
    remove_temporary();
    _exit(SIGNAL_STATUS + number);
}

static void handle(int number) {
    int seen = HELD;
    if (!atomic_compare_exchange_strong(&state, &seen, number) && seen == RUNNING) {
        obey(number);
    }
}

void interrupt_install(void) {
    const struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGPIPE, &action, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) { /* nohup keeps its effect */
        sigaction(SIGHUP, &action, NULL);
    }
    (void)signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and is reported */
}

void interrupt_set_temporary(const char *path) {
    atomic_store(&temporary, path);
}

void interrupt_hold(void) {
    atomic_store(&state, HELD);
}

void interrupt_resume(void) {
    const int number = atomic_exchange(&state, RUNNING);
    if (number > 0) {
        obey(number);
    }
}

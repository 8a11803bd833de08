#include "base/team.h"

#include "base/workers.h"

/* The calling thread spins this long for its workers before it sleeps, and then wakes this often to
 * report progress. */
static const double SPIN_SECONDS = 2e-4, NAP_SECONDS = 0.025;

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

typedef struct team {
    offer work;
    mercer_context *root;
    void (*function)(void *, int);
    void *argument;
    atomic_int members;
} team;

static void join(void *argument) {
    team *self = argument;
    self->function(self->argument, atomic_fetch_add(&self->members, 1));
    atomic_fetch_sub(&self->root->helpers, 1);
}

/* A thread that sleeps lends its place, so that the members still at work can have more help. */
static void wait_for_member(mercer_context *context, team *self) {
    if (offer_spin(&self->work, SPIN_SECONDS)) {
        return;
    }
    atomic_fetch_sub(&self->root->helpers, 1);
    while (!offer_sleep(&self->work, NAP_SECONDS)) {
        (void)context_poll(context); /* the members see a cancellation for themselves */
    }
    atomic_fetch_add(&self->root->helpers, 1);
}

void team_share(mercer_context *context, int members, void (*function)(void *, int),
                void *argument) {
    const int helpers = reserve_helpers(context->root, members - 1);
    if (helpers == 0) {
        function(argument, 0);
        return;
    }
    team self = {.root = context->root, .function = function, .argument = argument, .members = 1};
    offer_make(&self.work, helpers, join, &self);
    function(argument, 0);
    const int accepted = offer_withdraw(&self.work);
    atomic_fetch_sub(&self.root->helpers, helpers - accepted);
    for (int i = 0; i < accepted; i++) {
        wait_for_member(context, &self);
    }
    offer_close(&self.work);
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

/* Two pieces of a team's work write to one place, which ThreadSanitizer must report. */
#include "base/team.h"

#include <sched.h>

static atomic_int arrived;
static volatile int64_t shared;

static void write_together(void *argument, int64_t piece) {
    (void)argument;
    atomic_fetch_add(&arrived, 1);
    while (atomic_load(&arrived) < 2) {
        sched_yield();
    }
    for (int i = 0; i < 1000; i++) {
        shared = piece;
    }
}

int main(void) {
    mercer_context *context = NULL;
    const mercer_context_options options = {.size = sizeof options, .threads = 2};
    const bool ran = mercer_context_create(&options, &context) == MERCER_OK &&
                     team_for(context, 2, write_together, NULL) == MERCER_OK;
    mercer_context_destroy(context);
    return !ran;
}

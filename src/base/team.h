/* Short bursts of parallel work.
 *
 * A parallel region waits for every thread, so on a busy machine each burst waits for the
 * scheduler. Within a team a burst is offered to idle threads as OpenMP tasks instead, and whatever
 * they have not begun is done by the thread that offered it. */
#ifndef MERCER_BASE_TEAM_H
#define MERCER_BASE_TEAM_H

#include "base/context.h"

/* Runs a function on the calling thread, with the context's other threads standing by. BLAS uses
 * one thread inside a team. */
mercer_status team_run(mercer_context *context, mercer_status (*function)(void *), void *argument);

/* How many threads a burst could have now. */
int team_available(const mercer_context *context);

/* Calls function(argument, member) for each member below `members`, side by side where it can.
 * The members should draw their work from a common supply. Member 0 is the calling thread, and may
 * start bursts of its own. */
void team_share(const mercer_context *context, int members, void (*function)(void *, int),
                void *argument);

#endif

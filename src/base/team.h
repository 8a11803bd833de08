/* Parallel work, on worker threads that the whole process shares.
 *
 * The calling thread always works too, and does whatever no worker has begun. So it never waits for
 * a thread to be scheduled, only for work in hand. At most `threads` threads run for a context at a
 * time, however its calls here are nested. */
#ifndef MERCER_BASE_TEAM_H
#define MERCER_BASE_TEAM_H

#include "base/context.h"

/* How many threads the context could have now, with the calling one. */
int team_available(const mercer_context *context);

/* Calls function(argument, 0) on the calling thread, and offers the other numbers below `members`
 * to workers. An offer lapses when that call returns, so the members must draw their work from a
 * common supply. */
void team_share(mercer_context *context, int members, void (*function)(void *, int),
                void *argument);

/* Calls function(argument, piece) once for each piece below `count`, unless the work is cancelled.
 * Pieces start in order, and run side by side. */
mercer_status team_for(mercer_context *context, int64_t count, void (*function)(void *, int64_t),
                       void *argument);

/* The same for the ranges from `first` up to `end` that cut `count` items into pieces of `size`. */
mercer_status team_for_range(mercer_context *context, int64_t count, int64_t size,
                             void (*function)(void *argument, int64_t first, int64_t end),
                             void *argument);

#endif

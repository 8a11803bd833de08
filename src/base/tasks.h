/* Runs independent tasks, such as class pairs, on the context's threads. */
#ifndef MERCER_BASE_TASKS_H
#define MERCER_BASE_TASKS_H

#include "base/context.h"

typedef mercer_status (*task_function)(mercer_context *worker, void *shared, int64_t task);

/* A task too costly to balance runs alone on all threads, and the rest run side by side, costliest
 * first. Each has a worker context, unless it is the only task. A failure stops further tasks, and
 * its status and message become the caller's. `costs` may be NULL, for equal ones. Every rank runs
 * every task, and only in those that run alone are the ranks together. */
mercer_status tasks_run(mercer_context *context, int64_t count, const double *costs,
                        task_function function, void *shared);

/* The same, but one task at a time and in order, for tasks that need much memory. */
mercer_status tasks_run_in_turn(mercer_context *context, int64_t count, task_function function,
                                void *shared);

/* Copies what a task made from the rank that ran it to the others, which all call this together. */
typedef mercer_status (*task_publisher)(mercer_context *context, void *shared, int64_t task,
                                        int rank);

/* Like tasks_run, but ranks that are together deal out the tasks. Those too costly to balance are
 * still run by all together, and need no publishing. */
mercer_status tasks_deal(mercer_context *context, int64_t count, const double *costs, bool in_turn,
                         task_function function, task_publisher publish, void *shared);

#endif

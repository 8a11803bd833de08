#include "base/tasks.h"

#include "base/ranks.h"
#include "base/team.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    double cost;
    int64_t task;
    double done_before; /* the share of all cost that earlier entries hold */
} entry;

typedef struct batch {
    mercer_context *context;
    task_function function;
    task_publisher publish;
    void *shared;
    bool in_turn;
} batch;

typedef struct queue {
    const batch *job;
    const entry *entries;
    bool side_by_side;
    int64_t end;
    atomic_int_fast64_t next;
    _Atomic mercer_status status;
    char error[MESSAGE_SIZE];
} queue;

static int costliest_first(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    return a->cost != b->cost ? (a->cost < b->cost) - (a->cost > b->cost)
                              : (a->task > b->task) - (a->task < b->task);
}

/* The first failure is the one reported. */
static void record_failure(queue *tasks, const mercer_context *worker, mercer_status status) {
    mercer_status none = MERCER_OK;
    if (atomic_compare_exchange_strong(&tasks->status, &none, status)) {
        memcpy(tasks->error, worker->error, sizeof tasks->error);
    }
}

/* A thread that runs out of tasks is free to help with the others' products (base/team.h). */
static void work(void *argument, int member) {
    queue *tasks = argument;
    const batch *job = tasks->job;
    mercer_context worker = context_worker(job->context);
    worker.options.threads = tasks->side_by_side ? 1 : worker.options.threads;
    worker.options.log = NULL;
    worker.options.warn = NULL;
    worker.together &= !tasks->side_by_side;
    for (int64_t i; atomic_load(&tasks->status) == MERCER_OK &&
                    (i = atomic_fetch_add(&tasks->next, 1)) < tasks->end;) {
        const entry *next = &tasks->entries[i];
        mercer_status status =
            member == 0 ? context_progress(job->context, next->done_before) : MERCER_OK;
        status = status == MERCER_OK ? job->function(&worker, job->shared, next->task) : status;
        if (status != MERCER_OK) {
            record_failure(tasks, &worker, status);
        }
    }
    pool_release_spares(&worker);
}

/* How many entries, from the first, are each too costly to balance among so many threads or ranks.
 */
static int64_t count_costly(const entry *entries, int64_t count, int runners) {
    double left = 0;
    for (int64_t i = 0; i < count; i++) {
        left += entries[i].cost;
    }
    int64_t costly = 0;
    for (; costly < count && entries[costly].cost * runners > 1.2 * left; costly++) {
        left -= entries[costly].cost;
    }
    return costly;
}

static mercer_status run_entries(const batch *job, const entry *entries, int64_t count) {
    mercer_context *context = job->context;
    const int threads = context->options.threads;
    /* Side by side, each rank would stop by its own clock. */
    const bool in_turn =
        job->in_turn || threads == 1 || (context->together && isfinite(context->root->deadline));
    queue tasks = {.job = job,
                   .entries = entries,
                   .end = in_turn ? count : count_costly(entries, count, threads)};
    work(&tasks, 0);
    if (tasks.end < count) {
        const int members = (int)MIN(threads, count - tasks.end);
        atomic_store(&tasks.next, tasks.end);
        tasks.end = count;
        tasks.side_by_side = true;
        team_share(context, members, work, &tasks);
    }
    const mercer_status status = atomic_load(&tasks.status);
    if (status == MERCER_OK || status == MERCER_CANCELLED) {
        return status == MERCER_OK ? context_poll(context) : status;
    }
    return FAIL(context, status, "%s", tasks.error);
}

static mercer_status deal_entries(const batch *job, const entry *entries, int64_t count) {
    SCRATCH(scratch);
    mercer_context *context = job->context;
    const int ranks = ranks_count(context);
    const int64_t costly = count_costly(entries, count, ranks);
    TRY(run_entries(job, entries, costly));
    entry *own = NULL;
    ALLOCATE_RAW(context, scratch, own, count / ranks + 1);
    int64_t own_count = 0;
    for (int64_t i = costly + ranks_own(context); i < count; i += ranks) {
        own[own_count++] = entries[i];
    }
    context->together = false;
    const mercer_status status = run_entries(job, own, own_count);
    context->together = true;
    TRY(status);
    for (int64_t i = costly; i < count; i++) {
        TRY(job->publish(context, job->shared, entries[i].task, (int)((i - costly) % ranks)));
    }
    return MERCER_OK;
}

mercer_status tasks_deal(mercer_context *context, int64_t count, const double *costs, bool in_turn,
                         task_function function, task_publisher publish, void *shared) {
    if (count == 1) {
        return function(context, shared, 0);
    }
    SCRATCH(scratch);
    entry *entries = NULL;
    ALLOCATE_RAW(context, scratch, entries, count);
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        entries[i] = (entry){costs ? costs[i] : 1, i, 0};
        total += entries[i].cost;
    }
    qsort(entries, (size_t)count, sizeof *entries, costliest_first);
    for (int64_t i = 1; i < count && total > 0; i++) {
        entries[i].done_before = entries[i - 1].done_before + entries[i - 1].cost / total;
    }
    const batch job = {context, function, publish, shared, in_turn};
    return publish && context->together ? deal_entries(&job, entries, count)
                                        : run_entries(&job, entries, count);
}

mercer_status tasks_run(mercer_context *context, int64_t count, const double *costs,
                        task_function function, void *shared) {
    return tasks_deal(context, count, costs, false, function, NULL, shared);
}

mercer_status tasks_run_in_turn(mercer_context *context, int64_t count, task_function function,
                                void *shared) {
    return tasks_deal(context, count, NULL, true, function, NULL, shared);
}

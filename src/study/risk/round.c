/* Shares out a round: a task for each kernel and sample. */
#include "base/tasks.h"
#include "study/risk/study.h"

#include <math.h>

typedef struct round_tasks {
    const risk_study *job;
    const risk_setting *setting;
    int64_t first;
    risk_entry *entries;
    int64_t *pairs; /* by task: kernel * size_count + size */
} round_tasks;

static mercer_status measure_pair(mercer_context *worker, const round_tasks *round, int64_t pair) {
    const risk_study *job = round->job;
    return risk_measure(worker, round->setting, &job->kernels[pair / job->size_count],
                        (risk_sample){round->first, job->sizes[pair % job->size_count]},
                        round->entries + pair * round->setting->options.lambda_count);
}

static mercer_status measure_task(mercer_context *worker, void *shared, int64_t task) {
    const round_tasks *round = shared;
    return measure_pair(worker, round, round->pairs[task]);
}

mercer_status risk_measure_round(mercer_context *context, const risk_study *job,
                                 const risk_setting *setting, int64_t first, risk_entry *entries) {
    SCRATCH(scratch);
    round_tasks round = {job, setting, first, entries, NULL};
    const int64_t pairs = job->kernel_count * job->size_count;
    double *costs = NULL;
    ALLOCATE_RAW(context, scratch, costs, pairs);
    ALLOCATE_RAW(context, scratch, round.pairs, pairs);
    int64_t tasks = 0;
    double largest_task = 0; /* in bytes, roughly */
    for (int64_t pair = 0; pair < pairs; pair++) {
        const risk_kernel *kernel = &job->kernels[pair / job->size_count];
        if (has_callback(kernel)) { /* which must run on this thread */
            TRY(measure_pair(context, &round, pair));
            continue;
        }
        const double n = (double)job->sizes[pair % job->size_count];
        const double width = kernel->features ? (double)kernel->features : n;
        largest_task = fmax(largest_task, 64 * n * width);
        costs[tasks] = fmin(n, width) * width + 1000;
        round.pairs[tasks++] = pair;
    }
    if (tasks == 0) {
        return MERCER_OK;
    }
    const bool all_fit =
        2 * largest_task * context->options.threads <= (double)context->options.memory;
    return all_fit ? tasks_run(context, tasks, costs, measure_task, &round)
                   : tasks_run_in_turn(context, tasks, measure_task, &round);
}

/* Fits that are the same predictor in every round have the same sum of signatures. */
void risk_merge_entry(risk_entry *total, const risk_entry *round) {
    total->figures.rank = MIN(total->figures.rank, round->figures.rank);
    total->figures.truncated |= round->figures.truncated;
    total->rounding = fmax(total->rounding, round->rounding);
    for (int i = 0; i < PROBES; i++) {
        total->signature[i] += isnan(round->signature[i]) ? 0 : round->signature[i];
    }
}

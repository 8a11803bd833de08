#include "solver/smo/stall.h"

#include <math.h>

enum { PERIODS_IN_BUDGET = 20, PERIODS_TO_STALL = 3 };
/* A period makes progress if its geometric mean gap is this many times below any before, or if the
 * free variables change in number by this share. The gap alone would mislead: it stays high in a
 * sound solve too, for as long as variables are travelling to their bounds. */
static const double GAP_PROGRESS = 1.25, FREE_PROGRESS = 0.01;

stall_watch stall_watch_start(int64_t budget, int64_t iterations, int64_t free_count) {
    return (stall_watch){.period = budget / PERIODS_IN_BUDGET,
                         .start = iterations,
                         .free_count = free_count,
                         .best_log_gap = INFINITY};
}

void stall_watch_round(stall_watch *watch, int64_t iterations, int64_t free_count, double gap) {
    watch->log_gaps += log(gap);
    watch->rounds++;
    if (iterations - watch->start < watch->period) {
        return;
    }
    const double log_gap = watch->log_gaps / (double)watch->rounds;
    const double change = fabs((double)(free_count - watch->free_count));
    const bool progress = log_gap < watch->best_log_gap - log(GAP_PROGRESS) ||
                          change > FREE_PROGRESS * (double)watch->free_count;
    *watch = (stall_watch){.period = watch->period,
                           .start = iterations,
                           .free_count = free_count,
                           .best_log_gap = fmin(log_gap, watch->best_log_gap),
                           .idle = progress ? 0 : watch->idle + 1};
}

bool stall_found(const stall_watch *watch) {
    return watch->idle >= PERIODS_TO_STALL;
}

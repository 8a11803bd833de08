/* Tells an SMO solve that has stalled from one that is merely slow. The iterations are cut into
 * periods, and the solve has stalled once several periods in a row make no progress. */
#ifndef MERCER_SOLVER_SMO_STALL_H
#define MERCER_SOLVER_SMO_STALL_H

#include <stdbool.h>
#include <stdint.h>

typedef struct stall_watch {
    int64_t period;            /* its length, in iterations */
    int64_t start, free_count; /* the iterations and the free variables when this one began */
    int64_t rounds;
    double log_gaps;     /* their sum over the rounds */
    double best_log_gap; /* the least mean of an earlier period */
    int idle;            /* how many periods in a row have made no progress */
} stall_watch;

/* `budget` is the most iterations that a solve of this size is allowed by default. */
stall_watch stall_watch_start(int64_t budget, int64_t iterations, int64_t free_count);

/* Takes note of a round, which ended with a positive `gap`. */
void stall_watch_round(stall_watch *watch, int64_t iterations, int64_t free_count, double gap);

bool stall_found(const stall_watch *watch);

#endif

/* This process's place among several that run one command. Rank 0 alone prints and writes. */
#ifndef MERCER_CLI_PROCESS_H
#define MERCER_CLI_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct process_place {
    int rank, rank_count;
    int neighbours;   /* the ranks on this machine, with this one */
    int most_threads; /* 0, or a limit on the default number of threads */
    bool (*all_reduce)(void *user, double *values, int64_t count);
    void (*leave)(int status); /* NULL, or called before an early exit; a failure ends every rank */
} process_place;

/* One process alone, unless the program's start-up says otherwise. */
extern process_place process;

#endif

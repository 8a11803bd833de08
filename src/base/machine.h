/* What the machine, the container around this process and its environment allow. */
#ifndef MERCER_BASE_MACHINE_H
#define MERCER_BASE_MACHINE_H

#include <sched.h>
#include <stdint.h>

/* Room for as many processors as Linux supports. */
typedef struct processor_set {
    cpu_set_t sets[8192 / CPU_SETSIZE];
} processor_set;

/* The calling thread's affinity, as it would be had no OpenMP runtime bound the thread. */
processor_set machine_allowed_processors(void);

/* The default number of threads: OMP_NUM_THREADS, or else the allowed processors, within
 * OMP_THREAD_LIMIT and the control groups' quota. */
int machine_threads(void);

int64_t machine_memory(void);

#endif

#include "base/machine.h"

#include "base/context.h"
#include "base/control_groups.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Read once, since another thread may later be changing the environment. */
static struct {
    double threads, thread_limit; /* infinite where they are not set */
    group_limits groups;
    processor_set places; /* empty unless the environment has OpenMP bind its threads */
} host;

/* Of a list such as "4,2", the first number. */
static double read_count(const char *name) {
    const char *text = getenv(name);
    const long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 ? (double)count : INFINITY;
}

static processor_set own_affinity(void) {
    processor_set own = {0};
    (void)sched_getaffinity(0, sizeof own, own.sets);
    return own;
}

static void add_places(void *runtime, processor_set *places) {
    int (*place_count)(void) = NULL;
    int (*place_size)(int) = NULL;
    void (*list_place)(int, int *) = NULL;
    *(void **)&place_count = dlsym(runtime, "omp_get_num_places");
    *(void **)&place_size = dlsym(runtime, "omp_get_place_num_procs");
    *(void **)&list_place = dlsym(runtime, "omp_get_place_proc_ids");
    static int processors[sizeof *places * CHAR_BIT];
    for (int place = 0; place_count && place_size && list_place && place < place_count(); place++) {
        list_place(place, processors);
        for (int i = 0; i < place_size(place); i++) {
            CPU_SET_S(processors[i], sizeof *places, places->sets);
        }
    }
}

typedef struct runtime_search {
    int skip;
    char path[PATH_MAX];
} runtime_search;

/* Stops at a library named like libgomp, libomp or libiomp5, after skipping some. */
static int find_runtime(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    runtime_search *search = argument;
    if (!strstr(basename(library->dlpi_name), "omp") || search->skip-- > 0) {
        return 0;
    }
    (void)snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
    return 1;
}

/* When told to bind threads, an OpenMP runtime pins the program's first thread to one processor as
 * it loads, and later threads inherit that. Only the runtime then knows what was allowed before. */
static processor_set find_places(void) {
    const processor_set own = own_affinity();
    processor_set places = own;
    runtime_search search = {0};
    for (int found = 0; dl_iterate_phdr(find_runtime, &search); search.skip = ++found) {
        void *runtime = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (runtime) {
            add_places(runtime, &places);
            (void)dlclose(runtime);
        }
    }
    (void)sched_setaffinity(0, sizeof own, own.sets); /* LLVM's binds a thread that asks */
    return places;
}

static void read_host(void) {
    host.threads = read_count("OMP_NUM_THREADS");
    host.thread_limit = read_count("OMP_THREAD_LIMIT");
    host.groups = control_group_limits("/proc/self/cgroup", "/sys/fs/cgroup");
    if (getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") ||
        getenv("KMP_AFFINITY")) {
        host.places = find_places();
    }
}

static void know_host(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, read_host);
}

processor_set machine_allowed_processors(void) {
    know_host();
    processor_set allowed = own_affinity();
    CPU_OR_S(sizeof allowed, allowed.sets, allowed.sets, host.places.sets);
    return allowed;
}

int machine_threads(void) {
    const processor_set allowed = machine_allowed_processors();
    const double wanted =
        isfinite(host.threads) ? host.threads : CPU_COUNT_S(sizeof allowed, allowed.sets);
    const double limit = fmin(fmin(host.thread_limit, ceil(host.groups.processors)), MOST_THREADS);
    return (int)fmax(1, fmin(wanted, limit));
}

int64_t machine_memory(void) {
    know_host();
    double bytes =
        fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), host.groups.bytes);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0) {
        bytes = fmin(bytes, (double)limit.rlim_cur);
    }
    return (int64_t)bytes;
}

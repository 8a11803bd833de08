/* Makes the private copy of OpenBLAS safe to call from several threads. Its only shared state is a
 * table of buffers, which a build without threads does not lock, so the linker sends the two calls
 * that use the table here ({wrap}). */
#include "linalg/blas.h"

void *__real_blas_memory_alloc(int position);
void __real_blas_memory_free(void *buffer);
void *__wrap_blas_memory_alloc(int position);
void __wrap_blas_memory_free(void *buffer);

/* Every build's table has this many places. Past its end, OpenBLAS prints a warning. */
enum { MOST_BUFFERS = 50 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t returned = PTHREAD_COND_INITIALIZER;
static int mapped, in_use;

static void take_lock(void) {
    (void)pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    (void)pthread_mutex_unlock(&lock);
}

/* The threads that had buffers are gone, and will not return them. */
static void restart_in_child(void) {
    mapped -= in_use;
    in_use = 0;
    (void)pthread_cond_init(&returned, NULL);
    release_lock();
}

static void watch_forks(void) {
    (void)pthread_atfork(take_lock, release_lock, restart_in_child);
}

void *__wrap_blas_memory_alloc(int position) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    take_lock();
    while (in_use > 0 && in_use == mapped && (mapped == MOST_BUFFERS || !blas_buffer_fits())) {
        (void)pthread_cond_wait(&returned, &lock);
    }
    in_use++;
    mapped = MAX(mapped, in_use);
    void *buffer = __real_blas_memory_alloc(position);
    release_lock();
    return buffer;
}

void __wrap_blas_memory_free(void *buffer) {
    take_lock();
    __real_blas_memory_free(buffer);
    in_use--;
    (void)pthread_cond_signal(&returned);
    release_lock();
}

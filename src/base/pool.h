/* Memory. Each allocation joins a pool, and a pool is freed whole. An object owns one pool, and a
 * job another for its temporaries, so a half-built object needs no special cleanup. */
#ifndef MERCER_BASE_POOL_H
#define MERCER_BASE_POOL_H

#include "base/context.h"

/* Starts empty: `pool scratch = {0};`. */
typedef struct pool {
    struct block *newest;
} pool;

/* Points `pointer` at `count` new elements, or returns from the calling function with the error. */
#define ALLOCATE(context, owner, pointer, count)                                                   \
    REQUIRE_MEMORY((pointer) = pool_zeros((context), (owner), (count), sizeof *(pointer)))
#define ALLOCATE_RAW(context, owner, pointer, count)                                               \
    REQUIRE_MEMORY((pointer) = pool_raw((context), (owner), (count), sizeof *(pointer)))

#define REQUIRE_MEMORY(allocation)                                                                 \
    do {                                                                                           \
        if ((allocation) == NULL) {                                                                \
            return MERCER_ERROR_MEMORY;                                                            \
        }                                                                                          \
    } while (0)

/* Both align to 64 bytes. They return NULL, with a message in the context, if the count is
 * negative, the size exceeds the budget or the allocator fails. A count of 0 is fine. */
void *pool_raw(mercer_context *context, pool *owner, int64_t count, size_t size);
void *pool_zeros(mercer_context *context, pool *owner, int64_t count, size_t size);
void *pool_copy(mercer_context *context, pool *owner, const void *source, int64_t count,
                size_t size);
char *pool_text(mercer_context *context, pool *owner, const char *text);
char *pool_format(mercer_context *context, pool *owner, const char *format, ...) PRINTF_LIKE(3, 4);

/* Frees everything. The pool may itself lie in one of its blocks. */
void pool_release(pool *owner);

int64_t pool_bytes(const pool *owner);

/* Moves everything from one pool to another. */
void pool_adopt(pool *owner, pool *donor);

/* The same for the one allocation that starts at `memory`. False if the donor does not hold it. */
bool pool_adopt_one(pool *owner, pool *donor, const void *memory);

/* Like pool_release, but the context keeps some blocks for later requests of a like size. So a
 * repeated job, such as predicting one row, stops allocating after its first run. */
void pool_recycle(mercer_context *context, pool *owner);
void pool_release_spares(mercer_context *context);

typedef struct recycled_pool {
    mercer_context *context;
    pool memory;
} recycled_pool;

static inline void recycled_pool_end(recycled_pool *ending) {
    pool_recycle(ending->context, &ending->memory);
}

/* Each declares `name`, a pointer to an empty pool that is released, or recycled, when its scope
 * ends. */
#define SCRATCH(name)                                                                              \
    pool name##_pool __attribute__((cleanup(pool_release))) = {0}, *const name = &name##_pool
#define RECYCLED_SCRATCH(context, name)                                                            \
    recycled_pool name##_pool __attribute__((cleanup(recycled_pool_end))) = {(context), {0}};      \
    pool *const name = &name##_pool.memory

/* a * b for counts, or INT64_MAX where that overflows, which no allocation accepts. */
int64_t checked_product(int64_t a, int64_t b);

/* Refuses a job whose estimate exceeds the budget: "<job> needs about 2.2 GB, ...; <advice>, or
 * raise the budget". */
mercer_status memory_admit(mercer_context *context, double bytes, const char *job,
                           const char *advice);

#endif

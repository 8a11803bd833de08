#include "base/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#ifdef MERCER_SANITIZE
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

/* A cache line, and the widest vector. */
enum { ALIGNMENT = 64 };

/* Fresh pages are costly, so a large request takes a spare up to twice its size. */
static const size_t SMALLEST_LOOSE_FIT = 32 << 10;
/* Bounds what a context holds in spares, as does an eighth of the budget. */
static const size_t MOST_SPARE_BYTES = (size_t)96 << 20;

/* Stands just before the memory that is handed out. */
typedef struct block {
    struct block *older;
    size_t bytes;
    void *start;
    void *user;
    void (*release)(void *user, void *memory);
} block;

typedef struct size_text {
    char text[32];
} size_text;

static size_text describe_size(double bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
    int unit = 0;
    for (; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++) {
        bytes /= 1024;
    }
    size_text result;
    (void)snprintf(result.text, sizeof result.text, "%.3g %s", bytes, units[unit]);
    return result;
}

mercer_status memory_admit(mercer_context *context, double bytes, const char *job,
                           const char *advice) {
    const double left = (double)context->options.memory;
    const double budget = (double)context->root->budget;
    if (bytes <= left) {
        return MERCER_OK;
    }
    return FAIL(context, MERCER_ERROR_MEMORY,
                "%s needs about %s, but the memory budget is %s, with %s left for it; %s, or raise "
                "the budget ({memory})",
                job, describe_size(bytes).text, describe_size(budget).text,
                describe_size(left).text, context_spell(context, advice).text);
}

int64_t pool_bytes(const pool *owner) {
    size_t bytes = 0;
    for (const block *at = owner->newest; at; at = at->older) {
        bytes += at->bytes;
    }
    return (int64_t)bytes;
}

int64_t checked_product(int64_t a, int64_t b) {
    int64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

/* Lets the address sanitiser see past the pool: only a block's first `bytes` may be touched. */
static void expose(block *made, size_t bytes) {
    const char *end = (char *)made->start + sizeof(block) + ALIGNMENT + made->bytes;
    ASAN_POISON_MEMORY_REGION(made + 1, (size_t)(end - (char *)(made + 1)));
    ASAN_UNPOISON_MEMORY_REGION(made + 1, bytes);
}

static block *remove_spare(mercer_context *context, int place) {
    block *spare = context->spare[place];
    context->spare_bytes -= spare->bytes;
    context->spare_count--;
    for (int i = place; i < context->spare_count; i++) {
        context->spare[i] = context->spare[i + 1];
    }
    return spare;
}

static block *take_spare(mercer_context *context, size_t bytes) {
    size_t limit = bytes < SMALLEST_LOOSE_FIT ? bytes : 2 * bytes;
    int best = -1;
    for (int i = context->spare_count - 1; i >= 0 && limit + 1 > bytes; i--) {
        const size_t size = context->spare[i]->bytes;
        if (size >= bytes && size <= limit) {
            best = i;
            limit = size - 1;
        }
    }
    return best < 0 ? NULL : remove_spare(context, best);
}

static block *new_block(mercer_context *context, size_t bytes) {
    const mercer_context_options *options = &context->options;
    char *start = options->allocate(options->user, sizeof(block) + ALIGNMENT + bytes);
    if (!start) {
        context_set_error(context, "out of memory: could not allocate %s",
                          describe_size((double)bytes).text);
        return NULL;
    }
    const size_t padding = ALIGNMENT - ((uintptr_t)start + sizeof(block)) % ALIGNMENT;
    block *made = (block *)(start + padding);
    *made = (block){NULL, bytes, start, options->user, options->release};
    return made;
}

void *pool_raw(mercer_context *context, pool *owner, int64_t count, size_t size) {
    const double wanted = (double)(uint64_t)count * (double)size;
    if (memory_admit(context, wanted, "one array of this job", "use less data") != MERCER_OK) {
        return NULL;
    }
    const size_t bytes = (size_t)count * size;
    block *found = take_spare(context, bytes);
    found = found ? found : new_block(context, bytes);
    if (!found) {
        return NULL;
    }
    expose(found, bytes);
    found->older = owner->newest;
    owner->newest = found;
    return found + 1;
}

void *pool_zeros(mercer_context *context, pool *owner, int64_t count, size_t size) {
    void *memory = pool_raw(context, owner, count, size);
    return memory ? memset(memory, 0, (size_t)count * size) : NULL;
}

void *pool_copy(mercer_context *context, pool *owner, const void *source, int64_t count,
                size_t size) {
    void *memory = pool_raw(context, owner, count, size);
    return memory && count ? memcpy(memory, source, (size_t)count * size) : memory;
}

char *pool_text(mercer_context *context, pool *owner, const char *text) {
    return pool_copy(context, owner, text, (int64_t)strlen(text) + 1, 1);
}

char *pool_format(mercer_context *context, pool *owner, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = pool_raw(context, owner, (int64_t)length + 1, 1);
    if (text) {
        va_start(arguments, format);
        (void)vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

static void release_block(block *old) {
    old->release(old->user, old->start);
}

void pool_release(pool *owner) {
    block *next = owner->newest;
    owner->newest = NULL;
    while (next) {
        block *old = next;
        next = old->older;
        release_block(old);
    }
}

void pool_adopt(pool *owner, pool *donor) {
    block **end = &donor->newest;
    while (*end) {
        end = &(*end)->older;
    }
    *end = owner->newest;
    owner->newest = donor->newest;
    donor->newest = NULL;
}

bool pool_adopt_one(pool *owner, pool *donor, const void *memory) {
    block **link = &donor->newest;
    while (*link && *link + 1 != memory) {
        link = &(*link)->older;
    }
    block *found = *link;
    if (found) {
        *link = found->older;
        found->older = owner->newest;
        owner->newest = found;
    }
    return found;
}

/* The oldest spares make way. */
void pool_recycle(mercer_context *context, pool *owner) {
    const size_t room =
        MIN(MOST_SPARE_BYTES, (size_t)context->options.memory / 8 / context->root->options.threads);
    block *next = owner->newest;
    owner->newest = NULL;
    while (next) {
        block *old = next;
        next = old->older;
        if (old->bytes > room) {
            release_block(old);
            continue;
        }
        while (context->spare_count == SPARE_BLOCKS || context->spare_bytes + old->bytes > room) {
            release_block(remove_spare(context, 0));
        }
        expose(old, 0);
        context->spare[context->spare_count++] = old;
        context->spare_bytes += old->bytes;
    }
}

void pool_release_spares(mercer_context *context) {
    while (context->spare_count > 0) {
        release_block(remove_spare(context, context->spare_count - 1));
    }
}

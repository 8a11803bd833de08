#include "base/context.h"

#include "base/machine.h"
#include "base/pool.h"
#include "base/ranks.h"
#include "base/sized.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

static const double POLL_SECONDS = 0.05;

const char *mercer_version(void) {
    return MERCER_VERSION;
}

void mercer_context_options_init(mercer_context_options *options, size_t size) {
    memset(options, 0, size);
    options->size = size;
}

static void *default_allocate(void *user, size_t bytes) {
    (void)user;
    /* Huge pages spare a large array most of its page faults. */
    enum { HUGE_PAGE = 2 << 20 };
    if (bytes < HUGE_PAGE) {
        return malloc(bytes);
    }
    void *memory = NULL;
    if (posix_memalign(&memory, HUGE_PAGE, bytes) != 0) {
        return NULL;
    }
    (void)madvise(memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

static void default_release(void *user, void *memory) {
    (void)user;
    free(memory);
}

mercer_status mercer_context_create(const mercer_context_options *options,
                                    mercer_context **context) {
    *context = NULL;
    mercer_context_options chosen = {.size = sizeof chosen};
    TRY(read_sized(NULL, "mercer_context_options", &chosen, options));
    if (chosen.threads < 0 || chosen.memory < 0 || !chosen.allocate != !chosen.release) {
        return MERCER_ERROR_OPTION;
    }
    chosen.rank_count += chosen.rank_count == 0;
    if (chosen.rank < 0 || chosen.rank >= chosen.rank_count ||
        (chosen.rank_count > 1 && !chosen.all_reduce)) {
        return MERCER_ERROR_OPTION;
    }
    if (!chosen.allocate) {
        chosen.allocate = default_allocate;
        chosen.release = default_release;
    }
    chosen.threads = chosen.threads ? MIN(chosen.threads, MOST_THREADS) : machine_threads();
    chosen.memory = chosen.memory ? chosen.memory : machine_memory() / 5 * 4;

    mercer_context *made = chosen.allocate(chosen.user, sizeof *made);
    REQUIRE_MEMORY(made);
    *made = (mercer_context){.options = chosen, .root = made, .budget = chosen.memory};
    context_begin(made);
    *context = made;
    return MERCER_OK;
}

void mercer_context_destroy(mercer_context *context) {
    if (context) {
        pool_release_spares(context);
        context->options.release(context->options.user, context);
    }
}

const char *mercer_context_error(const mercer_context *context) {
    return context->error;
}

int mercer_context_threads(const mercer_context *context) {
    return context->options.threads;
}

int64_t mercer_context_memory(const mercer_context *context) {
    return context->budget;
}

void mercer_context_set_memory_used(mercer_context *context, int64_t bytes) {
    context->options.memory = MAX(context->budget - MAX(bytes, 0), 1);
}

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void context_begin(mercer_context *context) {
    context->error[0] = '\0';
    context->caller = pthread_self();
    atomic_store_explicit(&context->cancelled, false, memory_order_relaxed);
    context->deadline = INFINITY;
    atomic_store_explicit(&context->overrun_step, NULL, memory_order_relaxed);
    atomic_store_explicit(&context->overrun_seconds, 0, memory_order_relaxed);
    context->stage = "working";
    context->fraction = 0;
}

/* In a format, a percent sign of the caller's is doubled. */
static message_text spell(const mercer_context *context, const char *words, bool is_format) {
    const mercer_context_options *options = &context->root->options;
    message_text result = {""};
    for (char *to = result.text; *words && to + 2 < result.text + MESSAGE_SIZE;) {
        char option[32] = "";
        char value[32] = "";
        char spelled[128] = "";
        if (*words != '{' || sscanf(words, "{%31[A-Za-z_]=%31[^}]", option, value) < 1) {
            *to++ = *words++;
            continue;
        }
        words += strcspn(words, "}") + 1;
        (void)snprintf(spelled, sizeof spelled, "%s%s%s", option, *value ? "=" : "", value);
        if (options->spell_option) {
            options->spell_option(options->user, option, *value ? value : NULL, spelled,
                                  sizeof spelled);
        }
        for (const char *at = spelled; *at && to + 2 < result.text + MESSAGE_SIZE; at++) {
            to = mempcpy(to, (char[]){*at, *at}, is_format && *at == '%' ? 2 : 1);
        }
    }
    return result;
}

message_text context_spell(const mercer_context *context, const char *words) {
    return spell(context, words, false);
}

/* Declares `message`, from the calling function's `context`, `format` and further arguments. */
#define COMPOSE(message)                                                                           \
    char message[MESSAGE_SIZE];                                                                    \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    (void)vsnprintf((message), sizeof(message), spell(context, format, true).text, arguments);     \
    va_end(arguments)

void context_set_error(mercer_context *context, const char *format, ...) {
    COMPOSE(message); /* not in place, since an argument may be the previous message */
    memcpy(context->error, message, strlen(message) + 1);
}

void context_note(mercer_context *context, const char *format, ...) {
    if (context->options.log) {
        COMPOSE(message);
        context->options.log(context->options.user, MERCER_LOG_NOTE, message);
    }
}

void context_warn(mercer_context *context, mercer_warning code, const char *format, ...) {
    COMPOSE(message);
    if (context->options.warn) {
        context->options.warn(context->options.user, code, message);
    } else if (context->options.log) {
        context->options.log(context->options.user, MERCER_LOG_WARNING, message);
    }
}

mercer_status context_poll(mercer_context *context) {
    mercer_context *root = context->root;
    if (root->options.progress && pthread_equal(root->caller, pthread_self()) &&
        !atomic_load(&root->cancelled) && clock_seconds() - root->last_poll >= POLL_SECONDS) {
        const bool go_on = root->options.progress(root->options.user, root->stage, root->fraction);
        root->last_poll = clock_seconds();
        if (!go_on) {
            context_set_error(root, "cancelled");
            atomic_store(&root->cancelled, true);
        }
    }
    return atomic_load(&root->cancelled) ? MERCER_CANCELLED : MERCER_OK;
}

mercer_status context_stage(mercer_context *context, const char *stage) {
    if (context == context->root) {
        context->stage = stage;
        context->fraction = 0;
        context->last_poll = -INFINITY;
    }
    return context_poll(context);
}

mercer_status context_progress(mercer_context *context, double fraction) {
    if (context == context->root) {
        context->fraction = fmax(context->fraction, fmin(fraction, 1));
    }
    return context_poll(context);
}

bool context_expired(mercer_context *context) {
    const double deadline = context->root->deadline;
    return isfinite(deadline) && ranks_total(context, clock_seconds() > deadline) > 0;
}

double context_lateness(const mercer_context *context) {
    const double deadline = context->root->deadline;
    return isfinite(deadline) ? fmax(clock_seconds() - deadline, 0) : 0;
}

void context_record_overrun(mercer_context *context, const char *step, double seconds) {
    mercer_context *root = context->root;
    if (seconds > atomic_load(&root->overrun_seconds)) {
        atomic_store(&root->overrun_seconds, seconds);
        atomic_store(&root->overrun_step, step);
    }
}

mercer_status context_join(mercer_context *context, mercer_context *worker, mercer_status status) {
    pool_release_spares(worker);
    return status != MERCER_OK && worker->error[0] ? FAIL(context, status, "%s", worker->error)
                                                   : status;
}

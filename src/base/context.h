/* What every layer needs from the caller: errors, notes, threads and the signal to stop. */
#ifndef MERCER_BASE_CONTEXT_H
#define MERCER_BASE_CONTEXT_H

#include "mercer.h"

#include <pthread.h>
#include <stdatomic.h>

/* Returns from the calling function if `call` fails. Memory lives in pools, so nothing leaks. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const mercer_status tried = (call);                                                        \
        if (tried != MERCER_OK) {                                                                  \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

/* The same, for a call that cannot stop at the time limit. Should it run far past that, the warning
 * will name it as `step`. */
#define TRY_UNSTOPPABLE(context, step, call)                                                       \
    do {                                                                                           \
        const double late_before = context_lateness(context);                                      \
        TRY(call);                                                                                 \
        context_record_overrun((context), (step), context_lateness(context) - late_before);        \
    } while (0)

/* Records a message and has the value `status`: `return FAIL(context, status, format, ...)`. */
#define FAIL(context, status, ...) (context_set_error((context), __VA_ARGS__), (status))

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { MESSAGE_SIZE = 1024, SPARE_BLOCKS = 128, MOST_THREADS = 1024 };

struct mercer_context {
    mercer_context_options options; /* resolved; `memory` is what the job in hand may still take */
    /* The caller's context. A worker (base/tasks.h) has its own message and spare blocks, and finds
     * the fields below them here. */
    mercer_context *root;
    char error[MESSAGE_SIZE];
    struct block *spare[SPARE_BLOCKS]; /* see pool_recycle */
    int spare_count;
    size_t spare_bytes;
    bool together; /* whether every rank is doing this same work: see base/ranks.h */

    int64_t budget;
    atomic_int helpers; /* the threads at work for it, less one: see base/team.h */
    pthread_t caller;
    atomic_bool cancelled;
    double deadline;                    /* on clock_seconds() */
    _Atomic(const char *) overrun_step; /* NULL, or the step that ran longest past the deadline */
    _Atomic double overrun_seconds;
    double last_poll;
    const char *stage;
    double fraction;
    mercer_status fault; /* what all the ranks know to have gone wrong */
    char fault_message[MESSAGE_SIZE];
};

/* Starts a public call: clears the message, the cancellation and the deadline. */
void context_begin(mercer_context *context);

typedef struct message_text {
    char text[MESSAGE_SIZE];
} message_text;

/* The library's own words mention an option as {memory} or {scale=standard}, by its field in the
 * public structs. This puts them in the caller's spelling. The calls below do so to their format,
 * but never to its arguments, which may be the user's text. */
message_text context_spell(const mercer_context *context, const char *words);

void context_set_error(mercer_context *context, const char *format, ...) PRINTF_LIKE(2, 3);

/* A worker's notes and warnings are dropped, so whoever starts workers reports for them. */
void context_note(mercer_context *context, const char *format, ...) PRINTF_LIKE(2, 3);
void context_warn(mercer_context *context, mercer_warning code, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* A context for a part of the work, with its own message and spare blocks. It leaves the progress
 * to the caller. */
static inline mercer_context context_worker(const mercer_context *context) {
    return (mercer_context){
        .options = context->options, .root = context->root, .together = context->together};
}

/* A lone task runs in the caller's context, and this makes it as quiet there as a worker. Returns
 * the options to put back. */
static inline mercer_context_options context_mute(mercer_context *context) {
    const mercer_context_options heard = context->options;
    context->options.log = NULL;
    context->options.warn = NULL;
    return heard;
}

/* Ends the use of a worker on this thread. Returns `status`, and with a failure takes the
 * worker's message. */
mercer_status context_join(mercer_context *context, mercer_context *worker, mercer_status status);

/* Names the stage and tells the progress callback. Workers leave the stage as it is. */
mercer_status context_stage(mercer_context *context, const char *stage);

/* Records how far the stage is, from 0 to 1, then polls. A worker only polls. */
mercer_status context_progress(mercer_context *context, double fraction);

/* MERCER_CANCELLED once the caller has asked to stop. Cheap, and safe on any thread. */
mercer_status context_poll(mercer_context *context);

/* Whether the time limit has passed. Solvers then return what they have. Ranks that are together
 * must all ask, and get one answer. */
bool context_expired(mercer_context *context);

/* The seconds since the deadline by this rank's clock, or 0. */
double context_lateness(const mercer_context *context);

void context_record_overrun(mercer_context *context, const char *step, double seconds);

double clock_seconds(void);

#endif

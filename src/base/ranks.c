/* Everything here is built on a sum of doubles, in which whole numbers and zeros add exactly. */
#include "base/ranks.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { WORDS_AT_ONCE = 2048 };

static const char OUT_OF_STEP[] =
    "the ranks have fallen out of step; give them the same options, and processors of one kind or "
    "the same MERCER_ISA and OPENBLAS_CORETYPE";

static mercer_status set_fault(mercer_context *context, mercer_status status, const char *message) {
    mercer_context *root = context->root;
    root->fault = status;
    (void)snprintf(root->fault_message, sizeof root->fault_message, "%s", message);
    atomic_store(&root->cancelled, true);
    return MERCER_CANCELLED;
}

static mercer_status reduce(mercer_context *context, double *values, int64_t count) {
    return context->options.all_reduce(context->options.user, values, count)
               ? MERCER_OK
               : set_fault(context, MERCER_ERROR_FILE, "the ranks could not communicate");
}

/* The ranks speak in turn, until one has a failure to tell. It allocates nothing, since that may be
 * what failed. */
static mercer_status spread_failure(mercer_context *context, mercer_status own, bool everywhere) {
    double cells[1 + MESSAGE_SIZE] = {0};
    int rank = -1;
    while (cells[0] == MERCER_OK) {
        if (++rank == context->options.rank && own != MERCER_OK) {
            cells[0] = own;
            for (int i = 0; context->error[i]; i++) {
                cells[1 + i] = context->error[i];
            }
        }
        TRY(reduce(context, cells, COUNT_OF(cells)));
    }
    char message[MESSAGE_SIZE] = "";
    const int start = everywhere ? 0 : snprintf(message, sizeof message, "rank %d: ", rank);
    for (int i = start; i + 1 < MESSAGE_SIZE; i++) {
        message[i] = (char)cells[1 + i - start];
    }
    return set_fault(context, (mercer_status)cells[0], message);
}

/* A reduction of fixed size comes before every other, so that ranks which have parted ways meet
 * here instead of waiting for each other. Their hashes agree if each 16-bit half has no variance,
 * which every rank judges from the same sums. */
static mercer_status meet(mercer_context *context, mercer_status own, uint64_t hash,
                          const char *problem) {
    if (context->root->fault != MERCER_OK) {
        return MERCER_CANCELLED;
    }
    const double count = context->options.rank_count;
    const double high = (double)(hash >> 48);
    const double low = (double)(hash >> 32 & 0xFFFF);
    double sums[] = {own != MERCER_OK, high, high * high, low, low * low};
    TRY(reduce(context, sums, COUNT_OF(sums)));
    if (sums[0] > 0) {
        return spread_failure(context, own, sums[0] == count);
    }
    for (int i = 1; i < COUNT_OF(sums); i += 2) {
        const double mean = floor(sums[i] / count);
        if (sums[i] != count * mean || sums[i + 1] != count * mean * mean) {
            return set_fault(context, MERCER_ERROR_INPUT, context_spell(context, problem).text);
        }
    }
    return MERCER_OK;
}

uint64_t ranks_hash(uint64_t hash, const void *bytes, int64_t size) {
    for (int64_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, (size_t)MIN(8, size - at));
        hash = ((hash ^ hash >> 32) + word + 1) * UINT64_C(0x9E3779B97F4A7C15);
    }
    return hash;
}

mercer_status ranks_check(mercer_context *context, const void *bytes, int64_t size,
                          const char *problem) {
    return ranks_count(context) == 1
               ? MERCER_OK
               : meet(context, MERCER_OK, ranks_hash(1, bytes, size), problem);
}

mercer_status ranks_check_values(mercer_context *context, const double *values, int64_t count) {
    return ranks_check(context, values, count * (int64_t)sizeof *values, OUT_OF_STEP);
}

mercer_status ranks_sum(mercer_context *context, double *values, int64_t count) {
    if (ranks_count(context) == 1) {
        return MERCER_OK;
    }
    TRY(meet(context, MERCER_OK, ranks_hash(2, &count, sizeof count), OUT_OF_STEP));
    return reduce(context, values, count);
}

double ranks_total(mercer_context *context, double value) {
    double total = value;
    return ranks_sum(context, &total, 1) == MERCER_OK ? total : value;
}

/* In pieces, with a place for each value of each rank, so that it needs no memory. */
mercer_status ranks_max(mercer_context *context, double *values, int64_t count) {
    const int64_t ranks = ranks_count(context);
    for (int64_t first = 0; ranks > 1 && first < ranks * count; first += WORDS_AT_ONCE) {
        const int64_t length = MIN(WORDS_AT_ONCE, ranks * count - first);
        double cells[WORDS_AT_ONCE];
        for (int64_t at = first; at < first + length; at++) {
            cells[at - first] = at % ranks == ranks_own(context) ? values[at / ranks] : 0;
        }
        TRY(ranks_sum(context, cells, length));
        for (int64_t at = first; at < first + length; at++) {
            values[at / ranks] = MAX(values[at / ranks], cells[at - first]);
        }
    }
    return MERCER_OK;
}

double ranks_mean(mercer_context *context, double value, double weight) {
    double origin = weight > 0 ? value : -INFINITY;
    if (ranks_count(context) == 1) {
        return weight > 0 ? value : 0;
    }
    (void)ranks_max(context, &origin, 1); /* the sum reports any fault */
    double sums[] = {weight > 0 ? weight * (value - origin) : 0, weight};
    return ranks_sum(context, sums, 2) == MERCER_OK && sums[1] > 0 ? origin + sums[0] / sums[1] : 0;
}

mercer_status ranks_broadcast(mercer_context *context, int from, void *bytes, int64_t size) {
    enum { WORD = sizeof(uint32_t), STEP = WORDS_AT_ONCE * WORD };
    for (int64_t first = 0; ranks_count(context) > 1 && first < size; first += STEP) {
        const int64_t length = MIN(STEP, size - first);
        const int64_t count = (length + WORD - 1) / WORD;
        uint32_t words[WORDS_AT_ONCE] = {0};
        double cells[WORDS_AT_ONCE];
        if (from == ranks_own(context)) {
            memcpy(words, (char *)bytes + first, (size_t)length);
        }
        for (int64_t i = 0; i < count; i++) {
            cells[i] = words[i];
        }
        TRY(ranks_sum(context, cells, count));
        for (int64_t i = 0; i < count; i++) {
            words[i] = (uint32_t)cells[i];
        }
        memcpy((char *)bytes + first, words, (size_t)length);
    }
    return MERCER_OK;
}

mercer_status ranks_offset(mercer_context *context, int64_t count, int64_t *offset) {
    *offset = 0;
    for (int rank = 0; rank + 1 < ranks_count(context); rank++) {
        int64_t theirs = count;
        TRY(ranks_broadcast(context, rank, &theirs, sizeof theirs));
        *offset += rank < ranks_own(context) ? theirs : 0;
    }
    return MERCER_OK;
}

void *ranks_gather(mercer_context *context, pool *owner, const void *own, int64_t *count,
                   size_t size) {
    const int64_t own_bytes = *count * (int64_t)size;
    *count = (int64_t)ranks_total(context, (double)*count);
    char *all = pool_raw(context, owner, *count, size);
    int64_t at = 0;
    for (int rank = 0; all && rank < ranks_count(context); rank++) {
        int64_t bytes = own_bytes;
        if (ranks_broadcast(context, rank, &bytes, sizeof bytes) != MERCER_OK) {
            return NULL;
        }
        if (rank == ranks_own(context) && bytes > 0) {
            memcpy(all + at, own, (size_t)bytes);
        }
        if (ranks_broadcast(context, rank, all + at, bytes) != MERCER_OK) {
            return NULL;
        }
        at += bytes;
    }
    return all;
}

mercer_status ranks_begin(mercer_context *context) {
    mercer_context_options *options = &context->options;
    context->together = options->rank_count > 1;
    context->fault = MERCER_OK;
    double negated[] = {-options->threads, -(double)options->memory};
    TRY(ranks_max(context, negated, COUNT_OF(negated)));
    options->threads = (int)-negated[0];
    options->memory =
        -negated[1] < (double)options->memory ? (int64_t)-negated[1] : options->memory;
    return ranks_check(context, &options->seed, sizeof options->seed,
                       "the ranks have different seeds; give them the same one ({seed})");
}

mercer_status ranks_end(mercer_context *context, mercer_status status) {
    if (context->together && meet(context, status, 0, OUT_OF_STEP) != MERCER_OK) {
        status = FAIL(context, context->fault, "%s", context->fault_message);
    }
    context->together = false;
    return status;
}

#include "base/sized.h"

#include <string.h>

/* No struct will grow so large, so such a size was never set. */
enum { LARGEST_STRUCT = 4096 };

void copy_sized(void *to, const void *from) {
    const size_t shared = MIN(*(size_t *)to, *(const size_t *)from);
    if (shared > sizeof(size_t)) {
        memcpy((size_t *)to + 1, (const size_t *)from + 1, shared - sizeof(size_t));
    }
}

mercer_status read_sized(mercer_context *context, const char *name, void *to, const void *from) {
    if (!from) {
        return MERCER_OK;
    }
    const size_t size = *(const size_t *)from;
    if (size < sizeof size || size > LARGEST_STRUCT) {
        return context ? FAIL(context, MERCER_ERROR_OPTION,
                              "a %s has the size %zu; prepare an options struct with its _init "
                              "call, and set any other's size to its sizeof",
                              name, size)
                       : MERCER_ERROR_OPTION;
    }
    for (size_t at = *(size_t *)to; at < size; at++) {
        if (((const char *)from)[at] != 0) {
            return context ? FAIL(context, MERCER_ERROR_OPTION,
                                  "a %s sets a field at byte %zu, which mercer " MERCER_VERSION
                                  " does not have; use a newer library, or leave the field unset",
                                  name, at)
                           : MERCER_ERROR_OPTION;
        }
    }
    copy_sized(to, from);
    return MERCER_OK;
}

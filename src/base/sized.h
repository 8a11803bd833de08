/* Public structs that start with their size, so that they can grow from release to release. */
#ifndef MERCER_BASE_SIZED_H
#define MERCER_BASE_SIZED_H

#include "base/context.h"

/* Copies between two versions of a struct: as much as both hold, leaving the size of `to` as it
 * is. */
void copy_sized(void *to, const void *from);

/* Copies a caller's struct over the library's version of it, which holds the defaults. NULL leaves
 * those. It is an error if the size was never set, or if a field is set that this version lacks.
 * `name` is the struct's, for the message. `context` may be NULL, for no message. */
mercer_status read_sized(mercer_context *context, const char *name, void *to, const void *from);

#endif

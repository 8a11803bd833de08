/* The classes of a target: numbers sorted by value, or text by bytes. */
#ifndef MERCER_DATA_CLASSES_H
#define MERCER_DATA_CLASSES_H

#include "data/data.h"

/* One against one, this many make fifty million functions. */
enum { MOST_CLASSES = 10000 };

typedef struct class_set {
    int64_t count;
    const char *const *names;
    const long double *values; /* NULL unless every name is a number */
} class_set;

/* The classes of those rows, which all have a target. `rows` may be NULL, for the first `count`. */
mercer_status classes_find(mercer_context *context, pool *owner, const mercer_data *data,
                           const int64_t *rows, int64_t count, class_set *classes);

/* Fills in `values` from the names. */
mercer_status classes_parse(mercer_context *context, pool *owner, class_set *classes);

/* The index of a class, or -1. */
int64_t class_of_label(const class_set *classes, const char *label);
int64_t class_of_row(const class_set *classes, const mercer_data *data, int64_t row);

/* The index of the one of two classes that the user calls positive. It fails if there is none. */
mercer_status class_find_positive(mercer_context *context, const class_set *classes,
                                  const char *label, int64_t *index);

#endif

#include "data/classes.h"

#include "base/number.h"
#include "data/share.h"

#include <string.h>

/* Where a class stands, or would stand, in the order: by value if the set has values. */
static int64_t search(const class_set *classes, const char *name, long double value, bool *found) {
    int64_t low = 0;
    int64_t high = classes->count;
    *found = false;
    while (low < high && !*found) {
        const int64_t middle = (low + high) / 2;
        const int order =
            classes->values ? (value > classes->values[middle]) - (value < classes->values[middle])
                            : strcmp(name, classes->names[middle]);
        *found = order == 0;
        low = order < 0 ? low : middle + (order > 0);
        high = order < 0 ? middle : high;
    }
    return low;
}

static long double row_value(const mercer_data *data, int64_t row) {
    return data->exact ? data->exact[row] : data->targets ? data_target(data, row, 0) : 0;
}

/* A set being built. Its `values` are in use only if the set has them too. */
typedef struct builder {
    class_set *classes;
    const char **names;
    long double *values;
    bool merged;
} builder;

/* `label` is NULL where the value alone is known. */
static mercer_status add_class(mercer_context *context, pool *owner, builder *set,
                               const char *label, long double value) {
    bool found = false;
    const int64_t at = search(set->classes, label ? label : "", value, &found);
    if (found && label && !set->merged && strcmp(label, set->names[at]) != 0) {
        context_note(context, "the labels %s and %s are the same number, so they are one class",
                     set->names[at], label);
        set->merged = true;
    }
    if (found) {
        return MERCER_OK;
    }
    if (set->classes->count == MOST_CLASSES) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the target has more than the limit of %d classes; check which column is "
                    "the target, or regress ({task=regress})",
                    MOST_CLASSES);
    }
    const size_t later = (size_t)(set->classes->count++ - at);
    memmove((void *)(set->names + at + 1), (void *)(set->names + at), later * sizeof *set->names);
    memmove(set->values + at + 1, set->values + at, later * sizeof *set->values);
    const number_text spelling = number_format((double)value);
    REQUIRE_MEMORY(set->names[at] = pool_text(context, owner, label ? label : spelling.text));
    set->values[at] = value;
    return MERCER_OK;
}

/* Starts again from every rank's classes in turn, so that each keeps its first spelling. */
static mercer_status unite(mercer_context *context, pool *owner, builder *set) {
    SCRATCH(scratch);
    int64_t count = set->classes->count;
    int64_t bytes = 0;
    for (int64_t c = 0; c < count; c++) {
        bytes += (int64_t)strlen(set->names[c]) + 1;
    }
    char *names = NULL;
    ALLOCATE_RAW(context, scratch, names, bytes);
    for (int64_t c = 0, at = 0; c < count; c++) {
        at = stpcpy(names + at, set->names[c]) + 1 - names;
    }
    const long double *values = ranks_gather(context, scratch, set->values, &count, sizeof *values);
    REQUIRE_MEMORY(values);
    REQUIRE_MEMORY(names = ranks_gather(context, scratch, names, &bytes, 1));
    set->classes->count = 0;
    for (int64_t c = 0; c < count; c++, names += strlen(names) + 1) {
        TRY(add_class(context, owner, set, names, values[c]));
    }
    return MERCER_OK;
}

mercer_status classes_find(mercer_context *context, pool *owner, const mercer_data *data,
                           const int64_t *rows, int64_t count, class_set *classes) {
    SCRATCH(scratch);
    builder set = {.classes = classes};
    const bool numeric = data_is_numeric(context, data);
    const int64_t room = data_ranks(context, data) ? MOST_CLASSES : MIN(count, MOST_CLASSES);
    ALLOCATE_RAW(context, scratch, set.names, room);
    ALLOCATE_RAW(context, scratch, set.values, room);
    *classes = (class_set){0, set.names, numeric ? set.values : NULL};
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = rows ? rows[i] : i;
        TRY(add_class(context, owner, &set, data->labels ? data->labels[row] : NULL,
                      row_value(data, row)));
    }
    TRY(data_ranks(context, data) ? unite(context, owner, &set) : MERCER_OK);
    REQUIRE_MEMORY(classes->names = pool_copy(context, owner, (const void *)set.names,
                                              classes->count, sizeof *set.names));
    return classes_parse(context, owner, classes);
}

mercer_status classes_parse(mercer_context *context, pool *owner, class_set *classes) {
    long double *values = NULL;
    ALLOCATE(context, owner, values, classes->count);
    classes->values = values;
    for (int64_t c = 0; c < classes->count; c++) {
        if (!number_parse(classes->names[c], &values[c]) || (c > 0 && values[c] <= values[c - 1])) {
            classes->values = NULL;
        }
    }
    return MERCER_OK;
}

int64_t class_of_label(const class_set *classes, const char *label) {
    long double value = 0;
    if (classes->values && !number_parse(label, &value)) {
        return -1;
    }
    bool found = false;
    const int64_t at = search(classes, label, value, &found);
    return found ? at : -1;
}

int64_t class_of_row(const class_set *classes, const mercer_data *data, int64_t row) {
    if (!(data->labels || data->targets) || !data_has_target(data, row)) {
        return -1;
    }
    /* Most numeric labels are integers, which need no trip through text. */
    bool found = false;
    const int64_t at =
        classes->values && data->targets ? search(classes, "", row_value(data, row), &found) : 0;
    if (found) {
        return at;
    }
    return class_of_label(classes, data->labels ? data->labels[row]
                                                : number_format(data_target(data, row, 0)).text);
}

mercer_status class_find_positive(mercer_context *context, const class_set *classes,
                                  const char *label, int64_t *index) {
    *index = class_of_label(classes, label);
    return *index >= 0 ? MERCER_OK
                       : FAIL(context, MERCER_ERROR_INPUT,
                              "the positive class ({positive}) must be '%s' or '%s', not '%s'",
                              classes->names[0], classes->names[1], label);
}

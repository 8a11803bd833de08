#include "read/sentinel.h"

#include "read/cells.h"

#include <inttypes.h>
#include <math.h>

enum { FEWEST_REPEATS = 3, FEWEST_OTHER_VALUES = 6, SAMPLED_ROWS = 4096 };

/* The gap, over the range of the other values. Above 1, so that powers of two pass. */
static const double FAR = 1.5;

/* The lowest value of a column times `sign`, and the range of its others. */
typedef struct extreme {
    double sign, value;
    int64_t repeats;
    double next, farthest;
} extreme;

/* The targets are numbered on from the inputs. */
static double value_at(const dataset *table, int64_t row, int64_t column) {
    const int64_t inputs = table->schema.column_count;
    return column < inputs ? dataset_cell(table, row, column)
                           : dataset_target(table, row, column - inputs);
}

static void add_value(extreme *end, double value) {
    value *= end->sign;
    if (value < end->value) {
        end->next = end->value;
        end->value = value;
        end->repeats = 0;
    } else if (value > end->value && value < end->next) {
        end->next = value;
    }
    end->repeats += value == end->value;
    end->farthest = value > end->farthest ? value : end->farthest;
}

/* Among a few levels, any gap is ordinary. */
static bool has_many_values(const dataset *table, int64_t column, int64_t step) {
    double seen[FEWEST_OTHER_VALUES + 1];
    int count = 0;
    for (int64_t row = 0; row < table->rows && count < COUNT_OF(seen); row += step) {
        seen[count] = value_at(table, row, column);
        int first = 0;
        while (first < count && seen[first] != seen[count]) {
            first++;
        }
        count += first == count && !isnan(seen[count]);
    }
    return count == COUNT_OF(seen);
}

/* Looks at every `step`th row. The result has no repeats if there is no sentinel. */
static extreme find_sentinel(const dataset *table, int64_t column, int64_t step) {
    extreme ends[] = {{1, INFINITY, 0, INFINITY, -INFINITY},
                      {-1, INFINITY, 0, INFINITY, -INFINITY}};
    for (int64_t row = 0; row < table->rows; row += step) {
        const double value = value_at(table, row, column);
        add_value(&ends[0], value);
        add_value(&ends[1], value);
    }
    for (int i = 0; i < COUNT_OF(ends); i++) {
        const extreme end = ends[i];
        if (end.repeats >= FEWEST_REPEATS &&
            end.next - end.value > FAR * (end.farthest - end.next) &&
            has_many_values(table, column, step)) {
            return end;
        }
    }
    return (extreme){0};
}

void note_sentinel(const char *file, const dataset *table) {
    const schema *shape = &table->schema;
    const int64_t inputs = shape->column_count;
    for (int64_t j = 0; j < inputs + shape->target_count; j++) {
        if ((j < inputs && shape->columns[j].kind != MERCER_COLUMN_NUMBER) ||
            find_sentinel(table, j, 1 + table->rows / SAMPLED_ROWS).repeats == 0) {
            continue;
        }
        const extreme found = find_sentinel(table, j, 1);
        if (found.repeats > 0) {
            const char *number = text_format("%s", format_decimal(found.sign * found.value).text);
            note("%s: column '%s' holds %s in %" PRId64 " rows, far from its other values; if that "
                 "marks a missing cell, give --missing=%s",
                 file,
                 text_excerpt(j < inputs ? input_name(shape, j) : target_name(shape, j - inputs)),
                 number, found.repeats, number);
            return;
        }
    }
}

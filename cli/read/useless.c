#include "read/useless.h"

#include "common/memory.h"
#include "common/order.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_CATEGORIES = 10, MOST_CATEGORIES = 1000, LONG_COUNT = 30 };

static double value_at(column_values cells, int64_t row) {
    return cells.values[row * cells.stride];
}

static bool has_identifier_name(const char *name) {
    static const char *const names[] = {"id", "index", "idx", "row", "rownames", "unnamed: 0", "#"};
    const char *folded = fold_name(name);
    const char *last_word = strrchr(folded, ' ');
    const size_t length = strlen(name);
    const bool camel_case = length > 2 && name[length - 3] >= 'a' && name[length - 2] == 'I' &&
                            (name[length - 1] == 'd' || name[length - 1] == 'D');
    return text_find(folded, names, COUNT_OF(names)) >= 0 || text_equal(last_word, " id") ||
           camel_case || parse_position_name(name).column == 0;
}

/* Past 2^53, numbers that were spelt differently may have been rounded alike. */
static bool are_distinct_and_whole(column_values cells) {
    double *sorted = allocate(cells.count, sizeof *sorted);
    bool distinct = true;
    for (int64_t i = 0; distinct && i < cells.count; i++) {
        sorted[i] = value_at(cells, i);
        distinct = sorted[i] == floor(sorted[i]);
    }
    qsort(sorted, distinct ? (size_t)cells.count : 0, sizeof *sorted, by_value);
    for (int64_t i = 1; distinct && i < cells.count; i++) {
        distinct = sorted[i] != sorted[i - 1] || fabs(sorted[i]) >= 0x1p53;
    }
    release(sorted);
    return distinct;
}

/* Distinct whole numbers under a name such as id, or a long count of the rows.
 * Beside fewer than two other inputs, such a count is more likely the x of a curve. */
static bool is_row_number(const grid *table, const layout *plan, int64_t column,
                          column_values cells) {
    const double first = value_at(cells, 0);
    bool counts = cells.count >= LONG_COUNT && plan->input_count > 2 && (first == 0 || first == 1);
    for (int64_t i = 0; counts && i < cells.count; i++) {
        counts = value_at(cells, i) == first + (double)i;
    }
    return counts || (table->names && has_identifier_name(table->names[column]) &&
                      plan->input_count > 1 && are_distinct_and_whole(cells));
}

bool is_free_text(int64_t distinct, int64_t present) {
    return distinct > FEW_CATEGORIES && 2 * distinct > present;
}

/* Why a column would teach a model nothing, or NULL. */
static const char *reason_to_drop(const grid *table, const layout *plan, int64_t column,
                                  const mercer_column *description, column_values cells) {
    const int64_t distinct = description->category_count;
    int64_t present = 0; /* as far as that matters */
    for (int64_t i = 0; i < cells.count && present <= 2 * distinct; i++) {
        present += !isnan(value_at(cells, i));
    }
    if (present == 0) {
        return "is empty";
    }
    if (distinct > MOST_CATEGORIES || is_free_text(distinct, present)) {
        return text_format(
            "looks like an identifier or free text, with %" PRId64 " different values", distinct);
    }
    if (description->kind == MERCER_COLUMN_NUMBER && is_row_number(table, plan, column, cells)) {
        return "looks like an identifier";
    }
    return NULL;
}

bool leave_out(const grid *table, const layout *plan, int64_t column,
               const mercer_column *description, column_values cells) {
    const char *reason = reason_to_drop(table, plan, column, description, cells);
    if (reason) {
        note("%s: left out %s, which %s; --keep uses it", table->file,
             grid_column_label(table, column), reason);
    }
    return reason;
}

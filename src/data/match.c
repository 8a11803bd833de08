/* Lines up a data handle's columns and categories with those that an encoder learned. */
#include "data/encoder.h"

#include "base/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const mercer_column PLAIN_COLUMN = {.name = NULL};

static bool all_named(const mercer_column *columns, int64_t count) {
    for (int64_t j = 0; columns && j < count; j++) {
        if (!columns[j].name) {
            return false;
        }
    }
    return columns != NULL;
}

typedef struct named_column {
    const char *name;
    int64_t position;
} named_column;

static int by_name_then_position(const void *a, const void *b) {
    const named_column *left = a;
    const named_column *right = b;
    const int order = strcmp(left->name, right->name);
    return order ? order : (left->position > right->position) - (left->position < right->position);
}

/* The position of the first column that sorts at or after `wanted`, or -1 if its name differs. */
static int64_t search_columns(const named_column *sorted, int64_t count, named_column wanted) {
    int64_t low = 0;
    for (int64_t high = count; low < high;) {
        const int64_t middle = (low + high) / 2;
        const bool before = by_name_then_position(&sorted[middle], &wanted) < 0;
        low = before ? middle + 1 : low;
        high = before ? high : middle;
    }
    return low < count && strcmp(sorted[low].name, wanted.name) == 0 ? sorted[low].position : -1;
}

/* Sets the source of each learned column to the data's column of that name, or to -1. Where a name
 * is repeated, it is the first from the same position on. Columns in order need no sorting. */
static mercer_status find_columns(mercer_context *context, pool *owner, encoding *result) {
    const mercer_data *data = result->data;
    named_column *sorted = NULL;
    for (int64_t j = 0; j < result->learned->columns; j++) {
        const char *name = result->learned->described[j].name;
        if (j < data->columns && strcmp(data->described[j].name, name) == 0) {
            result->sources[j] = j;
            continue;
        }
        if (!sorted) {
            ALLOCATE_RAW(context, owner, sorted, data->columns);
            for (int64_t k = 0; k < data->columns; k++) {
                sorted[k] = (named_column){data->described[k].name, k};
            }
            qsort(sorted, (size_t)data->columns, sizeof *sorted, by_name_then_position);
        }
        const int64_t later = search_columns(sorted, data->columns, (named_column){name, j});
        result->sources[j] =
            later >= 0 ? later : search_columns(sorted, data->columns, (named_column){name, 0});
    }
    return MERCER_OK;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool has_text(const char *const *texts, int64_t count, const char *text) {
    bool found = false;
    for (int64_t i = 0; i < count && !found; i++) {
        found = strcmp(texts[i], text) == 0;
    }
    return found;
}

static bool has_number(const double *numbers, int64_t count, double value, bool single) {
    bool found = false;
    for (int64_t i = 0; i < count && !found; i++) {
        found = value == (single ? (float)numbers[i] : numbers[i]);
    }
    return found;
}

bool encoder_spells_missing(const encoder *learned, const mercer_data *data, const char *category) {
    return has_text(learned->missing, learned->missing_count, category) ||
           has_text(data->missing, data->missing_count, category);
}

bool encoder_number_is_missing(const encoder *learned, const mercer_data *data, double value) {
    return has_number(learned->missing_numbers, learned->missing_number_count, value,
                      data->single) ||
           has_number(data->missing_numbers, data->missing_number_count, value, data->single);
}

static mercer_status match_categories(mercer_context *context, pool *owner,
                                      const encoding *lined_up, const mercer_column *known,
                                      const mercer_column *given, int64_t **codes) {
    ALLOCATE_RAW(context, owner, *codes, given->category_count);
    for (int64_t c = 0; c < given->category_count; c++) {
        const char *const *found = bsearch(&given->categories[c], known->categories,
                                           (size_t)known->category_count, sizeof *found, by_text);
        (*codes)[c] = found ? found - known->categories : CATEGORY_UNSEEN;
        if (encoder_spells_missing(lined_up->learned, lined_up->data, given->categories[c])) {
            (*codes)[c] = CATEGORY_MISSING;
        }
    }
    return MERCER_OK;
}

static mercer_status match_column(mercer_context *context, pool *owner, encoding *result, int64_t j,
                                  bool by_name) {
    const mercer_data *data = result->data;
    const mercer_column *known =
        result->learned->described ? &result->learned->described[j] : &PLAIN_COLUMN;
    const int64_t source = by_name ? result->sources[j] : j;
    if (source < 0) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the data has no column '%s', which the model was trained with", known->name);
    }
    result->sources[j] = source;
    const mercer_column *given = data->described ? &data->described[source] : &PLAIN_COLUMN;
    const bool categorical = known->kind == MERCER_COLUMN_CATEGORY;
    if (categorical != (given->kind == MERCER_COLUMN_CATEGORY)) {
        return FAIL(context, MERCER_ERROR_INPUT, "column %s held %s in training, but holds %s here",
                    known->name ? known->name : number_format((double)j + 1).text,
                    categorical ? "categories" : "numbers", categorical ? "numbers" : "categories");
    }
    return categorical ? match_categories(context, owner, result, known, given, &result->codes[j])
                       : MERCER_OK;
}

mercer_status encoding_open(mercer_context *context, pool *owner, const encoder *learned,
                            const mercer_data *data, encoding *result) {
    *result = (encoding){.learned = learned, .data = data};
    if (data->offsets && learned->missing_number_count > 0) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the model takes %s for a missing cell, so it needs dense data, not sparse",
                    number_format(learned->missing_numbers[0]).text);
    }
    if (data->offsets && data->first_index >= 0) {
        result->index_step = data->first_index - learned->first_index;
    }
    const bool by_name = all_named(learned->described, learned->columns) &&
                         all_named(data->described, data->columns);
    if (!by_name && !data->offsets && data->columns != learned->columns) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the data has %lld input columns, but the model was trained with %lld",
                    (long long)data->columns, (long long)learned->columns);
    }
    if (learned->described || data->described) {
        ALLOCATE(context, owner, result->sources, learned->columns);
        ALLOCATE(context, owner, result->codes, learned->columns);
        TRY(by_name ? find_columns(context, owner, result) : MERCER_OK);
        for (int64_t j = 0; j < learned->columns; j++) {
            TRY(match_column(context, owner, result, j, by_name));
        }
    }
    return MERCER_OK;
}

int64_t encoding_feature(const encoding *lined_up, int64_t column) {
    const encoder *learned = lined_up->learned;
    column += lined_up->index_step;
    if (!learned->kept) {
        return column < learned->features ? column : -1;
    }
    int64_t low = 0;
    for (int64_t high = learned->features; low < high;) {
        const int64_t middle = (low + high) / 2;
        low = learned->kept[middle] < column ? middle + 1 : low;
        high = learned->kept[middle] < column ? high : middle;
    }
    return low < learned->features && learned->kept[low] == column ? low : -1;
}

static bool warn_of_indices(mercer_context *context, const encoding *lined_up) {
    const mercer_data *data = lined_up->data;
    const encoder *learned = lined_up->learned;
    for (int64_t row = 0; row < data->rows; row++) {
        const int64_t end = data_index(data, data->offsets, row + 1);
        for (int64_t at = data_index(data, data->offsets, row); at < end; at++) {
            const int64_t column = data_index(data, data->indices, at);
            const int64_t feature = encoding_feature(lined_up, column);
            if ((feature < 0 || (learned->seen && !learned->seen[feature])) &&
                data_value(data, at) != 0) {
                context_warn(
                    context, MERCER_WARNING_DATA,
                    "row %lld is the first with an index never seen in training (%lld); "
                    "such values count in distances, against zeros in the training rows, unless "
                    "a term has on, scale or matrix",
                    (long long)(data->rows_before + row) + 1,
                    (long long)column + lined_up->index_step + learned->first_index);
                return true;
            }
        }
    }
    return false;
}

typedef struct unseen_category {
    const char *column, *example;
    long long rows;
} unseen_category;

static mercer_status count_categories(mercer_context *context, pool *owner,
                                      const encoding *lined_up, int64_t j, unseen_category *tally) {
    const mercer_data *data = lined_up->data;
    const mercer_column *given = &data->described[lined_up->sources[j]];
    for (int64_t row = 0; row < data->rows; row++) {
        if (encoding_cell(lined_up, row, j) == CATEGORY_UNSEEN && tally->rows++ == 0) {
            const double code = data_cell(data, row, lined_up->sources[j]);
            tally->column = pool_text(
                context, owner, given->name ? given->name : number_format((double)j + 1).text);
            tally->example = pool_text(context, owner, given->categories[(int64_t)code]);
            REQUIRE_MEMORY(tally->column);
            REQUIRE_MEMORY(tally->example);
        }
    }
    return MERCER_OK;
}

mercer_status encoding_count_missing(mercer_context *context, pool *owner, const encoding *lined_up,
                                     missing_cells *missing) {
    const mercer_data *data = lined_up->data;
    const int64_t columns = lined_up->learned->columns;
    const bool may_miss = data->described || lined_up->learned->missing_number_count > 0;
    if (!may_miss || !lined_up->learned->described || !lined_up->codes) {
        return MERCER_OK;
    }
    if (!missing->counts) {
        ALLOCATE(context, owner, missing->counts, columns + 1);
    }
    for (int64_t row = 0; row < data->rows; row++) {
        for (int64_t j = 0; j < columns; j++) {
            missing->counts[j] += isnan(encoding_cell(lined_up, row, j)) != 0;
        }
    }
    missing->counts[columns] += (double)data->rows;
    return MERCER_OK;
}

void missing_warn(mercer_context *context, const encoder *learned, const missing_cells *missing) {
    double total = 0;
    for (int64_t j = 0; missing->counts && j < learned->columns; j++) {
        const char *name = learned->described[j].name;
        total += missing->counts[j];
        if (missing->counts[j] > 1 && missing->counts[j] == missing->counts[learned->columns]) {
            context_warn(context, MERCER_WARNING_DATA, "column %s is missing in every row",
                         name ? name : number_format((double)j + 1).text);
        }
    }
    if (total > 0) {
        context_note(context,
                     "filled in %.0f missing cell%s with the training mean or commonest category",
                     total, total == 1 ? "" : "s");
    }
}

mercer_status encoding_find_unseen(mercer_context *context, pool *owner, const encoding *lined_up,
                                   unseen_values *unseen) {
    if (!context->options.log) {
        return MERCER_OK;
    }
    if (lined_up->data->offsets && !unseen->met_index) {
        unseen->met_index = warn_of_indices(context, lined_up);
    }
    if (lined_up->codes && !unseen->by_column) {
        ALLOCATE(context, owner, unseen->by_column, lined_up->learned->columns);
    }
    for (int64_t j = 0; lined_up->codes && j < lined_up->learned->columns; j++) {
        if (lined_up->codes[j]) {
            TRY(count_categories(context, owner, lined_up, j, &unseen->by_column[j]));
        }
    }
    return encoding_count_missing(context, owner, lined_up, &unseen->missing);
}

void unseen_warn(mercer_context *context, const encoder *learned, const unseen_values *unseen) {
    missing_warn(context, learned, &unseen->missing);
    for (int64_t j = 0; unseen->by_column && j < learned->columns; j++) {
        const unseen_category *tally = &unseen->by_column[j];
        if (tally->rows > 0) {
            context_warn(context, MERCER_WARNING_DATA,
                         "column %s has a category unseen in training, such as '%s', in %lld "
                         "row%s; it counts as none of the known ones",
                         tally->column, tally->example, tally->rows, tally->rows == 1 ? "" : "s");
        }
    }
}

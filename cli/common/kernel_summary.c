#include "common/kernel_summary.h"

#include "common/memory.h"
#include "common/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_SPEC = 400, SHOWN_LIST_ITEMS = 3, SHOWN_COLUMNS = 12 };
/* Sparse data may have billions of columns, nearly all empty. */
enum { MOST_LISTED_COLUMNS = 100000 };

/* Cuts each bracketed list after its first items, so that the spec's later terms still show. */
static const char *shorten_spec(const char *spec) {
    char *text = allocate(LONGEST_SPEC + sizeof ", ...]", 1);
    char *end = text;
    char quote = '\0';
    int depth = 0;
    int items = 0;
    for (; *spec && (end - text < LONGEST_SPEC - 3 || (*spec & 0xC0) == 0x80); spec++) {
        if (quote ? *spec == quote : *spec == '"' || *spec == '\'') {
            quote = (char)(quote ? '\0' : *spec);
        }
        depth += quote ? 0 : (*spec == '[') - (*spec == ']');
        items = depth > 0 ? items : 0;
        if (items < SHOWN_LIST_ITEMS && end - text < LONGEST_SPEC) {
            *end++ = *spec;
            items += depth > 0 && !quote && *spec == ',';
            end = stpcpy(end, items < SHOWN_LIST_ITEMS ? "" : depth > 1 ? " ...]" : " ...");
        }
    }
    return text_format("%s%s", text, *spec ? "..." : "");
}

/* NULL where there is nothing to list. */
static const double *find_scales(const mercer_model *model, int64_t columns) {
    if (columns > MOST_LISTED_COLUMNS || !mercer_model_relevance(model, NULL)) {
        return NULL;
    }
    double *scales = allocate(columns, sizeof *scales);
    mercer_model_relevance(model, scales);
    return scales;
}

/* The name by which `on=` knows it. */
static const char *column_name(const mercer_model *model, int64_t index) {
    mercer_column column = {.size = sizeof column};
    mercer_model_column(model, index, &column);
    return column.name ? column.name
                       : text_format("x%" PRId64, index + summary_of(model).first_index);
}

/* Of pointers into one array. Ties keep its order. */
static int by_falling_value(const void *a, const void *b) {
    const double *left = *(const double *const *)a;
    const double *right = *(const double *const *)b;
    return *left != *right ? (*left < *right) - (*left > *right) : (left > right) - (left < right);
}

static void print_relevance(const mercer_model *model, const double *scales, int64_t columns) {
    const double **order = allocate(columns, sizeof *order);
    for (int64_t j = 0; j < columns; j++) {
        order[j] = &scales[j];
    }
    qsort((void *)order, (size_t)columns, sizeof *order, by_falling_value);
    const char *text = "";
    for (int64_t i = 0; i < columns && i < SHOWN_COLUMNS; i++) {
        text = text_format("%s%s%s %.3g", text, i > 0 ? ", " : "",
                           text_excerpt(column_name(model, order[i] - scales)), *order[i]);
    }
    summary_line("relevance", "%s%s", text,
                 columns > SHOWN_COLUMNS
                     ? text_format(" and %" PRId64 " more", columns - SHOWN_COLUMNS)
                     : "");
}

void kernel_summary_print(const mercer_model *model) {
    const mercer_summary summary = summary_of(model);
    const char *shown =
        strlen(summary.kernel) > LONGEST_SPEC ? shorten_spec(summary.kernel) : summary.kernel;
    summary_line("kernel", "%s", shown);
    if (shown != summary.kernel) {
        summary_line("", "(shortened; 'mercer inspect MODEL --json' has it whole)");
    }
    const double *scales = find_scales(model, summary.columns);
    if (scales) {
        print_relevance(model, scales, summary.columns);
    }
}

json_t *relevance_to_json(const mercer_model *model) {
    const int64_t columns = summary_of(model).columns;
    const double *scales = find_scales(model, columns);
    json_t *entries = scales ? json_array() : json_null();
    for (int64_t j = 0; scales && j < columns; j++) {
        json_t *entry = json_object();
        put_json(entry, "column", to_json_text(column_name(model, j)));
        put_json(entry, "scale", to_json_number(scales[j]));
        json_array_append_new(entries, entry);
    }
    return entries;
}

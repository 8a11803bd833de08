#include "read/arff.h"

#include "common/memory.h"
#include "read/layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { HEADER_WINDOW = 1 << 16 };

/* Walks through a window, a line at a time. As in Weka, commas and blanks both separate words. */
typedef struct scanner {
    const char *file;
    const char *at;
    int64_t line;
    char *store; /* for the words, which with their NULs never outgrow the window */
} scanner;

static _Noreturn void fail_at(const scanner *in, const char *cause) {
    fail("%s, line %" PRId64 ": %s", in->file, in->line, cause);
}

static scanner scan_window(const source *file, char *store) {
    return (scanner){file->name, file->bytes ? file->bytes : "", file->lines_before + 1, store};
}

/* The first character of the next word or brace, or NUL at a comment or the end of the line. */
static char peek(scanner *in) {
    in->at += strspn(in->at, " \t");
    return (char)(*in->at == '\n' || *in->at == '%' ? '\0' : *in->at);
}

static void next_line(scanner *in) {
    in->at = strchrnul(in->at, '\n');
    in->at += *in->at == '\n';
    in->line++;
}

static bool take(scanner *in, char mark) {
    const bool found = peek(in) == mark;
    in->at += found;
    return found;
}

static void copy_quoted(scanner *in) {
    static const char escapes[] = "ntr";
    const char quote = *in->at++;
    for (; *in->at != quote; in->at++) {
        const bool escaped = *in->at == '\\';
        in->at += escaped;
        if (!*in->at || *in->at == '\n') {
            fail_at(in,
                    "a quote is not closed on its line; put a backslash before one inside a value");
        }
        const char *control = escaped ? strchr(escapes, *in->at) : NULL;
        *in->store++ = (char)(control ? "\n\t\r"[control - escapes] : *in->at);
    }
    in->at++;
}

/* Takes a word, and any comma after it. A bare ? gives empty text. */
static const char *take_word(scanner *in, const char *expected) {
    const char first = peek(in);
    if (!first || strchr(",{}", first)) {
        fail_at(in, text_format("expected %s, but found %s", expected,
                                first ? text_format("'%c'", first) : "the end of the line"));
    }
    const char *text = in->store;
    if (first == '\'' || first == '"') {
        copy_quoted(in);
    } else {
        const size_t length = strcspn(in->at, " \t\n,{}");
        in->store = mempcpy(in->store, in->at, first == '?' && length == 1 ? 0 : length);
        in->at += length;
    }
    *in->store++ = '\0';
    take(in, ',');
    return text;
}

static bool take_keyword(scanner *in, const char *keyword) {
    const size_t length = peek(in) ? strcspn(in->at, " \t\n%'\"[") : 0;
    const bool found = length == strlen(keyword) && strncasecmp(in->at, keyword, length) == 0;
    in->at += found ? length : 0;
    return found;
}

bool looks_like_arff(const source *file) {
    scanner in = scan_window(file, NULL);
    while (*in.at && !peek(&in)) {
        next_line(&in);
    }
    return take_keyword(&in, "@relation") || take_keyword(&in, "@attribute");
}

/* Whatever follows a type, such as the range in `integer [1, 10]`, is ignored, as it is by Weka. */
static declaration read_type(scanner *in) {
    declaration type = {.kind = MERCER_COLUMN_CATEGORY};
    if (take(in, '{')) {
        do {
            dictionary_add(&type.values, take_word(in, "a nominal value or }"));
        } while (!take(in, '}'));
    } else if (take_keyword(in, "numeric") || take_keyword(in, "real") ||
               take_keyword(in, "integer")) {
        type.kind = MERCER_COLUMN_NUMBER;
    } else if (take_keyword(in, "date")) {
        type.kind = MERCER_COLUMN_DATE;
        type.date_pattern = peek(in) ? take_word(in, "a date's pattern") : NULL;
    } else if (take_keyword(in, "relational")) {
        fail_at(in, "a relational attribute holds a table in each cell; flatten it into columns");
    } else if (!take_keyword(in, "string")) {
        fail_at(in,
                "expected numeric, real, integer, string, date or {values} after the attribute's "
                "name; put quotes around a name with spaces");
    }
    return type;
}

/* Returns whether the line is @data. */
static bool read_declaration(scanner *in, grid *table) {
    if (take_keyword(in, "@attribute")) {
        int64_t named = table->width;
        APPEND(table->names, named, take_word(in, "the attribute's name"));
        const declaration type = read_type(in);
        APPEND(table->declared, table->width, type);
    } else if (take_keyword(in, "@data")) {
        if (table->width == 0 || peek(in)) {
            fail_at(in, "@data must follow the @attribute lines, on a line of its own");
        }
        return true;
    } else if (peek(in) && !take_keyword(in, "@relation")) {
        fail_at(in, "expected @relation, @attribute or @data; a comment starts with %");
    }
    return false;
}

static void read_header(grid *table, source *file) {
    for (bool ended = false; !ended;) {
        source_fill(file, (window_size){HEADER_WINDOW, INT64_MAX});
        if (file->size == 0) {
            fail("%s has no @data line, which ARFF needs above its rows", file->name);
        }
        scanner in = scan_window(file, allocate(file->size + 1, 1));
        for (; *in.at && !ended; next_line(&in)) {
            ended = read_declaration(&in, table);
        }
        source_drop(file, in.at - file->bytes);
    }
    grid_set_width(table, table->width);
    for (int64_t j = 0; j < table->width; j++) {
        table->names[j] = *table->names[j] ? table->names[j] : position_name(j, table->width);
        table->habits[j].mark = '.';
    }
}

static void read_dense_row(scanner *in, const grid *table, const char **cells) {
    int64_t count = 0;
    for (; peek(in) && peek(in) != '{'; count++) {
        const char *cell = take_word(in, "a value, or ? for a missing one");
        if (count < table->width) {
            cells[count] = cell;
        }
    }
    if (count != table->width) {
        fail_at(in, text_format("the row has %" PRId64 " value%s, but %" PRId64 " attributes are "
                                "declared; separate values with commas, put quotes around any with "
                                "spaces, and write ? for a missing one",
                                count, count == 1 ? "" : "s", table->width));
    }
}

/* An absent value is 0, which for a nominal attribute means the first that it declares. */
static const char *absent_value(const scanner *in, const grid *table, int64_t column) {
    const declaration *type = &table->declared[column];
    if (type->kind != MERCER_COLUMN_NUMBER && type->values.count == 0) {
        fail_at(in,
                text_format("the row leaves out %s, whose type has no zero; give its value, or ?",
                            grid_column_label(table, column)));
    }
    return type->values.count > 0 ? type->values.words[0].text : "0";
}

static void read_sparse_row(scanner *in, const grid *table, const char **cells) {
    memset((void *)cells, 0, (size_t)table->width * sizeof *cells);
    while (!take(in, '}')) {
        const char *text = take_word(in, "an index or }");
        char *end = NULL;
        const int64_t index = strtoll(text, &end, 10);
        if (!is_digit(*text) || *end || index >= table->width || cells[index]) {
            fail_at(in, text_format("'%s' is not an index from 0 to %" PRId64 ", or is repeated",
                                    text_excerpt(text), table->width - 1));
        }
        cells[index] = take_word(in, "a value after its index");
    }
    take(in, ',');
    for (int64_t j = 0; j < table->width; j++) {
        cells[j] = cells[j] ? cells[j] : absent_value(in, table, j);
    }
}

/* A row may end with its weight in braces, and otherwise has a weight of 1. */
static double read_weight(scanner *in) {
    double weight = 1;
    const bool sound = !take(in, '{') || (parse_decimal(take_word(in, "a weight"), &weight) &&
                                          weight >= 0 && take(in, '}'));
    if (!sound || peek(in)) {
        fail_at(in, "only a weight of 0 or more, such as {2.5}, may follow the row's values");
    }
    return weight;
}

static void check_nominal_values(const grid *table, int64_t row) {
    for (int64_t j = 0; j < table->width; j++) {
        const dictionary *values = &table->declared[j].values;
        const char *cell = grid_cell(table, row, j);
        if (values->count > 0 && *cell && dictionary_find(values, cell) < 0 &&
            !grid_names_missing(table, cell)) {
            grid_fail(table, row, j, "is not among the values that its @attribute line declares");
        }
    }
}

static void read_rows(scanner *in, grid *table) {
    double *weights = NULL;
    bool weighted = false;
    for (int64_t row = 0; *in->at; next_line(in)) {
        if (!peek(in)) {
            continue;
        }
        const grid_row span = {row * table->width, table->width, in->line};
        table->cells = reserve((void *)table->cells, span.first + span.count, sizeof *table->cells);
        (take(in, '{') ? read_sparse_row : read_dense_row)(in, table, table->cells + span.first);
        APPEND(table->all_rows, table->row_count, span);
        table->rows = table->all_rows;
        check_nominal_values(table, row);
        APPEND(weights, row, read_weight(in));
        weighted |= weights[row - 1] != 1;
    }
    table->weights = weighted ? weights : NULL;
    release(weighted ? NULL : weights);
}

void arff_split(grid *table, source *file, window_size batch) {
    if (!table->declared) {
        read_header(table, file);
    }
    /* A short sparse line stands for as many cells as a dense one, of at least two bytes each. */
    const int64_t most_lines = batch.bytes / (2 * table->width);
    source_fill(file,
                (window_size){batch.bytes, most_lines < batch.lines ? most_lines : batch.lines});
    grid_next_batch(table);
    table->text = allocate(file->size + 1, 1);
    scanner in = scan_window(file, table->text);
    read_rows(&in, table);
    table->is_last = file->ended;
    source_drop(file, file->size);
    if (table->is_last && table->rows_before + table->row_count == 0) {
        fail("%s has no data rows", file->name);
    }
}

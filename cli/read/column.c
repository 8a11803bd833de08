#include "read/column.h"

#include "common/memory.h"
#include "read/cell.h"
#include "read/dictionary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { FEW_VALUES = 20, MANY_WORDS = 10, REPEATED_STRAYS = 3 };
static const int64_t LOOK_AHEAD = 16;

typedef enum cell_class { NUMBER, DATE, QUANTITY, WORD, CLASS_COUNT } cell_class;

typedef struct census {
    int64_t cells[CLASS_COUNT], distinct[CLASS_COUNT];
    int64_t present, all_distinct;
} census;

/* For loops down a column. Cells lie row after row, so each one would miss the cache twice: once
 * for its pointer and once for its text. */
static const char *cell_in_turn(const grid *table, int64_t row, int64_t column) {
    if (row + 2 * LOOK_AHEAD < table->row_count) {
        __builtin_prefetch(table->cells + table->rows[row + 2 * LOOK_AHEAD].first + column);
        __builtin_prefetch(grid_cell(table, row + LOOK_AHEAD, column));
    }
    return grid_cell(table, row, column);
}

static cell_class classify(const char *cell) {
    if (cell_is_number(cell)) {
        return NUMBER;
    }
    if (cell_is_date(cell)) {
        return DATE;
    }
    return cell_is_quantity(cell) ? QUANTITY : WORD;
}

static census take_census(const grid *table, int64_t column) {
    dictionary seen = {0};
    for (int64_t i = 0; i < table->row_count; i++) {
        if (!grid_is_missing(table, cell_in_turn(table, i, column))) {
            dictionary_add(&seen, grid_cell(table, i, column));
        }
    }
    census counts = {.all_distinct = seen.count};
    for (int64_t k = 0; k < seen.count; k++) {
        const cell_class kind = classify(seen.words[k].text);
        counts.cells[kind] += seen.words[k].uses;
        counts.distinct[kind]++;
        counts.present += seen.words[k].uses;
    }
    dictionary_release(&seen);
    return counts;
}

/* The first row that is neither missing nor passes `test`, or -1. */
static int64_t first_stray(const grid *table, int64_t column, bool (*test)(const char *cell)) {
    for (int64_t i = 0; i < table->row_count; i++) {
        const char *cell = cell_in_turn(table, i, column);
        if (!test(cell) && !grid_is_missing(table, cell)) {
            return i;
        }
    }
    return -1;
}

mercer_column_kind column_find_kind(const grid *table, int64_t column, const char *advice) {
    if (table->declared) {
        return table->declared[column].kind;
    }
    const int64_t stray = first_stray(table, column, cell_is_number);
    if (stray < 0) {
        return MERCER_COLUMN_NUMBER;
    }
    const census counts = take_census(table, column);
    if (2 * counts.cells[DATE] > counts.present) {
        return MERCER_COLUMN_DATE;
    }
    const int64_t strays = counts.present - counts.cells[NUMBER];
    const bool mostly_numbers =
        2 * (counts.cells[NUMBER] + counts.cells[QUANTITY]) >= counts.present ||
        counts.distinct[NUMBER] + counts.distinct[QUANTITY] > 2 * counts.distinct[WORD];
    /* Ticket numbers, of which some have letters. */
    const bool codes =
        counts.distinct[WORD] >= MANY_WORDS && 10 * counts.cells[WORD] > counts.present;
    /* A scale such as 2, 3, 4, 5+. */
    const bool levels =
        counts.all_distinct <= FEW_VALUES &&
        (strays == counts.present || (strays >= REPEATED_STRAYS && 5 * strays >= counts.present));
    if (counts.cells[QUANTITY] == counts.present && !levels) {
        grid_fail(table, stray, column,
                  "is not a plain finite number, nor is any cell of its column; remove the unit or "
                  "the currency or per cent format, and save the file again");
    }
    if (mostly_numbers && !codes && !levels) {
        grid_fail(table, stray, column,
                  text_format("is not a plain finite number, in a column of numbers; correct or "
                              "empty the cell, list its text in --missing, or %s",
                              advice));
    }
    if (mostly_numbers) {
        warning("%s: %s is read as text, because of cells such as '%s' on line %" PRId64
                "; if those are missing cells, list their text in --missing",
                table->file, grid_column_label(table, column),
                text_excerpt(grid_cell(table, stray, column)), table->rows[stray].line);
    }
    return MERCER_COLUMN_CATEGORY;
}

/* The first rows, or -1, that only one decimal mark can read, and that the two read differently. */
typedef struct mark_evidence {
    int64_t point, comma, ambiguous;
} mark_evidence;

static mark_evidence weigh_marks(const grid *table, int64_t column) {
    mark_evidence first = {-1, -1, -1};
    for (int64_t i = 0; i < table->row_count && first.point < 0 && first.comma < 0; i++) {
        const char *cell = cell_in_turn(table, i, column);
        if (!strchr(cell, '.') && !strchr(cell, ',')) {
            continue;
        }
        double value = 0;
        const bool by_point = cell_number(cell, '.', &value);
        const bool by_comma = cell_number(cell, ',', &value);
        if (by_point != by_comma) {
            *(by_point ? &first.point : &first.comma) = i;
        } else if (by_point && first.ambiguous < 0) {
            first.ambiguous = i;
        }
    }
    return first;
}

/* Settles a column whose marks all look like 1.234 or 1,234, by the rest of the table. */
static char infer_mark(const grid *table, int64_t column, int64_t row) {
    grid_marks *marks = table->marks;
    for (int64_t j = 0; !marks->weighed && j < table->width; j++) {
        const mark_evidence other = weigh_marks(table, j);
        marks->points = marks->points || other.point >= 0;
        marks->commas = marks->commas || other.comma >= 0;
    }
    marks->weighed = true;
    const bool points = marks->points;
    const bool commas = marks->commas;
    const bool has_point = strchr(grid_cell(table, row, column), '.') != NULL;
    if ((points && !commas) || (has_point && !commas && table->separator != ';')) {
        return '.';
    }
    if (commas && !points && (!has_point || table->separator == ';')) {
        return ',';
    }
    grid_fail(table, row, column,
              "is ambiguous: its mark may set off decimals or thousands; give --decimal point or "
              "--decimal comma");
}

/* 0 if no cell has a mark. */
static char find_mark(const grid *table, int64_t column) {
    grid_marks *marks = table->marks;
    const mark_evidence first = weigh_marks(table, column);
    if (first.point < 0 && first.comma < 0) {
        if (first.ambiguous < 0) {
            return '\0';
        }
        marks->assumed = infer_mark(table, column, first.ambiguous);
        return marks->assumed;
    }
    const bool comma = first.comma >= 0;
    if (marks->assumed == (comma ? '.' : ',')) {
        grid_fail(table, comma ? first.comma : first.point, column,
                  "has another decimal mark than earlier rows were read with; give --decimal point "
                  "or --decimal comma");
    }
    *(comma ? &marks->commas : &marks->points) = true;
    return (char)(comma ? ',' : '.');
}

static char choose_mark(const grid *table, int64_t column) {
    static const char *const names[] = {"point", "comma", ".", ","};
    const int named = option_choice("--decimal", table->flags->decimal, names, COUNT_OF(names));
    if (named >= 0) {
        return ".,.,"[named];
    }
    char *mark = &table->habits[column].mark;
    if (!*mark) {
        *mark = find_mark(table, column);
    }
    return (char)(*mark ? *mark : '.');
}

char column_read_numbers(const grid *table, int64_t column, double *values) {
    const char mark = choose_mark(table, column);
    for (int64_t i = 0; i < table->row_count; i++) {
        const char *cell = cell_in_turn(table, i, column);
        if (cell_number(cell, mark, &values[i])) {
            values[i] = grid_number(table, values[i]);
            continue;
        }
        values[i] = NAN;
        if (grid_is_missing(table, cell)) {
            continue;
        }
        if (cell_is_number(cell)) {
            grid_fail(table, i, column,
                      text_format("does not fit the column's decimal %s; use one mark throughout",
                                  mark == '.' ? "point" : "comma"));
        }
        grid_fail(table, i, column,
                  "is not a plain finite number; correct or empty the cell, or list its text in "
                  "--missing");
    }
    return mark;
}

/* Returns the first row that is not a date in this order, or the row count. */
static int64_t read_in_order(const grid *table, int64_t column, date_order order, double *values) {
    for (int64_t i = 0; i < table->row_count; i++) {
        const char *cell = cell_in_turn(table, i, column);
        values[i] = NAN;
        if (!grid_is_missing(table, cell) && !cell_date(cell, order, &values[i])) {
            return i;
        }
    }
    return table->row_count;
}

static void read_by_pattern(const grid *table, int64_t column, const char *pattern,
                            double *values) {
    for (int64_t i = 0; i < table->row_count; i++) {
        const char *cell = cell_in_turn(table, i, column);
        values[i] = NAN;
        if (!grid_is_missing(table, cell) && !cell_date_by_pattern(cell, pattern, &values[i])) {
            grid_fail(
                table, i, column,
                text_format("cannot be read by the declared pattern, %s; correct one of them, "
                            "or name the column in --ignore",
                            text_excerpt(pattern)));
        }
    }
}

void column_read_dates(const grid *table, int64_t column, double *values) {
    if (table->declared && table->declared[column].date_pattern) {
        read_by_pattern(table, column, table->declared[column].date_pattern, values);
        return;
    }
    static const char *const names[ORDER_COUNT] = {"dmy", "mdy", "ymd"};
    const int named = option_choice("--date-order", table->flags->date_order, names, ORDER_COUNT);
    const int64_t rows = table->row_count;
    double *rival = allocate(rows, sizeof *rival);
    unsigned *wrong_orders = &table->habits[column].wrong_orders;
    int64_t furthest = 0;
    for (int order = 0; order < ORDER_COUNT; order++) {
        if ((named >= 0 && order != named) || *wrong_orders >> order & 1) {
            continue;
        }
        const bool settled = furthest == rows;
        const int64_t reached = read_in_order(table, column, order, settled ? rival : values);
        for (int64_t i = 0; settled && reached == rows && i < rows; i++) {
            if (fabs(rival[i] - values[i]) > 0) {
                grid_fail(table, i, column,
                          "is ambiguous: day and month could be in either order; give --date-order "
                          "dmy, mdy or ymd");
            }
        }
        *wrong_orders |= (unsigned)(reached < rows) << order;
        furthest = reached > furthest ? reached : furthest;
    }
    release(rival);
    if (furthest < rows) {
        grid_fail(table, furthest, column,
                  "is not a date like the column's others; write it as 2024-01-31, empty it, or "
                  "list its text in --missing");
    }
}

/* For each spelling, the most common one that folds alike. */
static int64_t *find_leaders(const dictionary *spellings) {
    int64_t *group_of = allocate(spellings->count, sizeof *group_of);
    int64_t *leader_of = allocate(spellings->count, sizeof *leader_of);
    dictionary groups = {0};
    for (int64_t k = 0; k < spellings->count; k++) {
        const int64_t group = dictionary_add(&groups, fold_text(spellings->words[k].text));
        if (groups.words[group].uses == 1 ||
            spellings->words[k].uses > spellings->words[leader_of[group]].uses) {
            leader_of[group] = k;
        }
        group_of[k] = group;
    }
    for (int64_t k = 0; k < spellings->count; k++) {
        group_of[k] = leader_of[group_of[k]];
    }
    for (int64_t group = 0; group < groups.count; group++) {
        release((void *)groups.words[group].text);
    }
    dictionary_release(&groups);
    release(leader_of);
    return group_of;
}

/* What to read each spelling as. */
static const char **respell(const grid *table, int64_t column, const dictionary *spellings,
                            text_list known, case_rule rule) {
    const finder model =
        finder_make(known.items, known.count, rule == CASE_KEEP ? NULL : fold_text);
    const char **texts = allocate(spellings->count, sizeof *texts);
    int64_t *leaders = find_leaders(spellings);
    bool *warned = &table->habits[column].respelt;
    for (int64_t k = 0; k < spellings->count; k++) {
        const word own = spellings->words[k];
        const word leader = spellings->words[leaders[k]];
        const int64_t place = finder_find(&model, own.text);
        const bool merge =
            rule == CASE_MERGE || (rule == CASE_MERGE_RARE && 2 * own.uses <= leader.uses);
        texts[k] = place >= 0 ? known.items[place] : merge ? leader.text : own.text;
        if (place < 0 && leaders[k] != k && rule != CASE_KEEP && !*warned) {
            warning("%s: %s has both '%s' and '%s', which are read as %s", table->file,
                    grid_column_label(table, column), text_excerpt(leader.text),
                    text_excerpt(own.text),
                    merge ? "one; --keep-case keeps them apart" : "different classes");
            *warned = true;
        }
    }
    release(leaders);
    return texts;
}

text_list column_read_categories(const grid *table, int64_t column, text_list known, case_rule rule,
                                 double *values) {
    dictionary spellings = {0};
    dictionary categories = {0};
    for (int64_t k = 0; k < known.count; k++) {
        dictionary_add(&categories, known.items[k]);
    }
    const bool nominal = table->declared && table->declared[column].values.count > 0;
    for (int64_t i = 0; i < table->row_count; i++) {
        const char *cell = cell_in_turn(table, i, column);
        /* A word such as NA is a category if the file declares it, or the model has it. */
        const bool missing =
            grid_is_missing(table, cell) && (!*cell || grid_names_missing(table, cell) ||
                                             (!nominal && dictionary_find(&categories, cell) < 0));
        values[i] = missing ? NAN : (double)dictionary_add(&spellings, cell);
    }
    const char **texts = respell(table, column, &spellings, known,
                                 table->flags->keep_case || nominal ? CASE_KEEP : rule);
    for (int64_t i = 0; i < table->row_count; i++) {
        if (!isnan(values[i])) {
            values[i] = (double)dictionary_add(&categories, texts[(int64_t)values[i]]);
        }
    }
    const text_list list = {allocate(categories.count, sizeof *list.items), categories.count};
    for (int64_t k = 0; k < list.count; k++) {
        list.items[k] = categories.words[k].text;
    }
    release((void *)texts);
    dictionary_release(&spellings);
    dictionary_release(&categories);
    return list;
}

/* Parses the lists in a spec: numbers, rows of numbers, and columns. */
#include "kernel/spec.h"

#include <string.h>

static mercer_status reserve_numbers(const scanner *input, number_table *table) {
    /* Every number but the last takes at least a digit and a comma. */
    const int64_t room = (int64_t)strcspn(input->at, "=|*") / 2 + 2;
    double *values = NULL;
    bool *learns = NULL;
    ALLOCATE_RAW(input->context, input->owner, values, room);
    ALLOCATE(input->context, input->owner, learns, room);
    *table = (number_table){.values = values, .learns = learns};
    return MERCER_OK;
}

static mercer_status parse_entry(scanner *input, const number_table *table, int64_t at) {
    double *value = (double *)table->values + at;
    if (!scan_sees_learn(input)) {
        return scan_number(input, value);
    }
    ((bool *)table->learns)[at] = true;
    TRY(scan_learn(input, value));
    *value = isnan(*value) ? 1 : *value;
    return MERCER_OK;
}

static mercer_status append_row(scanner *input, const char *start, char closing,
                                number_table *table) {
    int64_t count = 0;
    do {
        TRY(parse_entry(input, table, table->rows * table->columns + count++));
    } while (scan_symbol(input, ','));
    if (!scan_symbol(input, closing)) {
        return UNEXPECTED(input, closing == ']' ? "',' or ']'" : "',' or ')'");
    }
    if (table->rows++ > 0 && count != table->columns) {
        return REFUSE(input, start, "row %lld of the matrix should have %lld numbers, like row 1",
                      (long long)table->rows, (long long)table->columns);
    }
    table->columns = count;
    return MERCER_OK;
}

mercer_status parse_row(scanner *input, char closing, number_table *table) {
    TRY(reserve_numbers(input, table));
    return append_row(input, input->at, closing, table);
}

mercer_status parse_matrix(scanner *input, number_table *table) {
    if (!scan_symbol(input, '[')) {
        return UNEXPECTED(input, "a list of rows, such as [[1, 0], [0, 1]]");
    }
    TRY(reserve_numbers(input, table));
    do {
        const char *start = input->at;
        if (!scan_symbol(input, '[')) {
            return UNEXPECTED(input, "a row, such as [1, 0]");
        }
        TRY(append_row(input, start, ']', table));
    } while (scan_symbol(input, ','));
    return scan_symbol(input, ']') ? MERCER_OK : UNEXPECTED(input, "',' or ']'");
}

static mercer_status parse_column_number(scanner *input, int64_t *number) {
    const char *start = input->at;
    double value = 0;
    TRY(scan_number(input, &value));
    if (value < 1 || value >= 0x1p53 || value != floor(value)) {
        return REFUSE(
            input, start,
            "a column's number is whole, and counts from 1; put a name that is a number in quotes");
    }
    *number = (int64_t)value;
    return MERCER_OK;
}

/* Without `choice`, it only moves on. */
static mercer_status parse_column(scanner *input, column_choice *choice) {
    if (scan_sees_number(input)) {
        return parse_column_number(input, choice ? &choice->number : &(int64_t){0});
    }
    const char *start = input->at;
    const bool quoted = *start == '"' || *start == '\'';
    const char *end = quoted ? quoted_end(start) : start + bare_name_length(start);
    if (!end) {
        return REFUSE(input, start, "this quote is not closed");
    }
    if (end == start) {
        return UNEXPECTED(input, "a column's number or name (in quotes, unless it is only ASCII "
                                 "letters, digits, _ and .)");
    }
    scan_move(input, end);
    if (choice) {
        char *name = NULL;
        ALLOCATE(input->context, input->owner, name, end - start + 1);
        choice->name = name;
        for (const char *at = start + quoted; at < end - quoted;
             at += 1 + (quoted && *at == *start)) {
            *name++ = *at;
        }
    }
    return MERCER_OK;
}

static mercer_status parse_choices(scanner *input, column_choice *choices, int64_t *count) {
    *count = 0;
    do {
        TRY(parse_column(input, choices ? &choices[*count] : NULL));
        ++*count;
    } while (scan_symbol(input, ','));
    return scan_symbol(input, ']') ? MERCER_OK
                                   : UNEXPECTED(input, "',' or ']' (a name needs quotes, unless it "
                                                       "is only ASCII letters, digits, _ and .)");
}

mercer_status parse_columns(scanner *input, column_view *view) {
    if (!scan_symbol(input, '[')) {
        return UNEXPECTED(input, "a list of columns, such as [age, \"net pay\", 3]");
    }
    scanner ahead = *input;
    column_choice *choices = NULL;
    TRY(parse_choices(&ahead, NULL, &view->on_count));
    ALLOCATE(input->context, input->owner, choices, view->on_count);
    view->on = choices;
    return parse_choices(input, choices, &view->on_count);
}

#include "read/grid.h"

#include "common/memory.h"
#include "read/cell.h"

#include <csv.h>
#include <inttypes.h>
#include <string.h>

enum { SAMPLED_ROWS = 200, FEWEST_ROWS = 8, FIELD_BLOCK = 1 << 20 };

typedef struct splitter {
    grid table;
    char *text_end; /* the cells' bytes never outgrow the file's */
    int64_t cell_count;
    int64_t row_start;           /* the first cell of the open row */
    int64_t line;                /* where that row began */
    int64_t offset, last_offset; /* of that row and the one before, in the window */
    bool filled;                 /* whether it has any text */
    bool quoted;                 /* whether a quote is open, where tabs are spaces */
    int64_t bare_line;           /* the first row of bare separators that was skipped */
    int64_t blank_line;          /* the first blank line below a row */
} splitter;

static void add_missing(grid *table, text_list spellings) {
    for (int64_t i = 0; i < spellings.count; i++) {
        const char *spelling = spellings.items[i];
        if (!*spelling ||
            text_find(spelling, table->missing.items, (int)table->missing.count) >= 0) {
            continue;
        }
        APPEND(table->missing.items, table->missing.count, spelling);
        double value = 0;
        if (parse_decimal(spelling, &value)) {
            APPEND(table->missing_numbers, table->missing_number_count, value);
        }
    }
}

grid grid_start(const data_request *request, const source *file) {
    grid table = {.file = file->name,
                  .flags = request->flags,
                  .every_row = request->every_row,
                  .tabs_are_spaces = text_equal(request->flags->separator, "whitespace")};
    if (request->like) {
        add_missing(&table, request->like->missing);
    }
    for (int64_t i = 0; i < request->flags->missing.count; i++) {
        add_missing(&table, text_split(request->flags->missing.items[i]));
    }
    return table;
}

void grid_set_width(grid *table, int64_t width) {
    table->width = width;
    table->marks = allocate(1, sizeof *table->marks);
    table->habits = allocate(width, sizeof *table->habits);
}

bool grid_names_missing(const grid *table, const char *cell) {
    double value = 0;
    return text_find(cell, table->missing.items, (int)table->missing.count) >= 0 ||
           (table->missing_number_count > 0 && parse_decimal(cell, &value) &&
            isnan(grid_number(table, value)));
}

bool grid_is_missing(const grid *table, const char *cell) {
    return cell_is_missing(cell) || (table->missing.count > 0 && grid_names_missing(table, cell));
}

static size_t space_at(const char *text, size_t length) {
    if (length >= 1 && (*text == ' ' || *text == '\t' || *text == '\n')) {
        return 1;
    }
    return length >= 2 && memcmp(text, "\u00A0", 2) == 0 ? 2 : 0;
}

static void add_cell(void *field, size_t length, void *user) {
    splitter *state = user;
    const char *text = field;
    for (size_t space = space_at(text, length); space > 0; space = space_at(text, length)) {
        text += space;
        length -= space;
    }
    while (length > 1 &&
           (space_at(text + length - 1, 1) == 1 || space_at(text + length - 2, 2) == 2)) {
        length -= space_at(text + length - 1, 1) ? 1 : 2;
    }
    if (length == 0 && state->table.separator == ' ') {
        return; /* a run of spaces is one separator */
    }
    const char *cell = length > 0 ? state->text_end : "";
    if (length > 0) {
        state->text_end = (char *)mempcpy(state->text_end, text, length) + 1;
        state->filled = true;
    }
    APPEND(state->table.cells, state->cell_count,
           cell + (*cell == '\'' && looks_like_formula(cell)));
}

static void end_row(int terminator, void *user) {
    (void)terminator;
    splitter *state = user;
    const grid_row row = {state->row_start, state->cell_count - state->row_start, state->line};
    const int64_t rows = state->table.row_count;
    /* A row of empty cells may be one of missing cells, if it is as long as the row above. In a
     * lone column it is written "", and always is. A blank line has no cell at all. */
    const bool as_long =
        row.count > 0 && (rows == 0 || state->table.all_rows[rows - 1].count == row.count);
    if (state->filled || (as_long && (row.count == 1 || state->table.every_row))) {
        APPEND(state->table.all_rows, state->table.row_count, row);
        state->last_offset = state->offset;
    } else if (row.count > 1 && rows > 0 && !state->bare_line) {
        state->bare_line = row.line;
    } else if (row.count == 0 && rows > 0 && !state->blank_line) {
        state->blank_line = row.line;
    }
    state->row_start = state->cell_count;
    state->filled = false;
    state->line = 0;
}

/* libcsv knows one separator, so it is given a space for each tab outside quotes. */
static bool parse_line(struct csv_parser *csv, splitter *state, const char *line, size_t length) {
    size_t start = 0;
    for (size_t i = 0; state->table.tabs_are_spaces && i < length; i++) {
        state->quoted ^= line[i] == '"';
        if (line[i] == '\t' && !state->quoted) {
            if (csv_parse(csv, line + start, i - start, add_cell, end_row, state) != i - start ||
                csv_parse(csv, " ", 1, add_cell, end_row, state) != 1) {
                return false;
            }
            start = i + 1;
        }
    }
    return csv_parse(csv, line + start, length - start, add_cell, end_row, state) == length - start;
}

/* Feeds the parser a line at a time, to know where each row starts. Returns false at a misplaced
 * quote. */
static bool feed(splitter *state, const source *file, int options, int64_t most_rows) {
    struct csv_parser csv;
    csv_init(&csv, (unsigned char)(options | CSV_REPALL_NL));
    csv_set_delim(&csv, (unsigned char)state->table.separator);
    csv_set_blk_size(&csv, FIELD_BLOCK);
    state->table.text = state->text_end = allocate(file->size + 1, 1);
    bool sound = true;
    const char *at = file->bytes;
    for (int64_t line = file->lines_before + 1; sound && *at && state->table.row_count < most_rows;
         line++) {
        const char *end = strchrnul(at, '\n');
        const size_t length = (size_t)(end - at) + (*end == '\n');
        state->offset = state->line ? state->offset : at - file->bytes;
        state->line = state->line ? state->line : line;
        sound = parse_line(&csv, state, at, length);
        at += length;
    }
    sound = sound && (!file->ended || csv_fini(&csv, add_cell, end_row, state) == 0);
    state->table.rows = state->table.all_rows;
    csv_free(&csv);
    return sound;
}

/* The most common length, of at least `shortest`, among the first rows. Ties go to the later row,
 * since titles come first. */
static int64_t common_width(const grid *table, int64_t shortest, int64_t *agreeing) {
    const int64_t rows = table->row_count < SAMPLED_ROWS ? table->row_count : SAMPLED_ROWS;
    int64_t width = 1;
    *agreeing = 0;
    for (int64_t i = 0; i < rows; i++) {
        int64_t count = 0;
        for (int64_t k = 0; k < rows; k++) {
            count += table->rows[k].count == table->rows[i].count;
        }
        if (table->rows[i].count >= shortest && count >= *agreeing) {
            width = table->rows[i].count;
            *agreeing = count;
        }
    }
    return width;
}

/* The share of rows that `separator` splits alike, or 0 if it does not split most of the table. */
static double try_separator(const source *file, char separator) {
    splitter trial = {.table.separator = separator};
    feed(&trial, file, 0, SAMPLED_ROWS);
    const grid *table = &trial.table;
    int64_t agreeing = 0;
    const int64_t width = common_width(table, 2, &agreeing);
    int64_t split = 0;
    for (int64_t i = 0; i < table->row_count; i++) {
        split += table->rows[i].count > 1;
    }
    const int64_t last = table->row_count - 1;
    bool plausible = agreeing > 0 && (2 * split >= table->row_count || table->rows[last].count > 1);
    if (plausible && separator == ' ') { /* a lone column of text has spaces too */
        plausible = cell_is_number(grid_cell(table, last, 0)) ||
                    cell_is_number(grid_cell(table, last, width - 1));
    }
    grid_release(table);
    return plausible ? (double)agreeing / (double)table->row_count : 0;
}

/* A comma loses ties, since in 1,5;2,5 it is the decimal mark. Spaces are the last resort. */
static char find_separator(const source *file) {
    char best = '\0';
    double best_share = 0;
    for (const char *candidate = "\t;,|"; *candidate; candidate++) {
        const double share = try_separator(file, *candidate);
        if (share > best_share) {
            best = *candidate;
            best_share = share;
        }
    }
    if (best) {
        return best;
    }
    return try_separator(file, ' ') > 0.5 ? ' ' : ',';
}

static char choose_separator(const source *file, const data_flags *flags) {
    static const char *const names[] = {"tab", "\\t", "space", "whitespace", "comma", "semicolon"};
    const char *text = flags->separator;
    if (!text) {
        return (char)(text_equal(flags->format, "tsv") ? '\t' : find_separator(file));
    }
    const int named = text_find(text, names, COUNT_OF(names));
    if (named < 0 && (strlen(text) != 1 || strchr("\"\r\n", *text))) {
        fail_usage("--separator takes one character, tab, space or whitespace, not '%s'", text);
    }
    return (char)(named < 0 ? *text : "\t\t  ,;"[named]);
}

/* Widens the window until it has a few whole rows. An open quote must close while they can fit. */
static splitter split_window(const grid *table, source *file, window_size batch) {
    for (;; batch = (window_size){2 * file->size, INT64_MAX}) {
        source_fill(file, batch);
        splitter state = {.table = *table};
        if (!table->separator) {
            state.table.separator = choose_separator(file, table->flags);
        }
        if (!feed(&state, file, CSV_STRICT | CSV_STRICT_FINI, INT64_MAX) ||
            (!file->ended && state.line && file->size - state.offset > memory_left() / 16)) {
            fail("%s, line %" PRId64 ": a quote is out of place or never closed; put quotes around "
                 "the whole cell, and double those inside it, or name the right --separator",
                 file->name, state.line);
        }
        if (file->ended || state.table.row_count >= FEWEST_ROWS) {
            return state;
        }
        grid_release(&state.table);
    }
}

/* Tells of the empty rows that were skipped between others, once for each kind. */
static void report_gaps(grid *table, const splitter *state) {
    const int64_t last_line = table->rows[table->row_count - 1].line;
    if (state->bare_line && state->bare_line < last_line && !table->met_bare_row) {
        (table->every_row ? warning
                          : note)("%s: skipped rows that hold only separators, from line %" PRId64,
                                  table->file, state->bare_line);
        table->met_bare_row = true;
    }
    /* A spreadsheet saves an empty cell of a lone column as a blank line. */
    if (state->blank_line && state->blank_line < last_line && table->width == 1 &&
        table->every_row && !table->met_blank_line) {
        warning("%s: skipped blank lines, from line %" PRId64 "; write a missing cell as NA",
                table->file, state->blank_line);
        table->met_blank_line = true;
    }
}

void grid_next_batch(grid *table) {
    table->rows_before += table->row_count;
    table->row_count = 0;
    table->cells = NULL;
    table->all_rows = NULL;
}

void grid_split(grid *table, source *file, window_size batch) {
    grid_next_batch(table);
    const splitter state = split_window(table, file, batch);
    *table = state.table;
    if (table->row_count == 0) {
        fail("%s has no data rows", file->name);
    }
    if (table->rows_before == 0) {
        int64_t agreeing = 0;
        grid_set_width(table, common_width(table, 2, &agreeing));
    }
    report_gaps(table, &state);
    table->marks->weighed = false;
    /* The window's last row may turn out to be the file's, so it waits for the next batch. */
    table->is_last = file->ended;
    table->row_count -= !table->is_last;
    source_drop(file, table->is_last ? file->size : state.last_offset);
}

void grid_release(const grid *table) {
    release(table->text);
    release((void *)table->cells);
    release(table->all_rows);
}

int64_t grid_count_filled(const grid *table, int64_t row) {
    int64_t filled = 0;
    for (int64_t j = 0; j < table->rows[row].count; j++) {
        filled += *grid_cell(table, row, j) != '\0';
    }
    return filled;
}

const char *grid_column_label(const grid *table, int64_t column) {
    return table->names ? text_format("column '%s'", text_excerpt(table->names[column]))
                        : text_format("column %" PRId64, column + 1);
}

void grid_fail(const grid *table, int64_t row, int64_t column, const char *cause) {
    fail("%s, line %" PRId64 ", %s: '%s' %s", table->file, table->rows[row].line,
         grid_column_label(table, column), text_excerpt(grid_cell(table, row, column)), cause);
}

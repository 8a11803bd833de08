/* Finds where a table's data starts and ends. */
#include "common/memory.h"
#include "read/cell.h"
#include "read/grid.h"
#include "read/layout.h"

#include <inttypes.h>
#include <string.h>

enum { SAMPLED_ROWS = 200, MOST_TITLE_ROWS = 50, RARE_AFTER = 20 };

/* NEW_WORDS is a row of text alone that mostly does not recur: a header, as a rule. */
typedef enum verdict { DATA, HEADER, NEW_WORDS, UNCLEAR } verdict;

/* How a row's cells compare with the columns below them. */
typedef struct contrast {
    int64_t words_over_numbers, numbers;
    int64_t known_words; /* seen again below, or known to the model */
    int64_t new_words;
    int64_t lone_words;  /* new, though every word below is repeated */
    int64_t word_column; /* the first of words_over_numbers */
} contrast;

static bool is_value(const char *cell) {
    return cell_is_number(cell) || cell_is_date(cell);
}

static void contrast_cell(const grid *table, int64_t row, int64_t column, contrast *out) {
    const char *cell = grid_cell(table, row, column);
    if (is_value(cell)) {
        out->numbers++;
        return;
    }
    dictionary words = {0};
    int64_t values = 0;
    int64_t texts = 0;
    for (int64_t i = row + 1; i < table->row_count && i <= row + SAMPLED_ROWS; i++) {
        const char *below = grid_cell(table, i, column);
        if (is_value(below)) {
            values++;
        } else if (!grid_is_missing(table, below)) {
            texts++;
            dictionary_add(&words, below);
        }
    }
    if (values > texts) {
        out->word_column = out->words_over_numbers++ ? out->word_column : column;
    } else if (dictionary_find(&words, cell) >= 0) {
        out->known_words++;
    } else {
        out->new_words++;
        out->lone_words += texts >= RARE_AFTER * words.count && texts > 0;
    }
    dictionary_release(&words);
}

static contrast contrast_row(const grid *table, int64_t row) {
    contrast out = {0};
    for (int64_t j = 0; j < table->width; j++) {
        if (!grid_is_missing(table, grid_cell(table, row, j))) {
            contrast_cell(table, row, j, &out);
        }
    }
    return out;
}

static bool holds_name(const finder *cells, const char *name) {
    return name && !is_value(name) && finder_find(cells, name) != NOT_FOUND;
}

/* Whether the row has the target that the flags name, or most of the model's inputs. */
static bool names_columns(const grid *table, const finder *cells, const schema *like) {
    if (!like || !schema_is_named(like)) {
        const text_list targets = text_split(table->flags->target);
        return targets.count > 0 && holds_name(cells, targets.items[0]);
    }
    int64_t found = 0;
    bool worded = like->target_count > 0 && holds_name(cells, like->target_names[0]);
    for (int64_t j = 0; j < like->column_count; j++) {
        found += finder_find(cells, like->columns[j].name) != NOT_FOUND;
        worded = worded || holds_name(cells, like->columns[j].name);
    }
    return found == like->column_count || (worded && 2 * found >= like->column_count);
}

static bool holds_any(const finder *cells, text_list words) {
    for (int64_t k = 0; k < words.count; k++) {
        if (finder_find(cells, words.items[k]) != NOT_FOUND) {
            return true;
        }
    }
    return false;
}

/* Whether any cell is one of the model's categories or classes. */
static bool holds_known_word(const finder *cells, const schema *like) {
    for (int64_t j = 0; like->columns && j < like->column_count; j++) {
        const mercer_column *column = &like->columns[j];
        if (holds_any(cells,
                      (text_list){(const char **)column->categories, column->category_count})) {
            return true;
        }
    }
    return holds_any(cells, like->classes);
}

/* Whether the row's words could all be the model's categories, with a number or a gap left for each
 * of its other inputs. */
static bool could_be_inputs(const grid *table, contrast seen, const schema *like) {
    int64_t categorical = 0;
    for (int64_t j = 0; like && like->columns && j < like->column_count; j++) {
        categorical += like->columns[j].kind == MERCER_COLUMN_CATEGORY;
    }
    const int64_t words = seen.words_over_numbers + seen.known_words + seen.new_words;
    return categorical > 0 && table->width - words >= like->column_count - categorical;
}

static verdict judge(const grid *table, int64_t row, const schema *like) {
    const grid_row *span = &table->rows[row];
    const finder cells = finder_make(table->cells + span->first, span->count, fold_name);
    if (names_columns(table, &cells, like)) {
        return HEADER;
    }
    const contrast seen = contrast_row(table, row);
    const int64_t unknown_words = seen.words_over_numbers + seen.new_words;
    /* A word above numbers is a name, unless it is a level of a scale such as 2, 4, 5+. */
    if (seen.words_over_numbers > 0 && seen.known_words <= unknown_words &&
        !could_be_inputs(table, seen, like)) {
        return seen.words_over_numbers > seen.numbers ? HEADER : UNCLEAR;
    }
    if (seen.numbers > 0 || seen.known_words >= unknown_words) {
        return DATA;
    }
    return like && holds_known_word(&cells, like) ? DATA : NEW_WORDS;
}

static bool is_like_header(const grid *table, int64_t row, const schema *like) {
    const verdict found = judge(table, row, like);
    return found == HEADER || found == NEW_WORDS;
}

static void skip_rows(grid *table, int64_t count) {
    table->rows += count;
    table->row_count -= count;
}

/* Whether the first row could be a header that leaves some columns unnamed. */
static bool is_header_with_gaps(const grid *table, const schema *like) {
    return table->rows[0].count == table->width && grid_count_filled(table, 0) > 1 &&
           judge(table, 0, like) == HEADER;
}

/* How many rows lie above a header. A title is too short or too empty to be the header, and starts
 * with no number, as a short row of data might. */
static int64_t count_title_rows(const grid *table, const schema *like) {
    int64_t fullest = 0;
    for (int64_t i = 0; i < table->row_count && i < SAMPLED_ROWS; i++) {
        const int64_t filled = grid_count_filled(table, i);
        fullest = filled > fullest && filled <= table->width ? filled : fullest;
    }
    for (int64_t i = 0; i < table->row_count && i <= MOST_TITLE_ROWS; i++) {
        const int64_t filled = grid_count_filled(table, i);
        const bool index_unnamed = *grid_cell(table, i, 0) == '\0' && filled > 1;
        if (filled + index_unnamed >= fullest && filled <= table->width &&
            !(*grid_cell(table, i, 0) == '#' && table->rows[i].count != table->width)) {
            const bool promised = table->flags->header && !is_header_with_gaps(table, like);
            return i > 0 && (promised || is_like_header(table, i, like)) ? i : 0;
        }
        if (cell_is_number(grid_cell(table, i, 0)) && filled > 1) {
            break;
        }
    }
    return 0;
}

/* A comment, or Excel's sep= line: all that is safe to skip above data without a header. */
static bool is_remark(const grid *table, int64_t row, const schema *like) {
    const char *first = grid_cell(table, row, 0);
    if (!text_equal(first, "#") && strncmp(first, "# ", 2) != 0) {
        return text_equal(first, "sep=");
    }
    return table->rows[row].count != table->width ||
           (table->flags->no_header && judge(table, row, like) != DATA);
}

static void skip_title(grid *table, const schema *like) {
    int64_t count = table->flags->no_header ? 0 : count_title_rows(table, like);
    while (count < table->row_count - 1 && is_remark(table, count, like)) {
        count++;
    }
    if (count > 0) {
        note("%s: skipped the title above line %" PRId64, table->file, table->rows[count].line);
        skip_rows(table, count);
    }
}

void grid_take_header(grid *table) {
    table->names = allocate(table->width, sizeof *table->names);
    for (int64_t j = 0; j < table->width; j++) {
        const char *name = grid_cell(table, 0, j);
        name += j == 0 && strncmp(name, "# ", 2) == 0 ? 2 : 0; /* as NumPy writes a header */
        table->names[j] = *name ? name : position_name(j, table->width);
    }
    text_pack(table->names, table->width);
    skip_rows(table, 1);
}

/* Names such as 0,1,2,3 or 2023,2024,label look like data. */
static void warn_of_numeric_header(const grid *table) {
    const contrast seen = contrast_row(table, 0);
    bool counts_up = table->width >= 4;
    for (int64_t j = 0; j < table->width && counts_up; j++) {
        counts_up = text_equal(grid_cell(table, 0, j), format_decimal((double)j).text);
    }
    if (counts_up || (seen.lone_words > 0 && seen.lone_words >= seen.known_words)) {
        warning("%s: line %" PRId64 " is read as data, but may be a header; if so, give --header",
                table->file, table->rows[0].line);
    }
}

/* A model with names would miss them in a row of data. Without names, nothing checks the guess. */
static void report_guessed_header(const grid *table, const schema *like) {
    if (like && schema_is_named(like)) {
        return;
    }
    if (table->every_row) {
        fail("%s, line %" PRId64 " may be a header, or a row of new categories; give --header or "
             "--no-header",
             table->file, table->rows[0].line);
    }
    note("%s: line %" PRId64 " is read as the header; if it is data, give --no-header", table->file,
         table->rows[0].line);
}

static bool has_header(const grid *table, const schema *like) {
    if (table->flags->header || table->flags->no_header) {
        return table->flags->header;
    }
    const verdict first = judge(table, 0, like);
    if (first == UNCLEAR) {
        grid_fail(table, 0, contrast_row(table, 0).word_column,
                  "is not a number, though others on its line are; correct it, or give --header if "
                  "this line names the columns");
    }
    if (first == DATA) {
        warn_of_numeric_header(table);
    }
    if (first == NEW_WORDS) {
        report_guessed_header(table, like);
    }
    if (first == HEADER && contrast_row(table, 0).numbers == table->width) {
        warning("%s: line %" PRId64 " is read as the header, since its numbers name the model's "
                "columns; if it is data, give --no-header",
                table->file, table->rows[0].line);
    }
    return first != DATA;
}

/* Drops the empty columns that trailing separators make. Data without a header keeps those that the
 * model needs, since there they are missing cells. */
static void trim_width(grid *table, int64_t needed) {
    int64_t used = needed < table->width ? needed : table->width;
    for (int64_t i = 0; i < table->row_count; i++) {
        const int64_t count = table->rows[i].count;
        for (int64_t j = used; j < count && j < table->width; j++) {
            used = *grid_cell(table, i, j) ? j + 1 : used;
        }
    }
    table->width = used;
}

void grid_check_lengths(const grid *table) {
    for (int64_t i = 0; i < table->row_count; i++) {
        int64_t count = table->rows[i].count;
        while (count > table->width && !*grid_cell(table, i, count - 1)) {
            count--;
        }
        if (count != table->width) {
            fail("%s, line %" PRId64 ": the row has %" PRId64 " cell%s, but others have %" PRId64
                 "; check its separators and quotes, or give --separator%s",
                 table->file, table->rows[i].line, count, count == 1 ? "" : "s", table->width,
                 strchr(" \t", table->separator) && !table->tabs_are_spaces
                     ? " whitespace if any run of tabs and spaces is one separator"
                     : "");
        }
    }
}

/* One bit if the cell is a word for a total, and otherwise none. */
static unsigned total_word(const char *cell) {
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum"};
    if (!*cell || !strchr("tTgGsS", *cell)) {
        return 0;
    }
    char *folded = fold_text(cell);
    const int found = text_find(folded, words, COUNT_OF(words));
    release(folded);
    return found < 0 ? 0 : 1U << found;
}

static unsigned total_words_above(const grid *table, int64_t column, int64_t end) {
    unsigned words = column < table->width ? table->habits[column].total_words : 0;
    for (int64_t i = 0; i < end; i++) {
        words |= total_word(grid_cell(table, i, column));
    }
    return words;
}

static bool is_known_word(const char *cell, const schema *like) {
    const finder cells = finder_make(&cell, 1, fold_text);
    return like && holds_known_word(&cells, like);
}

/* A last row with such a word is one of totals, unless the word occurs above it or in training. */
static void find_totals(grid *table, const schema *like) {
    if (!table->is_last) {
        for (int64_t j = 0; j < table->width; j++) {
            table->habits[j].total_words = total_words_above(table, j, table->row_count);
        }
        return;
    }
    const int64_t last = table->row_count - 1;
    bool totals = false;
    for (int64_t j = 0; j < table->rows[last].count && !totals; j++) {
        const unsigned title = total_word(grid_cell(table, last, j));
        totals = title && !(title & total_words_above(table, j, last)) &&
                 !is_known_word(grid_cell(table, last, j), like);
    }
    if (!totals || table->rows_before + last <= 1) {
        return;
    }
    if (table->every_row) {
        warning("%s: line %" PRId64 " is read as data, but looks like a row of totals; if so, "
                "delete it",
                table->file, table->rows[last].line);
    } else {
        warning("%s: skipped line %" PRId64 ", a row of totals; if it is data, move it up",
                table->file, table->rows[last].line);
        table->row_count--;
    }
}

/* Spreadsheets leave such rows too, where there is no data. */
static void warn_of_bare_rows(grid *table) {
    for (int64_t i = 0; table->every_row && !table->met_bare_row && i < table->row_count; i++) {
        if (table->rows[i].count > 1 && !*grid_cell(table, i, 0) &&
            grid_count_filled(table, i) == 0) {
            warning("%s: rows that hold only separators, from line %" PRId64 ", are read as rows "
                    "of missing cells",
                    table->file, table->rows[i].line);
            table->met_bare_row = true;
        }
    }
}

/* Joining files repeats the header, which in columns of text would pass for data. */
static void refuse_repeated_header(const grid *table) {
    for (int64_t i = 0; table->names && i < table->row_count && table->width > 1; i++) {
        int64_t same = 0;
        while (same < table->width && text_equal(grid_cell(table, i, same), table->names[same])) {
            same++;
        }
        if (same == table->width && !cell_is_number(table->names[same - 1])) {
            fail("%s, line %" PRId64 ": the header is repeated; delete this line", table->file,
                 table->rows[i].line);
        }
    }
}

/* R's write.table starts each row with its name, and has no heading for these. The first row's
 * cells then move one place on. Between commas, the extra cell may be half of a decimal instead. */
static void head_row_names(grid *table, const schema *like) {
    const int64_t width = table->width;
    if (!strchr(" \t", table->separator) || table->flags->no_header || width < 3 ||
        table->row_count < 2 || table->rows[0].count != width - 1 ||
        grid_count_filled(table, 0) != width - 1 || grid_count_filled(table, 1) != width ||
        is_remark(table, 0, like) || judge(table, 1, like) != DATA) {
        return;
    }
    for (int64_t j = 0; j < width - 1; j++) {
        if (is_value(grid_cell(table, 0, j))) {
            return;
        }
    }
    note("%s: line %" PRId64 " is one cell short, so the first column is read as row names",
         table->file, table->rows[0].line);
    const grid_row last = table->rows[table->row_count - 1];
    int64_t end = last.first + last.count;
    const grid_row header = {end, width, table->rows[0].line};
    APPEND(table->cells, end, "");
    for (int64_t j = 0; j < width - 1; j++) {
        APPEND(table->cells, end, grid_cell(table, 0, j));
    }
    table->rows[0] = header;
}

static int64_t width_needed(const schema *like) {
    const int64_t remembered = like->columns ? parse_position_name(like->columns[0].name).width : 0;
    return remembered > 0 ? remembered : like->column_count;
}

void grid_find_data(grid *table, const schema *like) {
    if (table->rows_before > 0) {
        find_totals(table, like);
        grid_check_lengths(table);
        refuse_repeated_header(table);
        warn_of_bare_rows(table);
        return;
    }
    head_row_names(table, like);
    skip_title(table, like);
    find_totals(table, like);
    const int64_t full_width = table->width;
    trim_width(table, 1);
    grid_check_lengths(table);
    if (has_header(table, like)) {
        grid_take_header(table);
        refuse_repeated_header(table);
    } else if (like) {
        table->width = full_width;
        trim_width(table, width_needed(like));
    }
    if (table->row_count == 0) {
        fail("%s has a header but no data rows; if its one line is data, give --no-header",
             table->file);
    }
    warn_of_bare_rows(table);
}

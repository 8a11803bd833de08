/* A table as cells of text, trimmed and unquoted, without its blank rows. */
#ifndef MERCER_CLI_GRID_H
#define MERCER_CLI_GRID_H

#include "read/dataset.h"
#include "read/dictionary.h"
#include "read/source.h"

#include <math.h>

typedef struct grid_row {
    int64_t first, count; /* among the grid's cells */
    int64_t line;
} grid_row;

/* What earlier batches settled about a column. */
typedef struct column_habits {
    char mark;             /* decimal; 0 until a cell has had one */
    unsigned wrong_orders; /* a bit for each date order that some cell rules out */
    unsigned total_words;  /* a bit for each word for a total that has occurred as data */
    bool respelt;          /* whether a warning has named two of its spellings */
} column_habits;

/* Which decimal marks the columns are sure to have, found in each batch when first needed. */
typedef struct grid_marks {
    bool weighed, points, commas;
    char assumed; /* for a column that could not tell, if any */
} grid_marks;

/* What the file says of a column, where it has types as ARFF does. */
typedef struct declaration {
    mercer_column_kind kind;
    dictionary values;        /* all that a nominal column may hold; otherwise empty */
    const char *date_pattern; /* see cell_date_by_pattern; or NULL */
} declaration;

/* Holds one batch of rows. */
typedef struct grid {
    const char *file;
    const data_flags *flags;
    bool every_row;          /* rows of totals or of bare separators are data too */
    text_list missing;       /* the spellings of --missing, and of the model */
    double *missing_numbers; /* those of them that are numbers */
    int64_t missing_number_count;
    char separator;
    bool tabs_are_spaces;  /* outside quotes */
    int64_t width;         /* the most common count of cells in a row */
    const char **names;    /* NULL without a header */
    declaration *declared; /* NULL unless the file has types */
    grid_marks *marks;
    column_habits *habits;
    bool met_bare_row, met_blank_line;

    int64_t rows_before; /* of data, in earlier batches */
    bool is_last;
    char *text;
    const char **cells;
    grid_row *all_rows, *rows; /* `rows` leaves out a title and header */
    int64_t row_count;
    double *weights; /* NULL unless the file gives rows weights apart from its columns */
} grid;

/* A grid with no rows yet. */
grid grid_start(const data_request *request, const source *file);

/* Makes room for what is settled about each column, once the width is known. */
void grid_set_width(grid *table, int64_t width);

/* Counts the rows of a batch that has been released, and empties the grid for the next. */
void grid_next_batch(grid *table);

/* Splits the next batch off decoded text. The file's last row is always in the last batch. */
void grid_split(grid *table, source *file, window_size batch);

/* Frees the batch, with the text of its cells. */
void grid_release(const grid *table);

/* Reduces the rows to the data: skips a title, takes the header, and checks each row's length. */
void grid_find_data(grid *table, const schema *like);

void grid_check_lengths(const grid *table);

/* Makes the first row the header. */
void grid_take_header(grid *table);

/* Cells past the end of a row are empty. */
static inline const char *grid_cell(const grid *table, int64_t row, int64_t column) {
    const grid_row *cells = &table->rows[row];
    return column < cells->count ? table->cells[cells->first + column] : "";
}

/* Whether it has a usual spelling of a missing cell, or one of `missing`. */
bool grid_is_missing(const grid *table, const char *cell);

/* Whether it is one of `missing`, as text or as a number with a decimal point. */
bool grid_names_missing(const grid *table, const char *cell);

/* NaN for one of `missing_numbers`, and otherwise the value. */
static inline double grid_number(const grid *table, double value) {
    for (int64_t i = 0; i < table->missing_number_count; i++) {
        value = value == table->missing_numbers[i] ? NAN : value;
    }
    return value;
}

/* How many of a row's cells are not empty. */
int64_t grid_count_filled(const grid *table, int64_t row);

/* "column 'age'", or "column 3". */
const char *grid_column_label(const grid *table, int64_t column);

/* Ends the command with "FILE, line 7, column 'age': 'CELL' <cause>". */
_Noreturn void grid_fail(const grid *table, int64_t row, int64_t column, const char *cause);

#endif

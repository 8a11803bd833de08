#include "read/plain_table.h"

#include "common/memory.h"
#include "common/output.h"
#include "read/cell.h"

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

/* The head has more rows than any guess about a table looks at. */
enum { HEAD_ROWS = 256, SMALLEST_FILE = 1 << 18, WINDOW_BYTES = 4 << 20, WINDOWS_IN_BUDGET = 16 };
enum { MOST_PIECES = 16, MOST_SPELLINGS = 4096 };

static bool read_cell(const grid *head, const char *cell, double *value) {
    if (parse_decimal(cell, value)) {
        *value = grid_number(head, *value);
        return true;
    }
    *value = NAN;
    return grid_is_missing(head, cell);
}

static bool row_is_plain(const grid *head, int64_t row) {
    double value = 0;
    int64_t column = 0;
    while (column < head->width && read_cell(head, grid_cell(head, row, column), &value)) {
        column++;
    }
    return column == head->width && head->rows[row].count == head->width;
}

/* Beside semicolons, 1.234 may be a thousand and more, unless some cell shows otherwise. */
static bool has_decimal_points(const grid *head) {
    bool sure = head->separator != ';';
    for (int64_t at = head->width; !sure && at < head->row_count * head->width; at++) {
        const char *cell = grid_cell(head, at / head->width, at % head->width);
        double value = 0;
        sure = cell_number(cell, '.', &value) && !cell_number(cell, ',', &value);
    }
    return sure;
}

static bool give_up(plain_table *table) {
    source_close(&table->file);
    grid_release(&table->head);
    release(table->values);
    release((void *)table->labels);
    dictionary_release(&table->spellings);
    return false;
}

bool plain_table_open(const data_request *request, plain_table *table) {
    const data_flags *flags = request->flags;
    struct stat status;
    if (flags->categorical.count > 0 || flags->decimal || is_standard_stream(request->path) ||
        stat(request->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size < SMALLEST_FILE) {
        return false;
    }
    *table = (plain_table){.file = source_open(request->path)};
    source_decode(&table->file, flags->encoding);
    grid *head = &table->head;
    /* A head that skips any line is not plain, so it leaves those notes to the other reader. */
    *head = grid_start(request, &table->file);
    head->met_bare_row = head->met_blank_line = true;
    grid_split(head, &table->file, (window_size){INT64_MAX, HEAD_ROWS});
    bool plain = !head->is_last && strchr(",;|\t ", head->separator) && head->width > 1 &&
                 head->rows[0].count == head->width &&
                 head->rows[head->row_count].line == head->row_count + 1 &&
                 has_decimal_points(head);
    for (int64_t row = 1; plain && row < head->row_count; row++) {
        plain = row_is_plain(head, row) && grid_count_filled(head, row) > 0;
    }
    return plain || give_up(table);
}

/* Some whole lines of a window. */
typedef struct piece {
    char *text;
    const grid *head;
    int64_t rows, width, labelled;
    double *values;
    const char **labels; /* NULL, or they are left pointing into the window */
    char separator;
    bool plain;
    bool threaded;
    pthread_t thread;
} piece;

/* Ends the cell with a NUL. Returns the start of the next one, or NULL if this one is not plain. */
static char *parse_cell(const grid *head, char *at, char ending, double *value) {
    char *end = (char *)scan_decimal(at, value);
    const bool is_number = end && (*end == ending || (ending == '\n' && !*end)) && isfinite(*value);
    end = is_number ? end : at + strcspn(at, (char[]){ending, '\n', '\0'});
    const bool ends_well = *end == ending || (ending == '\n' && !*end);
    *end = '\0';
    *value = grid_number(head, *value);
    return ends_well && (is_number || ((*at || ending != ' ') && read_cell(head, at, value)))
               ? end + 1
               : NULL;
}

static void *parse_piece(void *argument) {
    piece *self = argument;
    const piece own = *self;
    char *at = own.text;
    for (int64_t row = 0; row < own.rows; row++) {
        const char *start = at;
        for (int64_t j = 0; j < own.width; j++) {
            if (j == own.labelled && own.labels) {
                own.labels[row] = at;
            }
            at = parse_cell(own.head, at, (char)(j + 1 < own.width ? own.separator : '\n'),
                            &own.values[row * own.width + j]);
            if (!at) {
                return NULL;
            }
        }
        if (at - start == own.width) { /* bare separators */
            return NULL;
        }
    }
    self->plain = true;
    return NULL;
}

/* Counts the lines up to the one that reaches `end`, and moves past them. */
static int64_t pass_lines(char **at, const char *end) {
    int64_t lines = 0;
    for (; *at < end; lines++) {
        *at = strchrnul(*at, '\n') + 1;
    }
    return lines;
}

/* Gives the labels from `first` a copy of their text, or gives them all up. */
static void keep_labels(plain_table *table, int64_t first) {
    dictionary *known = &table->spellings;
    for (int64_t row = first; table->labels && row < table->rows; row++) {
        const char *cell = table->labels[row];
        int64_t found = dictionary_find(known, cell);
        found = found >= 0 ? found : dictionary_add(known, text_format("%s", cell));
        table->labels[row] = grid_is_missing(&table->head, cell) ? NULL : known->words[found].text;
        if (known->count > MOST_SPELLINGS) {
            release((void *)table->labels);
            table->labels = NULL;
        }
    }
}

static void make_room(plain_table *table, int64_t rows) {
    table->rows += rows;
    table->values = reserve(table->values, table->rows * table->head.width, sizeof *table->values);
    if (table->labels) {
        table->labels = reserve((void *)table->labels, table->rows, sizeof *table->labels);
    }
}

static bool read_window(plain_table *table, int64_t labelled, int count) {
    source *file = &table->file;
    int64_t size = file->size;
    while (size > 0 && file->bytes[size - 1] == '\n') {
        size--;
    }
    piece pieces[MOST_PIECES];
    char *at = file->bytes;
    int64_t rows = 0;
    for (int i = 0; i < count; i++) {
        pieces[i] = (piece){at, &table->head, .width = table->head.width, .labelled = labelled,
                            .separator = table->head.separator};
        rows += pieces[i].rows = pass_lines(&at, file->bytes + size * (i + 1) / count);
    }
    const int64_t first = table->rows;
    make_room(table, rows);
    for (int64_t i = 0, row = first; i < count; row += pieces[i++].rows) {
        pieces[i].values = table->values + row * table->head.width;
        pieces[i].labels = table->labels ? table->labels + row : NULL;
        pieces[i].threaded =
            i > 0 && pthread_create(&pieces[i].thread, NULL, parse_piece, &pieces[i]) == 0;
    }
    bool plain = true;
    for (int i = 0; i < count; i++) {
        pieces[i].threaded ? (void)pthread_join(pieces[i].thread, NULL)
                           : (void)parse_piece(&pieces[i]);
        plain &= pieces[i].plain;
    }
    file->lines_before += rows; /* whose ends are gone */
    if (plain) {
        keep_labels(table, first);
    }
    return plain;
}

bool plain_table_read(plain_table *table, int64_t labelled, int threads) {
    const grid *head = &table->head;
    bool plain = row_is_plain(head, 0) && grid_count_filled(head, 0) > 0;
    table->labels = labelled < 0 ? NULL : allocate(0, sizeof *table->labels);
    make_room(table, head->row_count);
    for (int64_t row = 0; row < head->row_count; row++) {
        for (int64_t j = 0; j < head->width; j++) {
            (void)read_cell(head, grid_cell(head, row, j), &table->values[row * head->width + j]);
        }
        if (table->labels) {
            table->labels[row] = grid_cell(head, row, labelled);
        }
    }
    keep_labels(table, 0);
    const int64_t share = memory_left() / WINDOWS_IN_BUDGET;
    const window_size window = {share < WINDOW_BYTES ? share : WINDOW_BYTES, INT64_MAX};
    while (plain && table->file.bytes) {
        source_fill(&table->file, window);
        plain = read_window(table, labelled, threads < MOST_PIECES ? threads : MOST_PIECES);
        source_drop(&table->file, table->file.size);
    }
    return plain || give_up(table);
}

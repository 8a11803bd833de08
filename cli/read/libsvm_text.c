/* LIBSVM text: `label index:value ...` on each line, where absent indices are zero. */
#include "read/libsvm_text.h"

#include "common/memory.h"
#include "read/formats.h"
#include "read/layout.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_INDEX = INT32_MAX - 1, SAMPLED_LINES = 50 };

typedef struct reader {
    const source *file;
    const data_request *request; /* NULL where lines start with numbers, not a label's text */
    bool placeholders;
    int64_t leading_count;
    double *leading;
    int64_t line;
    const char *line_start;
    int64_t rows, entries;
    int64_t *offsets, *indices;
    double *values;
    const char **labels;
    int64_t lowest_index, highest_index;
    int64_t numeric_labels, word_labels;
    int64_t first_word_line, first_blank_line;
    const char *first_word;
} reader;

typedef struct entry {
    int64_t index;
    double value;
} entry;

static bool ends_line(char letter) {
    return letter == '\n' || letter == '\0' || letter == '#';
}

static bool ends_token(char letter) {
    return letter == ' ' || letter == '\t' || ends_line(letter);
}

static const char *skip_spaces(const char *at) {
    while (*at == ' ' || *at == '\t') {
        at++;
    }
    return at;
}

static const char *skip_token(const char *at) {
    while (!ends_token(*at)) {
        at++;
    }
    return at;
}

static const char *next_line(const char *at) {
    at = strchrnul(at, '\n');
    return at + (*at == '\n');
}

static bool starts_pair(const char *at) {
    const char *index = at + (*at == '+');
    const size_t digits = strspn(index, "0123456789");
    return (digits > 0 && index[digits] == ':') || strncmp(at, "qid:", 4) == 0;
}

/* As in LIBSVM, spaces may follow the colon. */
static const char *skip_pair(const char *at) {
    const char *end = skip_token(at);
    return end[-1] == ':' && !starts_pair(skip_spaces(end)) ? skip_token(skip_spaces(end)) : end;
}

/* Such as 9:30. */
static bool is_like_clock(const char *pair) {
    const char *colon = strchr(pair, ':');
    return strtol(pair, NULL, 10) <= 24 && strspn(colon + 1, "0123456789") == 2 && colon[1] < '6' &&
           ends_token(colon[3]);
}

/* Whether the line is several labels and then pairs alone, as in `1,3 1:0.5 2:1`. A table's row may
 * end with times of day, or with one cell such as `won 3:1`. */
static bool has_several_labels(const char *line) {
    const char *at = line;
    int words = 0;
    for (; !ends_line(*at) && !starts_pair(at); words++) {
        at = skip_spaces(skip_token(at));
    }
    const size_t length = (size_t)(at - line);
    if (words < 2 && !memchr(line, ',', length)) {
        return false;
    }
    int pairs = 0;
    int clocks = 0;
    for (; starts_pair(at); at = skip_spaces(skip_pair(at)), pairs++) {
        double value = 0;
        const char *end = scan_decimal(skip_spaces(strchr(at, ':') + 1), &value);
        if (!end || !ends_token(*end)) {
            return false;
        }
        clocks += is_like_clock(at);
    }
    const bool numbered = strspn(line, "0123456789+-, \t") >= length;
    return ends_line(*at) && clocks < pairs && (numbered || pairs > 1) &&
           !memchr(line, ';', length);
}

/* A table's row may hold a time of day, but then has a separator or a date before it. */
static bool line_has_pairs(const char *first) {
    const char *second = skip_spaces(starts_pair(first) ? skip_pair(first) : skip_token(first));
    const size_t length = (size_t)(skip_token(first) - first);
    if (starts_pair(first)) {
        return strcspn(first, ",;|") >= length && (ends_line(*second) || starts_pair(second));
    }
    double label = 0;
    const char *end = scan_decimal(first, &label);
    const bool dated = end && (*end == '-' || *end == '/' || *end == '.');
    return starts_pair(second) && !dated && strcspn(first, ",;|/") >= length;
}

bool looks_like_libsvm_text(const source *file, bool expected) {
    int votes = 0;
    int sampled = 0;
    for (const char *at = file->bytes; *at && sampled < SAMPLED_LINES; at = next_line(at)) {
        at = skip_spaces(at);
        if (ends_line(*at)) {
            continue;
        }
        const char *end = skip_token(at);
        const size_t length = (size_t)(end - at);
        const bool lone = ends_line(*skip_spaces(end)) && !memchr(at, ',', length) &&
                          !memchr(at, ';', length) && !memchr(at, ':', length);
        if (lone) {
            votes += expected;
        } else {
            votes += line_has_pairs(at) || has_several_labels(at) ? 2 : -1;
            sampled++;
        }
    }
    return votes > 0;
}

static char *copy_token(const char *token) {
    return text_format("%.*s", (int)(skip_token(token) - token), token);
}

static _Noreturn void fail_at(const reader *in, const char *token, const char *cause) {
    if (in->leading_count <= 1 && has_several_labels(in->line_start)) {
        fail("%s, line %" PRId64 ": '%s' starts several labels, as in multi-label data, but a row "
             "may have only one; fit a model for each label, on a file that has 1 where a row has "
             "it and -1 where not. A decimal mark must be a point, and a table needs --format csv",
             in->file->name, in->line, text_excerpt(copy_token(in->line_start)));
    }
    fail("%s, line %" PRId64 ": '%s' %s", in->file->name, in->line, text_excerpt(copy_token(token)),
         cause);
}

static const char *read_pair(reader *in, const char *token) {
    int64_t index = 0;
    const char *at = token + (*token == '+');
    for (; is_digit(*at) && index <= LARGEST_INDEX; at++) {
        index = index * 10 + (*at - '0');
    }
    if (index > LARGEST_INDEX) {
        fail_at(in, token, text_format("has an index above the limit of %d", LARGEST_INDEX));
    }
    if (*at != ':' || at == token || at[-1] == '+') {
        fail_at(in, token, "is not index:value, with a whole index from 0");
    }
    if (index == 0 && in->placeholders) {
        return skip_pair(token); /* a test row's serial number is a placeholder */
    }
    double value = 0;
    at = scan_decimal(skip_spaces(at + 1), &value);
    if (!at || !ends_token(*at) || !isfinite(value)) {
        fail_at(in, token, "has no finite number, such as 0.5, after its colon");
    }
    in->indices[in->entries] = index;
    in->values[in->entries++] = value;
    return at;
}

static int compare_entries(const void *a, const void *b) {
    const int64_t left = ((const entry *)a)->index;
    const int64_t right = ((const entry *)b)->index;
    return (left > right) - (left < right);
}

static void sort_row(reader *in, int64_t start) {
    const int64_t count = in->entries - start;
    entry *row = allocate(count, sizeof *row);
    for (int64_t k = 0; k < count; k++) {
        row[k] = (entry){in->indices[start + k], in->values[start + k]};
    }
    qsort(row, (size_t)count, sizeof *row, compare_entries);
    for (int64_t k = 0; k < count; k++) {
        if (k > 0 && row[k].index == row[k - 1].index) {
            fail("%s, line %" PRId64 ": '%" PRId64 ":%s' repeats index %" PRId64, in->file->name,
                 in->line, row[k].index, format_decimal(row[k].value).text, row[k].index);
        }
        in->indices[start + k] = row[k].index;
        in->values[start + k] = row[k].value;
    }
    release(row);
}

static void finish_row(reader *in) {
    const int64_t start = in->offsets[in->rows];
    for (int64_t k = start + 1; k < in->entries; k++) {
        if (in->indices[k] <= in->indices[k - 1]) {
            sort_row(in, start);
            break;
        }
    }
    if (in->entries > start) {
        const int64_t last = in->indices[in->entries - 1];
        in->lowest_index = in->indices[start] == 0 ? 0 : in->lowest_index;
        in->highest_index = last > in->highest_index ? last : in->highest_index;
    }
    in->offsets[++in->rows] = in->entries;
}

/* Copies the label to `store`, and returns the room that follows it. */
static char *read_label(reader *in, const char *token, char *store) {
    static const char *const not_finite[] = {"nan", "NaN", "inf", "-inf", "+inf"};
    const size_t length = (size_t)(skip_token(token) - token);
    memmove(store, token, length);
    store[length] = '\0';
    double value = 0;
    if (parse_decimal(store, &value)) {
        in->numeric_labels++;
    } else if (strpbrk(store, ",:") || isinf(value) ||
               text_find(store, not_finite, COUNT_OF(not_finite)) >= 0) {
        fail_at(in, store, "is not a label: one word, or one finite number such as 0.5");
    } else if (token[length] == '#') {
        fail_at(in, store,
                "runs into a #, which makes the rest of the line a comment; rename the class");
    } else if (in->word_labels++ == 0) {
        in->first_word = store;
        in->first_word_line = in->line;
    }
    in->labels[in->rows] = store;
    return store + length + 1;
}

static const char *read_leading(reader *in, const char *at) {
    for (int64_t k = 0; k < in->leading_count; k++) {
        double *value = &in->leading[in->rows * in->leading_count + k];
        const char *end = scan_decimal(at, value);
        if (!end || !ends_token(*end) || !isfinite(*value)) {
            fail_at(in, at,
                    in->leading_count == 1
                        ? "is not a finite number, with which each line must start"
                        : text_format("stands where number %" PRId64 " of the line's first %" PRId64
                                      " should",
                                      k + 1, in->leading_count));
        }
        at = skip_spaces(end);
    }
    return at;
}

static void read_lines(reader *in, char *store) {
    for (const char *at = in->file->bytes; *at; at = next_line(at)) {
        in->line++;
        in->line_start = at = skip_spaces(at);
        if (*at == '\n' && !in->first_blank_line) {
            in->first_blank_line = in->line;
        }
        if (ends_line(*at)) {
            continue;
        }
        if (!in->request) {
            at = read_leading(in, at);
        } else if (!starts_pair(at)) {
            store = read_label(in, at, store);
            at = skip_spaces(skip_token(at));
        } else if (in->request->needs_target) {
            fail_at(in, at, "stands where the label should");
        }
        while (!ends_line(*at)) {
            const bool query = *at == 'q' && starts_pair(at);
            at = skip_spaces(query ? skip_pair(at) : read_pair(in, at));
        }
        finish_row(in);
    }
}

/* Sizes every array in one pass, and returns room for the labels' text. */
static char *make_room(reader *in) {
    int64_t lines = 0;
    int64_t label_bytes = 0;
    for (const char *at = in->file->bytes; *at; at = next_line(at)) {
        at = skip_spaces(at);
        lines += !ends_line(*at);
        label_bytes += ends_line(*at) ? 0 : skip_token(at) - at + 1;
    }
    int64_t colons = 0;
    for (int64_t i = 0; i < in->file->size; i++) {
        colons += in->file->bytes[i] == ':';
    }
    in->offsets = allocate(lines + 1, sizeof *in->offsets);
    in->labels = allocate(lines, sizeof *in->labels);
    in->leading = allocate_matrix(lines, in->leading_count, sizeof *in->leading);
    in->indices = allocate(colons, sizeof *in->indices);
    in->values = allocate(colons, sizeof *in->values);
    return allocate(label_bytes, 1);
}

/* In training rows, 0:i says which column holds the row's own kernel values. */
static int64_t serial_of(const reader *in, int64_t row, bool *taken) {
    const int64_t k = in->offsets[row];
    const double serial = k < in->offsets[row + 1] && in->indices[k] == 0 ? in->values[k] : 0;
    if (serial < 1 || serial > (double)in->rows || serial != floor(serial) ||
        taken[(int64_t)serial - 1]) {
        fail("%s, row %" PRId64 ": a precomputed kernel's rows start with 0:1 to 0:%" PRId64
             ", each once",
             in->file->name, row + 1, in->rows);
    }
    taken[(int64_t)serial - 1] = true;
    return (int64_t)serial - 1;
}

static void make_kernel_matrix(const reader *in, dataset *out) {
    const schema *like = in->request->like;
    const int64_t columns = like ? like->column_count : in->rows;
    if (in->highest_index > columns) {
        fail("%s has index %" PRId64 ", but a precomputed kernel has one for each of the %" PRId64
             " training rows",
             in->file->name, in->highest_index, columns);
    }
    double *values = allocate_matrix(in->rows, columns, sizeof *values);
    bool *taken = allocate(in->rows, sizeof *taken);
    out->labels = allocate(in->rows, sizeof *out->labels);
    for (int64_t i = 0; i < in->rows; i++) {
        const int64_t row = like || in->lowest_index > 0 ? i : serial_of(in, i, taken);
        out->labels[row] = in->labels[i];
        for (int64_t k = in->offsets[i]; k < in->offsets[i + 1]; k++) {
            if (in->indices[k] > 0) {
                values[row * columns + in->indices[k] - 1] = in->values[k];
            }
        }
    }
    release(in->indices);
    release(in->values);
    out->values = values;
    out->row_stride = out->schema.column_count = columns;
    out->column_stride = 1;
}

static libsvm_rows take_rows(const reader *in) {
    for (int64_t k = 0; k < in->entries; k++) {
        in->indices[k] -= in->lowest_index;
    }
    return (libsvm_rows){.count = in->rows,
                         .columns =
                             in->highest_index > 0 ? in->highest_index + 1 - in->lowest_index : 1,
                         .first_index = (int)in->lowest_index,
                         .offsets = in->offsets,
                         .indices = in->indices,
                         .values = in->values,
                         .leading = in->leading};
}

static void make_sparse(const reader *in, dataset *out) {
    const libsvm_rows rows = take_rows(in);
    out->values = rows.values;
    out->offsets = rows.offsets;
    out->indices = rows.indices;
    out->labels = in->labels;
    out->first_index = rows.first_index;
    out->schema.column_count = rows.columns;
}

libsvm_rows read_libsvm_rows(const source *file, int64_t leading, bool placeholders) {
    reader in = {.file = file,
                 .placeholders = placeholders,
                 .leading_count = leading,
                 .line = file->lines_before,
                 .lowest_index = 1};
    read_lines(&in, make_room(&in));
    return take_rows(&in);
}

/* Where rows have no labels, a row of zeros would be a blank line. */
static void warn_of_blank_lines(reading *text, const reader *in) {
    bool *warned = text->state = text->state ? text->state : allocate(1, sizeof *warned);
    const bool unlabelled = in->rows > 0 && in->numeric_labels + in->word_labels == 0;
    if (in->request->every_row && unlabelled && in->first_blank_line && !*warned) {
        warning("%s: skipped blank lines, from line %" PRId64 "; write a row of zeros as 1:0",
                in->file->name, in->first_blank_line);
        *warned = true;
    }
}

void read_libsvm_text(reading *text, dataset *out) {
    static const char *const unnamed[] = {NULL};
    const data_request *request = text->request;
    source *file = &text->file;
    if (request->like && request->like->columns && schema_is_named(request->like)) {
        fail("%s is LIBSVM text, but a table is needed, with the columns of the training table",
             file->name);
    }
    source_fill(file, text->batch);
    reader in = {.file = file,
                 .request = request,
                 .placeholders = request->precomputed && request->like,
                 .line = file->lines_before,
                 .lowest_index = 1};
    read_lines(&in, make_room(&in));
    source_drop(file, file->size);
    text->finished = file->ended;
    if (text->finished && text->rows_before + in.rows == 0) {
        fail("%s has no data rows", file->name);
    }
    if (in.word_labels > 0 && in.numeric_labels >= in.word_labels && !request->any_labels &&
        !request->like) {
        in.line = in.first_word_line;
        in.line_start = in.first_word; /* the window is gone */
        fail_at(&in, in.first_word,
                "is not a number, as other labels are; if it is a class, give --task classify");
    }
    warn_of_blank_lines(text, &in);
    out->rows = in.rows;
    out->schema.target_count =
        request->like ? request->like->target_count == 1 : !request->no_target;
    out->schema.target_names = unnamed;
    (request->precomputed ? make_kernel_matrix : make_sparse)(&in, out);
}

/* NumPy's .npy format, versions 1 to 3: a magic string, a Python dict as text, then the values. */
#include "common/memory.h"
#include "read/formats.h"
#include "read/layout.h"
#include "read/share.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION_AT = 6, LENGTH_AT = 8, LONGEST_HEADER = 1 << 16 };

typedef struct array {
    const char *name;
    const unsigned char *bytes;
    int64_t rows, columns;
    int64_t first_row;                 /* where this is a batch of the file's rows */
    int64_t row_stride, column_stride; /* in elements */
    char kind;                         /* f, i, u or b */
    int size;                          /* of an element */
    bool big_endian;
} array;

static uint64_t load_bits(const unsigned char *bytes, int size, bool big_endian) {
    uint64_t bits = 0;
    for (int i = 0; i < size; i++) {
        bits = bits << 8 | bytes[big_endian ? i : size - 1 - i];
    }
    return bits;
}

static double decode_float(uint64_t bits, int size) {
    if (size == 2) { /* a sign, 5 bits of exponent with bias 15, and 10 of fraction */
        const int exponent = (int)(bits >> 10 & 31);
        const double fraction = (double)(bits & 1023);
        const double value = exponent == 31 ? NAN
                             : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                            : ldexp(fraction, -24);
        return bits >> 15 ? -value : value;
    }
    const union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    const union {
        uint64_t bits;
        double value;
    } wide = {bits};
    return size == 4 ? narrow.value : wide.value;
}

static double cell(const array *in, int64_t row, int64_t column) {
    const int64_t at = (row * in->row_stride + column * in->column_stride) * in->size;
    const uint64_t bits = load_bits(in->bytes + at, in->size, in->big_endian);
    const uint64_t sign = UINT64_C(1) << ((8 * in->size - 1) & 63);
    const double value = in->kind == 'f'   ? decode_float(bits, in->size)
                         : in->kind == 'i' ? (double)(int64_t)((bits ^ sign) - sign)
                                           : (double)bits;
    if (!isfinite(value)) {
        fail("%s, row %" PRId64 ", column %" PRId64 ": the value is NaN or infinite; only tables "
             "may have missing cells",
             in->name, in->first_row + row + 1, column + 1);
    }
    return value;
}

static _Noreturn void fail_damaged(const char *name) {
    fail("%s is not a .npy file, or its header is damaged", name);
}

static const char *value_of(const array *in, const char *header, const char *key) {
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    if (!at) {
        fail_damaged(in->name);
    }
    return at + 1 + strspn(at + 1, " ");
}

static void parse_type(array *in, const char *header) {
    static const char *const known[] = {"f2", "f4", "f8", "i1", "i2", "i4",
                                        "i8", "u1", "u2", "u4", "u8", "b1"};
    const char *at = value_of(in, header, "descr");
    const bool quoted = *at == '\'' || *at == '"';
    const char *type = quoted ? text_format("%.*s", (int)strcspn(at + 1, "'\""), at + 1) : "record";
    if (!*type || !strchr("<>|", *type) || text_find(type + 1, known, COUNT_OF(known)) < 0) {
        fail("%s holds values of type '%s'; save floats, integers or booleans, or use a text file",
             in->name, text_excerpt(type));
    }
    in->big_endian = type[0] == '>';
    in->kind = type[1];
    in->size = type[2] - '0';
}

static void parse_shape(array *in, const char *header) {
    const char *at = value_of(in, header, "shape");
    int64_t shape[2] = {1, 1};
    int64_t axes = 0;
    for (at += *at == '('; is_digit(*at); axes++) {
        char *end = NULL;
        shape[axes > 0] = strtoll(at, &end, 10);
        at = end + strspn(end, "L, ");
    }
    if (*at != ')') {
        fail_damaged(in->name);
    }
    if (axes < 1 || axes > 2) {
        fail("%s has %" PRId64 " dimensions; reshape it to rows and columns", in->name, axes);
    }
    if (shape[0] == 0 || shape[1] == 0) {
        fail("%s has no data", in->name);
    }
    /* One row or one column lies alike in both orders, and is taken as C order. */
    const bool by_column =
        *value_of(in, header, "fortran_order") == 'T' && shape[0] > 1 && shape[1] > 1;
    in->rows = shape[0];
    in->columns = shape[1];
    in->row_stride = by_column ? 1 : in->columns;
    in->column_stride = by_column ? in->rows : 1;
}

/* A file of rows that is not mapped passes through the window. Any other is there whole. */
typedef struct array_file {
    array whole;
    bool streamed;
    int64_t passed; /* bytes of values before the window */
    layout plan;
} array_file;

static void check_size(const array *whole, int64_t bytes) {
    const double expected = (double)whole->rows * (double)whole->columns * whole->size;
    if (expected != (double)bytes) {
        fail("%s has %" PRId64 " bytes of values, but its shape needs %.0f; it is cut short, or "
             "holds more than one array",
             whole->name, bytes, expected);
    }
}

static array_file *open_array(source *file) {
    source_fill(file, (window_size){.bytes = 2 * (int64_t)LONGEST_HEADER});
    const unsigned char *bytes = (const unsigned char *)file->bytes;
    if (!source_is_npy(file) || file->size < LENGTH_AT + 4 || bytes[VERSION_AT] < 1 ||
        bytes[VERSION_AT] > 3) {
        fail_damaged(file->name);
    }
    const int length_size = bytes[VERSION_AT] == 1 ? 2 : 4;
    const int64_t length = (int64_t)load_bits(bytes + LENGTH_AT, length_size, false);
    const int64_t start = LENGTH_AT + length_size + length;
    if (length > LONGEST_HEADER || start > file->size) {
        fail_damaged(file->name);
    }
    char *header = allocate(length + 1, 1);
    memcpy(header, bytes + start - length, (size_t)length);
    array_file *opened = allocate(1, sizeof *opened);
    array *whole = &opened->whole;
    whole->name = file->name;
    parse_type(whole, header);
    parse_shape(whole, header);
    const double expected = (double)whole->rows * (double)whole->columns * whole->size;
    opened->streamed = !file->ended && whole->column_stride == 1 && expected < 0x1p62;
    if (opened->streamed) {
        source_drop(file, start);
    } else {
        source_fill(file, WHOLE_FILE);
        check_size(whole, file->size - start);
        whole->bytes = (const unsigned char *)file->bytes + start;
    }
    return opened;
}

/* Makes the window hold the values from byte `start` to byte `end`. */
static void slide(array_file *opened, source *file, int64_t start, int64_t end) {
    const array *whole = &opened->whole;
    const bool last = end == whole->rows * whole->columns * whole->size;
    while (!file->ended && opened->passed + file->size < start) {
        opened->passed += file->size;
        source_drop(file, file->size);
        source_fill(file, (window_size){.bytes = LONGEST_HEADER});
    }
    if (file->ended) {
        check_size(whole, opened->passed + file->size);
    }
    source_drop(file, start - opened->passed);
    opened->passed = start;
    source_fill(file, last ? WHOLE_FILE : (window_size){.bytes = end - start});
    if (file->ended) {
        check_size(whole, start + file->size);
    }
}

/* Rows that lie after those of the last call. */
static array take_rows(array_file *opened, source *file, int64_t first, int64_t count) {
    array rows = opened->whole;
    const int64_t step = rows.row_stride * rows.size;
    rows.first_row = first;
    rows.rows = count;
    if (opened->streamed) {
        slide(opened, file, first * step, (first + count) * step);
        rows.bytes = (const unsigned char *)file->bytes;
    } else {
        rows.bytes += first * step;
    }
    if (!file->inflow && first > 0) {
        source_evict(file);
    }
    return rows;
}

/* The chosen columns, row after row. */
static double *gather(const array *in, const int64_t *columns, int64_t count) {
    double *values = allocate_matrix(in->rows, count, sizeof *values);
    for (int64_t i = 0; i < in->rows; i++) {
        for (int64_t j = 0; j < count; j++) {
            values[i * count + j] = cell(in, i, columns[j]);
        }
    }
    return values;
}

static bool can_borrow(const array *in, const int64_t *columns, int64_t count) {
    const bool native = in->big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    bool adjacent = count > 0;
    for (int64_t j = 0; j < count; j++) {
        adjacent = adjacent && columns[j] == columns[0] + j;
    }
    return adjacent && native && in->kind == 'f' && in->size >= 4 &&
           (uintptr_t)in->bytes % (uintptr_t)in->size == 0;
}

/* The library would find a bad value too, but could not name the file or its column. */
static const void *borrow(const array *in, const int64_t *columns, int64_t count) {
    const void *values = in->bytes + columns[0] * in->column_stride * in->size;
    for (int64_t i = 0; i < in->rows; i++) {
        for (int64_t j = 0; j < count; j++) {
            const int64_t at = i * in->row_stride + j * in->column_stride;
            if (!isfinite(in->size == 4 ? ((const float *)values)[at]
                                        : ((const double *)values)[at])) {
                cell(in, i, columns[j]);
            }
        }
    }
    return values;
}

static void take_inputs(const array *in, const layout *plan, dataset *out) {
    out->schema.column_count = plan->input_count;
    if (can_borrow(in, plan->inputs, plan->input_count)) {
        out->type = in->size == 4 ? MERCER_FLOAT32 : MERCER_FLOAT64;
        out->values = borrow(in, plan->inputs, plan->input_count);
        out->row_stride = in->row_stride;
        out->column_stride = in->column_stride;
    } else {
        out->values = gather(in, plan->inputs, plan->input_count);
        out->row_stride = plan->input_count;
        out->column_stride = 1;
    }
}

static void take_targets(const array *in, const int64_t *columns, int64_t count, dataset *out) {
    const bool in_place = in->size == 8 && in->column_stride == 1 && can_borrow(in, columns, count);
    out->schema.target_count = count;
    out->targets = in_place ? (double *)borrow(in, columns, count) : gather(in, columns, count);
    out->target_gap = in_place ? in->row_stride - count : 0;
}

static layout plan_columns(const array *in, const data_request *request) {
    const schema *like = request->like;
    for (int64_t j = 0; like && like->columns && j < like->column_count; j++) {
        if (like->columns[j].kind != MERCER_COLUMN_NUMBER) {
            fail("%s holds only numbers, but the model has categories or dates; use a table",
                 in->name);
        }
    }
    return layout_plan(request, in->name, NULL, in->columns);
}

/* Values swell less than text does as they are read, so a batch has one for every two bytes. */
static int64_t batch_rows(const reading *npy, const array *whole, int64_t left) {
    const int64_t fitting = npy->batch.bytes / 2 / whole->columns + 1;
    const int64_t most = fitting < npy->batch.lines ? fitting : npy->batch.lines;
    return most < left ? most : left;
}

void read_npy(reading *npy, dataset *out) {
    const data_request *request = npy->request;
    array_file *opened = npy->state = npy->state ? npy->state : open_array(&npy->file);
    const row_range share = share_of(request, npy->file.name, opened->whole.rows);
    out->first_row = share.first + npy->rows_before;
    const array in = take_rows(opened, &npy->file, out->first_row,
                               batch_rows(npy, &opened->whole, share.end - out->first_row));
    if (npy->rows_before == 0) {
        opened->plan = plan_columns(&in, request);
    }
    const layout *plan = &opened->plan;
    out->rows = in.rows;
    out->file_rows = opened->whole.rows;
    npy->finished = in.first_row + in.rows == share.end;
    take_inputs(&in, plan, out);
    out->schema.target_names = layout_target_names(plan);
    take_targets(&in, plan->targets, plan->target_count, out);
    out->weights = plan->weights < 0 ? NULL : gather(&in, &plan->weights, 1);
    for (int64_t i = 0; out->weights && i < in.rows; i++) {
        if (out->weights[i] < 0) {
            fail("%s, row %" PRId64 ": the weight is negative, which a weight cannot be", in.name,
                 in.first_row + i + 1);
        }
    }
    for (int i = 0; i < request->aside_count; i++) {
        request->aside[i].values = plan->aside[i] < 0 ? NULL : gather(&in, &plan->aside[i], 1);
    }
}

void read_npy_targets(reading *npy, dataset *out) {
    array_file *opened = npy->state = npy->state ? npy->state : open_array(&npy->file);
    check_label_count(npy, opened->whole.rows, out);
    const array in = take_rows(opened, &npy->file, out->first_row, out->rows);
    int64_t *columns = allocate(in.columns, sizeof *columns);
    for (int64_t j = 0; j < in.columns; j++) {
        columns[j] = j;
    }
    out->schema.target_names = allocate(in.columns, sizeof(char *));
    take_targets(&in, columns, in.columns, out);
}

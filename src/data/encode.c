/* Applies an encoder to rows. */
#include "data/encoder.h"

#include <math.h>
#include <string.h>

enum { ROWS_BETWEEN_POLLS = 1024 };

static void add_outside(matrix_outside *outside, double value) {
    outside->squares += value * value;
    outside->magnitudes += fabs(value);
}

static double scaled(const encoder *learned, int64_t feature, double value) {
    return learned->shifts ? (value - learned->shifts[feature]) / learned->divisors[feature]
                           : value;
}

static bool is_table(const encoding *lined_up) {
    return lined_up->learned->described && !lined_up->data->offsets;
}

typedef struct entry {
    int64_t feature;
    double value;
} entry;

/* The one feature of a table's cell that may not be zero, or feature -1 for an unseen category.
 * `first` is the column's first feature, and moves on to the next column's. */
static inline entry table_entry(const encoding *lined_up, int64_t row, int64_t column,
                                int64_t *first) {
    const encoder *learned = lined_up->learned;
    const double value = data_cell(lined_up->data, row, lined_up->sources[column]);
    const int64_t start = *first;
    if (!lined_up->codes[column]) {
        *first += 1;
        return (entry){start,
                       scaled(learned, start, isnan(value) ? learned->fills[column] : value)};
    }
    const int64_t count = learned->described[column].category_count;
    const double code =
        isnan(value) ? learned->fills[column] : (double)lined_up->codes[column][(int64_t)value];
    *first += count;
    return code >= 0 && code < (double)count ? (entry){start + (int64_t)code, 1} : (entry){-1, 0};
}

static void expand_table_row(const encoding *lined_up, int64_t row, double *features) {
    memset(features, 0, (size_t)lined_up->learned->features * sizeof *features);
    for (int64_t j = 0, first = 0; j < lined_up->learned->columns; j++) {
        const entry cell = table_entry(lined_up, row, j, &first);
        if (cell.feature >= 0) {
            features[cell.feature] = cell.value;
        }
    }
}

static void expand_numbers(const encoding *lined_up, int64_t row, double *features,
                           matrix_outside *outside) {
    const mercer_data *data = lined_up->data;
    if (!data->offsets && !lined_up->learned->kept) {
        for (int64_t j = 0; j < data->columns; j++) {
            features[j] = data_cell(data, row, j);
        }
        return;
    }
    memset(features, 0, (size_t)lined_up->learned->features * sizeof *features);
    const int64_t end = data->offsets ? data_index(data, data->offsets, row + 1) : data->columns;
    for (int64_t at = data->offsets ? data_index(data, data->offsets, row) : 0; at < end; at++) {
        const int64_t feature =
            encoding_feature(lined_up, data->offsets ? data_index(data, data->indices, at) : at);
        const double value = data->offsets ? data_value(data, at) : data_cell(data, row, at);
        if (feature >= 0) {
            features[feature] = value;
        } else {
            add_outside(outside, value);
        }
    }
}

static mercer_status poll_at(mercer_context *context, int64_t row) {
    return row % ROWS_BETWEEN_POLLS ? MERCER_OK : context_poll(context);
}

/* Writes every feature of a row. */
static mercer_status expand_row(mercer_context *context, const encoding *lined_up, int64_t row,
                                double *features, matrix_outside *outside) {
    const encoder *learned = lined_up->learned;
    if (is_table(lined_up)) {
        expand_table_row(lined_up, row, features);
        return MERCER_OK;
    }
    expand_numbers(lined_up, row, features, outside);
    for (int64_t j = 0; learned->shifts && j < learned->features; j++) {
        features[j] = scaled(learned, j, features[j]);
    }
    for (int64_t j = 0; lined_up->data->described && j < learned->features; j++) {
        if (isnan(features[j])) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "row %lld, column %lld is missing, and a model that was not trained on a "
                        "table has no value to put there",
                        (long long)(lined_up->data->rows_before + row) + 1, (long long)j + 1);
        }
    }
    return MERCER_OK;
}

typedef struct sparse_rows {
    int64_t *offsets;
    int32_t *indices; /* NULL while entries are only being counted */
    double *values;
    int64_t entries;
    matrix_outside *outside;
    double *buffer;   /* for dense numbers: room for a row */
    int64_t *shifted; /* for sparse numbers: the features whose zeros do not scale to zero */
    int64_t shifted_count;
} sparse_rows;

static void put(sparse_rows *out, int64_t feature, double value) {
    if (out->indices && value != 0) {
        out->indices[out->entries] = (int32_t)feature;
        out->values[out->entries] = value;
    }
    out->entries += value != 0;
}

static void compress_table_row(const encoding *lined_up, int64_t row, sparse_rows *out) {
    for (int64_t j = 0, first = 0; j < lined_up->learned->columns; j++) {
        const entry cell = table_entry(lined_up, row, j, &first);
        put(out, cell.feature, cell.value);
    }
}

/* Merges the row's entries with the shifted features. */
static void compress_sparse_row(const encoding *lined_up, int64_t row, matrix_outside *outside,
                                sparse_rows *out) {
    const encoder *learned = lined_up->learned;
    const mercer_data *data = lined_up->data;
    const int64_t end = data_index(data, data->offsets, row + 1);
    int64_t k = 0;
    for (int64_t at = data_index(data, data->offsets, row); at < end; at++) {
        const int64_t feature = encoding_feature(lined_up, data_index(data, data->indices, at));
        if (feature < 0) {
            add_outside(outside, data_value(data, at));
            continue;
        }
        for (; k < out->shifted_count && out->shifted[k] < feature; k++) {
            put(out, out->shifted[k], scaled(learned, out->shifted[k], 0));
        }
        k += k < out->shifted_count && out->shifted[k] == feature;
        put(out, feature, scaled(learned, feature, data_value(data, at)));
    }
    for (; k < out->shifted_count; k++) {
        put(out, out->shifted[k], scaled(learned, out->shifted[k], 0));
    }
}

/* Only dense numbers are expanded on the way. Other rows cost their entries, not their width. */
static mercer_status compress_rows(mercer_context *context, const encoding *lined_up, int64_t first,
                                   int64_t count, sparse_rows *out) {
    out->entries = 0;
    for (int64_t i = 0; i < count; i++) {
        out->outside[i] = (matrix_outside){0};
        if (out->buffer) {
            TRY(expand_row(context, lined_up, first + i, out->buffer, &out->outside[i]));
            for (int64_t j = 0; j < lined_up->learned->features; j++) {
                put(out, j, out->buffer[j]);
            }
        } else if (is_table(lined_up)) {
            compress_table_row(lined_up, first + i, out);
        } else {
            compress_sparse_row(lined_up, first + i, &out->outside[i], out);
        }
        out->offsets[i + 1] = out->entries;
        TRY(poll_at(context, first + i));
    }
    return MERCER_OK;
}

static mercer_status sparse_points(mercer_context *context, pool *owner, const encoding *lined_up,
                                   int64_t first, matrix_outside *outside, matrix *points) {
    const encoder *learned = lined_up->learned;
    const mercer_data *data = lined_up->data;
    sparse_rows out = {.outside = outside};
    ALLOCATE(context, owner, out.offsets, points->rows + 1);
    if (data->offsets && learned->shifts) {
        ALLOCATE_RAW(context, owner, out.shifted, learned->features);
        for (int64_t j = 0; j < learned->features; j++) {
            out.shifted[out.shifted_count] = j;
            out.shifted_count += learned->shifts[j] != 0;
        }
    } else if (!data->offsets && !is_table(lined_up)) {
        ALLOCATE_RAW(context, owner, out.buffer, learned->features);
    }
    int64_t entries = 0;
    if (data->offsets && out.shifted_count == 0) {
        entries = data_index(data, data->offsets, first + points->rows) -
                  data_index(data, data->offsets, first);
    } else {
        TRY(compress_rows(context, lined_up, first, points->rows, &out));
        entries = out.entries;
    }
    /* Rounded up, so that single rows ask for memory that the context already holds. */
    entries = (entries / 1024 + 1) * 1024;
    ALLOCATE_RAW(context, owner, out.indices, entries);
    ALLOCATE_RAW(context, owner, out.values, entries);
    points->offsets = out.offsets;
    points->indices = out.indices;
    points->values = out.values;
    return compress_rows(context, lined_up, first, points->rows, &out);
}

static bool can_borrow(const encoding *lined_up) {
    const encoder *learned = lined_up->learned;
    const mercer_data *data = lined_up->data;
    return !learned->sparse && !learned->shifts && !learned->kept && !lined_up->sources &&
           !data->offsets && data->columns > 0 && data->column_stride == 1 &&
           data->row_stride >= data->columns;
}

mercer_status encoding_points(mercer_context *context, pool *owner, const encoding *lined_up,
                              int64_t first, int64_t count, matrix *points) {
    const mercer_data *data = lined_up->data;
    const int64_t features = lined_up->learned->features;
    *points =
        (matrix){.rows = count, .columns = features, .rows_before = data->rows_before + first};
    if (can_borrow(lined_up)) {
        points->borrowed = true;
        points->gap = data->row_stride - features;
        const int64_t start = matrix_start(points, first);
        points->singles = data->single ? (const float *)data->values + start : NULL;
        points->values = data->single ? NULL : (const double *)data->values + start;
        return MERCER_OK;
    }
    matrix_outside *outside = NULL;
    ALLOCATE(context, owner, outside, count);
    points->outside = outside;
    if (lined_up->learned->sparse) {
        return sparse_points(context, owner, lined_up, first, outside, points);
    }
    double *values = NULL;
    ALLOCATE_RAW(context, owner, values, checked_product(count, features));
    for (int64_t i = 0; i < count; i++) {
        TRY(expand_row(context, lined_up, first + i, values + i * features, &outside[i]));
        TRY(poll_at(context, first + i));
    }
    points->values = values;
    return MERCER_OK;
}

mercer_status encoder_apply(mercer_context *context, pool *owner, const encoder *learned,
                            const mercer_data *data, matrix *points) {
    encoding lined_up;
    TRY(encoding_open(context, owner, learned, data, &lined_up));
    return encoding_points(context, owner, &lined_up, 0, data->rows, points);
}

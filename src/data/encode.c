/* Applies an encoder to rows. */
#include "data/encoder.h"

#include <math.h>
#include <string.h>

enum { ROWS_BETWEEN_POLLS = 1024 };

/* The points being written, dense or sparse. */
typedef struct writer {
    double *values;   /* of sparse rows, NULL while their entries are only being counted */
    int64_t *offsets; /* NULL for dense rows */
    int32_t *indices;
    int64_t next; /* in `values`: the start of a dense row, or the next sparse entry */
    matrix_outside *outside;
    int64_t *shifted; /* for sparse data: the features whose zeros do not scale to zero */
    int64_t shifted_count;
} writer;

/* A row's features must come in rising order, and a dense row starts as zeros. */
static inline void put(writer *out, int64_t feature, double value) {
    if (!out->offsets) {
        out->values[out->next + feature] = value;
        return;
    }
    if (out->values && value != 0) {
        out->indices[out->next] = (int32_t)feature;
        out->values[out->next] = value;
    }
    out->next += value != 0;
}

static inline double linear_part(const encoder *learned, int64_t feature, double value) {
    return (value - learned->shifts[feature]) / learned->divisors[feature];
}

static double scaled(const encoder *learned, int64_t feature, double value) {
    if (!learned->shifts) {
        return value;
    }
    const double linear = linear_part(learned, feature, value);
    return learned->knots.offsets ? linear + rank_level(&learned->knots, feature, value) : linear;
}

double encoder_unscale(const encoder *learned, int64_t feature, double value) {
    if (learned->knots.offsets) {
        return rank_invert(&learned->knots, feature, learned->shifts[feature],
                           learned->divisors[feature], value);
    }
    return learned->shifts ? value * learned->divisors[feature] + learned->shifts[feature] : value;
}

/* A category that training never saw sets none of its column's features. */
static void put_table_row(const encoding *lined_up, int64_t row, writer *out) {
    const encoder *learned = lined_up->learned;
    for (int64_t j = 0, first = 0; j < learned->columns; j++) {
        const double cell = encoding_cell(lined_up, row, j);
        const double value = isnan(cell) ? learned->fills[j] : cell;
        if (!lined_up->codes[j]) {
            put(out, first, scaled(learned, first, value));
            first++;
            continue;
        }
        const int64_t count = learned->described[j].category_count;
        if (value >= 0 && value < (double)count) {
            put(out, first + (int64_t)value, 1);
        }
        first += count;
    }
}

/* Merges the row's stored values with the shifted features, so a sparse row costs its entries and
 * not its width. */
static void put_numbers(const encoding *lined_up, int64_t row, matrix_outside *outside,
                        writer *out) {
    const encoder *learned = lined_up->learned;
    const mercer_data *data = lined_up->data;
    const int64_t end = data->offsets ? data_index(data, data->offsets, row + 1) : data->columns;
    int64_t k = 0;
    for (int64_t at = data->offsets ? data_index(data, data->offsets, row) : 0; at < end; at++) {
        const int64_t feature =
            encoding_feature(lined_up, data->offsets ? data_index(data, data->indices, at) : at);
        const double value = data->offsets ? data_value(data, at) : data_cell(data, row, at);
        if (feature < 0) {
            outside->squares += value * value;
            outside->magnitudes += fabs(value);
            continue;
        }
        for (; k < out->shifted_count && out->shifted[k] < feature; k++) {
            put(out, out->shifted[k], scaled(learned, out->shifted[k], 0));
        }
        k += k < out->shifted_count && out->shifted[k] == feature;
        put(out, feature, scaled(learned, feature, value));
    }
    for (; k < out->shifted_count; k++) {
        put(out, out->shifted[k], scaled(learned, out->shifted[k], 0));
    }
}

/* The usual case, with a feature for each cell. The loops of a dense row vectorise. */
static void put_cells(const encoding *lined_up, int64_t row, writer *out) {
    const encoder *learned = lined_up->learned;
    if (out->offsets || learned->knots.offsets) {
        for (int64_t j = 0; j < learned->features; j++) {
            put(out, j, scaled(learned, j, data_cell(lined_up->data, row, j)));
        }
        return;
    }
    double *features = out->values + out->next;
    for (int64_t j = 0; j < learned->features; j++) {
        features[j] = data_cell(lined_up->data, row, j);
    }
    for (int64_t j = 0; learned->shifts && j < learned->features; j++) {
        features[j] = linear_part(learned, j, features[j]);
    }
}

static mercer_status refuse_missing(mercer_context *context, const encoding *lined_up,
                                    int64_t row) {
    const mercer_data *data = lined_up->data;
    for (int64_t j = 0; data->described && j < data->columns; j++) {
        if (isnan(encoding_cell(lined_up, row, j))) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "row %lld, column %lld is missing, and a model that was not trained on a "
                        "table has no value to put there",
                        (long long)(data->rows_before + row) + 1, (long long)j + 1);
        }
    }
    return MERCER_OK;
}

static mercer_status put_rows(mercer_context *context, const encoding *lined_up, int64_t first,
                              int64_t count, writer *out) {
    const encoder *learned = lined_up->learned;
    const mercer_data *data = lined_up->data;
    const bool table = learned->described && !data->offsets;
    const bool cells = !table && !data->offsets && !learned->kept;
    out->next = 0;
    for (int64_t i = 0, row = first; i < count; i++, row++) {
        TRY(table ? MERCER_OK : refuse_missing(context, lined_up, row));
        if (!out->offsets && !cells) {
            memset(out->values + out->next, 0, (size_t)learned->features * sizeof(double));
        }
        if (table) {
            put_table_row(lined_up, row, out);
        } else if (cells) {
            put_cells(lined_up, row, out);
        } else {
            out->outside[i] = (matrix_outside){0};
            put_numbers(lined_up, row, &out->outside[i], out);
        }
        if (out->offsets) {
            out->offsets[i + 1] = out->next;
        } else {
            out->next += learned->features;
        }
        TRY(row % ROWS_BETWEEN_POLLS ? MERCER_OK : context_poll(context));
    }
    return MERCER_OK;
}

static mercer_status allocate_sparse(mercer_context *context, pool *owner, const encoding *lined_up,
                                     int64_t first, int64_t count, writer *out) {
    const mercer_data *data = lined_up->data;
    ALLOCATE(context, owner, out->offsets, count + 1);
    if (data->offsets && out->shifted_count == 0) {
        out->next =
            data_index(data, data->offsets, first + count) - data_index(data, data->offsets, first);
    } else {
        TRY(put_rows(context, lined_up, first, count, out));
    }
    /* Rounded up, so that single rows ask for memory that the context already holds. */
    const int64_t entries = (out->next / 1024 + 1) * 1024;
    ALLOCATE_RAW(context, owner, out->indices, entries);
    ALLOCATE_RAW(context, owner, out->values, entries);
    return MERCER_OK;
}

static bool can_borrow(const encoding *lined_up) {
    const encoder *learned = lined_up->learned;
    const mercer_data *data = lined_up->data;
    return !learned->sparse && !learned->shifts && !learned->kept && !lined_up->sources &&
           !data->offsets && data->columns > 0 && data->column_stride == 1 &&
           data->row_stride >= data->columns;
}

/* Sparse rows that need no change keep their entries where they are. */
static bool can_borrow_entries(const encoding *lined_up, int64_t first, int64_t count) {
    const encoder *learned = lined_up->learned;
    const mercer_data *data = lined_up->data;
    if (!learned->sparse || learned->shifts || learned->kept || lined_up->sources ||
        !data->offsets || !data->values || !data->indices || data->single || data->long_indices ||
        lined_up->index_step != 0 || data->columns > learned->features) {
        return false;
    }
    const double *values = data->values;
    const int32_t *offsets = data->offsets;
    int64_t at = offsets[first];
    while (at < offsets[first + count] && values[at] != 0) {
        at++;
    }
    return at == offsets[first + count];
}

static mercer_status borrow_entries(mercer_context *context, pool *owner, const mercer_data *data,
                                    int64_t first, matrix *points) {
    const int32_t *given = (const int32_t *)data->offsets + first;
    int64_t *offsets = NULL;
    ALLOCATE_RAW(context, owner, offsets, points->rows + 1);
    for (int64_t i = 0; i <= points->rows; i++) {
        offsets[i] = given[i] - given[0];
    }
    points->borrowed = true;
    points->offsets = offsets;
    points->indices = (const int32_t *)data->indices + given[0];
    points->values = (const double *)data->values + given[0];
    return MERCER_OK;
}

mercer_status encoding_points(mercer_context *context, pool *owner, const encoding *lined_up,
                              int64_t first, int64_t count, matrix *points) {
    const mercer_data *data = lined_up->data;
    const encoder *learned = lined_up->learned;
    const int64_t features = learned->features;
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
    if (can_borrow_entries(lined_up, first, count)) {
        return borrow_entries(context, owner, data, first, points);
    }
    writer out = {0};
    if (data->offsets || (learned->kept && !learned->described)) {
        ALLOCATE_RAW(context, owner, out.outside, count);
    }
    if (data->offsets && learned->shifts) {
        ALLOCATE_RAW(context, owner, out.shifted, features);
        for (int64_t j = 0; j < features; j++) {
            out.shifted[out.shifted_count] = j;
            out.shifted_count +=
                learned->knots.offsets ? scaled(learned, j, 0) != 0 : learned->shifts[j] != 0;
        }
    }
    if (learned->sparse) {
        TRY(allocate_sparse(context, owner, lined_up, first, count, &out));
    } else {
        ALLOCATE_RAW(context, owner, out.values, checked_product(count, features));
    }
    points->values = out.values;
    points->offsets = out.offsets;
    points->indices = out.indices;
    points->outside = out.outside;
    return put_rows(context, lined_up, first, count, &out);
}

mercer_status encoder_apply(mercer_context *context, pool *owner, const encoder *learned,
                            const mercer_data *data, matrix *points) {
    encoding lined_up;
    TRY(encoding_open(context, owner, learned, data, &lined_up));
    return encoding_points(context, owner, &lined_up, 0, data->rows, points);
}

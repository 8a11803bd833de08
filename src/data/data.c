#include "data/data.h"

#include "base/number.h"
#include "base/sized.h"

#include <float.h>
#include <math.h>
#include <string.h>

static mercer_status make_data(mercer_context *context, mercer_data shape, mercer_type type,
                               mercer_data **data) {
    if (type != MERCER_FLOAT64 && type != MERCER_FLOAT32) {
        return FAIL(context, MERCER_ERROR_OPTION, "data values must be float64 or float32");
    }
    if (shape.rows < 0 || shape.columns < 0 || shape.columns > MOST_COLUMNS) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "data cannot have %lld rows and %lld columns; the limit on columns is %d",
                    (long long)shape.rows, (long long)shape.columns, MOST_COLUMNS);
    }
    shape.single = type == MERCER_FLOAT32;
    shape.first_index = -1;
    ALLOCATE_RAW(context, &shape.memory, *data, 1);
    **data = shape;
    return MERCER_OK;
}

mercer_status mercer_data_dense(mercer_context *context, int64_t rows, int64_t columns,
                                mercer_type type, const void *values, int64_t row_stride,
                                int64_t column_stride, mercer_data **data) {
    context_begin(context);
    *data = NULL;
    if (!values && rows > 0 && columns > 0) {
        return FAIL(context, MERCER_ERROR_OPTION, "the data's values are NULL");
    }
    const mercer_data shape = {.rows = rows,
                               .columns = columns,
                               .values = values,
                               .row_stride = row_stride,
                               .column_stride = column_stride};
    return make_data(context, shape, type, data);
}

mercer_status mercer_data_sparse(mercer_context *context, int64_t rows, int64_t columns,
                                 mercer_type type, const void *values, mercer_type index_type,
                                 const void *offsets, const void *indices, mercer_data **data) {
    context_begin(context);
    *data = NULL;
    if (!offsets || (index_type != MERCER_INT64 && index_type != MERCER_INT32)) {
        return FAIL(context, MERCER_ERROR_OPTION, "sparse data needs int64 or int32 offsets");
    }
    const mercer_data shape = {.rows = rows,
                               .columns = columns,
                               .values = values,
                               .offsets = offsets,
                               .indices = indices,
                               .long_indices = index_type == MERCER_INT64};
    return make_data(context, shape, type, data);
}

void mercer_data_destroy(mercer_data *data) {
    if (data) {
        pool_release(&data->memory);
    }
}

mercer_status copy_texts(mercer_context *context, pool *owner, const char *const *texts,
                         int64_t count, const char *const **copy) {
    const char **pointers = NULL;
    ALLOCATE(context, owner, pointers, count);
    int64_t bytes = 0;
    for (int64_t i = 0; texts && i < count; i++) {
        bytes += texts[i] ? (int64_t)strlen(texts[i]) + 1 : 0;
    }
    char *next = NULL;
    ALLOCATE_RAW(context, owner, next, bytes);
    for (int64_t i = 0; texts && i < count; i++) {
        if (texts[i]) {
            pointers[i] = next;
            next = stpcpy(next, texts[i]) + 1;
        }
    }
    *copy = pointers;
    return MERCER_OK;
}

mercer_status numbers_among(mercer_context *context, pool *owner, const char *const *texts,
                            int64_t count, const double **numbers, int64_t *number_count) {
    double *found = NULL;
    ALLOCATE_RAW(context, owner, found, count);
    *numbers = found;
    *number_count = 0;
    for (int64_t i = 0; i < count; i++) {
        long double exact = 0;
        if (number_parse(texts[i], &exact)) {
            found[(*number_count)++] = number_scan(texts[i], NULL);
        }
    }
    return MERCER_OK;
}

static bool is_sound(const mercer_column *column) {
    if (column->kind != MERCER_COLUMN_CATEGORY) {
        return column->kind == MERCER_COLUMN_NUMBER || column->kind == MERCER_COLUMN_DATE;
    }
    for (int64_t i = 0; i < column->category_count; i++) {
        if (!column->categories || !column->categories[i]) {
            return false;
        }
    }
    return column->category_count >= 0;
}

mercer_status mercer_data_set_column(mercer_context *context, mercer_data *data, int64_t column,
                                     const mercer_column *description) {
    context_begin(context);
    mercer_column copy = {.size = sizeof copy};
    TRY(read_sized(context, "mercer_column", &copy, description));
    if (data->offsets || column < 0 || column >= data->columns || !is_sound(&copy)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "cannot describe column %lld: it needs dense data that has the column, a known "
                    "kind, and a name for each category",
                    (long long)column + 1);
    }
    if (!data->described) {
        ALLOCATE(context, &data->memory, data->described, data->columns);
    }
    if (copy.name) {
        REQUIRE_MEMORY(copy.name = pool_text(context, &data->memory, copy.name));
    }
    copy.category_count = copy.kind == MERCER_COLUMN_CATEGORY ? copy.category_count : 0;
    TRY(copy_texts(context, &data->memory, copy.categories, copy.category_count, &copy.categories));
    data->described[column] = copy;
    return MERCER_OK;
}

mercer_status mercer_data_set_missing(mercer_context *context, mercer_data *data, int64_t count,
                                      const char *const *spellings) {
    context_begin(context);
    bool sound = data->described && count >= 0;
    for (int64_t i = 0; sound && i < count; i++) {
        sound = spellings && spellings[i];
    }
    if (!sound) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "spellings of a missing cell need a table, whose columns are described first, "
                    "and none may be NULL");
    }
    const char *const *copy = NULL;
    TRY(copy_texts(context, &data->memory, spellings, count, &copy));
    TRY(numbers_among(context, &data->memory, copy, count, &data->missing_numbers,
                      &data->missing_number_count));
    data->missing = copy;
    data->missing_count = count;
    return MERCER_OK;
}

mercer_status mercer_data_set_first_index(mercer_context *context, mercer_data *data,
                                          int first_index) {
    context_begin(context);
    if (first_index != 0 && first_index != 1) {
        return FAIL(context, MERCER_ERROR_OPTION, "the first index is 0 or 1, not %d", first_index);
    }
    data->first_index = first_index;
    return MERCER_OK;
}

mercer_status mercer_data_borrow_targets(mercer_context *context, mercer_data *data, int64_t count,
                                         const double *values, int64_t row_stride,
                                         const char *const *names) {
    context_begin(context);
    if (count < 1 || (!values && data->rows > 0)) {
        return FAIL(context, MERCER_ERROR_OPTION, "each row needs at least one target%s",
                    values ? "" : ", but the values are NULL");
    }
    if (row_stride < count) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the targets' row stride must be at least their count, %lld, not %lld",
                    (long long)count, (long long)row_stride);
    }
    for (int64_t row = 0; row < data->rows; row++) {
        for (int64_t t = 0; t < count; t++) {
            if (isinf(values[row * row_stride + t])) {
                return FAIL(context, MERCER_ERROR_INPUT, "the target of row %lld is infinite",
                            (long long)row + 1);
            }
        }
    }
    static const double none = 0; /* with no rows, the targets are still numbers */
    TRY(copy_texts(context, &data->memory, names, count, &data->target_names));
    data->target_count = count;
    data->target_stride = row_stride;
    data->targets = values ? values : &none;
    data->labels = NULL;
    data->exact = NULL;
    return MERCER_OK;
}

mercer_status mercer_data_set_targets(mercer_context *context, mercer_data *data, int64_t count,
                                      const double *values, const char *const *names) {
    context_begin(context);
    if (count >= 1 && values) {
        REQUIRE_MEMORY(values = pool_copy(context, &data->memory, values,
                                          checked_product(data->rows, count), sizeof *values));
    }
    return mercer_data_borrow_targets(context, data, count, values, count, names);
}

mercer_status mercer_data_set_labels(mercer_context *context, mercer_data *data,
                                     const char *const *labels, const char *name) {
    context_begin(context);
    const char *const *copy = NULL;
    double *targets = NULL;
    long double *exact = NULL;
    TRY(copy_texts(context, &data->memory, labels, data->rows, &copy));
    ALLOCATE_RAW(context, &data->memory, targets, data->rows);
    ALLOCATE_RAW(context, &data->memory, exact, data->rows);
    TRY(copy_texts(context, &data->memory, &name, 1, &data->target_names));
    bool numeric = true;
    for (int64_t row = 0; numeric && row < data->rows; row++) {
        numeric = !copy[row] || number_parse(copy[row], &exact[row]);
        /* Read afresh, since rounding twice can land on the wrong double. */
        targets[row] = copy[row] ? number_scan(copy[row], NULL) : NAN;
    }
    data->target_count = 1;
    data->labels = copy;
    data->target_stride = 1;
    data->targets = numeric ? targets : NULL;
    data->exact = numeric ? exact : NULL;
    return MERCER_OK;
}

mercer_status mercer_data_set_weights(mercer_context *context, mercer_data *data,
                                      const double *weights) {
    context_begin(context);
    for (int64_t row = 0; row < data->rows; row++) {
        if (!isfinite(weights[row]) || weights[row] < 0) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "the weight of row %lld is %s; weights must be finite and not negative",
                        (long long)row + 1, number_format(weights[row]).text);
        }
    }
    const double *copy = pool_copy(context, &data->memory, weights, data->rows, sizeof *weights);
    REQUIRE_MEMORY(copy);
    data->weights = copy;
    return MERCER_OK;
}

bool data_has_target(const mercer_data *data, int64_t row) {
    if (data->labels) {
        return data->labels[row] != NULL;
    }
    for (int64_t t = 0; t < data->target_count; t++) {
        if (isnan(data_target(data, row, t))) {
            return false;
        }
    }
    return data->target_count > 0;
}

static mercer_status refuse_value(mercer_context *context, int64_t row, int64_t column,
                                  double value, const char *rule) {
    return FAIL(context, MERCER_ERROR_INPUT, "row %lld, column %lld holds %s; %s",
                (long long)row + 1, (long long)column + 1,
                isnan(value) ? "NaN" : number_format(value).text, rule);
}

static mercer_status check_sparse_row(mercer_context *context, const mercer_data *data,
                                      int64_t row) {
    const int64_t first = data_index(data, data->offsets, row);
    const int64_t end = data_index(data, data->offsets, row + 1);
    if (first < 0 || end < first || end > data_index(data, data->offsets, data->rows) ||
        (end > first && !(data->indices && data->values))) {
        return FAIL(context, MERCER_ERROR_INPUT, "the offsets of sparse row %lld are out of order",
                    (long long)(data->rows_before + row) + 1);
    }
    int64_t previous = -1;
    for (int64_t at = first; at < end; at++) {
        const int64_t column = data_index(data, data->indices, at);
        if (column <= previous || column >= data->columns) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "the indices of sparse row %lld must rise, from 0 to below %lld",
                        (long long)(data->rows_before + row) + 1, (long long)data->columns);
        }
        if (!isfinite(data_value(data, at))) {
            return refuse_value(context, data->rows_before + row, column, data_value(data, at),
                                "values must be finite");
        }
        previous = column;
    }
    return MERCER_OK;
}

/* A vectorised pass that clears most rows. */
static bool is_plainly_finite(const mercer_data *data, int64_t row) {
    if (data->described || data->column_stride != 1 || data->columns == 0) {
        return false;
    }
    int poisoned = 0;
    if (data->single) {
        const float *values = (const float *)data->values + row * data->row_stride;
        for (int64_t j = 0; j < data->columns; j++) {
            poisoned |= !(fabsf(values[j]) <= FLT_MAX);
        }
        return !poisoned;
    }
    const double *values = (const double *)data->values + row * data->row_stride;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < data->columns; j++) {
        sum += values[j];
    }
    return isfinite(sum);
}

static mercer_status check_dense_row(mercer_context *context, const mercer_data *data,
                                     int64_t row) {
    if (is_plainly_finite(data, row)) {
        return MERCER_OK;
    }
    for (int64_t j = 0; j < data->columns; j++) {
        const double value = data_cell(data, row, j);
        const mercer_column *column = data->described ? &data->described[j] : NULL;
        if (isinf(value) || (isnan(value) && !column)) {
            return refuse_value(context, data->rows_before + row, j, value,
                                "values must be finite");
        }
        if (column && column->kind == MERCER_COLUMN_CATEGORY && !isnan(value) &&
            (value < 0 || value >= (double)column->category_count || value != floor(value))) {
            return refuse_value(context, data->rows_before + row, j, value,
                                "it must be the index of a category");
        }
    }
    return MERCER_OK;
}

mercer_status data_check(mercer_context *context, const mercer_data *data) {
    for (int64_t row = 0; row < data->rows; row++) {
        TRY(data->offsets ? check_sparse_row(context, data, row)
                          : check_dense_row(context, data, row));
    }
    return MERCER_OK;
}

#include "read/cells.h"

#include "read/layout.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

enum { SECONDS_A_DAY = 86400 };

static double stored_value(const dataset *data, int64_t at) {
    return data->type == MERCER_FLOAT32 ? ((const float *)data->values)[at]
                                        : ((const double *)data->values)[at];
}

double dataset_cell(const dataset *data, int64_t row, int64_t column) {
    if (!data->offsets) {
        return stored_value(data, row * data->row_stride + column * data->column_stride);
    }
    for (int64_t at = data->offsets[row]; at < data->offsets[row + 1]; at++) {
        if (data->indices[at] == column) {
            return stored_value(data, at);
        }
    }
    return 0;
}

const char *dataset_cell_text(const dataset *data, int64_t row, int64_t column) {
    const double value = dataset_cell(data, row, column);
    const mercer_column *described = data->schema.columns ? &data->schema.columns[column] : NULL;
    if (isnan(value)) {
        return "missing";
    }
    if (described && described->kind == MERCER_COLUMN_CATEGORY) {
        return described->categories[(int64_t)value];
    }
    struct tm date;
    if (described && described->kind == MERCER_COLUMN_DATE &&
        gmtime_r(&(time_t){(time_t)floor(value) * SECONDS_A_DAY}, &date)) {
        return text_format("%04d-%02d-%02d", 1900 + date.tm_year, 1 + date.tm_mon, date.tm_mday);
    }
    return text_format("%.6g", value);
}

double dataset_target(const dataset *data, int64_t row, int64_t target) {
    if (data->has_target && !data->labels) {
        return data->targets[row * (data->schema.target_count + data->target_gap) + target];
    }
    double value = NAN;
    return data->has_target && data->labels[row] && parse_decimal(data->labels[row], &value) ? value
                                                                                             : NAN;
}

static bool is_own_name(const char *name) {
    return name && *name && parse_position_name(name).column < 0;
}

const char *input_name(const schema *shape, int64_t column) {
    const char *name = shape->columns ? shape->columns[column].name : NULL;
    return is_own_name(name) ? name : text_format("x%" PRId64, column + 1);
}

const char *target_name(const schema *shape, int64_t target) {
    if (target < shape->target_count && is_own_name(shape->target_names[target])) {
        return shape->target_names[target];
    }
    return shape->target_count > 1 ? text_format("y%" PRId64, target + 1) : "y";
}

bool inputs_are_numbers(const schema *shape) {
    for (int64_t j = 0; shape->columns && j < shape->column_count; j++) {
        if (shape->columns[j].kind == MERCER_COLUMN_CATEGORY) {
            return false;
        }
    }
    return true;
}

#include "data/share.h"

#include <math.h>
#include <string.h>

void mercer_data_set_share(mercer_data *data, int64_t first_row) {
    data->rows_before = first_row;
    data->share = true;
}

static uint64_t hash_number(uint64_t hash, double value) {
    return ranks_hash(hash, &value, sizeof value);
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return text ? ranks_hash(hash, text, (int64_t)strlen(text) + 1) : hash;
}

static uint64_t hash_columns(const mercer_data *data) {
    const int64_t shape[] = {data->share,        data->columns,         data->first_index,
                             data->target_count, data->offsets != NULL, data->labels != NULL};
    uint64_t hash = ranks_hash(0, shape, sizeof shape);
    for (int64_t j = 0; data->described && j < data->columns; j++) {
        const mercer_column *column = &data->described[j];
        hash = hash_text(hash_number(hash, column->kind), column->name);
        for (int64_t c = 0; c < column->category_count; c++) {
            hash = hash_text(hash, column->categories[c]);
        }
    }
    for (int64_t i = 0; i < data->missing_count; i++) {
        hash = hash_text(hash, data->missing[i]);
    }
    return hash;
}

static uint64_t hash_row(uint64_t hash, const mercer_data *data, int64_t row) {
    if (data->offsets) {
        const int64_t end = data_index(data, data->offsets, row + 1);
        for (int64_t at = data_index(data, data->offsets, row); at < end; at++) {
            hash = hash_number(hash, (double)data_index(data, data->indices, at));
            hash = hash_number(hash, data_value(data, at));
        }
    }
    for (int64_t j = 0; !data->offsets && j < data->columns; j++) {
        hash = hash_number(hash, data_cell(data, row, j));
    }
    for (int64_t t = 0; data->targets && t < data->target_count; t++) {
        hash = hash_number(hash, data_target(data, row, t));
    }
    return hash_text(hash_number(hash, data_weight(data, row)),
                     data->labels ? data->labels[row] : NULL);
}

mercer_status data_check_ranks(mercer_context *context, const mercer_data *data) {
    if (!context->together) {
        return MERCER_OK;
    }
    uint64_t hash = hash_columns(data);
    for (int64_t row = 0; !data->share && row < data->rows; row++) {
        hash = hash_row(hash, data, row);
    }
    return ranks_check(context, &hash, sizeof hash,
                       "the ranks have different data; give every machine the same file");
}

bool data_is_numeric(mercer_context *context, const mercer_data *data) {
    return ranks_total(data_ranks(context, data), !data->targets) == 0 && data->targets;
}

/* The variance of the whole is the mean of the shares' squared distances from the whole's mean. */
static mercer_status combine_moments(mercer_context *context, pool *scratch, double weight,
                                     int64_t columns, double *means, double *variances) {
    const double fraction = weight / ranks_total(context, weight);
    double *origin = pool_copy(context, scratch, means, columns, sizeof *means);
    double *shifts = NULL;
    REQUIRE_MEMORY(origin);
    ALLOCATE_RAW(context, scratch, shifts, columns);
    TRY(ranks_broadcast(context, 0, origin, columns * (int64_t)sizeof *origin));
    for (int64_t j = 0; j < columns; j++) {
        shifts[j] = fraction * (means[j] - origin[j]);
    }
    TRY(ranks_sum(context, shifts, columns));
    for (int64_t j = 0; j < columns; j++) {
        variances[j] = fraction * (variances[j] + pow(means[j] - origin[j] - shifts[j], 2));
        means[j] = origin[j] + shifts[j];
    }
    return ranks_sum(context, variances, columns);
}

mercer_status data_moments(mercer_context *context, pool *scratch, const mercer_data *data,
                           const selection *chosen, double *means, double *variances) {
    double *weights = NULL;
    double total = (double)chosen->count;
    if (data->weights) {
        ALLOCATE_RAW(context, scratch, weights, chosen->count);
        total = 0;
        for (int64_t i = 0; i < chosen->count; i++) {
            total += weights[i] = data->weights[selected_row(chosen, i)];
        }
    }
    TRY(matrix_moments(context, chosen, weights, means, variances));
    return data_ranks(context, data)
               ? combine_moments(context, scratch, total, chosen->points->columns, means, variances)
               : MERCER_OK;
}

static mercer_status join_layout(mercer_context *context, pool *owner, matrix *points) {
    int64_t entries = points->offsets[points->rows];
    int64_t before = 0;
    int64_t *ends = NULL;
    TRY(ranks_offset(context, entries, &before));
    int64_t count = points->rows + (ranks_own(context) == 0); /* the first rank gives the 0 */
    ALLOCATE_RAW(context, owner, ends, count);
    for (int64_t i = 0; i < count; i++) {
        ends[i] = before + points->offsets[points->rows + 1 - count + i];
    }
    REQUIRE_MEMORY(points->offsets = ranks_gather(context, owner, ends, &count, sizeof *ends));
    REQUIRE_MEMORY(points->indices =
                       ranks_gather(context, owner, points->indices, &entries, sizeof(int32_t)));
    return MERCER_OK;
}

mercer_status matrix_join_ranks(mercer_context *context, pool *owner, matrix *points) {
    int64_t count =
        points->offsets ? points->offsets[points->rows] : points->rows * points->columns;
    TRY(points->offsets ? join_layout(context, owner, points) : MERCER_OK);
    REQUIRE_MEMORY(points->values =
                       ranks_gather(context, owner, points->values, &count, sizeof(double)));
    points->rows = (int64_t)ranks_total(context, (double)points->rows);
    return context_poll(context);
}

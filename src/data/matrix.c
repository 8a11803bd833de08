#include "data/matrix.h"

#include <string.h>

int64_t selected_entries(const selection *chosen) {
    int64_t entries = 0;
    for (int64_t i = 0; i < chosen->count; i++) {
        const int64_t row = selected_row(chosen, i);
        entries += matrix_end(chosen->points, row) - matrix_start(chosen->points, row);
    }
    return entries;
}

void matrix_expand_row(const matrix *points, int64_t row, double *values) {
    const int64_t columns = points->columns;
    const int64_t first = matrix_start(points, row);
    if (points->offsets) {
        memset(values, 0, (size_t)columns * sizeof *values);
        for (int64_t at = first; at < points->offsets[row + 1]; at++) {
            values[points->indices[at]] = points->values[at];
        }
    } else if (points->singles) {
        for (int64_t j = 0; j < columns; j++) {
            values[j] = points->singles[first + j];
        }
    } else {
        memcpy(values, points->values + first, (size_t)columns * sizeof *values);
    }
}

typedef struct byte_range {
    const void *start;
    size_t size;
} byte_range;

static byte_range row_values(const matrix *points, int64_t row) {
    const int64_t first = matrix_start(points, row);
    const size_t count = (size_t)(matrix_end(points, row) - first);
    return points->singles ? (byte_range){points->singles + first, count * sizeof(float)}
                           : (byte_range){points->values + first, count * sizeof(double)};
}

static byte_range row_indices(const matrix *points, int64_t row) {
    if (!points->offsets) {
        return (byte_range){"", 0};
    }
    const size_t count = (size_t)(points->offsets[row + 1] - points->offsets[row]);
    return (byte_range){points->indices + points->offsets[row], count * sizeof(int32_t)};
}

static bool same_bytes(byte_range a, byte_range b) {
    return a.size == b.size && memcmp(a.start, b.start, a.size) == 0;
}

bool matrix_rows_equal(const matrix *points, int64_t a, int64_t b) {
    return same_bytes(row_values(points, a), row_values(points, b)) &&
           same_bytes(row_indices(points, a), row_indices(points, b));
}

/* Samples long rows, which differ somewhere in the sample if they differ at all, as a rule. */
static uint64_t mix_in(uint64_t hash, byte_range bytes) {
    enum { SAMPLES = 32 };
    const char *start = bytes.start;
    const size_t step = (bytes.size / sizeof hash / SAMPLES | 1) * sizeof hash;
    uint64_t word = 0;
    for (size_t at = 0; at + sizeof word <= bytes.size; at += step) {
        memcpy(&word, start + at, sizeof word);
        hash = ((hash << 23 | hash >> 41) ^ word ^ word >> 32) * 0x9e3779b97f4a7c15U;
    }
    uint32_t last = 0;
    if (bytes.size > 0) {
        memcpy(&last, start + bytes.size - sizeof last, sizeof last);
    }
    return ((hash << 23 | hash >> 41) ^ last) * 0x9e3779b97f4a7c15U;
}

uint64_t matrix_row_hash(const matrix *points, int64_t row) {
    return mix_in(mix_in(1, row_values(points, row)), row_indices(points, row));
}

static mercer_status gather_sparse(mercer_context *context, pool *owner, const selection *chosen,
                                   matrix *result) {
    const matrix *points = chosen->points;
    int64_t *offsets = NULL;
    ALLOCATE(context, owner, offsets, chosen->count + 1);
    for (int64_t i = 0; i < chosen->count; i++) {
        const int64_t row = selected_row(chosen, i);
        offsets[i + 1] = offsets[i] + points->offsets[row + 1] - points->offsets[row];
    }
    double *values = NULL;
    int32_t *indices = NULL;
    ALLOCATE_RAW(context, owner, values, offsets[chosen->count]);
    ALLOCATE_RAW(context, owner, indices, offsets[chosen->count]);
    for (int64_t i = 0; i < chosen->count; i++) {
        const int64_t start = points->offsets[selected_row(chosen, i)];
        const size_t length = (size_t)(offsets[i + 1] - offsets[i]);
        memcpy(values + offsets[i], points->values + start, length * sizeof *values);
        memcpy(indices + offsets[i], points->indices + start, length * sizeof *indices);
    }
    result->values = values;
    result->offsets = offsets;
    result->indices = indices;
    return MERCER_OK;
}

mercer_status matrix_gather(mercer_context *context, pool *owner, const selection *chosen,
                            matrix *result) {
    const matrix *points = chosen->points;
    *result = (matrix){.rows = chosen->count, .columns = points->columns};
    if (points->offsets) {
        return gather_sparse(context, owner, chosen, result);
    }
    double *values = NULL;
    ALLOCATE_RAW(context, owner, values, checked_product(chosen->count, points->columns));
    for (int64_t i = 0; i < chosen->count; i++) {
        matrix_expand_row(points, selected_row(chosen, i), values + i * points->columns);
    }
    result->values = values;
    return MERCER_OK;
}

/* Sums over the stored entries of each column, about an origin. */
typedef struct column_sums {
    double *weight, *first, *second;
    int64_t *count;
} column_sums;

static void add_row(const matrix *points, int64_t row, double weight, const double *origin,
                    double *buffer, const column_sums *sums) {
    if (!points->offsets) {
        matrix_expand_row(points, row, buffer);
        for (int64_t j = 0; j < points->columns; j++) {
            const double offset = buffer[j] - origin[j];
            sums->first[j] += weight * offset;
            sums->second[j] += weight * offset * offset;
        }
        return;
    }
    for (int64_t at = points->offsets[row]; at < points->offsets[row + 1]; at++) {
        const int32_t j = points->indices[at];
        const double offset = points->values[at] - origin[j];
        sums->first[j] += weight * offset;
        sums->second[j] += weight * offset * offset;
        sums->weight[j] += weight;
        sums->count[j]++;
    }
}

/* One pass about the heaviest row. Nothing cancels badly, since a row of weight w lies within
 * sqrt(total / w) deviations of the mean, and a constant column sums to exactly zero. */
mercer_status matrix_moments(mercer_context *context, const selection *chosen,
                             const double *weights, double *means, double *variances) {
    memset(means, 0, (size_t)chosen->points->columns * sizeof *means);
    memset(variances, 0, (size_t)chosen->points->columns * sizeof *variances);
    if (chosen->count == 0) {
        return MERCER_OK;
    }
    RECYCLED_SCRATCH(context, scratch);
    const matrix *points = chosen->points;
    double *origin = NULL;
    double *buffer = NULL;
    column_sums sums = {.first = means, .second = variances};
    ALLOCATE_RAW(context, scratch, origin, points->columns);
    ALLOCATE_RAW(context, scratch, buffer, points->columns);
    ALLOCATE(context, scratch, sums.weight, points->columns);
    ALLOCATE(context, scratch, sums.count, points->columns);
    int64_t heaviest = 0;
    for (int64_t i = 0; weights && i < chosen->count; i++) {
        heaviest = weights[i] > weights[heaviest] ? i : heaviest;
    }
    matrix_expand_row(points, selected_row(chosen, heaviest), origin);

    double total = 0;
    for (int64_t i = 0; i < chosen->count; i++) {
        const double weight = weights ? weights[i] : 1;
        add_row(points, selected_row(chosen, i), weight, origin, buffer, &sums);
        total += weight;
    }
    for (int64_t j = 0; j < points->columns; j++) {
        const bool has_zeros = points->offsets && sums.count[j] < chosen->count;
        const double zeros = has_zeros ? total - sums.weight[j] : 0;
        const double first = (sums.first[j] - zeros * origin[j]) / total;
        const double second = (sums.second[j] + zeros * origin[j] * origin[j]) / total;
        means[j] = origin[j] + first;
        variances[j] = second < first * first ? 0 : second - first * first;
    }
    return MERCER_OK;
}

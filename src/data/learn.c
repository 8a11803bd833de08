/* Learns an encoder from training rows. */
#include "data/encoder.h"
#include "data/share.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Sparse data wider than this keeps only the columns that occur. */
enum { WIDEST_WHOLE = 1 << 17 };
/* Sparse tiles win when at most a third of the values are not zero, given enough features. */
enum { SPARSE_SHARE = 3, FEWEST_SPARSE_FEATURES = 24, LAYOUT_SAMPLE = 64 };

typedef struct training_rows {
    mercer_context *context;
    mercer_context *processes; /* for sums over their shares of the rows: see data_ranks */
    pool *owner, *scratch;
    const mercer_data *data;
    const int64_t *rows;
    int64_t count;
} training_rows;

static int64_t row_at(const training_rows *from, int64_t i) {
    return from->rows ? from->rows[i] : i;
}

/* The mean is taken about the first value, so that a constant column stays constant. */
static double mean_of_present(const training_rows *from, const encoder *learned, int64_t column) {
    const bool spelt = learned->missing_number_count > 0 &&
                       from->data->described[column].kind == MERCER_COLUMN_NUMBER;
    double origin = NAN;
    double sum = 0;
    double total = 0;
    for (int64_t i = 0; i < from->count; i++) {
        const double value = data_cell(from->data, row_at(from, i), column);
        if (!isnan(value) && !(spelt && encoder_number_is_missing(learned, from->data, value))) {
            origin = isnan(origin) ? value : origin;
            sum += data_weight(from->data, row_at(from, i)) * (value - origin);
            total += data_weight(from->data, row_at(from, i));
        }
    }
    return ranks_mean(from->processes, origin + sum / total, total);
}

typedef struct category {
    const char *name;
    double weight;
} category;

static int by_name(const void *a, const void *b) {
    return strcmp(((const category *)a)->name, ((const category *)b)->name);
}

static mercer_status learn_categories(const training_rows *from, const encoder *learned, int64_t j,
                                      mercer_column *column, double *commonest) {
    const int64_t given = column->category_count;
    category *found = NULL;
    const char **names = NULL;
    double *weights = NULL;
    ALLOCATE(from->context, from->scratch, found, given);
    ALLOCATE(from->context, from->scratch, names, given);
    ALLOCATE(from->context, from->scratch, weights, given);
    for (int64_t i = 0; i < from->count; i++) {
        const double code = data_cell(from->data, row_at(from, i), j);
        if (!isnan(code)) {
            weights[(int64_t)code] += data_weight(from->data, row_at(from, i));
        }
    }
    TRY(ranks_sum(from->processes, weights, given));
    for (int64_t c = 0; c < given; c++) {
        const bool missing = encoder_spells_missing(learned, from->data, column->categories[c]);
        found[c] = (category){column->categories[c], missing ? 0 : weights[c]};
    }
    qsort(found, (size_t)given, sizeof *found, by_name);
    double heaviest = 0;
    column->category_count = 0;
    *commonest = -1;
    for (int64_t c = 0; c < given; c++) {
        if (found[c].weight > heaviest) {
            heaviest = found[c].weight;
            *commonest = (double)column->category_count;
        }
        if (found[c].weight > 0) {
            names[column->category_count++] = found[c].name;
        }
    }
    return copy_texts(from->context, from->owner, names, column->category_count,
                      &column->categories);
}

static mercer_status learn_table(const training_rows *from, encoder *result) {
    mercer_column *columns = NULL;
    double *fills = NULL;
    ALLOCATE(from->context, from->owner, columns, result->columns);
    ALLOCATE(from->context, from->owner, fills, result->columns);
    result->missing_count = from->data->missing_count;
    TRY(copy_texts(from->context, from->owner, from->data->missing, result->missing_count,
                   &result->missing));
    TRY(numbers_among(from->context, from->owner, result->missing, result->missing_count,
                      &result->missing_numbers, &result->missing_number_count));
    result->features = 0;
    for (int64_t j = 0; j < result->columns; j++) {
        mercer_column *column = &columns[j];
        *column = from->data->described[j];
        column->size = sizeof *column;
        if (column->name) {
            REQUIRE_MEMORY(column->name = pool_text(from->context, from->owner, column->name));
        }
        if (column->kind == MERCER_COLUMN_CATEGORY) {
            TRY(learn_categories(from, result, j, column, &fills[j]));
            result->features += column->category_count;
        } else {
            column->categories = NULL;
            fills[j] = mean_of_present(from, result, j);
            result->features++;
        }
    }
    result->described = columns;
    result->fills = fills;
    return MERCER_OK;
}

static int by_index(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Returns how many are left. */
static int64_t sort_distinct(int64_t *columns, int64_t count) {
    qsort(columns, (size_t)count, sizeof *columns, by_index);
    int64_t kept = 0;
    for (int64_t at = 0; at < count; at++) {
        if (kept == 0 || columns[at] != columns[kept - 1]) {
            columns[kept++] = columns[at];
        }
    }
    return kept;
}

static mercer_status unite_seen(const training_rows *from, uint8_t *seen) {
    double *counts = NULL;
    ALLOCATE_RAW(from->context, from->scratch, counts, from->data->columns);
    for (int64_t j = 0; j < from->data->columns; j++) {
        counts[j] = seen[j];
    }
    TRY(ranks_sum(from->processes, counts, from->data->columns));
    for (int64_t j = 0; j < from->data->columns; j++) {
        seen[j] = counts[j] > 0;
    }
    return MERCER_OK;
}

static mercer_status learn_sparse(const training_rows *from, encoder *result) {
    const mercer_data *data = from->data;
    const int64_t first = data_index(data, data->offsets, 0);
    const int64_t entries = data_index(data, data->offsets, data->rows) - first;
    if (data->columns <= WIDEST_WHOLE) {
        uint8_t *seen = NULL;
        ALLOCATE(from->context, from->owner, seen, data->columns);
        for (int64_t at = 0; at < entries; at++) {
            seen[data_index(data, data->indices, first + at)] = 1;
        }
        result->seen = seen;
        return from->processes ? unite_seen(from, seen) : MERCER_OK;
    }
    int64_t *columns = NULL;
    ALLOCATE_RAW(from->context, from->scratch, columns, entries);
    for (int64_t at = 0; at < entries; at++) {
        columns[at] = data_index(data, data->indices, first + at);
    }
    result->features = sort_distinct(columns, entries);
    if (from->processes) {
        REQUIRE_MEMORY(columns = ranks_gather(from->processes, from->scratch, columns,
                                              &result->features, sizeof *columns));
        result->features = sort_distinct(columns, result->features);
    }
    result->kept =
        pool_copy(from->context, from->owner, columns, result->features, sizeof *columns);
    return result->kept ? MERCER_OK : MERCER_ERROR_MEMORY;
}

static mercer_status learn_layout(const training_rows *from, encoder *result) {
    result->sparse = result->features >= FEWEST_SPARSE_FEATURES;
    if (!result->sparse) {
        return MERCER_OK;
    }
    encoding lined_up;
    TRY(encoding_open(from->context, from->scratch, result, from->data, &lined_up));
    const int64_t sample = MIN(from->count, LAYOUT_SAMPLE);
    int64_t entries = 0;
    for (int64_t i = 0; i < sample; i++) {
        SCRATCH(scratch);
        matrix point;
        TRY(encoding_points(from->context, scratch, &lined_up,
                            row_at(from, i * from->count / sample), 1, &point));
        entries += point.offsets[1];
    }
    const int64_t excess = entries * SPARSE_SHARE - sample * result->features;
    result->sparse = ranks_total(from->processes, (double)excess) <= 0;
    return MERCER_OK;
}

static mercer_status find_ranges(const training_rows *from, const selection *chosen, double *lows,
                                 double *ranges) {
    const matrix *points = chosen->points;
    const int64_t features = points->columns;
    int64_t *stored = NULL;
    ALLOCATE(from->context, from->scratch, stored, features);
    /* For now, `lows` are negated and `ranges` are the highest values. */
    for (int64_t i = 0; i < chosen->count; i++) {
        const int64_t start = matrix_start(points, selected_row(chosen, i));
        const int64_t end = matrix_end(points, selected_row(chosen, i));
        for (int64_t at = start; at < end; at++) {
            const int64_t j = points->offsets ? points->indices[at] : at - start;
            const double value = matrix_value(points, at);
            lows[j] = stored[j] == 0 ? -value : MAX(lows[j], -value);
            ranges[j] = stored[j] == 0 ? value : MAX(ranges[j], value);
            stored[j]++;
        }
    }
    for (int64_t j = 0; j < features; j++) {
        if (stored[j] < chosen->count) { /* the other rows hold zeros */
            lows[j] = lows[j] > 0 ? lows[j] : -0.0;
            ranges[j] = MAX(ranges[j], 0);
        }
    }
    TRY(ranks_max(from->processes, lows, features));
    TRY(ranks_max(from->processes, ranges, features));
    for (int64_t j = 0; j < features; j++) {
        lows[j] = -lows[j];
        ranges[j] -= lows[j];
    }
    return MERCER_OK;
}

static mercer_status find_deviations(const training_rows *from, const selection *chosen,
                                     double *means, double *deviations) {
    TRY(data_moments(from->context, from->scratch, from->data, chosen, means, deviations));
    for (int64_t j = 0; j < chosen->points->columns; j++) {
        deviations[j] = sqrt(deviations[j]);
    }
    return MERCER_OK;
}

static mercer_status find_knots(const training_rows *from, const selection *chosen, double *shifts,
                                double *divisors, encoder *result) {
    bool *indicators = NULL;
    ALLOCATE(from->context, from->scratch, indicators, result->features);
    for (int64_t j = 0, feature = 0; result->described && j < result->columns; j++) {
        const mercer_column *column = &result->described[j];
        feature += column->kind != MERCER_COLUMN_CATEGORY;
        for (int64_t c = 0; column->kind == MERCER_COLUMN_CATEGORY && c < column->category_count;
             c++) {
            indicators[feature++] = true;
        }
    }
    return rank_learn(from->context, from->owner, from->data, chosen, indicators, shifts, divisors,
                      &result->knots);
}

/* A column that is constant, to rounding, is only shifted. The 0/1 features stay as they are. */
static mercer_status learn_scaling(const training_rows *from, encoder *result) {
    matrix points;
    TRY(encoder_apply(from->context, from->scratch, result, from->data, &points));
    const selection chosen = {&points, from->rows, from->count, 0};
    double *shifts = NULL;
    double *divisors = NULL;
    ALLOCATE(from->context, from->owner, shifts, result->features);
    ALLOCATE(from->context, from->owner, divisors, result->features);
    if (result->scale == MERCER_SCALE_RANK) {
        TRY(find_knots(from, &chosen, shifts, divisors, result));
    } else if (result->scale == MERCER_SCALE_MINMAX) {
        TRY(find_ranges(from, &chosen, shifts, divisors));
    } else {
        TRY(find_deviations(from, &chosen, shifts, divisors));
    }
    for (int64_t j = 0, feature = 0; feature < result->features; j++) {
        const mercer_column *column = result->described ? &result->described[j] : NULL;
        if (column && column->kind == MERCER_COLUMN_CATEGORY) {
            for (int64_t c = 0; c < column->category_count; c++, feature++) {
                shifts[feature] = 0;
                divisors[feature] = 1;
            }
        } else if (!isfinite(divisors[feature]) || !isfinite(shifts[feature])) {
            return FAIL(from->context, MERCER_ERROR_NUMERIC,
                        "the values of column %lld are too large to scale; change their unit",
                        (long long)(result->kept ? result->kept[j] : j) + 1);
        } else {
            const bool constant = divisors[feature] <= 2 * DBL_EPSILON * fabs(shifts[feature]);
            divisors[feature] = constant ? 1 : divisors[feature];
            feature++;
        }
    }
    result->shifts = shifts;
    result->divisors = divisors;
    return MERCER_OK;
}

mercer_status encoder_learn(mercer_context *context, pool *owner, const mercer_data *data,
                            const int64_t *rows, int64_t count, mercer_scale scale,
                            bool allow_sparse, encoder *result) {
    *result = (encoder){.columns = data->columns,
                        .features = data->columns,
                        .first_index = data->first_index < 0 ? 1 : data->first_index,
                        .scale = scale};
    SCRATCH(scratch);
    const training_rows from = {context, data_ranks(context, data), owner, scratch, data, rows,
                                count};
    if (data->described) {
        TRY(learn_table(&from, result));
    } else if (data->offsets) {
        TRY(learn_sparse(&from, result));
    }
    TRY(allow_sparse ? learn_layout(&from, result) : MERCER_OK);
    if (result->scale != MERCER_SCALE_NONE) {
        TRY(learn_scaling(&from, result));
        TRY(allow_sparse ? learn_layout(&from, result) : MERCER_OK);
    }
    return MERCER_OK;
}

mercer_status encoder_feature_names(mercer_context *context, pool *owner, const encoder *learned,
                                    const char ***names) {
    ALLOCATE(context, owner, *names, learned->features);
    for (int64_t j = 0, feature = 0; feature < learned->features; j++) {
        const mercer_column *column = learned->described ? &learned->described[j] : NULL;
        const long long number = (learned->kept ? learned->kept[j] : j) + learned->first_index;
        const char *name =
            column && column->name ? column->name : pool_format(context, owner, "x%lld", number);
        REQUIRE_MEMORY(name);
        if (!column || column->kind != MERCER_COLUMN_CATEGORY) {
            (*names)[feature++] = name;
        }
        for (int64_t c = 0; column && c < column->category_count; c++) {
            REQUIRE_MEMORY((*names)[feature++] =
                               pool_format(context, owner, "%s=%s", name, column->categories[c]));
        }
    }
    return MERCER_OK;
}

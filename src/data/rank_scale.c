#include "data/rank_scale.h"

#include "base/random.h"
#include "data/share.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Ranks come from at most MOST_SORTED rows. Dense features are sorted a cache line at a time. */
enum { MOST_KNOTS = 64, MOST_SORTED = 100000, DENSE_BLOCK = 8 };

/* The value's share keeps outliers apart, and keeps the map rising beyond the training range. */
static const double RANK_SHARE = 0.7, VALUE_SHARE = 0.3;

static double interpolate(double x, double x0, double x1, double y0, double y1) {
    return y0 + (x - x0) / (x1 - x0) * (y1 - y0);
}

double rank_level(const rank_knots *knots, int64_t feature, double input) {
    const double *inputs = knots->inputs;
    int64_t low = knots->offsets[feature];
    int64_t high = knots->offsets[feature + 1] - 1;
    if (high < low) {
        return 0;
    }
    if (input <= inputs[low] || input >= inputs[high]) {
        return knots->levels[input <= inputs[low] ? low : high];
    }
    while (high - low > 1) {
        const int64_t middle = (low + high) / 2;
        const bool below = input < inputs[middle];
        low = below ? low : middle;
        high = below ? middle : high;
    }
    return interpolate(input, inputs[low], inputs[high], knots->levels[low], knots->levels[high]);
}

double rank_invert(const rank_knots *knots, int64_t feature, double shift, double divisor,
                   double scaled) {
    const int64_t first = knots->offsets[feature];
    const int64_t end = knots->offsets[feature + 1];
    if (first == end) {
        return scaled * divisor + shift;
    }
    double previous = 0;
    for (int64_t k = first; k < end; k++) {
        const double at_knot = (knots->inputs[k] - shift) / divisor + knots->levels[k];
        if (scaled < at_knot) {
            return k == first ? knots->inputs[k] + (scaled - at_knot) * divisor
                              : interpolate(scaled, previous, at_knot, knots->inputs[k - 1],
                                            knots->inputs[k]);
        }
        previous = at_knot;
    }
    return knots->inputs[end - 1] + (scaled - previous) * divisor;
}

static int64_t feature_at(const matrix *points, int64_t row, int64_t at) {
    return points->offsets ? points->indices[at] : at - matrix_start(points, row);
}

/* Of every row, by feature. Means and deviations are in units of the largest magnitude, so that
 * squares neither overflow nor vanish. */
typedef struct moments {
    double *units, *means, *deviations;
    double *zeros; /* the weight of the rows that hold 0 */
} moments;

static mercer_status find_units(mercer_context *processes, const selection *chosen, double *units) {
    const matrix *points = chosen->points;
    for (int64_t i = 0; i < chosen->count; i++) {
        const int64_t row = selected_row(chosen, i);
        for (int64_t at = matrix_start(points, row); at < matrix_end(points, row); at++) {
            const int64_t j = feature_at(points, row, at);
            units[j] = MAX(units[j], fabs(matrix_value(points, at)));
        }
    }
    return ranks_max(processes, units, points->columns);
}

/* Sums the weights of the values that are not 0, and their first two moments about the means so
 * far. `sums` has three for each feature, and then the total weight. */
static void sum_powers(const mercer_data *data, const selection *chosen, const moments *so_far,
                       double *sums) {
    const matrix *points = chosen->points;
    for (int64_t i = 0; i < chosen->count; i++) {
        const int64_t row = selected_row(chosen, i);
        const double weight = data_weight(data, row);
        for (int64_t at = matrix_start(points, row); at < matrix_end(points, row); at++) {
            const int64_t j = feature_at(points, row, at);
            if (matrix_value(points, at) != 0) {
                const double offset =
                    matrix_value(points, at) / so_far->units[j] - so_far->means[j];
                sums[3 * j] += weight;
                sums[3 * j + 1] += weight * offset;
                sums[3 * j + 2] += weight * offset * offset;
            }
        }
        sums[3 * points->columns] += weight;
    }
}

static mercer_status find_moments(mercer_context *context, pool *owner, const mercer_data *data,
                                  const selection *chosen, moments *found) {
    const int64_t features = chosen->points->columns;
    ALLOCATE(context, owner, found->units, features);
    ALLOCATE(context, owner, found->means, features);
    ALLOCATE(context, owner, found->deviations, features);
    ALLOCATE(context, owner, found->zeros, features);
    TRY(find_units(data_ranks(context, data), chosen, found->units));
    for (int pass = 0; pass < 2; pass++) { /* the second is about the mean, so nothing cancels */
        SCRATCH(scratch);
        double *sums = NULL;
        ALLOCATE(context, scratch, sums, 3 * features + 1);
        sum_powers(data, chosen, found, sums);
        TRY(ranks_sum(data_ranks(context, data), sums, 3 * features + 1));
        const double total = sums[3 * features];
        for (int64_t j = 0; j < features; j++) {
            const double origin = found->means[j];
            const double zeros = found->zeros[j] = total - sums[3 * j];
            const double first = (sums[3 * j + 1] - zeros * origin) / total;
            const double second = (sums[3 * j + 2] + zeros * origin * origin) / total;
            found->means[j] += first;
            found->deviations[j] = sqrt(fmax(second - first * first, 0));
        }
        TRY(context_poll(context));
    }
    return MERCER_OK;
}

/* The rows to sort. Every process has the same. */
typedef struct sample {
    selection rows;
    const double *weights;
    matrix joined; /* what `rows` selects from, where processes share the data */
} sample;

/* Cuts the rows into even runs, and one row stands for each. It is random, since a fixed stride
 * could follow a cycle in the data. */
static mercer_status draw_sample(mercer_context *context, pool *owner, const mercer_data *data,
                                 const selection *chosen, sample *drawn) {
    mercer_context *processes = data_ranks(context, data);
    const int64_t total = (int64_t)ranks_total(processes, (double)chosen->count);
    const int64_t runs = MIN(total, MOST_SORTED);
    int64_t before = 0;
    int64_t count = 0;
    int64_t *rows = NULL;
    double *weights = NULL;
    TRY(ranks_offset(processes, chosen->count, &before));
    ALLOCATE_RAW(context, owner, rows, runs);
    ALLOCATE_RAW(context, owner, weights, runs);
    random_stream stream = {0};
    for (int64_t run = 0; run < runs; run++) {
        const int64_t start = run * total / runs;
        const uint64_t length = (uint64_t)((run + 1) * total / runs - start);
        const int64_t i = start + (int64_t)(random_bits(&stream) % length) - before;
        if (i >= 0 && i < chosen->count) {
            rows[count] = selected_row(chosen, i);
            weights[count++] = (double)length * data_weight(data, selected_row(chosen, i));
        }
    }
    *drawn = (sample){.rows = {chosen->points, rows, count, 0}, .weights = weights};
    if (processes) {
        TRY(matrix_gather(context, owner, &drawn->rows, &drawn->joined));
        TRY(matrix_join_ranks(context, owner, &drawn->joined));
        REQUIRE_MEMORY(drawn->weights =
                           ranks_gather(context, owner, weights, &count, sizeof *weights));
        drawn->rows = select_all(&drawn->joined);
    }
    return MERCER_OK;
}

typedef struct weighted_value {
    double value, weight;
} weighted_value;

/* One feature of the sample. */
typedef struct distribution {
    weighted_value *values;
    int64_t count;
    double total; /* weight */
} distribution;

/* Lists the values of features `first` to `end`. The zeros of each make one entry. */
static mercer_status list_values(mercer_context *context, pool *owner, const sample *drawn,
                                 int64_t first, int64_t end, distribution **lists) {
    const matrix *points = drawn->rows.points;
    const int64_t rows = drawn->rows.count;
    const int64_t entries = points->offsets ? selected_entries(&drawn->rows) : rows * (end - first);
    weighted_value *next = NULL;
    ALLOCATE(context, owner, *lists, end - first);
    ALLOCATE_RAW(context, owner, next, entries + end - first);
    for (int64_t i = 0; i < rows; i++) {
        const int64_t row = selected_row(&drawn->rows, i);
        const int64_t stop = matrix_seek(points, row, end);
        for (int64_t at = matrix_seek(points, row, first); at < stop; at++) {
            (*lists)[feature_at(points, row, at) - first].count++;
        }
    }
    for (distribution *list = *lists; list < *lists + (end - first); list++) {
        list->values = next;
        next += list->count + 1;
        list->count = 0;
    }
    double total = 0;
    for (int64_t i = 0; i < rows; i++) {
        const int64_t row = selected_row(&drawn->rows, i);
        const int64_t stop = matrix_seek(points, row, end);
        for (int64_t at = matrix_seek(points, row, first); at < stop; at++) {
            distribution *list = &(*lists)[feature_at(points, row, at) - first];
            const weighted_value entry = {matrix_value(points, at), drawn->weights[i]};
            list->values[list->count] = entry;
            list->count += entry.value != 0;
            list->total += entry.value != 0 ? entry.weight : 0;
        }
        total += drawn->weights[i];
    }
    for (distribution *list = *lists; list < *lists + (end - first); list++) {
        list->values[list->count] = (weighted_value){0, total - list->total};
        list->count += total > list->total;
        list->total = total;
    }
    return MERCER_OK;
}

static int by_value(const void *a, const void *b) {
    const double x = ((const weighted_value *)a)->value;
    const double y = ((const weighted_value *)b)->value;
    return (x > y) - (x < y);
}

static void sort_and_merge_ties(distribution *list) {
    qsort(list->values, (size_t)list->count, sizeof *list->values, by_value);
    int64_t kept = 0;
    for (int64_t i = 0; i < list->count; i++) {
        if (kept > 0 && list->values[i].value == list->values[kept - 1].value) {
            list->values[kept - 1].weight += list->values[i].weight;
        } else {
            list->values[kept++] = list->values[i];
        }
    }
    list->count = kept;
}

/* Mid-ranks fall into MOST_KNOTS - 1 equal bins. The knots are the extremes, the first value of
 * each bin, and the last before an empty bin, which follow the jumps beside a heavy tie. Their
 * levels are standardised mid-ranks. Returns how many there are. */
static int64_t place_knots(const distribution *list, double *inputs, double *levels) {
    const weighted_value *values = list->values;
    int64_t count = 0;
    double below = 0;
    double variance = 0;
    for (int64_t i = 0, previous = -1; i < list->count; i++) {
        const bool last = i == list->count - 1;
        const double middle = below + values[i].weight / 2;
        below += values[i].weight;
        const double next = below + (last ? 0 : values[i + 1].weight / 2);
        const double rank = middle / list->total;
        const int64_t bin = MIN((int64_t)(rank * (MOST_KNOTS - 1)), MOST_KNOTS - 2);
        const int64_t next_bin =
            MIN((int64_t)(next / list->total * (MOST_KNOTS - 1)), MOST_KNOTS - 2);
        if (list->count <= MOST_KNOTS || last || bin != previous || next_bin > bin + 1) {
            inputs[count] = values[i].value;
            levels[count++] = rank - 0.5;
        }
        variance += values[i].weight / list->total * (rank - 0.5) * (rank - 0.5);
        previous = bin;
    }
    for (int64_t k = 0; variance > 0 && k < count; k++) {
        levels[k] /= sqrt(variance);
    }
    return variance > 0 ? count : 0;
}

/* The scaling being learned. */
typedef struct draft {
    moments all;
    bool keep_zeros;
    double *shifts, *divisors;
    int64_t *offsets;
    double *inputs, *levels;
} draft;

/* Mixes the standardised rank and value, and standardises the mixture over the sample. */
static void mix(const draft *work, int64_t j, const distribution *list) {
    const rank_knots knots = {work->offsets, work->inputs, work->levels};
    double mean = 0;
    double square = 0;
    for (int64_t i = 0; i < list->count; i++) {
        const double x = list->values[i].value;
        const double mixed = RANK_SHARE * rank_level(&knots, j, x) +
                             VALUE_SHARE * (x - work->shifts[j]) / work->divisors[j];
        mean += list->values[i].weight / list->total * mixed;
        square += list->values[i].weight / list->total * mixed * mixed;
    }
    const double deviation = sqrt(square - mean * mean);
    for (int64_t k = work->offsets[j]; k < work->offsets[j + 1]; k++) {
        work->levels[k] = (RANK_SHARE * work->levels[k] - mean) / deviation;
    }
    work->divisors[j] *= deviation / VALUE_SHARE;
}

static void move_zero_to_zero(const draft *work, int64_t j) {
    const double level = rank_level(&(rank_knots){work->offsets, work->inputs, work->levels}, j, 0);
    for (int64_t k = work->offsets[j]; k < work->offsets[j + 1]; k++) {
        work->levels[k] -= level;
    }
    work->shifts[j] = 0;
}

/* A feature that varies only outside the sample gets no knots, and so is standardised. */
static void learn_feature(const draft *work, int64_t j, distribution *list) {
    const moments *all = &work->all;
    const int64_t first = work->offsets[j];
    work->shifts[j] = all->means[j] * all->units[j];
    work->divisors[j] = all->units[j] < DBL_MAX / 4 ? all->deviations[j] * all->units[j] : INFINITY;
    if (work->divisors[j] <= 2 * DBL_EPSILON * fabs(work->shifts[j])) {
        work->divisors[j] = 0;
    } else if (isfinite(work->divisors[j])) {
        sort_and_merge_ties(list);
        work->offsets[j + 1] += place_knots(list, work->inputs + first, work->levels + first);
    }
    if (work->offsets[j + 1] > first) {
        mix(work, j, list);
    }
    if (work->keep_zeros && all->zeros[j] > 0) {
        move_zero_to_zero(work, j);
    }
}

mercer_status rank_learn(mercer_context *context, pool *owner, const mercer_data *data,
                         const selection *chosen, const bool *indicators, double *shifts,
                         double *divisors, rank_knots *knots) {
    const int64_t features = chosen->points->columns;
    SCRATCH(scratch);
    draft work = {.keep_zeros = data->offsets != NULL};
    work.shifts = shifts;
    work.divisors = divisors;
    sample drawn;
    TRY(find_moments(context, scratch, data, chosen, &work.all));
    TRY(draw_sample(context, scratch, data, chosen, &drawn));
    const int64_t room = MIN(MOST_KNOTS * features, selected_entries(&drawn.rows) + features);
    ALLOCATE(context, owner, work.offsets, features + 1);
    ALLOCATE_RAW(context, scratch, work.inputs, room);
    ALLOCATE_RAW(context, scratch, work.levels, room);
    const int64_t block = chosen->points->offsets ? features : DENSE_BLOCK;
    for (int64_t first = 0; first < features; first += block) {
        SCRATCH(listing);
        const int64_t end = MIN(first + block, features);
        distribution *lists = NULL;
        TRY(list_values(context, listing, &drawn, first, end, &lists));
        for (int64_t j = first; j < end; j++) {
            work.offsets[j + 1] = work.offsets[j];
            if (!indicators[j]) {
                learn_feature(&work, j, &lists[j - first]);
            }
            TRY(context_poll(context));
        }
    }
    const int64_t count = work.offsets[features];
    knots->offsets = work.offsets;
    REQUIRE_MEMORY(knots->inputs = pool_copy(context, owner, work.inputs, count, sizeof(double)));
    REQUIRE_MEMORY(knots->levels = pool_copy(context, owner, work.levels, count, sizeof(double)));
    return MERCER_OK;
}

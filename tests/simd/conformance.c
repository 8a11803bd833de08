/* Runs every vector routine of every instruction set here, in both precisions and on odd sizes.
 * Each result is compared with plain C's, and with a formula in float64 and libm.
 *
 * It needs only src/simd, so that it can be cross-compiled. To cover a new routine, write a
 * function that calls it and passes each result to `record`, and list that in CHECKS. */
#include "simd/tile.h"

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
enum { MOST_VALUES = 1 << 14, MOST_ARRAYS = 8, MOST_ROWS = TILE_HEIGHT, MOST_FEATURES = 67 };

typedef struct size {
    int height, vectors, features;
} size;

typedef struct result {
    double found, expected, allowed;
} result;

typedef struct trial {
    const tile_routines *routines;
    int height, width, features, variant;
    uint64_t random;
    int arrays_used, count;
    _Alignas(64) char arrays[MOST_ARRAYS][MOST_VALUES * sizeof(double)];
    result results[MOST_VALUES];
} trial;

/* Exact in float32, so that both precisions see the numbers that the formulas do. */
static double draw(trial *t, double low, double high) {
    t->random = t->random * 6364136223846793005U + 1442695040888963407U;
    return (float)(low + (high - low) * ldexp((double)(t->random >> 11), -53));
}

static double get(const trial *t, const void *array, int64_t index) {
    return real_get(t->routines->single, array, index);
}

static void put(const trial *t, void *array, int64_t index, double value) {
    real_set(t->routines->single, array, index, value);
}

/* A fifth of the values are `special`. */
static void *new_array(trial *t, int count, double low, double high, double special) {
    void *array = t->arrays[t->arrays_used++];
    for (int i = 0; i < count; i++) {
        put(t, array, i, draw(t, 0, 5) < 1 ? special : draw(t, low, high));
    }
    return array;
}

static void record(trial *t, double found, double expected, double roundoffs) {
    const double unit = t->routines->single ? FLT_EPSILON : DBL_EPSILON;
    t->results[t->count++] = (result){found, expected, roundoffs * unit};
}

static double feature_term(tile_measure measure, double x, double z) {
    switch (measure) {
    case MEASURE_DOT:
        return x * z;
    case MEASURE_SQUARES:
        return (x - z) * (x - z);
    case MEASURE_MAGNITUDES:
        return fabs(x - z);
    default:
        return x + z == 0 ? 0 : (x - z) * (x - z) / (x + z);
    }
}

/* Where a point's feature lies among points that are interleaved in groups. */
static int64_t interleaved(int64_t point, int64_t feature, int64_t group, int64_t stride) {
    return point / group * group * stride + feature * group + point % group;
}

/* The variants are a group of sources or of queries, in either precision, and centred or not. */
static void check_interleave(trial *t) {
    static double doubles[16][MOST_FEATURES];
    static float floats[16][MOST_FEATURES];
    double centre[MOST_FEATURES] = {0};
    double squares[16] = {0};
    tile_rows points = {.count = t->variant & 1 ? TILE_ROW_STEP : t->routines->lanes,
                        .single = t->variant & 2,
                        .centre = t->variant & 4 && t->routines->single ? centre : NULL};
    for (int i = 0; i < 16; i++) {
        points.rows[i] = points.single ? (const void *)floats[i] : doubles[i];
        squares[i] = 1;
        for (int j = 0; j < t->features; j++) {
            doubles[i][j] = floats[i][j] = (float)draw(t, -1, 1);
            centre[j] = points.centre ? j / 8.0 : 0;
        }
    }
    void *to = new_array(t, 16 * t->features, 7, 7, 7);
    const int first = t->features / 3;
    t->routines->interleave(&points, first, t->features, to, squares);
    for (int i = 0; i < points.count; i++) {
        double sum = 1;
        for (int j = 0; j < t->features; j++) {
            const double value = doubles[i][j] - centre[j];
            sum += j < first ? 0 : value * value;
            record(t, get(t, to, j * points.count + i), j < first ? 7 : value, 16);
        }
        record(t, squares[i], sum, sum);
    }
}

static void check_add_lists(trial *t) {
    const void *lists = new_array(t, t->width + 3 * MOST_ROWS, -1, 1, 0);
    void *sums = new_array(t, t->width + 1, 2, 2, 2);
    tile_cursor entries[MOST_ROWS];
    for (int e = 0; e < t->height; e++) {
        entries[e] = (tile_cursor){(int64_t)3 * e, draw(t, -1, 1)};
    }
    t->routines->add_lists(lists, entries, t->height, t->width, sums);
    for (int i = 0; i <= t->width; i++) {
        double sum = 2;
        for (int e = 0; i < t->width && e < t->height; e++) {
            sum += entries[e].value * get(t, lists, entries[e].at + i);
        }
        record(t, get(t, sums, i), sum, 4 * t->height);
    }
}

/* Some points with numbers for every layout to read, and a tile for the result. */
static tile new_points(trial *t, tile_measure measure, tile_points *points) {
    const double low = measure == MEASURE_CHI2 ? 0 : -1;
    points->panel = new_array(t, (MOST_FEATURES + 3) * t->width, low, 1, 0);
    points->sources = new_array(t, MOST_ROWS * (MOST_FEATURES + 3), low, 1, 0);
    points->row_start = new_array(t, MOST_ROWS, -1, 1, 0);
    points->lane_start = new_array(t, t->width, -1, 1, 0);
    return (tile){new_array(t, t->height * t->width, 0, 1, NAN), t->height, t->width};
}

static void record_measure(trial *t, tile_measure measure, const tile_points *points,
                           const tile *out, int at, double sum) {
    sum += get(t, points->lane_start, at % t->width) +
           (measure == MEASURE_DOT ? get(t, points->row_start, at / t->width) : 0);
    record(t, get(t, out->values, at), sum, 4 * (t->features + 2));
}

/* The layout depends on the lanes, so the queries are drawn in order and then interleaved. */
static void check_dense_measure(trial *t) {
    const tile_measure measure = t->variant;
    const int64_t stride = t->features + 3;
    tile_points points = {.layout = LAYOUT_DENSE, .stride = stride, .features = t->features};
    const tile out = new_points(t, measure, &points);
    const void *queries = points.panel;
    void *panel = new_array(t, 0, 0, 0, 0);
    for (int64_t at = 0; at < t->width * stride; at++) {
        put(t, panel, interleaved(at / stride, at % stride, t->routines->lanes, stride),
            get(t, queries, at));
    }
    points.panel = panel;
    t->routines->measure(measure, &points, &out);
    for (int at = 0; at < t->height * t->width; at++) {
        double sum = 0;
        for (int64_t j = 0; j < t->features; j++) {
            sum += feature_term(
                measure,
                get(t, points.sources, interleaved(at / t->width, j, TILE_ROW_STEP, stride)),
                get(t, queries, at % t->width * stride + j));
        }
        record_measure(t, measure, &points, &out, at, sum);
    }
}

typedef struct pattern {
    int64_t offsets[MOST_ROWS + 1];
    int32_t indices[MOST_ROWS * MOST_FEATURES + 2];
    int32_t slots[MOST_FEATURES];
} pattern;

static tile_points draw_pattern(trial *t, tile_layout layout, pattern *p) {
    p->offsets[0] = 2;
    for (int j = 0; j < t->features; j++) {
        p->slots[j] = t->features - 1 - j;
    }
    for (int row = 0; row < t->height; row++) {
        p->offsets[row + 1] = p->offsets[row];
        for (int j = 0; j < t->features; j++) {
            p->indices[p->offsets[row + 1]] = j;
            p->offsets[row + 1] += draw(t, 0, 3) < 1;
        }
    }
    return (tile_points){
        .layout = layout, .offsets = p->offsets, .indices = p->indices, .slots = p->slots};
}

static void check_sparse_measure(trial *t) {
    static const tile_measure measures[] = {MEASURE_DOT, MEASURE_MAGNITUDES, MEASURE_CHI2};
    const tile_measure measure = measures[t->variant];
    pattern p;
    tile_points points = draw_pattern(t, LAYOUT_SPARSE, &p);
    const tile out = new_points(t, measure, &points);
    t->routines->measure(measure, &points, &out);
    for (int at = 0; at < t->height * t->width; at++) {
        double sum = 0;
        for (int64_t e = p.offsets[at / t->width]; e < p.offsets[at / t->width + 1]; e++) {
            const double z = get(t, points.panel, p.slots[p.indices[e]] * t->width + at % t->width);
            sum += feature_term(measure, get(t, points.sources, e), z) -
                   (measure != MEASURE_DOT) * fabs(z);
        }
        record_measure(t, measure, &points, &out, at, sum);
    }
}

static void check_binary_measure(trial *t) {
    pattern p;
    tile_points points = draw_pattern(t, LAYOUT_BINARY, &p);
    const tile out = new_points(t, MEASURE_DOT, &points);
    uint8_t ones[(MOST_FEATURES + 1) * PANEL_BYTES];
    for (int at = 0; at < COUNT(ones); at++) {
        ones[at] = draw(t, 0, 2) < 1;
    }
    points.panel = ones;
    t->routines->measure(MEASURE_DOT, &points, &out);
    for (int at = 0; at < t->height * t->width; at++) {
        double sum = 0;
        for (int64_t e = p.offsets[at / t->width]; e < p.offsets[at / t->width + 1]; e++) {
            sum += ones[p.slots[p.indices[e]] * t->width + at % t->width];
        }
        record_measure(t, MEASURE_DOT, &points, &out, at, sum);
    }
}

static void check_finished_dots(trial *t) {
    tile_points points = {.layout = LAYOUT_DOTS, .stride = MOST_ROWS + 1};
    const tile out = new_points(t, MEASURE_DOT, &points);
    t->routines->measure(MEASURE_DOT, &points, &out);
    for (int at = 0; at < t->height * t->width; at++) {
        record_measure(t, MEASURE_DOT, &points, &out, at,
                       get(t, points.panel, at % t->width * points.stride + at / t->width));
    }
}

static const tile_shape SHAPES[] = {
    {CURVE_DECAY, 0, 0.75, 0}, {CURVE_DECAY, 0, 1024, 0}, {CURVE_MATERN, 0, 3, 0},
    {CURVE_MATERN, 1, 3, 0},   {CURVE_MATERN, 2, 5, 0},   {CURVE_MATERN, 2, 0x1p40, 0},
    {CURVE_POWER, 0, 0.5, 1},  {CURVE_POWER, 1, 0.5, 0},  {CURVE_POWER, 2, 0.5, 1},
    {CURVE_POWER, 7, 0.25, 0}, {CURVE_TANH, 0, 0.5, 0},   {CURVE_TANH, 0, 256, 0},
};

static double curve_formula(const tile_shape *shape, double t) {
    const double s = sqrt(fabs(t));
    switch (shape->curve) {
    case CURVE_DECAY:
        return exp(-t);
    case CURVE_MATERN:
        return exp(-s) * (1 + (shape->order > 0) * s + (shape->order > 1) * t / 3);
    case CURVE_POWER:
        return pow(t, shape->order);
    default:
        return tanh(t);
    }
}

/* The errors allowed are relative, down to where values underflow or are cut off. */
static void check_shape(trial *t) {
    const tile_shape *shape = &SHAPES[t->variant];
    const bool decays = shape->curve == CURVE_DECAY || shape->curve == CURVE_MATERN;
    const int count = t->height * t->width;
    void *measures = new_array(t, count, decays ? 0 : -1.5, decays ? 40 : 8, 0);
    for (int at = 0; at < count; at++) {
        put(t, measures, at, ldexp(get(t, measures, at), at % 3 ? 0 : -(at % 31)));
    }
    const tile values = {new_array(t, 0, 0, 0, 0), t->height, t->width};
    memcpy(values.values, measures, (size_t)count * real_size(t->routines->single));
    t->routines->shape(shape, &values);
    for (int at = 0; at < count; at++) {
        const double expected =
            curve_formula(shape, shape->scale * get(t, measures, at) + shape->offset);
        const double magnified = decays && expected > 0 ? 4 - 2 * log(expected) : 32;
        const double floor = t->routines->single ? 1e-10 : 1e-270;
        record(t, get(t, values.values, at), expected, magnified * fabs(expected) + floor);
    }
}

/* The sums started from 1e3 plus their place, and took every step-th row. */
static void record_sums(trial *t, const tile *values, const double *coefficients, int step,
                        const double *sums, int first) {
    for (int lane = 0; lane < t->width; lane++) {
        double sum = 0;
        for (int row = 0; row < t->height; row += step) {
            sum += coefficients[row] * get(t, values->values, row * t->width + lane);
        }
        record(t, sums[first + lane], 1e3 + first + lane + sum,
               t->routines->single ? t->height : 1e3);
    }
}

static tile new_product(trial *t, double *coefficients, double *sums) {
    for (int row = 0; row < MOST_ROWS; row++) {
        coefficients[row] = draw(t, -1, 1);
    }
    for (int at = 0; at < 4 * t->width; at++) {
        sums[at] = 1e3 + at;
    }
    return (tile){new_array(t, t->height * t->width, -1, 1, 0), t->height, t->width};
}

static void check_accumulate(trial *t) {
    double coefficients[MOST_ROWS];
    double sums[MOST_VALUES];
    const tile values = new_product(t, coefficients, sums);
    t->routines->accumulate(&values, coefficients, sums);
    record_sums(t, &values, coefficients, 1, sums, 0);
}

/* Function f takes every f-th row. */
static void check_accumulate_runs(trial *t) {
    double coefficients[MOST_ROWS];
    double sums[MOST_VALUES];
    const tile values = new_product(t, coefficients, sums);
    tile_run runs[] = {{1, 0}, {3, 0}};
    uint8_t rows[2 * MOST_ROWS];
    void *listed = new_array(t, 0, 0, 0, 0);
    for (int r = 0, e = 0; r < COUNT(runs); r++) {
        for (int row = 0; row < t->height; row += runs[r].function, runs[r].count++) {
            put(t, listed, e, coefficients[row]);
            rows[e++] = (uint8_t)row;
        }
    }
    t->routines->accumulate_runs(&values, &(tile_runs){runs, COUNT(runs), rows, listed}, sums);
    for (int r = 0; r < COUNT(runs); r++) {
        record_sums(t, &values, coefficients, runs[r].function, sums, runs[r].function * t->width);
    }
}

static void check_accumulate_across(trial *t) {
    const tile values = {new_array(t, t->height * t->width, -1, 1, 0), t->height, t->width};
    const void *coefficients = new_array(t, t->width, -1, 1, 0);
    double sums[MOST_ROWS];
    for (int row = 0; row < MOST_ROWS; row++) {
        sums[row] = 0.5;
    }
    t->routines->accumulate_across(&values, coefficients, sums);
    for (int row = 0; row < MOST_ROWS; row++) {
        double sum = 0.5;
        for (int lane = 0; row < t->height && lane < t->width; lane++) {
            sum += get(t, coefficients, lane) * get(t, values.values, row * t->width + lane);
        }
        record(t, sums[row], sum, t->width + 1);
    }
}

/* Variant 1 starts past 16 variables that would win if they were looked at. */
static smo_span new_span(trial *t) {
    const int first = 16 * t->variant;
    const int end = first + t->width;
    void *rise = new_array(t, end, -0.25, 0, -INFINITY);
    void *fall = new_array(t, end, 0, 0.25, INFINITY);
    for (int i = 0; i <= first; i++) {
        put(t, rise, i, i < first ? 100 : 0);
        put(t, fall, i, i < first ? -100 : 0);
    }
    void *gradient = new_array(t, end, -1, 1, 0);
    return (smo_span){gradient, rise, fall, new_array(t, end, 1, 2, 1), first, end};
}

static bool in_span(const smo_span *span, int index) {
    return index >= span->first && index < span->end;
}

static void check_smo_step(trial *t) {
    const smo_span span = new_span(t);
    const void *raised = new_array(t, span.end, -1, 1, 0);
    const void *lowered = new_array(t, span.end, -1, 1, 0);
    double updated[MOST_VALUES] = {0};
    double best = -INFINITY;
    for (int i = 0; i < span.end; i++) {
        const double change = in_span(&span, i) ? get(t, raised, i) - get(t, lowered, i) : 0;
        updated[i] = get(t, span.gradient, i) - 0.375 * change;
        best = in_span(&span, i) ? fmax(best, updated[i] + get(t, span.rise, i)) : best;
    }
    const smo_choice choice = t->routines->smo_step(&span, raised, lowered, 0.375);
    for (int i = 0; i < span.end; i++) {
        record(t, get(t, span.gradient, i), updated[i], 4);
    }
    const int i = choice.index;
    record(t, choice.value, best, 4);
    record(t, in_span(&span, i) ? updated[i] + get(t, span.rise, i) : NAN, best, 4);
}

static void check_smo_partner(trial *t) {
    const smo_span span = new_span(t);
    const void *row = new_array(t, span.end, -1, 1, 1.5);
    const smo_choice riser = {span.end - 1, 1.25};
    double gains[MOST_VALUES];
    double best = 0;
    double widest = 0;
    for (int i = span.first; i < span.end; i++) {
        const double difference = riser.value - get(t, span.gradient, i) - get(t, span.fall, i);
        const double curvature =
            get(t, span.diagonal, riser.index) + get(t, span.diagonal, i) - 2 * get(t, row, i);
        gains[i] = difference > 0 ? difference * difference / fmax(curvature, 0.125) : 0;
        best = fmax(best, gains[i]);
        widest = fmax(widest, difference);
    }
    double gap = NAN;
    const smo_choice choice = t->routines->smo_partner(&span, riser, row, 0.125, &gap);
    /* The reciprocal is good to 8 bits. */
    const double rough = best / 128 / (t->routines->single ? FLT_EPSILON : DBL_EPSILON);
    record(t, gap, widest, 4);
    record(t, choice.value, best, rough);
    record(t, in_span(&span, choice.index) ? gains[choice.index] : NAN, best, rough);
}

typedef struct check {
    const char *name;
    size_t routine; /* its place in the table */
    void (*run)(trial *t);
    int variants;
} check;

#define ROUTINE(name) #name, offsetof(tile_routines, name)
static const check CHECKS[] = {
    {ROUTINE(interleave), check_interleave, 8},
    {ROUTINE(add_lists), check_add_lists, 1},
    {ROUTINE(measure), check_dense_measure, 4},
    {ROUTINE(measure), check_sparse_measure, 3},
    {ROUTINE(measure), check_binary_measure, 1},
    {ROUTINE(measure), check_finished_dots, 1},
    {ROUTINE(shape), check_shape, COUNT(SHAPES)},
    {ROUTINE(accumulate), check_accumulate, 1},
    {ROUTINE(accumulate_runs), check_accumulate_runs, 1},
    {ROUTINE(accumulate_across), check_accumulate_across, 1},
    {ROUTINE(smo_step), check_smo_step, 2},
    {ROUTINE(smo_partner), check_smo_partner, 2},
};

/* Widths fall on both sides of each register tile's, and are cut to a panel's. */
static const size SIZES[] = {{1, 1, 1},  {5, 2, 2},   {7, 3, 37},  {13, 4, 5},
                             {6, 5, 17}, {47, 9, 13}, {11, 19, 3}, {48, 64, 67}};

static bool agrees(const check *c, const tile_routines *routines, size shape, int variant) {
    static trial trials[2];
    const int widest = PANEL_BYTES / real_size(routines->single);
    for (int i = 0; i < 2; i++) {
        trial *t = &trials[i];
        t->routines = i ? tile_routines_find("plain", routines->single) : routines;
        t->height = shape.height;
        t->width =
            shape.vectors * routines->lanes < widest ? shape.vectors * routines->lanes : widest;
        t->features = shape.features;
        t->variant = variant;
        t->random = (uint64_t)shape.height * 100 + variant;
        t->arrays_used = t->count = 0;
        c->run(t);
    }
    for (int at = 0; at < trials->count; at++) {
        const result r = trials[0].results[at];
        /* Plain C has one lane, and so fewer results where it interleaves. */
        const double plain = (at < trials[1].count ? trials[1].results[at] : r).found;
        if (!(fabs(r.found - r.expected) <= r.allowed && fabs(r.found - plain) <= 2 * r.allowed)) {
            printf("%s float%d %s, variant %d, %d by %d, result %d: %.17g, but plain C gives %.17g "
                   "and the formula %.17g, within %g\n",
                   routines->name, 8 * real_size(routines->single), c->name, variant, shape.height,
                   trials->width, at, r.found, plain, r.expected, r.allowed);
            return false;
        }
    }
    return trials->count > 0;
}

static int count_failures(const tile_routines *routines) {
    int failures = 0;
    for (const check *c = CHECKS; c < CHECKS + COUNT(CHECKS); c++) {
        for (int i = 0; i < c->variants * COUNT(SIZES); i++) {
            failures += !agrees(c, routines, SIZES[i % COUNT(SIZES)], i / COUNT(SIZES));
        }
    }
    printf("%s float%d: %d failures\n", routines->name, 8 * real_size(routines->single), failures);
    return failures;
}

static bool every_routine_is_checked(void) {
    size_t next = offsetof(tile_routines, interleave);
    for (int i = 0; i < COUNT(CHECKS); i++) {
        next += CHECKS[i].routine == next ? sizeof(void (*)(void)) : 0;
    }
    return next == sizeof(tile_routines);
}

int main(void) {
    static const char *const names[] = {"plain", "avx2", "avx512", "neon"};
#if defined(__aarch64__)
    const char *const required = "neon";
#else
    const char *const required = "plain";
#endif
    int failures = 0;
    for (int i = 0; i < 2 * COUNT(names); i++) {
        const char *name = names[i / 2];
        const tile_routines *routines = tile_routines_find(name, i % 2);
        if (routines && strcmp(routines->name, name) == 0 && routines->single == i % 2) {
            failures += count_failures(routines);
        } else {
            printf("%s float%d: not available\n", name, 8 * real_size(i % 2));
            failures += routines || strcmp(name, required) == 0;
        }
    }
    if (!every_routine_is_checked()) {
        printf("CHECKS must list every routine of the table, in its order\n");
        failures++;
    }
    return failures > 0;
}

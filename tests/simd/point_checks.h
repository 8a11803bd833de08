/* Checks of the routines that pack points and measure them into a tile. */
#ifndef MERCER_TESTS_SIMD_POINT_CHECKS_H
#define MERCER_TESTS_SIMD_POINT_CHECKS_H

#include "trial.h"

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

#endif

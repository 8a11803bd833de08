/* Checks of the routines that shape a tile, multiply it, and take steps of SMO. */
#ifndef MERCER_TESTS_SIMD_TILE_CHECKS_H
#define MERCER_TESTS_SIMD_TILE_CHECKS_H

#include "trial.h"

static const tile_shape SHAPES[] = {
    {CURVE_DECAY, 0, 0.75, 0},   {CURVE_DECAY, 0, 1024, 0},   {CURVE_MATERN, 0, 3, 0},
    {CURVE_MATERN, 1, 3, 0},     {CURVE_MATERN, 2, 5, 0},     {CURVE_MATERN, 2, 0x1p40, 0},
    {CURVE_POWER, 0, 0.5, 1},    {CURVE_POWER, 1, 0.5, 0},    {CURVE_POWER, 2, 0.5, 1},
    {CURVE_POWER, 7, 0.25, 0},   {CURVE_TANH, 0, 0.5, 0},     {CURVE_TANH, 0, 256, 0},
    {CURVE_LOG1P, 0, 0.0625, 0}, {CURVE_LOG1P, 0, 0x1p70, 0},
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
    case CURVE_LOG1P:
        return log1p(fmax(t, 0));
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
        const double magnified = decays && expected > 0        ? 4 - 2 * log(expected)
                                 : shape->curve == CURVE_LOG1P ? 4
                                                               : 32;
        const double floor = t->routines->single ? 1e-10 : 1e-270;
        record(t, get(t, values.values, at), expected, magnified * fabs(expected) + floor);
    }
}

/* Each point is a norm and a direction in a plane, so that the formula starts from the angle. Some
 * points are zero, and some share their direction or their norm. */
static void check_network(trial *t) {
    const double *norms[] = {(const double[]){0, 0.5, 1, 1.75},
                             (const double[]){1, 0.5, 0, 1.75, 1.25}};
    void *rows = new_array(t, 0, 0, 0, 0);
    void *lanes = new_array(t, 0, 0, 0, 0);
    const tile values = {new_array(t, 0, 0, 0, 0), t->height, t->width};
    const tile_network network = {
        1 + t->variant / 2, t->variant % 2, 0.25 * (t->variant >> 1), -2, rows, lanes};
    static long double expected[MOST_VALUES];
    for (int at = 0; at < t->height * t->width; at++) {
        const long double a = norms[0][at / t->width % 4];
        const long double c = norms[1][at % t->width % 5];
        put(t, rows, at / t->width, (double)(-a * a / 2));
        put(t, lanes, at % t->width, (double)(-c * c / 2));
        const double cosine = at % 7 ? round(draw(t, -60, 60)) / 64 : at % 2 ? 1 : -1;
        long double covariance = a * c * cosine;
        put(t, values.values, at, (double)(covariance - (a * a + c * c) / 2));
        long double tangent = covariance += network.bias;
        for (int layer = 1; layer <= network.depth; layer++) {
            const long double q =
                sqrtl((a * a + layer * network.bias) * (c * c + layer * network.bias));
            const long double rest = q > 0 ? acosl(fmaxl(-1, fminl(-covariance / q, 1))) : 0;
            covariance = (q * sinl(rest) + rest * covariance) / acosl(-1) + network.bias;
            tangent = covariance + tangent * rest / acosl(-1);
        }
        expected[at] = network.tangent ? tangent : covariance;
    }
    t->routines->shape_network(&network, &values);
    for (int at = 0; at < t->height * t->width; at++) {
        record(t, get(t, values.values, at), (double)expected[at], 32 * network.depth);
    }
}

/* In place, as the kernel's program does it. */
static void check_combine(trial *t) {
    const int count = t->height * t->width;
    const void *a = new_array(t, count, -2, 2, 0);
    const void *b = new_array(t, count, -2, 2, 1);
    const tile values = {new_array(t, 0, 0, 0, 0), t->height, t->width};
    memcpy(values.values, a, (size_t)count * real_size(t->routines->single));
    t->routines->combine(t->variant, values.values, b, &values);
    for (int at = 0; at < count; at++) {
        record(t, get(t, values.values, at),
               t->variant ? get(t, a, at) * get(t, b, at) : get(t, a, at) + get(t, b, at), 2);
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
    for (int at = 0; at < MOST_ACROSS * MOST_ROWS; at++) {
        coefficients[at] = draw(t, -1, 1);
    }
    for (int at = 0; at < MOST_ACROSS * t->width; at++) {
        sums[at] = 1e3 + at;
    }
    return (tile){new_array(t, t->height * t->width, -1, 1, 0), t->height, t->width};
}

/* The variant is the number of functions, less one. */
static void check_accumulate(trial *t) {
    double coefficients[MOST_ACROSS * MOST_ROWS];
    double sums[MOST_VALUES];
    const tile values = new_product(t, coefficients, sums);
    t->routines->accumulate(&values, t->variant + 1, coefficients, MOST_ROWS, sums);
    for (int f = 0; f <= t->variant; f++) {
        record_sums(t, &values, coefficients + (int64_t)f * MOST_ROWS, 1, sums, f * t->width);
    }
}

/* Function f takes every f-th row. */
static void check_accumulate_runs(trial *t) {
    double coefficients[MOST_ACROSS * MOST_ROWS];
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

/* The variant is the number of functions, less one. */
static void check_accumulate_across(trial *t) {
    const int functions = t->variant + 1;
    const tile values = {new_array(t, t->height * t->width, -1, 1, 0), t->height, t->width};
    const void *coefficients = new_array(t, MOST_ACROSS * t->width, -1, 1, 0);
    double sums[MOST_ROWS * MOST_ACROSS];
    for (int at = 0; at < COUNT(sums); at++) {
        sums[at] = 0.5;
    }
    t->routines->accumulate_across(&values, functions, coefficients, sums);
    for (int at = 0; at < COUNT(sums); at++) {
        const int row = at / functions;
        double sum = 0.5;
        for (int lane = 0; row < t->height && lane < t->width; lane++) {
            const int place = (int)across_place(functions, t->width, at % functions, lane);
            sum += get(t, coefficients, place) * get(t, values.values, row * t->width + lane);
        }
        record(t, sums[at], sum, t->width + 1);
    }
}

static void check_multiply_triangle(trial *t) {
    const int first = t->features;
    const int n = first + t->height;
    const void *a = new_array(t, n * (n + 1), -1, 1, 0);
    const void *x = new_array(t, n, -1, 1, 0);
    void *y = new_array(t, n, 0.5, 0.5, 0.5);
    t->routines->multiply_triangle(a, n + 1, first, n, x, y);
    for (int i = 0; i < n; i++) {
        double sum = 0.5;
        for (int j = i < first ? first : 0; j < n; j++) {
            sum += get(t, a, j < i ? i * (n + 1) + j : j * (n + 1) + i) * get(t, x, j);
        }
        record(t, get(t, y, i), sum, n + 1);
    }
}

/* Variant 1 solves, so that later rows also draw on the results of earlier ones. */
static void check_eliminate(trial *t) {
    enum { STEP = TILE_ROW_STEP };
    const int width = (1 + t->height % 2) * PANEL_BYTES / real_size(t->routines->single);
    const int count = t->height - 1;
    const void *factors = new_array(t, (count + STEP) * STEP, -1, 1, 0.5);
    const void *known = new_array(t, count * width, -1, 1, 0);
    void *rows = new_array(t, STEP * width, -1, 1, 0);
    static double expected[MOST_VALUES];
    for (int at = 0; at < STEP * width; at++) {
        const int row = at / width;
        double sum = get(t, rows, at);
        for (int k = 0; k < count + t->variant * row; k++) {
            const int from = k * width + at % width;
            sum += get(t, factors, k * STEP + row) *
                   (k < count ? get(t, known, from) : expected[from - count * width]);
        }
        expected[at] = t->variant ? sum * get(t, factors, (count + row) * STEP + row) : sum;
    }
    t->routines->eliminate(&(tile_sliver){factors, count, STEP, t->variant}, known, rows, width);
    for (int at = 0; at < STEP * width; at++) {
        record(t, get(t, rows, at), expected[at], 4 * (count + STEP));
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

#endif

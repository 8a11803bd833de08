/* Runs a kernel's program on one tile. */
#include "gram/tiles/panel.h"

#include <math.h>

static const double ZERO_STARTS[TILE_HEIGHT] = {0};

typedef struct tile_job {
    const tile_plan *plan;
    const panel *queries;
    const tile_sources *sources;
    int64_t first; /* source */
    bool single;
} tile_job;

static const void *panel_row_at(const tile_job *job, int64_t row) {
    return real_at(job->single, job->queries->values, row * job->queries->width);
}

static void measure(const tile_job *job, const kernel_term *term, tile_measure kind,
                    panel_row start, const tile *out) {
    const tile_sources *sources = job->sources;
    const panel_space *space = job->queries->space;
    tile_points points = {
        .layout = job->queries->layout,
        .lane_start = panel_row_at(job, start),
        .row_start =
            start == PANEL_HALVES ? real_at(job->single, sources->halves, job->first) : ZERO_STARTS,
    };
    if (points.layout == LAYOUT_DENSE) {
        points.panel = real_at(job->single, panel_row_at(job, PANEL_FEATURES),
                               term->first_column * job->plan->routines->lanes);
        points.stride = sources->chosen.points->columns;
        points.sources = real_at(job->single, sources->values,
                                 job->first * points.stride + term->first_column * TILE_ROW_STEP);
        points.features = term->columns;
    } else if (points.layout == LAYOUT_DOTS) {
        points.panel = index_dots(job->plan, job->queries, job->first);
        points.stride = space->dots_stride;
    } else {
        points.panel =
            points.layout == LAYOUT_BINARY ? space->ones : panel_row_at(job, PANEL_ZEROS);
        points.sources = sources->values;
        points.offsets = sources->offsets + job->first;
        points.indices = sources->indices;
        points.slots = space->slots;
    }
    job->plan->routines->measure(kind, &points, out);
}

/* A sparse distance by differences. The dot product stands for -|x - z|^2 / 2. */
static double sparse_distance(tile_measure kind, const matrix *sources, int64_t source,
                              const matrix *points, int64_t row) {
    const double *entries = sources->values;
    int64_t x = sources->offsets[source];
    int64_t z = points->offsets[row];
    const matrix_outside outside = points->outside ? points->outside[row] : (matrix_outside){0};
    double sum = kind == MEASURE_DOT ? -outside.squares / 2 : outside.magnitudes;
    while (x < sources->offsets[source + 1] || z < points->offsets[row + 1]) {
        const int64_t x_index = x < sources->offsets[source + 1] ? sources->indices[x] : INT64_MAX;
        const int64_t z_index = z < points->offsets[row + 1] ? points->indices[z] : INT64_MAX;
        const double a = x_index <= z_index ? entries[x++] : 0;
        const double b = z_index <= x_index ? points->values[z++] : 0;
        sum += kind == MEASURE_MAGNITUDES ? fabs(a - b)
                                          : (a - b) * (a - b) / (kind == MEASURE_DOT ? -2 : a + b);
    }
    return sum;
}

/* A measure that is a distance, made from norms where the points are sparse or expanded. */
static void measure_from_norms(const tile_job *job, const kernel_term *term, tile_measure kind,
                               const tile *out) {
    const panel_row start = kind == MEASURE_DOT ? PANEL_HALVES : PANEL_MAGNITUDES;
    measure(job, term, kind, start, out);
    if (job->single || !job->plan->sparse) {
        return;
    }
    /* Where a distance is small the two norms are alike, so the query's stands for both. */
    const selection *sources = &job->sources->chosen;
    const selection *queries = &job->queries->queries;
    const double *norms = panel_row_at(job, start);
    const double sign = kind == MEASURE_DOT ? -1 : 1;
    const int64_t count = queries->count;
    for (int64_t i = 0; i < out->height; i++) {
        double *values = (double *)out->values + i * out->width;
        double shortfall = 0; /* or NaN, where norms overflowed */
#pragma omp simd reduction(+ : shortfall)
        for (int64_t lane = 0; lane < count; lane++) {
            const double spare = sign * (values[lane] - 2 * GRAM_CANCELLED * norms[lane]);
            shortfall += fabs(spare) - spare;
        }
        for (int64_t lane = 0; shortfall != 0 && lane < count; lane++) {
            if (!(sign * (values[lane] - 2 * GRAM_CANCELLED * norms[lane]) >= 0)) {
                values[lane] =
                    sparse_distance(kind, sources->points, selected_row(sources, job->first + i),
                                    queries->points, selected_row(queries, lane));
            }
        }
    }
}

/* Returns the factor that turns the tile's values into squared distances. */
static double measure_distances(const tile_job *job, const kernel_term *term, const tile *out) {
    if (!job->plan->expand) {
        measure(job, term, MEASURE_SQUARES, PANEL_SQUARES, out);
        return 1;
    }
    measure_from_norms(job, term, MEASURE_DOT, out);
    return -2;
}

static void shape(const tile_job *job, tile_shape function, const tile *out) {
    job->plan->routines->shape(&function, out);
}

static void evaluate_matern(const tile_job *job, const kernel_term *term, const tile *out) {
    const double factor = measure_distances(job, term, out);
    if (!term->table) {
        const double nu = term->kind == KERNEL_EXPONENTIAL ? 0.5 : term->nu;
        const double scale = factor * 2 * nu / (term->length * term->length);
        shape(job, (tile_shape){CURVE_MATERN, (int)nu, scale, 0}, out);
        return;
    }
    for (int i = 0; i < out->height * out->width; i++) {
        const double square = factor * real_get(job->single, out->values, i);
        real_set(job->single, out->values, i, matern_value(term->table, fmax(square, 0)));
    }
}

static void evaluate_tanimoto(const tile_job *job, const kernel_term *term, const tile *out) {
    measure(job, term, MEASURE_DOT, PANEL_ZEROS, out);
    const void *lane_halves = panel_row_at(job, PANEL_HALVES);
    for (int64_t i = 0; i < out->height; i++) {
        const double half = real_get(job->single, job->sources->halves, job->first + i);
        void *values = real_at(job->single, out->values, i * out->width);
        for (int lane = 0; lane < out->width; lane++) {
            const double dot = real_get(job->single, values, lane);
            const double either = -2 * (half + real_get(job->single, lane_halves, lane)) - dot;
            real_set(job->single, values, lane, either == 0 ? 1 : dot / either);
        }
    }
}

static void look_up(const tile_job *job, const tile *out) {
    const selection *queries = &job->queries->queries;
    const matrix *points = queries->points;
    double *values = out->values;
    for (int64_t lane = 0; lane < out->width; lane++) {
        const int64_t start =
            matrix_start(points, selected_row(queries, MIN(lane, queries->count - 1)));
        for (int64_t i = 0; i < out->height; i++) {
            const int64_t at = start + selected_row(&job->sources->chosen, job->first + i);
            values[i * out->width + lane] = matrix_value(points, at);
        }
    }
}

static void fill(const tile_job *job, double value, const tile *out) {
    for (int i = 0; i < out->height * out->width; i++) {
        real_set(job->single, out->values, i, value);
    }
}

static void evaluate_term(const tile_job *job, const kernel_term *term, const tile *out) {
    switch (term->kind) {
    case KERNEL_FACTOR:
        fill(job, term->value, out);
        break;
    case KERNEL_CONSTANT:
        fill(job, term->value * term->value, out);
        break;
    case KERNEL_POLY:
    case KERNEL_SIGMOID: {
        const tile_curve curve = term->kind == KERNEL_POLY ? CURVE_POWER : CURVE_TANH;
        measure(job, term, MEASURE_DOT, PANEL_ZEROS, out);
        shape(job, (tile_shape){curve, term->degree, term->gamma, term->coef0}, out);
        break;
    }
    case KERNEL_RBF: {
        const double factor = measure_distances(job, term, out);
        shape(job, (tile_shape){.curve = CURVE_DECAY, .scale = factor * term->gamma}, out);
        break;
    }
    case KERNEL_EXPONENTIAL:
    case KERNEL_MATERN:
        evaluate_matern(job, term, out);
        break;
    case KERNEL_LAPLACIAN:
    case KERNEL_CHI2:
        measure_from_norms(job, term, term->kind == KERNEL_CHI2 ? MEASURE_CHI2 : MEASURE_MAGNITUDES,
                           out);
        shape(job, (tile_shape){.curve = CURVE_DECAY, .scale = term->gamma}, out);
        break;
    case KERNEL_TANIMOTO:
        evaluate_tanimoto(job, term, out);
        break;
    case KERNEL_PRECOMPUTED:
        look_up(job, out);
        break;
    default:
        measure(job, term, MEASURE_DOT, PANEL_ZEROS, out);
    }
}

static void combine(const tile_job *job, kernel_kind kind, const tile *into, const void *other) {
    const bool single = job->single;
    for (int i = 0; i < into->height * into->width; i++) {
        const double a = real_get(single, into->values, i);
        const double b = real_get(single, other, i);
        real_set(single, into->values, i, kind == KERNEL_SUM ? a + b : a * b);
    }
}

tile panel_evaluate(const tile_plan *plan, const panel *queries, const tile_sources *sources,
                    int64_t first, void *stack) {
    const tile_job job = {plan, queries, sources, first, plan->routines->single};
    const int64_t tile_bytes = (int64_t)TILE_HEIGHT * PANEL_BYTES;
    tile top = {stack, (int)MIN(TILE_HEIGHT, sources->chosen.count - first), queries->width};
    if (plan->indexed) {
        index_advance(plan, sources, queries, first);
    }
    char *free_tile = stack;
    for (int i = 0; i < plan->gram.kernel->term_count; i++) {
        const kernel_term *term = &plan->gram.kernel->terms[i];
        if (term->kind == KERNEL_SUM || term->kind == KERNEL_PRODUCT) {
            free_tile -= tile_bytes;
            top.values = free_tile - tile_bytes;
            combine(&job, term->kind, &top, free_tile);
        } else {
            top.values = free_tile;
            free_tile += tile_bytes;
            evaluate_term(&job, term, &top);
        }
    }
    return top;
}

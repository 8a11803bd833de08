/* Runs a kernel's program on one tile. */
#include "gram/tiles/panel.h"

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

static const void *lane_starts(const tile_job *job, const kernel_term *term, panel_row row) {
    return panel_row_at(job, term->block * PANEL_STARTS + row);
}

static const void *row_halves(const tile_job *job, const kernel_term *term) {
    return real_at(job->single, job->sources->halves,
                   term->block * job->sources->padded + job->first);
}

/* Each sum starts from its lane's `lane_start`, and a dot product also from its row's. */
static void measure(const tile_job *job, const kernel_term *term, tile_measure kind,
                    const void *lane_start, const void *row_start, const tile *out) {
    const tile_sources *sources = job->sources;
    const panel_space *space = job->queries->space;
    const int64_t first_column = job->plan->gram.kernel->starts[term->block];
    tile_points points = {job->queries->layout, .lane_start = lane_start, .row_start = row_start};
    if (points.layout == LAYOUT_DENSE) {
        points.panel = real_at(job->single, panel_row_at(job, features_row(job->plan)),
                               first_column * job->plan->routines->lanes);
        points.stride = sources->chosen.points->columns;
        points.sources = real_at(job->single, sources->values,
                                 job->first * points.stride + first_column * TILE_ROW_STEP);
        points.features = term->columns;
    } else if (points.layout == LAYOUT_DOTS) {
        points.panel = index_dots(job->plan, job->queries, job->first);
        points.stride = space->dots_stride;
    } else {
        points.panel =
            points.layout == LAYOUT_BINARY ? space->ones : panel_row_at(job, zeros_row(job->plan));
        points.sources = sources->values;
        points.offsets = sources->offsets + term->block * sources->padded + job->first;
        points.indices = sources->indices;
        points.slots = space->slots;
    }
    job->plan->routines->measure(kind, &points, out);
}

/* A sparse distance by differences. The dot product stands for -|x - z|^2 / 2. */
static double sparse_distance(const tile_job *job, int block, tile_measure kind, int64_t source,
                              int64_t row) {
    const matrix *sources = job->sources->chosen.points;
    const matrix *points = job->queries->queries.points;
    const int64_t *starts = job->plan->gram.kernel->starts + block;
    const double *entries = sources->values;
    int64_t x = matrix_seek(sources, source, starts[0]);
    int64_t z = matrix_seek(points, row, starts[0]);
    const int64_t x_end = matrix_seek(sources, source, starts[1]);
    const int64_t z_end = matrix_seek(points, row, starts[1]);
    const matrix_outside outside = block_outside(points, row, block);
    double sum = kind == MEASURE_DOT ? -outside.squares / 2 : outside.magnitudes;
    while (x < x_end || z < z_end) {
        const int64_t x_index = x < x_end ? sources->indices[x] : INT64_MAX;
        const int64_t z_index = z < z_end ? points->indices[z] : INT64_MAX;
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
    const void *starts =
        lane_starts(job, term, kind == MEASURE_DOT ? PANEL_HALVES : PANEL_MAGNITUDES);
    measure(job, term, kind, starts, row_halves(job, term), out);
    if (job->single || !job->plan->sparse) {
        return;
    }
    /* Where a distance is small the two norms are alike, so the query's stands for both. */
    const selection *sources = &job->sources->chosen;
    const selection *queries = &job->queries->queries;
    const double *norms = starts;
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
                    sparse_distance(job, term->block, kind, selected_row(sources, job->first + i),
                                    selected_row(queries, lane));
            }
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

static kernel_tile measure_term(const tile_job *job, const kernel_term *term, const tile *out) {
    const kernel_kind *curve = term->curve;
    double unit = 1;
    switch (curve->measure) {
    case MEASURES_NOTHING: {
        const double value = curve->value(term, (kernel_pair){0}).value;
        for (int i = 0; i < out->height * out->width; i++) {
            real_set(job->single, out->values, i, value);
        }
        break;
    }
    case MEASURES_GIVEN:
        look_up(job, out);
        break;
    case MEASURES_DOT:
        measure(job, term, MEASURE_DOT, panel_row_at(job, zeros_row(job->plan)), ZERO_STARTS, out);
        break;
    case MEASURES_SQUARES:
        unit = job->plan->expand ? -2 : 1;
        job->plan->expand ? measure_from_norms(job, term, MEASURE_DOT, out)
                          : measure(job, term, MEASURE_SQUARES,
                                    lane_starts(job, term, PANEL_SQUARES), ZERO_STARTS, out);
        break;
    default:
        measure_from_norms(
            job, term, curve->measure == MEASURES_CHI2 ? MEASURE_CHI2 : MEASURE_MAGNITUDES, out);
    }
    return (kernel_tile){job->plan->routines, *out, unit,
                         job->plan->looked_up ? NULL : row_halves(job, term),
                         job->plan->looked_up ? NULL : lane_starts(job, term, PANEL_HALVES)};
}

kernel_tile panel_measure(const tile_plan *plan, const panel *queries, const tile_sources *sources,
                          int64_t first, const kernel_term *term, const tile *out) {
    return measure_term(&(tile_job){plan, queries, sources, first, plan->routines->single}, term,
                        out);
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
        if (term->role != TERM_OPERAND) {
            free_tile -= tile_bytes;
            top.values = free_tile - tile_bytes;
            plan->routines->combine(term->role == TERM_PRODUCT, top.values, free_tile, &top);
        } else {
            top.values = free_tile;
            free_tile += tile_bytes;
            const kernel_tile pairs = measure_term(&job, term, &top);
            if (term->curve->shape) {
                term->curve->shape(term, &pairs);
            }
        }
    }
    return top;
}

/* The gradient of a weighted sum of kernel values. On each tile the kernel's program runs forwards,
 * and then backwards from the weights, which gives the derivative by each term's measure. A panel
 * keeps those for all the sources, as a strip, and from it follow the derivatives by its points. */
#include "base/tasks.h"
#include "gram/tiles/sweep.h"
#include "kernel/unknowns.h"

#include <string.h>

enum { WIDTH = PANEL_BYTES / sizeof(double), TILE_VALUES = TILE_HEIGHT * WIDTH };
/* Panels are dealt into at most so many tasks, whose sums are added in order. */
enum { MOST_TASKS = 32, PANELS_A_TASK = 4 };

/* The entries of the points whose derivatives are wanted, feature after feature. */
typedef struct feature_lists {
    int64_t *starts;
    int32_t *rows; /* positions among the points, rising */
    double *values;
    int64_t *places; /* among the matrix's stored values */
} feature_lists;

typedef struct differentiation {
    const tile_plan *plan;
    tile_sources sources;
    gram_queries queries;
    dense weights;
    feature_lists lists;
    int64_t tasks;
    double (*parameters)[MOST_PARAMETERS]; /* by task and term */
    double *entries;
} differentiation;

/* One term's share of a task's memory. */
typedef struct term_work {
    double *measures, *values, *adjoints; /* tiles; the last is the derivative by the values */
    kernel_tile pairs;
    double *strip;                            /* or NULL */
    double by_measure[WIDTH], by_norm[WIDTH]; /* summed over the sources */
    double *parameters;
} term_work;

/* Counts the entries of one block in `ends` or, once the lists have room, writes them there. */
static void list_block(const selection *points, const int64_t *block, bool zeros, int64_t *ends,
                       feature_lists lists) {
    const matrix all = *points->points;
    for (int64_t i = 0; i < points->count; i++) {
        const int64_t row = selected_row(points, i);
        const int64_t start = matrix_start(&all, row);
        const int64_t end = matrix_seek(&all, row, block[1]);
        for (int64_t at = matrix_seek(&all, row, block[0]); at < end; at++) {
            const double value = matrix_value(&all, at);
            const int64_t feature = all.offsets ? all.indices[at] : at - start;
            const int64_t entry = zeros || value != 0 ? ends[feature]++ : -1;
            if (entry >= 0 && lists.rows) {
                lists.rows[entry] = (int32_t)i;
                lists.values[entry] = value;
                lists.places[entry] = at;
            }
        }
    }
}

static void list_blocks(const kernel_function *kernel, const selection *points, int64_t *ends,
                        const feature_lists *lists) {
    for (const kernel_term *term = kernel->terms; term <= last_term(kernel); term++) {
        if (term_learns_points(term)) {
            list_block(points, kernel->starts + term->block, term_needs_zeros(term), ends, *lists);
        }
    }
}

static mercer_status list_features(mercer_context *context, pool *owner,
                                   const kernel_function *kernel, const selection *points,
                                   feature_lists *lists) {
    ALLOCATE(context, owner, lists->starts, kernel->lifted + 2);
    list_blocks(kernel, points, lists->starts + 2, lists);
    for (int64_t f = 2; f < kernel->lifted + 2; f++) {
        lists->starts[f] += lists->starts[f - 1];
    }
    const int64_t count = lists->starts[kernel->lifted + 1];
    ALLOCATE_RAW(context, owner, lists->rows, count);
    ALLOCATE_RAW(context, owner, lists->values, count);
    ALLOCATE_RAW(context, owner, lists->places, count);
    list_blocks(kernel, points, lists->starts + 1, lists);
    return MERCER_OK;
}

static void run_forwards(const differentiation *job, const panel *queries, int64_t first, tile size,
                         term_work *work) {
    const kernel_function *kernel = job->plan->gram.kernel;
    const size_t bytes = (size_t)size.height * size.width * sizeof(double);
    for (const kernel_term *term = kernel->terms; term <= last_term(kernel); term++, work++) {
        size.values = work->values;
        if (term->role == TERM_OPERAND) {
            work->pairs = panel_measure(job->plan, queries, &job->sources, first, term, &size);
            if (term_reads_points(term)) {
                memcpy(work->measures, work->values, bytes);
            }
            if (work->pairs.unit != 1) {
                job->plan->routines->shape(&(tile_shape){CURVE_POWER, 1, work->pairs.unit, 0},
                                           &(tile){work->measures, size.height, size.width});
            }
            if (term->curve->shape) {
                term->curve->shape(term, &work->pairs);
            }
        } else if (term < last_term(kernel)) {
            job->plan->routines->combine(term->role == TERM_PRODUCT, work[-1].values,
                                         work[-1 - term[-1].span].values, &size);
        }
    }
}

static kernel_pair pair_at(const term_work *work, int row, int lane) {
    return (kernel_pair){work->measures[row * work->pairs.values.width + lane],
                         -2 * ((const double *)work->pairs.row_halves)[row],
                         -2 * ((const double *)work->pairs.lane_halves)[lane]};
}

static bool learns_beyond_width(const kernel_term *term) {
    bool learns = false;
    for (int slot = 0; slot < MOST_PARAMETERS; slot++) {
        learns |= (term->learns >> slot & 1) && !term->curve->parameters[slot].width;
    }
    return learns;
}

static void add_partials(const kernel_term *term, int lanes, term_work *work) {
    const tile size = work->pairs.values;
    for (int row = 0; row < size.height; row++) {
        for (int lane = 0; lane < lanes; lane++) {
            const kernel_partials found = term->curve->partials(term, pair_at(work, row, lane));
            const double adjoint = work->adjoints[row * size.width + lane];
            work->by_norm[lane] += adjoint * found.by_norm;
            for (int slot = 0; slot < MOST_PARAMETERS; slot++) {
                work->parameters[slot] +=
                    term->curve->parameters[slot].width ? 0 : adjoint * found.by_parameter[slot];
            }
        }
    }
}

static void find_slopes(const kernel_term *term, const term_work *work, double *slopes) {
    const tile size = work->pairs.values;
    const int count = size.height * size.width;
    if (term->curve->slopes) {
        term->curve->slopes(term, (kernel_strip){count, work->measures, work->values, slopes});
        return;
    }
    for (int i = 0; i < count; i++) {
        slopes[i] = term->curve->value(term, pair_at(work, i / size.width, i % size.width)).slope;
    }
}

/* A slope that is not finite lies at a cusp, which the points stay on as the numbers change. */
static void add_slopes(const kernel_term *term, int64_t first, term_work *work, double *slopes) {
    const tile size = work->pairs.values;
    double by_rate[WIDTH] = {0}; /* by its logarithm */
    find_slopes(term, work, slopes);
    double *kept = work->strip ? work->strip + first * WIDTH : slopes + TILE_VALUES;
    work->pairs.routines->chain(
        &(tile){slopes, size.height, size.width},
        &(tile_chain){work->adjoints, work->measures, kept, work->by_measure, by_rate});
    for (int slot = 0; slot < MOST_PARAMETERS; slot++) {
        const width_unit unit = term->curve->parameters[slot].width;
        const double power = unit == WIDTH_RATE ? 1 : -2;
        work->parameters[slot] += unit ? power * sum_of(by_rate, WIDTH) / term->values[slot] : 0;
    }
}

static void differentiate_term(const kernel_term *term, int64_t first, int lanes, term_work *work,
                               double *slopes) {
    const tile size = work->pairs.values;
    if (!term_reads_points(term)) {
        const double slope = term->curve->partials(term, (kernel_pair){0}).by_parameter[0];
        double sums[WIDTH] = {0};
        for (int row = 0; row < size.height; row++) {
            slopes[row] = slope;
        }
        work->pairs.routines->accumulate(&(tile){work->adjoints, size.height, size.width}, 1,
                                         slopes, 0, sums);
        work->parameters[0] += sum_of(sums, WIDTH);
        return;
    }
    if (term->curve->partials &&
        (learns_beyond_width(term) || (work->strip && !(term->traits & TRAIT_SHIFT_INVARIANT)))) {
        add_partials(term, lanes, work);
    }
    add_slopes(term, first, work, slopes);
}

/* A sum hands its own adjoints to both sides. A product's go in the room of its side's. */
static void run_backwards(const tile_plan *plan, int64_t first, tile size, int lanes,
                          term_work *all, double *slopes) {
    const kernel_function *kernel = plan->gram.kernel;
    for (int t = kernel->term_count - 1; t >= 0; t--) {
        const kernel_term *term = &kernel->terms[t];
        term_work *work = &all[t];
        if (term->role == TERM_OPERAND) {
            if (!term->map && (term->learns || work->strip)) {
                differentiate_term(term, first, lanes, work, slopes);
            }
            continue;
        }
        term_work *right = work - 1;
        term_work *left = right - term[-1].span;
        if (term->role == TERM_SUM) {
            left->adjoints = right->adjoints = work->adjoints;
        } else {
            size.values = left->adjoints;
            plan->routines->combine(true, work->adjoints, right->values, &size);
            size.values = right->adjoints;
            plan->routines->combine(true, work->adjoints, left->values, &size);
        }
    }
}

/* The derivative of a measure by z, where x is 0. */
static double slope_at_zero(tile_measure measure, double z) {
    switch (measure) {
    case MEASURE_SQUARES:
        return 2 * z;
    case MEASURE_MAGNITUDES:
        return (z > 0) - (z < 0);
    default:
        return measure == MEASURE_CHI2;
    }
}

/* A feature's first entry from a row. Its rows differ, so a full feature needs no search. */
static int64_t first_from(tile_feature feature, int64_t points, int64_t row) {
    const int32_t *rows = feature.rows;
    int64_t high = MIN(row, feature.count);
    int64_t low = MIN(MAX(row - (points - feature.count), 0), high);
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        low = rows[middle] < row ? middle + 1 : low;
        high = rows[middle] < row ? high : middle;
    }
    return low;
}

/* Each point is also a source, which doubles its derivative. */
static void differentiate_points(const differentiation *job, const kernel_term *term, int64_t query,
                                 const term_work *work) {
    static const tile_measure measures[] = {[MEASURES_DOT] = MEASURE_DOT,
                                            [MEASURES_SQUARES] = MEASURE_SQUARES,
                                            [MEASURES_MAGNITUDES] = MEASURE_MAGNITUDES,
                                            [MEASURES_CHI2] = MEASURE_CHI2};
    const tile_measure measure = measures[term->curve->measure];
    const feature_lists *lists = &job->lists;
    const int64_t *block = job->plan->gram.kernel->starts + term->block;
    for (int64_t f = block[0]; f < block[1]; f++) {
        const int64_t start = lists->starts[f];
        const tile_feature feature = {lists->rows + start, lists->values + start,
                                      lists->starts[f + 1] - start};
        const int64_t first = first_from(feature, job->sources.chosen.count, query);
        const int64_t end = first_from(feature, job->sources.chosen.count, query + WIDTH);
        if (first == end) {
            continue;
        }
        double z[WIDTH] = {0};
        double sums[WIDTH];
        for (int64_t entry = first; entry < end; entry++) {
            z[feature.rows[entry] - query] = feature.values[entry];
        }
        job->plan->routines->differentiate(measure, work->strip, &feature, z, sums);
        for (int64_t entry = first; entry < end; entry++) {
            const int64_t lane = feature.rows[entry] - query;
            job->entries[lists->places[start + entry]] =
                2 * (sums[lane] + work->by_measure[lane] * slope_at_zero(measure, z[lane]) +
                     work->by_norm[lane] * 2 * z[lane]);
        }
    }
}

/* Their rows lie far apart, so it fetches those of the next tile ahead. */
static void read_weights(dense weights, tile to) {
    enum { LINE = 64 / sizeof(double) };
    for (int64_t row = 0; row < to.height; row++) {
        double *values = (double *)to.values + row * to.width;
        memcpy(values, weights.values + row * weights.stride,
               (size_t)weights.columns * sizeof *values);
        for (int64_t lane = weights.columns; lane < to.width; lane++) {
            values[lane] = 0;
        }
        for (int64_t lane = 0; row + to.height < weights.rows && lane <= WIDTH; lane += LINE) {
            __builtin_prefetch(weights.values + (row + to.height) * weights.stride + lane, 0, 2);
        }
    }
}

static void differentiate_panel(const differentiation *job, int64_t query, panel_space *space,
                                term_work *work, double *slopes) {
    const kernel_function *kernel = job->plan->gram.kernel;
    const panel queries = panel_open(job->plan, &job->sources, &job->queries, query, space);
    const int lanes = (int)queries.queries.count;
    const int64_t n = job->sources.chosen.count;
    for (int t = 0; t < kernel->term_count; t++) {
        memset(work[t].by_measure, 0, sizeof work->by_measure);
        memset(work[t].by_norm, 0, sizeof work->by_norm);
    }
    for (int64_t first = 0; first < n; first += TILE_HEIGHT) {
        tile size = {NULL, (int)MIN(TILE_HEIGHT, n - first), queries.width};
        if (job->plan->indexed) {
            index_advance(job->plan, &job->sources, &queries, first);
        }
        run_forwards(job, &queries, first, size, work);
        size.values = work[kernel->term_count - 1].adjoints;
        read_weights(dense_part(job->weights, first, query, n - first, lanes), size);
        run_backwards(job->plan, first, size, lanes, work, slopes);
    }
    for (int t = 0; t < kernel->term_count; t++) {
        if (work[t].strip) {
            differentiate_points(job, &kernel->terms[t], query, &work[t]);
        }
    }
}

static mercer_status differentiate_task(mercer_context *context, void *shared, int64_t task) {
    RECYCLED_SCRATCH(context, scratch);
    const differentiation *job = shared;
    const kernel_function *kernel = job->plan->gram.kernel;
    const int64_t n = job->sources.chosen.count;
    panel_space space;
    term_work *work = NULL;
    double *tiles = NULL;
    TRY(panel_reserve(context, scratch, job->plan, &job->sources, &job->queries, &space));
    ALLOCATE(context, scratch, work, kernel->term_count);
    double *slopes = NULL; /* and a second tile, for a term without a strip */
    ALLOCATE_RAW(context, scratch, tiles, 3 * (int64_t)kernel->term_count * TILE_VALUES);
    ALLOCATE_RAW(context, scratch, slopes, 2 * (int64_t)TILE_VALUES);
    for (int t = 0; t < kernel->term_count; t++) {
        work[t].measures = tiles + 3 * (int64_t)t * TILE_VALUES;
        work[t].values = work[t].measures + TILE_VALUES;
        work[t].adjoints = work[t].values + TILE_VALUES;
        work[t].parameters = job->parameters[task * kernel->term_count + t];
        if (term_learns_points(&kernel->terms[t])) {
            ALLOCATE(context, scratch, work[t].strip, n * WIDTH);
        }
    }
    for (int64_t query = task * WIDTH; query < n; query += job->tasks * WIDTH) {
        differentiate_panel(job, query, &space, work, slopes);
        TRY(context_poll(context));
    }
    return MERCER_OK;
}

mercer_status tiles_differentiate(mercer_context *context, pool *owner, const gram_operator *gram,
                                  const selection *points, dense weights, gram_gradient *result) {
    RECYCLED_SCRATCH(context, scratch);
    const kernel_function *kernel = gram->kernel;
    const matrix *all = points->points;
    differentiation job = {(const tile_plan *)gram, .queries = {.chosen = *points},
                           .weights = weights,
                           .tasks = MIN(points->count / WIDTH / PANELS_A_TASK + 1, MOST_TASKS)};
    TRY(pack_sources(context, scratch, job.plan, points, &job.sources));
    TRY(list_features(context, scratch, kernel, points, &job.lists));
    ALLOCATE(context, owner, job.parameters, job.tasks * kernel->term_count);
    bool by_points = false;
    for (const kernel_term *term = kernel->terms; term <= last_term(kernel); term++) {
        by_points |= term_learns_points(term);
    }
    ALLOCATE(context, owner, job.entries, by_points ? matrix_start(all, all->rows) : 0);
    TRY(tasks_run(context, job.tasks, NULL, differentiate_task, &job));
    for (int64_t at = kernel->term_count; at < job.tasks * kernel->term_count; at++) {
        for (int slot = 0; slot < MOST_PARAMETERS; slot++) {
            job.parameters[at % kernel->term_count][slot] += job.parameters[at][slot];
        }
    }
    *result = (gram_gradient){job.parameters, job.entries};
    return MERCER_OK;
}

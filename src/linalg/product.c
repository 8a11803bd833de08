/* Matrix products, as tiles that threads share. */
#include "base/team.h"
#include "linalg/blas.h"
#include "linalg/grid.h"
#include "simd/tile.h"

#include <math.h>
#include <string.h>

/* For up to this many vectors, a symmetric matrix is read once, in bands of rows. */
enum { FEW_VECTORS = 8, MOST_BANDS = 32, ROWS_A_BAND = 160, ROWS_IN_CACHE = 16 };

typedef struct product {
    double alpha;
    dense a, b;
    double beta;
    dense c;
    grid tiles;
} product;

static dense columns_of(dense a, span columns) {
    return dense_part(a, 0, columns.first, a.rows, columns.count);
}

static dense rows_of(dense a, span rows) {
    return dense_part(a, rows.first, 0, rows.count, a.columns);
}

static void multiply_tile(void *argument, int64_t piece) {
    const product *job = argument;
    const span rows = grid_part(job->c.rows, job->tiles.down, piece / job->tiles.across);
    const span columns = grid_part(job->c.columns, job->tiles.across, piece % job->tiles.across);
    blas_multiply(job->alpha, rows_of(job->a, rows), columns_of(job->b, columns), job->beta,
                  columns_of(rows_of(job->c, rows), columns));
}

static mercer_status multiply(mercer_context *context, product job) {
    job.tiles = grid_cut(job.c.rows, job.c.columns, job.a.columns, CUT_FREELY);
    return team_for(context, job.tiles.down * job.tiles.across, multiply_tile, &job);
}

/* Some columns of the result. Theirs in `b` are stored as rows above the diagonal. */
static void multiply_symmetric_tile(void *argument, int64_t piece) {
    const product *job = argument;
    const int64_t n = job->b.rows;
    const span own = grid_part(n, job->tiles.down, piece);
    const span before = {0, own.first};
    const span after = {own.first + own.count, n - own.first - own.count};
    const dense c = columns_of(job->c, own);
    blas_multiply_symmetric(job->alpha, columns_of(job->a, own),
                            columns_of(rows_of(job->b, own), own), job->beta, c);
    blas_multiply(job->alpha, columns_of(job->a, before),
                  dense_transpose(columns_of(rows_of(job->b, own), before)), 1, c);
    if (after.count > 0) {
        blas_multiply(job->alpha, columns_of(job->a, after),
                      columns_of(rows_of(job->b, after), own), 1, c);
    }
}

typedef struct banded_product {
    dense a, b;
    int64_t bands;
    dense sums; /* band after band, a row for each vector */
    const tile_routines *routines;
} banded_product;

/* Bands of a triangle with equal areas. */
static int64_t band_start(const banded_product *job, int64_t band) {
    const int64_t n = job->b.rows;
    return MIN(round_up((int64_t)((double)n * sqrt((double)band / (double)job->bands)), 4), n);
}

static void multiply_band(void *argument, int64_t band) {
    const banded_product *job = argument;
    const int64_t vectors = job->a.rows;
    const int64_t end = band_start(job, band + 1);
    const dense sums = rows_of(job->sums, (span){band * vectors, vectors});
    memset(sums.values, 0, (size_t)(vectors * sums.stride * real_size(sums.single)));
    for (int64_t first = band_start(job, band); first < end; first += ROWS_IN_CACHE) {
        for (int64_t v = 0; v < vectors; v++) {
            job->routines->multiply_triangle(
                job->b.values, job->b.stride, first, MIN(first + ROWS_IN_CACHE, end),
                rows_of(job->a, (span){v, 1}).values, rows_of(sums, (span){v, 1}).values);
        }
    }
}

static mercer_status multiply_symmetric(mercer_context *context, product job) {
    if (job.a.rows > FEW_VECTORS || !tile_routines_chosen(job.b.single)) {
        job.tiles = grid_cut(job.c.columns, job.c.rows, job.b.rows, CUT_ROWS);
        return team_for(context, job.tiles.down, multiply_symmetric_tile, &job);
    }
    RECYCLED_SCRATCH(context, scratch);
    const int64_t n = job.b.rows;
    const int64_t vectors = job.a.rows;
    banded_product banded = {job.a, job.b, 1, .routines = tile_routines_chosen(job.b.single)};
    while (banded.bands < MOST_BANDS && 2 * banded.bands * ROWS_A_BAND <= n) {
        banded.bands *= 2;
    }
    TRY(dense_allocate(context, scratch, banded.bands * vectors, n, job.b.single, &banded.sums));
    TRY(team_for(context, banded.bands, multiply_band, &banded));
    dense factors;
    TRY(dense_allocate(context, scratch, 1, banded.bands, job.b.single, &factors));
    for (int64_t band = 0; band < banded.bands; band++) {
        dense_set(factors, 0, band, 1);
    }
    for (int64_t v = 0; v < vectors; v++) {
        dense parts = rows_of(banded.sums, (span){v, banded.bands});
        parts.stride *= vectors;
        blas_multiply(job.alpha, factors, parts, job.beta, rows_of(job.c, (span){v, 1}));
    }
    return MERCER_OK;
}

typedef mercer_status multiplier(mercer_context *context, product job);

static mercer_status in_precision_of_b(mercer_context *context, multiplier *run, product job) {
    if (job.c.rows == 0 || job.c.columns == 0) {
        return MERCER_OK;
    }
    TRY(blas_prepare(context));
    if (job.a.single == job.b.single) {
        return run(context, job);
    }
    RECYCLED_SCRATCH(context, scratch);
    const dense c = job.c;
    product rounded = {.alpha = 1, .b = job.b};
    TRY(dense_allocate(context, scratch, job.a.rows, job.a.columns, true, &rounded.a));
    TRY(dense_allocate(context, scratch, c.rows, c.columns, true, &rounded.c));
    dense_copy(job.a, rounded.a);
    TRY(run(context, rounded));
    for (int64_t i = 0; i < c.rows; i++) {
        double *row = c.values + i * c.stride;
        const float *found = rounded.c.singles + i * rounded.c.stride;
        for (int64_t j = 0; j < c.columns; j++) {
            row[j] = job.alpha * found[j] + (job.beta == 0 ? 0 : job.beta * row[j]);
        }
    }
    return MERCER_OK;
}

mercer_status linalg_multiply(mercer_context *context, double alpha, dense a, dense b, double beta,
                              dense c) {
    return in_precision_of_b(context, multiply, (product){alpha, a, b, beta, .c = c});
}

mercer_status linalg_multiply_symmetric(mercer_context *context, double alpha, dense a, dense b,
                                        double beta, dense c) {
    return in_precision_of_b(context, multiply_symmetric, (product){alpha, a, b, beta, .c = c});
}

/* The tiles below the diagonal come first, since each is twice the work of one on it. */
static void update_tile(void *argument, int64_t piece) {
    const product *job = argument;
    const int64_t side = job->tiles.down;
    int64_t offset = side - 1;
    for (; piece >= side - offset; offset--) {
        piece -= side - offset;
    }
    const span rows = grid_part(job->c.rows, side, piece + offset);
    const span columns = grid_part(job->c.rows, side, piece);
    const dense c = columns_of(rows_of(job->c, rows), columns);
    const dense a = job->a;
    const dense b = job->b.values ? job->b : a;
    if (offset == 0) {
        blas_update_triangle(job->alpha, columns_of(a, rows),
                             job->b.values ? columns_of(b, rows) : job->b, job->beta, c);
        return;
    }
    blas_multiply(job->alpha, dense_transpose(columns_of(a, rows)), columns_of(b, columns),
                  job->beta, c);
    if (job->b.values) {
        blas_multiply(job->alpha, dense_transpose(columns_of(b, rows)), columns_of(a, columns), 1,
                      c);
    }
}

mercer_status linalg_update_triangle(mercer_context *context, double alpha, dense a, dense b,
                                     double beta, dense c) {
    TRY(blas_prepare(context));
    product job = {alpha, a, b, beta, c, grid_cut(c.rows, c.rows, a.rows, CUT_BOTH_ALIKE)};
    return team_for(context, job.tiles.down * (job.tiles.down + 1) / 2, update_tile, &job);
}

mercer_status linalg_square(mercer_context *context, dense a, dense c) {
    return linalg_update_triangle(context, 1, a, (dense){0}, 0, c);
}

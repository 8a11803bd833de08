#include "study/spectrum/operator.h"

/* A block of kernel values that stays in the cache. */
enum { BLOCK_SOURCES = 256, BLOCK_QUERIES = 1024 };

static void scale_columns(dense from, const double *factors, dense to) {
    for (int64_t k = 0; k < from.rows; k++) {
        for (int64_t i = 0; i < from.columns; i++) {
            to.values[k * to.stride + i] = from.values[k * from.stride + i] * factors[i];
        }
    }
}

mercer_status covariance_multiply(mercer_context *context, covariance *of,
                                  const gram_operator *gram, dense vectors, dense results) {
    SCRATCH(scratch);
    const int64_t n = of->points.count;
    const int64_t count = vectors.rows;
    const bool adds_means = of->centred && !of->has_means && gram == of->gram;
    if (count + adds_means == 0) {
        return MERCER_OK;
    }
    dense weighted;
    dense sums;
    TRY(dense_allocate(context, scratch, count + adds_means, n, false, &weighted));
    TRY(dense_allocate(context, scratch, count + adds_means, n, false, &sums));
    scale_columns(vectors, of->roots, weighted);
    if (adds_means) {
        dense_copy(dense_of(of->shares, 1, n), dense_part(weighted, count, 0, 1, n));
    }
    TRY(gram_multiply_wide(context, gram, &of->points, weighted, sums));
    scale_columns(dense_part(sums, 0, 0, count, n), of->roots, results);
    if (adds_means) {
        dense_copy(dense_part(sums, count, 0, 1, n), dense_of(of->means, 1, n));
        of->has_means = true;
    }
    return MERCER_OK;
}

void covariance_centre(const covariance *of, dense vectors) {
    for (int64_t k = 0; of->centred && k < vectors.rows; k++) {
        double *row = vectors.values + k * vectors.stride;
        const double along = dot_product(row, of->roots, vectors.columns);
        for (int64_t i = 0; i < vectors.columns; i++) {
            row[i] -= along * of->roots[i];
        }
    }
}

/* Each entry is centred before it is squared, or a large mean would swamp the rest. */
static double sum_block(const covariance *of, const double *halves, int64_t source, int64_t query,
                        dense block) {
    double total = 0;
    for (int64_t i = 0; i < block.rows; i++) {
        const double *row = block.values + i * block.stride;
        const double own = halves[source + i];
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t j = 0; j < block.columns; j++) {
            const double value = row[j] - own - halves[query + j];
            sum += of->shares[query + j] * value * value;
        }
        total += of->shares[source + i] * sum;
    }
    return total;
}

mercer_status covariance_squares(mercer_context *context, const covariance *of, double *squares) {
    SCRATCH(scratch);
    const int64_t n = of->points.count;
    const double *means = of->means;
    double *halves = NULL; /* each point's part of what centring takes from a value */
    double *values = NULL;
    ALLOCATE(context, scratch, halves, n);
    ALLOCATE_RAW(context, scratch, values, (int64_t)BLOCK_SOURCES * BLOCK_QUERIES);
    const double mean = means ? dot_product(means, of->shares, n) : 0;
    for (int64_t i = 0; means && i < n; i++) {
        halves[i] = means[i] - mean / 2;
    }
    TRY(context_stage(context, "kernel values"));
    *squares = 0;
    for (int64_t query = 0; query < n; query += BLOCK_QUERIES) {
        const gram_queries queries = {
            .chosen = select_part(&of->points, query, MIN(BLOCK_QUERIES, n - query))};
        const int64_t width = queries.chosen.count;
        for (int64_t source = 0; source < query + width; source += BLOCK_SOURCES) {
            const selection part = select_part(&of->points, source, MIN(BLOCK_SOURCES, n - source));
            TRY(gram_block(context, of->gram, &part, &queries, values, width));
            *squares += (source < query ? 2 : 1) *
                        sum_block(of, halves, source, query, dense_of(values, part.count, width));
        }
        TRY(context_progress(context, (double)query * (double)query / (double)n / (double)n));
    }
    return MERCER_OK;
}

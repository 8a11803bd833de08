/* The block Davidson method (Crouzeix, Philippe and Sadkane, 1994). Each pass multiplies a block of
 * new directions, takes the Ritz pairs of the whole basis, and turns their residuals into the next
 * block. It runs in float32 while that helps, and always ends on residuals from float64. */
#include "study/spectrum/leading.h"

#include "study/spectrum/approximation.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    SPARE_VECTORS = 6, /* beyond those wanted, so that a close neighbour does not slow the last */
    BASIS_BLOCKS = 6,
    KEPT_BLOCKS = 3,      /* at a restart */
    MOST_IDLE_PASSES = 8, /* in float32, without a smaller residual */
    MOST_PASSES = 500
};
/* A pair has converged if its residual is within this share of its eigenvalue, or is lost in so
 * many roundings of the matrix. On few rows, where passes cost little, it goes further. */
enum { FEW_ROWS = 4000 };
static const double TOLERANCE = 1e-5, FINE_TOLERANCE = 1e-10;
static const double ROUNDINGS = 100, SINGLE_ROUNDINGS = 0.1;

typedef struct search {
    mercer_context *context;
    covariance *of;
    int64_t wanted, block;
    approximation known;
    dense basis, images; /* orthonormal rows and their products, of which `size` are in use */
    int64_t size;
    dense ritz, ritz_images; /* the leading Ritz vectors, largest first */
    double *values;
    dense next;        /* the directions for the next pass */
    double *estimates; /* the Ritz value that each corrects */
    int passes;
} search;

bool leading_pays(int64_t rows, int64_t wanted) {
    return rows > (wanted + SPARE_VECTORS) * BASIS_BLOCKS * 4;
}

/* Doubling the preconditioner's rank spares about one pass. That repays the larger factor only
 * where kernel values are costly. */
static int64_t choose_rank(const covariance *of, int64_t block) {
    static const double LEAST = 384, MOST = 768, RANK_PER_COST = 6;
    const double rank = fmin(fmax(RANK_PER_COST * gram_describe(of->gram).cost, LEAST), MOST);
    return MIN(MAX((int64_t)rank, 3 * block), of->points.count / 4);
}

static dense some_rows(dense a, int64_t first, int64_t count) {
    return dense_part(a, first, 0, count, a.columns);
}

/* Gram-Schmidt within a block. It drops the rows that lose all but rounding, and returns the count.
 */
static int64_t orthonormalise(dense block, double least) {
    int64_t kept = 0;
    for (int64_t k = 0; k < block.rows; k++) {
        double *row = memmove(block.values + kept * block.stride, block.values + k * block.stride,
                              (size_t)block.columns * sizeof *row);
        for (int64_t j = 0; j < kept; j++) {
            const double *earlier = block.values + j * block.stride;
            const double along = dot_product(row, earlier, block.columns);
            for (int64_t i = 0; i < block.columns; i++) {
                row[i] -= along * earlier[i];
            }
        }
        const double length = sqrt(dot_product(row, row, block.columns));
        for (int64_t i = 0; length > least && i < block.columns; i++) {
            row[i] /= length;
        }
        kept += length > least;
    }
    return kept;
}

/* Adds what is new in `next` to the basis. Two rounds make it orthogonal to rounding. */
static mercer_status extend(search *job, const gram_operator *gram) {
    SCRATCH(scratch);
    dense block = some_rows(job->basis, job->size, job->next.rows);
    dense_copy(job->next, block);
    block.rows = orthonormalise(block, 0);
    const dense old = some_rows(job->basis, 0, job->size);
    for (int round = 0; round < 2; round++) {
        dense along;
        TRY(dense_zeros(job->context, scratch, block.rows, old.rows, &along));
        TRY(linalg_multiply(job->context, 1, block, dense_transpose(old), 0, along));
        TRY(linalg_multiply(job->context, -1, along, old, 1, block));
        covariance_centre(job->of, block);
        block.rows = orthonormalise(block, round ? 0.5 : 1e-12);
    }
    const dense images = some_rows(job->images, job->size, block.rows);
    TRY(covariance_multiply(job->context, job->of, gram, block, images));
    covariance_centre(job->of, images);
    job->size += block.rows;
    job->passes++;
    return MERCER_OK;
}

/* Finds the leading Ritz pairs, and restarts from them if another block would not fit. */
static mercer_status project(search *job) {
    SCRATCH(scratch);
    const int64_t size = job->size;
    const bool restarts = size + job->block > job->basis.rows;
    const int64_t count = MIN(size, (restarts ? KEPT_BLOCKS : 1) * job->block);
    const dense basis = some_rows(job->basis, 0, size);
    const dense images = some_rows(job->images, 0, size);
    dense small;
    dense leading;
    double *values = NULL;
    TRY(dense_zeros(job->context, scratch, size, size, &small));
    TRY(dense_zeros(job->context, scratch, count, size, &leading));
    ALLOCATE_RAW(job->context, scratch, values, size);
    TRY(linalg_multiply(job->context, 1, basis, dense_transpose(images), 0, small));
    if (size < job->wanted || !isfinite(sum_of(small.values, size * size))) {
        return FAIL(job->context, MERCER_ERROR_NUMERIC, "%s overflows on this data",
                    gram_kernel(job->of->gram)->spec);
    }
    TRY(linalg_eigen(job->context, small, values, NULL));
    for (int64_t k = 0; k < count; k++) {
        job->values[k] = values[size - 1 - k];
        dense_copy(some_rows(small, size - 1 - k, 1), some_rows(leading, k, 1));
    }
    job->ritz.rows = job->ritz_images.rows = count;
    TRY(linalg_multiply(job->context, 1, leading, basis, 0, job->ritz));
    TRY(linalg_multiply(job->context, 1, leading, images, 0, job->ritz_images));
    if (restarts) {
        job->size = count;
        dense_copy(job->ritz, some_rows(job->basis, 0, count));
        dense_copy(job->ritz_images, some_rows(job->images, 0, count));
    }
    return MERCER_OK;
}

/* Puts the residuals that are too large in `next`. Returns the largest among the wanted
 * pairs, over what is allowed. */
static double find_residuals(search *job, double tolerance, double noise) {
    const int64_t n = job->ritz.columns;
    double worst = 0;
    job->next.rows = 0;
    for (int64_t k = 0; k < MIN(job->ritz.rows, job->block); k++) {
        double *residual = job->next.values + job->next.rows * n;
        for (int64_t i = 0; i < n; i++) {
            residual[i] =
                job->ritz_images.values[k * n + i] - job->values[k] * job->ritz.values[k * n + i];
        }
        const double length = sqrt(dot_product(residual, residual, n));
        const double allowed = fmax(tolerance * fabs(job->values[k]), noise);
        if (length > allowed) {
            for (int64_t i = 0; i < n; i++) {
                residual[i] /= length;
            }
            job->estimates[job->next.rows++] = job->values[k];
            worst = k < job->wanted ? fmax(worst, length / allowed) : worst;
        }
    }
    return worst;
}

/* Starts a basis from `next`, and leaves the wanted Ritz vectors there. */
static mercer_status iterate(search *job, const gram_operator *gram, bool *converged) {
    const bool single = gram_describe(gram).single;
    const double roundings = single ? SINGLE_ROUNDINGS * FLT_EPSILON : ROUNDINGS * DBL_EPSILON;
    const bool few = job->of->points.count <= FEW_ROWS;
    const double tolerance = single ? TOLERANCE / 2 : few ? FINE_TOLERANCE : TOLERANCE;
    double best = INFINITY;
    job->size = 0;
    for (int idle = 0; !single || idle < MOST_IDLE_PASSES; idle++) {
        TRY(extend(job, gram));
        TRY(project(job));
        const double worst =
            find_residuals(job, tolerance, roundings * fmax(job->of->size, fabs(job->values[0])));
        *converged = worst <= 1;
        if (*converged || job->passes >= MOST_PASSES) {
            break;
        }
        idle = worst < best ? 0 : idle;
        best = fmin(best, worst);
        TRY(approximation_correct(job->context, &job->known, job->block, job->estimates,
                                  job->next));
        TRY(context_progress(job->context, job->passes / (job->passes + 4.0)));
    }
    job->next.rows = job->wanted;
    dense_copy(some_rows(job->ritz, 0, job->wanted), job->next);
    return MERCER_OK;
}

mercer_status leading_find(mercer_context *context, pool *owner, covariance *of, int64_t wanted,
                           eigenpairs *result) {
    SCRATCH(scratch);
    const int64_t n = of->points.count;
    const int64_t block = wanted + SPARE_VECTORS;
    search job = {context, of, wanted, .block = block};
    const double bytes =
        8.0 * (double)n * (double)block * (2 * BASIS_BLOCKS + 2 * KEPT_BLOCKS + 3) +
        fmax(gram_symmetric_bytes(of->gram, n, block, true),
             gram_symmetric_bytes(of->gram, n, wanted + 1, true));
    TRY(memory_admit(context, bytes, "the search for the top eigenvalues", "ask for fewer"));
    TRY(context_stage(context, "eigenvalues"));
    const int64_t affordable = (context->options.memory - (int64_t)bytes) / 16 / n;
    TRY(approximation_make(context, scratch, of, MIN(choose_rank(of, block), affordable),
                           &job.known));
    TRY(dense_zeros(context, scratch, BASIS_BLOCKS * block, n, &job.basis));
    TRY(dense_zeros(context, scratch, BASIS_BLOCKS * block, n, &job.images));
    TRY(dense_zeros(context, scratch, KEPT_BLOCKS * block, n, &job.ritz));
    TRY(dense_zeros(context, scratch, KEPT_BLOCKS * block, n, &job.ritz_images));
    TRY(dense_zeros(context, owner, block, n, &job.next));
    ALLOCATE(context, owner, job.values, KEPT_BLOCKS * block);
    ALLOCATE(context, scratch, job.estimates, block);
    TRY(approximation_guess(context, &job.known, wanted, job.next));
    const gram_operator *single = gram_single(of->gram);
    TRY(single ? iterate(&job, single, &result->converged) : MERCER_OK);
    TRY(iterate(&job, of->gram, &result->converged));
    result->values = job.values;
    result->vectors = job.next;
    return MERCER_OK;
}

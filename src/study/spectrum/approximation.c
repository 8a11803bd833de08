#include "study/spectrum/approximation.h"

#include "solver/newton/pivoted.h"

#include <math.h>

/* Scales the factor's columns by the roots, after taking any mean from each row. */
static void weigh_factor(const covariance *of, dense factor) {
    for (int64_t k = 0; k < factor.rows; k++) {
        double mean = 0;
        for (int64_t i = 0; of->centred && i < factor.columns; i++) {
            mean += of->shares[i] * dense_get(factor, k, i);
        }
        for (int64_t i = 0; i < factor.columns; i++) {
            dense_set(factor, k, i, of->roots[i] * (dense_get(factor, k, i) - mean));
        }
    }
}

mercer_status approximation_make(mercer_context *context, pool *owner, const covariance *of,
                                 int64_t most_rank, approximation *result) {
    *result = (approximation){0};
    if (!kernel_is_definite(gram_kernel(of->gram))) {
        return MERCER_OK;
    }
    SCRATCH(scratch);
    const gram_operator *gram = gram_single(of->gram) ? gram_single(of->gram) : of->gram;
    const bool single = gram_describe(gram).single;
    dense room;
    pivoted cholesky;
    TRY(dense_allocate(context, owner, most_rank, of->points.count, single, &room));
    TRY(pivoted_open(context, scratch, gram, &of->points, of->shares, room, &cholesky));
    while (pivoted_can_grow(&cholesky)) {
        TRY(pivoted_grow(context, &cholesky));
    }
    const int64_t rank = cholesky.rank;
    for (int64_t i = 0; i < room.columns; i++) {
        result->left += of->shares[i] * fabs(cholesky.residuals[i]);
    }
    if (rank == 0 || !isfinite(result->left)) {
        return MERCER_OK;
    }
    result->factor = dense_part(room, 0, 0, rank, room.columns);
    weigh_factor(of, result->factor);
    dense square;
    TRY(dense_allocate(context, scratch, rank, rank, single, &square));
    TRY(dense_zeros(context, owner, rank, rank, &result->rotation));
    TRY(linalg_square(context, dense_transpose(result->factor), square));
    for (int64_t i = 0; i < rank; i++) {
        dense_copy(dense_part(square, i, 0, 1, i + 1),
                   dense_part(result->rotation, i, 0, 1, i + 1));
    }
    ALLOCATE_RAW(context, owner, result->values, rank);
    return linalg_eigen(context, result->rotation, result->values, NULL);
}

/* An eigenvector that lies on a few rows may have no pivot among them, and a search from B'B alone
 * would never see it. Each pivot finds one of eigenvalue t with a chance of about t / left. So
 * unless the pivots cannot all have missed it, each guess gets a random part, of this length. */
static double random_share(const approximation *known, int64_t wanted) {
    static const double SAFE_FINDS = 30;
    const int64_t rank = known->factor.rows;
    const double last = wanted <= rank ? known->values[rank - wanted] : 0;
    const double finds = last > 0 ? (double)rank * last / known->left : 0;
    return finds > SAFE_FINDS ? 0 : 1 / fmax(finds, 1);
}

mercer_status approximation_guess(mercer_context *context, const approximation *known,
                                  int64_t wanted, dense guesses) {
    const int64_t rank = known->factor.rows;
    const int64_t count = MIN(guesses.rows, rank);
    const double share = random_share(known, wanted);
    random_stream stream = {context->options.seed + 1};
    for (int64_t k = 0; k < guesses.rows; k++) {
        const bool guessed = k < count && known->values[rank - 1 - k] > 0;
        const double deviation = (guessed ? share : 1) / sqrt((double)guesses.columns);
        for (int64_t i = 0; i < guesses.columns; i++) {
            dense_set(guesses, k, i, deviation * random_normal(&stream));
        }
    }
    if (count == 0) {
        return MERCER_OK;
    }
    SCRATCH(scratch);
    dense mixing;
    TRY(dense_zeros(context, scratch, count, rank, &mixing));
    for (int64_t k = 0, from = rank - 1; k < count && known->values[from] > 0; k++, from--) {
        for (int64_t j = 0; j < rank; j++) {
            dense_set(mixing, k, j,
                      dense_get(known->rotation, from, j) / sqrt(known->values[from]));
        }
    }
    return linalg_multiply(context, 1, mixing, known->factor, 1,
                           dense_part(guesses, 0, 0, count, guesses.columns));
}

/* By the Woodbury identity, that multiple is r + B' inverse(t - B B') B r. */
mercer_status approximation_correct(mercer_context *context, const approximation *known,
                                    int64_t skipped, const double *estimates, dense residuals) {
    static const double LEAST_GAP = 0.01;
    const int64_t rank = known->factor.rows;
    if (rank <= skipped) {
        return MERCER_OK;
    }
    SCRATCH(scratch);
    const dense rotation = dense_part(known->rotation, 0, 0, rank - skipped, rank);
    dense reduced;
    dense along;
    TRY(dense_zeros(context, scratch, residuals.rows, rank, &reduced));
    TRY(dense_zeros(context, scratch, residuals.rows, rotation.rows, &along));
    TRY(linalg_multiply(context, 1, residuals, dense_transpose(known->factor), 0, reduced));
    TRY(linalg_multiply(context, 1, reduced, dense_transpose(rotation), 0, along));
    for (int64_t k = 0; k < along.rows; k++) {
        for (int64_t j = 0; j < along.columns; j++) {
            const double gap = fmax(estimates[k] - known->values[j], LEAST_GAP * known->values[j]);
            dense_set(along, k, j, gap > 0 ? dense_get(along, k, j) / gap : 0);
        }
    }
    TRY(linalg_multiply(context, 1, along, rotation, 0, reduced));
    return linalg_multiply(context, 1, reduced, known->factor, 1, residuals);
}

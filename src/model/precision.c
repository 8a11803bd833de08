/* Packs a model's support vectors in the precision that it will predict in.
 *
 * A score is a sum of large terms that cancel, and their rounding errors are not independent: equal
 * rows, equal distances and equal coefficients all round the same way. A bound that allows for that
 * is far too high for most models, and an estimate that ignores it can be far too low. So where the
 * bound is not enough, float32 is compared with float64 at some probe points. */
#include "model/model.h"

#include <math.h>
#include <string.h>

/* A smaller model is quick enough in float64. */
enum { FEWEST_FOR_SINGLE = 500 };
/* A tolerance beyond these goes with coefficients that may leave the range of float32. */
static const double LEAST_SLACK = 1e-12, MOST_SLACK = 1e12;
/* No term of a score is out by more than this many times its likely error (gram_rounding). */
static const double WORST_TERM = 4;
/* The largest error at the probes must be this many times within the tolerance. */
enum { PROBES = 64 };
static const double MARGIN = 4;
/* The comparison holds about this many scores, or this many float64 coordinates, at once. */
enum { VALUES_AT_ONCE = 1 << 16 };

static mercer_status pack(mercer_context *context, pool *owner, const gram_operator *gram,
                          const selection *support, mercer_model *model) {
    model->gram = gram;
    TRY(gram_pack_coefficients(context, owner, gram, support->count, &model->coefficients,
                               &model->runs));
    return gram_pack_sources(context, owner, gram, support, &model->sources);
}

static double term_error(const gram_operator *fast, const gram_coefficients *all, int64_t entry) {
    return fabs(all->values[entry]) * gram_rounding(fast, all->sources[entry]);
}

/* A function's error, if those of its terms were independent, and if they all had one sign. */
typedef struct error_range {
    double independent, worst;
} error_range;

static error_range estimate_error(const gram_operator *fast, const gram_coefficients *all,
                                  int64_t f) {
    double squares = 0;
    double sum = 0;
    for (int64_t entry = all->offsets[f]; entry < all->offsets[f + 1]; entry++) {
        const double error = term_error(fast, all, entry);
        squares += error * error;
        sum += error;
    }
    return (error_range){sqrt(squares), WORST_TERM * sum};
}

/* Errors are largest near the largest terms of the worst functions. So each term of a function that
 * may miss the tolerance is drawn in proportion to its worst error times the function's. Those
 * weights sum to `total`. */
static void sample_support(const mercer_model *model, const gram_operator *fast, double total,
                           int64_t rows[PROBES]) {
    const gram_coefficients *all = &model->coefficients;
    double passed = 0;
    int count = 0;
    for (int64_t f = 0; f < all->functions; f++) {
        const double worst = estimate_error(fast, all, f).worst;
        for (int64_t entry = all->offsets[f];
             worst > model->result.slack && entry < all->offsets[f + 1]; entry++) {
            passed += WORST_TERM * term_error(fast, all, entry) * worst;
            while (count < PROBES && (count + 0.5) / PROBES * total <= passed) {
                rows[count++] = all->sources[entry];
            }
        }
    }
}

/* Every other probe is a support vector itself. The rest stand for new rows, and are moved away
 * from the centre by up to a length scale: under a wide kernel, errors peak far outside the data.
 */
static mercer_status place_probes(mercer_context *context, pool *owner, const gram_operator *fast,
                                  const selection *sample, matrix *probes) {
    TRY(matrix_gather(context, owner, sample, probes));
    const double length = kernel_length_scale(fast->kernel, fast->cost);
    for (int64_t row = 1; row < PROBES; row += 2) {
        double *values = (double *)probes->values + matrix_start(probes, row);
        const int64_t count = matrix_end(probes, row) - matrix_start(probes, row);
        double square = 0;
        for (int64_t j = 0; j < count; j++) {
            square += pow(values[j] - (fast->centre ? fast->centre[j] : 0), 2);
        }
        const double distance = length * fmod((double)row * M_SQRT2, 1);
        for (int64_t j = 0; square > 0 && j < count; j++) {
            values[j] +=
                (values[j] - (fast->centre ? fast->centre[j] : 0)) / sqrt(square) * distance;
        }
    }
    return MERCER_OK;
}

static mercer_status add_part(mercer_context *context, pool *scratch, const gram_operator *gram,
                              const selection *part, const gram_runs *runs,
                              const gram_queries *probes, double *sums) {
    gram_sources sources;
    TRY(gram_pack_sources(context, scratch, gram, part, &sources));
    return gram_multiply(context, gram, &sources, runs, probes, sums);
}

/* Adds the float64 scores, from some tiles at a time, which spares a second copy of the support. */
static mercer_status add_exact_scores(mercer_context *context, const gram_operator *gram,
                                      const selection *support, const gram_runs *runs,
                                      const gram_queries *probes, double *sums) {
    const int64_t step = round_up(VALUES_AT_ONCE / ((int64_t)gram->cost + 1) + 1, TILE_HEIGHT);
    for (int64_t first = 0; first < support->count; first += step) {
        const selection part = select_part(support, first, MIN(step, support->count - first));
        const gram_runs own = {runs->functions, runs->tiles + first / TILE_HEIGHT};
        pool scratch = {0};
        const mercer_status status = add_part(context, &scratch, gram, &part, &own, probes, sums);
        pool_recycle(context, &scratch);
        TRY(status);
    }
    return MERCER_OK;
}

/* Whether the model, as packed in float32, agrees with the float64 `plan` at the probes. */
static mercer_status compare_precisions(mercer_context *context, pool *scratch,
                                        const mercer_model *model, const gram_operator *gram,
                                        const matrix *probes, bool *agrees) {
    const selection *support = &model->sources.chosen;
    const int64_t functions = model->coefficients.functions;
    const int64_t step =
        MIN(PROBES, round_up(VALUES_AT_ONCE / functions + 1, model->gram->routines->lanes));
    gram_runs runs;
    double *errors = NULL;
    TRY(gram_pack_coefficients(context, scratch, gram, support->count, &model->coefficients,
                               &runs));
    ALLOCATE_RAW(context, scratch, errors, step * functions);
    *agrees = true;
    for (int64_t first = 0; *agrees && first < PROBES; first += step) {
        const selection some = {probes, NULL, MIN(step, PROBES - first), first};
        const int64_t count = some.count * functions;
        gram_queries queries = {.chosen = some};
        memset(errors, 0, (size_t)count * sizeof *errors);
        TRY(gram_multiply(context, model->gram, &model->sources, &model->runs, &queries, errors));
        for (int64_t at = 0; at < count; at++) {
            errors[at] = -errors[at];
        }
        TRY(gram->sparse ? MERCER_OK : gram_pack_queries(context, scratch, gram, &some, &queries));
        TRY(add_exact_scores(context, gram, support, &runs, &queries, errors));
        for (int64_t at = 0; at < count; at++) {
            *agrees &= MARGIN * fabs(errors[at]) <= model->result.slack;
        }
    }
    return MERCER_OK;
}

/* Packs the model in float32, unless that is plainly too rough, and says whether it serves. */
static mercer_status try_single(mercer_context *context, pool *owner, pool *scratch,
                                const gram_operator *gram, const selection *support,
                                mercer_model *model, bool *serves) {
    const double slack = model->result.slack;
    double doubt = 0; /* the sum of the squares of the worst errors that exceed the tolerance */
    for (int64_t f = 0; f < model->coefficients.functions; f++) {
        const error_range error = estimate_error(gram->fast, &model->coefficients, f);
        if (!(error.independent <= slack)) {
            return MERCER_OK;
        }
        doubt += error.worst > slack ? error.worst * error.worst : 0;
    }
    TRY(pack(context, owner, gram->fast, support, model));
    if (doubt == 0) {
        *serves = true;
        return MERCER_OK;
    }
    int64_t rows[PROBES] = {0};
    matrix probes;
    sample_support(model, gram->fast, doubt, rows);
    TRY(place_probes(context, scratch, gram->fast, &(selection){support->points, rows, PROBES, 0},
                     &probes));
    return compare_precisions(context, scratch, model, gram, &probes, serves);
}

/* Only kernels of distance can predict in float32: a row that is too large for it is then also too
 * far away to matter. The squared and logistic losses have no slack at all. */
static bool may_use_single(const mercer_model *model, const gram_operator *gram) {
    return gram->fast && gram->shift_invariant && model->support.rows >= FEWEST_FOR_SINGLE &&
           model->result.slack >= LEAST_SLACK && model->result.slack <= MOST_SLACK;
}

mercer_status model_pack(mercer_context *context, pool *owner, const matrix *lifted,
                         mercer_model *model) {
    selection support = select_all(lifted);
    gram_operator *gram = NULL;
    ALLOCATE(context, owner, gram, 1);
    TRY(gram_plan(context, owner, &model->kernel, &support, gram));
    if (may_use_single(model, gram)) {
        TRY(gram_survey(context, owner, &support, gram));
        pool attempt = {0};
        pool scratch = {0};
        bool serves = false;
        const mercer_status status =
            try_single(context, &attempt, &scratch, gram, &support, model, &serves);
        pool_release(&scratch);
        if (status != MERCER_OK || serves) {
            pool_adopt(owner, &attempt);
            return status;
        }
        pool_release(&attempt);
    }
    support.rows = gram->precomputed ? model->support_rows : NULL;
    return pack(context, owner, gram, &support, model);
}

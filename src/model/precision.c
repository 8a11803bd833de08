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
/* The comparison holds about this many scores at once, in whole vectors of probes. */
enum { VALUES_AT_ONCE = 1 << 16, PROBE_STEP = 16 };

static mercer_status pack(mercer_context *context, pool *owner, const gram_operator *gram,
                          const selection *support, mercer_model *model) {
    model->gram = gram;
    return gram_expand(context, owner, gram, support, &model->coefficients, true,
                       &model->expansion);
}

static double term_error(const gram_survey *survey, const gram_coefficients *all, int64_t entry) {
    return fabs(all->values[entry]) * gram_rounding(survey, true, all->sources[entry]);
}

/* A function's error, if those of its terms were independent, and if they all had one sign. */
typedef struct error_range {
    double independent, worst;
} error_range;

static error_range estimate_error(const gram_survey *survey, const gram_coefficients *all,
                                  int64_t f) {
    double squares = 0;
    double sum = 0;
    for (int64_t entry = all->offsets[f]; entry < all->offsets[f + 1]; entry++) {
        const double error = term_error(survey, all, entry);
        squares += error * error;
        sum += error;
    }
    return (error_range){sqrt(squares), WORST_TERM * sum};
}

/* Errors are largest near the largest terms of the worst functions. So each term of a function that
 * may miss the tolerance is drawn in proportion to its worst error times the function's. Those
 * weights sum to `total`. */
static void sample_support(const mercer_model *model, const gram_survey *survey, double total,
                           int64_t rows[PROBES]) {
    const gram_coefficients *all = &model->coefficients;
    double passed = 0;
    int count = 0;
    for (int64_t f = 0; f < all->functions; f++) {
        const double worst = estimate_error(survey, all, f).worst;
        for (int64_t entry = all->offsets[f];
             worst > model->result.slack && entry < all->offsets[f + 1]; entry++) {
            passed += WORST_TERM * term_error(survey, all, entry) * worst;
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
    const kernel_function *kernel = gram_kernel(fast);
    const gram_traits traits = gram_describe(fast);
    for (int block = 0; block < kernel->block_count; block++) {
        const double length = kernel_length_scale(kernel, block, traits.summands);
        const double *centre = traits.centre ? traits.centre + kernel->starts[block] : NULL;
        for (int64_t row = 1; row < PROBES; row += 2) {
            const int64_t first = matrix_seek(probes, row, kernel->starts[block]);
            const int64_t count = matrix_seek(probes, row, kernel->starts[block + 1]) - first;
            double *values = (double *)probes->values + first;
            double square = 0;
            for (int64_t j = 0; j < count; j++) {
                square += pow(values[j] - (centre ? centre[j] : 0), 2);
            }
            const double distance = length * fmod((double)row * M_SQRT2, 1);
            for (int64_t j = 0; square > 0 && j < count; j++) {
                values[j] += (values[j] - (centre ? centre[j] : 0)) / sqrt(square) * distance;
            }
        }
    }
    return MERCER_OK;
}

/* Whether the model, as packed in float32, agrees with the float64 `gram` at the probes. */
static mercer_status compare_precisions(mercer_context *context, pool *scratch,
                                        const mercer_model *model, const gram_operator *gram,
                                        const selection *support, const matrix *probes,
                                        bool *agrees) {
    const int64_t functions = model->coefficients.functions;
    const int64_t step = MIN(PROBES, round_up(VALUES_AT_ONCE / functions + 1, PROBE_STEP));
    const gram_expansion *exact = NULL;
    double *errors = NULL;
    TRY(gram_expand(context, scratch, gram, support, &model->coefficients, false, &exact));
    ALLOCATE_RAW(context, scratch, errors, step * functions);
    *agrees = true;
    for (int64_t first = 0; *agrees && first < PROBES; first += step) {
        const selection some = {probes, NULL, MIN(step, PROBES - first), first};
        const int64_t count = some.count * functions;
        gram_queries queries = {.chosen = some};
        memset(errors, 0, (size_t)count * sizeof *errors);
        TRY(gram_evaluate(context, model->gram, model->expansion, &queries, errors));
        for (int64_t at = 0; at < count; at++) {
            errors[at] = -errors[at];
        }
        TRY(probes->offsets ? MERCER_OK : gram_bind(context, scratch, gram, &some, &queries));
        TRY(gram_evaluate(context, gram, exact, &queries, errors));
        for (int64_t at = 0; at < count; at++) {
            *agrees &= MARGIN * fabs(errors[at]) <= model->result.slack;
        }
    }
    return MERCER_OK;
}

/* Packs the model in float32, unless that is plainly too rough, and says whether it serves. */
static mercer_status try_single(mercer_context *context, pool *owner, const gram_operator *gram,
                                const selection *support, mercer_model *model, bool *serves) {
    SCRATCH(scratch);
    gram_survey survey;
    TRY(gram_survey_rows(context, scratch, gram, support, &survey));
    const double slack = model->result.slack;
    double doubt = 0; /* the sum of the squares of the worst errors that exceed the tolerance */
    for (int64_t f = 0; f < model->coefficients.functions; f++) {
        const error_range error = estimate_error(&survey, &model->coefficients, f);
        if (!(error.independent <= slack)) {
            return MERCER_OK;
        }
        doubt += error.worst > slack ? error.worst * error.worst : 0;
    }
    TRY(pack(context, owner, gram_single(gram), support, model));
    if (doubt == 0) {
        *serves = true;
        return MERCER_OK;
    }
    int64_t rows[PROBES] = {0};
    matrix probes;
    sample_support(model, &survey, doubt, rows);
    TRY(place_probes(context, scratch, gram_single(gram),
                     &(selection){support->points, rows, PROBES, 0}, &probes));
    return compare_precisions(context, scratch, model, gram, support, &probes, serves);
}

/* Only kernels of distance can predict in float32: a row that is too large for it is then also too
 * far away to matter. Smooth losses have no slack at all. */
static bool may_use_single(const mercer_model *model, const gram_operator *gram) {
    return gram_single(gram) && kernel_is_shift_invariant(&model->kernel) &&
           model->support.rows >= FEWEST_FOR_SINGLE && model->result.slack >= LEAST_SLACK &&
           model->result.slack <= MOST_SLACK;
}

mercer_status model_pack(mercer_context *context, pool *owner, const matrix *lifted,
                         mercer_model *model) {
    selection support = select_all(lifted);
    const gram_operator *gram = NULL;
    TRY(gram_open(context, owner, &model->kernel, &support, &gram));
    if (may_use_single(model, gram)) {
        SCRATCH(attempt);
        bool serves = false;
        TRY(try_single(context, attempt, gram, &support, model, &serves));
        if (serves) {
            pool_adopt(owner, attempt);
            return MERCER_OK;
        }
    }
    support.rows = kernel_is_precomputed(&model->kernel) ? model->support_rows : NULL;
    return pack(context, owner, gram, &support, model);
}

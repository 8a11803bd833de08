/* The operator's calls, which pass to its back end. */
#include "gram/backend.h"

#include "base/team.h"

#include <float.h>

/* Moves `gram` inwards to the first operator whose back end has the call. */
#define FIND_CALL(gram, call)                                                                      \
    while (!(gram)->backend->call && (gram)->inner) {                                              \
        (gram) = (gram)->inner;                                                                    \
    }

mercer_status gram_open(mercer_context *context, pool *owner, const kernel_function *kernel,
                        const selection *points, const gram_operator **result) {
    TRY(tiles_open(context, owner, kernel, points, result));
    return ranks_wrap(context, owner, result);
}

gram_traits gram_describe(const gram_operator *gram) {
    return gram->traits;
}

const kernel_function *gram_kernel(const gram_operator *gram) {
    return gram->kernel;
}

const gram_operator *gram_single(const gram_operator *gram) {
    return gram->single;
}

mercer_status gram_diagonal(mercer_context *context, const gram_operator *gram,
                            const selection *points, double *diagonal) {
    FIND_CALL(gram, estimate);
    for (int64_t i = 0; i < points->count; i++) {
        diagonal[i] =
            gram->backend->estimate(gram, points->points, selected_row(points, i), &(double){0});
    }
    return context_poll(context);
}

typedef struct survey_job {
    const gram_operator *gram;
    const selection *points;
    const gram_survey *result;
} survey_job;

/* float32 goes first, so that the diagonal is that of the points as they are, and not centred. */
static void survey_rows(void *argument, int64_t first, int64_t end) {
    const survey_job *job = argument;
    const gram_survey result = *job->result;
    for (int64_t i = first; i < end; i++) {
        const int64_t row = selected_row(job->points, i);
        for (int single = job->gram->single != NULL; single >= 0; single--) {
            const gram_operator *each = gram_in_precision(job->gram, single);
            FIND_CALL(each, estimate);
            double roundoffs = 0;
            result.diagonal[row] =
                each->backend->estimate(each, job->points->points, row, &roundoffs);
            result.roundoffs[single][row] = (float)MIN(roundoffs, FLT_MAX);
        }
    }
}

mercer_status gram_survey_rows(mercer_context *context, pool *owner, const gram_operator *gram,
                               const selection *points, gram_survey *result) {
    *result = (gram_survey){0};
    ALLOCATE(context, owner, result->diagonal, points->points->rows);
    for (int single = 0; single <= (gram->single != NULL); single++) {
        ALLOCATE(context, owner, result->roundoffs[single], points->points->rows);
    }
    return team_for_range(context, points->count, matrix_piece(points->points), survey_rows,
                          &(survey_job){gram, points, result});
}

mercer_status gram_bind(mercer_context *context, pool *owner, const gram_operator *gram,
                        const selection *chosen, gram_queries *queries) {
    FIND_CALL(gram, bind);
    *queries = (gram_queries){.chosen = *chosen};
    return gram->backend->bind(context, owner, gram, queries);
}

mercer_status gram_block(mercer_context *context, const gram_operator *gram,
                         const selection *sources, const gram_queries *queries, void *values,
                         int64_t stride) {
    FIND_CALL(gram, block);
    return gram->backend->block(context, gram, sources, queries, values, stride);
}

mercer_status gram_run_product(mercer_context *context, const gram_operator *gram,
                               const gram_product *product) {
    FIND_CALL(gram, apply);
    return gram->backend->apply(context, gram, product);
}

mercer_status gram_apply(mercer_context *context, const gram_operator *gram,
                         const selection *sources, int64_t functions, const double *coefficients,
                         const gram_queries *queries, double *sums) {
    return gram_run_product(
        context, gram, &(gram_product){*sources, queries, functions, coefficients, .sums = sums});
}

mercer_status gram_apply_beside(mercer_context *context, const gram_operator *gram,
                                const selection *sources, const double *coefficients,
                                const gram_queries *queries, double *sums,
                                gram_callback meanwhile) {
    TRY(gram_run_product(
        context, gram,
        &(gram_product){*sources, queries, 1, coefficients, sums, .meanwhile = &meanwhile}));
    return meanwhile.run ? meanwhile.run(meanwhile.argument) : MERCER_OK;
}

mercer_status gram_apply_symmetric(mercer_context *context, const gram_operator *gram,
                                   const selection *points, int64_t functions,
                                   const double *coefficients, double *sums) {
    const gram_queries queries = {.chosen = *points};
    return gram_run_product(
        context, gram,
        &(gram_product){*points, &queries, functions, coefficients, sums, .symmetric = true});
}

static mercer_status multiply(mercer_context *context, const gram_operator *gram,
                              const selection *points, dense vectors, bool wide, dense results) {
    RECYCLED_SCRATCH(context, scratch);
    const gram_queries queries = {.chosen = *points};
    dense sums = dense_of(NULL, vectors.columns, vectors.rows);
    ALLOCATE(context, scratch, sums.values, sums.rows * sums.columns);
    TRY(gram_run_product(context, gram,
                         &(gram_product){*points, &queries, vectors.rows, vectors.values,
                                         sums.values, .symmetric = true, .wide = wide}));
    dense_copy(dense_transpose(sums), results);
    return MERCER_OK;
}

mercer_status gram_multiply(mercer_context *context, const gram_operator *gram,
                            const selection *points, dense vectors, dense results) {
    return multiply(context, gram, points, vectors, false, results);
}

mercer_status gram_multiply_wide(mercer_context *context, const gram_operator *gram,
                                 const selection *points, dense vectors, dense results) {
    return multiply(context, gram, points, vectors, true, results);
}

mercer_status gram_differentiate(mercer_context *context, pool *owner, const gram_operator *gram,
                                 const selection *points, dense weights, gram_gradient *result) {
    FIND_CALL(gram, differentiate);
    return gram->backend->differentiate(context, owner, gram, points, weights, result);
}

mercer_status gram_expand(mercer_context *context, pool *owner, const gram_operator *gram,
                          const selection *sources, const gram_coefficients *coefficients,
                          bool copy, const gram_expansion **result) {
    FIND_CALL(gram, expand);
    return gram->backend->expand(context, owner, gram, sources, coefficients, copy, result);
}

mercer_status gram_evaluate(mercer_context *context, const gram_operator *gram,
                            const gram_expansion *expansion, const gram_queries *queries,
                            double *sums) {
    FIND_CALL(gram, evaluate);
    return gram->backend->evaluate(context, gram, expansion, queries, sums);
}

mercer_status gram_reduce(mercer_context *context, const gram_operator *gram,
                          const gram_reduction *job) {
    FIND_CALL(gram, reduce);
    if (gram->backend->reduce) {
        return gram->backend->reduce(context, gram, job);
    }
    return job->work.run ? job->work.run(job->work.argument) : MERCER_OK;
}

double gram_total(const gram_operator *gram, double value) {
    double total = value;
    return gram_reduce(NULL, gram, &(gram_reduction){.sums = &total, .count = 1}) == MERCER_OK
               ? total
               : value;
}

/* The second term is the first's rounding error. */
double gram_mean(const gram_operator *gram, double mean, double weight) {
    const double total = gram_total(gram, weight);
    const double rough = gram_total(gram, weight / total * mean);
    return rough + gram_total(gram, weight / total * (mean - rough));
}

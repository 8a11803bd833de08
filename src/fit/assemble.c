/* Gathers solved functions into a model that owns its rows. */
#include "fit/fit.h"

/* The squared loss keeps every row of an exact regression, from which deviations are rebuilt. */
static bool keeps_every_row(const mercer_model *model) {
    return model->chosen.loss->quadratic && model->chosen.task == MERCER_TASK_REGRESS &&
           model->chosen.centers == 0;
}

/* Lists the stored rows. `places` receives, by data row, each one's position in that list. */
static mercer_status choose_rows(mercer_context *context, pool *owner, pool *scratch,
                                 const fit_job *job, const fitted_function *functions,
                                 int64_t *places, mercer_model *model) {
    int64_t count = keeps_every_row(model) ? job->count : 0;
    for (int64_t f = 0; !keeps_every_row(model) && f < model->coefficients.functions; f++) {
        for (int64_t i = 0; i < functions[f].count; i++) {
            const bool first_use =
                functions[f].coefficients[i] != 0 && !places[functions[f].rows[i]];
            places[functions[f].rows[i]] |= first_use;
            count += first_use;
        }
    }
    class_lists lists = {(int64_t *)job->rows, NULL};
    TRY(loss_is_pairwise(model->chosen.loss) ? fit_class_lists(context, scratch, job, &lists)
                                             : MERCER_OK);
    const selection candidates =
        job->centres ? select_all(job->centres)
                     : (selection){&job->kernel_space->points, lists.rows, job->count, 0};
    int64_t *rows = NULL;
    ALLOCATE_RAW(context, owner, rows, count);
    for (int64_t i = 0, next = 0; i < candidates.count; i++) {
        const int64_t row = selected_row(&candidates, i);
        if (keeps_every_row(model) || places[row]) {
            places[row] = next;
            rows[next++] = row;
        }
    }
    model->support_rows = rows;
    model->support = (matrix){.rows = count};
    if (kernel_is_precomputed(&job->kernel_space->kernel)) {
        return MERCER_OK;
    }
    const matrix *points = candidates.points;
    if (job->donor && !job->centres && !lists.starts && count == points->rows && !points->offsets &&
        pool_adopt_one(owner, job->donor, points->values)) {
        model->support = (matrix){count, points->columns, .values = points->values};
        return MERCER_OK;
    }
    TRY(matrix_gather(context, owner, &(selection){candidates.points, rows, count, 0},
                      &model->support));
    for (int64_t i = 0; job->centre_origins && i < count; i++) {
        rows[i] = job->centre_origins[rows[i]];
    }
    return MERCER_OK;
}

mercer_status model_take_functions(mercer_context *context, pool *owner,
                                   const fitted_function *functions, const int64_t *places,
                                   mercer_model *model) {
    const int64_t count = model->coefficients.functions;
    int64_t entries = 0;
    for (int64_t f = 0; f < count; f++) {
        entries += functions[f].count;
    }
    int64_t *offsets = NULL;
    int64_t *sources = NULL;
    double *values = NULL;
    double *intercepts = NULL;
    function_report *reports = NULL;
    ALLOCATE(context, owner, offsets, count + 1);
    ALLOCATE_RAW(context, owner, sources, entries);
    ALLOCATE_RAW(context, owner, values, entries);
    ALLOCATE_RAW(context, owner, intercepts, count);
    ALLOCATE_RAW(context, owner, reports, count);
    for (int64_t f = 0, next = 0; f < count; f++) {
        for (int64_t i = 0; i < functions[f].count; i++) {
            sources[next] = places ? places[functions[f].rows[i]] : functions[f].rows[i];
            values[next] = functions[f].coefficients[i];
            next += values[next] != 0;
        }
        offsets[f + 1] = next;
        intercepts[f] = functions[f].intercept;
        reports[f] = functions[f].report;
    }
    model->coefficients = (gram_coefficients){count, values, offsets, sources};
    model->intercepts = intercepts;
    model->reports = reports;
    return MERCER_OK;
}

mercer_status model_collapse(mercer_context *context, pool *owner, mercer_model *model) {

    const matrix *support = &model->support;
    const int64_t p = kernel_dimension(&model->kernel);
    const int64_t size = checked_product(model->coefficients.functions, p);
    const bool sparse = kernel_has_sparse_features(&model->kernel, support);
    const int64_t stored =
        sparse ? 8 * support->offsets[support->rows] : checked_product(support->rows, p);
    if (model->feature_weights || p == 0 || !kernel_is_dot_product(&model->kernel) ||
        size > MAX(stored, p)) {
        return MERCER_OK;
    }
    double *weights = NULL;
    ALLOCATE_RAW(context, owner, weights, size);
    model->feature_weights = weights;
    return model_sum_features(context, model, weights);
}

mercer_status fit_assemble(mercer_context *context, pool *owner, const fit_job *job,
                           const fitted_function *functions, mercer_model *model) {
    SCRATCH(scratch);
    int64_t *places = NULL;
    ALLOCATE(context, scratch, places, job->centres ? job->centres->rows : job->data->rows);
    TRY(choose_rows(context, owner, scratch, job, functions, places, model));
    TRY(model_take_functions(context, owner, functions, places, model));
    if (keeps_every_row(model)) {
        double *weights = NULL;
        ALLOCATE_RAW(context, owner, weights, job->count);
        for (int64_t i = 0; i < job->count; i++) {
            weights[i] = job->weights[job->rows[i]];
        }
        model->support_weights = weights;
    }
    TRY(model_collapse(context, owner, model));
    return model_prepare(context, owner, model);
}

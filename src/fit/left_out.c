/* The leave-one-out predictions of ridge regression, without refitting. Fitted without row i, the
 * residual there is alpha_i / P_ii, where P is the precision of the fit's Gaussian process. */
#include "base/random.h"
#include "fit/held_out.h"
#include "solver/direct/precisions.h"

#include <string.h>

/* Its time is cubic in the rows, and past this many a refit is much the quicker. */
enum { MOST_ROWS = 8000 };

static bool repays(const mercer_context *context, const fit_job *job, const mercer_model *model) {
    const double n = (double)job->count;
    return model->support_weights && isfinite(model->chosen.C) && job->count > 1 &&
           job->count <= MOST_ROWS && 12 * n * n <= (double)context->options.memory &&
           !choose_features(context, job->kernel_space->gram, job->count, 1 / model->chosen.C);
}

mercer_status held_out_by_factor(mercer_context *context, const mercer_model *model,
                                 const held_out *rows, bool *found) {
    const fit_job *job = rows->job;
    *found = repays(context, job, model) && !context_expired(context);
    if (!*found) {
        return MERCER_OK;
    }
    SCRATCH(scratch);
    const int64_t n = job->count;
    int64_t *order = NULL; /* of the stored rows, which are the job's */
    int64_t *shuffled = NULL;
    double *variances = NULL;
    double *alpha = NULL;
    ALLOCATE_RAW(context, scratch, order, n);
    ALLOCATE_RAW(context, scratch, shuffled, n);
    ALLOCATE_RAW(context, scratch, variances, n);
    ALLOCATE_RAW(context, scratch, alpha, n);
    for (int64_t i = 0; i < n; i++) {
        order[i] = i;
    }
    random_shuffle(&(random_stream){context->options.seed}, order, n);
    for (int64_t i = 0; i < n; i++) {
        shuffled[i] = job->rows[order[i]];
        variances[i] = 1 / (model->chosen.C * model->support_weights[order[i]]);
    }
    precisions last = {job->kernel_space->gram,
                       {&job->kernel_space->lifted, shuffled, n, 0},
                       variances,
                       model->chosen.intercept,
                       .count = MIN(n, ENOUGH_RESIDUALS)};
    ALLOCATE_RAW(context, scratch, last.diagonal, last.count);
    TRY(precisions_find(context, &last));
    *found = last.found;
    const gram_coefficients *all = &model->coefficients;
    for (int64_t t = 0; *found && t < rows->width; t++) {
        memset(alpha, 0, (size_t)n * sizeof *alpha);
        for (int64_t at = all->offsets[t]; at < all->offsets[t + 1]; at++) {
            alpha[all->sources[at]] = all->values[at];
        }
        for (int64_t k = 0, i = n - last.count; i < n; k++, i++) {
            rows->scores[shuffled[i] * rows->width + t] =
                data_target(job->data, shuffled[i], t) - alpha[order[i]] / last.diagonal[k];
        }
    }
    return MERCER_OK;
}

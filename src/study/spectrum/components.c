/* Kernel PCA (Schoelkopf, Smola and Mueller, 1998). For an eigenpair (t, v) of S K S, a point's
 * coordinate is the sum over i of k(x, x_i) S_i v_i / sqrt(t), less any mean. */
#include "fit/fit.h"
#include "study/spectrum/study.h"

#include <math.h>

mercer_status spectrum_orient(spectrum_study *job) {
    mercer_spectrum_summary *summary = &job->summary;
    const int64_t n = summary->rows;
    const int64_t asked = MIN(job->options.components, summary->count);
    int64_t positive = 0;
    while (positive < asked && summary->eigenvalues[positive] > 0) {
        positive++;
    }
    summary->components = job->options.drop_zero_components ? positive : asked;
    double *vectors = NULL;
    ALLOCATE(job->context, job->keep, vectors, summary->components * n);
    summary->eigenvectors = vectors;
    for (int64_t k = 0; k < positive; k++) {
        const double *row = job->found.vectors.values + k * job->found.vectors.stride;
        double largest = 0;
        for (int64_t i = 0; i < n; i++) {
            largest = fabs(row[i]) > fabs(largest) ? row[i] : largest;
        }
        for (int64_t i = 0; i < n; i++) {
            vectors[k * n + i] = largest < 0 ? -row[i] : row[i];
        }
    }
    return MERCER_OK;
}

/* Intercepts from the mean kernel values cancel badly far from the origin. Where the model has
 * weights, its own means are cheap, and are taken out again. */
static mercer_status recentre(const spectrum_study *job, mercer_model *model) {
    SCRATCH(scratch);
    const int64_t n = model->support.rows;
    const int64_t count = model->coefficients.functions;
    const selection all = select_all(&model->support);
    double *values = NULL;
    ALLOCATE_RAW(job->context, scratch, values, n * count);
    TRY(model_functions(job->context, model, &all, NULL, values));
    return linalg_multiply(job->context, -1, dense_of(job->matrix.shares, 1, n),
                           dense_of(values, n, count), 1, dense_of(model->intercepts, 1, count));
}

mercer_status spectrum_project(spectrum_study *job, mercer_model *model) {
    mercer_context *context = job->context;
    const mercer_spectrum_summary *summary = &job->summary;
    const int64_t n = summary->rows;
    const int64_t count = MAX(summary->components, 1);
    const double *means = job->matrix.means;
    const dense none =
        dense_of(NULL, 0, n); /* a product with it finds any means that are lacking */
    TRY(covariance_multiply(context, &job->matrix, job->matrix.gram, none, none));
    SCRATCH(scratch);
    int64_t *positions = NULL;
    double *coefficients = NULL;
    mercer_function *functions = NULL;
    ALLOCATE_RAW(context, scratch, positions, n);
    ALLOCATE_RAW(context, scratch, coefficients, summary->components * n);
    ALLOCATE(context, scratch, functions, count);
    for (int64_t i = 0; i < n; i++) {
        positions[i] = i;
    }
    for (int64_t k = 0; k < count; k++) {
        functions[k].size = sizeof *functions;
        if (k < summary->components && summary->eigenvalues[k] > 0) {
            double *own = coefficients + k * n;
            for (int64_t i = 0; i < n; i++) {
                own[i] = job->matrix.roots[i] * summary->eigenvectors[k * n + i] /
                         sqrt(summary->eigenvalues[k]);
            }
            functions[k] = (mercer_function){sizeof *functions, n, positions, own,
                                             .intercept = means ? -dot_product(own, means, n) : 0};
        }
    }
    const selection support = {&job->known.points, job->matrix.points.rows, n, 0};
    TRY(model_of_functions(context, &job->known, &support, functions, count, model));
    return means && model->feature_weights ? recentre(job, model) : MERCER_OK;
}

/* Runs rows through a map: design matrices and lifted points. */
#include "kernel/basis.h"
#include "kernel/transform.h"

/* Rows between polls hold about this many features. */
enum { FEATURES_PER_POLL = 8192 };

typedef struct feature_job {
    const kernel_term *term;
    const selection *chosen;
    bool has_basis; /* false: the rows are already the basis's features */
    int64_t dimension;
    double *features;
    int64_t stride;
    basis_plan basis;
    transform_plan transforms;
} feature_job;

static const double *dense_row(const matrix *points, int64_t row, double *buffer) {
    if (points->offsets || points->singles) {
        matrix_expand_row(points, row, buffer);
        return buffer;
    }
    return points->values + matrix_start(points, row);
}

/* Returns whether all were finite: zero times anything else is NaN. */
static bool copy_finite(const double *from, int64_t count, double *to) {
    double zeros = 0;
#pragma omp simd reduction(+ : zeros)
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i];
        zeros += from[i] * 0;
    }
    return zeros == 0;
}

static mercer_status map_rows(mercer_context *context, pool *scratch, const feature_job *job) {
    const matrix *points = job->chosen->points;
    const int64_t widest = job->transforms.widest;
    double *point = NULL;
    double *basis = NULL;
    double *transformed = NULL;
    ALLOCATE_RAW(context, scratch, point, points->columns);
    ALLOCATE_RAW(context, scratch, basis, widest + 1);
    ALLOCATE_RAW(context, scratch, transformed, 2 * widest);
    const int64_t rows_per_poll = FEATURES_PER_POLL / (widest + points->columns) + 1;
    for (int64_t i = 0; i < job->chosen->count; i++) {
        TRY(i % rows_per_poll ? MERCER_OK : context_poll(context));
        const int64_t row = selected_row(job->chosen, i);
        const double *values = dense_row(points, row, point);
        values = job->has_basis ? basis_evaluate(&job->basis, values, basis) : values;
        values = transform_apply(&job->transforms, values, transformed);
        if (!copy_finite(values, job->dimension, job->features + i * job->stride)) {
            return FAIL(context, MERCER_ERROR_NUMERIC,
                        "the features of %s overflow in row %lld; scale the data or the map, or "
                        "lower its degree",
                        job->term->form->name, (long long)(points->rows_before + row) + 1);
        }
    }
    return MERCER_OK;
}

static mercer_status write_features(mercer_context *context, feature_job job) {
    if (job.dimension == 0) {
        return MERCER_OK;
    }
    RECYCLED_SCRATCH(context, scratch);
    job.transforms = transform_prepare(job.term->map, job.dimension);
    if (job.has_basis) {
        TRY(basis_prepare(context, scratch, job.term, job.chosen->points->columns,
                          job.transforms.needed[0], &job.basis));
    }
    return map_rows(context, scratch, &job);
}

static mercer_status check_inputs(mercer_context *context, const kernel_function *kernel,
                                  const matrix *points) {
    if (points->columns != kernel->inputs) {
        return FAIL(context, MERCER_ERROR_INPUT, "the map takes %lld inputs, but the data has %lld",
                    (long long)kernel->inputs, (long long)points->columns);
    }
    return MERCER_OK;
}

mercer_status kernel_features(mercer_context *context, const kernel_function *kernel,
                              const selection *chosen, double *features) {
    const kernel_term *term = last_term(kernel);
    TRY(basis_admit(context, term, kernel->inputs));
    TRY(check_inputs(context, kernel, chosen->points));
    const int64_t dimension = kernel_dimension(kernel);
    return write_features(context, (feature_job){.term = term,
                                                 .chosen = chosen,
                                                 .has_basis = true,
                                                 .dimension = dimension,
                                                 .features = features,
                                                 .stride = dimension});
}

mercer_status kernel_transform(mercer_context *context, const kernel_function *kernel, int64_t rows,
                               const double *base_features, double *features) {
    const kernel_term *term = last_term(kernel);
    TRY(basis_admit(context, term, kernel->inputs));
    const matrix base = {
        .rows = rows, .columns = basis_dimension(term, kernel->inputs), .values = base_features};
    const selection chosen = select_all(&base);
    const int64_t dimension = kernel_dimension(kernel);
    return write_features(context, (feature_job){.term = term,
                                                 .chosen = &chosen,
                                                 .dimension = dimension,
                                                 .features = features,
                                                 .stride = dimension});
}

mercer_status kernel_lift(mercer_context *context, pool *owner, const kernel_function *kernel,
                          const matrix *points, matrix *lifted) {
    if (!kernel_uses(kernel, KERNEL_MAP)) {
        *lifted = *points;
        return MERCER_OK;
    }
    TRY(check_inputs(context, kernel, points));
    const int64_t width = kernel->lifted;
    TRY(memory_admit(context, (double)points->rows * (double)width * sizeof(double),
                     "the matrix of explicit features",
                     "use fewer features or rows, or a kernel without a map"));
    double *values = NULL;
    ALLOCATE_RAW(context, owner, values, checked_product(points->rows, width));
    const selection chosen = select_all(points);
    int64_t kept_inputs = width;
    for (int i = 0; i < kernel->term_count; i++) {
        const kernel_term *term = &kernel->terms[i];
        if (term->kind == KERNEL_MAP) {
            kept_inputs -= term->columns;
            TRY(write_features(context, (feature_job){.term = term,
                                                      .chosen = &chosen,
                                                      .has_basis = true,
                                                      .dimension = term->columns,
                                                      .features = values + term->first_column,
                                                      .stride = width}));
        }
    }
    for (int64_t row = 0; kept_inputs > 0 && row < points->rows; row++) {
        matrix_expand_row(points, row, values + row * width);
    }
    *lifted = (matrix){.rows = points->rows,
                       .columns = width,
                       .values = values,
                       .outside = kept_inputs > 0 ? points->outside : NULL};
    return MERCER_OK;
}

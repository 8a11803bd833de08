#include "solver/direct/spectrum.h"

#include <float.h>
#include <math.h>
#include <string.h>

double spectrum_feature_bytes(int64_t rows, int64_t features) {
    const double order = (double)MIN(rows, features);
    return 8 * ((double)rows * (double)features + order * (2.0 * rows + features + 5 * order));
}

/* The reflection I - v v' takes S 1 onto the last axis, so dropping that axis removes the intercept
 * exactly, where a projection would leave a noisy eigenvalue near the cutoff. */
static void find_reflection(const double *roots, int64_t n, double *v) {
    const double length = sqrt(dot_product(roots, roots, n));
    const double scale = 1 / sqrt(length * (length + roots[n - 1]));
    for (int64_t i = 0; i < n; i++) {
        v[i] = (roots[i] + (i == n - 1 ? length : 0)) * scale;
    }
}

/* Takes directions, which lack the last axis, back through the reflection. */
static void reflect_back(dense vectors, const double *v) {
    for (int64_t k = 0; k < vectors.rows; k++) {
        double *row = vectors.values + k * vectors.stride;
        row[vectors.columns - 1] = 0;
        const double along = dot_product(row, v, vectors.columns);
        for (int64_t i = 0; i < vectors.columns; i++) {
            row[i] -= along * v[i];
        }
    }
}

/* a = (I - v v') a (I - v v') on a lower triangle, as a - v u' - u v'. `u` starts as zeros. */
static void reflect_triangle(dense a, const double *v, double *u) {
    for (int64_t i = 0; i < a.rows; i++) {
        const double *row = a.values + i * a.stride;
        u[i] += dot_product(row, v, i + 1);
        for (int64_t j = 0; j < i; j++) {
            u[j] += row[j] * v[i];
        }
    }
    const double half = dot_product(u, v, a.rows) / 2;
    for (int64_t i = 0; i < a.rows; i++) {
        u[i] -= half * v[i];
        for (int64_t j = 0; j <= i; j++) {
            a.values[i * a.stride + j] -= v[i] * u[j] + u[i] * v[j];
        }
    }
}

static mercer_status of_kernel(mercer_context *context, pool *owner, const ridge_problem *problem,
                               const double *v, double *values, spectrum *result) {
    const int64_t n = problem->points.count;
    TRY(memory_admit(context, 24.0 * n * n, "an eigendecomposition of the kernel matrix",
                     "use {lambda} above 0 or fewer rows"));
    dense a;
    TRY(gram_triangle(context, owner, problem->gram, &problem->points, &a));
    result->out_of_time = !a.values;
    if (result->out_of_time) {
        return MERCER_OK;
    }
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j <= i; j++) {
            a.values[i * n + j] *= result->roots[i] * result->roots[j];
        }
    }
    if (v) {
        double *u = NULL;
        ALLOCATE(context, owner, u, n);
        reflect_triangle(a, v, u);
        result->largest = fabs(a.values[n * n - 1]);
    }
    const int64_t count = result->dimension;
    TRY_UNSTOPPABLE(
        context, "one stage of the eigendecomposition",
        linalg_eigen(context, dense_part(a, 0, 0, count, count), values, &result->out_of_time));
    if (result->out_of_time) {
        return MERCER_OK;
    }
    result->vectors = dense_part(a, 0, 0, count, n);
    /* The sum bounds the unrestricted matrix, whose size sets the rounding error. */
    result->largest += count ? fmax(fabs(values[0]), fabs(values[count - 1])) : 0;
    result->cutoff = (double)n * DBL_EPSILON * result->largest;
    return MERCER_OK;
}

static mercer_status weighted_design(mercer_context *context, pool *scratch,
                                     const ridge_problem *problem, const double *v,
                                     const double *roots, dense *z) {
    const int64_t n = problem->points.count;
    const int64_t p = kernel_dimension(gram_kernel(problem->gram));
    double *values = NULL;
    ALLOCATE_RAW(context, scratch, values, checked_product(n + 1, p));
    TRY(kernel_features(context, gram_kernel(problem->gram), &problem->inputs, values));
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < p; j++) {
            values[i * p + j] *= roots[i];
        }
    }
    *z = dense_of(values, n, p);
    if (!v) {
        return MERCER_OK;
    }
    const dense along = dense_of(values + n * p, 1, p);
    TRY(linalg_multiply(context, 1, dense_of(v, 1, n), *z, 0, along));
    return linalg_multiply(context, -1, dense_of(v, n, 1), along, 1, *z);
}

static mercer_status of_features(mercer_context *context, pool *owner, const ridge_problem *problem,
                                 const double *v, double *values, spectrum *result) {
    SCRATCH(scratch);
    const int64_t n = problem->points.count;
    const int64_t p = kernel_dimension(gram_kernel(problem->gram));
    const int64_t count = MIN(result->dimension, p);
    TRY(memory_admit(context, spectrum_feature_bytes(n, p), "a decomposition of the design matrix",
                     "use fewer features or rows"));
    dense z;
    TRY_UNSTOPPABLE(context, "computing the features",
                    weighted_design(context, scratch, problem, v, result->roots, &z));
    const double *last = z.values + (n - 1) * p;
    result->largest = v ? dot_product(last, last, p) : 0;

    dense left = dense_of(NULL, result->dimension, count);
    result->vectors = dense_of(NULL, count, n);
    result->right = dense_of(NULL, count, p);
    ALLOCATE_RAW(context, scratch, left.values, n * count);
    ALLOCATE_RAW(context, owner, result->vectors.values, count * n);
    ALLOCATE_RAW(context, owner, result->right.values, count * p);
    TRY_UNSTOPPABLE(context, "the singular value decomposition",
                    linalg_svd(context, dense_part(z, 0, 0, left.rows, p), left, values,
                               result->right, &result->out_of_time));
    if (result->out_of_time) {
        return MERCER_OK;
    }
    for (int64_t k = 0; k < count; k++) {
        values[k] *= values[k];
        for (int64_t i = 0; i < left.rows; i++) {
            result->vectors.values[k * n + i] = left.values[i * count + k];
        }
    }
    result->largest += count ? values[0] : 0;
    result->cutoff = pow((double)MAX(n, p) * DBL_EPSILON, 2) * result->largest;
    return MERCER_OK;
}

mercer_status spectrum_find(mercer_context *context, pool *owner, const ridge_problem *problem,
                            spectrum *result) {
    const int64_t n = problem->points.count;
    double *roots = NULL;
    double *values = NULL;
    double *v = NULL;
    ALLOCATE_RAW(context, owner, roots, n);
    ALLOCATE_RAW(context, owner, values, n);
    for (int64_t i = 0; i < n; i++) {
        roots[i] = sqrt(problem->weights[i]);
    }
    if (problem->intercept) {
        ALLOCATE_RAW(context, owner, v, n);
        find_reflection(roots, n, v);
    }
    *result = (spectrum){.roots = roots, .values = values, .dimension = n - problem->intercept};
    TRY(problem->on_features ? of_features(context, owner, problem, v, values, result)
                             : of_kernel(context, owner, problem, v, values, result));
    if (v && !result->out_of_time) {
        reflect_back(result->vectors, v);
    }
    return MERCER_OK;
}

double spectrum_gain(const spectrum *found, int64_t direction, double penalty) {
    const double value = found->values[direction] + penalty;
    return fabs(value) > found->cutoff ? 1 / value : 0;
}

int64_t spectrum_rank(const spectrum *found, double *condition) {
    int64_t rank = 0;
    double largest = 0;
    double smallest = INFINITY;
    for (int64_t k = 0; k < found->vectors.rows; k++) {
        if (spectrum_gain(found, k, 0) != 0) {
            rank++;
            largest = fmax(largest, fabs(found->values[k]));
            smallest = fmin(smallest, fabs(found->values[k]));
        }
    }
    const double ratio = rank ? largest / smallest : 1;
    *condition = found->right.values ? sqrt(ratio) : ratio;
    return rank;
}

/* The public calls, and the choice of how to find the eigenpairs. */
#include "solver/direct/spectrum.h"

#include "base/sized.h"
#include "study/spectrum/study.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Under `top`, a design matrix with more columns than this is slower to decompose than to search.
 */
enum { MOST_DECOMPOSED_FEATURES = 256 };

struct mercer_spectrum {
    pool memory;
    mercer_spectrum_summary summary;
};

void mercer_spectrum_options_init(mercer_spectrum_options *options, size_t size) {
    memset(options, 0, size);
    options->size = size;
}

void mercer_spectrum_describe(const mercer_spectrum *result, mercer_spectrum_summary *summary) {
    copy_sized(summary, &result->summary);
}

void mercer_spectrum_destroy(mercer_spectrum *result) {
    if (result) {
        pool_release(&result->memory);
    }
}

static mercer_status check_options(mercer_context *context,
                                   const mercer_spectrum_options *options) {
    if (options->top < 0 || options->components < 0) {
        return FAIL(context, MERCER_ERROR_OPTION, "{top} and {components} cannot be negative");
    }
    if (options->top > 0 && options->components > options->top) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "%lld components need as many eigenvalues; raise {top} from %lld",
                    (long long)options->components, (long long)options->top);
    }
    return MERCER_OK;
}

/* The rows that take part, and their shares of the weight. */
static mercer_status choose_rows(spectrum_study *job) {
    const mercer_data *data = job->data;
    const bool labelled = data->targets || data->labels;
    int64_t *rows = NULL;
    double *shares = NULL;
    double *roots = NULL;
    ALLOCATE_RAW(job->context, job->scratch, rows, data->rows);
    ALLOCATE_RAW(job->context, job->scratch, shares, data->rows);
    ALLOCATE_RAW(job->context, job->scratch, roots, data->rows);
    int64_t count = 0;
    int64_t unlabelled = 0;
    for (int64_t row = 0; row < data->rows; row++) {
        const bool lacks = labelled && !data_has_target(data, row);
        rows[count] = row;
        shares[count] = data_weight(data, row);
        count += shares[count] > 0 && !lacks;
        unlabelled += lacks;
    }
    const double total = sum_of(shares, count);
    if (data->rows > 0 && !(total > 0 && isfinite(total))) {
        return FAIL(job->context, MERCER_ERROR_INPUT,
                    count ? "the weights are too large to add up; scale them down"
                          : "no row has both a positive weight and any target that was named");
    }
    if (unlabelled > 0) {
        context_note(job->context, "left out %lld row%s without a target", (long long)unlabelled,
                     unlabelled == 1 ? "" : "s");
    }
    for (int64_t i = 0; i < count; i++) {
        shares[i] /= total;
        roots[i] = sqrt(shares[i]);
    }
    job->matrix = (covariance){.points = {&job->known.lifted, rows, count, 0},
                               shares,
                               roots,
                               .centred = job->options.center};
    return MERCER_OK;
}

static mercer_status refuse_overflow(const spectrum_study *job) {
    return FAIL(job->context, MERCER_ERROR_NUMERIC,
                "%s overflows on this data; give the inputs smaller units", job->known.kernel.spec);
}

static mercer_status find_diagonal(spectrum_study *job) {
    covariance *of = &job->matrix;
    const int64_t n = of->points.count;
    double *diagonal = NULL;
    ALLOCATE_RAW(job->context, job->scratch, diagonal, n);
    TRY(gram_diagonal(job->context, of->gram, &of->points, diagonal));
    job->diagonal = diagonal;
    for (int64_t i = 0; i < n; i++) {
        of->size += of->shares[i] * fabs(diagonal[i]);
    }
    if (of->centred) {
        ALLOCATE_RAW(job->context, job->scratch, of->means, n);
    }
    return isfinite(of->size * of->size) ? MERCER_OK : refuse_overflow(job);
}

/* A kernel matrix's eigenvalues come rising, and a design matrix's falling. */
static mercer_status decompose(spectrum_study *job, bool on_features, double *noise) {
    const covariance *of = &job->matrix;
    const int64_t n = of->points.count;
    const ridge_problem problem = {.gram = of->gram,
                                   .points = of->points,
                                   .inputs = {&job->known.points, of->points.rows, n, 0},
                                   .weights = of->shares,
                                   .intercept = of->centred,
                                   .on_features = on_features};
    spectrum all;
    TRY(context_stage(job->context, "eigenvalues"));
    TRY(spectrum_find(job->context, job->scratch, &problem, &all));
    const int64_t count = all.vectors.rows;
    double *values = (double *)all.values;
    for (int64_t low = 0, high = count - 1; !on_features && low < high; low++, high--) {
        const double value = values[low];
        values[low] = values[high];
        values[high] = value;
        for (int64_t i = 0; i < n; i++) {
            const double entry = dense_get(all.vectors, low, i);
            dense_set(all.vectors, low, i, dense_get(all.vectors, high, i));
            dense_set(all.vectors, high, i, entry);
        }
    }
    job->found = (eigenpairs){values, all.vectors, .converged = true};
    job->whole = true;
    *noise = on_features ? all.cutoff : *noise;
    return MERCER_OK;
}

static mercer_status find_pairs(spectrum_study *job) {
    static const double ROUNDINGS = 32;
    const int64_t n = job->matrix.points.count;
    const int64_t p = kernel_dimension(&job->known.kernel);
    const bool few = job->options.top > 0 && leading_pays(n, job->options.top);
    const bool on_features =
        p > 0 && p <= (few ? MOST_DECOMPOSED_FEATURES : n) &&
        (!few || spectrum_feature_bytes(n, p) < (double)job->context->options.memory);
    TRY(few || on_features
            ? MERCER_OK
            : memory_admit(job->context, 24.0 * (double)n * (double)n, "finding every eigenvalue",
                           "ask for the largest few with {top}, use fewer rows"));
    TRY(find_diagonal(job));
    double noise = ROUNDINGS * DBL_EPSILON * job->matrix.size;
    TRY(few && !on_features
            ? leading_find(job->context, job->scratch, &job->matrix, job->options.top, &job->found)
            : decompose(job, on_features, &noise));
    double *values = job->found.values;
    const int64_t count = job->found.vectors.rows;
    if (!isfinite(dot_product(values, values, count))) {
        return refuse_overflow(job);
    }
    const double largest = count ? fmax(fabs(values[0]), fabs(values[count - 1])) : 0;
    noise = on_features ? noise : fmax(noise, ROUNDINGS * DBL_EPSILON * largest);
    for (int64_t k = 0; k < count; k++) {
        values[k] = fabs(values[k]) > noise ? values[k] : 0;
    }
    if (!job->found.converged) {
        context_warn(job->context, MERCER_WARNING_CONVERGENCE,
                     "the search for eigenvalues did not converge, as they lie too close together; "
                     "widen the kernel, ask for more with {top}, or leave it out to find them all");
    }
    return MERCER_OK;
}

/* The encoder and the kernel go in `model`, which is made the projection if that is `wanted`. */
static mercer_status run_study(spectrum_study *job, mercer_model *model, bool wanted) {
    mercer_context *context = job->context;
    TRY(data_check(context, job->data));
    TRY(choose_rows(job));
    const selection *points = &job->matrix.points;
    TRY(space_learn(context, &model->memory, job->scratch,
                    job->options.kernel ? job->options.kernel : "rbf", MERCER_SCALE_NONE, job->data,
                    points->rows, points->count, &job->known));
    job->matrix.gram = job->known.gram;
    TRY(find_pairs(job));
    job->summary = (mercer_spectrum_summary){
        .size = sizeof job->summary,
        .rows = points->count,
        .count = job->options.top ? MIN(job->options.top, points->count) : points->count,
        .converged = job->found.converged};
    REQUIRE_MEMORY(job->summary.kernel = pool_text(context, job->keep, job->known.kernel.spec));
    TRY(spectrum_measure(job));
    TRY(spectrum_orient(job));
    return wanted ? spectrum_project(job, model) : MERCER_OK;
}

mercer_status mercer_spectrum_create(mercer_context *context, const mercer_data *data,
                                     const mercer_spectrum_options *options,
                                     mercer_spectrum **result, mercer_model **projection) {
    context_begin(context);
    *result = NULL;
    mercer_model *unwanted = NULL;
    mercer_model **model = projection ? projection : &unwanted;
    *model = NULL;
    SCRATCH(keep);
    SCRATCH(scratch);
    spectrum_study job = {context, keep, scratch, data, .options = {.size = sizeof job.options}};
    TRY(read_sized(context, "mercer_spectrum_options", &job.options, options));
    TRY(check_options(context, &job.options));
    mercer_spectrum *made = NULL;
    ALLOCATE(context, keep, made, 1);
    TRY(model_allocate(context, model));
    TRY(model_keep_if_made(run_study(&job, *model, projection), model));
    mercer_model_destroy(unwanted);
    made->summary = job.summary;
    pool_adopt(&made->memory, keep);
    *result = made;
    return MERCER_OK;
}

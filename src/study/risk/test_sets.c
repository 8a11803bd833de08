/* Turns each way of giving the test inputs into weighted points. */
#include "base/number.h"
#include "base/random.h"
#include "linalg/linalg.h"
#include "study/risk/rules.h"
#include "study/risk/setting.h"

#include <math.h>

/* Past three inputs, a grid of this many nodes is too coarse to beat sampling. */
enum { MOST_QUADRATURE_INPUTS = 3, MOST_NODES = 40000, MOST_BREAKS = 256 };

/* Against the diagonal. It lets through a covariance that was written with six digits. */
static const double COVARIANCE_SLACK = 1e-5;

typedef struct builder {
    mercer_context *context;
    pool *owner;
    risk_setting *setting;
    int64_t inputs;
    uint64_t seed;
} builder;

/* An input is centre + radius * its standard form, which is uniform(-1, 1) or normal(0, 1). */
typedef struct placement {
    double centre, radius;
} placement;

static placement placement_of(const mercer_risk_options *options) {
    const double *given = options->distribution_parameters;
    const double half = (given[1] - given[0]) / 2;
    return options->distribution == MERCER_DISTRIBUTION_NORMAL ? (placement){given[0], given[1]}
                                                               : (placement){given[0] + half, half};
}

/* Gives dense rows the layout of the sample's points, which may be sparse. */
static mercer_status place(const builder *job, const double *values, int64_t rows, matrix *points) {
    *points = (matrix){.rows = rows, .columns = job->inputs, .values = values};
    const encoder layout = {.columns = job->inputs, .features = job->inputs, .sparse = true};
    const mercer_data data = {.rows = rows,
                              .columns = job->inputs,
                              .values = values,
                              .row_stride = job->inputs,
                              .column_stride = 1};
    return job->setting->first.columns.sparse
               ? encoder_apply(job->context, job->owner, &layout, &data, points)
               : MERCER_OK;
}

static mercer_status add_set(const builder *job, test_set set) {
    const selection all = select_all(&set.points);
    if (!set.truth) {
        TRY(risk_truth_at(job->context, job->owner, job->setting, &all, &set.truth));
    }
    for (int64_t i = 0; set.truth && i < set.points.rows; i++) {
        if (!isfinite(set.truth[i])) {
            return risk_not_finite(job->context, job->setting, "the truth", true, i);
        }
    }
    job->setting->sets[job->setting->set_count++] = set;
    return MERCER_OK;
}

/* With splits every figure is a mean over the same rows: those that have a target to score. */
static mercer_status weigh_rows(const builder *job, double *weights) {
    const mercer_data *test = job->setting->options.test;
    const bool scored = job->setting->options.splits;
    if (scored && (test->target_count > 1 || !test->targets)) {
        return FAIL(job->context, MERCER_ERROR_INPUT, "the test data needs one target, of numbers");
    }
    double total = 0;
    long long unlabelled = 0;
    for (int64_t row = 0; row < test->rows; row++) {
        const bool lacks = scored && !data_has_target(test, row);
        unlabelled += lacks;
        total += weights[row] = lacks ? 0 : data_weight(test, row);
    }
    if (!(total > 0)) {
        return FAIL(job->context, MERCER_ERROR_INPUT, "the test data has no rows %s",
                    unlabelled ? "with a target" : "of any weight");
    }
    if (unlabelled > 0) {
        context_note(job->context, "left out %lld test row%s with no target", unlabelled,
                     unlabelled == 1 ? "" : "s");
    }
    for (int64_t row = 0; row < test->rows; row++) {
        weights[row] /= total;
    }
    return MERCER_OK;
}

static mercer_status add_rows(const builder *job) {
    const mercer_data *test = job->setting->options.test;
    test_set set = {RISK_EXACT, .truth = job->setting->options.test_truth_values};
    TRY(space_place(job->context, job->owner, &job->setting->first, test, &set.points));
    double *weights = NULL;
    ALLOCATE_RAW(job->context, job->owner, weights, test->rows);
    TRY(weigh_rows(job, weights));
    set.weights = weights;
    return add_set(job, set);
}

/* Divides the covariance by the roots of its diagonal on both sides, so that features of very
 * different sizes all keep their digits. */
static mercer_status equilibrate(const builder *job, dense scaled, double *roots) {
    const double *given = job->setting->options.covariance;
    const int64_t p = scaled.rows;
    for (int64_t i = 0; i < p; i++) {
        roots[i] = given[i * p + i] != 0 ? sqrt(fabs(given[i * p + i])) : 1;
        for (int64_t j = 0; j <= i; j++) {
            const double lower = given[i * p + j] / roots[i] / roots[j];
            const double upper = given[j * p + i] / roots[i] / roots[j];
            if (!(fabs(lower - upper) <= COVARIANCE_SLACK)) {
                return FAIL(job->context, MERCER_ERROR_INPUT,
                            "the covariance must be finite and symmetric, but row %lld, column "
                            "%lld is %s and its mirror image is %s",
                            (long long)i + 1, (long long)j + 1,
                            number_format(given[i * p + j]).text,
                            number_format(given[j * p + i]).text);
            }
            scaled.values[i * p + j] = (lower + upper) / 2;
        }
    }
    return MERCER_OK;
}

/* The covariance is a weighted sum of v v' over its eigenvectors. Every figure is a quadratic form
 * in the features, so those vectors serve as test points, exactly. */
static mercer_status add_covariance(const builder *job) {
    const mercer_risk_options *options = &job->setting->options;
    const int64_t p = options->beta_count;
    TRY(memory_admit(job->context, 24.0 * p * p, "a decomposition of the covariance",
                     "use fewer features"));
    double *vectors = NULL;
    double *weights = NULL;
    double *roots = NULL;
    double *truth = NULL;
    ALLOCATE_RAW(job->context, job->owner, vectors, p * p);
    ALLOCATE_RAW(job->context, job->owner, weights, p);
    ALLOCATE_RAW(job->context, job->owner, roots, p);
    ALLOCATE_RAW(job->context, job->owner, truth, p);
    TRY(equilibrate(job, dense_of(vectors, p, p), roots));
    TRY(linalg_eigen(job->context, dense_of(vectors, p, p), weights, NULL));
    if (weights[0] < -COVARIANCE_SLACK * fabs(weights[p - 1])) {
        return FAIL(job->context, MERCER_ERROR_INPUT,
                    "the covariance is not positive semidefinite: it gives some combination of the "
                    "features a negative mean square");
    }
    for (int64_t k = 0; k < p; k++) {
        for (int64_t j = 0; j < p; j++) {
            vectors[k * p + j] *= roots[j];
        }
        weights[k] = fmax(weights[k], 0);
        truth[k] = dot_product(vectors + k * p, options->beta, p);
    }
    return add_set(job, (test_set){RISK_EXACT, {p, p, .values = vectors}, true, weights, truth});
}

/* The product of one rule along every input. */
static mercer_status add_grid(const builder *job, const quadrature_rule *rule) {
    const int64_t count = llround(pow((double)rule->count, (double)job->inputs));
    const placement at = placement_of(&job->setting->options);
    double *values = NULL;
    double *weights = NULL;
    ALLOCATE_RAW(job->context, job->owner, values, count * job->inputs);
    ALLOCATE_RAW(job->context, job->owner, weights, count);
    for (int64_t i = 0; i < count; i++) {
        weights[i] = 1;
        for (int64_t j = 0, rest = i; j < job->inputs; j++, rest /= rule->count) {
            values[i * job->inputs + j] = at.centre + at.radius * rule->nodes[rest % rule->count];
            weights[i] *= rule->weights[rest % rule->count];
        }
    }
    test_set set = {RISK_QUADRATURE, .weights = weights};
    TRY(place(job, values, count, &set.points));
    return add_set(job, set);
}

/* Kernels have their kinks and their narrow peaks at the sample's points, so panels end there. */
static mercer_status find_composite(const builder *job, int level, quadrature_rule *rule) {
    const risk_setting *setting = job->setting;
    const int64_t count = MIN(setting->count, MOST_BREAKS);
    const placement at = placement_of(&setting->options);
    double breaks[MOST_BREAKS];
    for (int64_t i = 0; i < count; i++) {
        matrix_expand_row(&setting->first.points, setting->rows[i * setting->count / count],
                          &breaks[i]);
        breaks[i] = (breaks[i] - at.centre) / at.radius;
    }
    return rule_composite(job->context, job->owner, setting->options.distribution, level, breaks,
                          count, rule);
}

static mercer_status add_rules(const builder *job) {
    /* Odd and even by turns: any two even rules agree on a jump near the centre. */
    static const int orders[] = {8, 11, 16, 23, 32, 45, 64, 91, 128, 181};
    for (int level = 0; level < COUNT_OF(orders); level++) {
        quadrature_rule rule;
        TRY(job->inputs == 1
                ? find_composite(job, level, &rule)
                : rule_gauss(job->context, job->owner, job->setting->options.distribution,
                             orders[level], &rule));
        if (pow((double)rule.count, (double)job->inputs) > MOST_NODES) {
            break;
        }
        TRY(add_grid(job, &rule));
    }
    risk_setting *setting = job->setting;
    const test_set *finest = &setting->sets[setting->set_count - 1];
    for (int64_t i = 0; finest->truth && i < finest->points.rows; i++) {
        setting->truth2 += finest->weights[i] * finest->truth[i] * finest->truth[i];
    }
    return MERCER_OK;
}

mercer_status risk_draw(mercer_context *context, pool *owner, const mercer_risk_options *options,
                        uint64_t seed, int64_t rows, int64_t inputs, double **values) {
    ALLOCATE_RAW(context, owner, *values, checked_product(rows, inputs));
    const placement at = placement_of(options);
    random_stream stream = {seed};
    for (int64_t i = 0; i < rows * inputs; i++) {
        TRY(i % 4096 ? MERCER_OK : context_poll(context));
        const double standard = options->distribution == MERCER_DISTRIBUTION_NORMAL
                                    ? random_normal(&stream)
                                    : 2 * random_uniform(&stream) - 1;
        (*values)[i] = at.centre + at.radius * standard;
    }
    return MERCER_OK;
}

static mercer_status add_sample(const builder *job) {
    const mercer_risk_options *options = &job->setting->options;
    TRY(memory_admit(job->context, 8.0 * options->samples * (job->inputs + 2.0),
                     "the sample of test inputs", "use fewer {samples}"));
    double *values = NULL;
    double *weights = NULL;
    TRY(risk_draw(job->context, job->owner, options, job->seed, options->samples, job->inputs,
                  &values));
    ALLOCATE_RAW(job->context, job->owner, weights, options->samples);
    for (int64_t i = 0; i < options->samples; i++) {
        weights[i] = 1 / (double)options->samples;
    }
    test_set set = {RISK_SAMPLED, .weights = weights};
    TRY(place(job, values, options->samples, &set.points));
    return add_set(job, set);
}

/* A mean over repeats gains nothing from quadrature: their spread covers the sampling error. */
static mercer_status add_distribution(const builder *job) {
    const bool integrated =
        job->inputs <= MOST_QUADRATURE_INPUTS && !job->setting->options.rows_count;
    TRY(integrated ? add_rules(job) : MERCER_OK);
    return add_sample(job);
}

/* Rows of the sample, nudged off the span of the rest, on which all interpolants agree. The nudge
 * is upward, which suits a kernel of counts, and small, so that narrow kernels still reach it. */
mercer_status risk_make_probes(mercer_context *context, pool *owner, risk_setting *setting) {
    const builder *job =
        &(builder){context, owner, setting, .inputs = setting->first.points.columns};
    const selection sample = {&setting->first.points, setting->rows, setting->count, 0};
    double *values = NULL;
    double *means = NULL;
    ALLOCATE_RAW(job->context, job->owner, values, PROBES * job->inputs);
    ALLOCATE_RAW(job->context, job->owner, means, 2 * job->inputs);
    double *variances = means + job->inputs;
    TRY(matrix_moments(job->context, &sample, NULL, means, variances));
    random_stream stream = {1};
    for (int64_t i = 0; i < PROBES; i++) {
        double *probe = values + i * job->inputs;
        matrix_expand_row(sample.points, sample.rows[i * sample.count / PROBES], probe);
        for (int64_t j = 0; j < job->inputs; j++) {
            probe[j] += (variances[j] > 0 ? sqrt(variances[j]) : 1) * random_uniform(&stream) / 4;
        }
    }
    return place(job, values, PROBES, &setting->probes.points);
}

mercer_status risk_make_tests(mercer_context *context, pool *owner, uint64_t seed,
                              risk_setting *setting) {
    const mercer_risk_options *options = &setting->options;
    const builder job = {context, owner, setting, setting->first.points.columns, seed};
    TRY(options->test         ? add_rows(&job)
        : options->covariance ? add_covariance(&job)
                              : add_distribution(&job));
    if (options->points) {
        TRY(space_place(context, owner, &setting->first, options->points, &setting->shown.points));
        const selection all = select_all(&setting->shown.points);
        TRY(risk_truth_at(context, owner, setting, &all, &setting->shown.truth));
    }
    return MERCER_OK;
}

/* Every figure is a quadratic form in a point's features and truth. With those as the weighted rows
 * of A = Q R, the rows of R give the same sums, and without squaring the condition number. */
mercer_status risk_reduce_tests(mercer_context *context, pool *owner, const risk_setting *setting,
                                const char *base, const test_set **reduced) {
    SCRATCH(scratch);
    const test_set *whole = setting->sets;
    const selection all = select_all(&whole->points);
    kernel_function map;
    TRY(risk_resolve(context, scratch, setting, base, &map));
    const int64_t p = kernel_dimension(&map);
    dense features;
    dense joined;
    TRY(dense_allocate(context, scratch, all.count, p, false, &features));
    TRY(dense_allocate(context, scratch, all.count, p + 1, false, &joined));
    TRY(kernel_features(context, &map, &all, features.values));
    dense_copy(features, dense_part(joined, 0, 0, all.count, p));
    for (int64_t i = 0; i < all.count; i++) {
        dense_set(joined, i, p, whole->truth ? whole->truth[i] : 0);
        dense_scale_rows(dense_part(joined, i, 0, 1, p + 1), &(double){sqrt(whole->weights[i])});
    }
    TRY(linalg_triangulate(context, joined));

    const int64_t count = MIN(all.count, p + 1);
    double *weights = NULL;
    double *truth = NULL;
    TRY(dense_allocate(context, owner, count, p, false, &features));
    ALLOCATE_RAW(context, owner, weights, count);
    ALLOCATE_RAW(context, owner, truth, count);
    dense_copy(dense_part(joined, 0, 0, count, p), features);
    for (int64_t i = 0; i < count; i++) {
        weights[i] = 1;
        truth[i] = dense_get(joined, i, p);
    }
    const test_set set = {
        whole->method, {count, p, .values = features.values}, true, weights, truth};
    REQUIRE_MEMORY(*reduced = pool_copy(context, owner, &set, 1, sizeof set));
    return MERCER_OK;
}

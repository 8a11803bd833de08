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
    double centre, radius; /* a test input is centre + radius * its standard form */
} builder;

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
        if (!isfinite(set.truth[i]) && set.method == RISK_EXACT) {
            return FAIL(job->context, MERCER_ERROR_INPUT,
                        "the truth is not finite at test row %lld", (long long)i + 1);
        }
        if (!isfinite(set.truth[i])) {
            return FAIL(job->context, MERCER_ERROR_INPUT,
                        "the truth is not finite everywhere under the test distribution");
        }
    }
    job->setting->sets[job->setting->set_count++] = set;
    return MERCER_OK;
}

static mercer_status add_rows(const builder *job) {
    const mercer_data *test = job->setting->options.test;
    test_set set = {RISK_EXACT, .truth = job->setting->options.test_truth_values};
    TRY(space_place(job->context, job->owner, &job->setting->first, test, &set.points));
    double *weights = NULL;
    ALLOCATE_RAW(job->context, job->owner, weights, test->rows);
    double total = 0;
    for (int64_t row = 0; row < test->rows; row++) {
        total += data_weight(test, row);
    }
    if (!(total > 0)) {
        return FAIL(job->context, MERCER_ERROR_INPUT, "the test data has no rows of any weight");
    }
    for (int64_t row = 0; row < test->rows; row++) {
        weights[row] = data_weight(test, row) / total;
    }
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
    double *values = NULL;
    double *weights = NULL;
    ALLOCATE_RAW(job->context, job->owner, values, count * job->inputs);
    ALLOCATE_RAW(job->context, job->owner, weights, count);
    for (int64_t i = 0; i < count; i++) {
        weights[i] = 1;
        for (int64_t j = 0, rest = i; j < job->inputs; j++, rest /= rule->count) {
            values[i * job->inputs + j] =
                job->centre + job->radius * rule->nodes[rest % rule->count];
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
    double breaks[MOST_BREAKS];
    for (int64_t i = 0; i < count; i++) {
        matrix_expand_row(&setting->first.points, setting->rows[i * setting->count / count],
                          &breaks[i]);
        breaks[i] = (breaks[i] - job->centre) / job->radius;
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

static mercer_status add_sample(const builder *job) {
    const mercer_risk_options *options = &job->setting->options;
    TRY(memory_admit(job->context, 8.0 * options->samples * (job->inputs + 2.0),
                     "the sample of test inputs", "use fewer {samples}"));
    double *values = NULL;
    double *weights = NULL;
    ALLOCATE_RAW(job->context, job->owner, values, options->samples * job->inputs);
    ALLOCATE_RAW(job->context, job->owner, weights, options->samples);
    /* Not the seed's own stream, from which a random map with the same seed drew its weights. */
    random_stream stream = {random_bits(&(random_stream){job->context->options.seed})};
    for (int64_t i = 0; i < options->samples; i++) {
        TRY(i % 1024 ? MERCER_OK : context_poll(job->context));
        weights[i] = 1 / (double)options->samples;
        for (int64_t j = 0; j < job->inputs; j++) {
            const double standard = options->distribution == MERCER_DISTRIBUTION_NORMAL
                                        ? random_normal(&stream)
                                        : 2 * random_uniform(&stream) - 1;
            values[i * job->inputs + j] = job->centre + job->radius * standard;
        }
    }
    test_set set = {RISK_SAMPLED, .weights = weights};
    TRY(place(job, values, options->samples, &set.points));
    return add_set(job, set);
}

static mercer_status add_distribution(builder *job) {
    const double *given = job->setting->options.distribution_parameters;
    const bool normal = job->setting->options.distribution == MERCER_DISTRIBUTION_NORMAL;
    job->radius = normal ? given[1] : (given[1] - given[0]) / 2;
    job->centre = normal ? given[0] : given[0] + job->radius;
    TRY(job->inputs <= MOST_QUADRATURE_INPUTS ? add_rules(job) : MERCER_OK);
    return add_sample(job);
}

/* Rows of the sample, nudged off the span of the rest, on which all interpolants agree. The nudge
 * is upward, which suits a kernel of counts, and small, so that narrow kernels still reach it. */
static mercer_status make_probes(const builder *job) {
    risk_setting *setting = job->setting;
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
    return place(job, values, PROBES, &setting->probes);
}

mercer_status risk_make_tests(mercer_context *context, pool *owner, risk_setting *setting) {
    const mercer_risk_options *options = &setting->options;
    builder job = {context, owner, setting, .inputs = setting->first.points.columns};
    TRY(options->test         ? add_rows(&job)
        : options->covariance ? add_covariance(&job)
                              : add_distribution(&job));
    if (options->points) {
        TRY(space_place(context, owner, &setting->first, options->points, &setting->shown.points));
        const selection all = select_all(&setting->shown.points);
        TRY(risk_truth_at(context, owner, setting, &all, &setting->shown.truth));
    }
    return make_probes(&job);
}

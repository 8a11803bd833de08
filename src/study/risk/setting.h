/* What every candidate of a risk study faces: the same rows, truth and test points. */
#ifndef MERCER_STUDY_RISK_SETTING_H
#define MERCER_STUDY_RISK_SETTING_H

#include "model/space.h"
#include "study/risk/callback.h"

typedef enum risk_method { RISK_EXACT, RISK_QUADRATURE, RISK_SAMPLED } risk_method;

/* A weighted sum over these points stands for the mean over test inputs. */
typedef struct test_set {
    risk_method method;
    matrix points;
    bool of_features;      /* the points are features of the shared map, not inputs */
    const double *weights; /* NULL for points that are only evaluated, and enter no mean */
    const double *truth;   /* NULL if there is none */
} test_set;

enum { MOST_TEST_SETS = 16, PROBES = 16 };

typedef struct risk_setting {
    mercer_risk_options options; /* with defaults filled in */
    const mercer_data *data;     /* the caller's, or one repeat's draws */
    const int64_t *rows; /* those of the data that can be fitted; with splits, in random order */
    int64_t count;
    double *weights;
    const risk_kernel *lead; /* the first kernel */
    space first; /* of that kernel, but not lifted; its encoder and points serve every kernel */
    kernel_function base; /* with beta: the shared map, unless the first kernel is a callback */
    /* A row of `count` for each of the targets below. Those that do not exist are zeros. */
    double *targets;
    bool has_truth, has_labels;

    /* One exact set; or ever finer quadrature rules, if there are any, and then a sample. */
    test_set sets[MOST_TEST_SETS];
    int set_count;
    double truth2;   /* the truth's mean square under the finest rule */
    test_set probes; /* points in general position, at which different predictors differ */
    test_set shown;  /* the caller's `points` */
} risk_setting;

/* Random labels tell predictors apart, whatever the truth and the labels at hand. */
enum { TARGET_TRUTH, TARGET_LABELS, TARGET_RANDOM, TARGETS };

/* A run of the setting's rows, to which kernels are fitted. */
typedef struct risk_sample {
    int64_t first, count;
} risk_sample;

/* Fills in all but the sets and the points to show. `setting` already holds the options. */
mercer_status risk_setting_make(mercer_context *context, pool *owner, const mercer_data *data,
                                const risk_kernel *lead, risk_setting *setting);

/* Encodes the setting's data for a spec, and fills in its missing widths, but lifts nothing. */
mercer_status risk_learn(mercer_context *context, pool *owner, const risk_setting *setting,
                         const char *spec, space *known);

/* The kernel of a spec that has no missing width, for the setting's points. */
mercer_status risk_resolve(mercer_context *context, pool *owner, const risk_setting *setting,
                           const char *spec, kernel_function *kernel);

/* With beta: the shared map's features, a row for each point. */
mercer_status risk_base_features(mercer_context *context, pool *owner, const risk_setting *setting,
                                 const selection *points, matrix *features);

/* The truth at some points, or NULL unless it is a callback or beta. */
mercer_status risk_truth_at(mercer_context *context, pool *owner, const risk_setting *setting,
                            const selection *points, const double **truth);

/* The error for `what` at a row of the data or of the test, counted from 0, or at a drawn one. */
mercer_status risk_not_finite(mercer_context *context, const risk_setting *setting,
                              const char *what, bool in_test, int64_t row);

/* Draws rows of `inputs` independent values from the test distribution. */
mercer_status risk_draw(mercer_context *context, pool *owner, const mercer_risk_options *options,
                        uint64_t seed, int64_t rows, int64_t inputs, double **values);

mercer_status risk_make_probes(mercer_context *context, pool *owner, risk_setting *setting);

/* Makes the sets and the points to show. Any sample of test inputs comes from `seed`. */
mercer_status risk_make_tests(mercer_context *context, pool *owner, uint64_t seed,
                              risk_setting *setting);

/* The first set, for maps with this base, as one point more than the base has features. */
mercer_status risk_reduce_tests(mercer_context *context, pool *owner, const risk_setting *setting,
                                const char *base, const test_set **reduced);

#endif

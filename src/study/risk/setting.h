/* What every candidate of a risk study faces: one sample, one truth and the same test points. */
#ifndef MERCER_STUDY_RISK_SETTING_H
#define MERCER_STUDY_RISK_SETTING_H

#include "model/space.h"

typedef enum risk_method { RISK_EXACT, RISK_QUADRATURE, RISK_SAMPLED } risk_method;

/* A weighted sum over these points stands for the mean over test inputs. */
typedef struct test_set {
    risk_method method;
    matrix points;
    bool of_features; /* the points are features of the shared map, not inputs */
    const double *weights;
    const double *truth; /* NULL if there is none */
} test_set;

enum { MOST_TEST_SETS = 16, PROBES = 16 };

/* It points into itself, so it must not move. */
typedef struct risk_setting {
    mercer_risk_options options; /* with defaults filled in */
    const mercer_data *data;
    const int64_t *rows; /* those of the data that are fitted */
    int64_t count;
    double *weights, total_weight;
    space first; /* of the first kernel; its encoder and points are those of every kernel */
    kernel_function base; /* with beta: the shared map */
    /* A row of `count` for each of the targets below. Those that do not exist are zeros. */
    double *targets;
    bool has_truth, has_labels;

    /* One exact set; or ever finer quadrature rules, if there are any, and then a sample. */
    test_set sets[MOST_TEST_SETS];
    int set_count;
    double truth2;  /* the truth's mean square under the finest rule */
    matrix probes;  /* points in general position, at which different predictors differ */
    test_set shown; /* the caller's `points`, without weights */
} risk_setting;

/* Random labels tell predictors apart, whatever the truth and the labels at hand. */
enum { TARGET_TRUTH, TARGET_LABELS, TARGET_RANDOM, TARGETS };

/* Checks the options, which `setting` already holds, and fills in the rest. */
mercer_status risk_setting_make(mercer_context *context, pool *owner, const mercer_data *data,
                                const char *first_spec, risk_setting *setting);

/* Refuses a kernel that cannot face the setting. */
mercer_status risk_setting_admit(mercer_context *context, pool *scratch,
                                 const risk_setting *setting, const space *known);

/* The truth at some points, or NULL unless it is a callback or beta. */
mercer_status risk_truth_at(mercer_context *context, pool *owner, const risk_setting *setting,
                            const selection *points, const double **truth);

/* Makes the sets, the probes and the points to show. */
mercer_status risk_make_tests(mercer_context *context, pool *owner, risk_setting *setting);

/* One kernel at one lambda. */
typedef struct risk_entry {
    mercer_risk_candidate figures;
    risk_method method;
    double rounding;          /* about the relative error that conditioning causes */
    double signature[PROBES]; /* the fit to random labels, at the probes */
    double *fit;              /* room for the points to show, or NULL */
} risk_entry;

/* Fills in the figures of an entry for each lambda, which has its lambda and is otherwise new. */
mercer_status risk_measure(mercer_context *context, const risk_setting *setting, const char *spec,
                           risk_entry *entries);

#endif

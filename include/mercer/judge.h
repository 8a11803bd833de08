/* Part of mercer.h, which is the header to include. */
#ifndef MERCER_JUDGE_H
#define MERCER_JUDGE_H

/* ---- Judging a model on labelled rows ------------------------------------------------------- */

typedef struct mercer_report mercer_report;

/* Predicts the data, and takes every score that suits the model, under the data's weights.
 * `positive` is NULL, or names the positive one of two classes in place of the model's choice. */
MERCER_API mercer_status mercer_judge(mercer_context *context, const mercer_model *model,
                                      const mercer_data *data, const char *positive,
                                      mercer_report **report);
MERCER_API void mercer_report_destroy(mercer_report *report);

/* Pointers last as long as the report. A number that the rows leave undefined is NaN. */
typedef struct mercer_report_summary {
    size_t size;
    int64_t rows; /* with a target and a positive weight */
    int64_t score_count;
    /* Metrics of mercer_evaluate; and with intervals, their "coverage" and mean "width" at 0.9. */
    const char *const *score_names;
    const double *scores;
    const double *baselines; /* each score of the constant prediction that does best by it */
    int64_t class_count;     /* the model's classes, and then any others that the data has */
    const char *const *classes;
    int64_t positive;        /* -1 unless the model has two classes */
    const double *confusion; /* weights: a row for each true class, a column for each predicted */
    const double *class_weights, *precision, *recall, *f1; /* by class; 0 / 0 counts as 0 */
} mercer_report_summary;

MERCER_API void mercer_report_describe(const mercer_report *report, mercer_report_summary *summary);

typedef enum mercer_curve {
    /* For the positive one of two classes, or else for each against the rest. */
    MERCER_CURVE_ROC = 0,              /* the false and the true positive rate */
    MERCER_CURVE_PRECISION_RECALL = 1, /* recall and precision */
    /* In tenths of the rows: the mean probability, or without one the score, and the class's share.
     */
    MERCER_CURVE_CALIBRATION = 2,
    /* For each target. */
    MERCER_CURVE_AGREEMENT = 3, /* the target and the prediction, of up to 4,000 rows */
    MERCER_CURVE_COVERAGE = 4   /* an interval's level, and the share of the rows that it holds */
} mercer_curve;

/* The points of a class's or target's curve, in two columns and thinned for drawing. False if the
 * report has no such curve. */
MERCER_API bool mercer_report_curve(const mercer_report *report, mercer_curve kind, int64_t index,
                                    mercer_matrix *points);

/* ---- Explaining its scores ------------------------------------------------------------------ */

enum { MERCER_MOST_EXPLAINED_COLUMNS = 2000 };

/* Shapley values share a row's score, less the background's mean score, among the input columns. A
 * column that is absent takes the values of each background row in turn, jointly with the others.
 * The score is that of mercer_prediction, but for regression it is the value. */
typedef struct mercer_explain_options {
    size_t size;
    const mercer_data *background; /* NULL: at most 100 rows of the data, by the context's seed */
    /* Which target to explain, or which of more than two classes. -1, the default: the first
     * target, or each row's predicted class. */
    int64_t output;
    int64_t first_row, row_count; /* the rows to explain; a count of 0 takes all the rest */
} mercer_explain_options;

/* Sets the defaults. `size` is `sizeof *options`. */
MERCER_API void mercer_explain_options_init(mercer_explain_options *options, size_t size);

/* The caller's arrays, filled row after row. Any but `values` may be NULL. */
typedef struct mercer_explanation {
    size_t size;
    double *values;     /* one for each of the model's columns */
    double *errors;     /* likewise: their standard errors, which are 0 if they are exact */
    double *bases;      /* one a row. With the row's values it adds up to the score */
    double *importance; /* one for each column in all: the mean of its absolute values */
    int64_t *outputs;   /* one a row: the target or class whose score it explains; 0 if just one */
    bool exact;         /* is set by the call: false if the values were sampled */
} mercer_explanation;

/* With d columns, b background rows and s support vectors, an exact row costs O(b s d^2), and a
 * sampled one about 2.25 max(b, 100) d predictions. A row's values depend on neither the other rows
 * nor the threads. It refuses a precomputed kernel, and more columns than the limit above. */
MERCER_API mercer_status mercer_explain(mercer_context *context, const mercer_model *model,
                                        const mercer_data *data,
                                        const mercer_explain_options *options,
                                        mercer_explanation *explanation);

#endif

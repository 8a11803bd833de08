/* Part of mercer.h, which is the header to include.
 *
 * ---- Risk: the bias and variance of squared-loss fits ------------------------------------------
 *
 * Labels are Y = f*(X) + noise. With no scaling and no intercept, the fit is f(x) = h(x)'Y, where
 * h(x) = pinv(K + n lambda I) k(x). Over test inputs x,
 *
 *     bias2 = E[(h(x)'f*(X) - f*(x))^2],    variance = noise^2 E[|h(x)|^2].
 *
 * Their sum, the risk, is the mean of E[(f(x) - f*(x))^2] over the noise in the labels. A row of
 * weight 3 counts as three copies, each with its own noise. X is the data; or with `rows`, samples
 * drawn at random, over which the figures are averaged; or with `splits`, parts of the data. */
#ifndef MERCER_RISK_H
#define MERCER_RISK_H

typedef struct mercer_risk_result mercer_risk_result;

/* Each input is independent, with this distribution. */
typedef enum mercer_distribution {
    MERCER_DISTRIBUTION_NONE = 0,
    MERCER_DISTRIBUTION_UNIFORM = 1, /* parameters: the two ends */
    MERCER_DISTRIBUTION_NORMAL = 2   /* parameters: the mean and the standard deviation */
} mercer_distribution;

/* A feature map or a kernel of the caller's own: exactly one of `map` and `kernel` is set. Like the
 * truth, they take rows of numeric inputs, run on the calling thread, and return false to cancel.
 * They write row after row, and a row's result must not depend on the other rows. */
typedef struct mercer_risk_callback {
    size_t size;
    int64_t feature_count; /* that `map` writes for each row */
    bool (*map)(void *user, int64_t rows, const double *inputs, double *features);
    /* Writes, for each row of `inputs`, the kernel between it and each row of `others`. */
    bool (*kernel)(void *user, int64_t rows, const double *inputs, int64_t other_rows,
                   const double *others, double *values);
    void *user;
} mercer_risk_callback;

typedef struct mercer_risk_options {
    size_t size;
    /* Specs, which may hold lists such as {1..100}. Each kernel is tried at each lambda. */
    int64_t kernel_count;
    const char *const *kernels;
    int64_t lambda_count; /* 0: just lambda = 0, the minimum-norm interpolant */
    const double *lambdas;
    /* The standard deviation of the labels. It has no default. Fits to labels or a truth can be
     * compared on `test` rows without it, and then have no variance or risk. */
    double noise;

    /* The truth f* is at most one of the next three. With none, only the variance is found. */

    /* Writes f* at `rows` rows of numeric inputs, which come row after row in the data's column
     * order. It is called on the calling thread. Returning false cancels the call. */
    bool (*truth)(void *user, int64_t rows, const double *inputs, double *values);
    void *truth_user;
    /* f* at each row of the data, and at each row of `test`. */
    const double *truth_values, *test_truth_values;
    /* f* = beta . features, for the map that all kernels then share before their transforms. */
    int64_t beta_count;
    const double *beta;

    /* The test inputs are exactly one of the next three. */

    const mercer_data *test; /* its rows, under its weights */
    /* Integrated by quadrature for up to three inputs, where that converges; otherwise sampled. */
    mercer_distribution distribution;
    double distribution_parameters[2];
    /* E[features features'] of the map that `beta` is for: beta_count rows and columns. */
    const double *covariance;

    int64_t samples;           /* drawn with the context's seed where needed; 0: 10,000 */
    const mercer_data *points; /* optional: rows at which to evaluate each fit, say for a picture */

    /* NULL, or an entry for each kernel. Where that is not NULL, the spec is only its name. */
    const mercer_risk_callback *const *callbacks;
    bool predictions; /* whether to keep each fit's values on the rows of `test` */

    /* Sample sizes, at each of which every kernel is tried. There is then no data: each repeat
     * draws a sample from `distribution`, and `samples` test inputs of its own (0: 2,000). */
    int64_t rows_count;
    const int64_t *rows;
    int64_t features; /* the inputs of a drawn row; 0: 1 */
    int64_t repeats;  /* 0: 20 */

    /* 0, or how many equal random parts of the data to fit, with no truth and no noise. The
     * variance is then that across the fits. The data and `test` both need a target. */
    int64_t splits;
} mercer_risk_options;

/* Sets the defaults. `size` is `sizeof *options`. */
MERCER_API void mercer_risk_options_init(mercer_risk_options *options, size_t size);

/* `data` is NULL with `rows`. It needs no target, and if it has one, that is the labels at hand.
 *
 * For each sample, a kernel costs one O(n^3) decomposition in O(n^2) memory, then O(n^2) for each
 * test point, however many lambdas there are. A map of p features costs O(n p min(n, p)), then
 * O(p min(n, p)). */
MERCER_API mercer_status mercer_risk(mercer_context *context, const mercer_data *data,
                                     const mercer_risk_options *options,
                                     mercer_risk_result **result);

/* Pointers last as long as the result. A number that does not apply is NaN. */
typedef struct mercer_risk_candidate {
    size_t size;
    const char *kernel; /* the spec, with every parameter resolved */
    const char *method; /* "exact", "quadrature", "sampled" or "splits" */
    double lambda;
    double bias2, variance, risk;
    double realized; /* E[(f(x) - f*(x))^2] for the labels at hand */
    double norm;     /* of that f, in the kernel's own space */
    /* Of the risk, or with no truth of the variance: the standard error of sampling or over the
     * repeats, or the change between the last two quadrature rules. */
    double error;
    int64_t rank; /* of the design matrix, or else of K; the least over the samples */
    /* The first candidate that is the same predictor, for any labels and at any x; or -1. */
    int64_t same_as;
    bool truncated; /* whether directions were cut, so that the figures are of the truncated fit */
    /* For each row of `points`, or NULL: the fit to the labels, or with none to the truth; and the
     * truth, if it is a callback or beta. */
    const double *fit, *truth;
    int64_t rows;     /* in each sample that was fitted */
    int64_t features; /* of a finite map, or 0 */
    /* With `splits`: the fits' mean squared error on `test`, and that less `variance`. */
    double mse, bias2_plus_noise;
    /* If asked for: like `fit`, for each row of `test`. With `splits`, the mean of the fits. */
    const double *predictions;
    /* With `beta` and data, or NULL: (I - P) beta, which is beta less the weights of the fit to the
     * truth at lambda = 0. It has beta's length and coordinates. */
    const double *unseen_beta;
} mercer_risk_candidate;

/* Describes a candidate. They are in the order given, kernels outermost and lambdas innermost.
 * False past the last. */
MERCER_API bool mercer_risk_result_candidate(const mercer_risk_result *result, int64_t index,
                                             mercer_risk_candidate *candidate);
MERCER_API void mercer_risk_result_destroy(mercer_risk_result *result);

#endif

/* A kernel: its spec parsed into a postfix program, then resolved against data. */
#ifndef MERCER_KERNEL_KERNEL_H
#define MERCER_KERNEL_KERNEL_H

#include "data/matrix.h"

/* The stated limits. */
enum {
    KERNEL_MOST_BYTES = 4000000, /* in a spec */
    KERNEL_MOST_NESTING = 16,
    KERNEL_MOST_TERMS = 64,      /* kernels and factors */
    KERNEL_MOST_TRANSFORMS = 16, /* on one map */
    KERNEL_MOST_DEGREE = 10000,
    KERNEL_MOST_CANDIDATES = 10000,
    KERNEL_MOST_FEATURES = 1000000
};

typedef enum kernel_kind {
    KERNEL_FACTOR,   /* `value`: a number in a product */
    KERNEL_CONSTANT, /* `value` squared */
    KERNEL_LINEAR,
    KERNEL_POLY,
    KERNEL_RBF,
    KERNEL_EXPONENTIAL,
    KERNEL_MATERN,
    KERNEL_LAPLACIAN,
    KERNEL_SIGMOID,
    KERNEL_TANIMOTO,
    KERNEL_CHI2,
    KERNEL_PRECOMPUTED, /* always the only term */
    KERNEL_MAP,         /* an explicit map, or a finite kernel under a transform */
    KERNEL_SUM,         /* of the two values before it */
    KERNEL_PRODUCT
} kernel_kind;

typedef struct kernel_term {
    kernel_kind kind;
    int degree;
    double value, gamma, coef0, length, nu; /* a missing width is NaN until resolved */
    /* The columns of the lifted points (see kernel_lift) that this term reads. A map is the dot
     * product of its columns. */
    int64_t first_column, columns;
    const struct matern_table *table; /* for a Matern kernel whose nu is not 1/2, 3/2 or 5/2 */
    struct feature_map *map;          /* for KERNEL_MAP */
    const struct kernel_form *form; /* its name and parameters; NULL for a factor or an operator */
    double bias, order, period, decay, features, seed; /* the other parameters of maps */
} kernel_term;

typedef struct kernel_function {
    kernel_term *terms;
    int term_count;
    int depth;        /* the most values on the stack while the program runs */
    const char *spec; /* once resolved: every parameter written out, so it parses to this kernel */
    int64_t inputs;   /* columns of the points, once resolved */
    int64_t lifted;   /* columns of the lifted points */
    /* Every number that the random maps and rotations drew, for the model file. */
    const double *drawn;
    int64_t drawn_count;
} kernel_function;

/* How widely the points vary, from which missing widths follow. */
typedef struct kernel_spread {
    int64_t columns;
    const double *means, *variances;
} kernel_spread;

/* Everything a kernel points to lives in `owner`. A wrong spec is MERCER_ERROR_OPTION. */
mercer_status kernel_parse(mercer_context *context, pool *owner, const char *spec,
                           kernel_function *result);

/* Fills in missing widths, sizes the maps and draws their random numbers. */
mercer_status kernel_resolve(mercer_context *context, pool *owner, const kernel_spread *spread,
                             kernel_function *parsed);

/* Resolves a saved kernel, with its saved numbers in place of new draws. It fails if a width is
 * missing or the count is wrong, since the file may be crafted. */
mercer_status kernel_restore(mercer_context *context, pool *owner, int64_t inputs,
                             const double *drawn, int64_t drawn_count, kernel_function *parsed);

/* Whether a width is missing. If none is, kernel_resolve reads no means or variances. */
bool kernel_needs_spread(const kernel_function *kernel);

bool kernel_uses(const kernel_function *kernel, kernel_kind kind);

bool kernel_is_precomputed(const kernel_function *kernel);
bool kernel_has_map(const kernel_function *kernel);
/* Whether it is the dot product of the points; and that of the lifted points. */
bool kernel_is_linear(const kernel_function *kernel);
bool kernel_is_dot_product(const kernel_function *kernel);
/* Whether it may be taken for positive semi-definite. */
bool kernel_is_definite(const kernel_function *kernel);
/* Whether it depends on differences of points alone. */
bool kernel_is_shift_invariant(const kernel_function *kernel);
/* Whether a table's columns are standardised by default. */
bool kernel_suits_scaling(const kernel_function *kernel);

/* The distance over which the widest term falls by about a factor of e, where a distance sums so
 * many columns. */
double kernel_length_scale(const kernel_function *kernel, double summands);

/* Refuses points outside the kernel's domain. */
mercer_status kernel_check_domain(mercer_context *context, const kernel_function *kernel,
                                  const matrix *points);

/* The points as the Gram operator reads them. Without a KERNEL_MAP term these are the points
 * themselves, not copied. Otherwise they are dense: the inputs, if any term reads them, then each
 * map's features. A row's result does not depend on the other rows. */
mercer_status kernel_lift(mercer_context *context, pool *owner, const kernel_function *kernel,
                          const matrix *points, matrix *lifted);

/* The dimension of a resolved kernel's feature map: an explicit map, or constant, linear or poly
 * (with gamma and coef0 >= 0). It is 0 for any other kernel, sums and products among them, and
 * INT64_MAX where the count overflows. Allocates nothing. */
int64_t kernel_dimension(const kernel_function *kernel);

/* Writes the design matrix of a kernel that has a dimension, row after row. It refuses a dimension
 * past the limit on explicit features. A row's result does not depend on the other rows. */
mercer_status kernel_features(mercer_context *context, const kernel_function *kernel,
                              const selection *chosen, double *features);

/* A resolved kernel that has a dimension, without its transforms. Two kernels share a base map if
 * their bases have equal specs. `base` points into `function` as well as `owner`. */
mercer_status kernel_base(mercer_context *context, pool *owner, const kernel_function *kernel,
                          kernel_function *base);

/* Applies the transforms of a kernel that has a dimension, which are linear, to `rows` rows of its
 * base's features. Writes kernel_dimension(function) values a row; the arrays must not overlap. */
mercer_status kernel_transform(mercer_context *context, const kernel_function *kernel, int64_t rows,
                               const double *base_features, double *features);

/* Names each feature, such as "x1^2*x2", from the names of the inputs. */
mercer_status kernel_feature_names(mercer_context *context, pool *owner,
                                   const kernel_function *kernel, const char *const *input_names,
                                   const char ***names);

/* Expands the candidate lists in a spec, `{0.1, 1}` and `{1..100}`, the first list outermost. */
mercer_status kernel_expand(mercer_context *context, pool *owner, const char *spec,
                            const char ***specs, int64_t *count);

/* The value of a Matern term that has a table, at a squared distance >= 0 (infinity included). */
double matern_value(const struct matern_table *table, double squared_distance);

#endif

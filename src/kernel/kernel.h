/* A kernel: its spec parsed into a postfix program, then resolved against data. */
#ifndef MERCER_KERNEL_KERNEL_H
#define MERCER_KERNEL_KERNEL_H

#include "data/encoder.h"

/* The stated limits. */
enum {
    KERNEL_MOST_BYTES = 4000000, /* in a spec */
    KERNEL_MOST_NESTING = 16,
    KERNEL_MOST_TERMS = 64,      /* kernels and factors */
    KERNEL_MOST_TRANSFORMS = 16, /* on one map */
    KERNEL_MOST_DEGREE = 10000,
    KERNEL_MOST_UNKNOWNS = 100000, /* in one scale or matrix that is learned */
    KERNEL_MOST_CANDIDATES = 10000,
    KERNEL_MOST_FEATURES = 1000000
};

enum { MOST_PARAMETERS = 3 };

/* What a kind declares of itself, and so what other layers may count on. Leaving one out is always
 * safe. A sum or product has those that all its terms have. */
enum {
    TRAIT_DEFINITE = 1 << 0,        /* positive semi-definite */
    TRAIT_SHIFT_INVARIANT = 1 << 1, /* depends on differences of points alone */
    TRAIT_SIGNED = 1 << 2,          /* takes negative inputs */
    TRAIT_SUITS_SCALING = 1 << 3,   /* a table's columns are standardised by default */
    TRAIT_SINGLE = 1 << 4,          /* float32 serves, wherever its rounding estimate allows */
    TRAIT_SMOOTH = 1 << 5,          /* in its measure at 0: no root magnifies an error there */
    TRAIT_FEATURES = 1 << 6,        /* has a finite feature map */
    TRAIT_FORMAT_1 = 1 << 7,        /* readers of the first model format can parse it */

    TRAITS_OF_DISTANCE =
        TRAIT_DEFINITE | TRAIT_SHIFT_INVARIANT | TRAIT_SIGNED | TRAIT_SUITS_SCALING | TRAIT_SINGLE,
    TRAITS_OF_MAP = TRAIT_DEFINITE | TRAIT_SIGNED | TRAIT_SINGLE | TRAIT_SMOOTH | TRAIT_FEATURES
};

/* What a term needs of two points. The distances are the sums in tile_measure. */
typedef enum kernel_measure {
    MEASURES_NOTHING,
    MEASURES_GIVEN, /* the data's own value; always the only term */
    MEASURES_DOT,
    MEASURES_SQUARES,
    MEASURES_MAGNITUDES,
    MEASURES_CHI2
} kernel_measure;

/* An operator takes the two values before it. They are in the order of how tightly they bind. */
typedef enum term_role { TERM_SUM, TERM_PRODUCT, TERM_OPERAND } term_role;

typedef struct kernel_term {
    term_role role;
    const struct kernel_kind *kind;  /* what the spec names; NULL for a factor or an operator */
    const struct kernel_kind *curve; /* what evaluates an operand: linear for a map */
    double values[MOST_PARAMETERS];  /* a missing width is NaN until resolved */
    double alternative;              /* given in place of the first value (NaN likewise), or 0 */
    unsigned learns;                 /* a bit for each of `values` that the spec left to `learn` */
    unsigned traits;
    int span;                 /* the terms in the expression that ends here */
    struct column_view *view; /* NULL without on, scale or matrix */
    int64_t inputs;           /* the features that it sees */
    int block;                /* of the lifted points, which it reads */
    int64_t columns;          /* in that block */
    const void *table;        /* the kind's own */
    const double *drawn;      /* its random weights */
    struct feature_map *map;  /* for an explicit map, or any kernel under a transform */
} kernel_term;

typedef struct kernel_function {
    kernel_term *terms;
    int term_count;
    int depth; /* the most values on the stack while the program runs */
    unsigned traits;
    unsigned measures; /* a bit for each kernel_measure that a term needs */
    bool has_map;
    bool learns;      /* whether the spec holds `learn`: see unknowns.h */
    const char *spec; /* once resolved: every parameter written out, so it parses to this kernel */
    int64_t inputs;   /* columns of the points, once resolved */
    int64_t lifted;   /* columns of the lifted points (kernel_lift) */
    /* Those fall into blocks, each with norms of its own. Block b starts at column starts[b], and
     * the last ends at starts[block_count]. */
    int block_count;
    const int64_t *starts;
    bool keeps_inputs; /* whether the first block is the points themselves */
    bool keeps_sparse; /* whether sparse points are still so once lifted */
    /* Every number that the random maps and rotations drew, for the model file. */
    const double *drawn;
    int64_t drawn_count;
} kernel_function;

/* The only term of a kernel, or else the operator that yields its value. */
static inline const kernel_term *last_term(const kernel_function *kernel) {
    return &kernel->terms[kernel->term_count - 1];
}

/* How widely the points vary, from which missing widths follow. Without means, none varies. */
typedef struct kernel_spread {
    int64_t columns;
    const double *means, *variances;
} kernel_spread;

/* Everything a kernel points to lives in `owner`. A wrong spec is MERCER_ERROR_OPTION. */
mercer_status kernel_parse(mercer_context *context, pool *owner, const char *spec,
                           kernel_function *result);

/* Whether a spec asks for the recipe of fit/auto.c, and so is not for kernel_parse. */
bool kernel_is_auto(const char *spec);

/* Finds the columns that each term's on, scale and matrix speak of. It comes before any use of a
 * parsed kernel on points. Given the `data` that it learned from, it may add to the columns that
 * the encoder keeps. */
mercer_status kernel_bind(mercer_context *context, pool *owner, const mercer_data *data,
                          encoder *learned, kernel_function *parsed);

/* kernel_resolve, with each missing width from what its term sees of the chosen rows of `data`. */
mercer_status kernel_learn(mercer_context *context, pool *owner, const mercer_data *data,
                           const selection *chosen, kernel_function *parsed);

/* Fills in missing widths, sizes the maps and draws their random numbers. */
mercer_status kernel_resolve(mercer_context *context, pool *owner, const kernel_spread *spread,
                             kernel_function *parsed);

/* Redoes what follows from the numbers of a resolved kernel, but for its spec. */
mercer_status kernel_refresh(mercer_context *context, pool *owner, kernel_function *kernel);

/* Resolves a saved kernel, with its saved numbers in place of new draws. It fails if a width is
 * missing or the count is wrong, since the file may be crafted. */
mercer_status kernel_restore(mercer_context *context, pool *owner, int64_t inputs,
                             const double *drawn, int64_t drawn_count, kernel_function *parsed);

/* Whether a width is missing. If none is, kernel_resolve reads no means or variances. */
bool kernel_needs_spread(const kernel_function *kernel);

static inline bool kernel_measures(const kernel_function *kernel, kernel_measure measure) {
    return kernel->measures >> measure & 1;
}

static inline bool kernel_is_precomputed(const kernel_function *kernel) {
    return kernel_measures(kernel, MEASURES_GIVEN);
}

static inline bool kernel_has_map(const kernel_function *kernel) {
    return kernel->has_map;
}

/* Whether it is the dot product of the lifted points; and that of the points themselves. */
bool kernel_is_dot_product(const kernel_function *kernel);
static inline bool kernel_is_linear(const kernel_function *kernel) {
    return kernel_is_dot_product(kernel) && !kernel->has_map && !kernel->terms->view;
}

/* Whether these points, once lifted, are its features and are sparse. */
static inline bool kernel_has_sparse_features(const kernel_function *kernel, const matrix *points) {
    return points->offsets && kernel->keeps_sparse && kernel_is_dot_product(kernel);
}

static inline bool kernel_is_definite(const kernel_function *kernel) {
    return kernel->traits & TRAIT_DEFINITE;
}

static inline bool kernel_suits_scaling(const kernel_function *kernel) {
    return kernel->traits & TRAIT_SUITS_SCALING;
}

static inline bool kernel_is_shift_invariant(const kernel_function *kernel) {
    return kernel->traits & TRAIT_SHIFT_INVARIANT;
}

/* The earliest model format whose readers can parse the printed spec. */
static inline int kernel_format_version(const kernel_function *kernel) {
    return kernel->traits & TRAIT_FORMAT_1 ? 1 : 2;
}

/* The distance over which the widest term of a block falls by about a factor of e, where a distance
 * sums so many columns. */
double kernel_length_scale(const kernel_function *kernel, int block, double summands);

/* Refuses points outside the kernel's domain. */
mercer_status kernel_check_domain(mercer_context *context, const kernel_function *kernel,
                                  const matrix *points);

/* The points as the Gram operator reads them: the inputs, if any term reads them as they are, and
 * then a block for each other term. If there is no other, they are the points themselves, not
 * copied. A row's result does not depend on the other rows. */
mercer_status kernel_lift(mercer_context *context, pool *owner, const kernel_function *kernel,
                          const matrix *points, matrix *lifted);

/* The dimension of a resolved kernel's feature map: 0 without TRAIT_FEATURES, as for sums and
 * products, and INT64_MAX where the count overflows. Allocates nothing. */
int64_t kernel_dimension(const kernel_function *kernel);

/* Writes the design matrix of a kernel that has a dimension, row after row. It refuses a dimension
 * past the limit on explicit features. A row's result does not depend on the other rows. */
mercer_status kernel_features(mercer_context *context, const kernel_function *kernel,
                              const selection *chosen, double *features);

/* A resolved kernel that has a dimension, without its transforms. Two kernels share a base map if
 * their bases have equal specs. `base` points into `kernel` as well as `owner`, and serves only for
 * its spec, its dimension and its features. */
mercer_status kernel_base(mercer_context *context, pool *owner, const kernel_function *kernel,
                          kernel_function *base);

/* Applies the transforms of a kernel that has a dimension, which are linear, to `rows` rows of its
 * base's features. Writes kernel_dimension(kernel) values a row; the arrays must not overlap. */
mercer_status kernel_transform(mercer_context *context, const kernel_function *kernel, int64_t rows,
                               const double *base_features, double *features);

/* The transpose of that: the weights on the base's features that give the same function as these
 * weights on the kernel's. They live in `owner`, unless they are `weights` themselves. */
mercer_status kernel_base_weights(mercer_context *context, pool *owner,
                                  const kernel_function *kernel, const double *weights,
                                  const double **result);

/* Under `linear` with on, scale or matrix: the weights on the points' features that give the same
 * function as these weights on the term's. */
void kernel_input_weights(const kernel_function *kernel, const double *weights, double *result);

/* See mercer_model_relevance. */
bool kernel_relevance(const kernel_function *kernel, int64_t columns, double *scales);

/* Names each feature, such as "x1^2*x2", from the names of the inputs. */
mercer_status kernel_feature_names(mercer_context *context, pool *owner,
                                   const kernel_function *kernel, const char *const *input_names,
                                   const char ***names);

/* Expands the candidate lists in a spec, `{0.1, 1}` and `{1..100}`, the first list outermost. */
mercer_status kernel_expand(mercer_context *context, pool *owner, const char *spec,
                            const char ***specs, int64_t *count);

#endif

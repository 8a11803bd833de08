/* A kind of kernel or feature map: one file in kinds/, and one line in kinds/table.h.
 *
 * A kernel is a curve of one measure of two points, and perhaps of their norms. A map gives only
 * its features, and the kernel is their dot product. Some kinds, such as poly, are both. */
#ifndef MERCER_KERNEL_KIND_H
#define MERCER_KERNEL_KIND_H

#include "kernel/kernel.h"
#include "simd/tile.h"

#include <float.h>
#include <math.h>

/* A width is a rate, which multiplies the measure, or a length, whose square divides it. */
typedef enum width_unit { NOT_A_WIDTH, WIDTH_RATE, WIDTH_LENGTH } width_unit;

typedef struct parameter {
    const char *name;
    double fallback; /* NaN: a width then follows the data, and any other is required */
    double least, most;
    bool whole;
    bool tuned; /* whether a best value at the edge of a list earns a warning */
    width_unit width;
} parameter;

#define ANY_NUMBER .least = -DBL_MAX, .most = DBL_MAX
#define POSITIVE .least = DBL_TRUE_MIN, .most = DBL_MAX
#define WHOLE(from, to) .least = (from), .most = (to), .whole = true
#define WIDTH(unit) POSITIVE, .tuned = true, .width = (unit)
#define ANY_DEGREE WHOLE(0, KERNEL_MOST_DEGREE), .tuned = true
#define ANY_SEED WHOLE(0, 0x1p53 - 1) /* so that no two seeds round to the same double */

/* Two points as a curve sees them: their measure, and their squared norms. */
typedef struct kernel_pair {
    double measure, xx, zz;
} kernel_pair;

/* k, and its derivative by the measure. Without TRAIT_SMOOTH, that may not be finite at 0. */
typedef struct kernel_value {
    double value, slope;
} kernel_value;

/* The derivatives of k by |z|^2, and by each parameter other than a width. */
typedef struct kernel_partials {
    double by_norm, by_parameter[MOST_PARAMETERS];
} kernel_partials;

/* A tile of such pairs. */
typedef struct kernel_tile {
    const tile_routines *routines;
    tile values;
    double unit;                          /* each value times this is the measure */
    const void *row_halves, *lane_halves; /* -|x|^2 / 2 */
} kernel_tile;

static inline void apply_curve(const kernel_tile *pairs, tile_shape shape) {
    pairs->routines->shape(&shape, &pairs->values);
}

/* For a curve that has no vector form. Inlining `value` drops the work for its slope. */
static inline __attribute__((always_inline)) void
apply_plain(const kernel_tile *pairs, const kernel_term *term,
            kernel_value (*value)(const kernel_term *, kernel_pair)) {
    const bool single = pairs->routines->single;
    const kernel_tile in = *pairs;
    for (int64_t i = 0, at = 0; i < in.values.height; i++) {
        const double xx = -2 * real_get(single, in.row_halves, i);
        for (int lane = 0; lane < in.values.width; lane++, at++) {
            const kernel_pair pair = {in.unit * real_get(single, in.values.values, at), xx,
                                      -2 * real_get(single, in.lane_halves, lane)};
            real_set(single, in.values.values, at, value(term, pair).value);
        }
    }
}

/* Measures, their values, and room for their slopes. */
typedef struct kernel_strip {
    int count;
    const double *measures, *values;
    double *slopes;
} kernel_strip;

/* For one point against all the others: bounds on |x.z| and |z|^2, and the roundoffs in a sum. */
typedef struct kernel_extent {
    double dot, square, growth;
} kernel_extent;

/* A bound on |k(x, z)|, and its likely error in unit roundoffs. */
typedef struct kernel_rounding {
    double size, error;
} kernel_rounding;

/* What every row shares, for the leading `count` features of a map before its transforms. */
typedef struct basis_plan {
    const kernel_term *term;
    int64_t count;
    const void *table; /* the kind's own */
    double *factors;   /* NULL, or one for each feature, which multiplies it */
} basis_plan;

typedef struct feature_namer {
    mercer_context *context;
    pool *owner;
    const char *const *inputs;
    basis_plan plan;
} feature_namer;

/* Puts a factor other than 1 in front of a name. Either name is NULL for want of memory. */
const char *name_multiple(const feature_namer *job, double factor, const char *name);

struct step_list;

typedef struct kernel_kind {
    const char *name;
    parameter parameters[MOST_PARAMETERS + 1]; /* in positional order, ended by one with no name */
    /* Optional: another name, and another way to give the first parameter. Neither is printed. */
    const char *alias;
    parameter alternative;
    double (*convert)(double alternative);
    unsigned traits;
    unsigned (*forfeits)(const double *values); /* optional: traits that these parameters lose */
    /* Optional: makes the term's `table`, once it has every parameter. */
    mercer_status (*tabulate)(mercer_context *context, pool *owner, kernel_term *term);

    kernel_measure measure;
    bool exponential; /* in its measure, which makes it a product over the columns */
    /* Optional: two numbers that are measured in place of each input. 0 must give zeros, so that
     * sparse points stay sparse. They follow from the input over the first parameter. */
    void (*embed)(const kernel_term *term, double input, double pair[2]);
    void (*embed_slopes)(const kernel_term *term, double input, double pair[2]);
    kernel_value (*value)(const kernel_term *term, kernel_pair pair); /* in plain C */
    /* The same on vectors, in place. Not needed where the value is a constant, or the measure. */
    void (*shape)(const kernel_term *term, const kernel_tile *pairs);
    /* Optional: slopes from the values at hand, where that is quicker than `value`. */
    void (*slopes)(const kernel_term *term, kernel_strip strip);
    /* Needed where the curve reads the norms. Without it, a parameter other than a width is learned
     * by differences. */
    kernel_partials (*partials)(const kernel_term *term, kernel_pair pair);
    /* Optional: the multiplications that a value costs beyond those of an exponential. */
    double (*cost)(const kernel_term *term);
    /* Not needed for a constant, or a curve that falls from 1 over the distance of its width. */
    kernel_rounding (*rounding)(const kernel_term *term, kernel_extent extent);

    /* The rest go with TRAIT_FEATURES. INT64_MAX stands for a dimension that overflows. */
    int64_t (*dimension)(const kernel_term *term);
    bool univariate;
    const char *advice; /* optional: what to do about too many features */
    /* Optional: writes a row of random weights for each input, then a row of offsets. */
    mercer_status (*draw)(mercer_context *context, const kernel_term *term, double *weights);
    mercer_status (*prepare)(mercer_context *context, pool *owner, basis_plan *plan); /* optional */
    /* Returns one point's features, which lie in `point` or in `buffer`, of count + 1 values. */
    const double *(*features)(const basis_plan *plan, const double *point, double *buffer);
    /* Without it, features are numbered after the kind. Returns NULL for want of memory. */
    const char *(*feature_name)(const feature_namer *job, long long feature);

    /* For export, which refuses a kind without them: see step.h. A formula gives `value` from
     * `measure`, `xx`, `zz`, `pi` and the parameters. The steps do what `features` or `embed` does.
     */
    const char *formula;
    /* In its place, where it depends on the parameters. Returns NULL for want of memory. */
    const char *(*write_formula)(mercer_context *context, pool *owner, const kernel_term *term);
    mercer_status (*steps)(struct step_list *list, const basis_plan *plan);
} kernel_kind;

#define KIND(name) extern const kernel_kind name##_kind;
#include "kernel/kinds/table.h"
#undef KIND

extern const kernel_kind factor_kind;           /* a number in a product */
extern const kernel_kind *const KERNEL_KINDS[]; /* ended by NULL */

/* exp(-rate * measure), where the rate is the term's first parameter. */
kernel_value decay_value(const kernel_term *term, kernel_pair pair);
void decay_shape(const kernel_term *term, const kernel_tile *pairs);
void decay_slopes(const kernel_term *term, kernel_strip strip);
#define DECAY_FORMULA "decay(gamma * measure)"

static inline bool term_reads_points(const kernel_term *term) {
    return term->curve && term->curve->measure != MEASURES_NOTHING;
}

/* What the term's width multiplies its measure by. */
double term_rate(const kernel_term *term);

#endif

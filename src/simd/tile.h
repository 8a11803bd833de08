/* The vector routines, as one table for each instruction set and precision.
 *
 * A tile holds kernel values for a few source rows against a panel of query points. The queries lie
 * across the vector lanes, so no lane's result depends on its neighbours. A tile is measured,
 * shaped and consumed while it stays in the first-level cache. Each `void *` points to floats or to
 * doubles, as the table's precision says. */
#ifndef MERCER_SIMD_TILE_H
#define MERCER_SIMD_TILE_H

#include <stdbool.h>
#include <stdint.h>

/* Dense sources are read, and tiles written, this many rows at a time. Both are padded to suit. */
enum { TILE_ROW_STEP = 6 };
/* A tile of four AVX-512 vectors by 48 rows is 12 kB, which leaves the panel room in the cache. */
enum { PANEL_BYTES = 256, TILE_HEIGHT = 8 * TILE_ROW_STEP };

typedef struct tile {
    void *values; /* row after row */
    int height;
    int width; /* a multiple of the table's `lanes` */
} tile;

/* What is summed over the features of a source x and a query z. */
typedef enum tile_measure {
    MEASURE_DOT,        /* x z */
    MEASURE_SQUARES,    /* (x - z)^2; dense only */
    MEASURE_MAGNITUDES, /* |x - z| */
    MEASURE_CHI2        /* (x - z)^2 / (x + z) */
} tile_measure;

typedef enum tile_layout {
    /* Both sides are interleaved (tile_rows): sources by TILE_ROW_STEP, and queries by `lanes`. */
    LAYOUT_DENSE,
    /* The panel has a row as wide as the tile for each slot, and a source visits only its own
     * entries. Under the last two measures, each visit takes away the |z| that `lane_start` is
     * expected to hold. */
    LAYOUT_SPARSE,
    /* Likewise, for dot products of zeros and ones. The panel's cells are bytes, no lane has more
     * than 255 ones, and a full panel's width may be read from each row's start. */
    LAYOUT_BINARY,
    /* The panel holds the finished dot products, lane after lane. */
    LAYOUT_DOTS
} tile_layout;

typedef struct tile_points {
    tile_layout layout;
    const void *panel;
    const void *sources;    /* dense rows, or sparse entries */
    const void *lane_start; /* is added to each sum */
    const void *row_start;  /* likewise, but only to dot products */
    int64_t stride;         /* dense: a point's features; dots: between lanes */
    int64_t features;       /* dense: how many to read */
    const int64_t *offsets;
    const int32_t *indices;
    const int32_t *slots; /* the panel's row for each feature */
} tile_points;

/* A group of dense points, to be stored feature after feature with the points side by side. */
typedef struct tile_rows {
    const void *rows[16]; /* TILE_ROW_STEP of them, or `lanes` */
    int count;
    bool single;          /* their own precision */
    const double *centre; /* is taken from each, unless it is NULL */
} tile_rows;

/* An entry of a sparse point, and a place in some list of its feature's values. */
typedef struct tile_cursor {
    int64_t at;
    double value;
} tile_cursor;

/* The next `count` coefficients belong to this function. */
typedef struct tile_run {
    int32_t function, count;
} tile_run;

/* The coefficients of some functions on one tile's rows. */
typedef struct tile_runs {
    const tile_run *runs;
    int64_t count;
    const uint8_t *rows;
    const void *coefficients;
} tile_runs;

/* What turns a curve's slopes into the derivatives of a weighted sum by its measures. */
typedef struct tile_chain {
    const void *adjoints, *measures; /* tiles */
    void *results;                   /* with rows a whole panel wide */
    void *sums, *moments;
} tile_chain;

/* One feature's entries among the sources of a strip, whose rows are each a whole panel wide. */
typedef struct tile_feature {
    const int32_t *rows;
    const double *values;
    int64_t count;
} tile_feature;

/* TILE_ROW_STEP rows of a matrix of factors, stored column after column. */
typedef struct tile_sliver {
    const void *factors;
    int64_t count;  /* of columns */
    int64_t stride; /* to the next sliver, which is fetched ahead */
    /* Whether a lower triangle follows, in as many columns as it has rows. Each row in turn is then
     * multiplied by its diagonal entry, and added to the later rows with the factors below that. */
    bool solves;
} tile_sliver;

/* A function of t = scale * measure + offset. */
typedef enum tile_curve {
    CURVE_DECAY,  /* exp(-t), for t >= 0 */
    CURVE_MATERN, /* of smoothness order + 1/2, at distance sqrt(t) */
    CURVE_POWER,  /* t^order */
    CURVE_TANH,
    CURVE_LOG1P /* log(1 + t), for t >= 0 */
} tile_curve;

typedef struct tile_shape {
    tile_curve curve;
    int order;
    double scale, offset;
} tile_shape;

/* The covariance of a ReLU network's output, or its tangent kernel. */
typedef struct tile_network {
    int depth; /* hidden layers, from 1 */
    bool tangent;
    double bias;
    double unit;                          /* each value times this is a squared distance */
    const void *row_halves, *lane_halves; /* -|x|^2 / 2 */
} tile_network;

/* One group of variables in SMO. Raising variable i gains gradient[i] + rise[i] a unit, and
 * lowering it costs gradient[i] + fall[i]; an infinite rise or fall forbids the move. */
typedef struct smo_span {
    void *gradient;
    const void *rise, *fall, *diagonal;
    int first, end; /* multiples of `lanes` */
} smo_span;

typedef struct smo_choice {
    int index;
    double value;
} smo_choice;

/* Some rows of a dense matrix, which has a precision of its own. */
typedef struct tile_list {
    const void *values;
    bool single;
    int64_t stride, length;
    const int64_t *rows;
    int64_t count;
} tile_list;

/* Each result is scale * (pull + length * move, brought `kink` nearer to zero), held within its
 * bounds. The arrays are padded to whole vectors. */
typedef struct tile_clip {
    const void *pulls, *moves, *scales, *lower, *upper;
    double kink;
    int64_t count;
} tile_clip;

/* A game in each lane of a whole panel. A coalition is worth the lane's stake times a factor for
 * each player, which is in one panel row if the player is present, and in another if not. */
enum { GAME_TABLES = 3 };
typedef struct tile_game {
    const void *const *present, *const *absent; /* by player */
    int64_t players;
    const void *stakes;
    const double *nodes, *weights; /* of a rule on [0, 1] that is exact below degree `players` */
    int64_t node_count;
    void *room; /* GAME_TABLES panel rows for each player */
} tile_game;

/* accumulate_across takes a few functions in turn, and more side by side, up to the most. */
enum { FEW_ACROSS = 4, MOST_ACROSS = 16 };

/* Among MOST_ACROSS * width coefficients, all of which must be finite. */
static inline int64_t across_place(int64_t functions, int64_t width, int64_t function,
                                   int64_t lane) {
    return functions > FEW_ACROSS ? lane * MOST_ACROSS + function : function * width + lane;
}

typedef struct tile_routines {
    const char *name;
    int lanes;
    bool single;
    /* Stores the features from `first` up to `end`, and adds their squares to each point's. */
    void (*interleave)(const tile_rows *points, int64_t first, int64_t end, void *to,
                       double *squares);
    /* sums[i] += each entry's value times lists[its place + i], for whole vectors up to `length`.
     */
    void (*add_lists)(const void *lists, const tile_cursor *entries, int64_t count, int64_t length,
                      void *sums);
    void (*measure)(tile_measure measure, const tile_points *points, const tile *out);
    void (*shape)(const tile_shape *shape, const tile *values);
    void (*shape_network)(const tile_network *network, const tile *values);
    /* result = a + b, or a b. It may be either of them. */
    void (*combine)(bool product, const void *a, const void *b, const tile *result);
    /* sums[function * width + lane] += the tile's lane times that function's coefficients, of which
     * there is one for each row, from coefficients[function * stride]. */
    void (*accumulate)(const tile *values, int64_t functions, const double *coefficients,
                       int64_t stride, double *sums);
    /* The same for each run. */
    void (*accumulate_runs)(const tile *values, const tile_runs *runs, double *sums);
    /* sums[row * functions + function] += the tile's row times that function's coefficients, of
     * which there is one for each lane, at its across_place. */
    void (*accumulate_across)(const tile *values, int64_t functions, const void *coefficients,
                              double *sums);
    /* Multiplies the slopes by the adjoints, and takes 0 where that is not finite. It adds the
     * results to sums[lane], and their products with the measures to moments[lane]. */
    void (*chain)(const tile *slopes, const tile_chain *links);
    /* For each lane z of `queries`, sums[lane] = the sum over a feature's entries x of the strip's
     * weight times m'(x, z) - m'(0, z), where m' is the derivative of the measure by z. */
    void (*differentiate)(tile_measure measure, const void *strip, const tile_feature *feature,
                          const void *queries, void *sums);
    /* y += A x, for the part of a symmetric A that lies in these rows of its lower triangle, and in
     * their mirror image. */
    void (*multiply_triangle)(const void *triangle, int64_t stride, int64_t first, int64_t end,
                              const void *x, void *y);
    /* rows += the sliver times `known`. Both have this width, which is of whole panels. */
    void (*eliminate)(const tile_sliver *sliver, const void *known, void *rows, int64_t width);
    /* gradient -= step * (raised - lowered). Returns the variable that gains most by rising. */
    smo_choice (*smo_step)(const smo_span *span, const void *raised, const void *lowered,
                           double step);
    /* The variable best lowered against `riser`, whose kernel row is `row`, with its gain
     * difference^2 / max(curvature, floor). `gap` receives the largest difference. */
    smo_choice (*smo_partner)(const smo_span *span, smo_choice riser, const void *row, double floor,
                              double *gap);
    /* values[i] = the dot product of the list's row i with the weights. */
    void (*dot_rows)(const tile_list *list, const void *weights, double *values);
    /* Adds each of the list's rows, times its factor, to the sums. */
    void (*add_rows)(const tile_list *list, const double *factors, void *sums);
    void (*clip)(const tile_clip *given, double length, void *results);
    /* Adds to each player's share its Shapley values in all the lanes. */
    void (*share_game)(const tile_game *given, double *shares);
} tile_routines;

/* The routines named avx512, avx2, neon or plain, or with a NULL name the fastest. NULL if this
 * processor cannot run them. */
const tile_routines *tile_routines_find(const char *name, bool single);

/* Those that MERCER_ISA names, or without it the fastest. NULL likewise. */
const tile_routines *tile_routines_chosen(bool single);

extern const tile_routines avx512_single, avx512_double, avx2_single, avx2_double, neon_single,
    neon_double, plain_single, plain_double;

static inline int real_size(bool single) {
    return single ? sizeof(float) : sizeof(double);
}

static inline double unit_roundoff(bool single) {
    return single ? 0x1p-24 : 0x1p-53;
}

static inline double real_get(bool single, const void *array, int64_t index) {
    return single ? ((const float *)array)[index] : ((const double *)array)[index];
}

static inline void real_set(bool single, void *array, int64_t index, double value) {
    if (single) {
        ((float *)array)[index] = (float)value;
    } else {
        ((double *)array)[index] = value;
    }
}

static inline void *real_at(bool single, const void *array, int64_t index) {
    return (char *)array + index * real_size(single);
}

static inline int64_t round_up(int64_t count, int64_t multiple) {
    return (count + multiple - 1) / multiple * multiple;
}

#endif

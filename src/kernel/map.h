/* Explicit feature maps: a basis, then linear transforms. */
#ifndef MERCER_KERNEL_MAP_H
#define MERCER_KERNEL_MAP_H

#include "kernel/view.h"

typedef enum transform_kind {
    TRANSFORM_SCALE,
    TRANSFORM_ROTATE,
    TRANSFORM_MATRIX,
    TRANSFORM_FIRST
} transform_kind;

/* The name and parameters of each, ended by NULL. */
extern const kernel_kind *const TRANSFORM_FORMS[];

typedef struct map_transform {
    transform_kind kind;
    double argument;    /* the seed of rotate, or the p of first */
    number_table table; /* for scale and matrix */
    /* For a rotation of p features: the vectors v of p reflections I - vv', of lengths p, p - 1,
     * ..., 1. */
    const double *reflections;
    /* Once sized: the features before it, and how many leading ones matter after it. What a later
     * first(p) would drop is never computed. */
    int64_t inputs, needed;
} map_transform;

static inline double scale_factor(const map_transform *scale, int64_t feature) {
    return scale->table.values[scale->table.columns > 1 ? feature : 0];
}

typedef struct feature_map {
    map_transform transforms[KERNEL_MOST_TRANSFORMS];
    int transform_count;
} feature_map;

/* Refuses a term that has no basis, or one past the limit on explicit features. */
mercer_status basis_admit(mercer_context *context, const kernel_term *term);

/* Plans as many of an admitted term's features as its transforms need. */
mercer_status basis_prepare(mercer_context *context, pool *owner, const kernel_term *term,
                            basis_plan *plan);

/* Checks that a map fits its inputs and its transforms, and sets its `columns`. */
mercer_status map_size(mercer_context *context, kernel_term *term);

/* The most features that a row needs at any stage of a planned map. */
int64_t map_widest(const basis_plan *plan);

/* Points a sized map at its random numbers, which start at `drawn`, and returns their count.
 * With NULL it only counts. */
int64_t map_attach(kernel_term *term, const double *drawn);

/* Writes the numbers that an attached map points at. */
mercer_status map_draw(mercer_context *context, const kernel_term *term);

/* Writes a row of features every `stride` values. Without `from_inputs`, the points are already
 * the basis's features. */
mercer_status map_rows(mercer_context *context, const kernel_term *term, const selection *chosen,
                       bool from_inputs, double *features, int64_t stride);

mercer_status kernel_check_inputs(mercer_context *context, const kernel_function *kernel,
                                  const matrix *points);

/* Returns a row's transformed features, which lie in `features` or in one of the two buffers. */
const double *map_transform_row(const feature_map *map, const double *features, double *buffers[2]);

#endif

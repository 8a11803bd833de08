/* Data as a kernel sees it: encoded, lifted, and behind a Gram operator. */
#ifndef MERCER_MODEL_SPACE_H
#define MERCER_MODEL_SPACE_H

#include "data/encoder.h"
#include "gram/gram.h"

/* It points into itself, so it must not move. */
typedef struct space {
    encoder columns;
    kernel_function kernel;
    /* Every row of the data, so that a row has one number throughout, and held-out rows are ready.
     */
    matrix points, lifted;
    const gram_operator *gram;
} space;

/* Learns the encoder and the missing widths from `count` rows of positive weight. `rows` may be
 * NULL for every row of positive weight. What a model must keep, which is `columns` and `function`,
 * goes in `keep`. The data has passed data_check. */
mercer_status space_learn(mercer_context *context, pool *keep, pool *scratch, const char *spec,
                          mercer_scale scale, const mercer_data *data, const int64_t *rows,
                          int64_t count, space *result);

/* The first steps of that: `columns`, `points`, and the kernel bound but not resolved. `chosen`
 * selects from those points, and is given its rows if it has none. */
mercer_status space_encode(mercer_context *context, pool *keep, pool *scratch, const char *spec,
                           mercer_scale scale, const mercer_data *data, selection *chosen,
                           space *result);

/* space_learn from every row, unscaled, but without `lifted` and `gram`, which features do not
 * need.
 */
mercer_status space_learn_map(mercer_context *context, pool *owner, const char *spec,
                              const mercer_data *data, space *result);

/* The points of other data in the same space, with warnings of what training never saw. */
mercer_status space_place(mercer_context *context, pool *owner, const space *known,
                          const mercer_data *data, matrix *points);

/* Sets `indefinite` if evenly spaced rows prove it, under a float64 operator. */
mercer_status definite_test_kernel(mercer_context *context, const gram_operator *gram,
                                   const selection *points, bool *indefinite);

/* Refuses a matrix that is not square or is far from symmetric, and warns if it is plainly
 * indefinite. One that is nearly symmetric becomes its mean with its transpose, in `owner`. */
mercer_status admit_precomputed(mercer_context *context, pool *owner, matrix *values);

/* How many of a matrix's rows to hand to a receiver at once. */
static inline int64_t band_rows(const mercer_context *context, int64_t rows, int64_t columns) {
    const int64_t affordable = context->options.memory / 64 / MAX(columns, 1);
    return MIN(rows, MAX(1, MIN(256, affordable)));
}

static inline mercer_status band_deliver(mercer_context *context, mercer_band_receiver receive,
                                         void *user, const mercer_matrix *band) {
    return receive(user, band) ? MERCER_OK : FAIL(context, MERCER_CANCELLED, "cancelled");
}

#endif

/* Data on several ranks, which each hold either all of it or a share of its rows. */
#ifndef MERCER_DATA_SHARE_H
#define MERCER_DATA_SHARE_H

#include "base/ranks.h"
#include "data/data.h"
#include "data/matrix.h"

/* What to give the calls of base/ranks.h, so that they cover all the rows of the data. */
static inline mercer_context *data_ranks(mercer_context *context, const mercer_data *data) {
    return data->share && context->together ? context : NULL;
}

/* Fails unless the ranks have the same data, or shares with the same columns. The data has passed
 * data_check. */
mercer_status data_check_ranks(mercer_context *context, const mercer_data *data);

/* Whether every label, on every rank, is a number. */
bool data_is_numeric(mercer_context *context, const mercer_data *data);

/* matrix_moments over some rows of the data's points, on every rank, under the data's weights. */
mercer_status data_moments(mercer_context *context, pool *scratch, const mercer_data *data,
                           const selection *chosen, double *means, double *variances);

/* Replaces a matrix, as from matrix_gather, by every rank's rows in turn. */
mercer_status matrix_join_ranks(mercer_context *context, pool *owner, matrix *points);

#endif

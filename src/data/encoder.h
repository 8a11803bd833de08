/* Turns a data handle's rows into points: imputing, 0/1 features for categories, and scaling. */
#ifndef MERCER_DATA_ENCODER_H
#define MERCER_DATA_ENCODER_H

#include "data/data.h"
#include "data/matrix.h"
#include "data/rank_scale.h"

#include <math.h>

/* The encoding of each column, as learned from the training rows. */
typedef struct encoder {
    int64_t columns, features;
    int first_index;
    bool sparse; /* the layout of the points, whatever that of the data */
    mercer_scale scale;
    const mercer_column *described;  /* by column, with sorted categories; NULL unless a table */
    const double *fills;             /* by column of a table: the mean, or the commonest category */
    const double *shifts, *divisors; /* by feature; NULL without scaling */
    rank_knots knots;
    int64_t missing_count;
    const char *const *missing; /* a table's own spellings of a missing cell */
    int64_t missing_number_count;
    const double *missing_numbers; /* those of them that are numbers */
    /* Very wide sparse data keeps only the columns that occur: this is each feature's column. */
    const int64_t *kept;
    const uint8_t *seen; /* by feature, for other sparse data: whether it occurs */
} encoder;

/* Learns from `count` rows, each of positive weight. `scale` is not MERCER_SCALE_AUTO. */
mercer_status encoder_learn(mercer_context *context, pool *owner, const mercer_data *data,
                            const int64_t *rows, int64_t count, mercer_scale scale,
                            bool allow_sparse, encoder *result);

/* Whether the encoder, or the data itself, has this spelling of a missing cell. */
bool encoder_spells_missing(const encoder *learned, const mercer_data *data, const char *category);

/* Likewise for one of the data's numbers, in the data's own precision. */
bool encoder_number_is_missing(const encoder *learned, const mercer_data *data, double value);

/* The input that scales to this value of a feature. */
double encoder_unscale(const encoder *learned, int64_t feature, double value);

/* Names each feature: a column's name, `name=category`, or x1, x2, .... */
mercer_status encoder_feature_names(mercer_context *context, pool *owner, const encoder *learned,
                                    const char ***names);

enum { CATEGORY_UNSEEN = -1, CATEGORY_MISSING = -2 };

/* An encoder lined up with one data handle. */
typedef struct encoding {
    const encoder *learned;
    const mercer_data *data;
    int64_t *sources; /* by column of a table: the data's column */
    int64_t **codes; /* likewise: the model's index of each of the data's categories, or as above */
    int64_t index_step; /* from the data's column numbers to the model's */
} encoding;

/* Fails if the data lacks a column, or has one of another kind. The data has passed data_check. */
mercer_status encoding_open(mercer_context *context, pool *owner, const encoder *learned,
                            const mercer_data *data, encoding *result);

/* A dense row's cell in the encoder's column j: a number, the encoder's index of a category,
 * CATEGORY_UNSEEN, or NaN if it is missing. Either side is a table. */
static inline double encoding_cell(const encoding *lined_up, int64_t row, int64_t j) {
    const encoder *learned = lined_up->learned;
    const mercer_data *data = lined_up->data;
    const double value = data_cell(data, row, lined_up->sources[j]);
    if (lined_up->codes[j]) {
        const int64_t code = isnan(value) ? CATEGORY_MISSING : lined_up->codes[j][(int64_t)value];
        return code == CATEGORY_MISSING ? NAN : (double)code;
    }
    const bool spelt = learned->missing_number_count > 0 || data->missing_number_count > 0;
    const bool dated = learned->described && learned->described[j].kind == MERCER_COLUMN_DATE;
    return spelt && !dated && encoder_number_is_missing(learned, data, value) ? NAN : value;
}

/* The cells that were filled in, over the batches of one input. Starts as zeros. */
typedef struct missing_cells {
    double *counts; /* by column of a table, and after them the number of rows; otherwise NULL */
} missing_cells;

mercer_status encoding_count_missing(mercer_context *context, pool *owner, const encoding *lined_up,
                                     missing_cells *missing);
void missing_warn(mercer_context *context, const encoder *learned, const missing_cells *missing);

/* Values that training never saw, over the batches of one input. Starts as zeros. */
typedef struct unseen_values {
    bool met_index;
    struct unseen_category *by_column;
    missing_cells missing;
} unseen_values;

/* Warns of the first unseen sparse index, and counts unseen categories and missing cells for
 * unseen_warn. */
mercer_status encoding_find_unseen(mercer_context *context, pool *owner, const encoding *lined_up,
                                   unseen_values *unseen);
void unseen_warn(mercer_context *context, const encoder *learned, const unseen_values *unseen);

/* The points of `count` rows from `first`. They may borrow the data's values. */
mercer_status encoding_points(mercer_context *context, pool *owner, const encoding *lined_up,
                              int64_t first, int64_t count, matrix *points);

/* The feature of one of the data's columns, where neither side has categories; or -1. */
int64_t encoding_feature(const encoding *lined_up, int64_t column);

/* Opens an encoding, and makes the points of every row. */
mercer_status encoder_apply(mercer_context *context, pool *owner, const encoder *learned,
                            const mercer_data *data, matrix *points);

#endif

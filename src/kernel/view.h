/* What a term sees of the points. `on` picks columns, `scale` multiplies each, and `matrix` then
 * mixes their features. */
#ifndef MERCER_KERNEL_VIEW_H
#define MERCER_KERNEL_VIEW_H

#include "kernel/kind.h"

typedef struct number_table {
    const double *values; /* row after row */
    int64_t rows, columns;
    const bool *learns; /* NULL, or by value: whether the spec left it to `learn` */
    /* Whether one `learn` stood for the whole table, which has no values until it is bound; and
     * where its numbers start, or NaN. */
    bool learns_whole;
    double start;
} number_table;

typedef struct column_choice {
    const char *name; /* or NULL */
    int64_t number;   /* from 1, in place of a name */
} column_choice;

typedef struct column_view {
    /* From the spec. Each is empty if it was not given. */
    const column_choice *on;
    int64_t on_count;
    number_table scale, matrix;

    /* From kernel_bind. */
    const int64_t *columns; /* those that it sees, from 0 and in its own order */
    int64_t column_count;
    const int32_t *places; /* by feature of the points: its place before any matrix, or -1 */
    const double *factors; /* by place */
    const int64_t *owners; /* by place: its column's position in `columns` */
    int64_t place_count;
    const double *mixing; /* by place: that column of the matrix */
    int64_t outputs;      /* the features that the term sees */
} column_view;

typedef struct view_entry {
    int64_t place;
    double value;
} view_entry;

/* Reads rows through a term's view, or as they are if it has none. */
typedef struct view_reader {
    const matrix *points;
    view_entry *entries; /* the last row's, by rising place; zeros may be left out */
    int64_t count;
    double *sums;
} view_reader;

/* Makes room for a row of any of these terms. */
mercer_status view_open(mercer_context *context, pool *owner, const kernel_term *terms, int count,
                        const matrix *points, view_reader *reader);
mercer_status view_read(mercer_context *context, view_reader *reader, const kernel_term *term,
                        int64_t row);

/* Replaces the names of the points' features by those of the features that the term sees. */
mercer_status view_names(feature_namer *job, int64_t features);

#endif

/* Reading data files of any format. Bad input ends the command, with the place and the cause. */
#ifndef MERCER_CLI_DATASET_H
#define MERCER_CLI_DATASET_H

#include "common/session.h"

typedef struct data_flags {
    const char *target, *weights, *labels, *format;
    text_list ignore, categorical, keep; /* each item may list several columns */
    text_list missing;                   /* or several spellings */
    const char *separator, *encoding, *decimal, *date_order;
    bool header, no_header, keep_case;
} data_flags;

void data_flags_add(parser *line, data_flags *flags);

/* The inputs and targets of a model or a file, which another file can be read to match. */
typedef struct schema {
    int64_t column_count;
    const mercer_column *columns; /* NULL unless from a table */
    int64_t target_count;
    const char *const *target_names; /* an entry may be NULL */
    text_list classes;               /* empty where the targets are numbers */
    text_list missing;               /* spellings of a missing cell, beside the usual ones */
    text_list header; /* every name in a file's header, whatever became of its column */
} schema;

typedef enum aside_kind {
    ASIDE_LABELS, /* equal cells get equal whole numbers */
    ASIDE_NUMBERS,
    /* A column of these kinds may also be an input, or be named by another flag. */
    ASIDE_TIMES, /* numbers or dates */
    ASIDE_TEXT
} aside_kind;

/* A column that an option names for a use of its own. Only text may be missing. */
typedef struct aside_column {
    const char *flag;   /* such as "--groups", for messages */
    const char *column; /* the flag's value; NULL if not given */
    aside_kind kind;
    /* The result, with one for each row. */
    double *values;
    const char **texts; /* in place of `values`, for a table's text */
    const char *name;   /* from the header, or NULL */
} aside_column;

typedef struct data_request {
    const char *path;
    const data_flags *flags;
    const schema *like; /* if set, the inputs are its columns, and its targets are optional */
    bool trains;        /* a model is fitted to it, and remembers its spellings of a missing cell */
    bool needs_target;  /* the last column, unless the flags name others */
    bool no_target;     /* not even the labels of LIBSVM text */
    bool any_labels;    /* a target may mix numbers and words */
    bool keep_columns;  /* identifiers and free text are inputs too */
    bool every_row;     /* the caller answers row by row, so no guess may leave one out */
    bool precomputed;   /* the inputs are kernel values */
    aside_column *aside;
    int aside_count;
    int part, parts; /* with several parts, dataset_read gives only this one's run of rows */
} data_request;

typedef struct dataset {
    mercer_data *data; /* for the caller to destroy */
    int64_t rows;
    int64_t first_row; /* in the file */
    int64_t file_rows; /* not known to a batch of text */
    schema schema;
    bool has_target;
    bool declares_classes; /* the file says that its target holds classes, even if they are numbers
                            */
    double seconds;        /* spent reading */

    /* The arrays behind `data`. Dense cell (i, j) is values[i * row_stride + j * column_stride]. */
    mercer_type type;
    const void *values;
    int64_t row_stride, column_stride;
    const int64_t *offsets, *indices; /* NULL unless sparse */
    int first_index;                  /* of sparse data */
    const char **labels;              /* a text file's single target, or else NULL */
    double *targets;                  /* otherwise, row after row */
    int64_t target_gap;               /* unused values after each row of those */
    double *weights;                  /* NULL without --weights */
} dataset;

/* Reads a whole file, and tells the library how much of the budget is then left. */
dataset dataset_read(const session *run, const data_request *request);

/* Reads a file in batches, in memory that does not grow with it. The request needs `like`, and must
 * outlast the reader. `row_bytes` is what the caller will allocate for each row. */
typedef struct batch_reader batch_reader;
batch_reader *batches_open(const session *run, const data_request *request, int64_t row_bytes);

/* The next batch, or NULL after the last. It frees the one before and, unless that was the first,
 * all that the command has allocated since. */
const dataset *batches_next(batch_reader *reader);

/* How to read data for a model to predict. The model must outlast the request. */
data_request data_request_for_model(const mercer_model *model, const data_flags *flags,
                                    const char *path);

/* A table of numbers alone, or a .npy file, row after row. A header is skipped. */
double *read_number_matrix(const session *run, const char *path, int64_t *rows, int64_t *columns);

bool is_precomputed(const char *kernel);

#endif

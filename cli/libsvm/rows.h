/* LIBSVM's lines of text, and the rows that they hold. */
#ifndef MERCER_CLI_ROWS_H
#define MERCER_CLI_ROWS_H

#include "common/text.h"
#include "read/libsvm_text.h"

#include <mercer.h>

/* Ends the command with the context's message and status 1, unless `status` is MERCER_OK. */
void require(const mercer_context *context, mercer_status status);

/* Splits a line of a model's header or a range file at spaces and tabs, in place. */
text_list split_words(char *line);

/* A file of rows with numeric labels. One without rows is an error, or else draws a warning. */
libsvm_rows rows_read(const char *path, bool placeholders, bool may_be_empty);

/* Room for rows, with the first offset set. */
libsvm_rows rows_allocate(int64_t count, int64_t leading, int64_t entries);
void rows_release(const libsvm_rows *rows);

/* A handle that borrows the rows, for the caller to destroy. */
mercer_data *rows_wrap(mercer_context *context, const libsvm_rows *rows);

/* Under a precomputed kernel a row starts with 0:i, the index of its own kernel values. This is i,
 * or 0 if the row has no such whole number. */
int64_t row_serial(const libsvm_rows *rows, int64_t row);

/* LIBSVM's measures of predictions against the rows' labels. */
typedef struct svm_score {
    int64_t correct;
    double accuracy; /* per cent */
    double squared_error, squared_correlation;
} svm_score;

svm_score rows_score(const libsvm_rows *rows, const double *predictions);

#endif

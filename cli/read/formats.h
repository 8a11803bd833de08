/* One reader for each format. Each call fills the arrays, rows and schema of a dataset with the
 * next batch, which may have no rows. */
#ifndef MERCER_CLI_FORMATS_H
#define MERCER_CLI_FORMATS_H

#include "read/dataset.h"
#include "read/source.h"

/* A file that is being read. */
typedef struct reading {
    source file;
    const data_request *request;
    window_size batch; /* WHOLE_FILE, unless the request has `like` */
    int threads;
    int64_t rows_before;
    bool finished;
    void *state; /* the format's own, made with the first batch */
} reading;

void read_libsvm_text(reading *text, dataset *out);
void read_npy(reading *npy, dataset *out);
void read_table(reading *in, dataset *out);
void read_arff(reading *in, dataset *out);

/* Reads a whole table of plain numbers quickly, or returns false. It is only for training data with
 * no column set aside, since an error about such a column quotes its text. */
bool read_plain_table(reading *in, dataset *out);

/* These take every column of the file as a target, and fail unless it has `out->file_rows` rows.
 * The first gives those of `out`'s rows, and the second all. */
void read_npy_targets(reading *npy, dataset *out);
void read_table_targets(reading *in, dataset *out);

void check_label_count(const reading *labels, int64_t rows, const dataset *data);

/* Whether most of the first lines have index:value pairs. Lines that hold one word count in favour
 * if `expected`, and otherwise not at all. */
bool looks_like_libsvm_text(const source *file, bool expected);

#endif

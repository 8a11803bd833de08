#include "read/dataset.h"

#include "common/memory.h"
#include "read/arff.h"
#include "read/formats.h"
#include "read/sentinel.h"
#include "read/share.h"

#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <string.h>

typedef enum file_format {
    FORMAT_LIBSVM,
    FORMAT_NPY,
    FORMAT_CSV,
    FORMAT_TSV,
    FORMAT_ARFF
} file_format;

enum { SAMPLE_BYTES = 1 << 18 }; /* that the format is judged by */

/* A batch of short cells swells about fifty times as it is read, and two are held at once. */
enum { MOST_BATCH_BYTES = 4 << 20, BATCHES_IN_BUDGET = 256, FEWEST_BATCH_ROWS = 256 };

struct batch_reader {
    const session *run;
    file_format format;
    reading data, labels;
    dataset text_labels; /* all of them, since only their count tells whether there is a header */
    dataset batch;
    int64_t mark;
    double opening_seconds;
};

void data_flags_add(parser *line, data_flags *flags) {
    const option columns[] = {
        {"target", 0, "COL,...", "the target (default, to fit: the last column)",
         .text = &flags->target},
        {"labels", 0, "FILE", "the targets of .npy data, as .npy or text", .text = &flags->labels},
        {"weights", 0, "COL", "row weights; 3 equals three copies", .text = &flags->weights},
        {"ignore", 0, "COL,...", "columns to leave out", .list = &flags->ignore},
        {"categorical", 0, "COL,...", "columns to read as categories, whatever they hold",
         .list = &flags->categorical},
        {"keep", 0, "COL,...", "columns to use even if they look like identifiers",
         .list = &flags->keep},
    };
    const option files[] = {
        {"format", 0, "NAME", "csv, tsv, arff, libsvm or npy", .text = &flags->format},
        {"separator", 0, "CHAR",
         "one character, tab, space, or whitespace for any run of spaces and tabs",
         .text = &flags->separator},
        {"header", 0, NULL, "the table starts with column names", .flag = &flags->header},
        {"no-header", 0, NULL, "the table starts with data", .flag = &flags->no_header},
        {"decimal", 0, "MARK", "point or comma", .text = &flags->decimal},
        {"date-order", 0, "ORDER", "dmy, mdy or ymd, for dates such as 01/02/2024",
         .text = &flags->date_order},
        {"missing", 0, "TEXT,...", "more spellings of a missing cell, such as --missing=-,-999",
         .list = &flags->missing},
        {"keep-case", 0, NULL, "tell categories apart by letter case and accents",
         .flag = &flags->keep_case},
        {"encoding", 0, "NAME", "such as windows-1252 or utf-16 (default utf-8)",
         .text = &flags->encoding},
    };
    parser_add(line, "Columns (COL is a name, or a number from 1)", columns, COUNT_OF(columns));
    parser_add(line, "File format (by default, found from the file)", files, COUNT_OF(files));
}

bool is_precomputed(const char *kernel) {
    return strstr(kernel, "precomputed") != NULL;
}

data_request data_request_for_model(const mercer_model *model, const data_flags *flags,
                                    const char *path) {
    mercer_summary summary = {.size = sizeof summary};
    mercer_model_summary(model, &summary);
    mercer_column *columns = summary.table ? allocate(summary.columns, sizeof *columns) : NULL;
    for (int64_t j = 0; columns && j < summary.columns; j++) {
        columns[j].size = sizeof *columns;
        mercer_model_column(model, j, &columns[j]);
    }
    schema *like = allocate(1, sizeof *like);
    *like = (schema){.column_count = summary.columns,
                     .columns = columns,
                     .target_count = summary.task == MERCER_TASK_NOVELTY ? 0 : summary.target_count,
                     .target_names = summary.target_names,
                     .classes = {(const char **)summary.classes, summary.class_count},
                     .missing = {(const char **)summary.missing, summary.missing_count}};
    return (data_request){
        .path = path, .flags = flags, .like = like, .precomputed = is_precomputed(summary.kernel)};
}

/* Decodes the file too, if it is text. */
static file_format choose_format(source *file, const data_request *request) {
    static const char *const names[] = {"libsvm", "npy", "csv", "tsv", "arff"};
    const data_flags *flags = request->flags;
    const int named = option_choice("--format", flags->format, names, COUNT_OF(names));
    if (named == FORMAT_NPY || (named < 0 && source_is_npy(file))) {
        return FORMAT_NPY;
    }
    source_decode(file, flags->encoding);
    source_fill(file, (window_size){SAMPLE_BYTES, INT64_MAX});
    if (named >= 0) {
        return named;
    }
    if (looks_like_arff(file)) {
        return FORMAT_ARFF;
    }
    const bool table_by_name =
        source_has_extension(file, ".csv") || source_has_extension(file, ".tsv");
    /* One word a line cannot be a table for a model with several inputs. */
    const schema *like = request->like;
    const bool expected = !table_by_name && like && !like->columns && like->column_count > 1;
    return !flags->separator && looks_like_libsvm_text(file, expected) ? FORMAT_LIBSVM : FORMAT_CSV;
}

static void refuse_flag(bool given, const char *flag, const source *file, const char *format) {
    if (given) {
        fail_usage("%s does not apply to %s, which is %s", flag, file->name, format);
    }
}

static void refuse_unusable_flags(const data_request *request, const source *file,
                                  file_format format) {
    static const char *const names[] = {"LIBSVM text", "a .npy file", "a table", "a table", "ARFF"};
    const data_flags *flags = request->flags;
    const char *name = names[format];
    if (flags->header && flags->no_header) {
        fail_usage("give --header or --no-header, not both");
    }
    refuse_flag(flags->labels && format != FORMAT_NPY, "--labels", file, name);
    refuse_flag(flags->labels && flags->target, "--target", file, "given --labels");
    refuse_flag(flags->missing.count && (format == FORMAT_LIBSVM || format == FORMAT_NPY),
                "--missing", file, name);
    if (format == FORMAT_LIBSVM) {
        refuse_flag(flags->target, "--target", file, name);
        refuse_flag(flags->weights, "--weights", file, name);
        refuse_flag(flags->ignore.count, "--ignore", file, name);
        for (int i = 0; i < request->aside_count; i++) {
            refuse_flag(request->aside[i].column, request->aside[i].flag, file, name);
        }
    }
    if (format == FORMAT_LIBSVM || format == FORMAT_ARFF ||
        (format == FORMAT_NPY && !flags->labels)) {
        refuse_flag(flags->no_header && format == FORMAT_ARFF, "--no-header", file, name);
        refuse_flag(flags->separator, "--separator", file, name);
        refuse_flag(flags->header, "--header", file, name);
        refuse_flag(flags->decimal, "--decimal", file, name);
        refuse_flag(flags->date_order, "--date-order", file, name);
        refuse_flag(flags->categorical.count && format != FORMAT_ARFF, "--categorical", file, name);
        refuse_flag(flags->encoding && format == FORMAT_NPY, "--encoding", file, name);
    }
}

void check_label_count(const reading *labels, int64_t rows, const dataset *data) {
    if (rows != data->file_rows) {
        fail("%s has %" PRId64 " rows, but the data has %" PRId64, labels->file.name, rows,
             data->file_rows);
    }
}

static void read_labels_file(batch_reader *reader, dataset *out) {
    reading *in = &reader->labels;
    dataset *all = &reader->text_labels;
    if (!in->request) {
        in->request = reader->data.request;
        in->file = source_open(in->request->flags->labels);
        if (!source_is_npy(&in->file)) {
            source_decode(&in->file, in->request->flags->encoding);
            all->file_rows = out->file_rows;
            read_table_targets(in, all);
        }
    }
    if (all->file_rows == 0) {
        read_npy_targets(in, out);
        return;
    }
    out->schema.target_count = all->schema.target_count;
    out->schema.target_names = all->schema.target_names;
    out->schema.classes = all->schema.classes;
    out->labels = all->labels ? all->labels + out->first_row : NULL;
    out->targets = all->labels ? NULL : all->targets + out->first_row * all->schema.target_count;
}

static bool any_target(const dataset *out) {
    const int64_t count = out->schema.target_count;
    for (int64_t i = 0; i < out->rows * count; i++) {
        if (out->labels ? out->labels[i] != NULL
                        : !isnan(out->targets[i + i / count * out->target_gap])) {
            return true;
        }
    }
    return false;
}

static void make_handle(const session *run, const data_request *request, dataset *out) {
    mercer_context *context = run->context;
    const schema *shape = &out->schema;
    if (out->offsets) {
        check(run,
              mercer_data_sparse(context, out->rows, shape->column_count, out->type, out->values,
                                 MERCER_INT64, out->offsets, out->indices, &out->data));
        check(run, mercer_data_set_first_index(context, out->data, out->first_index));
    } else {
        check(run, mercer_data_dense(context, out->rows, shape->column_count, out->type,
                                     out->values, out->row_stride, out->column_stride, &out->data));
    }
    for (int64_t j = 0; shape->columns && j < shape->column_count; j++) {
        check(run, mercer_data_set_column(context, out->data, j, &shape->columns[j]));
    }
    if (request->trains && shape->columns) {
        check(run, mercer_data_set_missing(context, out->data, shape->missing.count,
                                           shape->missing.items));
    }
    if (out->has_target && out->labels) {
        check(run, mercer_data_set_labels(context, out->data, out->labels, shape->target_names[0]));
    } else if (out->has_target) {
        check(run, mercer_data_borrow_targets(context, out->data, shape->target_count, out->targets,
                                              shape->target_count + out->target_gap,
                                              shape->target_names));
    }
    if (out->weights) {
        check(run, mercer_data_set_weights(context, out->data, out->weights));
    }
}

static batch_reader *open_reader(const session *run, const data_request *request,
                                 window_size batch) {
    const double start = seconds_now();
    batch_reader *reader = allocate(1, sizeof *reader);
    reader->run = run;
    reader->data = (reading){.file = source_open(request->path),
                             .request = request,
                             .batch = batch,
                             .threads = mercer_context_threads(run->context)};
    reader->format = choose_format(&reader->data.file, request);
    refuse_unusable_flags(request, &reader->data.file, reader->format);
    reader->opening_seconds = seconds_now() - start;
    return reader;
}

static dataset read_batch(batch_reader *reader) {
    static void (*const formats[])(reading *, dataset *) = {read_libsvm_text, read_npy, read_table,
                                                            read_table, read_arff};
    const double start = seconds_now() - reader->opening_seconds;
    reader->opening_seconds = 0;
    reading *in = &reader->data;
    dataset out = {.type = MERCER_FLOAT64, .first_row = in->rows_before};
    formats[reader->format](in, &out);
    in->rows_before += out.rows;
    out.file_rows = in->finished && reader->format != FORMAT_NPY ? in->rows_before : out.file_rows;
    /* Each process parses all of a text, so that they agree on its kinds and categories. */
    if (in->request->parts > 1 && reader->format != FORMAT_NPY) {
        share_keep(in->request, in->file.name, &out);
    }
    if (in->request->flags->labels) {
        read_labels_file(reader, &out);
    }
    out.has_target = any_target(&out);
    if (in->request->needs_target && !out.has_target) {
        fail("%s: no row has a target", in->file.name);
    }
    if (in->request->trains && out.schema.columns) {
        note_sentinel(in->file.name, &out);
    }
    make_handle(reader->run, in->request, &out);
    out.seconds = seconds_now() - start;
    return out;
}

dataset dataset_read(const session *run, const data_request *request) {
    const dataset whole = read_batch(open_reader(run, request, WHOLE_FILE));
    malloc_trim(0); /* or what the reader freed would stay resident */
    mercer_context_set_memory_used(run->context, memory_used());
    return whole;
}

batch_reader *batches_open(const session *run, const data_request *request, int64_t row_bytes) {
    const int64_t share = memory_left() / BATCHES_IN_BUDGET;
    const int64_t bytes = share < MOST_BATCH_BYTES ? share : MOST_BATCH_BYTES;
    /* A short line of LIBSVM text can stand for a whole row of kernel values. */
    row_bytes += request->precomputed ? request->like->column_count * (int64_t)sizeof(double) : 0;
    return open_reader(run, request,
                       (window_size){bytes, FEWEST_BATCH_ROWS + 4 * bytes / row_bytes});
}

const dataset *batches_next(batch_reader *reader) {
    do {
        mercer_data_destroy(reader->batch.data);
        reader->batch.data = NULL;
        if (reader->data.finished) {
            return NULL;
        }
        if (reader->mark) {
            release_since(reader->mark);
        } else if (reader->batch.rows > 0) {
            reader->mark = memory_mark();
        }
        reader->batch = read_batch(reader);
    } while (reader->batch.rows == 0);
    if (reader->batch.first_row == 0) {
        mercer_context_set_memory_used(reader->run->context, memory_used());
    }
    return &reader->batch;
}

double *read_number_matrix(const session *run, const char *path, int64_t *rows, int64_t *columns) {
    const data_flags flags = {0};
    const data_request request = {.path = path, .flags = &flags, .precomputed = true};
    const dataset table = dataset_read(run, &request);
    mercer_data_destroy(table.data);
    *rows = table.rows;
    *columns = table.schema.column_count;
    double *values = allocate_matrix(*rows, *columns, sizeof *values);
    for (int64_t k = 0; k < *rows * *columns; k++) {
        const int64_t at = k / *columns * table.row_stride + k % *columns * table.column_stride;
        values[k] = table.type == MERCER_FLOAT32 ? ((const float *)table.values)[at]
                                                 : ((const double *)table.values)[at];
    }
    return values;
}

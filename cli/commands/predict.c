#include "commands/commands.h"
#include "common/memory.h"
#include "common/summary.h"
#include "read/dataset.h"

#include <inttypes.h>
#include <math.h>

typedef struct predict_flags {
    const char *path, *interval, *ids;
    bool scores, probabilities, deviations;
} predict_flags;

/* Columns that follow the prediction. */
typedef struct extra {
    const char *stem;
    double **values;
    int64_t count;
} extra;

/* Those of one batch, and the totals so far. */
typedef struct results {
    mercer_summary summary;
    mercer_prediction prediction;
    const aside_column *ids;
    int id_count;
    extra *extras;
    int extra_count;
    int64_t width; /* the numbers in a row */

    int64_t rows, outliers;
    bool has_target;
    double quality; /* the accuracy or the mean squared error, or NaN without targets */
    double read_seconds, predict_seconds;
} results;

static void choose_columns(const predict_flags *flags, results *out) {
    mercer_prediction *wanted = &out->prediction;
    const int64_t targets = out->width = out->summary.target_count;
    const struct {
        bool asked;
        extra columns;
    } all[] = {{flags->scores, {"score", &wanted->scores, out->summary.score_count}},
               {flags->probabilities, {"p", &wanted->probabilities, out->summary.class_count}},
               {flags->deviations, {"std", &wanted->deviations, targets}},
               {flags->interval, {"lower", &wanted->lower, targets}},
               {flags->interval, {"upper", &wanted->upper, targets}}};
    wanted->level = option_number("--interval", flags->interval);
    for (int i = 0; i < COUNT_OF(all); i++) {
        if (all[i].asked) {
            APPEND(out->extras, out->extra_count, all[i].columns);
            out->width += all[i].columns.count;
        }
    }
}

static void write_header(FILE *stream, const results *out) {
    const mercer_summary *summary = &out->summary;
    for (int k = 0; k < out->id_count; k++) {
        const aside_column *id = &out->ids[k];
        write_text_cell(stream, k, id->name ? id->name : text_format("id_%s", id->column));
    }
    for (int64_t t = 0; t < summary->target_count; t++) {
        write_text_cell(stream, out->id_count + t, target_heading(summary, "prediction", t));
    }
    for (int k = 0; k < out->extra_count; k++) {
        const extra *each = &out->extras[k];
        for (int64_t j = 0; j < each->count; j++) {
            write_text_cell(stream, 1,
                            each->count == summary->class_count
                                ? text_format("%s_%s", each->stem, summary->classes[j])
                                : target_heading(summary, each->stem, j));
        }
    }
    print(stream, "\n");
}

static void write_row(FILE *stream, const results *out, int64_t i) {
    const mercer_summary *summary = &out->summary;
    for (int k = 0; k < out->id_count; k++) {
        if (out->ids[k].texts) {
            write_text_cell(stream, k, out->ids[k].texts[i]);
        } else {
            write_number_cell(stream, k, out->ids[k].values[i]);
        }
    }
    const double *values = out->prediction.values + i * summary->target_count;
    for (int64_t t = 0; t < summary->target_count; t++) {
        if (summary->class_count > 0) {
            write_text_cell(stream, out->id_count + t, summary->classes[(int64_t)values[t]]);
        } else {
            write_number_cell(stream, out->id_count + t, values[t]);
        }
    }
    for (int k = 0; k < out->extra_count; k++) {
        const extra *each = &out->extras[k];
        for (int64_t j = 0; j < each->count; j++) {
            write_number_cell(stream, 1, (*each->values)[i * each->count + j]);
        }
    }
    (void)putc_unlocked('\n', stream);
}

static const char *describe(const results *out) {
    const char *rows = text_format("%" PRId64 " row%s", out->rows, out->rows == 1 ? "" : "s");
    if (out->summary.task == MERCER_TASK_NOVELTY) {
        return text_format("%s, outliers %" PRId64, rows, out->outliers);
    }
    if (isnan(out->quality)) {
        return rows;
    }
    return out->summary.class_count > 0
               ? text_format("%s, accuracy %.2f%%", rows, 100 * out->quality)
               : text_format("%s, mse %.6g", rows, out->quality);
}

static void report_json(const results *out) {
    const mercer_task task = out->summary.task;
    json_t *object = json_object();
    put_json(object, "rows", to_json_count(out->rows));
    put_json(object, "accuracy", to_json_number(task == MERCER_TASK_CLASSIFY ? out->quality : NAN));
    put_json(object, "mse", to_json_number(task == MERCER_TASK_REGRESS ? out->quality : NAN));
    put_json(object, "outliers", to_json_count(task == MERCER_TASK_NOVELTY ? out->outliers : -1));
    put_json(object, "seconds",
             json_pack("{s:f, s:f}", "read", out->read_seconds, "predict", out->predict_seconds));
    write_json(stdout, object);
}

static void report(const session *run, const char *path, const results *out) {
    if (run->json) {
        report_json(out);
    } else if (!is_standard_stream(path)) {
        print(stdout, "%s\n", describe(out));
    } else if (out->has_target || out->summary.task == MERCER_TASK_NOVELTY) {
        note("%s", describe(out));
    }
}

static void predict_batch(const session *run, mercer_stream *stream, const dataset *batch,
                          results *out) {
    const int64_t rows = batch->rows;
    out->prediction.values = allocate_matrix(rows, out->summary.target_count, sizeof(double));
    for (int k = 0; k < out->extra_count; k++) {
        *out->extras[k].values = allocate_matrix(rows, out->extras[k].count, sizeof(double));
    }
    const double start = seconds_now();
    check(run, mercer_stream_predict(run->context, stream, batch->data, &out->prediction));
    out->predict_seconds += seconds_now() - start;
    out->read_seconds += batch->seconds;
    out->rows += rows;
    out->has_target = out->has_target || batch->has_target;
    for (int64_t i = 0; i < rows; i++) {
        out->outliers += out->prediction.values[i] < 0;
    }
}

/* The output opens once the first batch has been predicted, so an early failure writes nothing. */
static void predict(const session *run, const mercer_model *model, const data_request *request,
                    const predict_flags *flags) {
    results out = {.summary = summary_of(model),
                   .prediction.size = sizeof out.prediction,
                   .ids = request->aside,
                   .id_count = request->aside_count};
    choose_columns(flags, &out);
    mercer_stream *stream = NULL;
    check(run, mercer_stream_create(run->context, model, &stream));
    batch_reader *reader = batches_open(run, request, out.width * (int64_t)sizeof(double));
    output file = {0};
    for (const dataset *batch = batches_next(reader); batch; batch = batches_next(reader)) {
        predict_batch(run, stream, batch, &out);
        if (batch->first_row == 0 && (flags->path || !run->json)) {
            file = output_open(flags->path);
            write_header(file.stream, &out);
        }
        if (file.stream) {
            for (int64_t i = 0; i < batch->rows; i++) {
                write_row(file.stream, &out, i);
            }
            output_flush(&file);
        }
    }
    out.quality = mercer_stream_finish(run->context, stream);
    mercer_stream_destroy(stream);
    output_close(&file);
    report(run, flags->path, &out);
}

static void check_flags(const session *run, const predict_flags *flags) {
    const bool extras =
        flags->scores || flags->probabilities || flags->deviations || flags->interval || flags->ids;
    if (run->json && is_standard_stream(flags->path) && (flags->path || extras)) {
        fail_usage("--json takes standard output; send the predictions to a file with -o");
    }
    output_check(flags->path, OUTPUT_CSV, run->arguments);
}

int command_predict(int argc, const char **argv) {
    parser line = {
        .command = "predict",
        .synopsis = "MODEL DATA",
        .about =
            "Writes CSV with one row for each row of DATA. Columns are matched by name, in\n"
            "any order. If DATA has the target, the accuracy or mean squared error follows.\n\n"
            "  mercer predict model.safetensors new.csv -o predictions.csv",
        .fewest_arguments = 2,
        .most_arguments = 2};
    predict_flags flags = {0};
    const option own[] = {
        {"output", 'o', "FILE", "where the CSV goes (default: standard output)",
         .text = &flags.path},
        {"scores", 0, NULL, "add the score, or one for each class", .flag = &flags.scores},
        {"proba", 0, NULL, "add each class's probability", .flag = &flags.probabilities},
        {"std", 0, NULL, "add the Gaussian-process deviation (squared-loss regression)",
         .flag = &flags.deviations},
        {"interval", 0, "P", "add lower and upper, which hold a new target with this probability",
         .text = &flags.interval},
        {"id", 0, "COL,...", "copy these columns of DATA in front", .text = &flags.ids},
    };
    data_flags reading = {0};
    parser_add(&line, "Output", own, COUNT_OF(own));
    data_flags_add(&line, &reading);
    session run = session_start(&line, argc, argv);
    check_flags(&run, &flags);
    if (reading.categorical.count > 0 || reading.keep.count > 0) {
        note(
            "--categorical and --keep have no effect here: the model says how to read its columns");
    }

    mercer_model *model = load_model(&run, run.arguments.items[0]);
    data_request request = data_request_for_model(model, &reading, run.arguments.items[1]);
    request.every_row = true;
    const text_list ids = text_split(flags.ids);
    for (int64_t k = 0; k < ids.count; k++) {
        APPEND(request.aside, request.aside_count,
               ((aside_column){"--id", ids.items[k], .kind = ASIDE_TEXT}));
    }
    predict(&run, model, &request, &flags);

    mercer_model_destroy(model);
    session_end(&run);
    return EXIT_DONE;
}

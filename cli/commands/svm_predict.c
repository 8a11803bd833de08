#include "commands/commands.h"
#include "common/digits.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/session.h"
#include "libsvm/line.h"
#include "libsvm/predict.h"

#include <inttypes.h>

static const char USAGE[] =
    "Usage: svm-predict [options] DATA MODEL OUTPUT\n"
    "Applies a model in LIBSVM's format. This is mercer's stand-in for LIBSVM's command.\n"
    "  -b 0|1  give probabilities, from a model trained with -b 1 (default 0)\n"
    "  -q      print no results\n";

static void write_predictions(const char *path, const svm_model *svm, const double *values,
                              const double *chances, int64_t rows) {
    output file = output_open(path);
    const int64_t width = chances ? svm->classes : 0;
    if (chances) {
        print(file.stream, svm->labels ? "labels" : "label normal outlier");
        for (int64_t c = 0; svm->labels && c < width; c++) {
            print(file.stream, " %.0f", svm->labels[c]);
        }
        print(file.stream, "\n");
    }
    for (int64_t i = 0; i < rows; i++) {
        put_number(file.stream, values[i], FULL_DIGITS, width > 0 ? ' ' : '\n');
        for (int64_t c = 0; c < width; c++) {
            put_number(file.stream, *chances++, SHORT_DIGITS, c + 1 < width ? ' ' : '\n');
        }
    }
    output_close(&file);
}

static void print_results(const svm_model *svm, bool probability, const libsvm_rows *rows,
                          const double *values) {
    if (!probability && (svm->A || svm->marks)) {
        print(stdout, "Model supports probability estimates, but disabled in prediction.\n");
    } else if (type_regresses(svm->type) && svm->A) {
        print(stdout, NOISE_LINES "%g\n", svm->A[0]);
    }
    const svm_score score = rows_score(rows, values);
    if (type_regresses(svm->type)) {
        print(stdout, "Mean squared error = %g (regression)\n", score.squared_error);
        print(stdout, "Squared correlation coefficient = %g (regression)\n",
              score.squared_correlation);
    } else {
        print(stdout, "Accuracy = %g%% (%" PRId64 "/%" PRId64 ") (classification)\n",
              score.accuracy, score.correct, rows->count);
    }
}

int command_svm_predict(int argc, const char **argv) {
    svm_line line = {.usage = USAGE, .argc = argc, .argv = argv};
    bool probability = false;
    for (char flag = 0; (flag = line_next_flag(&line, "bq"));) {
        probability = flag == 'b' ? line_integer(&line, 0, 1) : probability;
    }
    const text_list files = line_files(&line, 3, 3);
    report_set_quiet(line.given['q']);
    output_check(files.items[2], OUTPUT_LIBSVM_TEXT, (text_list){files.items, 2});
    session run = session_start_libsvm();

    source file = source_read(files.items[1]);
    const svm_model svm = svm_read(&file);
    if (probability && !svm.A && !svm.marks) {
        fail("%s has no probabilities; train it with -b 1", file.name);
    }
    const libsvm_rows rows = rows_read(files.items[0], svm.kernel.form == PRECOMPUTED, true);
    double *chances = probability && !type_regresses(svm.type)
                          ? allocate_matrix(rows.count, svm.classes, sizeof *chances)
                          : NULL;
    const double *values = svm_predict(&svm, &rows, chances);
    write_predictions(files.items[2], &svm, values, chances, rows.count);
    if (!line.given['q']) {
        print_results(&svm, probability, &rows, values);
    }
    session_end(&run);
    return EXIT_DONE;
}

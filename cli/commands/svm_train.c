#include "commands/commands.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/session.h"
#include "libsvm/line.h"
#include "libsvm/predict.h"
#include "libsvm/train.h"

#include <string.h>

static const char USAGE[] =
    "Usage: svm-train [options] DATA [MODEL]\n"
    "Fits a model in LIBSVM's format, by default DATA's name plus .model. This is\n"
    "mercer's stand-in for LIBSVM's command.\n"
    "  -s TYPE     0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR\n"
    "  -t KERNEL   0 linear, x.z\n"
    "              1 polynomial, (gamma x.z + coef0)^degree\n"
    "              2 RBF, exp(-gamma |x - z|^2) (default)\n"
    "              3 sigmoid, tanh(gamma x.z + coef0)\n"
    "              4 precomputed: DATA holds the kernel values\n"
    "  -d DEGREE   default 3\n"
    "  -g GAMMA    default 1 / the highest feature index\n"
    "  -r COEF0    default 0\n"
    "  -c C        for types 0, 3 and 4 (default 1)\n"
    "  -n NU       for types 1, 2 and 4 (default 0.5)\n"
    "  -p EPSILON  the tube's half-width, for type 3 (default 0.1)\n"
    "  -e GAP      the tolerance (default 0.001)\n"
    "  -b 0|1      also fit probabilities (default 0)\n"
    "  -wi WEIGHT  multiply C for the class labelled i, for type 0\n"
    "  -v FOLDS    cross-validate, and write no model\n"
    "  -q          print no notes, and no results but those of -v\n"
    "  -m MB, -h 0|1  LIBSVM's cache and shrinking, which have no effect here\n";

/* As in LIBSVM, two weights for one label multiply. */
static void read_weight(svm_line *line, svm_problem *problem) {
    class_weight given = {0};
    if (!parse_decimal(line->flag + 2, &given.label) || !is_svm_label(given.label)) {
        fail("%s: -w is followed at once by a whole-number label, as in -w1 5 or -w-1 5",
             line->flag);
    }
    given.weight = line_number(line);
    for (int64_t i = 0; i < problem->weight_count; i++) {
        if (problem->weights[i].label == given.label) {
            problem->weights[i].weight *= given.weight;
            return;
        }
    }
    APPEND(problem->weights, problem->weight_count, given);
}

static void read_flag(svm_line *line, char flag, svm_problem *problem, int *folds) {
    double cache = 0;
    static const char numeric[] = "grcnpem";
    double *const numbers[] = {
        &problem->kernel.gamma, &problem->kernel.coef0, &problem->C, &problem->nu,
        &problem->epsilon,      &problem->tolerance,    &cache};
    switch (flag) {
    case 's':
        problem->type = line_integer(line, 0, TYPE_COUNT - 1);
        break;
    case 't':
        problem->kernel.form = line_integer(line, 0, FORM_COUNT - 1);
        break;
    case 'd':
        problem->kernel.degree = line_integer(line, 0, HIGHEST_DEGREE);
        break;
    case 'b':
        problem->probability = line_integer(line, 0, 1);
        break;
    case 'v':
        *folds = line_integer(line, 2, INT32_MAX);
        break;
    case 'h':
        line_integer(line, 0, 1);
        break;
    case 'w':
        read_weight(line, problem);
        break;
    case 'q':
        problem->quiet = true;
        break;
    default:
        *numbers[strchr(numeric, flag) - numeric] = line_number(line);
    }
}

/* Scripts and grid searches pass the same flags to every type and kernel, so these are no errors.
 */
static void note_idle_flags(const svm_line *line, const svm_problem *problem) {
    const svm_type type = problem->type;
    const svm_form form = problem->kernel.form;
    const struct {
        char letter;
        bool idle;
        const char *reason;
    } flags[] = {
        {'d', form != POLYNOMIAL, "this kernel has no degree"},
        {'g', !form_has_gamma(form), "this kernel has no gamma"},
        {'r', !form_has_coef0(form), "this kernel has no coef0"},
        {'c', type == NU_SVC || type == ONE_CLASS, "this type has nu in place of C"},
        {'n', type == C_SVC || type == EPSILON_SVR, "nu is for -s 1, 2 and 4"},
        {'p', type != EPSILON_SVR, "epsilon is for -s 3"},
        {'b', problem->probability && line->given['v'] && !type_classifies(type),
         "cross-validation uses only a classifier's probabilities"},
        {'m', true, "mercer sizes its own memory"},
        {'h', true, "mercer always shrinks, and checks every row at the end"},
    };
    for (int i = 0; i < COUNT_OF(flags); i++) {
        if (flags[i].idle && line->given[(int)flags[i].letter]) {
            note("-%c has no effect: %s", flags[i].letter, flags[i].reason);
        }
    }
    if (line->given['w'] && type != C_SVC) {
        warning("-w has no effect: as in LIBSVM, class weights are for -s 0");
    }
}

static void validate(const svm_problem *problem, int folds) {
    const svm_score score = rows_score(&problem->rows, problem_validate(problem, folds));
    if (type_regresses(problem->type)) {
        print(stdout, "Cross Validation Mean squared error = %g\n", score.squared_error);
        print(stdout, "Cross Validation Squared correlation coefficient = %g\n",
              score.squared_correlation);
    } else {
        print(stdout, "Cross Validation Accuracy = %g%%\n", score.accuracy);
    }
}

static void train(const svm_problem *problem, const char *path) {
    svm_model svm = problem_fit(problem, NULL);
    if (problem->probability && svm.type == ONE_CLASS) {
        svm_mark_density(&svm, &problem->rows);
    } else if (problem->probability && type_regresses(svm.type)) {
        svm.A = allocate(1, sizeof *svm.A);
        svm.A[0] = problem_noise_scale(problem);
        if (!problem->quiet) {
            print(stdout, NOISE_LINES " %g\n", svm.A[0]);
        }
    }
    svm_write(&svm, path);
}

int command_svm_train(int argc, const char **argv) {
    svm_line line = {.usage = USAGE, .argc = argc, .argv = argv};
    svm_problem problem = {
        .kernel = {RBF, .degree = 3}, .C = 1, .nu = 0.5, .epsilon = 0.1, .tolerance = 1e-3};
    int folds = 0;
    for (char flag = 0; (flag = line_next_flag(&line, "stdgrcnpmehbwvq"));) {
        read_flag(&line, flag, &problem, &folds);
    }
    const text_list files = line_files(&line, 1, 2);
    report_set_quiet(problem.quiet);
    note_idle_flags(&line, &problem);
    const char *model_path =
        files.count > 1 ? files.items[1] : text_format("%s.model", basename(files.items[0]));
    if (folds == 0) {
        output_check(model_path, OUTPUT_LIBSVM_MODEL, (text_list){files.items, 1});
    } else if (files.count > 1) {
        note("-v writes no model, so %s is left as it is", model_path);
    }

    session run = session_start_libsvm();
    problem_open(&problem, run.context, files.items[0]);
    if (folds > 0) {
        validate(&problem, folds);
    } else {
        train(&problem, model_path);
    }
    mercer_data_destroy(problem.data);
    session_end(&run);
    return EXIT_DONE;
}

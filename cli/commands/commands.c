#include "commands/commands.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/report.h"
#include "common/text.h"

#include <mercer.h>
#include <string.h>

static const struct command {
    const char *name;
    int (*run)(int argc, const char **argv);
    const char *purpose;
} commands[] = {
    {"fit", command_fit, "fit a model to a data file"},
    {"predict", command_predict, "apply a model to a data file"},
    {"evaluate", command_evaluate, "score a model on labelled rows, beside a constant"},
    {"explain", command_explain, "find which columns move a model's scores"},
    {"compare", command_compare, "rank kernels and settings by cross-validation, and fit the best"},
    {"risk", command_risk, "find the bias and variance of several kernels on one sample"},
    {"spectrum", command_spectrum, "find a kernel's eigenvalues on some rows, or do kernel PCA"},
    {"inspect", command_inspect, "describe a model, or list its coefficients or weights"},
    {"plot", command_plot, "draw a model with its data"},
    {"make", command_make, "generate a small data set"},
    {"gram", command_gram, "print a kernel matrix or a design matrix"},
    {"export", command_export, "write a model as one C file that needs only libm"},
    {"convert", command_convert, "move a model between mercer's and LIBSVM's formats"},
    {"svm-train", command_svm_train, "stand in for LIBSVM's svm-train"},
    {"svm-predict", command_svm_predict, "stand in for LIBSVM's svm-predict"},
    {"svm-scale", command_svm_scale, "stand in for LIBSVM's svm-scale"},
};

static void print_help(FILE *stream) {
    print(stream, "Usage: mercer COMMAND [ARGUMENT...]\n\n"
                  "Kernel machines: support vector machines, kernel ridge and their kin.\n\n");
    for (int i = 0; i < COUNT_OF(commands); i++) {
        print(stream, "  %-12s %s\n", commands[i].name, commands[i].purpose);
    }
    print(stream, "\nFor example:\n"
                  "  mercer fit penguins.csv --target species -o model.safetensors\n"
                  "  mercer predict model.safetensors new.csv\n\n"
                  "'mercer COMMAND --help' lists a command's options.\n");
}

static const struct command *find_command(const char *name) {
    for (int i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(name, commands[i].name)) {
            return &commands[i];
        }
    }
    return NULL;
}

static int dispatch(int argc, const char **argv) {
    /* Through a link, such as svm-train, the program's own name is the command. */
    const struct command *command = argc > 0 ? find_command(basename(argv[0])) : NULL;
    if (command) {
        return command->run(argc, argv);
    }
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h") || text_equal(argv[1], "help")) {
        print_help(stdout);
        return EXIT_DONE;
    }
    if (text_equal(argv[1], "--version")) {
        print(stdout, "mercer %s\n", mercer_version());
        return EXIT_DONE;
    }
    command = find_command(argv[1]);
    if (!command) {
        fail_usage("there is no command '%s'; 'mercer --help' lists them", argv[1]);
    }
    return command->run(argc - 1, argv + 1);
}

int run_command_line(int argc, char **argv) {
    const int status = dispatch(argc, (const char **)argv);
    output_flush_standard();
    release_all();
    return status;
}

#include "commands/commands.h"
#include "common/fit_flags.h"
#include "common/process.h"
#include "common/summary.h"

#include <string.h>

/* A column's name in the spec may pass for either word, which only raises the evidence's bound. */
static bool asks_to_learn(const mercer_fit_options *options) {
    const char *spec = options->kernel ? options->kernel : "";
    return options->learn_C || strcasestr(spec, "learn") || strcasestr(spec, "auto");
}

static void report(const session *run, const mercer_model *model, const mercer_fit_options *options,
                   double read, double fit) {
    session_cancel_after(options->time_limit - fit);
    const double evidence = summary_evidence(
        run, model, asks_to_learn(options) ? EVIDENCE_ROWS : PLAIN_FIT_EVIDENCE_ROWS);
    if (run->json) {
        json_t *object = summary_to_json(model, evidence);
        put_json(object, "path", json_string(summary_of(model).path));
        put_json(object, "seconds", json_pack("{s:f, s:f}", "read", read, "fit", fit));
        write_json(stdout, object);
    } else {
        summary_print(model, evidence);
        summary_line("seconds", "%.3f to read, %.3f to fit", read, fit);
    }
}

/* The file is read as the training data was, but needs no targets or weights. */
static mercer_data *read_centres(const session *run, const char *path, data_flags flags,
                                 const dataset *train) {
    flags.target = flags.weights = flags.labels = NULL;
    flags.ignore = flags.categorical = flags.keep = (text_list){0};
    return dataset_read(run, &(data_request){.path = path, .flags = &flags, .like = &train->schema})
        .data;
}

/* With centres, each rank keeps only its share of the rows, wherever the library allows that. */
static dataset read_training(const session *run, data_request request,
                             const mercer_fit_options *options, bool has_centres) {
    const bool platt = options->probability && !text_equal(options->loss, "logistic");
    const bool holds_out = platt || options->intervals || options->threshold_rule;
    if (has_centres && !holds_out && !request.precomputed) {
        request.part = process.rank;
        request.parts = process.rank_count;
    }
    const dataset train = dataset_read(run, &request);
    if (request.parts > 1) {
        mercer_data_set_share(train.data, train.first_row);
    }
    return train;
}

int command_fit(int argc, const char **argv) {
    parser line = {
        .command = "fit",
        .synopsis = "DATA -o MODEL",
        .about = "Fits f(x) = sum_i alpha_i k(x, x_i) + intercept, and prints a summary.\n"
                 "DATA is a table, LIBSVM text or .npy, maybe compressed; - is standard input.\n"
                 "Exit status 3 means that the model was written, but has not converged.\n\n"
                 "--kernel auto learns a kernel for a table, and chooses whatever else is unset.\n"
                 "In a spec, learn stands for a number to find from the data, and learn(2) starts\n"
                 "it at 2; scale=learn finds one for each column. -C learn finds C. The summary\n"
                 "shows what was learned.\n\n"
                 "  mercer fit penguins.csv --target species -o model.safetensors\n"
                 "  mercer fit data.csv --kernel auto -o model.safetensors\n"
                 "  mercer fit data.csv --kernel 'matern(scale=learn)' -C learn -o model\n"
                 "  mercer fit train.svm.xz --kernel 'rbf(gamma=2)' -C 32 -o model.safetensors",
        .fewest_arguments = 1,
        .most_arguments = 1};
    const char *path = NULL;
    const option own[] = {{"output", 'o', "MODEL", "the model file to write", .text = &path}};
    const char *centre_path = NULL;
    const option given[] = {{"center-file", 0, "FILE",
                             "use these rows as centres; they have DATA's input columns",
                             .text = &centre_path}};
    fit_flags flags = {0};
    data_flags reading = {0};
    parser_add(&line, "Output", own, COUNT_OF(own));
    fit_flags_add(&line, &flags);
    parser_add(&line, "Given centres", given, COUNT_OF(given));
    data_flags_add(&line, &reading);
    session run = session_start(&line, argc, argv);

    if (flags.kernels.count > 1) {
        fail_usage("--kernel is given twice; add kernels in one spec, such as 'rbf + linear'");
    }
    mercer_fit_options options = fit_flags_resolve(&flags);
    options.kernel = flags.kernels.count > 0 ? flags.kernels.items[0] : NULL;
    options.learn_C = option_learns(&flags.C) | option_learns(&flags.lambda);
    options.C = option_number("-C", flags.C);
    options.lambda = option_number("--lambda", flags.lambda);
    check_model_path(&run, path);

    const data_request request = fit_flags_request(&flags, &reading, run.arguments.items[0]);
    dataset train = read_training(&run, request, &options, options.centers > 0 || centre_path);
    mercer_data *centres = centre_path ? read_centres(&run, centre_path, reading, &train) : NULL;
    options.center_data = centres;
    options.task = task_for(options.task, &train);
    const double start = seconds_now();
    mercer_model *model = NULL;
    check(&run, mercer_fit(run.context, train.data, &options, &model));
    const double seconds = seconds_now() - start;
    save_model(&run, model, path);
    report(&run, model, &options, train.seconds, seconds);

    const bool converged = summary_of(model).converged;
    mercer_model_destroy(model);
    mercer_data_destroy(centres);
    mercer_data_destroy(train.data);
    session_end(&run);
    return converged ? EXIT_DONE : EXIT_NOT_CONVERGED;
}

#include "commands/commands.h"
#include "commands/formula.h"
#include "commands/risk_flags.h"
#include "commands/risk_table.h"
#include "common/memory.h"
#include "common/output.h"
#include "plot/risk_picture.h"

#include <inttypes.h>

static void check_outputs(const session *run, const risk_flags *flags) {
    const char *const paths[] = {flags->rows ? NULL : run->arguments.items[0], flags->test,
                                 flags->beta, flags->covariance};
    text_list inputs = {0};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        if (paths[i]) {
            APPEND(inputs.items, inputs.count, paths[i]);
        }
    }
    output_check(flags->output, OUTPUT_CSV, inputs);
    if (flags->picture) {
        plot_check(flags->picture, inputs);
    }
}

/* Reads DATA, or with `like` the test rows, which need no target and have no weights. */
static dataset read_rows(const session *run, const risk_flags *flags, const schema *like,
                         const double **truth) {
    data_flags reading = flags->reading;
    if (like) {
        reading.target = reading.labels = reading.weights = NULL;
    }
    aside_column column = {"--truth-column", flags->truth_column, .kind = ASIDE_NUMBERS};
    const data_request request = {.path = like ? flags->test : run->arguments.items[0],
                                  .flags = &reading,
                                  .like = like,
                                  .keep_columns = true,
                                  .every_row = like && flags->output,
                                  .precomputed = flags->kernels.count > 0 &&
                                                 is_precomputed(flags->kernels.items[0]),
                                  .aside = &column,
                                  .aside_count = 1};
    const dataset rows = dataset_read(run, &request);
    *truth = column.values;
    return rows;
}

static void read_beta(const session *run, const char *path, mercer_risk_options *options) {
    int64_t rows = 0;
    int64_t columns = 0;
    options->beta = read_number_matrix(run, path, &rows, &columns);
    options->beta_count = rows * columns;
    if (rows > 1 && columns > 1) {
        fail("--beta: %s has %" PRId64 " rows and %" PRId64
             " columns, but must be one row or one column",
             path, rows, columns);
    }
}

static void read_covariance(const session *run, const char *path, mercer_risk_options *options) {
    int64_t rows = 0;
    int64_t columns = 0;
    options->covariance = read_number_matrix(run, path, &rows, &columns);
    if (options->beta && (rows != options->beta_count || columns != options->beta_count)) {
        fail("--covariance: %s is %" PRId64 " by %" PRId64
             ", but needs a row and a column for each "
             "of the %" PRId64 " values of --beta",
             path, rows, columns, options->beta_count);
    }
}

static void read_truth(const char *text, const schema *inputs, mercer_risk_options *options) {
    options->truth = formula_evaluate;
    options->truth_user = formula_parse("--truth", text, inputs);
    if (formula_items(options->truth_user).count != 1) {
        fail_usage("--truth takes one formula, whose numbers have a decimal point, not a comma");
    }
}

/* The kernels come first, and then the maps. */
static void list_kernels(const risk_flags *flags, const schema *inputs,
                         mercer_risk_options *options) {
    text_list names = {0};
    for (int64_t i = 0; i < flags->kernels.count; i++) {
        APPEND(names.items, names.count, flags->kernels.items[i]);
    }
    const mercer_risk_callback **callbacks =
        allocate(names.count + flags->maps.count, sizeof(void *));
    mercer_risk_callback *maps = allocate(flags->maps.count, sizeof *maps);
    for (int64_t i = 0; i < flags->maps.count; i++) {
        formula *features = formula_parse("--map", flags->maps.items[i], inputs);
        maps[i] = (mercer_risk_callback){sizeof *maps, formula_items(features).count,
                                         formula_evaluate, .user = features};
        callbacks[names.count] = &maps[i];
        APPEND(names.items, names.count, text_format("map(%s)", flags->maps.items[i]));
    }
    options->kernels = names.items;
    options->kernel_count = names.count;
    options->callbacks = flags->maps.count > 0 ? callbacks : NULL;
}

static void study(const session *run, const risk_flags *flags, const dataset *data,
                  const dataset *test, mercer_risk_options options) {
    risk_picture picture = {flags->picture, data, test, &options, .points = NULL};
    if (flags->picture) {
        risk_picture_prepare(run, &picture);
        options.points = picture.points;
    }
    const double start = seconds_now();
    mercer_risk_result *result = NULL;
    check(run, mercer_risk(run->context, data->data, &options, &result));
    const double seconds = seconds_now() - start;

    mercer_risk_candidate *candidates = NULL;
    int64_t count = 0;
    for (mercer_risk_candidate next = {.size = sizeof next};
         mercer_risk_result_candidate(result, count, &next);) {
        APPEND(candidates, count, next);
    }
    if (flags->picture) {
        risk_picture_draw(&picture, candidates, count);
    }
    const risk_report report = {data, &options, candidates, count};
    if (flags->output) {
        risk_write_predictions(&report, flags->output, test->rows);
    }
    if (run->json) {
        risk_print_json(&report, seconds);
    } else if (!flags->output || !is_standard_stream(flags->output)) {
        risk_print(&report);
    }
    mercer_risk_result_destroy(result);
    mercer_data_destroy(picture.points);
}

int command_risk(int argc, const char **argv) {
    parser line = {
        .command = "risk",
        .synopsis = "[DATA] --kernel SPEC... --noise SIGMA",
        .about =
            "Finds the squared bias and the variance of squared-loss fits to the inputs in\n"
            "DATA, side by side. Nothing is scaled, there is no intercept, and every column\n"
            "that no option names is an input. --target adds the risk of the labels at hand.\n\n"
            "  mercer make sine --rows 12 -o sine.csv\n"
            "  mercer risk sine.csv --target y --noise 0.1 --truth 'sin(pi*x1)' \\\n"
            "    --test-dist 'uniform(-1,1)' --kernel 'legendre(degree={3,20})' --plot fits.png\n\n"
            "--rows averages over drawn samples, and --splits over parts of real data.\n\n"
            "  mercer risk --rows 30,100,300 --test-dist 'uniform(-1,1)' --noise 1 \\\n"
            "    --kernel exponential --map '1, x, abs(x)' --plot variance.png\n"
            "  mercer risk train.csv --target y --test test.csv --splits 8 --kernel rbf",
        .most_arguments = 1};
    risk_flags flags = {0};
    risk_flags_add(&line, &flags);
    session run = session_start(&line, argc, argv);
    mercer_risk_options options = risk_flags_resolve(&run, &flags);
    check_outputs(&run, &flags);

    const dataset data = flags.rows ? (dataset){.schema.column_count = options.features}
                                    : read_rows(&run, &flags, NULL, &options.truth_values);
    const dataset test = flags.test
                             ? read_rows(&run, &flags, &data.schema, &options.test_truth_values)
                             : (dataset){0};
    options.test = test.data;
    if (flags.beta) {
        read_beta(&run, flags.beta, &options);
    }
    if (flags.covariance) {
        read_covariance(&run, flags.covariance, &options);
    }
    if (flags.truth) {
        read_truth(flags.truth, &data.schema, &options);
    }
    list_kernels(&flags, &data.schema, &options);
    study(&run, &flags, &data, &test, options);

    for (int64_t i = flags.kernels.count; options.callbacks && i < options.kernel_count; i++) {
        formula_destroy(options.callbacks[i]->user);
    }
    formula_destroy(options.truth_user);
    mercer_data_destroy(test.data);
    mercer_data_destroy(data.data);
    session_end(&run);
    return EXIT_DONE;
}

#include "commands/commands.h"
#include "commands/risk_formula.h"
#include "commands/risk_table.h"
#include "common/memory.h"
#include "plot/risk_picture.h"

#include <inttypes.h>
#include <string.h>

typedef struct risk_flags {
    text_list kernels;
    const char *noise, *lambdas, *picture;
    const char *truth, *truth_column, *beta;
    const char *distribution, *test, *covariance, *samples;
} risk_flags;

static void add_flags(parser *line, risk_flags *flags) {
    const option candidates[] = {
        {"kernel", 0, "SPEC", "repeat it, or put lists such as {1..100} in it",
         .list = &flags->kernels},
        {"lambda", 0, "LIST", "such as 0,1e-3,0.1 (default 0: interpolate)",
         .text = &flags->lambdas},
        {"noise", 0, "SIGMA", "the labels' standard deviation", .text = &flags->noise},
        {"plot", 0, "FILE", "draw the fits, or the risk along a sweep (.png, .svg, .pdf)",
         .text = &flags->picture},
    };
    const option truths[] = {
        {"truth", 0, "EXPR", "a formula in column names or x1, x2, ...", .text = &flags->truth},
        {"truth-column", 0, "COL", "a column of DATA and of --test", .text = &flags->truth_column},
        {"beta", 0, "FILE", "weights on the map that all kernels share before their transforms",
         .text = &flags->beta},
    };
    const option tests[] = {
        {"test-dist", 0, "DIST", "'uniform(a,b)' or 'normal(mean,sd)', for each input",
         .text = &flags->distribution},
        {"test", 0, "FILE", "rows with the inputs of DATA", .text = &flags->test},
        {"covariance", 0, "FILE", "the mean of features times features', for the map of --beta",
         .text = &flags->covariance},
        {"samples", 0, "N", "draws from --test-dist, where it is sampled (default 10000)",
         .text = &flags->samples},
    };
    parser_add(line, "Candidates", candidates, COUNT_OF(candidates));
    parser_add(line, "Truth (one, or none for the variance alone)", truths, COUNT_OF(truths));
    parser_add(line, "Test inputs (one of the first three)", tests, COUNT_OF(tests));
}

static void parse_distribution(const char *text, mercer_risk_options *options) {
    static const char *const names[] = {"uniform", "normal"};
    char name[16] = "";
    char inside[128] = "";
    int end = 0;
    (void)sscanf(text, " %15[a-z] (%127[^)]) %n", name, inside, &end);
    const int family = text_find(name, names, COUNT_OF(names));
    const text_list numbers = text_split(inside);
    double *parameters = options->distribution_parameters;
    if (family < 0 || end == 0 || text[end] || numbers.count != 2 ||
        !parse_decimal(numbers.items[0], &parameters[0]) ||
        !parse_decimal(numbers.items[1], &parameters[1])) {
        fail_usage("--test-dist takes 'uniform(a,b)' or 'normal(mean,sd)', not '%s'", text);
    }
    options->distribution = family == 0 ? MERCER_DISTRIBUTION_UNIFORM : MERCER_DISTRIBUTION_NORMAL;
}

/* What the flags say without any file. */
static mercer_risk_options resolve_flags(const risk_flags *flags) {
    if (flags->kernels.count == 0 || !flags->noise) {
        fail_usage("risk needs at least one --kernel, and --noise; see 'mercer risk --help'");
    }
    if (flags->samples && !flags->distribution) {
        fail_usage("--samples counts draws from --test-dist, which is not given");
    }
    mercer_risk_options options;
    mercer_risk_options_init(&options, sizeof options);
    options.kernels = flags->kernels.items;
    options.kernel_count = flags->kernels.count;
    options.noise = option_number("--noise", flags->noise);
    options.samples = option_integer("--samples", flags->samples, 2, INT32_MAX, 0);
    const text_list items = text_split(flags->lambdas);
    double *lambdas = allocate(items.count, sizeof *lambdas);
    for (int64_t i = 0; i < items.count; i++) {
        lambdas[i] = option_number("--lambda", items.items[i]);
    }
    options.lambdas = lambdas;
    options.lambda_count = items.count;
    if (flags->distribution) {
        parse_distribution(flags->distribution, &options);
    }
    return options;
}

static void check_picture(const session *run, const risk_flags *flags) {
    const char *const paths[] = {run->arguments.items[0], flags->test, flags->beta,
                                 flags->covariance};
    text_list inputs = {0};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        if (paths[i]) {
            APPEND(inputs.items, inputs.count, paths[i]);
        }
    }
    plot_check(flags->picture, inputs);
}

/* Reads DATA, or with `like` the test rows, which need no target and have no weights. */
static dataset read_rows(const session *run, const risk_flags *flags, data_flags reading,
                         const schema *like, const double **truth) {
    if (like) {
        reading.target = reading.labels = reading.weights = NULL;
    }
    aside_column column = {"--truth-column", flags->truth_column, .kind = ASIDE_NUMBERS};
    const data_request request = {.path = like ? flags->test : run->arguments.items[0],
                                  .flags = &reading,
                                  .like = like,
                                  .keep_columns = true,
                                  .precomputed = is_precomputed(flags->kernels.items[0]),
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
    if (run->json) {
        risk_print_json(data, candidates, count, seconds);
    } else {
        risk_print(data, candidates, count);
    }
    mercer_risk_result_destroy(result);
    mercer_data_destroy(picture.points);
}

int command_risk(int argc, const char **argv) {
    parser line = {
        .command = "risk",
        .synopsis = "DATA --kernel SPEC... --noise SIGMA",
        .about =
            "Finds the squared bias and the variance of squared-loss fits to the inputs in\n"
            "DATA, side by side. Nothing is scaled, there is no intercept, and every column\n"
            "that no option names is an input. --target adds the risk of the labels at hand.\n\n"
            "  mercer make sine --rows 12 -o sine.csv\n"
            "  mercer risk sine.csv --target y --noise 0.1 --truth 'sin(pi*x1)' \\\n"
            "    --test-dist 'uniform(-1,1)' --kernel 'legendre(degree={3,20})' --plot fits.png",
        .fewest_arguments = 1,
        .most_arguments = 1};
    risk_flags flags = {0};
    data_flags reading = {0};
    add_flags(&line, &flags);
    data_flags_add(&line, &reading);
    session run = session_start(&line, argc, argv);
    mercer_risk_options options = resolve_flags(&flags);
    if (flags.picture) {
        check_picture(&run, &flags);
    }

    const dataset data = read_rows(&run, &flags, reading, NULL, &options.truth_values);
    const dataset test =
        flags.test ? read_rows(&run, &flags, reading, &data.schema, &options.test_truth_values)
                   : (dataset){0};
    options.test = test.data;
    if (flags.beta) {
        read_beta(&run, flags.beta, &options);
    }
    if (flags.covariance) {
        read_covariance(&run, flags.covariance, &options);
    }
    if (flags.truth) {
        options.truth = formula_evaluate;
        options.truth_user = formula_parse(flags.truth, &data.schema);
    }
    study(&run, &flags, &data, &test, options);

    formula_destroy(options.truth_user);
    mercer_data_destroy(test.data);
    mercer_data_destroy(data.data);
    session_end(&run);
    return EXIT_DONE;
}

#include "commands/risk_flags.h"

#include "common/memory.h"
#include "common/output.h"

#include <math.h>

void risk_flags_add(parser *line, risk_flags *flags) {
    const option candidates[] = {
        {"kernel", 0, "SPEC", "repeat it, or put lists such as {1..100} in it",
         .list = &flags->kernels},
        {"map", 0, "EXPRS", "a map of your own, such as '1, x, abs(x)'; may be repeated",
         .list = &flags->maps},
        {"lambda", 0, "LIST", "such as 0,1e-3,0.1 (default 0: interpolate)",
         .text = &flags->lambdas},
        {"noise", 0, "SIGMA", "the labels' standard deviation", .text = &flags->noise},
        {"plot", 0, "FILE", "draw the fits, or the risk along a sweep (.png, .svg, .pdf)",
         .text = &flags->picture},
        {"output", 'o', "FILE", "write each candidate's predictions on --test, as CSV",
         .text = &flags->output},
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
        {"samples", 0, "N",
         "draws from --test-dist, where it is sampled (default 10000, or 2000 a repeat)",
         .text = &flags->samples},
    };
    const option samples[] = {
        {"rows", 0, "LIST", "in place of DATA, draw samples of these sizes from --test-dist",
         .text = &flags->rows},
        {"features", 0, "D", "with --rows: the inputs of a row (default 1)",
         .text = &flags->features},
        {"repeats", 0, "N", "with --rows: the samples to average over (default 20)",
         .text = &flags->repeats},
        {"splits", 0, "S", "fit S parts of DATA, and score them on --test; needs no truth or noise",
         .text = &flags->splits},
    };
    parser_add(line, "Candidates", candidates, COUNT_OF(candidates));
    parser_add(line, "Truth (one, or none for the variance alone)", truths, COUNT_OF(truths));
    parser_add(line, "Test inputs (one of the first three)", tests, COUNT_OF(tests));
    parser_add(line, "Many samples", samples, COUNT_OF(samples));
    data_flags_add(line, &flags->reading);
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

static void resolve_samples(const risk_flags *flags, mercer_risk_options *options) {
    const text_list items = text_split(flags->rows);
    int64_t *rows = allocate(items.count, sizeof *rows);
    for (int64_t i = 0; i < items.count; i++) {
        rows[i] = option_integer("--rows", items.items[i], 1, INT32_MAX, 0);
    }
    options->rows = rows;
    options->rows_count = items.count;
    options->features =
        option_integer("--features", flags->features, 1, INT32_MAX, flags->rows ? 1 : 0);
    options->repeats =
        option_integer("--repeats", flags->repeats, 1, INT32_MAX, flags->rows ? 20 : 0);
    options->splits = option_integer("--splits", flags->splits, 2, INT32_MAX, 0);
}

static void check_source(const session *run, const risk_flags *flags) {
    const data_flags *reading = &flags->reading;
    if (!flags->rows == (run->arguments.count == 0)) {
        fail_usage("risk takes either DATA, or --rows to draw samples; see 'mercer risk --help'");
    }
    if (flags->rows && (flags->test || flags->truth_column || reading->target || reading->labels ||
                        reading->weights || reading->ignore.count || reading->categorical.count)) {
        fail_usage("--rows draws the samples and the test inputs from --test-dist, so it takes no "
                   "--test, and no flag that names a column");
    }
}

mercer_risk_options risk_flags_resolve(const session *run, const risk_flags *flags) {
    check_source(run, flags);
    if (flags->kernels.count + flags->maps.count == 0) {
        fail_usage("risk needs at least one --kernel or --map; see 'mercer risk --help'");
    }
    if (flags->output && is_standard_stream(flags->output) && run->json) {
        fail_usage("--json and -o cannot both have the standard output; give -o a file");
    }
    if (flags->samples && !flags->distribution) {
        fail_usage("--samples counts draws from --test-dist, which is not given");
    }
    mercer_risk_options options;
    mercer_risk_options_init(&options, sizeof options);
    resolve_samples(flags, &options);
    options.predictions = flags->output;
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

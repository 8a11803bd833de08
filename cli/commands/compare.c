#include "commands/commands.h"
#include "commands/compare_report.h"
#include "common/fit_flags.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/summary.h"
#include "plot/gnuplot.h"

#include <math.h>

enum { MOST_FITS = 10000 };

typedef struct compare_flags {
    const char *output, *plot;
    const char *metric, *folds, *test;
    const char *sizes, *extrapolate;
    bool all;
    aside_column aside[3];
    fit_flags fit;
    data_flags reading;
} compare_flags;

enum { FOLD_COLUMN, GROUPS, TIME };

/* The library's request, and for each of its fits the options that set it apart. */
typedef struct request {
    mercer_compare_options options;
    const char **fit_labels;
    mercer_fit_options *fits; /* those that the options point to */
} request;

static void add_flags(parser *line, compare_flags *flags) {
    flags->aside[FOLD_COLUMN].flag = "--fold-column";
    flags->aside[GROUPS].flag = "--groups";
    flags->aside[TIME] = (aside_column){"--time", .kind = ASIDE_TIMES};
    const option own[] = {
        {"output", 'o', "MODEL", "refit the best on all rows, and write it",
         .text = &flags->output},
        {"plot", 0, "FILE", "draw the scores, or any learning curves, as .png, .svg or .pdf",
         .text = &flags->plot},
        {"all", 0, NULL, "list every candidate, and not just the best ten", .flag = &flags->all},
        {"metric", 0, "NAME",
         "accuracy (default), balanced-accuracy, f1, auc, average-precision, log-loss or brier; "
         "mse (default), rmse, mae, r2, pinball (default for quantile), poisson-deviance (default "
         "for poisson) or evidence",
         .text = &flags->metric},
        {"folds", 0, "K|loo", "how many folds (default 5), or leave one out",
         .text = &flags->folds},
        {"groups", 0, "COL", "keep rows that agree in this column in one fold",
         .text = &flags->aside[GROUPS].column},
        {"fold-column", 0, "COL", "take the folds from this column",
         .text = &flags->aside[FOLD_COLUMN].column},
        {"time", 0, "COL", "validate forwards: fit each fold only on rows that are earlier in this",
         .text = &flags->aside[TIME].column},
        {"test", 0, "FILE", "score on this file, in place of folds", .text = &flags->test},
        {"sizes", 0, "N,...", "learning curves: score again, fitted on so many training rows",
         .text = &flags->sizes},
        {"extrapolate", 0, "N", "forecast each score at N training rows, with a range",
         .text = &flags->extrapolate},
    };
    parser_add(line, "Comparison", own, COUNT_OF(own));
    fit_flags_add(line, &flags->fit);
    data_flags_add(line, &flags->reading);
}

static const double *read_numbers(const char *flag, const char *text, int64_t *count) {
    if (!text) {
        return NULL;
    }
    const text_list items = text_split(text);
    double *values = allocate(items.count, sizeof *values);
    for (int64_t i = 0; i < items.count; i++) {
        values[i] = option_number(flag, items.items[i]);
    }
    *count = items.count;
    return values;
}

static const int64_t *read_sizes(const char *text, int64_t *count) {
    if (!text) {
        return NULL;
    }
    const text_list items = text_split(text);
    int64_t *sizes = allocate(items.count, sizeof *sizes);
    for (*count = 0; *count < items.count; ++*count) {
        sizes[*count] = option_integer("--sizes", items.items[*count], 2, INT32_MAX, 0);
    }
    return sizes;
}

/* One fit for each combination of the options that were given as lists, the first outermost. */
static void expand_fits(const fit_flags *given, bool learn_C, request *wanted) {
    static const char *const names[] = {"loss", "epsilon", "nu", "delta", "quantile", "centers"};
    fit_flags one = *given;
    const char **slots[] = {&one.loss,  &one.epsilon,  &one.nu,
                            &one.delta, &one.quantile, &one.centers};
    text_list lists[COUNT_OF(slots)];
    int64_t count = 1;
    for (int k = 0; k < COUNT_OF(slots); k++) {
        lists[k] = text_split(*slots[k]);
        count *= lists[k].count ? lists[k].count : 1;
        if (count > MOST_FITS) {
            fail_usage("the lists go past the limit on candidate count, %d", MOST_FITS);
        }
    }
    mercer_fit_options *fits = wanted->fits = allocate(count, sizeof *fits);
    const mercer_fit_options **pointers = allocate(count, sizeof(void *));
    wanted->fit_labels = allocate(count, sizeof *wanted->fit_labels);
    for (int64_t i = 0; i < count; i++) {
        wanted->fit_labels[i] = "";
        for (int64_t k = COUNT_OF(slots) - 1, rest = i; k >= 0; k--) {
            if (lists[k].count > 1) {
                *slots[k] = lists[k].items[rest % lists[k].count];
                rest /= lists[k].count;
                wanted->fit_labels[i] =
                    text_format(" %s=%s%s", names[k], *slots[k], wanted->fit_labels[i]);
            }
        }
        fits[i] = fit_flags_resolve(&one);
        fits[i].learn_C = learn_C;
        pointers[i] = &fits[i];
    }
    wanted->options.fit_count = count;
    wanted->options.fits = pointers;
}

static request read_request(const compare_flags *flags) {
    request wanted;
    mercer_compare_options *options = &wanted.options;
    mercer_compare_options_init(options, sizeof *options);
    fit_flags given = flags->fit;
    const bool learn_C = option_learns(&given.C) | option_learns(&given.lambda);
    expand_fits(&flags->fit, learn_C, &wanted);
    options->kernel_count = flags->fit.kernels.count;
    options->kernels = flags->fit.kernels.items;
    options->C = read_numbers("-C", given.C, &options->strength_count);
    options->lambda = read_numbers("--lambda", given.lambda, &options->strength_count);
    options->metric = flags->metric;
    options->sizes = read_sizes(flags->sizes, &options->size_count);
    options->extrapolate = option_integer("--extrapolate", flags->extrapolate, 2, INT32_MAX, 0);
    options->folds = text_equal(flags->folds, "loo")
                         ? MERCER_LEAVE_ONE_OUT
                         : option_integer("--folds", flags->folds, 2, INT32_MAX, 0);
    return wanted;
}

static void check_outputs(session *run, const compare_flags *flags) {
    text_list files = {0};
    APPEND(files.items, files.count, run->arguments.items[0]);
    if (flags->test) {
        APPEND(files.items, files.count, flags->test);
    }
    run->arguments = files;
    if (flags->output) {
        check_model_path(run, flags->output);
    }
    if (flags->plot && text_equal(flags->plot, flags->output)) {
        fail_usage("-o and --plot name the same file");
    }
    if (flags->plot) {
        plot_check(flags->plot, files);
    }
}

static const int64_t *labels_of(const aside_column *aside, int64_t rows) {
    int64_t *labels = aside->values ? allocate(rows, sizeof *labels) : NULL;
    for (int64_t i = 0; labels && i < rows; i++) {
        labels[i] = (int64_t)aside->values[i];
    }
    return labels;
}

/* The test file is read as the training file was, but holds its own targets. */
static dataset read_test(const session *run, const compare_flags *flags,
                         const data_request *training, const dataset *train) {
    data_flags reading = flags->reading;
    reading.labels = NULL;
    const dataset test = dataset_read(run, &(data_request){.path = flags->test,
                                                           .flags = &reading,
                                                           .like = &train->schema,
                                                           .precomputed = training->precomputed});
    if (!test.has_target) {
        fail("--test: %s has no targets to score against", flags->test);
    }
    return test;
}

static ranking read_ranking(const mercer_comparison *comparison, const request *wanted) {
    ranking result = {.summary = {.size = sizeof result.summary},
                      .by_lambda = wanted->options.lambda != NULL};
    mercer_comparison_summary(comparison, &result.summary);
    result.candidates = allocate(result.summary.candidate_count, sizeof *result.candidates);
    result.labels = allocate(result.summary.candidate_count, sizeof *result.labels);
    if (wanted->options.extrapolate) {
        result.forecasts = allocate(result.summary.candidate_count, sizeof *result.forecasts);
    }
    for (int64_t i = 0; i < result.summary.candidate_count; i++) {
        mercer_compare_candidate *next = &result.candidates[i];
        next->size = sizeof *next;
        mercer_comparison_candidate(comparison, i, next);
        if (result.forecasts) {
            result.forecasts[i].size = sizeof *result.forecasts;
            mercer_comparison_forecast(comparison, i, &result.forecasts[i]);
        }
        const double epsilon = next->options->epsilon;
        const bool searched = !isnan(epsilon) && isnan(wanted->options.fits[next->fit]->epsilon);
        result.labels[i] =
            text_escape(text_format("%s%s%s", next->options->kernel, wanted->fit_labels[next->fit],
                                    searched ? text_format(" epsilon=%g", epsilon) : ""));
    }
    return result;
}

/* Adds the model to the JSON report, if there is one. Returns whether the fit converged. */
static bool refit(const session *run, const mercer_data *data, const mercer_compare_candidate *best,
                  const char *path, json_t *report) {
    mercer_model *model = NULL;
    check(run, mercer_fit(run->context, data, best->options, &model));
    save_model(run, model, path);
    const mercer_summary summary = summary_of(model);
    if (report) {
        put_json(report, "model",
                 summary_to_json(model, summary_evidence(run, model, EVIDENCE_ROWS)));
    } else {
        print(stdout, "wrote %s: the best, refitted on all %lld rows\n", text_escape(path),
              (long long)summary.rows);
    }
    mercer_model_destroy(model);
    return summary.converged;
}

/* The table comes first, so that a failure to refit or to draw does not lose it. */
static bool deliver(const session *run, const compare_flags *flags, const dataset *train,
                    const ranking *result, double start) {
    const mercer_compare_candidate *best = &result->candidates[result->summary.best];
    json_t *report = run->json ? ranking_to_json(result) : NULL;
    if (!report) {
        ranking_print(result, flags->all);
        output_flush_standard();
    }
    const bool converged = !flags->output || refit(run, train->data, best, flags->output, report);
    if (report) {
        put_json(report, "seconds",
                 json_pack("{s:f, s:f}", "read", train->seconds, "fit", seconds_now() - start));
        write_json(stdout, report);
    }
    if (flags->plot) {
        (ranking_has_curves(result) ? curves_plot : ranking_plot)(result, flags->plot);
    }
    return converged && best->converged;
}

int command_compare(int argc, const char **argv) {
    parser line = {
        .command = "compare",
        .synopsis = "DATA [-o MODEL]",
        .about = "Ranks kernels and settings by their scores on held-out rows.\n"
                 "--kernel may be repeated, and may hold lists in braces. -C, --lambda, --loss,\n"
                 "--epsilon, --nu, --delta, --quantile and --centers take lists. Without --kernel\n"
                 "the usual kernels are searched and auto is tried. Without -C or --lambda, C is\n"
                 "searched, or learned in each fold with -C learn or a kernel that learns.\n"
                 "Exit status 3 means that the best candidate has not converged.\n\n"
                 "  mercer compare penguins.csv --target species -o best.safetensors\n"
                 "  mercer compare train.svm --kernel 'rbf(gamma={0.5,2,8})' -C 1,10,100\n"
                 "  mercer compare data.csv --kernel rbf --sizes 250,500,1000 --extrapolate 8000",
        .fewest_arguments = 1,
        .most_arguments = 1};
    compare_flags flags = {0};
    add_flags(&line, &flags);
    session run = session_start(&line, argc, argv);
    request wanted = read_request(&flags);
    flags.plot = process.rank == 0 ? flags.plot : NULL;
    check_outputs(&run, &flags);

    data_request training = fit_flags_request(&flags.fit, &flags.reading, run.arguments.items[0]);
    training.aside = flags.aside;
    training.aside_count = COUNT_OF(flags.aside);
    dataset train = dataset_read(&run, &training);
    const dataset test = flags.test ? read_test(&run, &flags, &training, &train) : (dataset){0};
    train.seconds += test.seconds;
    wanted.options.fold_labels = labels_of(&flags.aside[FOLD_COLUMN], train.rows);
    wanted.options.groups = labels_of(&flags.aside[GROUPS], train.rows);
    wanted.options.times = flags.aside[TIME].values;
    wanted.options.test = test.data;
    for (int64_t i = 0; i < wanted.options.fit_count; i++) {
        wanted.fits[i].task = task_for(wanted.fits[i].task, &train);
    }

    const double start = seconds_now();
    mercer_comparison *comparison = NULL;
    check(&run, mercer_compare(run.context, train.data, &wanted.options, &comparison));
    const ranking result = read_ranking(comparison, &wanted);
    const bool converged = deliver(&run, &flags, &train, &result, start);
    mercer_comparison_destroy(comparison);
    mercer_data_destroy(test.data);
    mercer_data_destroy(train.data);
    session_end(&run);
    return converged ? EXIT_DONE : EXIT_NOT_CONVERGED;
}

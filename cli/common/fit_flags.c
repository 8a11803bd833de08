#include "common/fit_flags.h"

#include "common/memory.h"

#include <string.h>

void fit_flags_add(parser *line, fit_flags *flags) {
    const option options[] = {
        {"kernel", 0, "SPEC",
         "auto learns one for a table; or such as linear, 'poly(degree=2)', 'matern(scale=learn)' "
         "or '2*rbf(gamma=1) + linear' (default rbf)",
         .list = &flags->kernels},
        {"loss", 0, "NAME",
         "hinge (default to classify), squared-hinge, logistic, squared (default to regress), "
         "epsilon, huber, quantile, poisson or one-class",
         .text = &flags->loss},
        {NULL, 'C', "C", "cost of errors, 1/(n lambda), inf or learn (default 1)",
         .text = &flags->C},
        {"lambda", 0, "L", "penalty, instead of -C; 0 interpolates, and implies --loss squared",
         .text = &flags->lambda},
        {"task", 0, "TASK", "classify or regress (default: by the loss, or else the target)",
         .text = &flags->task},
        {"scale", 0, "HOW", "standard, minmax, rank or none (default: standard for tables)",
         .text = &flags->scale},
        {"no-intercept", 0, NULL, "fit no intercept", .flag = &flags->no_intercept},
        {"epsilon", 0, "E", "half-width of the epsilon loss's tube (default 0.1)",
         .text = &flags->epsilon},
        {"nu", 0, "NU",
         "selects nu-SVC or nu-SVR; under one-class, bounds the share of outliers "
         "(default 0.5)",
         .text = &flags->nu},
        {"delta", 0, "D", "where the Huber loss turns linear (default 1)", .text = &flags->delta},
        {"quantile", 0, "Q", "level of the quantile loss (default 0.5)", .text = &flags->quantile},
        {"probability", 0, NULL, "calibrate class probabilities", .flag = &flags->probability},
        {"threshold", 0, "T",
         "for two classes: f1 or balanced, to choose it on held-out rows; or the least probability "
         "(without one, the least score) that is predicted positive",
         .text = &flags->threshold},
        {"positive", 0, "LABEL", "the positive one of two classes (default: the rarer)",
         .text = &flags->positive},
        {"intervals", 0, NULL, "store held-out residuals, for predict --interval",
         .flag = &flags->intervals},
        {"class-weight", 0, "W", "balanced, or LABEL=w,...", .text = &flags->class_weight},
        {"solver", 0, "NAME",
         "auto (default); direct or cg for squared, logistic and poisson; gd for squared",
         .text = &flags->solver},
        {"centers", 0, "M",
         "approximate a squared, logistic or poisson fit on M of the rows (Nystrom)",
         .text = &flags->centers},
        {"center-choice", 0, "HOW", "uniform (default) or pivoted", .text = &flags->center_choice},
        {"tol", 0, "T", "tolerance (default 1e-8 for squared, logistic and poisson, else 1e-3)",
         .text = &flags->tolerance},
        {"time-limit", 0, "SECONDS", "stop then, and keep the model so far",
         .text = &flags->time_limit},
    };
    parser_add(line, "Model options", options, COUNT_OF(options));
}

static void parse_class_weights(const char *text, mercer_fit_options *options) {
    const text_list pairs = text_split(text);
    const char **labels = allocate(pairs.count, sizeof *labels);
    double *weights = allocate(pairs.count, sizeof *weights);
    for (int64_t i = 0; i < pairs.count; i++) {
        const char *pair = pairs.items[i];
        const char *sign = strrchr(pair, '=');
        if (!sign || !parse_decimal(sign + 1, &weights[i])) {
            fail_usage("--class-weight takes 'balanced' or LABEL=w,..., not '%s'", pair);
        }
        labels[i] = text_format("%.*s", (int)(sign - pair), pair);
    }
    options->class_weight_count = pairs.count;
    options->class_weight_labels = labels;
    options->class_weights = weights;
}

mercer_fit_options fit_flags_resolve(const fit_flags *flags) {
    /* In the order of their enumerations, after AUTO. */
    static const char *const tasks[] = {"classify", "regress"};
    static const char *const scales[] = {"none", "standard", "minmax", "rank"};
    if (flags->C && flags->lambda) {
        fail_usage("give -C or --lambda, not both: C = 1/(n lambda)");
    }
    mercer_fit_options options;
    mercer_fit_options_init(&options, sizeof options);
    options.loss = flags->loss;
    options.solver = flags->solver;
    options.task = 1 + option_choice("--task", flags->task, tasks, COUNT_OF(tasks));
    options.scale = 1 + option_choice("--scale", flags->scale, scales, COUNT_OF(scales));
    options.epsilon = option_number("--epsilon", flags->epsilon);
    options.nu = option_number("--nu", flags->nu);
    options.delta = option_number("--delta", flags->delta);
    options.quantile = option_number("--quantile", flags->quantile);
    options.tolerance = option_number("--tol", flags->tolerance);
    options.time_limit = option_number("--time-limit", flags->time_limit);
    options.centers = option_integer("--centers", flags->centers, 1, INT32_MAX, 0);
    options.center_choice = flags->center_choice;
    options.intercept = !flags->no_intercept;
    options.probability = flags->probability;
    options.intervals = flags->intervals;
    options.positive = flags->positive;
    double threshold = 0;
    if (flags->threshold && parse_decimal(flags->threshold, &threshold)) {
        options.threshold = threshold;
    } else {
        options.threshold_rule = flags->threshold;
    }
    options.balance_classes = text_equal(flags->class_weight, "balanced");
    if (flags->class_weight && !options.balance_classes) {
        parse_class_weights(flags->class_weight, &options);
    }
    return options;
}

bool option_learns(const char **text) {
    const size_t word = strlen("learn");
    if (!*text || strncasecmp(*text, "learn", word) != 0) {
        return false;
    }
    const char *rest = *text + word;
    const int length = (int)strlen(rest);
    const bool starts = length > 2 && rest[0] == '(' && rest[length - 1] == ')';
    if (length == 0 || starts) {
        *text = starts ? text_format("%.*s", length - 2, rest + 1) : NULL;
    }
    return length == 0 || starts;
}

data_request fit_flags_request(const fit_flags *flags, const data_flags *data, const char *path) {
    const bool novelty = text_equal(flags->loss, "one-class");
    if (novelty && (data->target || data->labels)) {
        fail_usage("the one-class loss has no target; leave a column out with --ignore");
    }
    return (data_request){
        .path = path,
        .flags = data,
        .trains = true,
        .needs_target = !novelty,
        .no_target = novelty,
        .any_labels = text_equal(flags->task, "classify"),
        .precomputed = flags->kernels.count > 0 && is_precomputed(flags->kernels.items[0]),
    };
}

mercer_task task_for(mercer_task asked, const dataset *train) {
    return asked == MERCER_TASK_AUTO && train->declares_classes ? MERCER_TASK_CLASSIFY : asked;
}

/* Checks a fit's options, and fills in their defaults. */
#include "base/number.h"
#include "base/sized.h"
#include "data/share.h"
#include "fit/fit.h"

#include <math.h>
#include <string.h>

/* A target of integers with at most this many values is taken for classes. */
enum { MOST_GUESSED_CLASSES = 20 };

static const mercer_fit_options DEFAULTS = {.size = sizeof DEFAULTS,
                                            .C = NAN,
                                            .lambda = NAN,
                                            .epsilon = NAN,
                                            .nu = NAN,
                                            .delta = NAN,
                                            .quantile = NAN,
                                            .tolerance = NAN,
                                            .time_limit = NAN,
                                            .intercept = true,
                                            .threshold = NAN};

void mercer_fit_options_init(mercer_fit_options *options, size_t size) {
    memset(options, 0, size);
    options->size = size;
    copy_sized(options, &DEFAULTS);
}

mercer_status fit_options_read(mercer_context *context, const mercer_fit_options *given,
                               mercer_fit_options *options) {
    *options = DEFAULTS;
    TRY(read_sized(context, "mercer_fit_options", options, given));
    options->kernel = options->kernel ? options->kernel : "rbf";
    return MERCER_OK;
}

/* A target's distinct values, as far as one more than would be taken for classes. */
typedef struct distinct {
    double values[MOST_GUESSED_CLASSES + 1];
    int64_t count;
} distinct;

static void add_distinct(distinct *seen, const double *values, int64_t count, int64_t stride) {
    for (int64_t i = 0; i < count * stride && seen->count <= MOST_GUESSED_CLASSES; i += stride) {
        int at = 0;
        while (at < seen->count && seen->values[at] != values[i]) {
            at++;
        }
        if (at == seen->count && !isnan(values[i])) {
            seen->values[seen->count++] = values[i];
        }
    }
}

static int count_distinct(mercer_context *ranks, const mercer_data *data) {
    distinct own = {0};
    distinct all = {0};
    add_distinct(&own, data->targets, data->rows, data->target_stride);
    for (int rank = 0; rank < ranks_count(ranks); rank++) {
        distinct theirs = own;
        if (ranks_broadcast(ranks, rank, &theirs, sizeof theirs) == MERCER_OK) {
            add_distinct(&all, theirs.values, theirs.count, 1);
        }
    }
    return (int)all.count;
}

static bool is_all_integers(const mercer_data *data) {
    for (int64_t row = 0; row < data->rows; row++) {
        if (fabs(data_target(data, row, 0) - floor(data_target(data, row, 0))) > 0) {
            return false;
        }
    }
    return true;
}

static mercer_task guess_task(mercer_context *context, const mercer_data *data) {
    const bool numeric = data_is_numeric(context, data);
    if (!numeric || data->target_count > 1) {
        return numeric ? MERCER_TASK_REGRESS : MERCER_TASK_CLASSIFY;
    }
    mercer_context *ranks = data_ranks(context, data);
    const bool integers = ranks_total(ranks, !is_all_integers(data)) == 0;
    const int values = integers ? count_distinct(ranks, data) : 0;
    const int classes = values <= MOST_GUESSED_CLASSES ? values : 0;
    if (classes > 2) {
        context_note(context,
                     "the target's %d integer values are taken as classes; use {task=regress} if "
                     "they are quantities",
                     classes);
    } else if (values > MOST_GUESSED_CLASSES) {
        context_note(context,
                     "the target has over %d integer values, so they are taken as quantities; use "
                     "{task=classify} if they are classes",
                     MOST_GUESSED_CLASSES);
    }
    return classes ? MERCER_TASK_CLASSIFY : MERCER_TASK_REGRESS;
}

static mercer_status resolve_loss(mercer_context *context, const mercer_fit_options *options,
                                  const mercer_data *data, settings *result) {
    static const char *const verbs[] = {"", "classify", "regress", "detect novelty"};
    const mercer_task wanted = options->task;
    if ((unsigned)wanted > MERCER_TASK_NOVELTY) {
        return FAIL(context, MERCER_ERROR_OPTION, "unknown task %d", wanted);
    }
    const char *name = loss_at_lambda(options->loss, options->lambda);
    if (!name) {
        result->task = wanted ? wanted : guess_task(context, data);
        const bool logistic = kernel_is_auto(options->kernel) && isnan(options->nu) &&
                              result->task == MERCER_TASK_CLASSIFY;
        result->loss = logistic ? loss_find("logistic") : loss_default(result->task);
        return MERCER_OK;
    }
    const loss_function *loss = result->loss = loss_find(name);
    if (!loss) {
        return FAIL(context, MERCER_ERROR_OPTION, "unknown loss '%s'; choose %s", name,
                    loss_list(NULL).text);
    }
    const bool has_words = !data_is_numeric(context, data) && data->labels;
    const bool classify =
        loss->also_classifies && (wanted ? wanted == MERCER_TASK_CLASSIFY : has_words);
    result->task = classify ? MERCER_TASK_CLASSIFY : loss->task;
    if (wanted && wanted != result->task) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the %s loss cannot %s; choose another, such as %s", loss->name, verbs[wanted],
                    loss_default(wanted)->name);
    }
    return MERCER_OK;
}

static mercer_status check_target(mercer_context *context, const mercer_data *data,
                                  const settings *chosen) {
    if (chosen->task != MERCER_TASK_NOVELTY && data->target_count == 0) {
        return FAIL(context, MERCER_ERROR_INPUT, "the data has no target to fit");
    }
    if (chosen->task == MERCER_TASK_CLASSIFY && data->target_count > 1) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "a classifier takes one target, not %lld; several targets are for regression",
                    (long long)data->target_count);
    }
    for (int64_t row = 0; chosen->task == MERCER_TASK_REGRESS && !data->targets; row++) {
        long double value = 0;
        if (data->labels[row] && !number_parse(data->labels[row], &value)) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "regression needs a numeric target, but row %lld has '%s'; correct it, or "
                        "classify ({task=classify})",
                        (long long)(data->rows_before + row) + 1, data->labels[row]);
        }
    }
    for (int64_t at = 0; chosen->loss->allows && at < data->rows * data->target_count; at++) {
        const int64_t row = at / data->target_count;
        const double y = data_target(data, row, at % data->target_count);
        if (!isnan(y) && !chosen->loss->allows(y)) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "the %s loss needs targets that are %s, but row %lld has %s in target "
                        "%lld; correct it, "
                        "or use another loss",
                        chosen->loss->name, chosen->loss->domain,
                        (long long)(data->rows_before + row) + 1, number_format(y).text,
                        (long long)(at % data->target_count) + 1);
        }
    }
    return MERCER_OK;
}

static bool takes_nu(const loss_function *loss) {
    return loss->nu != NU_UNUSED;
}

static bool takes_epsilon(const loss_function *loss) {
    return loss->options & TAKES_EPSILON;
}

static bool takes_delta(const loss_function *loss) {
    return loss->options & TAKES_DELTA;
}

static bool takes_quantile(const loss_function *loss) {
    return loss->options & TAKES_QUANTILE;
}

typedef struct number_option {
    const char *name;
    double given, fallback;
    bool (*users)(const loss_function *loss); /* NULL: every loss */
    bool replaced;                            /* by nu */
    bool in_range;
    const char *range;
    double *result;
} number_option;

static mercer_status resolve_number(mercer_context *context, const number_option *p,
                                    const loss_function *loss) {
    const bool used = !p->users || p->users(loss);
    if (!isnan(p->given) && !used) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "%s has no meaning in this fit, with the %s loss; it is for {loss} %s",
                    context_spell(context, p->name).text, loss->name, loss_list(p->users).text);
    }
    if (!isnan(p->given) && p->replaced) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "%s has no meaning in this fit, with the %s loss, as nu takes its place",
                    context_spell(context, p->name).text, loss->name);
    }
    if (!isnan(p->given) && !p->in_range) {
        return FAIL(context, MERCER_ERROR_OPTION, "%s must be %s, not %s",
                    context_spell(context, p->name).text, context_spell(context, p->range).text,
                    number_format(p->given).text);
    }
    *p->result = !used || p->replaced ? NAN : isnan(p->given) ? p->fallback : p->given;
    return MERCER_OK;
}

static bool is_positive(double value) {
    return value > 0 && isfinite(value);
}

static bool takes_infinite_C(const loss_function *loss) {
    return loss->quadratic || (loss_is_dual(loss) && loss->nu != NU_FINDS_LEVEL);
}

/* The other smooth losses have no minimum without a penalty, and nu-SVR's dual has sums in C. */
static mercer_status resolve_infinite_C(mercer_context *context, settings *result) {
    if (!takes_infinite_C(result->loss)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "C must be finite under the %s loss; the hard margin is for {loss} %s",
                    result->loss->name, loss_list(takes_infinite_C).text);
    }
    if (nu_finds(result, NU_FINDS_TUBE)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "C must be finite where nu sets the tube; a hard tube needs a fixed epsilon");
    }
    result->lambda = 0;
    return MERCER_OK;
}

static mercer_status resolve_numbers(mercer_context *context, const mercer_fit_options *o,
                                     settings *result) {
    const loss_function *loss = result->loss;
    loss_parameters *own = &result->parameters;
    const number_option nu = {"nu",
                              o->nu,
                              loss->nu == NU_FINDS_LEVEL ? 0.5 : NAN,
                              takes_nu,
                              false,
                              o->nu > 0 && o->nu <= 1,
                              "above 0 and at most 1",
                              &own->nu};
    TRY(resolve_number(context, &nu, loss));
    const char *const positive = "finite and above 0";
    const number_option others[] = {
        {"C", o->C, NAN, NULL, !has_strength(result), o->C > 0, "above 0", &result->C},
        {"{lambda}", o->lambda, NAN, NULL, !has_strength(result),
         is_positive(o->lambda) || (o->lambda == 0 && loss->quadratic),
         loss->quadratic ? "finite and at least 0"
                         : "above 0 (0 needs {loss=squared}; the hard margin is {C=inf})",
         &result->lambda},
        {"epsilon", o->epsilon, 0.1, takes_epsilon, nu_finds(result, NU_FINDS_TUBE),
         o->epsilon == 0 || is_positive(o->epsilon), "finite and at least 0", &own->epsilon},
        {"delta", o->delta, 1, takes_delta, false, is_positive(o->delta), positive, &own->delta},
        {"quantile", o->quantile, 0.5, takes_quantile, false, o->quantile > 0 && o->quantile < 1,
         "between 0 and 1", &own->quantile},
        {"the tolerance ({tolerance})", o->tolerance, loss_is_dual(loss) ? 1e-3 : 1e-8, NULL, false,
         is_positive(o->tolerance), positive, &result->tolerance},
        {"the time limit ({time_limit})", o->time_limit, NAN, NULL, false,
         is_positive(o->time_limit), positive, &(double){0}},
    };
    for (int i = 0; i < COUNT_OF(others); i++) {
        TRY(resolve_number(context, &others[i], loss));
    }
    if (!isnan(o->C) && !isnan(o->lambda)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "give C or {lambda}, not both: they are one number, C = 1/(n lambda)");
    }
    return isinf(result->C) ? resolve_infinite_C(context, result) : MERCER_OK;
}

static mercer_status resolve_solver(mercer_context *context, const char *name, settings *result) {
    const int solver = name ? find_name(SOLVER_NAMES, SOLVER_COUNT, name) : SOLVER_AUTO;
    if (solver < 0) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "unknown solver '%s'; choose auto, direct, cg or gd", name);
    }
    if ((solver != SOLVER_AUTO && (solver == SOLVER_SMO) != loss_is_dual(result->loss)) ||
        (solver == SOLVER_GD && !result->loss->quadratic)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the %s solver cannot fit the %s loss; leave the solver at auto",
                    SOLVER_NAMES[solver], result->loss->name);
    }
    if (solver == SOLVER_CG && result->lambda == 0) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the cg solver needs {lambda} above 0; use direct or gd to interpolate");
    }
    result->solver = solver;
    return MERCER_OK;
}

static mercer_status resolve_centres(mercer_context *context, const mercer_fit_options *options,
                                     settings *result) {
    static const char *const choices[] = {"uniform", "pivoted"};
    const int choice =
        options->center_choice ? find_name(choices, COUNT_OF(choices), options->center_choice) : 0;
    if (choice < 0) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "unknown choice of centres '%s'; choose uniform or pivoted",
                    options->center_choice);
    }
    result->centers = options->center_data ? options->center_data->rows : options->centers;
    result->pivot_centers = choice == 1;
    const char *fault = NULL;
    if (options->center_data && (options->centers || options->center_choice)) {
        fault = "give the centres themselves, or their number and choice, not both";
    } else if (result->centers < 0 ||
               (result->centers == 0 && (options->center_data || options->center_choice))) {
        fault = "give the number of centres ({centers}), which must be at least 1";
    } else if (result->centers > 0 && loss_is_dual(result->loss)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "centres are for {loss} %s; the other losses are fitted exactly",
                    loss_list(loss_is_smooth).text);
    } else if (result->centers > 0 && (result->lambda == 0 || result->solver == SOLVER_GD)) {
        fault = "a fit on centres needs {lambda} above 0, and a solver other than gd";
    }
    return fault ? FAIL(context, MERCER_ERROR_OPTION, "%s", context_spell(context, fault).text)
                 : MERCER_OK;
}

static mercer_status resolve_threshold(mercer_context *context, const mercer_fit_options *options,
                                       settings *result) {
    const char *name = options->threshold_rule;
    const double given = result->threshold = options->threshold;
    const int rule = name ? find_name(THRESHOLD_RULES, THRESHOLD_RULE_COUNT, name)
                          : (int)(isnan(given) ? THRESHOLD_NONE : THRESHOLD_GIVEN);
    if (name && (rule <= THRESHOLD_GIVEN || !isnan(given))) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the threshold ({threshold}) is either a number, or f1 or balanced, not '%s'",
                    name);
    }
    if (result->task != MERCER_TASK_CLASSIFY && (rule || options->positive)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "{threshold} and {positive} are for two classes, and this fit has none");
    }
    if (isinf(given) || (result->probability && (given < 0 || given > 1))) {
        return FAIL(context, MERCER_ERROR_OPTION, "the threshold ({threshold}) must be %s, not %s",
                    result->probability ? "from 0 to 1, as this model has probabilities" : "finite",
                    number_format(given).text);
    }
    result->threshold_rule = rule;
    return MERCER_OK;
}

static bool weighs_classes(const mercer_fit_options *options) {
    return options->balance_classes || options->class_weight_count != 0;
}

static mercer_status check_switches(mercer_context *context, const mercer_fit_options *options,
                                    const settings *chosen) {
    const char *fault = NULL;
    if (chosen->task != MERCER_TASK_CLASSIFY && options->probability) {
        fault = "probabilities are for classification, and this fit has no classes";
    } else if (chosen->task != MERCER_TASK_REGRESS && options->intervals) {
        fault = "intervals are for regression; a classifier has probabilities ({probability=true})";
    } else if (chosen->task != MERCER_TASK_CLASSIFY && weighs_classes(options)) {
        fault = "class weights are for classification, and this fit has no classes";
    } else if (options->class_weight_count < 0 ||
               (options->class_weight_count > 0 &&
                !(options->class_weight_labels && options->class_weights))) {
        fault = "class weights need a count of at least 0, and that many labels and weights";
    } else if (options->balance_classes && options->class_weight_count != 0) {
        fault = "give class weights or balance the classes, not both";
    } else if (options->iteration_limit < 0 ||
               (options->iteration_limit && !loss_is_dual(chosen->loss))) {
        fault = "an iteration limit must be at least 0, and is only for the losses that SMO fits";
    } else if (options->learn_C && !has_strength(chosen)) {
        fault = "C cannot be learned in this fit, as nu takes its place";
    } else if (options->learn_C && isinf(chosen->C)) {
        fault = "C must be finite to be learned from that start";
    } else if (!options->intercept && !isnan(chosen->parameters.nu)) {
        fault = "the nu formulations and one-class need their intercept; drop {intercept=false}";
    }
    return fault ? FAIL(context, MERCER_ERROR_OPTION, "%s", context_spell(context, fault).text)
                 : MERCER_OK;
}

mercer_status settings_resolve(mercer_context *context, const mercer_fit_options *options,
                               const mercer_data *data, settings *result) {
    *result = (settings){.iteration_limit = options->iteration_limit,
                         .intercept = options->intercept,
                         .ties_to_first_class = options->ties_to_first_class,
                         .predict_by_score = options->predict_by_score};
    TRY(resolve_loss(context, options, data, result));
    const bool automatic = kernel_is_auto(options->kernel);
    result->probability = options->probability || result->loss->joint != NULL ||
                          (automatic && result->task == MERCER_TASK_CLASSIFY);
    /* Platt's curves follow the classes' true shares, so they would undo any class weights. */
    result->predict_by_score |= needs_calibration(result) && weighs_classes(options);
    result->intervals = options->intervals || (automatic && result->task == MERCER_TASK_REGRESS);
    TRY(resolve_threshold(context, options, result));
    TRY(resolve_numbers(context, options, result));
    result->learn_C = options->learn_C || (automatic && has_strength(result) && isnan(options->C) &&
                                           isnan(options->lambda));
    TRY(resolve_solver(context, options->solver, result));
    TRY(resolve_centres(context, options, result));
    TRY(check_switches(context, options, result));
    return check_target(context, data, result);
}

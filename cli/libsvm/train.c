#include "libsvm/train.h"

#include "common/memory.h"

#include <inttypes.h>
#include <math.h>

static void check_labels(const libsvm_rows *rows, const char *path) {
    for (int64_t i = 0; i < rows->count; i++) {
        if (!is_svm_label(rows->leading[i])) {
            fail("%s, row %" PRId64 ": LIBSVM keeps a class label as a 32-bit integer, so it would "
                 "change %s and could merge it with another; relabel the classes, regress (-s 3), "
                 "or use `mercer fit`",
                 path, i + 1, format_decimal(rows->leading[i]).text);
        }
    }
}

/* The rows may be any selection from a larger matrix: their serial numbers pick the columns. */
static mercer_data *wrap_kernel_matrix(const svm_problem *problem, const char *path) {
    const libsvm_rows *rows = &problem->rows;
    const int64_t n = rows->count;
    int64_t *serials = allocate(n, sizeof *serials);
    for (int64_t i = 0; i < n; i++) {
        serials[i] = row_serial(rows, i);
        if (serials[i] == 0 || serials[i] >= rows->columns) {
            fail("%s, row %" PRId64 ": under -t 4 a row starts with 0:i, where i is the index of "
                 "its own kernel values, from 1 to %" PRId64,
                 path, i + 1, rows->columns - 1 + rows->first_index);
        }
    }
    double *values = allocate_matrix(n, n, sizeof *values);
    for (int64_t i = 0; i < n; i++) {
        double *whole = allocate(rows->columns, sizeof *whole);
        for (int64_t at = rows->offsets[i]; at < rows->offsets[i + 1]; at++) {
            whole[rows->indices[at]] = rows->values[at];
        }
        for (int64_t j = 0; j < n; j++) {
            values[i * n + j] = whole[serials[j]];
        }
        release(whole);
    }
    mercer_data *data = NULL;
    require(problem->context,
            mercer_data_dense(problem->context, n, n, MERCER_FLOAT64, values, n, 1, &data));
    return data;
}

static int64_t count_label(const libsvm_rows *rows, const double *weights, double label) {
    int64_t count = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        count += rows->leading[i] == label && (!weights || weights[i] > 0);
    }
    return count;
}

static void set_class_weights(const svm_problem *problem, mercer_fit_options *options) {
    const char **labels = allocate(problem->weight_count, sizeof *labels);
    double *weights = allocate(problem->weight_count, sizeof *weights);
    for (int64_t i = 0; i < problem->weight_count; i++) {
        const class_weight given = problem->weights[i];
        if (count_label(&problem->rows, NULL, given.label) == 0) {
            warning("-w%.0f has no effect, as no row has that label", given.label);
            continue;
        }
        labels[options->class_weight_count] = text_format("%.0f", given.label);
        weights[options->class_weight_count++] = given.weight;
    }
    options->class_weight_labels = labels;
    options->class_weights = weights;
}

static mercer_fit_options make_options(const svm_problem *problem) {
    const svm_type type = problem->type;
    mercer_fit_options options;
    mercer_fit_options_init(&options, sizeof options);
    options.kernel = kernel_spec(problem->kernel);
    options.loss = type_loss(type);
    options.C = type == NU_SVC || type == ONE_CLASS ? NAN : problem->C;
    options.nu = type == C_SVC || type == EPSILON_SVR ? NAN : problem->nu;
    options.epsilon = type == EPSILON_SVR ? problem->epsilon : NAN;
    options.tolerance = problem->tolerance;
    options.probability = problem->probability && type_classifies(type);
    if (type == C_SVC) {
        set_class_weights(problem, &options);
    }
    return options;
}

void problem_open(svm_problem *problem, mercer_context *context, const char *path) {
    problem->context = context;
    problem->rows = rows_read(path, false, false);
    const libsvm_rows *rows = &problem->rows;
    if (type_classifies(problem->type)) {
        check_labels(rows, path);
    }
    if (problem->kernel.gamma == 0) {
        problem->kernel.gamma = 1 / fmax(1, (double)(rows->columns - 1 + rows->first_index));
    }
    problem->options = make_options(problem);
    problem->data = problem->kernel.form == PRECOMPUTED ? wrap_kernel_matrix(problem, path)
                                                        : rows_wrap(context, rows);
    require(context, mercer_data_set_targets(context, problem->data, 1, rows->leading, NULL));
}

/* What each class, or without classes all the rows, adds to a pair. */
typedef struct class_facts {
    double rows, C;
} class_facts;

static class_facts find_facts(const svm_problem *problem, const double *weights,
                              const svm_model *svm, int64_t c) {
    class_facts facts = {0, problem->C};
    if (svm->labels) {
        facts.rows = (double)count_label(&problem->rows, weights, svm->labels[c]);
        for (int64_t i = 0; i < problem->weight_count; i++) {
            facts.C *= problem->weights[i].label == svm->labels[c] ? problem->weights[i].weight : 1;
        }
    }
    for (int64_t i = 0; !svm->labels && c == 0 && i < problem->rows.count; i++) {
        facts.rows += weights ? weights[i] : 1;
    }
    return facts;
}

/* Each type also names the parameter with which its twin would find the same solution. */
static void print_pair(svm_type type, const svm_pair *pair, const class_facts *facts, double rho) {
    const mercer_function *f = &pair->function;
    const class_facts first = facts[pair->first];
    const class_facts second = facts[pair->second];
    print(stdout, "*\noptimization finished, #iter = %" PRId64 "\n", f->iterations);
    if (type == NU_SVC) {
        print(stdout, "C = %f\n", f->C);
    } else if (type == NU_SVR) {
        print(stdout, "epsilon = %f\n", f->epsilon);
    } else if (type != ONE_CLASS && first.C == second.C && first.C > 0) {
        double mass = 0;
        for (int64_t k = 0; k < f->count; k++) {
            mass += fabs(f->coefficients[k]);
        }
        print(stdout, "nu = %f\n", mass / (first.C * (first.rows + second.rows)));
    }
    print(stdout, "obj = %f, rho = %f\nnSV = %" PRId64 ", nBSV = %" PRId64 "\n", f->dual_objective,
          rho, f->count, f->bounded);
}

static void print_pairs(const svm_problem *problem, const double *weights, const svm_model *svm,
                        const mercer_model *model) {
    class_facts facts[MOST_LABELS];
    for (int64_t c = 0; c < svm->classes; c++) {
        facts[c] = find_facts(problem, weights, svm, c);
    }
    svm_pair *pairs = svm_pairs(svm, model);
    for (int64_t p = 0; p < pair_count(svm->classes); p++) {
        print_pair(svm->type, &pairs[p], facts, svm->rho[p]);
    }
    release(pairs);
}

static void fit_functions(const svm_problem *problem, const double *weights, svm_model *svm) {
    mercer_context *context = problem->context;
    if (weights) {
        require(context, mercer_data_set_weights(context, problem->data, weights));
    }
    mercer_model *model = NULL;
    require(context, mercer_fit(context, problem->data, &problem->options, &model));
    svm_export(model, &problem->rows, svm);
    if (!problem->quiet) {
        print_pairs(problem, weights, svm, model);
    }
    mercer_model_destroy(model);
}

svm_model problem_fit(const svm_problem *problem, const double *weights) {
    svm_model svm = {.type = problem->type, .kernel = problem->kernel, .classes = 2};
    if (type_classifies(svm.type)) {
        svm_set_labels(&svm, problem->rows.leading, weights, problem->rows.count);
    }
    if (svm.classes == 1) {
        warning("every training row has the label %.0f, so the model always predicts that",
                svm.labels[0]);
        svm.sizes = allocate(1, sizeof *svm.sizes);
        svm.rho = allocate(0, sizeof *svm.rho);
        svm.A = problem->probability ? allocate(0, sizeof *svm.A) : NULL;
        svm.B = problem->probability ? allocate(0, sizeof *svm.B) : NULL;
    } else {
        fit_functions(problem, weights, &svm);
    }
    if (svm.labels && !problem->quiet) {
        print(stdout, "Total nSV = %" PRId64 "\n", svm.support.count);
    }
    return svm;
}

#include "common/summary.h"

#include "common/kernel_summary.h"
#include "common/memory.h"
#include "common/process.h"
#include "read/layout.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

static const char *const task_names[] = {"auto", "classify", "regress", "novelty"};
static const char *const scale_names[] = {"auto", "none", "standard", "minmax", "rank"};
static const char *const kind_names[] = {"number", "category", "date"};

typedef struct parameter {
    const char *name;
    double value;
} parameter;

enum { PARAMETER_COUNT = 6 };

static parameter parameter_of(const mercer_summary *summary, int index) {
    const parameter parameters[PARAMETER_COUNT] = {
        {"C", summary->C},   {"lambda", summary->lambda}, {"epsilon", summary->epsilon},
        {"nu", summary->nu}, {"delta", summary->delta},   {"quantile", summary->quantile}};
    return parameters[index];
}

mercer_summary summary_of(const mercer_model *model) {
    mercer_summary summary = {.size = sizeof summary};
    mercer_model_summary(model, &summary);
    return summary;
}

double summary_evidence(const session *run, const mercer_model *model, int64_t most_rows) {
    const mercer_summary summary = summary_of(model);
    mercer_support stored = {.size = sizeof stored};
    mercer_model_support(model, &stored);
    double evidence = NAN;
    const bool found = process.rank == 0 && isfinite(summary.noise) && stored.count <= most_rows &&
                       mercer_model_evidence(run->context, model, &evidence) == MERCER_OK;
    progress_clear();
    return found ? evidence : NAN;
}

const char *target_heading(const mercer_summary *summary, const char *stem, int64_t target) {
    if (summary->target_count == 1) {
        return stem;
    }
    const char *name = summary->target_names[target];
    const int64_t place = parse_position_name(name).column;
    return name && place < 0 ? text_format("%s_%s", stem, name)
                             : text_format("%s_%" PRId64, stem, (place < 0 ? target : place) + 1);
}

void summary_line(const char *label, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print(stdout, "%-11s%s\n", label, text_escape(text_vformat(format, arguments)));
    va_end(arguments);
}

static void print_data(const mercer_model *model, const mercer_summary *summary) {
    summary_line("task", "%s", task_names[summary->task]);
    if (summary->task != MERCER_TASK_NOVELTY && summary->target_names[0]) {
        summary_line("target", "%s", text_join(summary->target_names, summary->target_count));
    }
    if (summary->class_count > 0) {
        summary_line("classes", "%s", text_join(summary->classes, summary->class_count));
    }
    if (summary->rows >= 0) {
        summary_line("rows", "%" PRId64, summary->rows);
    }
    text_list names = {0};
    mercer_column column = {.size = sizeof column};
    while (mercer_model_column(model, names.count, &column) && column.name) {
        APPEND(names.items, names.count, column.name);
    }
    if (names.count > 0) {
        summary_line("columns", "%s", text_join(names.items, names.count));
    }
    if (summary->missing_count > 0) {
        summary_line("missing", "%s", text_join(summary->missing, summary->missing_count));
    }
    summary_line("features", "%" PRId64, summary->features);
    summary_line("scale", "%s", scale_names[summary->scale]);
}

static void print_loss(const mercer_summary *summary) {
    const char *text = summary->loss;
    for (int i = 0; i < PARAMETER_COUNT; i++) {
        const parameter setting = parameter_of(summary, i);
        if (isfinite(setting.value)) {
            text = text_format("%s, %s = %g", text, setting.name, setting.value);
        }
    }
    summary_line("loss", "%s%s", text, summary->probability ? ", with probabilities" : "");
    if (!isnan(summary->threshold)) {
        summary_line("threshold", "%s from a %s of %.4g", summary->classes[summary->positive],
                     summary->probability ? "probability" : "score", summary->threshold);
    }
    if (summary->residuals >= 0) {
        summary_line("intervals", "from %" PRId64 " held-out residuals", summary->residuals);
    }
}

void summary_print(const mercer_model *model, double evidence) {
    const mercer_summary summary = summary_of(model);
    print_data(model, &summary);
    kernel_summary_print(model);
    print_loss(&summary);
    if (summary.iterations >= 0) { /* a converted model does not know how it was fitted */
        summary_line("solver", "%s, %s (gap %.3g, tolerance %g)", summary.solver,
                     summary.converged ? "converged" : "NOT converged", summary.gap,
                     summary.tolerance);
        summary_line("objective", "%.9g", summary.objective);
    }
    if (isfinite(evidence)) {
        summary_line("evidence", "%.9g", evidence);
    }
    if (isfinite(summary.noise)) {
        summary_line("noise", "%.6g", summary.noise);
    }
    summary_line("support", "%" PRId64 "%s", summary.support,
                 summary.centers > 0 ? " centres" : "");
    if (!summary.intercept) {
        summary_line("intercept", "none");
    } else if (summary.function_count == 1) {
        summary_line("intercept", "%.9g", summary.intercepts[0]);
    }
    if (summary.rank >= 0) {
        summary_line("rank", "%" PRId64 ", condition %.3g, %s", summary.rank, summary.condition,
                     summary.interpolates ? "interpolates" : "does not interpolate");
    }
    if (summary.lambda == 0) {
        summary_line("norm", "%.9g", summary.norm);
    }
}

static json_t *columns_to_json(const mercer_model *model) {
    json_t *columns = json_array();
    mercer_column column = {.size = sizeof column};
    for (int64_t j = 0; mercer_model_column(model, j, &column); j++) {
        json_t *entry = json_object();
        put_json(entry, "name", to_json_text(column.name));
        put_json(entry, "kind", json_string(kind_names[column.kind]));
        if (column.kind == MERCER_COLUMN_CATEGORY) {
            put_json(entry, "categories", to_json_texts(column.categories, column.category_count));
        }
        json_array_append_new(columns, entry);
    }
    return columns;
}

static void put_outcome(json_t *object, const mercer_summary *summary) {
    put_json(object, "solver",
             summary->iterations >= 0 ? to_json_text(summary->solver) : json_null());
    put_json(object, "centers", to_json_count(summary->centers));
    put_json(object, "converged",
             summary->iterations >= 0 ? json_boolean(summary->converged) : json_null());
    put_json(object, "gap", to_json_number(summary->gap));
    put_json(object, "tolerance", to_json_number(summary->tolerance));
    put_json(object, "iterations", to_json_count(summary->iterations));
    put_json(object, "objective", to_json_number(summary->objective));
    put_json(object, "intercept",
             summary->function_count == 1
                 ? to_json_number(summary->intercepts[0])
                 : to_json_numbers(summary->intercepts, summary->function_count));
    put_json(object, "support", to_json_count(summary->support));
    put_json(object, "norm", to_json_number(summary->norm));
    put_json(object, "rank", to_json_count(summary->rank));
    put_json(object, "condition", to_json_number(summary->condition));
    put_json(object, "interpolates",
             summary->lambda == 0 && text_equal(summary->loss, "squared")
                 ? json_boolean(summary->interpolates)
                 : json_null());
}

json_t *summary_to_json(const mercer_model *model, double evidence) {
    const mercer_summary summary = summary_of(model);
    json_t *object = json_object();
    put_json(object, "task", json_string(task_names[summary.task]));
    put_json(object, "rows", to_json_count(summary.rows));
    put_json(object, "features", to_json_count(summary.features));
    put_json(object, "scale", json_string(scale_names[summary.scale]));
    put_json(object, "kernel", to_json_text(summary.kernel));
    put_json(object, "loss", to_json_text(summary.loss));
    for (int i = 0; i < PARAMETER_COUNT; i++) {
        const parameter setting = parameter_of(&summary, i);
        put_json(object, setting.name, to_json_number(setting.value));
    }
    put_json(object, "probability", json_boolean(summary.probability));
    put_json(object, "positive",
             to_json_text(summary.positive >= 0 ? summary.classes[summary.positive] : NULL));
    put_json(object, "threshold", to_json_number(summary.threshold));
    put_json(object, "intervals", json_boolean(summary.residuals >= 0));
    put_outcome(object, &summary);
    put_json(object, "evidence", to_json_number(evidence));
    put_json(object, "noise", to_json_number(summary.noise));
    put_json(object, "relevance", relevance_to_json(model));
    put_json(object, "targets",
             summary.task == MERCER_TASK_NOVELTY
                 ? json_null()
                 : to_json_texts(summary.target_names, summary.target_count));
    put_json(object, "classes",
             summary.class_count > 0 ? to_json_texts(summary.classes, summary.class_count)
                                     : json_null());
    put_json(object, "columns", summary.table ? columns_to_json(model) : json_null());
    put_json(object, "missing",
             summary.missing_count > 0 ? to_json_texts(summary.missing, summary.missing_count)
                                       : json_null());
    return object;
}

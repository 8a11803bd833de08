#include "commands/commands.h"
#include "common/memory.h"
#include "common/session.h"
#include "common/summary.h"
#include "libsvm/model.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void warn_of_import(const svm_model *svm, bool columns_given) {
    if (svm->marks || (svm->A && !svm->B)) {
        warning("the model's %s lost: mercer's models have probabilities only for classes",
                svm->marks ? "density marks are" : "Laplace noise scale is");
    }
    bool sorted = true;
    for (int64_t c = 1; svm->labels && c < svm->classes; c++) {
        sorted &= svm->labels[c - 1] < svm->labels[c];
    }
    if (!sorted && svm->classes > 2) {
        warning("the order of the labels is lost: a tied vote now goes to the lowest label, not to "
                "the one listed first");
    }
    if (svm->kernel.form == PRECOMPUTED && !columns_given) {
        warning("LIBSVM's file does not say how many training rows there were; if more than "
                "%" PRId64 ", give their number with --columns",
                svm_columns(svm));
    }
}

static void from_libsvm(const session *run, source *file, const char *path, int64_t columns) {
    check_model_path(run, path);
    const svm_model svm = svm_read(file);
    if (svm.classes == 1) {
        fail("%s has only one class (%.0f), and a mercer classifier needs two", file->name,
             svm.labels[0]);
    }
    const int64_t needed = svm_columns(&svm);
    if (columns > 0 && columns < needed) {
        fail("--columns is %" PRId64 ", but %s uses %" PRId64, columns, file->name, needed);
    }
    warn_of_import(&svm, columns > 0);
    mercer_model *model = svm_import(run->context, &svm, columns > 0 ? columns : needed, false);
    save_model(run, model, path);
    mercer_model_destroy(model);
}

/* Each of these returns a line on why LIBSVM's format cannot hold the model, or nothing. */

static const char *check_columns(const mercer_model *model) {
    mercer_column column = {.size = sizeof column};
    for (int64_t j = 0; summary_of(model).table && mercer_model_column(model, j, &column); j++) {
        if (column.kind != MERCER_COLUMN_NUMBER) {
            return text_format("; column %s holds %s, and LIBSVM reads only numbers",
                               column.name ? column.name : format_decimal((double)j + 1).text,
                               column.kind == MERCER_COLUMN_DATE ? "dates" : "categories");
        }
    }
    return "";
}

static const char *take_labels(const mercer_summary *summary, svm_model *svm) {
    double labels[MOST_LABELS];
    for (int64_t c = 0; c < summary->class_count; c++) {
        if (!parse_decimal(summary->classes[c], &labels[c]) || !is_svm_label(labels[c])) {
            return text_format("; it has the label '%s', and LIBSVM's are 32-bit integers",
                               text_excerpt(summary->classes[c]));
        }
    }
    if (summary->class_count > 0) {
        svm_set_labels(svm, labels, NULL, summary->class_count);
    }
    return "";
}

static const char *take_type(const mercer_summary *summary, svm_model *svm) {
    while (svm->type < TYPE_COUNT && !text_equal(summary->loss, type_loss(svm->type))) {
        svm->type++;
    }
    if (svm->type == TYPE_COUNT) {
        return text_format("; its loss is %s, and LIBSVM has only hinge, epsilon and one-class",
                           summary->loss);
    }
    if (svm->type != ONE_CLASS && !isnan(summary->nu)) {
        svm->type = svm->type == C_SVC ? NU_SVC : NU_SVR;
    }
    return summary->target_count > 1 ? "; it has several targets, and LIBSVM's models have one"
                                     : "";
}

static const char *take_kernel(const mercer_summary *summary, svm_model *svm) {
    if (kernel_from_spec(summary->kernel, &svm->kernel)) {
        return "";
    }
    return text_format("; its kernel is %s, and LIBSVM has only linear, poly, rbf, sigmoid and "
                       "precomputed, each alone",
                       text_excerpt(summary->kernel));
}

static void warn_of_export(const mercer_summary *summary) {
    if (summary->table) {
        warning("column names and the values that fill missing cells are lost; LIBSVM's data must "
                "number the input columns from 1, in the model's order");
    }
    if (summary->missing_count > 0) {
        warning(
            "the spellings of a missing cell are lost, so LIBSVM takes any number as it stands: %s",
            text_join(summary->missing, summary->missing_count));
    }
    if (summary->class_count > 2 && !summary->ties_to_first_class) {
        warning("LIBSVM gives a tied vote to the lowest label, where this model sums its scores");
    }
    if (summary->probability && !summary->predict_by_score) {
        warning("this model predicts its most probable class, as svm-predict does only with -b 1");
    }
    if (summary->task == MERCER_TASK_NOVELTY && !isnan(summary->tolerance)) {
        warning("LIBSVM takes the sign of a one-class score, so a row within the tolerance of "
                "zero may become an outlier");
    }
    if (summary->residuals >= 0) {
        warning("the model's intervals are lost");
    }
    if (!summary->converged) {
        warning("the fit did not converge, which LIBSVM's file does not record");
    }
}

static void to_libsvm(const session *run, const source *file, const char *path) {
    output_check(path, OUTPUT_LIBSVM_MODEL, run->arguments);
    mercer_model *model = NULL;
    if (mercer_model_load_bytes(run->context, file->bytes, (size_t)file->size, &model)) {
        fail("%s: %s", file->name, mercer_context_error(run->context));
    }
    const mercer_summary summary = summary_of(model);
    svm_model svm = {.classes = 2};
    const char *obstacles = text_format(
        "%s%s%s%s%s%s", take_type(&summary, &svm), take_kernel(&summary, &svm),
        take_labels(&summary, &svm), check_columns(model),
        isnan(summary.threshold) ? "" : "; it has a threshold, which LIBSVM cannot apply",
        summary.scale == MERCER_SCALE_NONE
            ? ""
            : "; it scales its inputs; use svm-scale on the data, and fit with --scale none");
    if (*obstacles) {
        fail("LIBSVM's format cannot hold %s:%s", file->name, obstacles + strlen(";"));
    }
    warn_of_export(&summary);
    svm_export(model, NULL, &svm);
    svm_write(&svm, path);
    mercer_model_destroy(model);
}

int command_convert(int argc, const char **argv) {
    parser line = {.command = "convert",
                   .synopsis = "MODEL OUT",
                   .about = "Turns mercer's model file into LIBSVM's, or LIBSVM's into mercer's.",
                   .fewest_arguments = 2,
                   .most_arguments = 2};
    const char *columns = NULL;
    const option own[] = {
        {"columns", 0, "N", "how many inputs it has (default: up to the last that it uses)",
         .text = &columns},
    };
    parser_add(&line, "For a LIBSVM model", own, COUNT_OF(own));
    session run = session_start(&line, argc, argv);
    const int64_t column_count = option_integer("--columns", columns, 1, INT32_MAX, 0);
    const char *path = run.arguments.items[1];
    run.arguments.count = 1; /* the inputs, which the output must not overwrite */
    if (run.json && is_standard_stream(path)) {
        fail_usage("--json and the model cannot both go to standard output");
    }

    source file = source_read(run.arguments.items[0]);
    const bool from_mercer = is_mercer_model(&file);
    if (from_mercer && columns) {
        fail_usage("--columns is for a LIBSVM model, and %s is mercer's", file.name);
    }
    if (from_mercer) {
        to_libsvm(&run, &file, path);
    } else {
        from_libsvm(&run, &file, path, column_count);
    }
    if (run.json) {
        write_json(stdout, json_pack("{s:s}", "format", from_mercer ? "libsvm" : "mercer"));
    }
    session_end(&run);
    return EXIT_DONE;
}

#include "commands/commands.h"
#include "common/memory.h"
#include "common/summary.h"
#include "plot/report_page.h"
#include "read/cells.h"

#include <inttypes.h>
#include <string.h>

enum { WIDEST_CLASS = 30, MOST_CLASSES_ACROSS = 8 };

static void print_score(double value) {
    print(stdout, "  %10s", isnan(value) ? "-" : text_format("%.4g", value));
}

static void print_scores(const mercer_report_summary *found) {
    print(stdout, "\n%-17s  %10s  %10s\n", "score", "model", "constant");
    for (int64_t i = 0; i < found->score_count; i++) {
        const bool of_interval = text_equal(found->score_names[i], "coverage") ||
                                 text_equal(found->score_names[i], "width");
        print(stdout, "%-17s",
              text_format("%s%s", found->score_names[i], of_interval ? " at 0.9" : ""));
        print_score(found->scores[i]);
        print_score(found->baselines[i]);
        print(stdout, "\n");
    }
}

/* With few classes, each one's row goes on with its part of the confusion matrix. */
static void print_classes(const mercer_report_summary *found, int64_t predicted) {
    const int64_t across = predicted <= MOST_CLASSES_ACROSS ? predicted : 0;
    const char **names = allocate(found->class_count, sizeof *names);
    int width = (int)strlen("class");
    for (int64_t c = 0; c < found->class_count; c++) {
        names[c] = text_escape(found->classes[c]);
        width = (int)fmax(width, (double)strnlen(names[c], WIDEST_CLASS));
    }
    print(stdout, "\n%-*s  %8s  %9s  %6s  %6s", width, "class", "rows", "precision", "recall",
          "f1");
    for (int64_t c = 0; c < across; c++) {
        print(stdout, "  %8s", text_format("as %s", names[c]));
    }
    for (int64_t c = 0; c < found->class_count; c++) {
        print(stdout, "\n%-*s  %8.7g  %9.3f  %6.3f  %6.3f", width, names[c],
              found->class_weights[c], found->precision[c], found->recall[c], found->f1[c]);
        for (int64_t k = 0; k < across; k++) {
            print(stdout, "  %*.7g", (int)fmax(8, (double)strlen(names[k]) + 3),
                  found->confusion[c * found->class_count + k]);
        }
    }
    print(stdout, "\n");
}

static void print_report(const mercer_report_summary *found, const mercer_summary *model) {
    print(stdout, "%" PRId64 " row%s", found->rows, found->rows == 1 ? "" : "s");
    if (found->positive >= 0) {
        print(stdout, "; the positive class is %s", text_escape(found->classes[found->positive]));
    }
    print(stdout, "\n");
    print_scores(found);
    if (found->class_count > 0) {
        print_classes(found, model->class_count);
    }
}

/* A weight that is whole is written as a count. */
static json_t *weight_to_json(double weight) {
    return weight == floor(weight) && weight < 0x1p53 ? to_json_count((int64_t)weight)
                                                      : to_json_number(weight);
}

static void put_classes(json_t *object, const mercer_report_summary *found) {
    json_t *classes = json_array();
    json_t *confusion = json_array();
    for (int64_t c = 0; c < found->class_count; c++) {
        json_t *entry = json_object();
        put_json(entry, "label", to_json_text(found->classes[c]));
        put_json(entry, "rows", weight_to_json(found->class_weights[c]));
        put_json(entry, "precision", to_json_number(found->precision[c]));
        put_json(entry, "recall", to_json_number(found->recall[c]));
        put_json(entry, "f1", to_json_number(found->f1[c]));
        json_array_append_new(classes, entry);
        json_t *row = json_array();
        for (int64_t k = 0; k < found->class_count; k++) {
            json_array_append_new(row,
                                  weight_to_json(found->confusion[c * found->class_count + k]));
        }
        json_array_append_new(confusion, row);
    }
    put_json(object, "positive",
             to_json_text(found->positive >= 0 ? found->classes[found->positive] : NULL));
    put_json(object, "classes", classes);
    put_json(object, "confusion", confusion);
}

static json_t *report_to_json(const mercer_report_summary *found) {
    json_t *object = json_object();
    json_t *baseline = json_object();
    put_json(object, "rows", to_json_count(found->rows));
    for (int64_t i = 0; i < found->score_count; i++) {
        char *key = text_format("%s", found->score_names[i]);
        for (char *dash = strchr(key, '-'); dash; dash = strchr(dash, '-')) {
            *dash = '_';
        }
        put_json(object, key, to_json_number(found->scores[i]));
        put_json(baseline, key, to_json_number(found->baselines[i]));
    }
    put_json(object, "baseline", baseline);
    if (found->class_count > 0) {
        put_classes(object, found);
    }
    return object;
}

int command_evaluate(int argc, const char **argv) {
    parser line = {
        .command = "evaluate",
        .synopsis = "MODEL DATA",
        .about = "Scores a model on rows that have the target, beside the best that a constant\n"
                 "prediction could score. Use rows that the model was not fitted to.\n\n"
                 "  mercer evaluate model.safetensors test.csv --plot report.png",
        .fewest_arguments = 2,
        .most_arguments = 2};
    const char *path = NULL;
    const char *positive = NULL;
    const option own[] = {
        {"plot", 0, "FILE", "draw a page of curves, as .png, .svg or .pdf", .text = &path},
        {"positive", 0, "LABEL", "the positive one of two classes (default: the model's)",
         .text = &positive},
    };
    data_flags reading = {0};
    parser_add(&line, "Report", own, COUNT_OF(own));
    data_flags_add(&line, &reading);
    session run = session_start(&line, argc, argv);
    if (path) {
        plot_check(path, run.arguments);
    }

    mercer_model *model = load_model(&run, run.arguments.items[0]);
    const data_request request = data_request_for_model(model, &reading, run.arguments.items[1]);
    const dataset data = dataset_read(&run, &request);
    const scene view = {&run, path, model, summary_of(model), request.like, &data};
    mercer_report *report = scene_judge(&view, positive);
    const mercer_report_summary found = report_summary_of(report);
    if (run.json) {
        write_json(stdout, report_to_json(&found));
    } else {
        print_report(&found, &view.summary);
    }
    if (path) {
        draw_report_page(&view, report);
    }
    mercer_report_destroy(report);
    mercer_data_destroy(data.data);
    mercer_model_destroy(model);
    session_end(&run);
    return EXIT_DONE;
}

#include "commands/commands.h"
#include "common/memory.h"
#include "common/number_table.h"
#include "common/summary.h"

#include <inttypes.h>
#include <string.h>

/* One function's coefficients, by rising training row. */
typedef struct coefficients {
    int64_t count;
    int64_t *rows;
    double *values;
} coefficients;

/* Merges the functions into one row for each support vector: its number, then a coefficient for
 * each function. Returns how many rows there are. */
static int64_t merge(coefficients *functions, int64_t count, double *table) {
    for (int64_t filled = 0;; filled++) {
        int64_t row = INT64_MAX;
        for (int64_t f = 0; f < count; f++) {
            if (functions[f].count > 0 && *functions[f].rows < row) {
                row = *functions[f].rows;
            }
        }
        if (row == INT64_MAX) {
            return filled;
        }
        double *cells = table + filled * (count + 1);
        cells[0] = (double)(row + 1);
        for (int64_t f = 0; f < count; f++) {
            if (functions[f].count > 0 && *functions[f].rows == row) {
                cells[f + 1] = *functions[f].values++;
                functions[f].rows++;
                functions[f].count--;
            }
        }
    }
}

static json_t *table_to_json(const mercer_summary *summary, const double *table, int64_t rows) {
    json_t *entries = json_array();
    for (int64_t i = 0; i < rows; i++) {
        const double *cells = table + i * (summary->function_count + 1);
        json_t *entry = json_object();
        put_json(entry, "row", to_json_count((int64_t)cells[0]));
        for (int64_t f = 0; f < summary->function_count; f++) {
            put_json(entry, target_heading(summary, "coefficient", f),
                     to_json_number(cells[f + 1]));
        }
        json_array_append_new(entries, entry);
    }
    return json_pack("{s:o}", "coefficients", entries);
}

static void print_coefficients(const session *run, const mercer_model *model) {
    const mercer_summary summary = summary_of(model);
    if (summary.class_count > 2) {
        fail("--coefficients is for binary and regression models; this one has %" PRId64 " classes",
             summary.class_count);
    }
    const int64_t count = summary.function_count;
    coefficients *functions = allocate(count, sizeof *functions);
    for (int64_t f = 0; f < count; f++) {
        coefficients *one = &functions[f];
        one->rows = allocate(summary.support, sizeof *one->rows);
        one->values = allocate(summary.support, sizeof *one->values);
        one->count = mercer_model_coefficients(model, f, one->rows, one->values);
    }
    double *table = allocate_matrix(summary.support, count + 1, sizeof *table);
    const int64_t rows = merge(functions, count, table);
    if (run->json) {
        write_json(stdout, table_to_json(&summary, table, rows));
        return;
    }
    write_text_cell(stdout, 0, "row");
    for (int64_t f = 0; f < count; f++) {
        write_text_cell(stdout, 1, target_heading(&summary, "coefficient", f));
    }
    print(stdout, "\n");
    write_matrix(stdout, table, rows, count + 1);
}

/* A CSV column's name for each function: weight, or weight_TARGET, weight_CLASS or, for a pair of
 * classes, weight_LATER_vs_EARLIER. */
static text_list weight_headings(const mercer_summary *summary) {
    text_list headings = {0};
    const int64_t classes = summary->class_count;
    const bool pairwise = strstr(summary->loss, "hinge") != NULL;
    for (int64_t t = 0; classes <= 2 && t < summary->function_count; t++) {
        APPEND(headings.items, headings.count, target_heading(summary, "weight", t));
    }
    for (int64_t a = 0; classes > 2 && a < classes; a++) {
        if (!pairwise) {
            APPEND(headings.items, headings.count, text_format("weight_%s", summary->classes[a]));
        }
        for (int64_t b = a + 1; pairwise && b < classes; b++) {
            APPEND(headings.items, headings.count,
                   text_format("weight_%s_vs_%s", summary->classes[b], summary->classes[a]));
        }
    }
    return headings;
}

static json_t *weights_to_json(const mercer_matrix *weights, text_list headings) {
    json_t *entries = json_array();
    for (int64_t j = 0; j < weights->columns; j++) {
        json_t *entry = json_object();
        put_json(entry, "feature", to_json_text(weights->names[j]));
        for (int64_t f = 0; f < headings.count; f++) {
            put_json(entry, headings.items[f],
                     to_json_number(weights->values[f * weights->columns + j]));
        }
        json_array_append_new(entries, entry);
    }
    return json_pack("{s:o}", "weights", entries);
}

static void write_weights(const mercer_matrix *weights, text_list headings) {
    write_text_cell(stdout, 0, "feature");
    for (int64_t f = 0; f < headings.count; f++) {
        write_text_cell(stdout, 1, headings.items[f]);
    }
    print(stdout, "\n");
    for (int64_t j = 0; j < weights->columns; j++) {
        write_text_cell(stdout, 0, weights->names[j]);
        for (int64_t f = 0; f < headings.count; f++) {
            write_number_cell(stdout, 1, weights->values[f * weights->columns + j]);
        }
        print(stdout, "\n");
    }
}

static void print_weights(const session *run, const mercer_model *model) {
    const mercer_summary summary = summary_of(model);
    mercer_features *features = NULL;
    check(run, mercer_model_weights(run->context, model, &features));
    if (summary.scale != MERCER_SCALE_NONE) {
        note("these weights apply to the scaled inputs; for the data's own units, fit with --scale "
             "none");
    }
    const mercer_matrix weights = view_of(features);
    if (run->json) {
        write_json(stdout, weights_to_json(&weights, weight_headings(&summary)));
    } else {
        write_weights(&weights, weight_headings(&summary));
    }
    mercer_features_destroy(features);
}

int command_inspect(int argc, const char **argv) {
    parser line = {.command = "inspect",
                   .synopsis = "MODEL",
                   .about = "Prints a model's summary, its coefficients or its weights.",
                   .fewest_arguments = 1,
                   .most_arguments = 1};
    bool list_coefficients = false;
    bool list_weights = false;
    const option own[] = {
        {"coefficients", 0, NULL, "CSV of each alpha that is not zero, by training row from 1",
         .flag = &list_coefficients},
        {"weights", 0, NULL, "CSV of each feature's weight, for a kernel with a finite map",
         .flag = &list_weights},
    };
    parser_add(&line, "Output", own, COUNT_OF(own));
    session run = session_start(&line, argc, argv);
    if (list_coefficients && list_weights) {
        fail_usage("give --coefficients or --weights, not both");
    }

    mercer_model *model = load_model(&run, run.arguments.items[0]);
    if (list_coefficients) {
        print_coefficients(&run, model);
    } else if (list_weights) {
        print_weights(&run, model);
    } else if (run.json) {
        write_json(stdout, summary_to_json(model, summary_evidence(&run, model, EVIDENCE_ROWS)));
    } else {
        summary_print(model, summary_evidence(&run, model, EVIDENCE_ROWS));
    }
    mercer_model_destroy(model);
    session_end(&run);
    return EXIT_DONE;
}

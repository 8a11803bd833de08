#include "commands/commands.h"
#include "commands/explain_report.h"
#include "common/memory.h"
#include "common/summary.h"
#include "plot/gnuplot.h"
#include "read/cells.h"

#include <inttypes.h>
#include <math.h>

typedef struct explain_flags {
    const char *output, *plot, *background, *row, *of;
    data_flags reading;
} explain_flags;

static void check_outputs(const session *run, const explain_flags *flags) {
    text_list files = {0};
    APPEND(files.items, files.count, run->arguments.items[0]);
    APPEND(files.items, files.count, run->arguments.items[1]);
    if (flags->background) {
        APPEND(files.items, files.count, flags->background);
    }
    if (run->json && flags->output && is_standard_stream(flags->output)) {
        fail_usage("--json takes standard output; send the values to a file with -o");
    }
    if (flags->plot && text_equal(flags->plot, flags->output)) {
        fail_usage("-o and --plot name the same file");
    }
    output_check(flags->output, OUTPUT_CSV, files);
    if (flags->plot) {
        plot_check(flags->plot, files);
    }
}

/* The class or target that --of names, or -1 without it. */
static int64_t find_output(const mercer_summary *model, const schema *shape, const char *name) {
    const int count = (int)(model->class_count > 2 ? model->class_count : model->target_count);
    if (name && count == 1) {
        fail_usage("--of chooses among several targets or more than two classes, and this model "
                   "has one score");
    }
    const char **names = allocate(count, sizeof *names);
    for (int i = 0; i < count; i++) {
        names[i] = model->class_count ? model->classes[i] : target_name(shape, i);
    }
    if (!name && model->target_count > 1) {
        note("this explains %s; --of chooses another target", names[0]);
    }
    return option_choice("--of", name, names, count);
}

static const char *describe_score(const mercer_summary *model, const schema *shape, int64_t which) {
    if (model->task == MERCER_TASK_REGRESS) {
        return text_format("the predicted %s", target_name(shape, which < 0 ? 0 : which));
    }
    which = model->class_count == 2 ? 1 : which;
    return model->class_count == 0 ? "the score"
           : which < 0             ? "the predicted class's score"
                                   : text_format("the score of %s", model->classes[which]);
}

static explained explain(const session *run, const mercer_model *model, const schema *shape,
                         const dataset *data, const mercer_explain_options *options) {
    const mercer_summary summary = summary_of(model);
    explained result = {.rows = options->row_count ? 1 : data->rows,
                        .columns = summary.columns,
                        .row = options->row_count ? options->first_row + 1 : 0};
    /* The library refuses a wider model, which then needs no room. */
    const int64_t width = result.columns > MERCER_MOST_EXPLAINED_COLUMNS ? 0 : result.columns;
    result.found =
        (mercer_explanation){.size = sizeof result.found,
                             .values = allocate_matrix(result.rows, width, sizeof(double)),
                             .errors = allocate_matrix(result.rows, width, sizeof(double)),
                             .bases = allocate(result.rows, sizeof(double)),
                             .importance = allocate(width, sizeof(double)),
                             .outputs = allocate(result.rows, sizeof(int64_t))};
    check(run, mercer_explain(run->context, model, data->data, options, &result.found));
    result.subject =
        describe_score(&summary, shape, result.row ? *result.found.outputs : options->output);
    result.names = allocate(width, sizeof *result.names);
    result.cells = allocate(width, sizeof *result.cells);
    const int shift = data->offsets ? summary.first_index - data->first_index : 0;
    for (int64_t j = 0; j < width; j++) {
        result.names[j] = input_name(shape, j);
        result.cells[j] =
            result.row ? dataset_cell_text(data, options->first_row, j + shift) : NULL;
    }
    return result;
}

static void deliver(const session *run, const explain_flags *flags, const explained *result) {
    if (flags->output) {
        output file = output_open(flags->output);
        explained_write(result, file.stream);
        output_close(&file);
    }
    if (run->json) {
        write_json(stdout, explained_to_json(result));
    } else if (!flags->output || !is_standard_stream(flags->output)) {
        explained_print(result);
    }
    if (flags->plot) {
        explained_plot(result, flags->plot);
    }
}

int command_explain(int argc, const char **argv) {
    parser line = {
        .command = "explain",
        .synopsis = "MODEL DATA",
        .about =
            "Shares each row's score among the input columns, by Shapley values, and ranks\n"
            "the columns by their mean absolute value. The values are exact under rbf,\n"
            "laplacian, linear and their sums, and otherwise sampled, with a standard error.\n\n"
            "  mercer explain model.safetensors test.csv --plot importance.png\n"
            "  mercer explain model.safetensors test.csv --row 7",
        .fewest_arguments = 2,
        .most_arguments = 2};
    explain_flags flags = {0};
    const option own[] = {
        {"background", 0, "FILE",
         "the rows whose values an absent column takes (default: at most 100 rows of DATA)",
         .text = &flags.background},
        {"row", 0, "N", "explain this row of DATA alone, counted from 1", .text = &flags.row},
        {"of", 0, "NAME", "which target or class (default: the first; the predicted class)",
         .text = &flags.of},
        {"output", 'o', "FILE", "write CSV, in which each row adds up to its score",
         .text = &flags.output},
        {"plot", 0, "FILE", "draw the ranking or the row, as .png, .svg or .pdf",
         .text = &flags.plot},
    };
    parser_add(&line, "Explanation", own, COUNT_OF(own));
    data_flags_add(&line, &flags.reading);
    session run = session_start(&line, argc, argv);
    mercer_explain_options options;
    mercer_explain_options_init(&options, sizeof options);
    options.first_row = option_integer("--row", flags.row, 1, INT64_MAX, 1) - 1;
    options.row_count = flags.row != NULL;
    check_outputs(&run, &flags);

    mercer_model *model = load_model(&run, run.arguments.items[0]);
    const mercer_summary summary = summary_of(model);
    data_request request = data_request_for_model(model, &flags.reading, run.arguments.items[1]);
    options.output = find_output(&summary, request.like, flags.of);
    request.every_row = true;
    const dataset data = dataset_read(&run, &request);
    if (options.first_row >= data.rows) {
        fail("--row %s is past the %" PRId64 " row%s of %s", flags.row, data.rows,
             data.rows == 1 ? "" : "s", request.path);
    }
    flags.reading.labels = NULL;
    request.path = flags.background;
    request.every_row = false;
    mercer_data *background = flags.background ? dataset_read(&run, &request).data : NULL;
    options.background = background;
    const explained result = explain(&run, model, request.like, &data, &options);
    deliver(&run, &flags, &result);

    mercer_data_destroy(background);
    mercer_data_destroy(data.data);
    mercer_model_destroy(model);
    session_end(&run);
    return EXIT_DONE;
}

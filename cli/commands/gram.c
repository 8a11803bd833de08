#include "commands/commands.h"
#include "commands/gram_map.h"
#include "common/number_table.h"
#include "common/output.h"
#include "plot/gnuplot.h"
#include "plot/heat_map.h"
#include "read/dataset.h"

/* OTHER has the columns of DATA, with or without those that the flags set aside. */
static dataset read_other(const session *run, const dataset *data, data_flags flags) {
    flags.target = flags.labels = flags.weights = NULL;
    const data_request request = {
        .path = run->arguments.items[1], .flags = &flags, .like = &data->schema, .every_row = true};
    return dataset_read(run, &request);
}

/* Where the bands go. Either may be NULL. */
typedef struct destinations {
    table_writer *table;
    heat_map *picture;
} destinations;

static bool deliver(void *user, const mercer_matrix *band) {
    const destinations *to = user;
    if (to->picture) {
        heat_map_add(to->picture, band);
    }
    return !to->table || write_band(to->table, band);
}

int command_gram(int argc, const char **argv) {
    parser line = {
        .command = "gram",
        .synopsis = "DATA [OTHER] --kernel SPEC",
        .about = "Writes the kernel matrix of DATA as CSV without a header. With OTHER, row i\n"
                 "holds k(row i of OTHER, each row of DATA). Nothing is scaled, and every column\n"
                 "that no option names is an input.\n\n"
                 "  mercer gram points.csv --kernel 'rbf(gamma=0.5)'\n"
                 "  mercer gram points.csv --kernel 'monomials(degree=2)' --features --names\n"
                 "  mercer gram points.csv --map '1, x1, max(x1, x2)'",
        .fewest_arguments = 1,
        .most_arguments = 2};
    const char *kernel = NULL;
    const char *map = NULL;
    const char *path = NULL;
    const char *plot_path = NULL;
    bool features = false;
    bool named = false;
    const option own[] = {
        {"kernel", 0, "SPEC", "such as linear or 'poly(degree=2)' (default rbf)", .text = &kernel},
        {"map", 0, "EXPRS", "in place of a kernel: features such as '1, x, abs(x)'", .text = &map},
        {"features", 0, NULL, "write the design matrix of a feature map instead",
         .flag = &features},
        {"names", 0, NULL, "with --features: name the features in a header", .flag = &named},
        {"output", 'o', "FILE", "where the matrix goes (default: standard output)", .text = &path},
        {"plot", 0, "FILE", "draw it as a heat map, in place of printing it: .png, .svg or .pdf",
         .text = &plot_path},
    };
    data_flags reading = {0};
    parser_add(&line, "Matrix options", own, COUNT_OF(own));
    data_flags_add(&line, &reading);
    session run = session_start(&line, argc, argv);
    if (named && !features) {
        fail_usage("--names names features, so it needs --features");
    }
    if (map && kernel) {
        fail_usage("give --kernel or --map, not both");
    }
    output_check(path, run.json ? OUTPUT_JSON : OUTPUT_CSV, run.arguments);
    if (plot_path) {
        plot_check(plot_path, run.arguments);
    }

    const data_request request = {
        .path = run.arguments.items[0], .flags = &reading, .keep_columns = true};
    const dataset data = dataset_read(&run, &request);
    const dataset other =
        run.arguments.count > 1 ? read_other(&run, &data, reading) : (dataset){.rows = data.rows};
    table_writer writer = {.path = path, .json = run.json, .named = named, .rows = other.rows};
    heat_map picture = {.rows = other.rows};
    destinations to = {!plot_path || path || run.json ? &writer : NULL,
                       plot_path ? &picture : NULL};
    if (map && features) {
        const mercer_matrix design = map_features(&run, map, &data, other.data);
        deliver(&to, &design);
    } else if (map) {
        map_gram_bands(&run, map, &data, other.data, deliver, &to);
    } else {
        check(&run, (features ? mercer_design_bands : mercer_gram_bands)(
                        run.context, kernel, data.data, other.data, deliver, &to));
    }
    if (plot_path) {
        heat_map_draw(&picture, plot_path, map ? map : plot_spec(kernel ? kernel : "rbf"),
                      features ? "feature" : "row", other.data ? "row of the other file" : "row");
    }
    mercer_data_destroy(other.data);
    mercer_data_destroy(data.data);
    session_end(&run);
    return EXIT_DONE;
}

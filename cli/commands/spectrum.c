#include "commands/commands.h"
#include "commands/spectrum_report.h"
#include "common/memory.h"
#include "common/number_table.h"
#include "plot/spectrum_picture.h"

#include <inttypes.h>

typedef struct spectrum_flags {
    text_list kernels;
    const char *top, *components, *output, *plot;
    bool center;
} spectrum_flags;

static void check_outputs(const session *run, const spectrum_flags *flags) {
    if (flags->output && !flags->components) {
        fail_usage("-o receives kernel PCA's coordinates; say how many with --components");
    }
    if (flags->components && flags->kernels.count > 1) {
        fail_usage("--components takes one --kernel");
    }
    if (flags->components && run->json && is_standard_stream(flags->output)) {
        fail_usage("--json takes standard output; send the coordinates to a file with -o");
    }
    if (flags->plot && text_equal(flags->plot, flags->output)) {
        fail_usage("-o and --plot name the same file");
    }
    output_check(flags->output, OUTPUT_CSV, run->arguments);
    if (flags->plot) {
        plot_check(flags->plot, run->arguments);
    }
}

/* Every row gets coordinates, even one that had no target or weight. */
static void write_components(const session *run, const char *path, const dataset *data,
                             const mercer_spectrum_summary *found, const mercer_model *projection,
                             int64_t count) {
    if (count > found->rows) {
        fail("%" PRId64 " rows have no more than %" PRId64 " components; lower --components",
             found->rows, found->rows);
    }
    if (found->eigenvalues[count - 1] <= 0) {
        note("the last components are 0, as their eigenvalues are not positive");
    }
    double *values = allocate_matrix(data->rows, found->components, sizeof *values);
    check(run, mercer_predict(run->context, projection, data->data,
                              &(mercer_prediction){sizeof(mercer_prediction), .values = values}));
    output file = output_open(path);
    for (int64_t k = 0; k < count; k++) {
        write_text_cell(file.stream, k, text_format("pc%" PRId64, k + 1));
    }
    print(file.stream, "\n");
    for (int64_t row = 0; row < data->rows; row++) {
        write_matrix(file.stream, values + row * found->components, 1, count);
    }
    output_close(&file);
}

int command_spectrum(int argc, const char **argv) {
    parser line = {
        .command = "spectrum",
        .synopsis = "DATA --kernel SPEC",
        .about = "Finds the eigenvalues of K/n, their effective ranks, and how much of a --target\n"
                 "lies along them. Nothing is scaled, and every column that no option names is an\n"
                 "input.\n\n"
                 "  mercer spectrum sine.csv --target y --kernel matern --plot spectrum.png\n"
                 "  mercer spectrum data.csv --center --top 2 --components 2 -o pca.csv",
        .fewest_arguments = 1,
        .most_arguments = 1};
    spectrum_flags flags = {0};
    const option own[] = {
        {"kernel", 0, "SPEC", "such as 'rbf(gamma=2)' (default rbf); repeat it to compare several",
         .list = &flags.kernels},
        {"top", 0, "K", "find only the K largest, without an n x n matrix", .text = &flags.top},
        {"center", 0, NULL, "centre the kernel and the target, as PCA does", .flag = &flags.center},
        {"components", 0, "K", "write each row's first K coordinates under kernel PCA",
         .text = &flags.components},
        {"output", 'o', "FILE", "where those go (default: standard output)", .text = &flags.output},
        {"plot", 0, "FILE", "draw the decay and the power: .png, .svg or .pdf",
         .text = &flags.plot},
    };
    data_flags reading = {0};
    parser_add(&line, "Spectrum options", own, COUNT_OF(own));
    data_flags_add(&line, &reading);
    session run = session_start(&line, argc, argv);
    if (flags.kernels.count == 0) {
        APPEND(flags.kernels.items, flags.kernels.count, "rbf");
    }
    mercer_spectrum_options options;
    mercer_spectrum_options_init(&options, sizeof options);
    const int64_t components = option_integer("--components", flags.components, 1, INT32_MAX, 0);
    options.top = option_integer("--top", flags.top, 1, INT32_MAX, 0);
    options.center = flags.center;
    check_outputs(&run, &flags);
    if (components && !flags.center) {
        note("these components are not centred; give --center for the usual kernel PCA");
    }

    const data_request request = {.path = run.arguments.items[0],
                                  .flags = &reading,
                                  .any_labels = true,
                                  .keep_columns = true,
                                  .precomputed = is_precomputed(flags.kernels.items[0])};
    const dataset data = dataset_read(&run, &request);
    const int64_t count = flags.kernels.count;
    const bool curves = flags.plot && count == 1 && !request.precomputed && has_one_axis(&data);
    const int64_t drawn =
        options.top && options.top < EIGENFUNCTIONS ? options.top : EIGENFUNCTIONS;
    options.components = curves && drawn > components ? drawn : components;
    mercer_spectrum **spectra = allocate(count, sizeof(void *));
    mercer_spectrum_summary *found = allocate(count, sizeof *found);
    mercer_model *projection = NULL;
    for (int64_t i = 0; i < count; i++) {
        options.kernel = flags.kernels.items[i];
        check(&run, mercer_spectrum_create(run.context, data.data, &options, &spectra[i],
                                           options.components ? &projection : NULL));
        found[i].size = sizeof *found;
        mercer_spectrum_describe(spectra[i], &found[i]);
    }
    if (components) {
        write_components(&run, flags.output, &data, found, projection, components);
    }
    if (flags.plot) {
        spectrum_draw(&run, flags.plot, &data, found, count, curves ? projection : NULL);
    }
    if (run.json) {
        spectrum_print_json(found, count);
    } else if (!components || !is_standard_stream(flags.output)) {
        spectrum_print(&data.schema, found, count);
    }
    bool converged = true;
    for (int64_t i = 0; i < count; i++) {
        converged &= found[i].converged;
        mercer_spectrum_destroy(spectra[i]);
    }
    mercer_model_destroy(projection);
    mercer_data_destroy(data.data);
    session_end(&run);
    return converged ? EXIT_DONE : EXIT_NOT_CONVERGED;
}

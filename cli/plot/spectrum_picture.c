#include "plot/spectrum_picture.h"

#include "common/memory.h"
#include "plot/span.h"
#include "read/cells.h"

#include <inttypes.h>

enum { PANEL_WIDTH = 440, PANEL_HEIGHT = 400, LEGEND_LINE = 18, STEPS = 400 };

bool has_one_axis(const dataset *data) {
    return data->schema.column_count == 1 && inputs_are_numbers(&data->schema);
}

/* Draws the eigenvalues of each spectrum, or the power. */
static void draw_lists(const plot *picture, const mercer_spectrum_summary *spectra, int64_t count,
                       bool power) {
    const char *items = "";
    span range = SPAN_EMPTY;
    for (int64_t i = 0; i < count; i++) {
        const mercer_spectrum_summary *one = &spectra[i];
        double *values = allocate(one->count, sizeof *values);
        for (int64_t k = 0; k < one->count; k++) {
            values[k] = power                     ? one->target_power[k]
                        : one->eigenvalues[k] > 0 ? one->eigenvalues[k]
                                                  : NAN;
        }
        range = span_with(range, values, one->count, 1);
        plot_data(picture, text_format("list%" PRId64, i), values, one->count, 1);
        items = text_format("%s$list%" PRId64 " using ($0 + 1):1 with %s pointsize 0.6 title %s, ",
                            items, i, one->count > 50 ? "lines" : "linespoints",
                            plot_text(plot_spec(one->kernel)));
    }
    range = range.low <= range.high && !power ? range : (span){1, 1};
    const bool wide = range.high > 30 * range.low;
    plot_line(picture, "set title '%s'\nset logscale x\nunset mytics",
              power ? "Power of the target" : "Decay");
    plot_axis(picture, "x", "i", (span){0.9, 1.1 * (double)spectra->count});
    plot_axis(picture, "y", power ? "share along the first i eigenvectors" : "eigenvalue i of K/n",
              wide ? (span){range.low / 2, range.high * 2} : (span){0, 1.03 * range.high});
    if (spectra->count < 100) {
        plot_line(picture, "set xtics (1, 2, 5, 10, 20, 50)");
    }
    plot_line(picture, "%sset logscale y\nplot %s\nunset logscale\nset xtics autofreq",
              wide ? "" : "un", items);
}

/* Each has a mean square of 1 on the data. */
static void draw_functions(const session *run, const plot *picture, const dataset *data,
                           const mercer_spectrum_summary *found, const mercer_model *projection) {
    span across = SPAN_EMPTY;
    for (int64_t row = 0; row < data->rows; row++) {
        across = span_with(across, &(double){dataset_cell(data, row, 0)}, 1, 1);
    }
    across = span_widen(across, 0);
    double *inputs = allocate(STEPS, sizeof *inputs);
    double *values = allocate_matrix(STEPS, found->components, sizeof *values);
    for (int i = 0; i < STEPS; i++) {
        inputs[i] = span_step(across, i, STEPS);
    }
    mercer_data *grid = NULL;
    check(run, mercer_data_dense(run->context, STEPS, 1, MERCER_FLOAT64, inputs, 1, 1, &grid));
    const mercer_status status =
        mercer_predict(run->context, projection, grid,
                       &(mercer_prediction){sizeof(mercer_prediction), .values = values});
    mercer_data_destroy(grid);
    check(run, status);
    const char *items = "";
    span range = {0, 0};
    for (int k = 0; k < EIGENFUNCTIONS && k < found->components && found->eigenvalues[k] > 0; k++) {
        double *curve = allocate_matrix(STEPS, 2, sizeof *curve);
        for (int64_t i = 0; i < STEPS; i++) {
            curve[2 * i] = inputs[i];
            curve[2 * i + 1] = values[i * found->components + k] / sqrt(found->eigenvalues[k]);
        }
        range = span_with(range, curve + 1, STEPS, 2);
        plot_data(picture, text_format("function%d", k), curve, STEPS, 2);
        items = text_format("%s$function%d with lines title '%d', ", items, k, k + 1);
    }
    plot_axis(picture, "x", input_name(&data->schema, 0), across);
    plot_line(picture, "set xtics rotate by 45 right");
    plot_axis(picture, "y", "eigenfunction", span_widen(range, 0.05));
    plot_line(picture,
              "set title 'Eigenfunctions'\nset key horizontal maxcols 4\n"
              "plot %s0 with lines linecolor 'gray' linewidth 1 notitle",
              items);
}

void spectrum_draw(const session *run, const char *path, const dataset *data,
                   const mercer_spectrum_summary *spectra, int64_t count,
                   const mercer_model *projection) {
    const int panels = 1 + (spectra->target_power != NULL) + (projection != NULL);
    plot picture = plot_begin(path, panels * PANEL_WIDTH + (panels == 1 ? 160 : 0),
                              PANEL_HEIGHT + LEGEND_LINE * (int)count);
    plot_line(&picture, "set multiplot layout 1,%d\nset key vertical maxcols 1", panels);
    draw_lists(&picture, spectra, count, false);
    if (spectra->target_power) {
        draw_lists(&picture, spectra, count, true);
    }
    if (projection) {
        draw_functions(run, &picture, data, spectra, projection);
    }
    plot_line(&picture, "unset multiplot");
    plot_finish(&picture);
}

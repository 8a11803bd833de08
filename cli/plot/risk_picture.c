#include "plot/risk_picture.h"

#include "common/memory.h"
#include "plot/risk_sweep.h"
#include "plot/span.h"
#include "read/cells.h"

#include <inttypes.h>

enum { GRID = 800, MOST_CURVES = 6 };

static span span_of_input(span range, const dataset *data) {
    for (int64_t row = 0; row < data->rows; row++) {
        range = span_with(range, &(double){dataset_cell(data, row, 0)}, 1, 1);
    }
    return range;
}

/* The sample, and where the test inputs mostly lie. */
static span span_to_show(const risk_picture *self) {
    const mercer_distribution family = self->options->distribution;
    const double *given = self->options->distribution_parameters;
    const span range = span_of_input(span_of_input(SPAN_EMPTY, self->data), self->test);
    const double bulk[] = {given[0] - 2.5 * given[1], given[0] + 2.5 * given[1]};
    return span_widen(
        span_with(range, family == MERCER_DISTRIBUTION_NORMAL ? bulk : given, family ? 2 : 0, 1),
        0);
}

void risk_picture_prepare(const session *run, risk_picture *self) {
    const dataset *data = self->data;
    const bool one_sample = !self->options->rows_count && !self->options->splits;
    if (!one_sample || data->schema.column_count != 1 || !inputs_are_numbers(&data->schema)) {
        return;
    }
    const span range = span_to_show(self);
    self->inputs = allocate(GRID + data->rows, sizeof *self->inputs);
    for (int64_t i = 0; i < GRID + data->rows; i++) {
        self->inputs[i] = i < GRID ? span_step(range, i, GRID) : dataset_cell(data, i - GRID, 0);
    }
    check(run, mercer_data_dense(run->context, GRID + data->rows, 1, MERCER_FLOAT64, self->inputs,
                                 1, 1, &self->points));
    if (data->schema.columns) {
        check(run, mercer_data_set_column(run->context, self->points, 0, data->schema.columns));
    }
}

/* Defines $name from pairs of values, and returns `heights` with the second ones taken in. */
static span put_pairs(const plot *picture, const char *name, const double *x, const double *y,
                      int64_t count, span heights) {
    double *pairs = allocate_matrix(count, 2, sizeof *pairs);
    for (int64_t i = 0; i < count; i++) {
        pairs[2 * i] = x[i];
        pairs[2 * i + 1] = y[i];
    }
    plot_data(picture, name, pairs, count, 2);
    release(pairs);
    return span_with(heights, y, count, 1);
}

/* What the curves were fitted to: the labels, or else the truth. */
static span put_sample(const plot *picture, const risk_picture *self, const double *truth) {
    const dataset *data = self->data;
    truth = truth ? truth + GRID : self->options->truth_values;
    double *y = allocate(data->rows, sizeof *y);
    for (int64_t row = 0; row < data->rows; row++) {
        y[row] = data->has_target ? dataset_target(data, row, 0) : truth[row];
    }
    return put_pairs(picture, "sample", self->inputs + GRID, y, data->rows, SPAN_EMPTY);
}

/* Returns how to plot it, with a comma; or nothing, if there is no truth. */
static const char *put_truth(const plot *picture, const risk_picture *self, const double *truth,
                             span *heights) {
    if (truth) {
        *heights = put_pairs(picture, "truth", self->inputs, truth, GRID, *heights);
    } else if (self->options->test_truth_values) {
        double *x = allocate(self->test->rows, sizeof *x);
        for (int64_t row = 0; row < self->test->rows; row++) {
            x[row] = dataset_cell(self->test, row, 0);
        }
        *heights = put_pairs(picture, "truth", x, self->options->test_truth_values,
                             self->test->rows, *heights);
    } else {
        return "";
    }
    return "$truth smooth unique with lines linecolor 'black' linewidth 1.5 dashtype 2 title "
           "'truth', ";
}

static const char *curve_title(const mercer_risk_candidate *candidate) {
    const bool has_risk = !isnan(candidate->risk);
    const double figure = has_risk ? candidate->risk : candidate->variance;
    return text_format(
        "%s%s%s%s", plot_spec(candidate->kernel), candidate->truncated ? " (truncated)" : "",
        candidate->lambda > 0 ? text_format(", λ = %g", candidate->lambda) : "",
        isnan(figure) ? "" : text_format(": %s %.3g", has_risk ? "risk" : "variance", figure));
}

static void draw_curves(const risk_picture *self, const mercer_risk_candidate *candidates,
                        int64_t count) {
    plot picture = plot_begin(self->path, 800, 460 + 20 * (int)count);
    span known = put_sample(&picture, self, candidates->truth);
    const char *items = put_truth(&picture, self, candidates->truth, &known);
    span all = known;
    for (int64_t i = 0; i < count; i++) {
        const char *name = text_format("fit%" PRId64, i);
        all = put_pairs(&picture, name, self->inputs, candidates[i].fit, GRID, all);
        /* Dashes let the earlier twin show through. */
        items = text_format("%s$%s with lines linetype %" PRId64 " %s title %s, ", items, name,
                            i + 1, candidates[i].same_as < 0 ? "" : "dashtype (6,12) linewidth 3",
                            plot_text(curve_title(&candidates[i])));
    }
    /* An interpolant can swing by millions, which must not flatten everything else. */
    const span limit = span_widen(known, 1);
    all = (span){fmax(all.low, limit.low), fmin(all.high, limit.high)};
    plot_axis(&picture, "x", input_name(&self->data->schema, 0),
              span_widen((span){self->inputs[0], self->inputs[GRID - 1]}, 0.02));
    plot_axis(&picture, "y", target_name(&self->data->schema, 0), span_widen(all, 0.04));
    plot_line(&picture, "set key vertical maxcolumns 1");
    plot_line(&picture, "plot %s$sample with points pointtype 7 linecolor 'black' title 'sample'",
              items);
    plot_finish(&picture);
}

void risk_picture_draw(const risk_picture *self, const mercer_risk_candidate *candidates,
                       int64_t count) {
    if (candidates->fit && count <= MOST_CURVES) {
        draw_curves(self, candidates, count);
    } else {
        const sweep plan = sweep_plan(self->options, candidates, count);
        sweep_draw(self->path, &plan);
    }
}

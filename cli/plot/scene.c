#include "plot/scene.h"

#include "common/memory.h"
#include "read/cells.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_IN_LEGEND = 24 };
/* Deviations need a factorisation, whose time is cubic in the stored rows. */
enum { MOST_FACTORISED = 3000 };

answers scene_predict(const scene *self, const mercer_data *data, int64_t rows) {
    const answers found = {allocate_matrix(rows, self->summary.target_count, sizeof(double)),
                           allocate_matrix(rows, self->summary.score_count, sizeof(double))};
    const mercer_prediction prediction = {
        .size = sizeof prediction, .values = found.values, .scores = found.scores};
    check(self->run, mercer_predict(self->run->context, self->model, data, &prediction));
    return found;
}

static mercer_data *open_grid(const scene *self, const double *inputs, int64_t rows) {
    const int64_t columns = self->summary.columns;
    mercer_data *grid = NULL;
    check(self->run, mercer_data_dense(self->run->context, rows, columns, MERCER_FLOAT64, inputs,
                                       columns, 1, &grid));
    return grid;
}

answers scene_predict_grid(const scene *self, const double *inputs, int64_t rows) {
    mercer_data *grid = open_grid(self, inputs, rows);
    const answers found = scene_predict(self, grid, rows);
    mercer_data_destroy(grid);
    return found;
}

double *scene_deviations(const scene *self, const double *inputs, int64_t rows) {
    const mercer_summary *summary = &self->summary;
    if (summary->task != MERCER_TASK_REGRESS || !text_equal(summary->loss, "squared") ||
        summary->centers > 0) {
        return NULL;
    }
    mercer_support stored = {.size = sizeof stored};
    mercer_model_support(self->model, &stored);
    if (stored.count > MOST_FACTORISED) {
        note("no band is drawn past %d training rows; predict --std gives the deviations",
             MOST_FACTORISED);
        return NULL;
    }
    mercer_data *grid = open_grid(self, inputs, rows);
    const mercer_prediction prediction = {
        .size = sizeof prediction,
        .deviations = allocate_matrix(rows, summary->target_count, sizeof(double))};
    const mercer_status status = mercer_predict(self->run->context, self->model, grid, &prediction);
    mercer_data_destroy(grid);
    if (status != MERCER_OK && status != MERCER_CANCELLED) {
        note("no band is drawn: %s", mercer_context_error(self->run->context));
        return NULL;
    }
    check(self->run, status);
    return prediction.deviations;
}

static double class_of(const scene *self, int64_t row) {
    const dataset *data = self->data;
    const char *label = data->has_target && data->labels ? data->labels[row] : NULL;
    const double number = dataset_target(data, row, 0);
    if (!label && isnan(number)) {
        return NAN;
    }
    const int count = (int)self->summary.class_count;
    int index = text_find(label, self->summary.classes, count);
    for (int k = 0; index < 0 && k < count; k++) {
        double value = NAN;
        index = parse_decimal(self->summary.classes[k], &value) && value == number ? k : -1;
    }
    return index < 0 ? count : index;
}

double *scene_points(const scene *self, int64_t inputs) {
    const dataset *data = self->data;
    const int64_t width = inputs + self->summary.target_count;
    const int shift = data->offsets ? self->summary.first_index - data->first_index : 0;
    double *points = allocate_matrix(data->rows, width, sizeof *points);
    for (int64_t at = 0; at < data->rows * width; at++) {
        const int64_t row = at / width;
        const int64_t j = at % width;
        points[at] = j < inputs ? dataset_cell(data, row, j + shift)
                     : self->summary.task == MERCER_TASK_NOVELTY ? NAN
                     : self->summary.class_count > 0             ? class_of(self, row)
                                                     : dataset_target(data, row, j - inputs);
    }
    return points;
}

plot scene_begin(const scene *self, int width, int height) {
    const mercer_summary *summary = &self->summary;
    const char *strength = summary->lambda == 0    ? ", λ = 0"
                           : isfinite(summary->nu) ? text_format(", ν = %g", summary->nu)
                           : isfinite(summary->C)  ? text_format(", C = %g", summary->C)
                                                   : "";
    const plot picture = plot_begin(self->path, width, height);
    plot_line(&picture, "set title %s",
              plot_text(text_format("%s, %s loss%s", plot_spec(summary->kernel), summary->loss,
                                    strength)));
    return picture;
}

const char *scene_class_marks(const scene *self, const double *points, int column,
                              const char *height) {
    static const int shapes[] = {7, 9, 5, 13, 11, 15, 3};
    const int64_t count = self->summary.class_count;
    bool others = false;
    for (int64_t row = 0; row < self->data->rows; row++) {
        others = others || !(points[(row + 1) * column - 1] < (double)count);
    }
    const char *items = "";
    for (int64_t k = 0; k < count; k++) {
        items =
            text_format("%s$data using 1:($%d == %" PRId64 " ? %s : NaN) with points "
                        "linetype %" PRId64 " linewidth 1 pointtype %d pointsize 0.9 title %s, ",
                        items, column, k, height, k + 1, shapes[k % COUNT_OF(shapes)],
                        plot_text(count > MOST_IN_LEGEND ? "" : self->summary.classes[k]));
    }
    return !others ? items
                   : text_format("%s$data using 1:(valid(%d) && $%d < %" PRId64 " ? NaN : %s) with "
                                 "points linecolor 'black' linewidth 1 pointtype 7 pointsize 0.6 "
                                 "title '%s', ",
                                 items, column, column, count, height,
                                 self->data->has_target && count ? "other" : "data");
}

bool scene_has_margins(const scene *self) {
    return self->summary.class_count == 2 && strstr(self->summary.loss, "hinge");
}

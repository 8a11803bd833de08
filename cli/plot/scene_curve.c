/* A model of one input, as a curve over its data. */
#include "common/memory.h"
#include "plot/scene.h"
#include "read/cells.h"

#include <inttypes.h>

enum { GRID = 800 };

/* Defines $band: x, then each target's value less and plus two deviations. Returns their span. */
static span put_band(const plot *picture, int64_t count, const double *x, const double *values,
                     const double *deviations) {
    const int64_t width = 1 + 2 * count;
    double *table = allocate_matrix(GRID, width, sizeof *table);
    span range = SPAN_EMPTY;
    for (int64_t i = 0; i < GRID; i++) {
        double *row = table + i * width;
        row[0] = x[i];
        for (int64_t t = 0; t < count; t++) {
            row[1 + 2 * t] = values[i * count + t] - 2 * deviations[i * count + t];
            row[2 + 2 * t] = values[i * count + t] + 2 * deviations[i * count + t];
        }
        range = span_with(range, row + 1, 2 * count, 1);
    }
    plot_data(picture, "band", table, GRID, width);
    return range;
}

/* Defines $curve: x, then the score, or else the predicted values; and $band, if `banded` says so.
 * Returns the span of both. */
static span put_curve(const plot *picture, const scene *self, span inputs, bool of_scores,
                      bool *banded) {
    const int64_t count = self->summary.target_count;
    double *x = allocate(GRID, sizeof *x);
    for (int64_t i = 0; i < GRID; i++) {
        x[i] = span_step(inputs, i, GRID);
    }
    const answers found = scene_predict_grid(self, x, GRID);
    const double *heights = of_scores ? found.scores : found.values;
    double *table = allocate_matrix(GRID, count + 1, sizeof *table);
    for (int64_t i = 0; i < GRID; i++) {
        table[i * (count + 1)] = x[i];
        for (int64_t t = 0; t < count; t++) {
            table[i * (count + 1) + t + 1] = heights[i * count + t];
        }
    }
    plot_data(picture, "curve", table, GRID, count + 1);
    const double *deviations = scene_deviations(self, x, GRID);
    *banded = deviations != NULL;
    return span_with(deviations ? put_band(picture, count, x, heights, deviations) : SPAN_EMPTY,
                     heights, GRID * count, 1);
}

static void draw_values(const plot *picture, const scene *self, const double *points, span curve,
                        bool banded) {
    const int64_t count = self->summary.target_count;
    span known = SPAN_EMPTY;
    const char *items = "";
    for (int64_t t = 0; banded && t < count; t++) {
        items = text_format(
            "%s$band using 1:%" PRId64 ":%" PRId64 " with filledcurves fillcolor rgb '#%06x' "
            "fillstyle transparent solid 0.25 noborder title '%s', ",
            items, 2 * t + 2, 2 * t + 3, plot_colour(t), t == 0 ? "± 2 deviations of f" : "");
    }
    for (int64_t t = 0; t < count; t++) {
        known = span_with(known, points + 1 + t, self->data->rows, count + 1);
        if (self->data->has_target) {
            items =
                text_format("%s$data using 1:%" PRId64 " with points pointtype 7 pointsize 0.8 "
                            "linewidth 1 linecolor rgb '#%06x' title '%s', ",
                            items, t + 2, count > 1 ? plot_colour(t) : 0, count > 1 ? "" : "data");
        }
        items = text_format(
            "%s$curve using 1:%" PRId64 " with lines linetype %" PRId64 " title %s, ", items, t + 2,
            t + 1, plot_text(count > 1 ? target_name(self->shape, t) : "fit"));
    }
    /* An interpolant can swing by millions, which must not flatten the data. */
    const span limit = self->data->has_target ? span_widen(known, 1) : curve;
    const double ends[] = {fmax(curve.low, limit.low), fmin(curve.high, limit.high)};
    plot_axis(picture, "y", count > 1 ? "target" : target_name(self->shape, 0),
              span_widen(span_with(known, ends, 2, 1), 0.05));
    plot_line(picture, "plot %s", items);
}

/* The two classes sit at -1 and 1, and rows without a class at 0. */
static void draw_score(const plot *picture, const scene *self, const double *points, span curve) {
    const double marks[] = {0, -1, 1};
    curve = span_with(curve, marks, self->summary.class_count + 1, 1);
    plot_axis(picture, "y", "score", span_widen(curve, 0.05));
    plot_line(picture,
              "plot 0 with lines linecolor 'gray' linewidth 1 notitle, $curve with lines linecolor "
              "'black' linewidth 1.5 title 'score', %s",
              scene_class_marks(self, points, 2, "(valid(2) && $2 < 2 ? 2 * $2 - 1 : 0)"));
}

static void draw_classes(const plot *picture, const scene *self, const double *points) {
    const int64_t count = self->summary.class_count;
    plot_axis(picture, "y", target_name(self->shape, 0), (span){-0.6, (double)count - 0.5});
    plot_tics(picture, "y", self->summary.classes, count);
    plot_line(picture, "plot $curve with steps linecolor 'black' linewidth 1 title 'predicted', %s",
              scene_class_marks(self, points, 2,
                                text_format("(valid(2) && $2 < %" PRId64 " ? $2 : -0.5)", count)));
}

void draw_curve(const scene *self) {
    const int64_t width = 1 + self->summary.target_count;
    const double *points = scene_points(self, 1);
    const span inputs = span_widen(span_with(SPAN_EMPTY, points, self->data->rows, width), 0);
    const bool regresses = self->summary.task == MERCER_TASK_REGRESS;
    const bool of_scores = !regresses && self->summary.class_count <= 2;
    plot picture = scene_begin(self, 800, 500);
    plot_data(&picture, "data", points, self->data->rows, width);
    bool banded = false;
    const span curve = put_curve(&picture, self, inputs, of_scores, &banded);
    plot_axis(&picture, "x", input_name(self->shape, 0), span_widen(inputs, 0.02));
    if (regresses) {
        draw_values(&picture, self, points, curve, banded);
    } else if (of_scores) {
        draw_score(&picture, self, points, curve);
    } else {
        draw_classes(&picture, self, points);
    }
    plot_finish(&picture);
}

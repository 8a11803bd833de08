/* A model of two inputs, as a map under its data. */
#include "common/memory.h"
#include "common/number_table.h"
#include "plot/scene.h"
#include "read/cells.h"

#include <string.h>

enum { SIDE = 250, CELLS = SIDE * SIDE };

typedef struct surface {
    const scene *of;
    plot picture;
    const double *points; /* the data: two inputs and the target */
    double *grid;         /* two inputs a cell, the first changing fastest */
    answers found;
} surface;

static span span_of_axis(const surface *map, int axis) {
    const span data = span_with(SPAN_EMPTY, map->points + axis, map->of->data->rows, 3);
    span range = span_widen(data, 0.07);
    if (strstr(map->of->summary.kernel, "chi2")) { /* which takes no negative input */
        range.low = fmax(range.low, map->of->summary.scale == MERCER_SCALE_NONE ? 0 : data.low);
    }
    return range;
}

static void evaluate(surface *map) {
    const span across = span_of_axis(map, 0);
    const span up = span_of_axis(map, 1);
    plot_axis(&map->picture, "x", input_name(map->of->shape, 0), across);
    plot_axis(&map->picture, "y", input_name(map->of->shape, 1), up);
    map->grid = allocate_matrix(CELLS, 2, sizeof *map->grid);
    for (int64_t i = 0; i < CELLS; i++) {
        map->grid[2 * i] = span_step(across, i % SIDE, SIDE);
        map->grid[2 * i + 1] = span_step(up, i / SIDE, SIDE);
    }
    map->found = scene_predict_grid(map->of, map->grid, CELLS);
}

/* Defines $name with a value for each cell, and returns how gnuplot reads it as x, y and value. It
 * holds a matrix in float32, which is too coarse for coordinates far from zero. */
static const char *put_cells(const surface *map, const char *name, const double *values) {
    const double *first = map->grid;
    const double *last = map->grid + 2 * ((int64_t)CELLS - 1);
    plot_data(&map->picture, name, values, SIDE, SIDE);
    return text_format("$%s matrix using (%.17e + $1 * %.17e):(%.17e + $2 * %.17e):3", name,
                       first[0], (last[0] - first[0]) / (SIDE - 1), first[1],
                       (last[1] - first[1]) / (SIDE - 1));
}

static void draw_heights(const surface *map) {
    const scene *self = map->of;
    const span known = span_with(SPAN_EMPTY, map->points + 2, self->data->rows, 3);
    const span fitted = span_with(SPAN_EMPTY, map->found.values, CELLS, 1);
    plot_axis(&map->picture, "cb", target_name(self->shape, 0),
              span_widen(self->data->has_target ? known : fitted, 0));
    plot_line(&map->picture,
              "plot %s with image notitle, $data using 1:2 with points pointtype 7 pointsize 1.2 "
              "linecolor 'black' title 'data', $data using 1:2:3 with points pointtype 7 pointsize "
              "0.8 linecolor palette notitle",
              put_cells(map, "heights", map->found.values));
}

/* A class's colour, mostly white. */
static double tint(int64_t index) {
    unsigned colour = 0;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        colour |= (((plot_colour(index) >> shift & 0xffU) + 4 * 0xffU) / 5) << shift;
    }
    return colour;
}

static const char *put_regions(const surface *map) {
    double *colours = allocate(CELLS, sizeof *colours);
    const bool novelty = map->of->summary.task == MERCER_TASK_NOVELTY;
    for (int64_t i = 0; i < CELLS; i++) {
        const double value = map->found.values[i];
        colours[i] = !novelty ? tint((int64_t)value) : value > 0 ? tint(0) : 0xffffff;
    }
    return text_format("%s with rgbimage notitle, ", put_cells(map, "regions", colours));
}

/* The lines on which the score has one of some values. */
static const char *put_contours(const surface *map, const char *scores, const char *name,
                                const char *levels, const char *style) {
    plot_line(&map->picture,
              "set contour\nunset surface\nset cntrparam levels discrete %s\n"
              "set table $%s\nsplot %s with lines\nunset table",
              levels, name, scores);
    return text_format("$%s using 1:2 with lines linecolor 'black' %s title '%s', ", name, style,
                       name);
}

static const char *put_boundaries(const surface *map) {
    if (map->of->summary.class_count > 2) {
        return "";
    }
    const char *scores = put_cells(map, "scores", map->found.scores);
    return text_format("%s%s", put_contours(map, scores, "boundary", "0", "linewidth 2"),
                       scene_has_margins(map->of)
                           ? put_contours(map, scores, "margins", "-1, 1", "linewidth 1 dashtype 2")
                           : "");
}

/* Under the other losses every row is a support vector, and rings would tell nothing. */
static const char *put_support(const surface *map) {
    const scene *self = map->of;
    if (!strstr(self->summary.loss, "hinge") && self->summary.task != MERCER_TASK_NOVELTY) {
        return "";
    }
    mercer_features *support = NULL;
    check(self->run, mercer_model_support_inputs(self->run->context, self->model, &support));
    const mercer_matrix rows = view_of(support);
    plot_data(&map->picture, "support", rows.values, rows.rows, rows.columns);
    mercer_features_destroy(support);
    return "$support with points pointtype 6 pointsize 1.8 linewidth 1 linecolor '#333333' title "
           "'support vectors'";
}

void draw_surface(const scene *self) {
    surface map = {self, scene_begin(self, 720, 600), .points = scene_points(self, 2)};
    plot_data(&map.picture, "data", map.points, self->data->rows, 3);
    plot_line(&map.picture, "set border 15 front\nset tics front");
    evaluate(&map);
    if (self->summary.task == MERCER_TASK_REGRESS) {
        draw_heights(&map);
    } else {
        const char *regions = put_regions(&map);
        const char *boundaries = put_boundaries(&map);
        const char *support = put_support(&map);
        plot_line(&map.picture, "plot %s%s%s%s", regions, boundaries,
                  scene_class_marks(self, map.points, 3, "$2"), support);
    }
    plot_finish(&map.picture);
}

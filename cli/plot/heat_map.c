#include "plot/heat_map.h"

#include "common/memory.h"
#include "plot/span.h"

#include <inttypes.h>

enum { MOST_CELLS = 400 }; /* along a side */

static int64_t count_blocks(int64_t entries, int64_t size) {
    return (entries + size - 1) / size;
}

/* The last may be short. */
static double block_size(int64_t entries, int64_t size, int64_t entry) {
    return fmin((double)size, (double)(entries - (entry - entry % size)));
}

void heat_map_add(heat_map *map, const mercer_matrix *band) {
    if (!map->cells) {
        map->columns = band->columns;
        map->down = count_blocks(map->rows, MOST_CELLS);
        map->across = count_blocks(map->columns, MOST_CELLS);
        map->cells = allocate_matrix(MOST_CELLS, MOST_CELLS, sizeof *map->cells);
    }
    const int64_t width = count_blocks(map->columns, map->across);
    for (int64_t i = 0; i < band->rows; i++, map->received++) {
        double *cells = map->cells + map->received / map->down * width;
        const double height = block_size(map->rows, map->down, map->received);
        for (int64_t j = 0; j < map->columns; j += map->across) {
            const double count = block_size(map->columns, map->across, j);
            const double share = 1 / (height * count);
            for (int64_t k = 0; k < (int64_t)count; k++) {
                cells[j / map->across] += share * band->values[i * map->columns + j + k];
            }
        }
    }
}

/* Entries count from 1, at the top left. */
static void set_axis(const plot *picture, const char *axis, const char *label, int64_t entries,
                     int64_t size) {
    const double end = (double)entries + 0.5;
    plot_axis(picture, axis,
              size > 1 ? text_format("%s (means of %" PRId64 ")", label, size) : label,
              *axis == 'x' ? (span){0.5, end} : (span){end, 0.5});
    if (entries <= 10) {
        plot_line(picture, "set %stics 1", axis);
    }
}

void heat_map_draw(const heat_map *map, const char *path, const char *title, const char *across,
                   const char *down) {
    const int64_t height = count_blocks(map->rows, map->down);
    const int64_t width = count_blocks(map->columns, map->across);
    plot picture = plot_begin(path, 720, 620);
    plot_line(&picture, "set title %s", plot_text(title));
    set_axis(&picture, "x", across, map->columns, map->across);
    set_axis(&picture, "y", down, map->rows, map->down);
    plot_axis(&picture, "cb", "",
              span_widen(span_with(SPAN_EMPTY, map->cells, height * width, 1), 0));
    plot_colour_bar(&picture);
    /* An image needs two cells each way, so a lone row or column is drawn as two halves. */
    const int64_t tall = height > 1 ? 1 : 2;
    const int64_t wide = width > 1 ? 1 : 2;
    double *cells = allocate_matrix(tall * height, wide * width, sizeof *cells);
    for (int64_t at = 0; at < tall * height * wide * width; at++) {
        cells[at] = map->cells[at / (wide * width) / tall * width + at % (wide * width) / wide];
    }
    plot_data(&picture, "cells", cells, tall * height, wide * width);
    plot_line(&picture,
              "plot $cells matrix using (0.5 + ($1 + 0.5) * %.1f):(0.5 + ($2 + 0.5) * %.1f):3 with "
              "image notitle",
              (double)map->across / (double)wide, (double)map->down / (double)tall);
    plot_finish(&picture);
}

/* Pictures, drawn by gnuplot from a script that a command writes. No shell is involved. */
#ifndef MERCER_CLI_GNUPLOT_H
#define MERCER_CLI_GNUPLOT_H

#include "common/text.h"

enum { PLOT_COLOURS = 8 };

typedef struct plot {
    FILE *script;
    const char *path;
} plot;

/* Fails now, before any work, unless gnuplot runs and `path` is a .png, .svg or .pdf that can be
 * written and is none of the command's inputs. */
void plot_check(const char *path, text_list inputs);

/* Starts a picture, sized in pixels. Line types 1 to PLOT_COLOURS, which then repeat, and the
 * palette suit colour-blind readers. Text is drawn as written, with no markup. */
plot plot_begin(const char *path, int width, int height);

/* Adds a line to the script. Text from a user or a file goes through plot_text. */
void plot_line(const plot *picture, const char *format, ...) PRINTF_LIKE(2, 3);

/* A string constant, with its quotes, that shows `text` on one line, shortened if it is long. */
const char *plot_text(const char *text);

/* A kernel spec cut down for a title: long numbers are rounded. It is not yet quoted. */
const char *plot_spec(const char *spec);

/* Labels the positions 0, 1, ... of the "x" or "y" axis; only some, if there are many. */
void plot_tics(const plot *picture, const char *axis, const char *const *labels, int64_t count);

/* Leaves room for a colour bar with long numbers and a name, which gnuplot would cut off. */
void plot_colour_bar(const plot *picture);

/* Defines the data block $name from a row-major table. What is not finite is missing. */
void plot_data(const plot *picture, const char *name, const double *values, int64_t rows,
               int64_t columns);

/* The colour of line type `index` + 1, as 0xRRGGBB. */
unsigned plot_colour(int64_t index);

/* Runs the script. The file appears whole or not at all. */
void plot_finish(plot *picture);

#endif

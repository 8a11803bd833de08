/* The picture of some spectra: their decay, the target's power, and eigenfunctions. */
#ifndef MERCER_CLI_SPECTRUM_PICTURE_H
#define MERCER_CLI_SPECTRUM_PICTURE_H

#include "plot/gnuplot.h"
#include "read/dataset.h"

enum { EIGENFUNCTIONS = 4 }; /* that it draws, at most */

/* Whether the data has one input, and that is a number or a date. */
bool has_one_axis(const dataset *data);

/* `projection` is NULL, or that of the only spectrum, on data with one axis. */
void spectrum_draw(const session *run, const char *path, const dataset *data,
                   const mercer_spectrum_summary *spectra, int64_t count,
                   const mercer_model *projection);

#endif

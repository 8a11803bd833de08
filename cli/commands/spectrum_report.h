/* Spectra, on standard output. */
#ifndef MERCER_CLI_SPECTRUM_REPORT_H
#define MERCER_CLI_SPECTRUM_REPORT_H

#include "read/dataset.h"

void spectrum_print(const schema *shape, const mercer_spectrum_summary *spectra, int64_t count);
void spectrum_print_json(const mercer_spectrum_summary *spectra, int64_t count);

#endif

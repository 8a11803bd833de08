/* The parts of a model's summary that grow with its kernel: the spec, and each column's scale. */
#ifndef MERCER_CLI_KERNEL_SUMMARY_H
#define MERCER_CLI_KERNEL_SUMMARY_H

#include "common/output.h"

#include <mercer.h>

/* Prints a long spec shortened, and then the most relevant columns. */
void kernel_summary_print(const mercer_model *model);

/* An entry for each input column, in the model's order; null for a kernel without scales. */
json_t *relevance_to_json(const mercer_model *model);

#endif

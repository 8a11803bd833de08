/* Writes a kernel as the spec that parses back to the same program, bit for bit. */
#ifndef MERCER_KERNEL_PRINT_H
#define MERCER_KERNEL_PRINT_H

#include "kernel/kernel.h"

/* Sets `function->spec`. */
mercer_status kernel_print(mercer_context *context, pool *owner, kernel_function *kernel);

#endif

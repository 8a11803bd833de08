/* Formats that hold data, but that mercer does not read. */
#ifndef MERCER_CLI_FOREIGN_H
#define MERCER_CLI_FOREIGN_H

#include "read/source.h"

/* Fails, with the format's name and a way to convert it, if the window starts as one does. */
void refuse_foreign_format(const source *file);

#endif

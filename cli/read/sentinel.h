/* Numbers such as -999 that stand for a missing cell, where the user has not said so. */
#ifndef MERCER_CLI_SENTINEL_H
#define MERCER_CLI_SENTINEL_H

#include "read/dataset.h"

/* Notes the first input or target of a table whose lowest or highest value is repeated, and lies
 * far from all the others. */
void note_sentinel(const char *file, const dataset *table);

#endif

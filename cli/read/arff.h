/* Weka's ARFF: @attribute lines that name and type the columns, and then dense or sparse rows. They
 * become the cells of a grid, which is read as any other table. */
#ifndef MERCER_CLI_ARFF_H
#define MERCER_CLI_ARFF_H

#include "read/grid.h"

/* Whether decoded text starts with a declaration, after any comments. */
bool looks_like_arff(const source *file);

/* Splits the next batch off decoded text, and before the first reads the declarations. A batch may
 * have no rows. A bare ? becomes an empty cell, and a sparse row gets all its cells. */
void arff_split(grid *table, source *file, window_size batch);

#endif

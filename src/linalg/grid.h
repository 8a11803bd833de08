/* Cuts a result into tiles for threads to share. The cuts follow from the shapes alone, so the sums
 * are the same on any number of threads. */
#ifndef MERCER_LINALG_GRID_H
#define MERCER_LINALG_GRID_H

#include <stdint.h>

typedef struct grid {
    int64_t rows, columns; /* of the result */
    int64_t down, across;  /* the number of tiles each way */
} grid;

/* Some rows or columns. */
typedef struct span {
    int64_t first, count;
} span;

typedef enum grid_cuts { CUT_FREELY, CUT_ROWS, CUT_BOTH_ALIKE } grid_cuts;

/* For a result whose every entry is a sum of `depth` products, as in a matrix product. */
grid grid_cut(int64_t rows, int64_t columns, int64_t depth, grid_cuts cuts);

/* One of so many nearly equal parts of a length. */
span grid_part(int64_t length, int64_t parts, int64_t part);

#endif

/* A matrix of any size as a heat map, gathered a band of rows at a time. */
#ifndef MERCER_CLI_HEAT_MAP_H
#define MERCER_CLI_HEAT_MAP_H

#include <mercer.h>

/* The caller sets `rows`. A large matrix is drawn as the means of blocks of its entries. */
typedef struct heat_map {
    int64_t rows, columns, received;
    int64_t down, across; /* the entries in a block */
    double *cells;
} heat_map;

void heat_map_add(heat_map *map, const mercer_matrix *band);

/* `across` and `down` say what the columns and the rows are. */
void heat_map_draw(const heat_map *map, const char *path, const char *title, const char *across,
                   const char *down);

#endif

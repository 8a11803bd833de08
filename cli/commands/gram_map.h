/* The design matrix of --map. Its kernel is `linear` on the rows of that matrix. */
#ifndef MERCER_CLI_GRAM_MAP_H
#define MERCER_CLI_GRAM_MAP_H

#include "read/dataset.h"

/* The features of each row of `other`, or of `data` if that is NULL, named by their formulas. As
 * under any kernel, missing cells are filled from `data`. */
mercer_matrix map_features(const session *run, const char *map, const dataset *data,
                           const mercer_data *other);

/* As mercer_gram_bands, for the kernel of a map. */
void map_gram_bands(const session *run, const char *map, const dataset *data,
                    const mercer_data *other, mercer_band_receiver receive, void *user);

#endif

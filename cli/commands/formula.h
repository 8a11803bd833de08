/* The formulas of --truth and --map, in the inputs' names or x1, x2, .... */
#ifndef MERCER_CLI_FORMULA_H
#define MERCER_CLI_FORMULA_H

#include "read/dataset.h"

typedef struct formula formula;

/* Takes one formula, or several with commas between. A wrong one ends the command, with a message
 * that names `flag`. `inputs` must outlast the result. */
formula *formula_parse(const char *flag, const char *text, const schema *inputs);

/* The text of each formula. */
text_list formula_items(const formula *self);

/* Writes every formula's value for each row. It is a truth or a map for mercer_risk, whose `user`
 * is a formula. */
bool formula_evaluate(void *user, int64_t rows, const double *inputs, double *values);

/* Takes NULL too. */
void formula_destroy(formula *self);

#endif

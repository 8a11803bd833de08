/* The part of an exported C file that leads from a row's features to the model's functions. */
#ifndef MERCER_MODEL_EXPORT_EXPANSION_H
#define MERCER_MODEL_EXPORT_EXPANSION_H

#include "model/export/plan.h"
#include "model/export/text.h"

/* How many vectors it takes at once. */
enum { SOURCE_BATCH = 32 };

/* Writes $_evaluate, after all that it needs. */
void source_expansion(source_writer *out, const export_plan *plan);

#endif

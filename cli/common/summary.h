/* A model's summary, for people and as JSON. */
#ifndef MERCER_CLI_SUMMARY_H
#define MERCER_CLI_SUMMARY_H

#include "common/output.h"
#include "common/session.h"

#include <mercer.h>

mercer_summary summary_of(const mercer_model *model);

/* The evidence takes a factorisation, so a summary has it only up to so many stored rows. It can
 * cost more than a fit that learns nothing, whose bound keeps it to hundredths of a second. */
enum { EVIDENCE_ROWS = 3000, PLAIN_FIT_EVIDENCE_ROWS = 1000 };

/* NaN past `most_rows`, and where it does not apply or cannot be found. It never fails. */
double summary_evidence(const session *run, const mercer_model *model, int64_t most_rows);

void summary_print(const mercer_model *model, double evidence);
json_t *summary_to_json(const mercer_model *model, double evidence);

/* Starts a line of the printed summary, and formats the rest. */
void summary_line(const char *label, const char *format, ...) PRINTF_LIKE(2, 3);

/* A CSV column's name for one target: `stem` if there is only one, and otherwise stem_NAME. */
const char *target_heading(const mercer_summary *summary, const char *stem, int64_t target);

#endif

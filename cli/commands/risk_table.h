/* The candidates of a risk study: for people, as JSON, and their predictions as CSV. */
#ifndef MERCER_CLI_RISK_TABLE_H
#define MERCER_CLI_RISK_TABLE_H

#include "read/dataset.h"

typedef struct risk_report {
    const dataset *data; /* with drawn samples, only the count of its inputs */
    const mercer_risk_options *options;
    const mercer_risk_candidate *candidates;
    int64_t count;
} risk_report;

void risk_print(const risk_report *report);
void risk_print_json(const risk_report *report, double seconds);

/* A column for each candidate, and a line for each of the test's `rows`. */
void risk_write_predictions(const risk_report *report, const char *path, int64_t rows);

#endif

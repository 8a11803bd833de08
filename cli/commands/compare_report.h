/* A finished comparison, as a table, as JSON and as a picture. */
#ifndef MERCER_CLI_COMPARE_REPORT_H
#define MERCER_CLI_COMPARE_REPORT_H

#include "common/output.h"

#include <mercer.h>

typedef struct ranking {
    mercer_compare_summary summary;
    mercer_compare_candidate *candidates;
    /* By candidate: its kernel, then any other options that were given as lists. */
    const char **labels;
    bool by_lambda; /* whether strengths were given as lambda */
} ranking;

/* The best few candidates, or all. */
void ranking_print(const ranking *result, bool all);
json_t *ranking_to_json(const ranking *result);

/* Curves over C or lambda for a few kernels, and a heat map for more. */
void ranking_plot(const ranking *result, const char *path);

static inline double ranking_strength(const ranking *result, int64_t index) {
    return result->by_lambda ? result->candidates[index].lambda : result->candidates[index].C;
}

#endif

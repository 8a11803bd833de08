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
    mercer_forecast *forecasts; /* by candidate, or NULL */
    bool by_lambda;             /* whether strengths were given as lambda */
} ranking;

/* The best few candidates, or all. */
void ranking_print(const ranking *result, bool all);
json_t *ranking_to_json(const ranking *result);

/* Curves over C or lambda for a few kernels, and a heat map for more. */
void ranking_plot(const ranking *result, const char *path);

/* Whether the metric is perfect at 0. The others are perfect at 1, but for the evidence. */
bool ranking_scores_errors(const ranking *result);

/* Any learning curves and forecasts: tables of the first `count` candidates in `order`, and members
 * for one candidate's JSON. */
void curves_print(const ranking *result, const int64_t *order, int64_t count);
void curves_put_json(const ranking *result, int64_t index, json_t *candidate);

/* For a ranking that has curves. */
void curves_plot(const ranking *result, const char *path);

static inline bool ranking_has_curves(const ranking *result) {
    return result->candidates->curve_count > 0;
}

static inline double ranking_strength(const ranking *result, int64_t index) {
    return result->by_lambda ? result->candidates[index].lambda : result->candidates[index].C;
}

#endif

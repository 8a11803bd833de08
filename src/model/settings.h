/* A fit's options once they are checked and their defaults filled in. */
#ifndef MERCER_MODEL_SETTINGS_H
#define MERCER_MODEL_SETTINGS_H

#include "solver/choose.h"

typedef enum threshold_rule {
    THRESHOLD_NONE,
    THRESHOLD_GIVEN,
    THRESHOLD_F1,
    THRESHOLD_BALANCED,
    THRESHOLD_RULE_COUNT
} threshold_rule;

extern const char *const THRESHOLD_RULES[THRESHOLD_RULE_COUNT];

/* A number that does not apply is NaN. */
typedef struct settings {
    mercer_task task;
    const loss_function *loss;
    solver_kind solver;
    double C, lambda; /* see settings_set_strength */
    loss_parameters parameters;
    double tolerance;
    int64_t iteration_limit; /* or 0 */
    int64_t centers;         /* how many were asked for or given; 0 for an exact fit */
    bool pivot_centers;
    bool learn_C; /* whether fit_prepare is to learn it */
    bool intercept, probability, ties_to_first_class, predict_by_score, intervals;
    threshold_rule threshold_rule;
    double threshold; /* is read only under a rule */
} settings;

/* Given one of C and lambda, or neither, sets both for a total weight of n. */
void settings_set_strength(settings *chosen, double C, double lambda, double n);

/* The position of a name in a list, in any letter case, or -1. */
int find_name(const char *const *names, int count, const char *name);

/* Whether nu is in force, and in this role. */
static inline bool nu_finds(const settings *chosen, nu_role role) {
    return chosen->loss->nu == role && !isnan(chosen->parameters.nu);
}

/* Whether C and lambda apply. */
static inline bool has_strength(const settings *chosen) {
    return !nu_finds(chosen, NU_FINDS_MARGIN) && !nu_finds(chosen, NU_FINDS_LEVEL);
}

/* Whether probabilities come from Platt scaling, and not from the loss. */
static inline bool needs_calibration(const settings *chosen) {
    return chosen->probability && !chosen->loss->joint;
}

static inline bool chooses_threshold(const settings *chosen) {
    return chosen->threshold_rule > THRESHOLD_GIVEN;
}

static inline bool needs_held_out_rows(const settings *chosen) {
    return needs_calibration(chosen) || chooses_threshold(chosen) || chosen->intervals;
}

#endif

/* The options of commands that fit models. */
#ifndef MERCER_CLI_FIT_FLAGS_H
#define MERCER_CLI_FIT_FLAGS_H

#include "common/options.h"
#include "read/dataset.h"

typedef struct fit_flags {
    text_list kernels;
    const char *C, *lambda;
    const char *loss, *task, *scale, *solver, *class_weight;
    const char *epsilon, *nu, *delta, *quantile, *tolerance, *time_limit;
    const char *centers, *center_choice;
    const char *threshold, *positive;
    bool no_intercept, probability, intervals;
} fit_flags;

void fit_flags_add(parser *line, fit_flags *flags);

/* Everything but the kernel, C and lambda, which some commands take as lists. */
mercer_fit_options fit_flags_resolve(const fit_flags *flags);

/* How to read training data for these flags. */
data_request fit_flags_request(const fit_flags *flags, const data_flags *data, const char *path);

/* The task to fit: the one that was asked for, or else the one that the data's file declares. */
mercer_task task_for(mercer_task asked, const dataset *train);

/* Whether an option says `learn` or `learn(START)`. If so, leaves it the start, or NULL. */
bool option_learns(const char **text);

#endif

/* The flags of `mercer risk`, and what they say without any file. */
#ifndef MERCER_CLI_RISK_FLAGS_H
#define MERCER_CLI_RISK_FLAGS_H

#include "read/dataset.h"

typedef struct risk_flags {
    text_list kernels, maps;
    const char *noise, *lambdas, *picture, *output;
    const char *truth, *truth_column, *beta;
    const char *distribution, *test, *covariance, *samples;
    const char *rows, *features, *repeats, *splits;
    data_flags reading;
} risk_flags;

void risk_flags_add(parser *line, risk_flags *flags);

/* The options, less the kernels and all that needs the inputs' names or a file. */
mercer_risk_options risk_flags_resolve(const session *run, const risk_flags *flags);

#endif

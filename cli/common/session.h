/* The options that every command has, and the library context that they configure. */
#ifndef MERCER_CLI_SESSION_H
#define MERCER_CLI_SESSION_H

#include "common/options.h"

#include <mercer.h>

typedef struct session {
    mercer_context *context;
    text_list arguments; /* those that are not options */
    uint64_t seed;
    bool json;
} session;

/* Adds the common options, parses the command line and makes the context. */
session session_start(parser *line, int argc, const char **argv);

/* Makes the context for one of LIBSVM's commands, which parse their own lines. */
session session_start_libsvm(void);
void session_end(session *run);

/* Library calls are cancelled once these seconds have passed. NaN means never. */
void session_cancel_after(double seconds);

/* Ends the command with the context's message, unless `status` is MERCER_OK. */
void check(const session *run, mercer_status status);

mercer_model *load_model(const session *run, const char *path);

/* Fails now if save_model would not be able to write `path`. */
void check_model_path(const session *run, const char *path);
void save_model(const session *run, const mercer_model *model, const char *path);

#endif

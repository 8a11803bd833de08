/* The library's options as flags. Each of these serves as a context's `spell_option`. */
#ifndef MERCER_CLI_SPELLING_H
#define MERCER_CLI_SPELLING_H

#include <stddef.h>

void spell_flag(void *user, const char *option, const char *value, char *text, size_t room);

/* For svm-train and its kin. What they lack is spelled as a flag of `mercer fit`. */
void spell_libsvm_flag(void *user, const char *option, const char *value, char *text, size_t room);

#endif

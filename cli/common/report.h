/* Everything that goes to standard error. A message is one line, with its control characters
 * escaped. A failure ends the process, so callers need no cleanup. */
#ifndef MERCER_CLI_REPORT_H
#define MERCER_CLI_REPORT_H

#include <stdbool.h>
#include <stdio.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_NOT_CONVERGED = 3 };

/* Both remove any unfinished output file. `fail` is for bad input, and `fail_usage` for a command
 * line that is wrong whatever the input. */
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void fail_usage(const char *format, ...) PRINTF_LIKE(1, 2);

void note(const char *format, ...) PRINTF_LIKE(1, 2);
void warning(const char *format, ...) PRINTF_LIKE(1, 2);

/* Silences notes and progress. Warnings stay. Returns the setting before. */
bool report_set_quiet(bool quiet);

/* Draws a bar, if standard error is a terminal and the command has run for a while. */
void progress_show(const char *stage, double fraction);
void progress_clear(void);

/* fprintf, with errors left on the stream for whoever closes it. */
void print(FILE *stream, const char *format, ...) PRINTF_LIKE(2, 3);

double seconds_now(void);

#endif

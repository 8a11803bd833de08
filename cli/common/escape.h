/* Makes text safe to show: a terminal obeys control characters, which any file or name may hold. */
#ifndef MERCER_CLI_ESCAPE_H
#define MERCER_CLI_ESCAPE_H

#include <stdbool.h>
#include <stddef.h>

enum { LONGEST_ESCAPE = 6 };

/* Copies UTF-8 text, with C0, DEL, C1 and bidirectional controls spelt as in JSON, such as \n or
 * \u001b, and bytes that are not UTF-8 as \xe9. `out` needs LONGEST_ESCAPE * length + 1 bytes, and
 * ends with a NUL. Returns its length. */
size_t escape_controls(char *out, const char *text, size_t length);

/* Whether escape_controls would change the text. */
bool needs_escape(const char *text, size_t length);

#endif

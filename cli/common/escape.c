#include "common/escape.h"

#include <stdio.h>
#include <string.h>

/* How many bytes the UTF-8 character at `at` has, or 0 if it is malformed or cut short. */
static size_t character_length(const unsigned char *at, size_t left) {
    if (*at < 0x80) {
        return 1;
    }
    const size_t length = *at < 0xC2 ? 0 : *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : *at < 0xF5 ? 4 : 0;
    for (size_t i = 1; i < length; i++) {
        if (i == left || (at[i] & 0xC0) != 0x80) {
            return 0;
        }
    }
    return length;
}

/* The code point of the whole character at `at` if it is a control, and otherwise -1. */
static int control_code(const unsigned char *at) {
    if (*at < ' ' || *at == 0x7F) {
        return *at;
    }
    if (*at == 0xE2) { /* these reorder the rest of the line */
        const int code = 0x2000 | (at[1] & 0x3F) << 6 | (at[2] & 0x3F);
        return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) ? code : -1;
    }
    return *at == 0xC2 && at[1] < 0xA0 ? at[1] : -1;
}

size_t escape_controls(char *out, const char *text, size_t length) {
    char *end = out;
    for (size_t i = 0; i < length;) {
        const unsigned char *at = (const unsigned char *)text + i;
        const size_t size = character_length(at, length - i);
        const int code = size > 0 ? control_code(at) : -1;
        if (size == 0) {
            end += snprintf(end, LONGEST_ESCAPE + 1, "\\x%02x", *at);
        } else if (code == '\n' || code == '\r' || code == '\t') {
            end = stpcpy(end, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
        } else if (code >= 0) {
            end += snprintf(end, LONGEST_ESCAPE + 1, "\\u%04x", (unsigned)code);
        } else {
            end = mempcpy(end, at, size);
        }
        i += size > 0 ? size : 1;
    }
    *end = '\0';
    return (size_t)(end - out);
}

bool needs_escape(const char *text, size_t length) {
    for (size_t i = 0, size = 0; i < length; i += size) {
        const unsigned char *at = (const unsigned char *)text + i;
        size = character_length(at, length - i);
        if (size == 0 || control_code(at) >= 0) {
            return true;
        }
    }
    return false;
}

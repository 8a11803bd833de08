/* Reads the tokens of a spec, and words errors that point into it. */
#include "base/number.h"
#include "kernel/spec.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A message quotes this many bytes on each side of the place it points to. */
enum { QUOTED = 60 };

mercer_status scan_begin(mercer_context *context, pool *owner, const char *spec, scanner *input) {
    *input = (scanner){context, owner, spec, .at = spec};
    if (strnlen(spec, KERNEL_MOST_BYTES + 1) > KERNEL_MOST_BYTES) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the kernel spec is past the limit on spec length, %d bytes",
                    KERNEL_MOST_BYTES);
    }
    scan_move(input, spec);
    return MERCER_OK;
}

static const char *character_start(const char *spec, const char *place) {
    while (place > spec && ((unsigned char)*place & 0xc0U) == 0x80U) {
        place--;
    }
    return place;
}

void scan_error(const scanner *input, const char *where, const char *format, ...) {
    char reason[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    const char *spec = input->spec;
    const char *from = character_start(spec, where - MIN(where - spec, QUOTED));
    const char *to = character_start(from, where + strnlen(where, QUOTED));
    context_set_error(input->context, "kernel '%s%.*s%s', at character %td: %s",
                      from > spec ? "..." : "", (int)(to - from), from, *to ? "..." : "",
                      where - spec + 1, reason);
}

void scan_expected(const scanner *input, const char *expected) {
    if (*input->at == '{' && !input->expanding) {
        scan_error(input, input->at,
                   "a list of candidates works only in compare and risk; give one value here");
    } else {
        scan_error(input, input->at, "expected %s%s", expected,
                   *input->at ? "" : ", but the spec ends");
    }
}

void scan_move(scanner *input, const char *place) {
    input->at = place + strspn(place, " \t\r\n");
}

bool scan_symbol(scanner *input, char symbol) {
    if (*input->at != symbol) {
        return false;
    }
    scan_move(input, input->at + 1);
    return true;
}

static bool is_digit(char symbol) {
    return symbol >= '0' && symbol <= '9';
}

static bool is_letter(char symbol) {
    return (lower_case(symbol) >= 'a' && lower_case(symbol) <= 'z') || symbol == '_';
}

bool scan_name(scanner *input, scanned_name *name) {
    if (!is_letter(*input->at)) {
        return false;
    }
    *name = (scanned_name){{0}};
    size_t length = 0;
    for (; is_letter(input->at[length]) || is_digit(input->at[length]); length++) {
        if (length + 1 < sizeof name->text) {
            name->text[length] = lower_case(input->at[length]);
        }
    }
    scan_move(input, input->at + length);
    return true;
}

size_t bare_name_length(const char *text) {
    size_t length = 0;
    while (is_letter(text[length]) ||
           (length > 0 && (is_digit(text[length]) || text[length] == '.'))) {
        length++;
    }
    return length;
}

const char *quoted_end(const char *text) {
    const char *end = text;
    while (end && *end == *text) {
        end = strchr(end + 1, *text);
        end = end ? end + 1 : NULL;
    }
    return end;
}

bool scan_sees_number(const scanner *input) {
    const char *digits = input->at + (*input->at == '-' || *input->at == '+');
    return is_digit(digits[*digits == '.']);
}

mercer_status scan_number(scanner *input, double *value) {
    if (!scan_sees_number(input)) {
        return UNEXPECTED(input, "a finite number");
    }
    const char *end = NULL;
    *value = number_scan(input->at, &end);
    if (!isfinite(*value) || input->at + strspn(input->at, "0123456789.eE+-") < end) {
        return UNEXPECTED(input, "a finite decimal number");
    }
    scan_move(input, end);
    return MERCER_OK;
}

static bool sees_word(const scanner *input, const char *word, scanner *after) {
    scanned_name name;
    *after = *input;
    return scan_name(after, &name) && strcmp(name.text, word) == 0;
}

bool scan_sees_learn(const scanner *input) {
    return sees_word(input, "learn", &(scanner){0});
}

mercer_status scan_learn(scanner *input, double *start) {
    (void)scan_name(input, &(scanned_name){{0}});
    input->learns = true;
    *start = NAN;
    if (!scan_symbol(input, '(')) {
        return MERCER_OK;
    }
    TRY(scan_number(input, start));
    return scan_symbol(input, ')') ? MERCER_OK : UNEXPECTED(input, "')' after the starting value");
}

bool kernel_is_auto(const char *spec) {
    scanner input = {0};
    scanner after;
    scan_move(&input, spec ? spec : "");
    return sees_word(&input, "auto", &after) && !*after.at;
}

/* The spec language: its tokens, errors that point into it, its calls, and printing. */
#ifndef MERCER_KERNEL_SPEC_H
#define MERCER_KERNEL_SPEC_H

#include "kernel/map.h"

/* Refuses the spec, quoting it around `where`: `return REFUSE(input, where, format, ...)`. */
#define REFUSE(input, where, ...) (scan_error((input), (where), __VA_ARGS__), MERCER_ERROR_OPTION)

typedef struct scanner {
    mercer_context *context;
    pool *owner;
    const char *spec;
    const char *at; /* the next token, never a space */
    bool expanding; /* whether candidate lists are allowed */
    bool learns;    /* whether it has met `learn` */
} scanner;

/* In lower case. A longer name than this holds is cut, and then matches nothing. */
typedef struct scanned_name {
    char text[32];
} scanned_name;

/* Refuses a spec past the limit on length. */
mercer_status scan_begin(mercer_context *context, pool *owner, const char *spec, scanner *input);

void scan_error(const scanner *input, const char *where, const char *format, ...) PRINTF_LIKE(3, 4);

/* Refuses the next token, saying what should have stood there. */
void scan_expected(const scanner *input, const char *expected);
#define UNEXPECTED(input, expected) (scan_expected((input), (expected)), MERCER_ERROR_OPTION)

/* Moves to the first token at or after `place`. */
void scan_move(scanner *input, const char *place);

/* Each takes the next token only if it is of that kind. */
bool scan_symbol(scanner *input, char symbol);
bool scan_name(scanner *input, scanned_name *name);

bool scan_sees_number(const scanner *input);
mercer_status scan_number(scanner *input, double *value);

/* `learn`, for which `start` is NaN, or `learn(start)`. */
bool scan_sees_learn(const scanner *input);
mercer_status scan_learn(scanner *input, double *start);

/* The length of the name at `text`, if that needs no quotes; or 0. */
size_t bare_name_length(const char *text);
/* Just past the quoted text that opens at `text`, in which a doubled quote stands for one; or NULL
 * if it is not closed. */
const char *quoted_end(const char *text);

/* lists.c. Numbers that commas separate, up to and with the `closing` symbol; a list of such rows;
 * and a list of columns. */
mercer_status parse_row(scanner *input, char closing, number_table *table);
mercer_status parse_matrix(scanner *input, number_table *table);
mercer_status parse_columns(scanner *input, column_view *view);

/* Each parses one name with its arguments. */
mercer_status parse_kernel_call(scanner *input, kernel_term *term);
mercer_status parse_transform_call(scanner *input, map_transform *transform);

/* Sets `kernel->spec`, which parses back to the same program, bit for bit. */
mercer_status kernel_print(mercer_context *context, pool *owner, kernel_function *kernel);

/* The functions of ctype.h follow the host program's locale, and specs must not. */
static inline char lower_case(char symbol) {
    return (char)(symbol >= 'A' && symbol <= 'Z' ? symbol - 'A' + 'a' : symbol);
}

#endif

/* Strings and numbers as text. The command never sets a locale, so numbers have a decimal point. */
#ifndef MERCER_CLI_TEXT_H
#define MERCER_CLI_TEXT_H

#include "common/digits.h"
#include "common/report.h"

#include <stdarg.h>
#include <stdint.h>

typedef struct text_list {
    const char **items;
    int64_t count;
} text_list;

bool text_equal(const char *a, const char *b);
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);
char *text_vformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* A copy for standard output, with its control characters escaped. */
char *text_escape(const char *text);

/* The position of `text` among `count` choices, or -1. */
int text_find(const char *text, const char *const *choices, int count);

/* Splits at commas, and trims the spaces around each item. NULL gives no items. */
text_list text_split(const char *text);

/* The items with commas between, cut short after the first dozen. */
char *text_join(const char *const *items, int64_t count);

/* Copies the items that are not NULL into one new block, and points them there. */
void text_pack(const char **items, int64_t count);

/* The start of a file's text, for a message. */
char *text_excerpt(const char *text);

/* The items for a column of a table, with "..." for the middle of each one that is too long. Items
 * that differ still do, even if that leaves some of them whole. */
const char **text_shorten(const char *const *items, int64_t count);

/* Whether a byte of UTF-8 lies inside a character, where text must not be cut. */
static inline bool is_continuation(char byte) {
    return ((unsigned char)byte & 0xc0U) == 0x80U;
}

static inline bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

/* Reads a decimal number, correctly rounded, and returns its end, or NULL if there is none. There
 * is no hexadecimal, nan or inf, but overflow gives an infinity. */
const char *scan_decimal(const char *text, double *value);

/* Whether all of `text` is a finite number. */
bool parse_decimal(const char *text, double *value);

/* Whether a spreadsheet would run this cell, were it not for any apostrophes in front. Such a cell
 * is written with one more apostrophe, and read with one fewer. */
bool looks_like_formula(const char *text);

#endif

/* Numbers as text, with a decimal point whatever the host program's locale. */
#ifndef MERCER_BASE_NUMBER_H
#define MERCER_BASE_NUMBER_H

#include <stdbool.h>

/* Returned by value, so `number_format(x).text` can be an argument of a call. */
typedef struct number_text {
    char text[32];
} number_text;

/* The fewest digits, of 15 to 17, that read back as the same double. */
number_text number_format(double value);

/* strtod in the C locale. */
double number_scan(const char *text, const char **end);

/* Whether the whole text is one finite decimal number. The extra precision keeps apart 64-bit
 * integers that a double would merge. */
bool number_parse(const char *text, long double *value);

/* To so many significant digits, so that number_format gives no more. */
double number_round(double value, int digits);

#endif

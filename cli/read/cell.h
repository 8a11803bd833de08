/* What one cell of a table can mean. */
#ifndef MERCER_CLI_CELL_H
#define MERCER_CLI_CELL_H

#include <stdbool.h>

enum { LONGEST_NUMBER = 400 };

typedef enum date_order { ORDER_DMY, ORDER_MDY, ORDER_YMD, ORDER_COUNT } date_order;

bool cell_is_missing(const char *cell);

/* Respells a number whose decimal mark is `mark`, with a point and without thousands marks. False
 * if the marks are out of place. */
bool cell_respell_number(const char *cell, char mark, char plain[LONGEST_NUMBER]);

bool cell_number(const char *cell, char mark, double *value);

/* Under either decimal mark. */
bool cell_is_number(const char *cell);

/* Whether it is a number that cannot be used as it stands: $5, 12 kg, (3), inf. */
bool cell_is_quantity(const char *cell);

/* Days since 1970-01-01, with the time of day as a fraction. `order` settles what the spelling
 * leaves open. */
bool cell_date(const char *cell, date_order order, double *days);

/* Likewise by a pattern of Java's SimpleDateFormat, such as dd/MM/yyyy HH:mm, with English names.
 * False too if the pattern has a letter other than y, M, d, E, H, h, a, m, s, S, z, Z and X. */
bool cell_date_by_pattern(const char *cell, const char *pattern, double *days);

/* Under any order. */
bool cell_is_date(const char *cell);

#endif

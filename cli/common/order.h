/* The order of numbers, for qsort. */
#ifndef MERCER_CLI_ORDER_H
#define MERCER_CLI_ORDER_H

#include <math.h>

/* Doubles, or rows by their first double, from the least. NaN goes last. */
static inline int by_value(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

#endif

#include "base/number.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static locale_t c_locale;

static void make_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static locale_t get_c_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return c_locale;
}

double number_scan(const char *text, const char **end) {
    char *stop = NULL;
    const double value = strtod_l(text, &stop, get_c_locale());
    if (end) {
        *end = stop;
    }
    return value;
}

bool number_parse(const char *text, long double *value) {
    char *end = NULL;
    *value = strtold_l(text, &end, get_c_locale());
    return end != text && *end == '\0' && isfinite((double)*value) && !strpbrk(text, "xX");
}

number_text number_format(double value) {
    number_text result;
    /* printf has no variant that takes a locale. This switch affects this thread alone. */
    const locale_t previous = uselocale(get_c_locale());
    for (int digits = 15; digits <= 17; digits++) {
        (void)snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (number_scan(result.text, NULL) == value) {
            break;
        }
    }
    uselocale(previous);
    return result;
}

double number_round(double value, int digits) {
    if (value == 0 || !isfinite(value)) {
        return value;
    }
    const double exponent = floor(log10(fabs(value))) - digits + 1;
    number_text text;
    (void)snprintf(text.text, sizeof text.text, "%.0fe%d", value / pow(10, exponent),
                   (int)exponent);
    return number_scan(text.text, NULL);
}

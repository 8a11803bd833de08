#include "common/text.h"

#include "common/escape.h"
#include "common/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { JOINED_ITEMS = 12, EXCERPT_BYTES = 60, EXACT_DIGITS = 19, EXACT_POWER = 22 };

bool text_equal(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

char *text_vformat(const char *format, va_list arguments) {
    va_list trial;
    va_copy(trial, arguments);
    const int size = vsnprintf(NULL, 0, format, trial) + 1;
    va_end(trial);
    char *text = allocate(size, 1);
    (void)vsnprintf(text, (size_t)size, format, arguments);
    return text;
}

char *text_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

char *text_escape(const char *text) {
    const size_t length = strlen(text);
    char *escaped = allocate(LONGEST_ESCAPE * (int64_t)length + 1, 1);
    escape_controls(escaped, text, length);
    return escaped;
}

int text_find(const char *text, const char *const *choices, int count) {
    for (int i = 0; i < count; i++) {
        if (text_equal(text, choices[i])) {
            return i;
        }
    }
    return -1;
}

text_list text_split(const char *text) {
    text_list list = {0};
    for (char *rest = text ? text_format("%s", text) : NULL; rest;) {
        char *item = strsep(&rest, ",");
        item += strspn(item, " ");
        for (char *end = item + strlen(item); end > item && end[-1] == ' '; end--) {
            end[-1] = '\0';
        }
        APPEND(list.items, list.count, item);
    }
    return list;
}

char *text_join(const char *const *items, int64_t count) {
    char *joined = text_format("%s", count > 0 ? text_excerpt(items[0]) : "");
    for (int64_t i = 1; i < count && i < JOINED_ITEMS; i++) {
        joined = text_format("%s, %s", joined, text_excerpt(items[i]));
    }
    return count > JOINED_ITEMS
               ? text_format("%s and %" PRId64 " more", joined, count - JOINED_ITEMS)
               : joined;
}

void text_pack(const char **items, int64_t count) {
    int64_t bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        bytes += items[i] ? (int64_t)strlen(items[i]) + 1 : 0;
    }
    char *next = allocate(bytes, 1);
    for (int64_t i = 0; i < count; i++) {
        const char *item = items[i];
        items[i] = item ? next : NULL;
        next = item ? stpcpy(next, item) + 1 : next;
    }
}

char *text_excerpt(const char *text) {
    int length = (int)strnlen(text, EXCERPT_BYTES);
    while (length > 0 && (text[length] & 0xC0) == 0x80) { /* inside a UTF-8 character */
        length--;
    }
    return text_format("%.*s%s", length, text, text[length] ? "..." : "");
}

/* In bytes. A long item keeps its head and its tail, and some more between them. */
enum { WIDEST_ITEM = 60, HEAD = 20, BETWEEN = 20, TAIL = 14 };

typedef struct short_item {
    const char *whole, *shown;
    int64_t place;
} short_item;

static int by_shown_then_whole(const void *left, const void *right) {
    const short_item *a = left;
    const short_item *b = right;
    const int order = strcmp(a->shown, b->shown);
    return order ? order : strcmp(a->whole, b->whole);
}

/* The characters that start from byte `first` up to byte `end`. */
static const char *characters_of(const char *text, int64_t first, int64_t end) {
    while (is_continuation(text[first])) {
        first++;
    }
    while (is_continuation(text[end])) {
        end++;
    }
    return text_format("%.*s", (int)(end - first), text + first);
}

/* The head, the tail, and the bytes around `focus`. */
static const char *abridge(const char *text, int64_t focus) {
    const int64_t length = (int64_t)strlen(text);
    if (length <= WIDEST_ITEM) {
        return text;
    }
    const int64_t first = focus - BETWEEN / 2;
    if (first <= HEAD || first + BETWEEN >= length - TAIL) {
        const int64_t head = first <= HEAD ? HEAD + BETWEEN : HEAD;
        return text_format("%s...%s", characters_of(text, 0, head),
                           characters_of(text, length - (HEAD + BETWEEN + TAIL - head), length));
    }
    return text_format("%s...%s...%s", characters_of(text, 0, HEAD),
                       characters_of(text, first, first + BETWEEN),
                       characters_of(text, length - TAIL, length));
}

/* Items that differ but look alike are shown around their first difference, or else whole. */
static void tell_apart(short_item *items, int64_t count, bool whole) {
    qsort(items, (size_t)count, sizeof *items, by_shown_then_whole);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && text_equal(items[first].shown, items[end].shown)) {
            end++;
        }
        const char *low = items[first].whole;
        const char *high = items[end - 1].whole;
        int64_t shared = 0;
        while (low[shared] && low[shared] == high[shared]) {
            shared++;
        }
        for (int64_t i = first; i < end && low[shared] != high[shared]; i++) {
            items[i].shown = whole ? items[i].whole : abridge(items[i].whole, shared);
        }
    }
}

const char **text_shorten(const char *const *items, int64_t count) {
    short_item *sorted = allocate(count, sizeof *sorted);
    for (int64_t i = 0; i < count; i++) {
        sorted[i] = (short_item){items[i], abridge(items[i], 0), i};
    }
    tell_apart(sorted, count, false);
    tell_apart(sorted, count, true);
    const char **shown = allocate(count, sizeof *shown);
    for (int64_t i = 0; i < count; i++) {
        shown[sorted[i].place] = sorted[i].shown;
    }
    return shown;
}

static const char *scan_digits(const char *at, uint64_t *digits) {
    for (; is_digit(*at); at++) {
        *digits = *digits * 10 + (uint64_t)(*at - '0');
    }
    return at;
}

static const char *scan_exponent(const char *at, int64_t *exponent) {
    if (*at != 'e' && *at != 'E') {
        return at;
    }
    const char *start = at + 1 + (at[1] == '-' || at[1] == '+');
    uint64_t size = 0;
    const char *end = scan_digits(start, &size);
    const int64_t bounded = end - start > 9 ? INT32_MAX : (int64_t)size;
    *exponent += at[1] == '-' ? -bounded : bounded;
    return end > start ? end : at;
}

/* digits / 10^places, correctly rounded. The quotient by 5^places has at least 63 bits, of which
 * the last records whether there is a remainder, and the rest is a shift. */
static double divide_exactly(uint64_t digits, int places) {
    __extension__ typedef unsigned __int128 wide;
    uint64_t fives = 1;
    for (uint64_t base = 5, power = (uint64_t)places; power > 0; base *= base, power >>= 1) {
        fives *= power & 1 ? base : 1;
    }
    const int shift = 63 + __builtin_clzll(digits) - __builtin_clzll(fives);
    const wide dividend = (wide)digits << shift;
    const uint64_t quotient = (uint64_t)(dividend / fives);
    return ldexp((double)(quotient | ((wide)quotient * fives != dividend)), -shift - places);
}

/* Clinger's fast path: an integer up to 2^53 and a power of ten up to 10^22 are both exact, so one
 * multiplication or division rounds correctly. It is several times quicker than strtod. */
const char *scan_decimal(const char *text, double *value) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const char *start = text + (*text == '-' || *text == '+');
    uint64_t digits = 0;
    const char *end = scan_digits(start, &digits);
    int64_t count = end - start;
    int64_t exponent = 0;
    if (*end == '.') {
        const char *fraction = end + 1;
        end = scan_digits(fraction, &digits);
        exponent = fraction - end;
        count -= exponent;
    }
    if (count == 0) {
        return NULL;
    }
    end = scan_exponent(end, &exponent);
    const bool small = digits <= UINT64_C(1) << 53;
    if (count > EXACT_DIGITS || exponent < -EXACT_POWER || exponent > (small ? EXACT_POWER : 0)) {
        *value = strtod(text, NULL);
        return end;
    }
    const double size = !small         ? divide_exactly(digits, (int)-exponent)
                        : exponent < 0 ? (double)digits / powers[-exponent]
                                       : (double)digits * powers[exponent];
    *value = *text == '-' ? -size : size;
    return end;
}

bool parse_decimal(const char *text, double *value) {
    const char *end = scan_decimal(text, value);
    return end && *end == '\0' && isfinite(*value);
}

bool looks_like_formula(const char *text) {
    double number = 0;
    text += strspn(text, "'");
    return strspn(text, "=+-@") > 0 && text[1] && !parse_decimal(text, &number);
}

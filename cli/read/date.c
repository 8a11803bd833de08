/* Dates such as 2024-02-01, 1/2/2024, 01.02.2024, 1 Feb 2024 and Feb 1, 2024, each perhaps followed
 * by a time of day and its offset from UTC; or dates of a declared pattern. */
#include "common/text.h"
#include "read/cell.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { SECONDS_A_DAY = 86400, CENTURY_PIVOT = 69 /* as in POSIX: 69 is 1969, and 68 is 2068 */ };

typedef struct part {
    int value;
    int digits; /* 0 for a month's name */
} part;

static const char *scan_part(const char *at, part *out) {
    *out = (part){0};
    if (!is_digit(*at)) {
        struct tm month = {0};
        at = strptime(at, "%b", &month);
        out->value = month.tm_mon + 1;
        return at;
    }
    for (; is_digit(*at) && out->digits < 4; at++, out->digits++) {
        out->value = out->value * 10 + (*at - '0');
    }
    return is_digit(*at) || out->digits == 3 ? NULL : at;
}

/* Reads three parts, and replaces `order` where the spelling settles it. */
static const char *scan_parts(const char *at, part parts[3], date_order *order) {
    char marks[2] = {0};
    at = scan_part(at, &parts[0]);
    for (int i = 0; at && i < 2; i++) {
        marks[i] = *at;
        const size_t gap = strspn(at, "-/., ");
        at = gap == 1 || gap == 2 ? scan_part(at + gap, &parts[i + 1]) : NULL;
    }
    if (!at) {
        return NULL;
    }
    const bool named = parts[0].digits == 0 || parts[1].digits == 0;
    if (parts[0].digits == 4) {
        *order = ORDER_YMD;
    } else if (parts[0].digits == 0) {
        *order = ORDER_MDY;
    } else if (named || (marks[0] == '.' && parts[2].digits == 4)) {
        *order = ORDER_DMY;
    } else if (marks[0] == '.') {
        return NULL; /* more likely a version number */
    }
    return named || (marks[0] == marks[1] && strchr("-/.", marks[0])) ? at : NULL;
}

/* From midnight UTC. */
static double seconds_of(const struct tm *clock) {
    return 3600.0 * clock->tm_hour + 60.0 * clock->tm_min + clock->tm_sec -
           (double)clock->tm_gmtoff;
}

/* False for a day such as 30 February, which timegm carries over into March. */
static bool count_days(struct tm day, double seconds, double *days) {
    struct tm carried = day;
    *days = ((double)timegm(&carried) + seconds) / SECONDS_A_DAY;
    return carried.tm_mon == day.tm_mon && carried.tm_mday == day.tm_mday;
}

/* Reads what follows the date, as seconds from midnight UTC. */
static bool scan_time(const char *at, double *seconds) {
    static const char *const formats[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};
    struct tm clock = {0};
    const char *end = NULL;
    for (int i = 0; !end && i < COUNT_OF(formats) && (*at == 'T' || *at == ' '); i++) {
        clock = (struct tm){0};
        end = strptime(at + 1, formats[i], &clock);
    }
    double fraction = 0;
    if (end && *end == '.') {
        end = scan_decimal(end, &fraction);
    }
    if (end && *end && !text_equal(end, " UTC")) {
        end = strptime(end, " %z", &clock);
    }
    *seconds = seconds_of(&clock) + fraction;
    return end && (!*end || text_equal(end, " UTC"));
}

bool cell_date(const char *cell, date_order order, double *days) {
    static const int places[ORDER_COUNT][3] = {
        [ORDER_DMY] = {2, 1, 0}, [ORDER_MDY] = {2, 0, 1}, [ORDER_YMD] = {0, 1, 2}};
    part parts[3] = {0};
    const char *rest = scan_parts(cell, parts, &order);
    double seconds = 0;
    if (!rest || (*rest && !scan_time(rest, &seconds))) {
        return false;
    }
    const part year = parts[places[order][0]];
    const part month = parts[places[order][1]];
    const part day = parts[places[order][2]];
    if (year.digits < 2 || day.digits == 0) {
        return false;
    }
    const int century = year.digits == 4 ? 0 : year.value < CENTURY_PIVOT ? 2000 : 1900;
    struct tm date = {
        .tm_year = century + year.value - 1900, .tm_mon = month.value - 1, .tm_mday = day.value};
    return count_days(date, seconds, days);
}

/* Reads the field that a run of one pattern letter stands for. */
static const char *scan_field(const char *at, char letter, size_t run, struct tm *date,
                              double *seconds) {
    static const char letters[] = "yMdEHhmszZX";
    const char *const formats[] = {run == 2 ? "%y" : "%Y",
                                   run > 2 ? "%b" : "%m",
                                   "%d",
                                   "%a",
                                   "%H",
                                   "%I",
                                   "%M",
                                   "%S",
                                   "%z",
                                   "%z",
                                   "%z"};
    if (letter == 'S') {
        double milliseconds = 0;
        at = is_digit(*at) ? scan_decimal(at, &milliseconds) : NULL;
        *seconds += milliseconds / 1000;
        return milliseconds < 1000 ? at : NULL;
    }
    if (letter == 'a') {
        const bool afternoon = strncasecmp(at, "PM", 2) == 0;
        *seconds += afternoon && date->tm_hour < 12 ? SECONDS_A_DAY / 2 : 0;
        return afternoon || strncasecmp(at, "AM", 2) == 0 ? at + 2 : NULL;
    }
    if (strchr("zZ", letter) && (strncmp(at, "UTC", 3) == 0 || strncmp(at, "GMT", 3) == 0)) {
        return at + 3;
    }
    const char *found = strchr(letters, letter);
    return found ? strptime(at, formats[found - letters], date) : NULL;
}

bool cell_date_by_pattern(const char *cell, const char *pattern, double *days) {
    struct tm date = {.tm_year = 70, .tm_mday = 1};
    double seconds = 0;
    for (bool quoted = false; cell && *pattern;) {
        const char letter = *pattern;
        size_t run = 1;
        if (letter == '\'') {
            quoted = !quoted;
        } else if (quoted || !isalpha((unsigned char)letter)) {
            cell = *cell == letter ? cell + 1 : NULL;
        } else {
            run = strspn(pattern, (char[]){letter, '\0'});
            cell = scan_field(cell, letter, run, &date, &seconds);
        }
        pattern += run;
    }
    const struct tm day = {.tm_year = date.tm_year, .tm_mon = date.tm_mon, .tm_mday = date.tm_mday};
    return cell && !*cell && count_days(day, seconds + seconds_of(&date), days);
}

bool cell_is_date(const char *cell) {
    double days = 0;
    return cell_date(cell, ORDER_DMY, &days) || cell_date(cell, ORDER_MDY, &days) ||
           cell_date(cell, ORDER_YMD, &days);
}

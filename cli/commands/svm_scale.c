#include "commands/commands.h"
#include "common/digits.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/session.h"
#include "libsvm/line.h"
#include "libsvm/ranges.h"

#include <inttypes.h>
#include <math.h>

static const char USAGE[] =
    "Usage: svm-scale [options] DATA\n"
    "Maps each feature's range onto two limits, and prints the data. This is mercer's\n"
    "stand-in for LIBSVM's command.\n"
    "  -l LOWER        the lower limit (default -1)\n"
    "  -u UPPER        the upper limit (default 1)\n"
    "  -y LOWER UPPER  scale the labels too, to these limits\n"
    "  -s FILE         save the limits and ranges\n"
    "  -r FILE         use saved limits and ranges\n";

typedef struct request {
    scaling scale;
    const char *save, *restore;
} request;

static request read_flags(svm_line *line) {
    request wanted = {.scale.limits = {-1, 1}};
    scaling *scale = &wanted.scale;
    for (char flag = 0; (flag = line_next_flag(line, "luysr"));) {
        if (flag == 'l' || flag == 'u') {
            *(flag == 'l' ? &scale->limits.low : &scale->limits.high) = line_number(line);
        } else if (flag == 'y') {
            scale->scales_labels = true;
            scale->label_limits.low = line_number(line);
            scale->label_limits.high = line_number(line);
        } else {
            *(flag == 's' ? &wanted.save : &wanted.restore) = line_text(line);
        }
    }
    if (scale->limits.low >= scale->limits.high ||
        (scale->scales_labels && scale->label_limits.low >= scale->label_limits.high)) {
        fail("a lower limit must be below its upper limit");
    }
    if (wanted.save && wanted.restore) {
        fail("give -s to save ranges or -r to use them, not both");
    }
    return wanted;
}

static bool varies(const scaling *scale, int64_t index) {
    return index < scale->count && scale->ranges[index].low != scale->ranges[index].high;
}

static bool differ(interval a, interval b) {
    return a.low != b.low || a.high != b.high;
}

static void restore(scaling *scale, const char *path, const svm_line *line) {
    const scaling own = *scale;
    scaling_read(scale, path);
    if (((line->given['l'] || line->given['u']) && differ(own.limits, scale->limits)) ||
        (own.scales_labels && differ(own.label_limits, scale->label_limits))) {
        warning("the limits in %s override those of -l, -u and -y", path);
    }
    int64_t dropped = 0;
    int64_t first = 0;
    for (int64_t index = 0; index < own.count; index++) {
        if (varies(&own, index) && !varies(scale, index) && dropped++ == 0) {
            first = index;
        }
    }
    if (dropped > 0) {
        warning("features that have no range in %s are dropped: %" PRId64
                " in all, the first at index %" PRId64,
                path, dropped, first);
    }
}

/* The ends map exactly onto the limits. */
static double map(double value, interval range, interval limits) {
    if (value == range.low || value == range.high) {
        return value == range.low ? limits.low : limits.high;
    }
    return limits.low + (limits.high - limits.low) * (value - range.low) / (range.high - range.low);
}

static double map_feature(const scaling *scale, int64_t index, double value) {
    return varies(scale, index) ? map(value, scale->ranges[index], scale->limits) : 0;
}

/* Scales the rows in place, so that an overflow is found before anything is printed. */
static void scale_rows(const scaling *scale, const libsvm_rows *rows) {
    for (int64_t i = 0; i < rows->count; i++) {
        if (scale->scales_labels) {
            rows->leading[i] = map(rows->leading[i], scale->label_range, scale->label_limits);
        }
        bool finite = isfinite(rows->leading[i]);
        for (int64_t at = rows->offsets[i]; at < rows->offsets[i + 1]; at++) {
            rows->values[at] =
                map_feature(scale, rows->indices[at] + rows->first_index, rows->values[at]);
            finite &= isfinite(rows->values[at]) != 0;
        }
        if (!finite) {
            fail("row %" PRId64 " cannot be scaled: a range is too narrow or too wide for it",
                 i + 1);
        }
    }
}

typedef struct entry {
    int64_t index;
    double value;
} entry;

/* What absent values become, where that is not zero. The list ends with an index past all others.
 */
static entry *list_fills(const scaling *scale) {
    entry *fills = NULL;
    int64_t count = 0;
    for (int64_t index = 0; index < scale->count; index++) {
        const entry fill = {index, map_feature(scale, index, 0)};
        if (!isfinite(fill.value)) {
            fail("the range of feature %" PRId64 " is too wide to scale", index);
        }
        if (fill.value != 0) {
            APPEND(fills, count, fill);
        }
    }
    APPEND(fills, count, ((entry){INT64_MAX, 0}));
    return fills;
}

/* Returns how many values it printed. */
static int64_t print_row(const libsvm_rows *rows, int64_t row, const entry *fill) {
    put_number(stdout, rows->leading[row], FULL_DIGITS, ' ');
    const int64_t end = rows->offsets[row + 1];
    int64_t printed = 0;
    for (int64_t at = rows->offsets[row]; at < end || fill->index < INT64_MAX;) {
        const bool present = at < end && rows->indices[at] + rows->first_index <= fill->index;
        const entry next =
            present ? (entry){rows->indices[at] + rows->first_index, rows->values[at]} : *fill;
        at += present;
        fill += next.index == fill->index;
        if (next.value != 0) {
            put_pair(stdout, next.index, next.value, SHORT_DIGITS);
            printed++;
        }
    }
    print(stdout, "\n");
    return printed;
}

static void print_rows(const libsvm_rows *rows, const entry *fills) {
    int64_t printed = 0;
    for (int64_t i = 0; i < rows->count && !ferror(stdout); i++) {
        printed += print_row(rows, i, fills);
    }
    output_flush_standard();
    if (printed > rows->offsets[rows->count]) {
        warning("scaling filled in zeros, so %" PRId64 " values became %" PRId64
                "; -l 0 keeps data sparse if it has no negative values",
                rows->offsets[rows->count], printed);
    }
}

int command_svm_scale(int argc, const char **argv) {
    svm_line line = {.usage = USAGE, .argc = argc, .argv = argv};
    request wanted = read_flags(&line);
    const text_list files = line_files(&line, 1, 1);
    output_check(wanted.save, OUTPUT_LIBSVM_TEXT, files);
    session run = session_start_libsvm(); /* for the memory budget */
    const libsvm_rows rows = rows_read(files.items[0], false, !wanted.save);
    scaling_measure(&wanted.scale, &rows);
    if (wanted.restore) {
        restore(&wanted.scale, wanted.restore, &line);
    }
    scale_rows(&wanted.scale, &rows);
    const entry *fills = list_fills(&wanted.scale);
    if (wanted.save) {
        output file = output_open(wanted.save);
        scaling_write(file.stream, &wanted.scale);
        output_close(&file);
    }
    print_rows(&rows, fills);
    session_end(&run);
    return EXIT_DONE;
}

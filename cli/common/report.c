#include "common/report.h"

#include "common/escape.h"
#include "common/interrupt.h"
#include "common/process.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, MESSAGE_SIZE = 4096 };
static const double BAR_DELAY = 0.2; /* seconds; a quicker command would only flicker */
static const double BAR_INTERVAL = 0.05;
/* Most failures strike every rank, so the others give rank 0 this long to tell of them and end the
 * job. */
enum { SECONDS_FOR_RANK_0 = 2 };

static const char ERROR[] = "error";

static bool silent;
static bool bar_drawn;

bool report_set_quiet(bool quiet) {
    const bool before = silent;
    silent = quiet;
    return before;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void print(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stream, format, arguments);
    va_end(arguments);
}

void progress_show(const char *stage, double fraction) {
    static double next_draw;
    const double now = seconds_now();
    if (next_draw == 0) {
        next_draw = isatty(STDERR_FILENO) ? now + BAR_DELAY : INFINITY;
    }
    if (silent || process.rank > 0 || now < next_draw) {
        return;
    }
    next_draw = now + BAR_INTERVAL;
    fraction = fmin(1, fmax(0, fraction));
    print(stderr, "\r[%-*.*s] %3.0f%% %.40s\033[K", BAR_WIDTH, (int)(fraction * BAR_WIDTH),
          "==============================", 100 * fraction, stage);
    bar_drawn = true;
}

void progress_clear(void) {
    if (bar_drawn) {
        print(stderr, "\r\033[K");
        bar_drawn = false;
    }
}

/* Allocates nothing, since the message may be that memory has run out. */
static void say(const char *kind, const char *format, va_list arguments) {
    char raw[MESSAGE_SIZE];
    char message[LONGEST_ESCAPE * MESSAGE_SIZE];
    (void)vsnprintf(raw, sizeof raw, format, arguments);
    escape_controls(message, raw, strlen(raw));
    progress_clear();
    if (process.rank == 0) {
        print(stderr, "mercer: %s: %s\n", kind, message);
    } else if (kind == ERROR) {
        sleep(SECONDS_FOR_RANK_0);
        print(stderr, "mercer: %s: rank %d: %s\n", kind, process.rank, message);
    }
}

#define SAY(kind, format)                                                                          \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        say(kind, format, arguments);                                                              \
        va_end(arguments);                                                                         \
    } while (0)

void fail(const char *format, ...) {
    SAY(ERROR, format);
    abandon(EXIT_FAILED);
}

void fail_usage(const char *format, ...) {
    SAY(ERROR, format);
    abandon(EXIT_USAGE);
}

void note(const char *format, ...) {
    if (!silent) {
        SAY("note", format);
    }
}

void warning(const char *format, ...) {
    SAY("warning", format);
}

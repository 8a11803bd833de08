#include "plot/gnuplot.h"

#include "common/memory.h"
#include "common/output.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* In bytes. gnuplot itself cuts a tic's label at 50. */
enum { LONGEST_TEXT = 100, LONGEST_TIC = 40, MOST_TICS = 30 };

static const struct terminal {
    const char *extension, *name, *options;
    double pixels; /* in its unit of size */
} terminals[] = {
    {".png", "pngcairo", "font 'sans,11'", 1},
    {".svg", "svg", "font 'sans-serif,14'", 1},
    {".pdf", "pdfcairo", "font 'sans,14'", 100},
};

unsigned plot_colour(int64_t index) {
    /* Okabe and Ito's, with grey for their black, which is kept for the truth and for data. */
    static const unsigned colours[PLOT_COLOURS] = {0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7,
                                                   0xd55e00, 0x56b4e9, 0x777777, 0xf0e442};
    return colours[index % PLOT_COLOURS];
}

static const struct terminal *find_terminal(const char *path) {
    const char *extension = strrchr(path, '.');
    for (int i = 0; extension && i < COUNT_OF(terminals); i++) {
        if (strcasecmp(extension, terminals[i].extension) == 0) {
            return &terminals[i];
        }
    }
    fail_usage("a picture's name must end in .png, .svg or .pdf, unlike '%s'", path);
}

static FILE *open_scratch(void) {
    FILE *stream = tmpfile();
    if (!stream) {
        fail("cannot make a temporary file for gnuplot: %s", strerror(errno));
    }
    return stream;
}

static pid_t start_gnuplot(FILE *script, FILE *picture, FILE *messages) {
    char *const arguments[] = {(char[]){"gnuplot"}, (char[]){"--default-settings"},
                               (char[]){"/dev/stdin"}, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(script), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(picture), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(messages), STDERR_FILENO);
    pid_t child = 0;
    const int error = posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) {
        fail("pictures need gnuplot, which cannot be run (%s); install it, on Debian or Ubuntu "
             "with 'apt install gnuplot-nox'",
             strerror(error));
    }
    return child;
}

/* gnuplot's messages are shown only if it fails: the rest is chatter about ranges and fonts. */
static void run_gnuplot(FILE *script, FILE *picture) {
    if (fflush(script) != 0 || ferror(script)) {
        fail("cannot write the script for gnuplot: %s", strerror(errno));
    }
    rewind(script);
    FILE *messages = open_scratch();
    int status = 0;
    if (waitpid(start_gnuplot(script, picture, messages), &status, 0) < 0 || status != 0) {
        char text[2048] = "";
        rewind(messages);
        text[fread(text, 1, sizeof text - 1, messages)] = '\0';
        char *rest = NULL;
        for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
            warning("gnuplot: %s", line);
        }
        fail("gnuplot could not draw the picture");
    }
    (void)fclose(messages);
    (void)fclose(script);
}

void plot_check(const char *path, text_list inputs) {
    const plot empty = plot_begin(path, 100, 100);
    output_check(path, OUTPUT_PICTURE, inputs);
    FILE *nothing = open_scratch();
    run_gnuplot(empty.script, nothing);
    (void)fclose(nothing);
}

void plot_line(const plot *picture, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(picture->script, format, arguments);
    va_end(arguments);
    print(picture->script, "\n");
}

plot plot_begin(const char *path, int width, int height) {
    const struct terminal *terminal = find_terminal(path);
    const plot picture = {open_scratch(), path};
    plot_line(&picture, "set encoding utf8");
    plot_line(&picture, "set terminal %s noenhanced size %g,%g background 'white' %s",
              terminal->name, width / terminal->pixels, height / terminal->pixels,
              terminal->options);
    for (int i = 0; i < PLOT_COLOURS; i++) {
        plot_line(&picture, "set linetype %d linecolor rgb '#%06x' linewidth 2 pointtype 7", i + 1,
                  plot_colour(i));
    }
    plot_line(&picture,
              "set linetype cycle %d\n"
              "set palette defined (0 '#440154', 1 '#3b528b', 2 '#21918c', 3 '#5ec962', "
              "4 '#fde725')\n"
              "set border 3 linecolor rgb '#444444'\n"
              "set tics nomirror out scale 0.6, 0.3\n"
              "set format '%%g'\n"
              "set xlabel offset 0,0.4\n"
              "set key below Left reverse samplen 2.5 spacing 1.1 height 0.6",
              PLOT_COLOURS);
    return picture;
}

static char *escape(char *end, char letter) {
    const unsigned char byte = (unsigned char)letter;
    return end + snprintf(end, sizeof "\\000", "\\%03o", byte < ' ' ? ' ' : byte);
}

/* Every byte is an octal escape, which gnuplot decodes after it has looked for quotes, commands in
 * backticks and macros. A tic's label is also a format, in which a percent sign must be doubled. */
static const char *quote(const char *text, size_t longest, bool is_format) {
    size_t length = strnlen(text, longest);
    while (length > 0 && is_continuation(text[length])) {
        length--; /* cut between characters */
    }
    char *escaped = allocate(8 * (int64_t)length + 1, 1);
    char *end = escaped;
    for (size_t i = 0; i < length; i++) {
        end = escape(end, text[i]);
        end = is_format && text[i] == '%' ? escape(end, '%') : end;
        /* In an SVG, gnuplot would pass "&#x" on as markup. */
        end = strncmp(text + i, "&#x", 3) == 0 ? escape(end, ' ') : end;
    }
    return text_format("\"%s%s\"", escaped, text[length] ? "..." : "");
}

const char *plot_text(const char *text) {
    return quote(text, LONGEST_TEXT, false);
}

const char *plot_spec(const char *spec) {
    enum { LONGEST_SPEC = 60, LONGEST_NUMBER = 9 };
    const char *shown = "";
    while (*spec && strlen(shown) < LONGEST_SPEC) {
        double value = 0;
        const char *end = is_digit(*spec) ? scan_decimal(spec, &value) : spec + 1;
        shown = end - spec > LONGEST_NUMBER && value != floor(value)
                    ? text_format("%s%.4g", shown, value)
                    : text_format("%s%.*s", shown, (int)(end - spec), spec);
        spec = end;
    }
    return text_format("%s%s", shown, *spec ? "..." : "");
}

void plot_tics(const plot *picture, const char *axis, const char *const *labels, int64_t count) {
    print(picture->script, "set %stics (", axis);
    for (int64_t i = 0; i < count; i += (count + MOST_TICS - 1) / MOST_TICS) {
        print(picture->script, "%s%s %" PRId64, i > 0 ? ", " : "",
              quote(labels[i], LONGEST_TIC, true), i);
    }
    plot_line(picture, ")");
}

void plot_colour_bar(const plot *picture) {
    plot_line(picture, "set rmargin 7\nset cblabel offset 1,0");
}

void plot_data(const plot *picture, const char *name, const double *values, int64_t rows,
               int64_t columns) {
    plot_line(picture, "$%s << END", name);
    for (int64_t at = 0; at < rows * columns; at++) {
        print(picture->script, "%s%c",
              isfinite(values[at]) ? format_decimal(values[at]).text : "NaN",
              (at + 1) % columns ? ' ' : '\n');
    }
    plot_line(picture, "END");
}

void plot_finish(plot *picture) {
    output file = output_open(picture->path);
    run_gnuplot(picture->script, file.stream);
    output_close(&file);
    picture->script = NULL;
}

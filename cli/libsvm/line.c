#include "libsvm/line.h"

#include "common/interrupt.h"
#include "common/output.h"

#include <math.h>
#include <string.h>

/* LIBSVM reads only a flag's first letter. These words then do what they say, unlike -coef0. */
static const char *const NAMES[] = {"svm_type", "degree", "gamma", "cost", "nu",
                                    "quiet",    "lower",  "upper", "save", "restore"};

static _Noreturn void fail_with_usage(const svm_line *line, const char *cause) {
    print(stdout, "%s", line->usage);
    output_flush_standard();
    fail("%s", cause);
}

static bool is_flag(const char *argument) {
    return argument[0] == '-' && argument[1];
}

char line_next_flag(svm_line *line, const char *letters) {
    if (line->position + 1 == line->argc || !is_flag(line->argv[line->position + 1])) {
        return 0;
    }
    line->flag = line->argv[++line->position];
    if (text_equal(line->flag, "--help")) {
        print(stdout, "%s", line->usage);
        output_flush_standard();
        abandon(EXIT_DONE);
    }
    const char letter = line->flag[1];
    if (!strchr(letters, letter)) {
        fail_with_usage(line, text_format("there is no option %s", line->flag));
    }
    if (line->flag[2] && letter != 'w' && text_find(line->flag + 1, NAMES, COUNT_OF(NAMES)) < 0) {
        warning("%s is read as -%c, since only an option's first letter counts", line->flag,
                letter);
    }
    line->given[(int)letter] = true;
    return letter;
}

const char *line_text(svm_line *line) {
    if (line->position + 1 == line->argc) {
        fail_with_usage(line, text_format("%s needs a value", line->flag));
    }
    return line->argv[++line->position];
}

double line_number(svm_line *line) {
    const char *text = line_text(line);
    double value = 0;
    if (!parse_decimal(text, &value)) {
        fail("%s takes a finite number, not '%s'", line->flag, text);
    }
    return value;
}

int line_integer(svm_line *line, int lowest, int highest) {
    const double value = line_number(line);
    if (value != floor(value) || value < lowest || value > highest) {
        fail("%s takes a whole number from %d to %d, not '%s'", line->flag, lowest, highest,
             line->argv[line->position]);
    }
    return (int)value;
}

text_list line_files(const svm_line *line, int fewest, int most) {
    const text_list files = {line->argv + line->position + 1, line->argc - line->position - 1};
    for (int64_t i = 0; i < files.count; i++) {
        if (is_flag(files.items[i])) {
            fail("%s follows a file name; put the options first", files.items[i]);
        }
    }
    if (files.count < fewest || files.count > most) {
        fail_with_usage(line, files.count < fewest
                                  ? "a file name is missing"
                                  : text_format("unexpected argument '%s'", files.items[most]));
    }
    return files;
}

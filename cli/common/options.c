#include "common/options.h"

#include "common/interrupt.h"
#include "common/memory.h"
#include "common/output.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <mercer.h>
#include <popt.h>
#include <stdlib.h>
#include <string.h>

void parser_add(parser *line, const char *title, const option *options, int count) {
    struct poptOption *table = allocate(count + 1, sizeof *table);
    for (int i = 0; i < count; i++) {
        APPEND(line->options, line->option_count, options[i]);
        table[i] = (struct poptOption){.longName = options[i].name,
                                       .shortName = options[i].letter,
                                       .argInfo = options[i].flag ? POPT_ARG_NONE : POPT_ARG_STRING,
                                       .val = (int)line->option_count,
                                       .descrip = options[i].help,
                                       .argDescrip = options[i].value_name};
    }
    const struct poptOption group = {
        .argInfo = POPT_ARG_INCLUDE_TABLE, .arg = table, .descrip = text_format("%s:", title)};
    APPEND(line->groups, line->group_count, group);
}

/* popt replaces "!#:+" in a value with a later argument, or loops for ever, and cannot be told not
 * to. So the words that it sees have a space after each '!'. */
static const char *mask(const char *word) {
    char *masked = allocate(2 * (int64_t)strlen(word) + 1, 1);
    for (char *end = masked; *word; word++) {
        *end++ = *word;
        if (*word == '!') {
            *end++ = ' ';
        }
    }
    return masked;
}

static const char *unmask(const char *masked) {
    char *word = allocate((int64_t)strlen(masked) + 1, 1);
    for (char *end = word; *masked; masked += *masked == '!' ? 2 : 1) {
        *end++ = *masked;
    }
    return word;
}

static void store(const option *given, poptContext popt) {
    if (given->flag) {
        *given->flag = true;
        return;
    }
    char *argument = poptGetOptArg(popt);
    const char *value = unmask(argument);
    free(argument);
    if (given->list) {
        APPEND(given->list->items, given->list->count, value);
    } else if (*given->text) {
        fail_usage("%s is given twice", given->name ? text_format("--%s", given->name)
                                                    : text_format("-%c", given->letter));
    } else {
        *given->text = value;
    }
}

static text_list take_arguments(const parser *line, poptContext popt) {
    text_list arguments = {0};
    while (poptPeekArg(popt)) {
        const char *argument = unmask(poptGetArg(popt));
        if (arguments.count == line->most_arguments) {
            fail_usage("unexpected argument '%s'. Usage: mercer %s %s%s", argument, line->command,
                       line->synopsis,
                       strstr(argument, ".npy") ? "; a file of targets goes after --labels" : "");
        }
        APPEND(arguments.items, arguments.count, argument);
    }
    if (arguments.count < line->fewest_arguments) {
        fail_usage("an argument is missing. Usage: mercer %s %s", line->command, line->synopsis);
    }
    return arguments;
}

/* For the flags that other tools would take. */
static const char *hint_for(const parser *line, const char *flag) {
    static const char *const widths[] = {"--gamma", "-g", "--degree", "--coef0"};
    static const char *const costs[] = {"-c", "--C", "--c", "--cost"};
    flag = text_format("%.*s", (int)strcspn(flag, "="), flag);
    if (text_find(flag, widths, COUNT_OF(widths)) >= 0) {
        return "a kernel's parameters go in its spec, as in --kernel 'rbf(gamma=0.5)'; ";
    }
    const bool fits = text_equal(line->command, "fit") || text_equal(line->command, "compare");
    return fits && text_find(flag, costs, COUNT_OF(costs)) >= 0 ? "the cost is -C; " : "";
}

text_list parser_run(parser *line, int argc, const char **argv) {
    static bool help;
    static bool version;
    const option options[] = {
        {"help", 'h', NULL, "show this help", .flag = &help},
        {"version", 0, NULL, "show the version", .flag = &version},
    };
    parser_add(line, "Help", options, COUNT_OF(options));
    APPEND(line->groups, line->group_count, (struct poptOption){0});

    const char **words = allocate(argc + 1, sizeof *words);
    for (int i = 0; i < argc; i++) {
        words[i] = i == 0 ? "mercer" : mask(argv[i]);
    }
    poptContext popt = poptGetContext(NULL, argc, words, line->groups, POPT_CONTEXT_NO_EXEC);
    int code = poptGetNextOpt(popt);
    for (; code > 0; code = poptGetNextOpt(popt)) {
        store(&line->options[code - 1], popt);
    }
    if (code != -1) {
        const char *flag = unmask(poptBadOption(popt, 0));
        fail_usage("%s: %s; %ssee 'mercer %s --help'", flag, poptStrerror(code),
                   hint_for(line, flag), line->command);
    }
    if (help) {
        poptSetOtherOptionHelp(popt, text_format("%s %s [OPTION...]\n\n%s", line->command,
                                                 line->synopsis, line->about));
        poptPrintHelp(popt, stdout, 0);
    } else if (version) {
        print(stdout, "mercer %s\n", mercer_version());
    }
    if (help || version) {
        output_flush_standard();
        abandon(EXIT_DONE);
    }
    const text_list arguments = take_arguments(line, popt);
    poptFreeContext(popt);
    return arguments;
}

double option_number(const char *flag, const char *text) {
    double value = NAN;
    if (text_equal(flag, "-C") && text_equal(text, "inf")) { /* the hard margin */
        return INFINITY;
    }
    if (text && !parse_decimal(text, &value)) {
        fail_usage("%s takes a finite number, such as 0.5 or 1e-3, not '%s'", flag, text);
    }
    return value;
}

int64_t option_integer(const char *flag, const char *text, int64_t lowest, int64_t highest,
                       int64_t fallback) {
    if (!text) {
        return fallback;
    }
    char *end = NULL;
    errno = 0;
    const int64_t value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < lowest || value > highest) {
        fail_usage("%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", flag,
                   lowest, highest, text);
    }
    return value;
}

int option_choice(const char *flag, const char *text, const char *const *choices, int count) {
    const int choice = text_find(text, choices, count);
    if (text && choice < 0) {
        fail_usage("%s takes one of %s, not '%s'", flag, text_join(choices, count), text);
    }
    return choice;
}

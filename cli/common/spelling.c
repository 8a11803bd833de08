#include "common/spelling.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef struct spelling {
    const char *option, *flag;
    const char *value; /* if not NULL, the flag stands for the option at this value alone */
} spelling;

/* Any other option is its own flag, as time_limit is --time-limit. */
static const spelling EXCEPTIONS[] = {
    {"C", "-C", NULL},
    {"balance_classes", "--class-weight balanced", NULL},
    {"callbacks", "--map", NULL},
    {"center_data", "--center-file", NULL},
    {"class_weight_labels", "--class-weight", NULL},
    {"class_weights", "--class-weight", NULL},
    {"distribution", "--test-dist", NULL},
    {"distribution_parameters", "--test-dist", NULL},
    {"fold_labels", "--fold-column", NULL},
    {"intercept", "--no-intercept", NULL},
    {"kernels", "--kernel", NULL},
    {"lambdas", "--lambda", NULL},
    {"learn_C", "-C learn", NULL},
    {"predictions", "--output", NULL},
    {"test_truth_values", "--truth-column", NULL},
    {"threshold_rule", "--threshold", NULL},
    {"times", "--time", NULL},
    {"tolerance", "--tol", NULL},
    {"truth_values", "--truth-column", NULL},
    {0},
};

static const spelling LIBSVM_FLAGS[] = {
    {"C", "-c", NULL},
    {"balance_classes", "-wi", NULL},
    {"class_weights", "-wi", NULL},
    {"epsilon", "-p", NULL},
    {"loss", "-s 2", "one-class"},
    {"nu", "-n", NULL},
    {"probability", "-b 1", NULL},
    {"scale", "svm-scale", "standard"},
    {"task", "-s 0", "classify"},
    {"task", "-s 3", "regress"},
    {"tolerance", "-e", NULL},
    {0},
};

/* A switch takes no value. */
static void write_flag(const char *flag, const char *value, char *text, size_t room) {
    const bool shown = value && strcmp(value, "true") != 0 && strcmp(value, "false") != 0;
    (void)snprintf(text, room, "%s%s%s", flag, shown ? " " : "", shown ? value : "");
}

static bool spell_from(const spelling *table, const char *option, const char *value, char *text,
                       size_t room) {
    for (const spelling *entry = table; entry->option; entry++) {
        if (strcmp(entry->option, option) == 0 &&
            (!entry->value || (value && strcmp(entry->value, value) == 0))) {
            write_flag(entry->flag, entry->value ? NULL : value, text, room);
            return true;
        }
    }
    return false;
}

void spell_flag(void *user, const char *option, const char *value, char *text, size_t room) {
    (void)user;
    if (!spell_from(EXCEPTIONS, option, value, text, room)) {
        char flag[64];
        (void)snprintf(flag, sizeof flag, "--%s", option);
        for (char *at = strchr(flag, '_'); at; at = strchr(at, '_')) {
            *at = '-';
        }
        write_flag(flag, value, text, room);
    }
}

void spell_libsvm_flag(void *user, const char *option, const char *value, char *text, size_t room) {
    if (!spell_from(LIBSVM_FLAGS, option, value, text, room)) {
        char flag[96];
        spell_flag(user, option, value, flag, sizeof flag);
        (void)snprintf(text, room, "mercer fit %s", flag);
    }
}

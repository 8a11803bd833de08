#include "model/settings.h"

#include <strings.h>

const char *const THRESHOLD_RULES[] = {"none", "given", "f1", "balanced"};

void settings_set_strength(settings *chosen, double C, double lambda, double n) {
    if (!has_strength(chosen)) {
        return;
    }
    chosen->C = !isnan(C) ? C : !isnan(lambda) ? 1 / (n * lambda) : 1;
    chosen->lambda = !isnan(lambda) ? lambda : 1 / (n * chosen->C);
}

int find_name(const char *const *names, int count, const char *name) {
    for (int i = 0; name && i < count; i++) {
        if (strcasecmp(names[i], name) == 0) {
            return i;
        }
    }
    return -1;
}

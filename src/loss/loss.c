#include "loss/loss.h"

#include <stdio.h>
#include <strings.h>

#define LOSS(x) extern const loss_function x##_loss;
#include "loss/table.h"
#undef LOSS

#define LOSS(x) &x##_loss,
const loss_function *const LOSSES[] = {
#include "loss/table.h"
    NULL};

const loss_function *loss_find(const char *name) {
    const loss_function *const *loss = LOSSES;
    while (*loss && (!name || strcasecmp((*loss)->name, name) != 0)) {
        loss++;
    }
    return *loss;
}

const loss_function *loss_default(mercer_task task) {
    const loss_function *const *loss = LOSSES;
    while (loss[1] && (*loss)->task != task) {
        loss++;
    }
    return *loss;
}

message_text loss_list(bool (*passes)(const loss_function *loss)) {
    message_text list = {""};
    for (int i = COUNT_OF(LOSSES) - 2, count = 0; i >= 0; i--) {
        if (!passes || passes(LOSSES[i])) {
            const message_text later = list;
            const char *joint = count == 0 ? "" : count == 1 ? " or " : ", ";
            (void)snprintf(list.text, sizeof list.text, "%s%s%.900s", LOSSES[i]->name, joint,
                           later.text);
            count++;
        }
    }
    return list;
}

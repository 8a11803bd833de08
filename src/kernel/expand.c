/* Candidate lists. Each list in a spec is replaced, as text, by each of its numbers in turn. */
#include "base/number.h"
#include "kernel/spec.h"

#include <string.h>

typedef struct candidate_list {
    const char *before, *start; /* the text between the previous list and this one */
    number_text *choices;
    int64_t count;
    struct candidate_list *next;
} candidate_list;

/* A number, or a range that steps by one in either direction. */
typedef struct list_item {
    double first, last;
} list_item;

static mercer_status parse_item(scanner *input, list_item *item) {
    const char *start = input->at;
    TRY(scan_number(input, &item->first));
    item->last = item->first;
    /* In "1..9" the number took the first dot as its own. */
    const char *dots = input->at - (input->at[-1] == '.');
    if (strncmp(dots, "..", 2) != 0) {
        return MERCER_OK;
    }
    scan_move(input, dots + 2);
    const bool third_dot = dots[2] == '.';
    TRY(scan_number(input, &item->last));
    if (third_dot || item->first != floor(item->first) || item->last != floor(item->last) ||
        fmax(fabs(item->first), fabs(item->last)) >= 0x1p53) {
        return REFUSE(input, start, "a range joins two whole numbers by two dots, as in {1..100}");
    }
    return MERCER_OK;
}

/* Counts a list's choices, up to `room`, and writes them too once it has an array. */
static mercer_status parse_list(scanner *input, int64_t room, candidate_list *list) {
    scan_move(input, list->start + 1);
    list->count = 0;
    do {
        list_item item;
        TRY(parse_item(input, &item));
        const double steps = fabs(item.last - item.first);
        if ((double)list->count + steps >= (double)room) {
            return REFUSE(input, list->start, "past the limit on candidate count, %d",
                          KERNEL_MOST_CANDIDATES);
        }
        for (int step = 0; list->choices && step <= (int)steps; step++) {
            list->choices[list->count + step] =
                number_format(item.first + copysign(step, item.last - item.first));
        }
        list->count += (int64_t)steps + 1;
    } while (scan_symbol(input, ','));
    if (*input->at != '}') {
        return UNEXPECTED(input, "',' or '}'");
    }
    /* Pasting would turn 0.{01, 05} into 0.1 and 0.5. */
    if (strspn(input->at + 1, "0123456789.{") > 0 ||
        (list->start > input->spec && strchr("0123456789.", list->start[-1]))) {
        return REFUSE(input, list->start,
                      "a list must hold whole values, as in {0.01, 0.05}, or exponents, as in "
                      "1e{-3..0}");
    }
    return MERCER_OK;
}

typedef struct expansion {
    candidate_list *lists;
    const char *after; /* the text after the last list */
    int64_t count;
    int64_t longest; /* bytes that any candidate fits in */
} expansion;

/* A brace in a column's quoted name opens no list. */
static const char *find_list(const char *text) {
    while (text && (text = strpbrk(text, "{\"'")) && *text != '{') {
        text = quoted_end(text);
    }
    return text;
}

static mercer_status find_lists(scanner *input, expansion *result) {
    *result = (expansion){NULL, input->spec, 1, (int64_t)strlen(input->spec) + 1};
    candidate_list **link = &result->lists;
    for (const char *start; (start = find_list(result->after));) {
        candidate_list *list = NULL;
        ALLOCATE(input->context, input->owner, list, 1);
        *list = (candidate_list){.before = result->after, .start = start};
        const int64_t room = KERNEL_MOST_CANDIDATES / result->count;
        TRY(parse_list(input, room, list));
        ALLOCATE_RAW(input->context, input->owner, list->choices, list->count);
        TRY(parse_list(input, room, list));
        result->after = input->at + 1;
        result->count *= list->count;
        result->longest += (int64_t)sizeof(number_text);
        *link = list;
        link = &list->next;
    }
    return MERCER_OK;
}

static void write_candidate(const expansion *plan, int64_t index, char *text) {
    int64_t period = plan->count;
    for (const candidate_list *list = plan->lists; list; list = list->next) {
        period /= list->count;
        text = mempcpy(text, list->before, (size_t)(list->start - list->before));
        text = stpcpy(text, list->choices[index / period % list->count].text);
    }
    memcpy(text, plan->after, strlen(plan->after) + 1);
}

mercer_status kernel_expand(mercer_context *context, pool *owner, const char *spec,
                            const char ***specs, int64_t *count) {
    SCRATCH(scratch);
    scanner input;
    TRY(scan_begin(context, scratch, spec, &input));
    input.expanding = true;
    expansion plan;
    TRY(find_lists(&input, &plan));
    TRY(memory_admit(context, (double)plan.count * (double)plan.longest, "the list of candidates",
                     "use fewer candidates or a shorter spec"));
    char *text = NULL;
    ALLOCATE_RAW(context, owner, text, plan.count * plan.longest);
    ALLOCATE_RAW(context, owner, *specs, plan.count);
    for (int64_t i = 0; i < plan.count; i++) {
        write_candidate(&plan, i, text + i * plan.longest);
        (*specs)[i] = text + i * plan.longest;
    }
    *count = plan.count;
    return MERCER_OK;
}

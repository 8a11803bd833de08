/* Parses one name with its arguments. */
#include "base/number.h"
#include "kernel/spec.h"

#include <stdio.h>
#include <string.h>

const kernel_kind *const KERNEL_KINDS[] = {
#define KIND(name) &name##_kind,
#include "kernel/kinds/table.h"
    NULL};

const kernel_kind *const TRANSFORM_FORMS[] = {
    [TRANSFORM_SCALE] = &(const kernel_kind){.name = "scale"},
    [TRANSFORM_ROTATE] = &(const kernel_kind){"rotate", .parameters = {{"seed", 0, ANY_SEED}}},
    [TRANSFORM_MATRIX] = &(const kernel_kind){.name = "matrix"},
    [TRANSFORM_FIRST] =
        &(const kernel_kind){"first", .parameters = {{"p", NAN, WHOLE(1, KERNEL_MOST_FEATURES)}}},
    NULL};

typedef struct name_list {
    char text[512];
} name_list;

static void list_name(name_list *list, const char *name) {
    const size_t used = strlen(list->text);
    (void)snprintf(list->text + used, sizeof list->text - used, "%s%s", used ? ", " : "", name);
}

static name_list list_parameters(const kernel_kind *form) {
    name_list list = {""};
    for (int i = 0; form->parameters[i].name; i++) {
        list_name(&list, form->parameters[i].name);
    }
    if (form->convert) {
        list_name(&list, form->alternative.name);
    }
    return form->parameters[0].name ? list : (name_list){"no parameters"};
}

static mercer_status parse_form(scanner *input, const kernel_kind *const *forms, const char *noun,
                                int *found) {
    const char *start = input->at;
    scanned_name name;
    if (!scan_name(input, &name)) {
        return UNEXPECTED(input, forms == KERNEL_KINDS ? "a kernel" : "a transform");
    }
    name_list known = {""};
    for (*found = 0; forms[*found]; ++*found) {
        const char *alias = forms[*found]->alias;
        if (strcmp(forms[*found]->name, name.text) == 0 ||
            (alias && strcmp(alias, name.text) == 0)) {
            return MERCER_OK;
        }
        list_name(&known, forms[*found]->name);
    }
    if (kernel_is_auto(name.text)) {
        return REFUSE(input, start, "auto stands alone, and works only in fit and compare");
    }
    return REFUSE(input, start, "unknown %s '%s'; the %ss are %s", noun, name.text, noun,
                  known.text);
}

/* A plain `learn` starts from the default, or from 1 in place of a default that cannot be scaled.
 * Under a width that is NaN. */
static mercer_status parse_start(scanner *input, const parameter *which, double *value) {
    const char *start = input->at;
    TRY(scan_learn(input, value));
    if (which->whole) {
        return REFUSE(input, start,
                      "%s is a whole number, so it cannot be learned; compare a list, such as "
                      "{1, 2, 3}",
                      which->name);
    }
    if (isnan(*value)) {
        *value = which->fallback == 0 && which->least == 0 ? 1 : which->fallback;
    }
    return isnan(*value) && !which->width
               ? REFUSE(input, start, "%s needs a starting value, as in %s=learn(12)", which->name,
                        which->name)
               : MERCER_OK;
}

static mercer_status parse_value(scanner *input, const parameter *which, double *value) {
    const char *start = input->at;
    TRY(scan_sees_learn(input) ? parse_start(input, which, value) : scan_number(input, value));
    if (isnan(*value) || (*value >= which->least && *value <= which->most &&
                          (!which->whole || *value == floor(*value)))) {
        return MERCER_OK;
    }
    if (which->whole) {
        return REFUSE(input, start, "%s must be a whole number from %s to the limit of %s",
                      which->name, number_format(which->least).text,
                      number_format(which->most).text);
    }
    return REFUSE(input, start, "%s must be %s", which->name,
                  which->least > 0 ? "positive" : "zero or positive");
}

typedef struct arguments {
    const kernel_kind *form;
    double *values;
    kernel_term *term; /* NULL for a transform */
    const parameter *given[MOST_PARAMETERS];
    int positional;
    bool named;
} arguments;

/* Takes the value of a slot, under its own name or the alternative. */
static mercer_status parse_slot(scanner *input, const char *start, arguments *call, int slot,
                                const parameter *which) {
    const parameter *own = &call->form->parameters[slot];
    if (call->given[slot]) {
        return call->given[slot] == which
                   ? REFUSE(input, start, "%s is given twice", which->name)
                   : REFUSE(input, start, "%s and %s say the same thing; give only one", own->name,
                            call->form->alternative.name);
    }
    call->given[slot] = which;
    if (call->term && scan_sees_learn(input)) {
        call->term->learns |= 1U << slot;
    }
    TRY(parse_value(input, which, &call->values[slot]));
    if (which == own) {
        return MERCER_OK;
    }
    call->term->alternative = call->values[slot];
    if (isnan(call->values[slot])) {
        return MERCER_OK;
    }
    const double value = call->values[slot] = call->form->convert(call->values[slot]);
    return value >= own->least && value <= own->most
               ? MERCER_OK
               : REFUSE(input, start, "this %s makes %s too %s; change the data's unit",
                        which->name, own->name, value < own->least ? "small" : "large");
}

static bool names_view(const char *name) {
    return strcmp(name, "on") == 0 || strcmp(name, "scale") == 0 || strcmp(name, "matrix") == 0;
}

static mercer_status parse_view(scanner *input, const char *start, const char *name,
                                kernel_term *term) {
    if (term->kind->measure == MEASURES_GIVEN) {
        return REFUSE(input, start, "%s has no inputs, so it does not take '%s'", term->kind->name,
                      name);
    }
    if (!term->view) {
        ALLOCATE(input->context, input->owner, term->view, 1);
    }
    term->traits &= ~(unsigned)TRAIT_FORMAT_1;
    column_view *view = term->view;
    const bool on = strcmp(name, "on") == 0;
    number_table *table = strcmp(name, "scale") == 0 ? &view->scale : &view->matrix;
    if (on ? view->on != NULL : table->values || table->learns_whole) {
        return REFUSE(input, start, "%s is given twice", name);
    }
    if (!on && scan_sees_learn(input)) {
        table->learns_whole = true;
        TRY(scan_learn(input, &table->start));
        return table->start <= 0 ? REFUSE(input, start, "%s must start above 0", name) : MERCER_OK;
    }
    if (on || table == &view->matrix) {
        return on ? parse_columns(input, view) : parse_matrix(input, table);
    }
    return scan_symbol(input, '[')
               ? parse_row(input, ']', table)
               : UNEXPECTED(input,
                            "learn, or a list with a number for each column, such as [1, 0.5]");
}

static mercer_status parse_argument(scanner *input, arguments *call) {
    const kernel_kind *form = call->form;
    const char *start = input->at;
    scanned_name name;
    if (scan_sees_learn(input) || !scan_name(input, &name)) {
        if (!scan_sees_number(input) && !scan_sees_learn(input)) {
            return UNEXPECTED(input, "a number or name=number");
        }
        if (call->named) {
            return REFUSE(input, start,
                          "a value after a named one needs a name too (decimals take a point)");
        }
        const int slot = call->positional++;
        return form->parameters[slot].name
                   ? parse_slot(input, start, call, slot, &form->parameters[slot])
                   : REFUSE(input, start, "too many arguments; %s takes %s%s", form->name,
                            list_parameters(form).text,
                            form->convert ? " (the last by name, in place of the first)" : "");
    }
    call->named = true;
    int slot = 0;
    while (form->parameters[slot].name && strcmp(form->parameters[slot].name, name.text) != 0) {
        slot++;
    }
    const bool alternative =
        call->term && form->convert && strcmp(form->alternative.name, name.text) == 0;
    const bool view = call->term && names_view(name.text);
    if (!view && !alternative && !form->parameters[slot].name) {
        return REFUSE(input, start, "unknown parameter '%s'; %s takes %s%s", name.text, form->name,
                      list_parameters(form).text,
                      call->term ? " (every kernel takes on, scale and matrix)" : "");
    }
    if (!scan_symbol(input, '=')) {
        return UNEXPECTED(input, "'='");
    }
    if (view) {
        return parse_view(input, start, name.text, call->term);
    }
    return alternative ? parse_slot(input, start, call, 0, &form->alternative)
                       : parse_slot(input, start, call, slot, &form->parameters[slot]);
}

static mercer_status parse_given(scanner *input, arguments *call) {
    if (!scan_symbol(input, '(') || scan_symbol(input, ')')) {
        return MERCER_OK;
    }
    do {
        TRY(parse_argument(input, call));
    } while (scan_symbol(input, ','));
    return scan_symbol(input, ')') ? MERCER_OK : UNEXPECTED(input, "',' or ')'");
}

static mercer_status parse_arguments(scanner *input, const char *start, arguments *call) {
    TRY(parse_given(input, call));
    for (int i = 0; call->form->parameters[i].name; i++) {
        const parameter *which = &call->form->parameters[i];
        call->values[i] = call->given[i] ? call->values[i] : which->fallback;
        if (!which->width && isnan(call->values[i])) {
            return REFUSE(input, start, "%s needs a value for %s, as in %s(%s=3)", call->form->name,
                          which->name, call->form->name, which->name);
        }
    }
    return MERCER_OK;
}

mercer_status parse_kernel_call(scanner *input, kernel_term *term) {
    const char *start = input->at;
    int found = 0;
    TRY(parse_form(input, KERNEL_KINDS, "kernel", &found));
    const kernel_kind *kind = KERNEL_KINDS[found];
    *term = (kernel_term){TERM_OPERAND, kind, kind, .traits = kind->traits};
    TRY(parse_arguments(input, start, &(arguments){kind, .values = term->values, .term = term}));
    term->traits &= kind->forfeits ? ~kind->forfeits(term->values) : ~0U;
    return MERCER_OK;
}

/* The bracketed numbers of the transforms scale and matrix. */
static mercer_status parse_table(scanner *input, map_transform *transform) {
    if (!scan_symbol(input, '(')) {
        return UNEXPECTED(input, "'(' and the transform's numbers");
    }
    if (transform->kind == TRANSFORM_SCALE) {
        return parse_row(input, ')', &transform->table);
    }
    TRY(parse_matrix(input, &transform->table));
    return scan_symbol(input, ')') ? MERCER_OK : UNEXPECTED(input, "')'");
}

mercer_status parse_transform_call(scanner *input, map_transform *transform) {
    const char *start = input->at;
    int found = 0;
    TRY(parse_form(input, TRANSFORM_FORMS, "transform", &found));
    *transform = (map_transform){.kind = (transform_kind)found};
    arguments call = {TRANSFORM_FORMS[found], .values = &transform->argument};
    return call.form->parameters[0].name ? parse_arguments(input, start, &call)
                                         : parse_table(input, transform);
}

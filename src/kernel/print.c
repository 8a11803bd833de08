/* Writes a kernel as the spec that parses back to it. */
#include "base/number.h"
#include "kernel/spec.h"

#include <string.h>

/* Without `text`, it only measures. */
typedef struct printer {
    char *text;
    size_t length;
} printer;

static void put(printer *output, const char *text) {
    const size_t length = strlen(text);
    if (output->text) {
        memcpy(output->text + output->length, text, length + 1);
    }
    output->length += length;
}

static void put_numbers(printer *output, const double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        put(output, i ? ", " : "");
        put(output, number_format(values[i]).text);
    }
}

static void put_transform(printer *output, const map_transform *transform) {
    put(output, " | ");
    put(output, TRANSFORM_FORMS[transform->kind]->name);
    put(output, transform->kind == TRANSFORM_ROTATE ? "(seed=" : "(");
    if (transform->kind == TRANSFORM_MATRIX) {
        for (int64_t row = 0; row < transform->rows; row++) {
            put(output, row ? "], [" : "[[");
            put_numbers(output, transform->values + row * transform->columns, transform->columns);
        }
        put(output, "]]");
    } else if (transform->kind == TRANSFORM_SCALE) {
        put_numbers(output, transform->values, transform->columns);
    } else {
        put_numbers(output, &transform->argument, 1);
    }
    put(output, ")");
}

static void put_call(printer *output, const kernel_term *term) {
    const parameter *parameters = term->kind->parameters;
    put(output, term->kind->name);
    for (int i = 0; parameters[i].name; i++) {
        put(output, i ? ", " : "(");
        put(output, parameters[i].name);
        put(output, "=");
        put(output, number_format(term->values[i]).text);
    }
    put(output, parameters[0].name ? ")" : "");
    for (int i = 0; term->map && i < term->map->transform_count; i++) {
        put_transform(output, &term->map->transforms[i]);
    }
}

/* Prints the expression that ends at `term`, in brackets if it binds less than `needed`. Operators
 * group to the left, and a + (b + c) keeps its brackets because it rounds differently. */
static void put_expression(printer *output, const kernel_term *term, term_role needed) {
    const term_role own = term->role;
    put(output, own < needed ? "(" : "");
    if (term->curve == &factor_kind) {
        put_numbers(output, term->values, 1);
    } else if (own == TERM_OPERAND) {
        put_call(output, term);
    } else {
        const kernel_term *left = term - 1 - term[-1].span;
        const char *times = left->curve == &factor_kind ? "*" : " * ";
        put_expression(output, left, own);
        put(output, own == TERM_SUM ? " + " : times);
        put_expression(output, term - 1, own == TERM_SUM ? TERM_PRODUCT : TERM_OPERAND);
    }
    put(output, own < needed ? ")" : "");
}

mercer_status kernel_print(mercer_context *context, pool *owner, kernel_function *kernel) {
    const kernel_term *last = last_term(kernel);
    printer measured = {0};
    put_expression(&measured, last, TERM_SUM);
    if (measured.length > KERNEL_MOST_BYTES) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "written out in full, the kernel is past the limit on spec length, %d bytes",
                    KERNEL_MOST_BYTES);
    }
    printer output = {0};
    ALLOCATE_RAW(context, owner, output.text, (int64_t)measured.length + 1);
    put_expression(&output, last, TERM_SUM);
    kernel->spec = output.text;
    return MERCER_OK;
}

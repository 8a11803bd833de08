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

static void put_matrix(printer *output, const number_table *table) {
    for (int64_t row = 0; row < table->rows; row++) {
        put(output, row ? "], [" : "[[");
        put_numbers(output, table->values + row * table->columns, table->columns);
    }
    put(output, "]]");
}

static void put_transform(printer *output, const map_transform *transform) {
    put(output, " | ");
    put(output, TRANSFORM_FORMS[transform->kind]->name);
    put(output, transform->kind == TRANSFORM_ROTATE ? "(seed=" : "(");
    if (transform->kind == TRANSFORM_MATRIX) {
        put_matrix(output, &transform->table);
    } else if (transform->kind == TRANSFORM_SCALE) {
        put_numbers(output, transform->table.values, transform->table.columns);
    } else {
        put_numbers(output, &transform->argument, 1);
    }
    put(output, ")");
}

static void put_column(printer *output, column_choice choice) {
    if (!choice.name) {
        put(output, number_format((double)choice.number).text);
        return;
    }
    const bool quoted = !*choice.name || choice.name[bare_name_length(choice.name)];
    put(output, quoted ? "\"" : "");
    for (const char *at = choice.name; *at; at++) {
        put(output, *at == '"' ? "\"\"" : (const char[]){*at, '\0'});
    }
    put(output, quoted ? "\"" : "");
}

/* Starts an argument, and counts it. */
static void put_name(printer *output, const char *name, int *count) {
    put(output, (*count)++ ? ", " : "(");
    put(output, name);
    put(output, "=");
}

static void put_view(printer *output, const column_view *view, int *count) {
    if (view->on) {
        put_name(output, "on", count);
        for (int64_t i = 0; i < view->on_count; i++) {
            put(output, i ? ", " : "[");
            put_column(output, view->on[i]);
        }
        put(output, "]");
    }
    if (view->scale.values) {
        put_name(output, "scale", count);
        put(output, "[");
        put_numbers(output, view->scale.values, view->scale.columns);
        put(output, "]");
    }
    if (view->matrix.values) {
        put_name(output, "matrix", count);
        put_matrix(output, &view->matrix);
    }
}

static void put_call(printer *output, const kernel_term *term) {
    int count = 0;
    put(output, term->kind->name);
    for (int i = 0; term->kind->parameters[i].name; i++) {
        put_name(output, term->kind->parameters[i].name, &count);
        put_numbers(output, &term->values[i], 1);
    }
    if (term->view) {
        put_view(output, term->view, &count);
    }
    put(output, count ? ")" : "");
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

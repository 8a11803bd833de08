#include "model/export/text.h"

#include "base/number.h"
#include "kernel/steps.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LINE_WIDTH = 100 };

/* The build turns source.c.in into this list of bytes. */
static const char TEMPLATE[] = {
#include "export_template.inc"
    0};

static void flush(source_writer *out) {
    out->status = out->status ? out->status : context_poll(out->context);
    if (out->status == MERCER_OK && !out->receive(out->user, out->buffer, out->used)) {
        out->status = FAIL(out->context, MERCER_CANCELLED, "cancelled");
    }
    out->used = 0;
}

mercer_status source_finish(source_writer *out) {
    flush(out);
    return out->status;
}

static void put_span(source_writer *out, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (out->used == SOURCE_BUFFER) {
            flush(out);
        }
        out->buffer[out->used++] = text[i];
        out->column = text[i] == '\n' ? 0 : out->column + 1;
    }
}

static void put(source_writer *out, const char *text) {
    put_span(out, text, strlen(text));
}

static bool is_named(const char *name, const char *span, size_t length) {
    return strlen(name) == length && strncmp(name, span, length) == 0;
}

static const char *look_up(const source_variable *variables, const char *name, size_t length) {
    while (variables && variables->name && !is_named(variables->name, name, length)) {
        variables++;
    }
    return variables ? variables->text : NULL;
}

static void put_expanded(source_writer *out, const char *text, const char *end,
                         const source_variable *variables) {
    for (; text < end; text++) {
        if (text[0] == '$' && text[1] == '{') {
            const size_t length = strcspn(text + 2, "}");
            const char *value = look_up(variables, text + 2, length);
            put(out, value ? value : "");
            text += length + 2;
        } else {
            *text == '$' ? put(out, out->prefix) : put_span(out, text, 1);
        }
    }
}

/* The rest of a line that starts with this directive, or NULL. */
static const char *directive(const char *line, const char *word) {
    return strncmp(line, word, strlen(word)) == 0 ? line + strlen(word) : NULL;
}

void source_section(source_writer *out, const char *name, const source_variable *variables) {
    bool inside = false;
    unsigned failed = 0; /* a bit for each open @if, the innermost lowest, that does not hold */
    for (const char *line = TEMPLATE, *end = NULL; *line; line = end + 1) {
        end = line + strcspn(line, "\n");
        const char *section = directive(line, "@section ");
        const char *condition = directive(line, "@if ");
        if (section) {
            inside = is_named(name, section, (size_t)(end - section));
        } else if (condition) {
            failed = failed << 1U | !look_up(variables, condition, (size_t)(end - condition));
        } else if (directive(line, "@else")) {
            failed ^= 1U;
        } else if (directive(line, "@end")) {
            failed >>= 1U;
        } else if (inside && !failed) {
            put_expanded(out, line, end + 1, variables);
        }
    }
}

void source_print(source_writer *out, const char *format, ...) {
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put_expanded(out, text, text + strlen(text), NULL);
}

source_number source_double(double value) {
    source_number result;
    const char *special = isnan(value) ? "NAN" : value > 0 ? "HUGE_VAL" : "-HUGE_VAL";
    const number_text digits = number_format(value);
    const bool needs_point = fabs(value) > INT32_MAX && !strpbrk(digits.text, ".ei");
    (void)snprintf(result.text, sizeof result.text, "%s%s", isfinite(value) ? digits.text : special,
                   needs_point ? ".0" : "");
    return result;
}

source_number source_integer(int64_t value) {
    source_number result;
    (void)snprintf(result.text, sizeof result.text, "%lld", (long long)value);
    return result;
}

/* Two question marks could start a trigraph. An octal escape ends after three digits, where a
 * hexadecimal one would run on. */
void source_string(source_writer *out, const char *text) {
    put(out, text ? "\"" : "NULL");
    for (const char *at = text; at && *at; at++) {
        if (*at < ' ' || *at > '~') {
            source_print(out, "\\%03o", (unsigned char)*at);
            continue;
        }
        put(out,
            *at == '"' || *at == '\\' || (*at == '?' && at > text && at[-1] == '?') ? "\\" : "");
        put_span(out, at, 1);
    }
    put(out, text ? "\"" : "");
}

static void put_name(source_writer *out, const char *name, int number) {
    source_print(out, "$_%s%s", name, number < 0 ? "" : source_integer(number).text);
}

void source_array(source_writer *out, const char *name, int number, source_type type,
                  const void *items, int64_t count) {
    enum { LONGEST_NUMBER = 26 };
    put(out, type == OF_STRINGS   ? "static const char *const "
             : type == OF_DOUBLES ? "static const double "
                                  : "static const int ");
    put_name(out, name, number);
    put(out, count > 0 ? "[] = {" : "[] = {0");
    for (int64_t i = 0; i < count && out->status == MERCER_OK; i++) {
        put(out, i == 0 ? "" : ",");
        put(out, i == 0 || out->column + LONGEST_NUMBER > LINE_WIDTH ? "\n    " : " ");
        if (type == OF_STRINGS) {
            source_string(out, ((const char *const *)items)[i]);
        } else if (type == OF_DOUBLES) {
            put(out, source_double(((const double *)items)[i]).text);
        } else {
            put(out, source_integer(type == OF_INT32 ? ((const int32_t *)items)[i]
                                                     : ((const int64_t *)items)[i])
                         .text);
        }
    }
    put(out, "};\n");
}

void source_function(source_writer *out, const char *name, int number, const char *formula,
                     const char *const *arguments) {
    put(out, "static inline double ");
    put_name(out, name, number);
    const char *before = "(";
    for (const char *const *argument = arguments; *argument; argument++) {
        if (formula_uses(formula, *argument)) {
            source_print(out, "%sdouble %s", before, *argument);
            before = ", ";
        }
    }
    put(out, *before == '(' ? "(void) {\n" : ") {\n");
    const char *line = formula;
    for (const char *end = NULL; (end = strchr(line, '\n')); line = end + 1) {
        const size_t length = strcspn(line, " ");
        bool declared = formula_find(formula, line, length) < line;
        for (const char *const *argument = arguments; *argument; argument++) {
            declared |= is_named(*argument, line, length);
        }
        put(out, declared ? "    " : "    double ");
        put_span(out, line, (size_t)(end - line));
        put(out, ";\n");
    }
    source_print(out, "    return %s;\n}\n\n", line);
}

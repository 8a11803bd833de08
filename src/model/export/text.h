/* Writes C source to a receiver: sections of the template, constants and formulas. */
#ifndef MERCER_MODEL_EXPORT_TEXT_H
#define MERCER_MODEL_EXPORT_TEXT_H

#include "base/context.h"

enum { SOURCE_BUFFER = 8192 };

/* After a failure it writes nothing more, so only source_finish returns a status. */
typedef struct source_writer {
    mercer_context *context;
    mercer_text_receiver receive;
    void *user;
    const char *prefix; /* what $ stands for */
    mercer_status status;
    size_t used, column;
    char buffer[SOURCE_BUFFER];
} source_writer;

/* What the template's ${name} stands for. `@if name` holds unless the text is NULL. */
typedef struct source_variable {
    const char *name, *text;
} source_variable;

/* The last has no name. */
#define VARIABLES(...) ((const source_variable[]){__VA_ARGS__, {NULL, NULL}})
#define FLAG(name, value)                                                                          \
    { (name), (value) ? "" : NULL }

/* Writes the lines of source.c.in that follow `@section name`. */
void source_section(source_writer *out, const char *name, const source_variable *variables);

/* Writes a short piece of the library's own text, in which $ is the prefix. */
void source_print(source_writer *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* A constant of type double, whatever its value. */
typedef struct source_number {
    char text[40];
} source_number;
source_number source_double(double value);
source_number source_integer(int64_t value);

/* Writes any text as a string literal in plain ASCII, or NULL. */
void source_string(source_writer *out, const char *text);

/* Writes the array $_<name><number>; without the number if that is negative. The items are doubles,
 * integers or strings. An empty array gets one item, as C requires. */
typedef enum source_type { OF_DOUBLES, OF_INT32, OF_INT64, OF_STRINGS } source_type;
void source_array(source_writer *out, const char *name, int number, source_type type,
                  const void *items, int64_t count);

/* Writes the function $_<name><number> that computes a formula (kernel/step.h). Its arguments are
 * those of `arguments`, a list ended by NULL, that the formula uses. */
void source_function(source_writer *out, const char *name, int number, const char *formula,
                     const char *const *arguments);

mercer_status source_finish(source_writer *out);

#endif

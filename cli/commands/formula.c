#include "commands/formula.h"

#include "common/memory.h"
#include "read/cells.h"

#include <math.h>
#include <muParserDLL.h>
#include <stdlib.h>
#include <string.h>

struct formula {
    muParserHandle_t parser;
    const char *flag;
    text_list items;
    const schema *inputs;
    double *row; /* where the parser reads its variables */
    double pi, e;
};

static _Noreturn void fail_unknown(const formula *self, const char *name) {
    text_list names = {0};
    for (int64_t j = 0; j < self->inputs->column_count; j++) {
        APPEND(names.items, names.count, input_name(self->inputs, j));
    }
    fail("%s: unknown variable or function '%s'; the inputs are %s, or in order x1, x2, ...",
         self->flag, name, text_join(names.items, names.count));
}

/* A formula has no spaces in its names, so _ stands for one. */
static bool spells(const char *word, const char *name) {
    while (name && *word && (*word == *name || (*word == '_' && *name == ' '))) {
        word++;
        name++;
    }
    return name && !*word && !*name;
}

/* The parser asks for each name that it does not know. A column's own name comes first. */
static double *find_variable(const char *name, void *user) {
    formula *self = user;
    const int64_t count = self->inputs->column_count;
    double *found = NULL;
    for (int64_t j = 0; self->inputs->columns && j < count; j++) {
        if (text_equal(self->inputs->columns[j].name, name)) {
            return &self->row[j];
        }
        found = spells(name, self->inputs->columns[j].name) ? &self->row[j] : found;
    }
    if (found) {
        return found;
    }
    if (text_equal(name, "pi") || text_equal(name, "e")) {
        return name[0] == 'e' ? &self->e : &self->pi;
    }
    if (text_find(name, self->inputs->header.items, (int)self->inputs->header.count) >= 0) {
        fail("%s: the column '%s' is not an input, since another option sets it aside", self->flag,
             name);
    }
    char *end = NULL;
    const int64_t number = name[0] == 'x' ? strtoll(name + 1, &end, 10) : 0;
    if (number >= 1 && number <= count && !*end) {
        return &self->row[number - 1];
    }
    if (count == 1 && text_equal(name, "x")) {
        return self->row;
    }
    fail_unknown(self, name);
}

/* The parser would take x = 1 as an order to change x. */
static bool has_assignment(const char *text) {
    for (const char *at = text; (at = strchr(at, '=')); at++) {
        if (at[1] != '=' && (at == text || !strchr("<>!=", at[-1]))) {
            return true;
        }
    }
    return false;
}

/* Splits at the commas that lie outside brackets, and trims the spaces around each item. */
static text_list split_formulas(const char *text) {
    text_list items = {0};
    for (const char *end = text;; text = ++end) {
        for (int depth = 0; *end && (*end != ',' || depth > 0); end++) {
            depth += (*end == '(') - (*end == ')');
        }
        text += strspn(text, " \t\n");
        int length = (int)(end - text);
        while (length > 0 && strchr(" \t\n", text[length - 1])) {
            length--;
        }
        APPEND(items.items, items.count, text_format("%.*s", length, text));
        if (!*end) {
            return items;
        }
    }
}

formula *formula_parse(const char *flag, const char *text, const schema *inputs) {
    if (has_assignment(text)) {
        fail_usage("%s takes a formula without '=', such as '1 + x1^2'; to compare, use ==", flag);
    }
    formula *self = allocate(1, sizeof *self);
    *self = (formula){mupCreate(muBASETYPE_FLOAT),
                      flag,
                      split_formulas(text),
                      inputs,
                      allocate(inputs->column_count, sizeof(double)),
                      M_PI,
                      M_E};
    mupDefineNameChars(self->parser,
                       "0123456789_.abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    mupSetVarFactory(self->parser, find_variable, self);
    mupSetExpr(self->parser, text);
    int results = 0;
    mupEvalMulti(self->parser, &results);
    if (mupError(self->parser)) {
        fail_usage("%s '%s': %s (write a product as 2*x1, and a power as x1^2)", flag,
                   text_excerpt(text), mupGetErrorMsg(self->parser));
    }
    if (results != self->items.count) {
        fail_usage("%s '%s' must give one number for each formula", flag, text_excerpt(text));
    }
    return self;
}

text_list formula_items(const formula *self) {
    return self->items;
}

bool formula_evaluate(void *user, int64_t rows, const double *inputs, double *values) {
    const formula *self = user;
    const int64_t count = self->inputs->column_count;
    for (int64_t i = 0; i < rows; i++) {
        memcpy(self->row, inputs + i * count, (size_t)count * sizeof *inputs);
        int results = 0;
        values = mempcpy(values, mupEvalMulti(self->parser, &results),
                         (size_t)self->items.count * sizeof *values);
    }
    return true;
}

void formula_destroy(formula *self) {
    if (self) {
        mupRelease(self->parser);
    }
}

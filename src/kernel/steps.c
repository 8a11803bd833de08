#include "kernel/steps.h"

#include "base/number.h"

#include <string.h>

static bool is_in_name(char letter) {
    return letter && strchr("abcdefghijklmnopqrstuvwxyz0123456789_", letter);
}

const char *formula_find(const char *formula, const char *name, size_t length) {
    for (const char *at = formula; *at; at++) {
        if (strncmp(at, name, length) == 0 && !is_in_name(at[length]) &&
            (at == formula || !is_in_name(at[-1]))) {
            return at;
        }
    }
    return NULL;
}

bool formula_uses(const char *formula, const char *name) {
    return formula_find(formula, name, strlen(name));
}

static mercer_status define(mercer_context *context, pool *owner, const char *name, double value,
                            const char **formula) {
    if (name && formula_uses(*formula, name)) {
        REQUIRE_MEMORY(*formula = pool_format(context, owner, "%s = %s\n%s", name,
                                              number_format(value).text, *formula));
    }
    return MERCER_OK;
}

/* Puts a line in front of a formula for pi, and for each of the kind's parameters that it uses. */
static mercer_status define_parameters(mercer_context *context, pool *owner,
                                       const kernel_kind *kind, const double *values,
                                       const char **formula) {
    for (int i = MOST_PARAMETERS - 1; i >= 0; i--) {
        TRY(define(context, owner, kind->parameters[i].name, values[i], formula));
    }
    return define(context, owner, "pi", M_PI, formula);
}

static mercer_status refuse_kind(mercer_context *context, const kernel_kind *kind) {
    return FAIL(context, MERCER_ERROR_INPUT,
                "the kernel %s cannot be exported, as it has no formula in the inputs; predict "
                "with mercer itself, or fit another kernel",
                kind->name);
}

mercer_status term_formula(mercer_context *context, pool *owner, const kernel_term *term,
                           const char **formula) {
    const kernel_kind *curve = term->curve;
    *formula = curve->formula;
    if (curve->write_formula) {
        REQUIRE_MEMORY(*formula = curve->write_formula(context, owner, term));
    }
    return *formula ? define_parameters(context, owner, curve, term->values, formula)
                    : refuse_kind(context, curve);
}

mercer_status export_admit(mercer_context *context, double numbers) {
    if (numbers <= EXPORT_MOST_NUMBERS) {
        return MERCER_OK;
    }
    return FAIL(context, MERCER_ERROR_INPUT,
                "the exported model would hold at least %.0f numbers, past the limit of %d; fit "
                "it with fewer features or support vectors",
                numbers, EXPORT_MOST_NUMBERS);
}

mercer_status steps_add(step_list *list, step_kind kind, const char *purpose, int64_t outputs,
                        export_step **step) {
    export_step *made = *step = &list->steps[list->count++];
    *made = (export_step){kind, purpose, list->width, .outputs = outputs};
    list->width = outputs;
    if (kind == STEP_FORMULA) {
        return MERCER_OK;
    }
    const int64_t count = kind == STEP_MATRIX ? checked_product(outputs, made->inputs) : outputs;
    TRY(export_admit(list->context, (double)count));
    ALLOCATE(list->context, list->owner, made->values, count);
    if (kind != STEP_MATRIX) {
        ALLOCATE(list->context, list->owner, made->picks, outputs);
    }
    if (kind == STEP_POLYNOMIALS) {
        ALLOCATE(list->context, list->owner, made->parents, outputs);
        ALLOCATE(list->context, list->owner, made->drops, outputs);
    }
    for (int32_t i = 0; kind == STEP_PICK && i < outputs; i++) {
        made->picks[i] = i;
        made->values[i] = 1;
    }
    return MERCER_OK;
}

mercer_status steps_add_formula(step_list *list, const kernel_term *term, const char *formula,
                                double *offsets) {
    export_step *step = NULL;
    TRY(steps_add(list, STEP_FORMULA, term->kind->name, list->width, &step));
    step->values = offsets;
    step->formula = formula;
    return define_parameters(list->context, list->owner, term->kind, term->values, &step->formula);
}

/* A place that no feature fills keeps the factor 0. */
static mercer_status add_view(step_list *list, const column_view *view, const int64_t *columns,
                              int64_t column_count) {
    export_step *step = NULL;
    TRY(steps_add(list, STEP_PICK, "the features that the term sees, each times its scale",
                  view ? view->place_count : column_count, &step));
    memset(step->picks, 0, (size_t)step->outputs * sizeof *step->picks);
    memset(step->values, 0, (size_t)step->outputs * sizeof *step->values);
    for (int64_t j = 0; j < column_count; j++) {
        const int64_t place = view ? view->places[j] : j;
        if (place >= 0) {
            step->picks[place] = (int32_t)(columns ? columns[j] : j);
            step->values[place] = view ? view->factors[place] : 1;
        }
    }
    if (view && view->mixing) {
        TRY(steps_add(list, STEP_MATRIX, "the term's matrix", view->outputs, &step));
        memcpy(step->values, view->matrix.values,
               (size_t)(step->outputs * step->inputs) * sizeof *step->values);
    }
    return MERCER_OK;
}

/* A rotation or a matrix. Each column of its matrix is what it makes of a unit vector. */
static mercer_status add_mixing(step_list *list, const map_transform *transform) {
    export_step *step = NULL;
    TRY(steps_add(list, STEP_MATRIX, TRANSFORM_FORMS[transform->kind]->name, transform->needed,
                  &step));
    SCRATCH(scratch);
    double *unit = NULL;
    double *buffers[2] = {NULL};
    ALLOCATE(list->context, scratch, unit, step->inputs);
    ALLOCATE(list->context, scratch, buffers[0], MAX(step->inputs, step->outputs));
    const feature_map alone = {{*transform}, 1};
    for (int64_t j = 0; j < step->inputs; j++) {
        TRY(context_poll(list->context));
        unit[j] = 1;
        const double *column = map_transform_row(&alone, unit, buffers);
        unit[j] = 0;
        for (int64_t i = 0; i < step->outputs; i++) {
            step->values[i * step->inputs + j] = column[i];
        }
    }
    return MERCER_OK;
}

/* What `first` drops is never computed, so it takes no step. */
static mercer_status add_transform(step_list *list, const map_transform *transform) {
    if (transform->kind != TRANSFORM_SCALE) {
        return transform->kind == TRANSFORM_FIRST ? MERCER_OK : add_mixing(list, transform);
    }
    export_step *step = NULL;
    TRY(steps_add(list, STEP_PICK, "scale", transform->needed, &step));
    for (int64_t i = 0; i < step->outputs; i++) {
        step->values[i] = scale_factor(transform, i);
    }
    return MERCER_OK;
}

mercer_status steps_of_term(step_list *list, const kernel_term *term, bool features,
                            const int64_t *columns, int64_t column_count) {
    features |= term->map != NULL;
    const bool changes =
        term->map || term->curve->embed || (features && term->kind != &linear_kind);
    TRY(term->view || (columns && changes) ? add_view(list, term->view, columns, column_count)
                                           : MERCER_OK);
    if (!changes) {
        return MERCER_OK;
    }
    basis_plan plan = {.term = term};
    TRY(features ? basis_prepare(list->context, list->owner, term, &plan) : MERCER_OK);
    TRY(term->kind->steps ? term->kind->steps(list, &plan)
                          : refuse_kind(list->context, term->kind));
    if (plan.factors) {
        export_step *step = NULL;
        TRY(steps_add(list, STEP_PICK, "each feature's weight in the map", plan.count, &step));
        step->values = plan.factors;
    }
    for (int i = 0; term->map && i < term->map->transform_count; i++) {
        TRY(add_transform(list, &term->map->transforms[i]));
    }
    return MERCER_OK;
}

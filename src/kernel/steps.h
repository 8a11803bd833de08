/* Describes a term for export: its curve as a formula, and what it measures as steps from the
 * points. step.h says what those are. */
#ifndef MERCER_KERNEL_STEPS_H
#define MERCER_KERNEL_STEPS_H

#include "kernel/map.h"
#include "kernel/step.h"

/* The stated limit on the numbers in an exported model. */
enum { EXPORT_MOST_NUMBERS = 50000000 };

/* A view takes two steps, a basis up to five, and each transform one. */
enum { MOST_STEPS = 7 + KERNEL_MOST_TRANSFORMS };

typedef struct step_list {
    mercer_context *context;
    pool *owner;
    int64_t width; /* the outputs of the last step, or the inputs before any */
    int count;
    export_step steps[MOST_STEPS];
} step_list;

mercer_status export_admit(mercer_context *context, double numbers);

/* Appends a step with zeroed arrays, except that picks start as 0, 1, ... and their factors as 1.
 */
mercer_status steps_add(step_list *list, step_kind kind, const char *purpose, int64_t outputs,
                        export_step **step);

/* Appends a formula, which may name the term's parameters. `offsets` may be NULL. */
mercer_status steps_add_formula(step_list *list, const kernel_term *term, const char *formula,
                                double *offsets);

/* Appends the steps from the points to the term's block of the lifted points or, with `features`,
 * to its features. `columns` is NULL, or gives the position in the input of each of the points'. */
mercer_status steps_of_term(step_list *list, const kernel_term *term, bool features,
                            const int64_t *columns, int64_t column_count);

/* The term's value from `measure` and the squared norms `xx` and `zz`. It refuses a kind that has
 * no formula. */
mercer_status term_formula(mercer_context *context, pool *owner, const kernel_term *term,
                           const char **formula);

/* Where a formula first uses a name, or NULL. */
const char *formula_find(const char *formula, const char *name, size_t length);

bool formula_uses(const char *formula, const char *name);

#endif

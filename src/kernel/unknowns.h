/* The numbers that a spec leaves to `learn`. */
#ifndef MERCER_KERNEL_UNKNOWNS_H
#define MERCER_KERNEL_UNKNOWNS_H

#include "kernel/view.h"

typedef enum unknown_role {
    UNKNOWN_PARAMETER,
    UNKNOWN_SCALE,
    UNKNOWN_MATRIX,
    UNKNOWN_TRANSFORM
} unknown_role;

typedef struct kernel_unknown {
    kernel_term *term;
    unknown_role role;
    int64_t index; /* among the term's parameters, or in the table */
    double *value; /* in the kernel. Change it by unknown_set, and then bind and refresh */
    double least, most;
    /* The size of a large change; or 0 for a positive number, which changes by factors. */
    double unit;
    bool analytic; /* whether unknowns_gradient gives its derivative */
} kernel_unknown;

/* Starts each plain `scale=learn` or `matrix=learn` of a bound kernel so that all columns count
 * alike, and typical points lie about one width apart. A missing width there becomes 1. The kernel
 * must then be bound again. */
void unknowns_start(const encoder *learned, const kernel_spread *spread, kernel_function *kernel);

/* Lists those of a resolved kernel, in the order of its printed spec. */
mercer_status unknowns_list(mercer_context *context, pool *owner, const kernel_function *kernel,
                            kernel_unknown **unknowns, int64_t *count);

void unknown_set(const kernel_unknown *unknown, double value);

/* Whether a term's derivatives pass through its block of the lifted points; and also through the
 * zeros there, so that the block must be dense. */
bool term_learns_points(const kernel_term *term);
bool term_needs_zeros(const kernel_term *term);

/* Some points, and the derivatives of a function of their kernel values: see gram_gradient. */
typedef struct lifted_gradient {
    const matrix *points, *lifted;
    double (*parameters)[MOST_PARAMETERS];
    const double *entries;
} lifted_gradient;

/* From those, the derivative by each unknown, or NaN if it is not analytic. */
mercer_status unknowns_gradient(mercer_context *context, const kernel_function *kernel,
                                const kernel_unknown *unknowns, int64_t count,
                                const lifted_gradient *known, double *gradient);

#endif

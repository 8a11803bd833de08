/* Runs rows through a map. */
#include "kernel/map.h"

#include <string.h>

/* Rows between polls hold about this many features. */
enum { FEATURES_PER_POLL = 8192 };

static const double *dense_row(const matrix *points, int64_t row, double *buffer) {
    if (points->offsets || points->singles) {
        matrix_expand_row(points, row, buffer);
        return buffer;
    }
    return points->values + matrix_start(points, row);
}

static mercer_status viewed_row(mercer_context *context, view_reader *reader,
                                const kernel_term *term, int64_t row, double *point) {
    TRY(view_read(context, reader, term, row));
    memset(point, 0, (size_t)term->inputs * sizeof *point);
    for (int64_t k = 0; k < reader->count; k++) {
        point[reader->entries[k].place] = reader->entries[k].value;
    }
    return MERCER_OK;
}

/* Returns whether all were finite: zero times anything else is NaN. */
static bool copy_finite(const double *from, int64_t count, double *to) {
    double zeros = 0;
#pragma omp simd reduction(+ : zeros)
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i];
        zeros += from[i] * 0;
    }
    return zeros == 0;
}

mercer_status map_rows(mercer_context *context, const kernel_term *term, const selection *chosen,
                       bool from_inputs, double *features, int64_t stride) {
    RECYCLED_SCRATCH(context, scratch);
    const matrix *points = chosen->points;
    basis_plan plan;
    TRY(basis_prepare(context, scratch, term, &plan));
    const int64_t widest = map_widest(&plan);
    double *point = NULL;
    double *buffers[2] = {NULL};
    const bool viewed = from_inputs && term->view;
    view_reader reader;
    TRY(viewed ? view_open(context, scratch, term, 1, points, &reader) : MERCER_OK);
    ALLOCATE_RAW(context, scratch, point, viewed ? term->inputs : points->columns);
    ALLOCATE_RAW(context, scratch, buffers[0], widest + 1);
    ALLOCATE_RAW(context, scratch, buffers[1], widest + 1);
    const int64_t rows_per_poll = FEATURES_PER_POLL / (widest + points->columns + 1) + 1;
    for (int64_t i = 0; i < chosen->count; i++) {
        TRY(i % rows_per_poll ? MERCER_OK : context_poll(context));
        const int64_t row = selected_row(chosen, i);
        TRY(viewed ? viewed_row(context, &reader, term, row, point) : MERCER_OK);
        const double *values = viewed ? point : dense_row(points, row, point);
        values = from_inputs ? term->kind->features(&plan, values, buffers[1]) : values;
        for (int64_t j = 0; from_inputs && plan.factors && j < plan.count; j++) {
            buffers[1][j] *= plan.factors[j];
        }
        values = map_transform_row(term->map, values, buffers);
        if (!copy_finite(values, term->map ? term->columns : plan.count, features + i * stride)) {
            return FAIL(context, MERCER_ERROR_NUMERIC,
                        "the features of %s overflow in row %lld; scale the data or the map, or "
                        "lower its degree",
                        term->kind->name, (long long)(points->rows_before + row) + 1);
        }
    }
    return MERCER_OK;
}

mercer_status kernel_check_inputs(mercer_context *context, const kernel_function *kernel,
                                  const matrix *points) {
    if (points->columns != kernel->inputs) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the kernel takes %lld inputs, but the data has %lld",
                    (long long)kernel->inputs, (long long)points->columns);
    }
    return MERCER_OK;
}

mercer_status kernel_features(mercer_context *context, const kernel_function *kernel,
                              const selection *chosen, double *features) {
    TRY(basis_admit(context, last_term(kernel)));
    TRY(kernel_check_inputs(context, kernel, chosen->points));
    return map_rows(context, last_term(kernel), chosen, true, features, kernel_dimension(kernel));
}

mercer_status kernel_transform(mercer_context *context, const kernel_function *kernel, int64_t rows,
                               const double *base_features, double *features) {
    const kernel_term *term = last_term(kernel);
    TRY(basis_admit(context, term));
    const matrix base = {rows, term->kind->dimension(term), .values = base_features};
    const selection chosen = select_all(&base);
    return map_rows(context, term, &chosen, false, features, kernel_dimension(kernel));
}

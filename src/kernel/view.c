/* Applies a bound view. */
#include "kernel/view.h"

#include <stdlib.h>
#include <string.h>

mercer_status view_open(mercer_context *context, pool *owner, const kernel_term *terms, int count,
                        const matrix *points, view_reader *reader) {
    int64_t mixed = 0;
    for (int i = 0; i < count; i++) {
        mixed = MAX(mixed, terms[i].view ? terms[i].view->matrix.rows : 0);
    }
    *reader = (view_reader){.points = points};
    ALLOCATE_RAW(context, owner, reader->entries, MAX(points->columns, mixed));
    ALLOCATE_RAW(context, owner, reader->sums, mixed);
    return MERCER_OK;
}

static int by_place(const void *a, const void *b) {
    const int64_t gap = ((const view_entry *)a)->place - ((const view_entry *)b)->place;
    return (gap > 0) - (gap < 0);
}

/* Column by column, so that a sparse row costs only its entries, and rounds as a dense one does. */
static void mix(const column_view *view, view_reader *reader) {
    const int64_t outputs = view->outputs;
    double *restrict sums = reader->sums;
    memset(sums, 0, (size_t)outputs * sizeof *sums);
    for (int64_t k = 0; k < reader->count; k++) {
        const view_entry entry = reader->entries[k];
        const double *column = view->mixing + entry.place * outputs;
#pragma omp simd
        for (int64_t i = 0; i < outputs; i++) {
            sums[i] += column[i] * entry.value;
        }
    }
    for (reader->count = 0; reader->count < outputs; reader->count++) {
        reader->entries[reader->count] = (view_entry){reader->count, sums[reader->count]};
    }
}

mercer_status view_read(mercer_context *context, view_reader *reader, const kernel_term *term,
                        int64_t row) {
    const column_view *view = term->view;
    const matrix points = *reader->points;
    const int64_t first = matrix_start(&points, row);
    const int64_t end = matrix_end(&points, row);
    view_entry *entries = reader->entries;
    int64_t count = 0;
    bool rising = true;
    for (int64_t at = first; at < end; at++) {
        const int64_t feature = points.offsets ? points.indices[at] : at - first;
        const int64_t place = view ? view->places[feature] : feature;
        if (place >= 0) {
            rising &= count == 0 || entries[count - 1].place < place;
            entries[count++] =
                (view_entry){place, matrix_value(&points, at) * (view ? view->factors[place] : 1)};
        }
    }
    reader->count = count;
    if (view && view->mixing) {
        mix(view, reader);
    } else if (!rising) {
        qsort(entries, (size_t)count, sizeof *entries, by_place);
    }
    for (int64_t k = 0; view && k < reader->count; k++) {
        if (!isfinite(entries[k].value)) {
            return FAIL(context, MERCER_ERROR_NUMERIC,
                        "row %lld overflows under the scale or matrix of %s; use smaller numbers",
                        (long long)(points.rows_before + row) + 1, term->kind->name);
        }
    }
    return MERCER_OK;
}

/* A map puts powers and functions on these names, so a multiple keeps its brackets there. */
mercer_status view_names(feature_namer *job, int64_t features) {
    const kernel_term *term = job->plan.term;
    const column_view *view = term->view;
    const char **names = NULL;
    ALLOCATE(job->context, job->owner, names, view->outputs);
    for (int64_t j = 0; !view->mixing && j < features; j++) {
        const int32_t place = view->places[j];
        if (place >= 0) {
            REQUIRE_MEMORY(names[place] = name_multiple(job, view->factors[place], job->inputs[j]));
            if (view->factors[place] != 1 && term->kind != &linear_kind) {
                REQUIRE_MEMORY(names[place] =
                                   pool_format(job->context, job->owner, "(%s)", names[place]));
            }
        }
    }
    for (long long i = 0; i < view->outputs; i++) {
        if (!names[i]) {
            REQUIRE_MEMORY(names[i] = pool_format(job->context, job->owner, "matrix%lld", i + 1));
        }
    }
    job->inputs = names;
    return MERCER_OK;
}

void kernel_input_weights(const kernel_function *kernel, const double *weights, double *result) {
    const column_view *view = kernel->terms->view;
    for (int64_t j = 0; j < kernel->inputs; j++) {
        const int64_t place = view->places[j];
        double sum = place >= 0 && !view->mixing ? weights[place] : 0;
        for (int64_t i = 0; place >= 0 && view->mixing && i < view->outputs; i++) {
            sum += weights[i] * view->mixing[place * view->outputs + i];
        }
        result[j] = place >= 0 ? sum * view->factors[place] : 0;
    }
}

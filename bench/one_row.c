/* The loops of bench/suites/one_row.py, in C so that a call costs what it costs a C program. */
#include <mercer.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_long allocations;

static void *counted_allocate(void *user, size_t bytes) {
    (void)user;
    allocations++;
    return malloc(bytes);
}

static void counted_release(void *user, void *memory) {
    (void)user;
    free(memory);
}

long take_allocations(void) {
    return atomic_exchange(&allocations, 0);
}

mercer_status open_context(mercer_context **context) {
    mercer_context_options options;
    mercer_context_options_init(&options, sizeof options);
    options.allocate = counted_allocate;
    options.release = counted_release;
    return mercer_context_create(&options, context);
}

/* `row` is a handle of one row, which borrows `window`: the row's values or, if it is sparse, its
 * two offsets. Before each call, the next `bytes` are copied there from `source`. */
mercer_status predict_with_mercer(mercer_context *context, const mercer_model *model,
                                  const mercer_data *row, void *window, size_t bytes,
                                  const char *source, size_t step, long count, double *values) {
    mercer_status status = MERCER_OK;
    for (long i = 0; i < count && status == MERCER_OK; i++, source += step) {
        memcpy(window, source, bytes);
        const mercer_prediction wanted = {.size = sizeof wanted, .values = &values[i]};
        status = mercer_predict(context, model, row, &wanted);
    }
    return status;
}

void predict_with_export(double (*predict)(const double *row, double *, double *),
                         const double *rows, long columns, long count, double *values) {
    for (long i = 0; i < count; i++) {
        values[i] = predict(rows + i * columns, NULL, NULL);
    }
}

void predict_with_libsvm(double (*predict)(const void *model, const void *row), const void *model,
                         const void *const *rows, long count, double *values) {
    for (long i = 0; i < count; i++) {
        values[i] = predict(model, rows[i]);
    }
}

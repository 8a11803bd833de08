/* Makes the lifted points, which have a block of columns for each term that reads its own. */
#include "kernel/map.h"

enum { ROWS_PER_POLL = 256 };

typedef struct lifting {
    const kernel_function *kernel;
    view_reader reader;
    /* The lifted points. If they are sparse, a first pass has only offsets, and counts. */
    int64_t *offsets;
    int32_t *indices;
    double *values;
} lifting;

static void put(const lifting *job, int64_t row, int64_t column, double value) {
    if (!job->offsets) {
        job->values[row * job->kernel->lifted + column] = value;
        return;
    }
    int64_t *end = &job->offsets[row + 1];
    if (job->values && value != 0) {
        job->indices[*end] = (int32_t)column;
        job->values[*end] = value;
    }
    *end += value != 0;
}

static mercer_status lift_block(mercer_context *context, lifting *job, const kernel_term *term,
                                int64_t row) {
    const int64_t first = job->kernel->starts[term->block];
    TRY(view_read(context, &job->reader, term, row));
    for (int64_t k = 0; k < job->reader.count; k++) {
        const view_entry *entry = &job->reader.entries[k];
        if (term->curve->embed) {
            double pair[2];
            term->curve->embed(term, entry->value, pair);
            put(job, row, first + 2 * entry->place, pair[0]);
            put(job, row, first + 2 * entry->place + 1, pair[1]);
        } else {
            put(job, row, first + entry->place, entry->value);
        }
    }
    return MERCER_OK;
}

/* Writes every block but those of maps, each from the first term that reads it. */
static mercer_status lift_rows(mercer_context *context, lifting *job) {
    const kernel_function *kernel = job->kernel;
    const kernel_term *readers[KERNEL_MOST_TERMS + 1] = {NULL};
    for (const kernel_term *term = last_term(kernel); term >= kernel->terms; term--) {
        if (term_reads_points(term) && !term->map) {
            readers[term->block] = term;
        }
    }
    for (int64_t row = 0; row < job->reader.points->rows; row++) {
        TRY(row % ROWS_PER_POLL ? MERCER_OK : context_poll(context));
        if (job->offsets) {
            job->offsets[row + 1] = job->offsets[row];
        }
        for (int block = 0; block < kernel->block_count; block++) {
            TRY(readers[block] ? lift_block(context, job, readers[block], row) : MERCER_OK);
        }
    }
    return MERCER_OK;
}

mercer_status kernel_lift(mercer_context *context, pool *owner, const kernel_function *kernel,
                          const matrix *points, matrix *lifted) {
    if (kernel->keeps_inputs && kernel->block_count == 1) {
        *lifted = *points;
        return MERCER_OK;
    }
    TRY(kernel_check_inputs(context, kernel, points));
    RECYCLED_SCRATCH(context, scratch);
    lifting job = {.kernel = kernel};
    TRY(view_open(context, scratch, kernel->terms, kernel->term_count, points, &job.reader));
    int64_t count = checked_product(points->rows, kernel->lifted);
    if (points->offsets && kernel->keeps_sparse) {
        ALLOCATE(context, owner, job.offsets, points->rows + 1);
        TRY(lift_rows(context, &job));
        /* Rounded up, so that single rows ask for memory that the context already holds. */
        count = round_up(job.offsets[points->rows] + 1, 1024);
        ALLOCATE_RAW(context, owner, job.indices, count);
    }
    TRY(memory_admit(context, (double)count * sizeof(double),
                     kernel->has_map ? "the matrix of explicit features"
                                     : "a copy of the inputs for each term",
                     kernel->has_map ? "use fewer features or rows, or a kernel without a map"
                                     : "use fewer terms or rows"));
    REQUIRE_MEMORY(job.values = (kernel->has_map && kernel->block_count == 1
                                     ? pool_raw
                                     : pool_zeros)(context, owner, count, sizeof(double)));
    TRY(lift_rows(context, &job));
    const selection all = select_all(points);
    for (const kernel_term *term = kernel->terms; term <= last_term(kernel); term++) {
        if (term->map) {
            TRY(map_rows(context, term, &all, true, job.values + kernel->starts[term->block],
                         kernel->lifted));
        }
    }
    *lifted = (matrix){points->rows,
                       kernel->lifted,
                       job.values,
                       .offsets = job.offsets,
                       .indices = job.indices,
                       .outside = kernel->keeps_inputs ? points->outside : NULL,
                       .rows_before = points->rows_before};
    return MERCER_OK;
}

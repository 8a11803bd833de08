/* Sets a learner up, and gives the evidence at a position with its gradient. */
#include "learn/learner.h"

#include "data/share.h"

/* A number may move by this factor. The penalty starts at a share of the kernel's diagonal, and
 * stays where a fit can resolve it. */
static const double REACH = 1e8, FIRST_PENALTY = 0.02, LEAST_PENALTY = 1e-9, MOST_PENALTY = 1e4;
/* For a central difference, in coordinates. */
static const double STEP = 1e-5;
/* So many rows measure the kernel's diagonal. */
enum { SAMPLE = 2000 };

static double to_coordinate(const coordinate *axis, double value) {
    return axis->unit ? value / axis->unit : log(fmax(value, 0));
}

double learner_value(const learner *self, int64_t i, const double *position) {
    return self->axes[i].unit ? position[i] * self->axes[i].unit : exp(position[i]);
}

double learner_slope(const learner *self, int64_t i, const double *position) {
    return self->axes[i].unit ? self->axes[i].unit : exp(position[i]);
}

void learner_place(const learner *self, int64_t i, double value, double lower, double upper) {
    coordinate *axis = &self->axes[i];
    axis->unit = axis->unit == 0 && value <= 0 ? 1 : axis->unit;
    axis->lower = to_coordinate(axis, lower);
    axis->upper = to_coordinate(axis, upper);
    axis->start = self->position[i] = to_coordinate(axis, fmin(fmax(value, lower), upper));
}

mercer_status learner_move(mercer_context *context, pool *owner, learner *self,
                           const double *position) {
    kernel_function *kernel = &self->known.kernel;
    for (int64_t i = 0; i + 1 < self->size; i++) {
        unknown_set(&self->unknowns[i], learner_value(self, i, position));
    }
    TRY(kernel_bind(context, owner, NULL, &self->known.columns, kernel));
    TRY(kernel_refresh(context, owner, kernel));
    for (const kernel_term *term = kernel->terms; term <= last_term(kernel); term++) {
        kernel->keeps_sparse &= !term_needs_zeros(term);
    }
    return MERCER_OK;
}

/* Some rows under the kernel. It points into itself. */
typedef struct lifted_rows {
    matrix points, lifted;
    selection chosen;
    const gram_operator *gram;
} lifted_rows;

static mercer_status lift_rows(mercer_context *context, pool *owner, const learner *self,
                               const int64_t *rows, int64_t count, lifted_rows *result) {
    const kernel_function *kernel = &self->known.kernel;
    *result = (lifted_rows){.chosen = {&self->known.points, rows, count, 0}};
    if (!kernel_is_precomputed(kernel)) {
        TRY(matrix_gather(context, owner, &result->chosen, &result->points));
        TRY(kernel_lift(context, owner, kernel, &result->points, &result->lifted));
        result->chosen = select_all(&result->lifted);
    }
    return gram_open(context, owner, kernel, &result->chosen, &result->gram);
}

static mercer_status start_kernel(mercer_context *context, pool *owner, learner *self) {
    kernel_function *kernel = &self->known.kernel;
    const selection all = {&self->known.points, self->rows, self->count, 0};
    const int64_t features = all.points->columns;
    double *moments = NULL;
    ALLOCATE(context, owner, moments, 2 * features);
    TRY(data_moments(context, owner, self->data, &all, moments, moments + features));
    unknowns_start(&self->known.columns, &(kernel_spread){features, moments, moments + features},
                   kernel);
    kernel->learns = false;
    TRY(kernel_bind(context, owner, NULL, &self->known.columns, kernel));
    /* A width that is not learned must be the one that any fit would give it. */
    TRY(kernel_learn(context, owner, self->data, &all, kernel));
    return unknowns_list(context, owner, kernel, &self->unknowns, &self->size);
}

mercer_status learner_diagonal(mercer_context *context, learner *self, double *mean) {
    SCRATCH(scratch);
    const int64_t count = MIN(self->count, SAMPLE);
    lifted_rows sample;
    double *diagonal = NULL;
    ALLOCATE_RAW(context, scratch, diagonal, count);
    TRY(learner_move(context, scratch, self, self->position));
    TRY(lift_rows(context, scratch, self, self->rows, count, &sample));
    TRY(gram_diagonal(context, sample.gram, &sample.chosen, diagonal));
    *mean = 0;
    for (int64_t i = 0; i < count; i++) {
        *mean += fabs(diagonal[i]) * learner_weight(self, self->rows[i]) / (double)count;
    }
    return MERCER_OK;
}

static mercer_status start_penalty(mercer_context *context, learner *self) {
    double size = 0;
    TRY(learner_diagonal(context, self, &size));
    size = size > 0 ? size : 1;
    learner_place(self, self->size - 1, FIRST_PENALTY * size, LEAST_PENALTY * size,
                  MOST_PENALTY * size);
    return MERCER_OK;
}

/* A class of weight zero counts towards the scaling, as in a fit, but says nothing. */
static void keep_weighted(learner *self, int64_t *rows) {
    const int64_t count = self->count;
    self->count = 0;
    for (int64_t i = 0; i < count; i++) {
        rows[self->count] = rows[i];
        self->count += learner_weight(self, rows[i]) > 0;
    }
}

mercer_status learner_open(mercer_context *context, pool *owner, const char *spec,
                           mercer_scale scale, learner *self) {
    int64_t *rows = NULL;
    ALLOCATE_RAW(context, owner, rows, self->count);
    for (int64_t i = 0; i < self->count; i++) {
        rows[i] = self->rows ? self->rows[i] : i;
    }
    self->rows = rows;
    TRY(space_encode(context, owner, owner, spec, scale, self->data,
                     &(selection){&self->known.points, rows, self->count, 0}, &self->known));
    self->stream = (random_stream){context->options.seed};
    random_shuffle(&self->stream, rows, self->count);
    TRY(start_kernel(context, owner, self));
    keep_weighted(self, rows);
    self->size++;
    ALLOCATE(context, owner, self->axes, self->size);
    ALLOCATE(context, owner, self->position, self->size);
    ALLOCATE(context, owner, self->amplitudes, self->functions);
    for (int64_t i = 0; i + 1 < self->size; i++) {
        const kernel_unknown *unknown = &self->unknowns[i];
        const double value = *unknown->value;
        const double far = REACH * (unknown->unit ? unknown->unit : value);
        self->axes[i].unit = unknown->unit;
        learner_place(self, i, value, fmax(unknown->least, unknown->unit ? -far : value / REACH),
                      fmin(unknown->most, far));
    }
    return start_penalty(context, self);
}

/* Two matrices, and up to as much again in spare blocks and copies of the points. */
int64_t learner_most_rows(const mercer_context *context, const learner *self) {
    const double a_row = 32 * (double)(self->known.points.offsets ? 0 : self->known.kernel.lifted);
    const double bytes = (double)context->options.memory;
    return (int64_t)fmin(sqrt(bytes / 32), bytes / 4 / (a_row + 1));
}

/* The sum of the weights times the kernel values, with one coordinate shifted. */
static mercer_status weigh_shifted(mercer_context *context, learner *self,
                                   const learning_batch *batch, const double *position, int64_t i,
                                   double shift, dense weights, double *sum) {
    RECYCLED_SCRATCH(context, scratch);
    double *shifted = pool_copy(context, scratch, position, self->size, sizeof *shifted);
    REQUIRE_MEMORY(shifted);
    shifted[i] += shift;
    lifted_rows rows;
    dense values;
    TRY(learner_move(context, scratch, self, shifted));
    TRY(lift_rows(context, scratch, self, batch->rows, batch->count, &rows));
    TRY(gram_triangle(context, scratch, rows.gram, &rows.chosen, &values));
    *sum = values.values ? 0 : NAN;
    for (int64_t row = 0; values.values && row < batch->count; row++) {
        const double *a = values.values + row * values.stride;
        const double *b = weights.values + row * weights.stride;
        *sum += 2 * dot_product(a, b, row) + a[row] * b[row];
    }
    return MERCER_OK;
}

static mercer_status differentiate(mercer_context *context, pool *scratch, learner *self,
                                   const learning_batch *batch, const lifted_rows *rows,
                                   dense weights, const double *position, double *gradient) {
    const int64_t count = self->size - 1;
    gram_gradient found;
    TRY(gram_differentiate(context, scratch, rows->gram, &rows->chosen, weights, &found));
    TRY(unknowns_gradient(
        context, &self->known.kernel, self->unknowns, count,
        &(lifted_gradient){&rows->points, &rows->lifted, found.parameters, found.entries},
        gradient));
    for (int64_t i = 0; i < count; i++) {
        if (self->unknowns[i].analytic) {
            gradient[i] *= learner_slope(self, i, position);
        } else {
            double above = 0;
            double below = 0;
            TRY(weigh_shifted(context, self, batch, position, i, STEP, weights, &above));
            TRY(weigh_shifted(context, self, batch, position, i, -STEP, weights, &below));
            gradient[i] = (above - below) / (2 * STEP);
        }
    }
    return MERCER_OK;
}

static mercer_status evaluate(mercer_context *context, learner *self, const learning_batch *batch,
                              const double *position, double *evidence, double *gradient) {
    RECYCLED_SCRATCH(context, scratch);
    const int64_t last = self->size - 1;
    lifted_rows rows;
    dense triangle;
    likelihood found;
    TRY(learner_move(context, scratch, self, position));
    TRY(lift_rows(context, scratch, self, batch->rows, batch->count, &rows));
    TRY(gram_triangle(context, scratch, rows.gram, &rows.chosen, &triangle));
    TRY(likelihood_find(context, self, batch, learner_value(self, last, position), triangle,
                        gradient != NULL, &found));
    *evidence = found.evidence;
    if (!gradient || !isfinite(found.evidence)) {
        return MERCER_OK;
    }
    gradient[last] = found.by_penalty * learner_slope(self, last, position);
    TRY(last > 0 ? differentiate(context, scratch, self, batch, &rows, triangle, position, gradient)
                 : MERCER_OK);
    *evidence += 0 * sum_of(gradient, self->size); /* NaN, unless all are finite */
    return MERCER_OK;
}

mercer_status learner_evaluate(mercer_context *context, learner *self, const learning_batch *batch,
                               const double *position, double *evidence, double *gradient) {
    const mercer_status status = evaluate(context, self, batch, position, evidence, gradient);
    if (status != MERCER_OK || !isfinite(*evidence)) {
        *evidence = -INFINITY;
    }
    return status == MERCER_ERROR_NUMERIC ? MERCER_OK : status;
}

#include "solver/newton/hessian.h"

#include "solver/cost.h"

#include <float.h>
#include <string.h>

/* Points are summed this many at a time in their own precision, and the batches in float64. */
enum { BATCH = 2048 };

mercer_status affine_values(mercer_context *context, dense features, dense parameters,
                            dense values) {
    const int64_t lead = parameters.columns - features.columns;
    for (int64_t f = 0; f < values.rows; f++) {
        const double intercept = lead ? dense_get(parameters, f, 0) : 0;
        for (int64_t i = 0; i < values.columns; i++) {
            values.values[f * values.stride + i] = intercept;
        }
    }
    return linalg_multiply(context, 1,
                           dense_part(parameters, 0, lead, values.rows, features.columns),
                           dense_transpose(features), 1, values);
}

mercer_status affine_sums(mercer_context *context, dense features, dense values, dense sums) {
    const int64_t lead = sums.columns - features.columns;
    for (int64_t f = 0; lead && f < values.rows; f++) {
        sums.values[f * sums.stride] += sum_of(values.values + f * values.stride, values.columns);
    }
    return linalg_multiply(context, 1, values, features, 1,
                           dense_part(sums, 0, lead, sums.rows, features.columns));
}

double hessian_bytes(int64_t blocks, int64_t order) {
    const double size = (double)blocks * (double)order;
    return 8 * (2 * size * size + (double)order * (double)(order + BATCH));
}

double hessian_cost(int64_t blocks, int64_t order, int64_t points, bool single) {
    const double pairs = (double)blocks * (double)(blocks + 1) / 2;
    const double a_point = (double)order * ((double)order * cost_of_operation(single) + 0.5) + 4;
    return pairs * (double)points * a_point +
           pow((double)blocks * (double)order, 3) / 2 * cost_of_operation(false);
}

mercer_status hessian_open(mercer_context *context, pool *owner, int64_t blocks, int64_t features,
                           bool intercept, hessian *result) {
    *result = (hessian){.blocks = blocks, .order = features + intercept, .intercept = intercept};
    const int64_t size = checked_product(blocks * result->order, blocks * result->order);
    ALLOCATE(context, owner, result->sum, size);
    ALLOCATE_RAW(context, owner, result->factor, size);
    return MERCER_OK;
}

dense hessian_triangle(const hessian *self) {
    const int64_t size = self->blocks * self->order;
    return dense_of(self->factor, size, size);
}

void hessian_clear(hessian *self) {
    const int64_t size = self->blocks * self->order;
    memset(self->sum, 0, (size_t)(size * size) * sizeof *self->sum);
    self->penalty = 0;
}

typedef struct batch {
    dense features;
    point_sample sample;
    int64_t first;        /* of the sample */
    dense scaled, square; /* workspace; the first is laid out as the features are */
} batch;

/* Row by row or feature by feature, whichever is contiguous. */
static void scale_features(dense features, const double *roots, dense scaled) {
    const bool across = features.transposed;
    const dense from = across ? dense_transpose(features) : features;
    const dense to = across ? dense_transpose(scaled) : scaled;
    for (int64_t i = 0; i < from.rows; i++) {
        for (int64_t j = 0; j < from.columns; j++) {
            dense_set(to, i, j, dense_get(from, i, j) * roots[across ? j : i]);
        }
    }
}

static double root_of_entry(const hessian *self, const curvatures *curvature,
                            const point_sample *sample, int64_t at, int64_t a, int64_t b) {
    const int64_t point = sample->positions ? sample->positions[at] : at;
    const double entry = self->blocks > 1 ? curvature_entry(curvature, point, a, b)
                                          : curvature_mean(curvature, point);
    return sqrt(fabs(entry) * (sample->factors ? sample->factors[at] : 1));
}

/* An entry of H keeps its sign from point to point, so each block is plus or minus a square. */
static mercer_status add_block(mercer_context *context, const hessian *self,
                               const curvatures *curvature, const batch *part, int64_t a,
                               int64_t b) {
    const int64_t count = part->features.rows;
    const int64_t order = self->order;
    const dense scaled = dense_part(part->scaled, 0, 0, count, order);
    double roots[BATCH];
    const double *leads = part->sample.leads;
    for (int64_t i = 0, at = part->first; i < count; i++, at++) {
        roots[i] = leads ? 1 : root_of_entry(self, curvature, &part->sample, at, a, b);
        dense_set(scaled, i, 0, leads ? leads[at] : roots[i]);
    }
    scale_features(part->features, roots,
                   dense_part(scaled, 0, self->intercept, count, part->features.columns));
    TRY(linalg_square(context, scaled, part->square));
    const int64_t size = self->blocks * order;
    double *corner = self->sum + a * order * size + b * order;
    for (int64_t i = 0; i < order; i++) {
        for (int64_t j = 0; j <= i; j++) {
            corner[i * size + j] += (a == b ? 1 : -1) * dense_get(part->square, i, j);
        }
    }
    return MERCER_OK;
}

static mercer_status add(mercer_context *context, pool *scratch, const hessian *self,
                         const curvatures *curvature, dense features, point_sample sample) {
    const int64_t order = self->order;
    const int64_t most = MIN(BATCH, features.rows);
    const bool across = features.transposed;
    batch part = {.sample = sample};
    TRY(dense_allocate(context, scratch, across ? order : most, across ? most : order,
                       features.single, &part.scaled));
    TRY(dense_allocate(context, scratch, order, order, features.single, &part.square));
    part.scaled = across ? dense_transpose(part.scaled) : part.scaled;
    for (; part.first < features.rows && !context_expired(context); part.first += BATCH) {
        part.features = dense_part(features, part.first, 0, MIN(BATCH, features.rows - part.first),
                                   features.columns);
        for (int64_t a = 0; a < self->blocks; a++) {
            for (int64_t b = 0; b <= a; b++) {
                TRY(add_block(context, self, curvature, &part, a, b));
            }
        }
    }
    return MERCER_OK;
}

mercer_status hessian_add(mercer_context *context, hessian *self, const curvatures *curvature,
                          dense features, point_sample sample) {
    self->penalty = 0;
    SCRATCH(scratch);
    return self->order ? add(context, scratch, self, curvature, features, sample) : MERCER_OK;
}

/* Completes the sum, which holds only the lower triangle of each block. A softmax ignores a shift
 * of all its intercepts, so that direction is given some curvature. Returns the largest entry. */
static double fill_factor(const hessian *self, double penalty) {
    const int64_t order = self->order;
    const int64_t size = self->blocks * order;
    double largest = 0;
    for (int64_t i = 0; i < size; i++) {
        const int64_t row = i % order;
        const bool lead = self->intercept && row == 0;
        double *to = self->factor + i * size;
        memcpy(to, self->sum + i * size, (size_t)(i + 1) * sizeof *to);
        for (int64_t left = 0; left < i - row; left += order) {
            for (int64_t column = row + 1; column < order; column++) {
                to[left + column] = self->sum[(i - row + column) * size + left + row];
            }
        }
        for (int64_t left = 0; lead && self->blocks > 1 && left <= i; left += order) {
            to[left] += self->sum[0];
        }
        to[i] += lead ? 0 : penalty;
        largest = fmax(largest, to[i]);
    }
    return largest;
}

mercer_status hessian_factor(mercer_context *context, hessian *self, double penalty) {
    self->penalty = 0;
    for (cholesky_outcome outcome = CHOLESKY_INDEFINITE; !context_expired(context);) {
        const double largest = fill_factor(self, penalty);
        TRY(linalg_cholesky(context, hessian_triangle(self), &outcome));
        if (outcome == CHOLESKY_DONE) {
            self->penalty = penalty;
            break;
        }
        penalty = fmax(100 * penalty, DBL_EPSILON * largest);
        if (!isfinite(penalty)) {
            return FAIL(context, MERCER_ERROR_NUMERIC,
                        "the fit overflowed; scale the data and the weights, or lower C");
        }
    }
    return MERCER_OK;
}

mercer_status hessian_solve(mercer_context *context, const hessian *self, dense parameters) {
    const dense triangle = hessian_triangle(self);
    return linalg_solve_cholesky(
        context, triangle,
        dense_of(parameters.values, parameters.rows / self->blocks, triangle.rows));
}

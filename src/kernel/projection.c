#include "kernel/basis.h"

#include <string.h>

random_stream seeded_stream(double seed, const char *use) {
    random_stream stream = {(uint64_t)seed};
    for (; *use; use++) {
        stream.state = random_bits(&stream) ^ (unsigned char)*use;
    }
    return stream;
}

int64_t projection_count(const kernel_term *term) {
    return (int64_t)term->values[0];
}

/* Feature by feature, so that a wider map with the same seed extends a narrower one. */
mercer_status projection_draw(mercer_context *context, const kernel_term *term, double seed,
                              double deviation, double (*offset)(random_stream *),
                              double *weights) {
    const int64_t features = projection_count(term);
    random_stream stream = seeded_stream(seed, term->kind->name);
    for (int64_t feature = 0; feature < features; feature++) {
        TRY(context_poll(context));
        for (int64_t j = 0; j < term->inputs; j++) {
            weights[j * features + feature] = deviation * random_normal(&stream);
        }
        weights[term->inputs * features + feature] = offset(&stream);
    }
    return MERCER_OK;
}

/* Each pass over the sums adds four inputs, and skips zeros so that sparse rows are cheap. */
void projection_apply(const basis_plan *plan, const double *point, double *restrict sums) {
    const int64_t stride = projection_count(plan->term);
    const int64_t count = plan->count;
    const int64_t inputs = plan->term->inputs;
    const double *weights = plan->term->drawn;
    memcpy(sums, weights + inputs * stride, (size_t)count * sizeof *sums);
    for (int64_t j = 0; j < inputs;) {
        double x[4] = {0};
        const double *w[4] = {weights, weights, weights, weights};
        for (int found = 0; found < 4 && j < inputs; j++) {
            x[found] = point[j];
            w[found] = weights + j * stride;
            found += point[j] != 0;
        }
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            sums[i] += (x[0] * w[0][i] + x[1] * w[1][i]) + (x[2] * w[2][i] + x[3] * w[3][i]);
        }
    }
}

mercer_status projection_steps(step_list *list, const basis_plan *plan, const char *formula) {
    const int64_t stride = projection_count(plan->term);
    const double *weights = plan->term->drawn;
    export_step *step = NULL;
    TRY(steps_add(list, STEP_MATRIX, "random projections", plan->count, &step));
    for (int64_t at = 0; at < step->outputs * step->inputs; at++) {
        step->values[at] = weights[at % step->inputs * stride + at / step->inputs];
    }
    double *offsets = pool_copy(list->context, list->owner, weights + step->inputs * stride,
                                step->outputs, sizeof *offsets);
    REQUIRE_MEMORY(offsets);
    return steps_add_formula(list, plan->term, formula, offsets);
}

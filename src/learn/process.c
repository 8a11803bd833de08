/* The evidence of a Gaussian process as the caller states it. */
#include "base/sized.h"
#include "learn/learner.h"

static mercer_status check_process(mercer_context *context, const mercer_data *data,
                                   const mercer_process *process) {
    if (!process->kernel || !process->numbers || !process->lower != !process->upper) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "a process needs a kernel and its numbers, and both bounds or neither");
    }
    if (!data->targets || data->weights || data->share) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "a process needs all the rows, with numeric targets and without weights");
    }
    for (int64_t row = 0; row < data->rows; row++) {
        const double noise = process->noise ? process->noise[row] : 0;
        if (!data_has_target(data, row) || !(noise >= 0 && isfinite(noise))) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "row %lld needs a target, and a finite noise variance of at least 0",
                        (long long)row + 1);
        }
    }
    return memory_admit(context, 16 * pow((double)data->rows, 2), "the evidence of every row",
                        "use fewer rows");
}

static mercer_status place_numbers(mercer_context *context, const mercer_process *process,
                                   const learner *self) {
    if (process->count != self->size) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the process has %lld numbers, with its noise variance, but %lld are given",
                    (long long)self->size, (long long)process->count);
    }
    for (int64_t i = 0; i < self->size; i++) {
        const double value = process->numbers[i];
        const double lower = process->lower ? process->lower[i] : value;
        const double upper = process->upper ? process->upper[i] : value;
        const bool last = i + 1 == self->size;
        const double least = last ? 0 : self->unknowns[i].least;
        if (!isfinite(value) || value < least || !(lower <= upper && upper >= least) ||
            (last && value == 0 && lower < upper)) {
            return FAIL(context, MERCER_ERROR_OPTION,
                        "number %lld of the process, or a bound on it, is out of range",
                        (long long)i + 1);
        }
        learner_place(self, i, value, fmax(lower, least), upper);
    }
    return MERCER_OK;
}

static mercer_status find_evidence(mercer_context *context, const mercer_data *data,
                                   const mercer_process *process, double *evidence,
                                   double *gradient) {
    SCRATCH(scratch);
    learner self = {data,
                    .count = data->rows,
                    .noise = process->noise,
                    .functions = data->target_count,
                    .unit_amplitude = true,
                    .stop = INFINITY};
    TRY(context_stage(context, "learning"));
    TRY(learner_open(context, scratch, process->kernel, MERCER_SCALE_NONE, &self));
    TRY(place_numbers(context, process, &self));
    TRY(process->lower ? learner_climb(context, &self, evidence) : MERCER_OK);
    const learning_batch all = {self.rows, .count = self.count};
    TRY(gradient || !process->lower
            ? learner_evaluate(context, &self, &all, self.position, evidence, gradient)
            : MERCER_OK);
    if (isinf(*evidence)) {
        return FAIL(context, MERCER_ERROR_NUMERIC,
                    "the covariance is not positive definite; raise the noise variance");
    }
    for (int64_t i = 0; i < self.size; i++) {
        const double value = learner_value(&self, i, self.position);
        if (gradient) {
            gradient[i] /= learner_slope(&self, i, self.position);
        }
        if (process->lower) {
            process->numbers[i] = fmin(fmax(value, process->lower[i]), process->upper[i]);
        }
    }
    return MERCER_OK;
}

mercer_status mercer_process_evidence(mercer_context *context, const mercer_data *data,
                                      const mercer_process *process, double *evidence,
                                      double *gradient) {
    context_begin(context);
    mercer_process given = {.size = sizeof given};
    TRY(read_sized(context, "mercer_process", &given, process));
    TRY(data_check(context, data));
    TRY(check_process(context, data, &given));
    const mercer_status status = find_evidence(context, data, &given, evidence, gradient);
    pool_release_spares(context);
    return status;
}

#include "fit/advice.h"

#include "base/number.h"

/* Many classes, of fewer rows each than this, suggest a quantity taken for a label. */
enum { FEW_CLASSES = 20, ROWS_A_CLASS = 4 };
/* How far a fit may pass its time limit unremarked: this share of the limit, and these seconds. */
static const double OVERRUN_SHARE = 0.2, OVERRUN_SECONDS = 0.3;

/* A few columns swamp a distance if they have this share of the variance, and most of the others
 * have deviations this many times smaller than the largest. A sample of the rows tells. */
static const double SWAMPING_SHARE = 0.9, SWAMPING_RATIO = 20;
enum { FEW_COLUMNS = 3, SAMPLED_ROWS = 256, MOST_SAMPLED_COLUMNS = 10000 };
/* C is too small for a target if one row can move f by less than this share of its deviation, and
 * all of them together have moved it by less than the second. */
static const double LEAST_PULL = 0.01, LEAST_REACH = 0.5;

static const char INDEFINITE_ADVICE[] =
    "the kernel is indefinite on this data, so the problem is not convex; use a positive "
    "definite kernel such as rbf";

static mercer_status test_kernel(mercer_context *context, const fit_job *job, bool *indefinite) {
    const space *known = job->kernel_space;
    return definite_test_kernel(context, known->gram,
                                &(selection){&known->lifted, job->rows, job->count, 0}, indefinite);
}

mercer_status advise_on_overflow(mercer_context *context, const fit_job *job) {
    bool indefinite = false;
    TRY(test_kernel(context, job, &indefinite));
    return indefinite
               ? FAIL(context, MERCER_ERROR_NUMERIC, "the fit diverged: %s", INDEFINITE_ADVICE)
               : MERCER_ERROR_NUMERIC;
}

/* An unconverged fit says that its time ran out, so a short overrun needs no more words. */
static void warn_of_overrun(mercer_context *context, double limit, bool converged) {
    const double late = context_lateness(context);
    const char *step = atomic_load(&context->overrun_step);
    if (late > OVERRUN_SHARE * limit + (converged ? 0 : OVERRUN_SECONDS)) {
        const bool known = step && atomic_load(&context->overrun_seconds) >= late / 4;
        context_warn(context, MERCER_WARNING_TIME_LIMIT,
                     "the fit overran its time limit by %.2g s, since %s cannot stop part way",
                     late, known ? step : "a step of the solver");
    }
}

static const char *remedy(const mercer_model *model, bool expired, bool indefinite) {
    const settings *chosen = &model->chosen;
    if (expired && model->nonzero_rows == 0) {
        return "the time limit ran out with nothing to keep, so the model is a constant; allow "
               "more ({time_limit}), or use fewer rows";
    }
    if (expired) {
        return "the time limit ran out; allow more ({time_limit}), or ease the problem with a "
               "lower C or, under poly, a lower gamma";
    }
    if (chosen->iteration_limit > 0 && model->result.iterations >= chosen->iteration_limit) {
        return "the iteration limit was reached; allow more ({iteration_limit})";
    }
    if (indefinite) {
        return INDEFINITE_ADVICE;
    }
    if (chosen->solver == SOLVER_GD) {
        return "the problem is too ill-conditioned for gradient descent; use {solver=direct}, or "
               "allow more steps ({time_limit})";
    }
    return model->columns.scale == MERCER_SCALE_NONE
               ? "the solver stalled; scale the data ({scale=standard}), lower C, or raise the "
                 "tolerance ({tolerance})"
               : "the solver stalled; lower C, or raise the tolerance ({tolerance})";
}

static selection sample_rows(const fit_job *job, const matrix *points, int64_t rows[SAMPLED_ROWS]) {
    const int64_t count = MIN(job->count, SAMPLED_ROWS);
    for (int64_t i = 0; i < count; i++) {
        rows[i] = job_row(job, i * job->count / count);
    }
    return (selection){points, rows, count, 0};
}

/* Under the regression losses with a box, epsilon and C are in the target's units. */
static mercer_status advise_on_units(mercer_context *context, const fit_job *job,
                                     const mercer_model *model) {
    const settings *chosen = &model->chosen;
    const mercer_data *data = job->data;
    const matrix targets = {data->rows, 1, data->targets, .gap = data->target_stride - 1};
    double mean = 0;
    double variance = 0;
    TRY(matrix_moments(context, &(selection){&targets, job->rows, job->count, 0}, NULL, &mean,
                       &variance));
    const double deviation = sqrt(variance);
    int64_t rows[SAMPLED_ROWS];
    double diagonal[SAMPLED_ROWS];
    const selection sample = sample_rows(job, &job->kernel_space->lifted, rows);
    TRY(gram_diagonal(context, job->kernel_space->gram, &sample, diagonal));
    const double size = sum_of(diagonal, sample.count) / (double)sample.count;
    const double weight = model->result.total_weight / (double)job->count;
    const dual_box box = chosen->loss->box(&chosen->parameters, 0, chosen->C * weight);
    const double pull = size * (box.upper - box.lower);
    if ((chosen->loss->options & TAKES_EPSILON) && model->nonzero_rows == 0) {
        context_warn(context, MERCER_WARNING_MODEL,
                     "epsilon covers all the targets, so the model is a constant; lower {epsilon} "
                     "or rescale the target");
    } else if (chosen->parameters.epsilon > deviation) {
        context_warn(context, MERCER_WARNING_MODEL,
                     "epsilon exceeds the target's deviation of %.3g, so the model is nearly a "
                     "constant; lower {epsilon} to about %g, or rescale the target",
                     deviation, number_round(deviation / 10, 1));
    } else if (pull > 0 && pull < LEAST_PULL * deviation &&
               model->result.norm * sqrt(size) < LEAST_REACH * deviation) {
        context_warn(context, MERCER_WARNING_MODEL,
                     "under the %s loss C is in the units of the target, whose deviation is %.3g, "
                     "so the model is nearly a constant; raise {C} to about %g, or rescale the "
                     "target",
                     chosen->loss->name, deviation, number_round(chosen->C * deviation / pull, 1));
    }
    return MERCER_OK;
}

mercer_status advise_on_outcome(mercer_context *context, const fit_job *job,
                                const mercer_model *model, bool solved, double time_limit) {
    const outcome *result = &model->result;
    warn_of_overrun(context, time_limit, result->converged);
    if (solved && !result->converged) {
        context_warn(context, MERCER_WARNING_CONVERGENCE,
                     "the fit reached its tolerance, but the time limit ran out before its %s; "
                     "allow more ({time_limit})",
                     model->calibration
                         ? "probabilities were calibrated, so they may be too confident"
                         : "threshold was chosen on held-out rows");
    } else if (!result->converged) {
        const bool expired = context_expired(context);
        bool indefinite = false;
        TRY(expired ? MERCER_OK : test_kernel(context, job, &indefinite));
        context_warn(context, MERCER_WARNING_CONVERGENCE,
                     "the fit did not converge: its gap is %.3g; %s", result->gap,
                     context_spell(context, remedy(model, expired, indefinite)).text);
    } else if (model->chosen.task == MERCER_TASK_REGRESS && loss_is_dual(model->chosen.loss)) {
        return advise_on_units(context, job, model);
    }
    return MERCER_OK;
}

void advise_on_classes(mercer_context *context, const fit_job *job) {
    const int64_t classes = job->base.classes.count;
    if (classes > FEW_CLASSES && classes * ROWS_A_CLASS > job->base.result.rows) {
        context_warn(context, MERCER_WARNING_DATA,
                     "the target has %lld classes in %lld rows; if it is a quantity, regress it "
                     "({task=regress}, with a loss such as squared)",
                     (long long)classes, (long long)job->base.result.rows);
    }
}

void advise_on_ridgeless(mercer_context *context, bool intercept, bool scaled) {
    if (intercept || scaled) {
        const bool both = intercept && scaled;
        const char *remedy = both        ? "{intercept=false} and {scale=none}"
                             : intercept ? "{intercept=false}"
                                         : "{scale=none}";
        context_note(context,
                     "at {lambda=0} the fit has %s%s%s, unlike the minimum-norm fit that risk "
                     "describes; for that one, give %s",
                     intercept ? "an unpenalised intercept" : "", both ? " and " : "",
                     scaled ? "scaled inputs" : "", context_spell(context, remedy).text);
    }
}

/* Whether a kernel is a distance between the points as they stand. */
static bool is_plain_distance(const kernel_function *kernel) {
    return kernel_is_shift_invariant(kernel) && kernel_suits_scaling(kernel) &&
           kernel->keeps_inputs && kernel->block_count == 1;
}

mercer_status advise_on_scales(mercer_context *context, const fit_job *job, mercer_scale wanted,
                               const kernel_function *kernel) {
    const matrix *points = &job->kernel_space->points;
    const int64_t d = points->columns;
    if (wanted != MERCER_SCALE_AUTO || job->base.columns.scale != MERCER_SCALE_NONE || d < 2 ||
        d > MOST_SAMPLED_COLUMNS || (kernel && !is_plain_distance(kernel))) {
        return MERCER_OK;
    }
    RECYCLED_SCRATCH(context, scratch);
    int64_t rows[SAMPLED_ROWS];
    const selection sample = sample_rows(job, points, rows);
    double *variances = NULL;
    ALLOCATE(context, scratch, variances, 2 * d);
    TRY(matrix_moments(context, &sample, NULL, variances + d, variances));
    double largest[FEW_COLUMNS] = {0};
    int64_t varying = 0;
    for (int64_t j = 0; j < d; j++) {
        double next = variances[j];
        varying += next > 0;
        for (int k = 0; k < FEW_COLUMNS; k++) {
            const double smaller = fmin(next, largest[k]);
            largest[k] = fmax(next, largest[k]);
            next = smaller;
        }
    }
    int64_t dwarfed = 0;
    for (int64_t j = 0; j < d; j++) {
        dwarfed += variances[j] > 0 && variances[j] * pow(SWAMPING_RATIO, 2) < largest[0];
    }
    const double share = sum_of(largest, MIN(FEW_COLUMNS, varying / 2)) / sum_of(variances, d);
    if (share > SWAMPING_SHARE && 2 * dwarfed >= varying) {
        context_warn(
            context, MERCER_WARNING_MODEL,
            "a few columns swamp the distance, so the kernel hardly sees %lld of the %lld; "
            "scale them ({scale=standard}), or give {scale=none} if that is meant",
            (long long)dwarfed, (long long)varying);
    }
    return MERCER_OK;
}

/* The recipe for a table. docs/learning.md gives the reason for each part. */
#include "base/number.h"
#include "fit/learning.h"

static const char FOR_VALUES[] = "laplacian(scale=learn) + learn*matern(scale=learn)";
static const char FOR_CLASSES[] =
    "laplacian(scale=learn) + learn(0.02)*linear(scale=learn) + learn*matern(length=learn)";
/* Past MOST_SCALED_COLUMNS. */
static const char FOR_WIDE_DATA[] = "matern(length=learn) + learn(0.02)*linear";

enum { MOST_SCALED_COLUMNS = 4096, STEPS = 128, SMALLEST_BATCH = 256, LARGEST_BATCH = 500 };
static const double BATCH_OVER_ROOT = 5.5, PRIOR = 0.7;
/* Two scalings each take this share of the steps, and the one with more evidence takes the rest. */
static const double TRIAL = 0.375;

/* Past this ratio of the kernel's trace to the penalty, rounding stalls the solvers. */
static const double WORST_CONDITION = 5e9;
/* Once this share of the rows are copies, they are taken to have this share of their noise in
 * common. */
static const double LEAST_COPIES = 0.01, SHARED_NOISE = 0.9;

/* What takes a minute or two on two cores. Past `exact_rows`, the rows times the centres come to
 * about `pairs`. The squared loss needs one solve, but with little noise that is a direct one. */
typedef struct effort {
    double exact_rows, centres, pairs;
} effort;

static const effort SQUARED = {30000, 6000, 8e8}, OTHERWISE = {50000, 3000, 4e8};
/* A time limit below AMPLE_SECONDS lowers the effort, as far as these allow. */
static const double FEWEST_CENTRES = 500, AMPLE_SECONDS = 180, FEWEST_INEXACT_ROWS = 10000;
/* Twice what the solver's matrices and its blocks of rows take. */
static const double BYTES_A_SQUARED_CENTRE = 64, BYTES_A_CENTRE = 1e5;

static ascent whole_ascent(const fit_job *job) {
    const int64_t batch = llround(BATCH_OVER_ROOT * sqrt((double)job->count));
    return (ascent){MIN(MAX(batch, SMALLEST_BATCH), LARGEST_BATCH), STEPS, PRIOR, 0, 1};
}

static mercer_status start(mercer_context *context, pool *owner, const fit_job *job,
                           const mercer_fit_options *recipe, double stop, ascent plan,
                           learner **result) {
    ALLOCATE(context, owner, *result, 1);
    TRY(fit_open_learner(context, owner, job, recipe, true, stop, *result));
    return learner_ascend(context, *result, plan);
}

static mercer_status learn_scales(mercer_context *context, pool *owner, const fit_job *job,
                                  const mercer_fit_options *options, double stop,
                                  learner **result) {
    const bool wide = job->data->columns > MOST_SCALED_COLUMNS;
    const bool tries_both = !wide && !job->codes && !options->scale;
    ascent plan = whole_ascent(job);
    plan.to = tries_both ? TRIAL : 1;
    mercer_fit_options recipe = *options;
    recipe.kernel = wide ? FOR_WIDE_DATA : job->codes ? FOR_CLASSES : FOR_VALUES;
    recipe.scale = wide || options->scale ? options->scale : MERCER_SCALE_RANK;
    TRY(start(context, owner, job, &recipe, stop, plan, result));
    if (!tries_both || (*result)->out_of_time) {
        return MERCER_OK;
    }
    learner *rival = NULL;
    double lead = 0;
    recipe.scale = MERCER_SCALE_STANDARD;
    TRY(start(context, owner, job, &recipe, stop, plan, &rival));
    TRY(learner_lead(context, rival, *result, plan.batch, &lead));
    *result = lead > 0 ? rival : *result;
    plan.from = TRIAL;
    plan.to = 1;
    return learner_ascend(context, *result, plan);
}

/* The squared loss will be fitted to the outliers too, so its penalty must suit them. */
static mercer_status settle_penalty(mercer_context *context, const fit_job *job, learner *self) {
    const int64_t last = self->size - 1;
    if (self->outliers > 0) {
        context_note(context, "%lld %s far beyond the rest; {loss=huber} resists outliers",
                     (long long)self->outliers,
                     self->outliers == 1 ? "target lies" : "targets lie");
        self->count += self->outliers;
        for (int64_t i = 0; i < last; i++) {
            self->axes[i].lower = self->axes[i].upper = self->position[i];
        }
        TRY(learner_ascend(context, self, whole_ascent(job)));
    }
    double diagonal = 0;
    TRY(learner_diagonal(context, self, &diagonal));
    self->position[last] =
        fmax(self->position[last], log(diagonal * (double)job->count / WORST_CONDITION));
    return MERCER_OK;
}

mercer_status auto_learn(mercer_context *context, pool *owner, const fit_job *job,
                         const mercer_fit_options *options, double stop, learner **result) {
    const settings *chosen = &job->base.chosen;
    TRY(learn_scales(context, owner, job, options, stop, result));
    return chosen->loss->quadratic && chosen->learn_C ? settle_penalty(context, job, *result)
                                                      : MERCER_OK;
}

mercer_status auto_share_noise(mercer_context *context, pool *owner, const fit_job *job,
                               const learner *self, const char **spec, double *penalty) {
    const int64_t copies = self->copies;
    if ((double)copies < LEAST_COPIES * (double)job->count ||
        (double)job->count > SQUARED.exact_rows || job->base.chosen.centers > 0) {
        return MERCER_OK;
    }
    const double weight = job->base.result.total_weight / (double)job->count;
    const double shared = number_round(SHARED_NOISE * *penalty / weight, 4);
    *penalty *= 1 - SHARED_NOISE;
    context_note(
        context,
        "%lld rows are copies of others, so the kernel's last term is the noise that they share",
        (long long)copies);
    REQUIRE_MEMORY(*spec = pool_format(context, owner, "%s + %s*laplacian(gamma=1e6)", *spec,
                                       number_format(shared).text));
    return MERCER_OK;
}

void auto_centres(mercer_context *context, fit_job *job, double time_limit) {
    settings *chosen = &job->base.chosen;
    const effort *most = chosen->loss->quadratic ? &SQUARED : &OTHERWISE;
    const double share = fmin(time_limit / AMPLE_SECONDS, 1);
    if ((double)job->count <= fmax(most->exact_rows * sqrt(share), FEWEST_INEXACT_ROWS) ||
        chosen->centers > 0 || loss_is_dual(chosen->loss) || chosen->lambda == 0 ||
        chosen->solver != SOLVER_AUTO) {
        return;
    }
    const double affordable = fmax(share * most->pairs / (double)job->count, FEWEST_CENTRES);
    const double bytes = (double)context->options.memory;
    const double room = fmin(sqrt(bytes / BYTES_A_SQUARED_CENTRE), bytes / BYTES_A_CENTRE);
    chosen->centers =
        100 * MAX((int64_t)(fmin(fmin(affordable, most->centres * sqrt(share)), room) / 100), 1);
    context_note(context,
                 "an exact fit to %lld rows would be slow, so this one uses %lld centres; more "
                 "({centers}) may be more accurate, and {solver=cg} makes it exact",
                 (long long)job->count, (long long)chosen->centers);
}

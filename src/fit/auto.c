/* The recipe for a table. docs/learning.md gives the reason for each part. */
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

/* What takes a minute or two on two cores. Past `exact_rows`, the rows times the centres come to
 * about `pairs`. The squared loss needs one solve, but with little noise that is a direct one. */
typedef struct effort {
    int64_t exact_rows;
    double centres, pairs;
} effort;

static const effort SQUARED = {30000, 6000, 8e8}, OTHERWISE = {50000, 3000, 4e8};
static const double FEWEST_CENTRES = 500;
/* Twice what the solver's matrices and its blocks of rows take. */
static const double BYTES_A_SQUARED_CENTRE = 64, BYTES_A_CENTRE = 1e5;

static mercer_status start(mercer_context *context, pool *owner, const fit_job *job,
                           const mercer_fit_options *recipe, double stop, ascent plan,
                           learner **result) {
    ALLOCATE(context, owner, *result, 1);
    TRY(fit_open_learner(context, owner, job, recipe, stop, *result));
    return learner_ascend(context, *result, plan);
}

mercer_status auto_learn(mercer_context *context, pool *owner, const fit_job *job,
                         const mercer_fit_options *options, double stop, learner **result) {
    const bool wide = job->data->columns > MOST_SCALED_COLUMNS;
    const bool tries_both = !wide && !job->codes && !options->scale;
    const int64_t batch = llround(BATCH_OVER_ROOT * sqrt((double)job->count));
    ascent plan = {MIN(MAX(batch, SMALLEST_BATCH), LARGEST_BATCH), STEPS, PRIOR, 0,
                   tries_both ? TRIAL : 1};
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

void auto_centres(mercer_context *context, fit_job *job) {
    settings *chosen = &job->base.chosen;
    const effort *most = chosen->loss->quadratic ? &SQUARED : &OTHERWISE;
    if (job->count <= most->exact_rows || chosen->centers > 0 || loss_is_dual(chosen->loss) ||
        chosen->lambda == 0 || chosen->solver != SOLVER_AUTO) {
        return;
    }
    const double affordable = fmax(most->pairs / (double)job->count, FEWEST_CENTRES);
    const double bytes = (double)context->options.memory;
    const double room = fmin(sqrt(bytes / BYTES_A_SQUARED_CENTRE), bytes / BYTES_A_CENTRE);
    chosen->centers = 100 * MAX((int64_t)(fmin(fmin(affordable, most->centres), room) / 100), 1);
    context_note(context,
                 "an exact fit to %lld rows would be slow, so this one uses %lld centres; more "
                 "({centers}) may be more accurate, and {solver=cg} makes it exact",
                 (long long)job->count, (long long)chosen->centers);
}

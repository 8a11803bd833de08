/* Dual coordinate descent on kept weights, in random order and with shrinking (Hsieh and others,
 * 2008). One coordinate cannot keep a group's sum, so an augmented Lagrangian does: the level moves
 * with the sum's excess, and keeps that move at the end of each pass. */
#include "base/random.h"
#include "solver/cost.h"
#include "solver/smo/primal.h"

/* The level moves as the weight of a constant feature would, whose square is this share of k(x, x).
 */
static const double LEVEL_FEATURE = 0.03;
/* Past this many full passes' work, SMO is likely to be the quicker. */
enum { MOST_PASSES = 300 };
/* Coordinates zigzag between like rows, where SMO's pairs do not. So it takes over once this many
 * passes fail to halve the gap, if it has few variables left to compute kernel rows for. */
enum { IDLE_PASSES = 8, FEW_ACTIVE = 2048 };

typedef struct descent {
    primal *task;
    double *weights;
    double levels[2], excesses[2];
    int64_t *order; /* the active variables come first */
    int64_t active;
    double margin;  /* a variable this far from moving is dropped */
    double entries; /* of the features, visited so far */
} descent;

/* Returns the gap among the variables, each as it was met. */
static double run_pass(descent *self) {
    const dual_problem problem = *self->task->problem;
    const matrix points = *self->task->rows.points;
    const double coupling = problem.groups ? LEVEL_FEATURE * self->task->reach : 0;
    double *alpha = self->task->alpha;
    double worst = 0;
    int64_t kept = 0;
    for (int64_t i = 0; i < self->active; i++) {
        const int64_t v = self->order[i];
        const int64_t row = selected_row(&problem.points, v);
        const int group = dual_group(&problem, v);
        const double ridge = dual_ridge(&problem, v);
        const double gradient = problem.target[v] - ridge * alpha[v] - self->levels[group] -
                                sparse_row_dot(&points, row, self->weights);
        const double violation = dual_violation(&problem, v, alpha[v], gradient);
        self->entries += (double)(matrix_end(&points, row) - matrix_start(&points, row) + 8);
        if (violation > -self->margin) {
            self->order[i] = self->order[kept];
            self->order[kept++] = v;
        }
        if (violation > 0) {
            const double curvature = problem.survey->diagonal[row] + ridge + coupling + 1e-100;
            const double direction = gradient + dual_rise(&problem, v, alpha[v]) > 0 ? 1 : -1;
            const double next = step_towards(alpha[v], direction * violation / curvature,
                                             dual_limit(&problem, v, alpha[v], direction));
            sparse_row_add(&points, row, next - alpha[v], self->weights);
            self->excesses[group] += next - alpha[v];
            self->levels[group] += coupling * (next - alpha[v]);
            alpha[v] = next;
            worst = MAX(violation, worst);
        }
    }
    self->active = kept;
    for (int group = 0; group < problem.groups; group++) {
        const double move = coupling * self->excesses[group];
        self->levels[group] += move;
        /* The dropped variables may be needed to make up the sum. */
        self->active = fabs(move) > worst ? self->task->rows.count : self->active;
        worst = fmax(worst, fabs(move));
    }
    return 2 * worst;
}

mercer_status primal_descend(primal *task, double time) {
    mercer_context *context = task->context;
    RECYCLED_SCRATCH(context, scratch);
    const int64_t n = task->rows.count;
    descent self = {task, .active = n, .margin = INFINITY};
    ALLOCATE(context, scratch, self.weights, task->rows.points->columns);
    ALLOCATE_RAW(context, scratch, self.order, n);
    for (int64_t v = 0; v < n; v++) {
        self.order[v] = v;
    }
    rows_add(&task->rows, task->alpha, self.weights);
    const double most = fmin(time / cost_of_feature(true) / 2,
                             MOST_PASSES * (double)(selected_entries(&task->rows) + 8 * n));
    const double aim = 0.8 * task->problem->tolerance;
    random_stream stream = {0};
    double best = INFINITY;
    for (int idle = 0; !task->solved && self.entries < most && !primal_must_stop(task); idle++) {
        if (idle >= IDLE_PASSES && self.active <= FEW_ACTIVE && isinf(time)) {
            break;
        }
        const bool whole = self.active == n;
        random_shuffle(&stream, self.order, self.active);
        const double gap = run_pass(&self);
        task->steps++;
        task->solved = whole && gap <= aim;
        idle = gap < best / 2 ? 0 : idle;
        best = idle == 0 ? gap : best;
        self.margin = gap / 2;
        self.active = gap <= aim ? n : self.active;
        TRY(context_poll(context));
    }
    return MERCER_OK;
}

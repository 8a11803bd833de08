/* The proximal point method on the dual, with each of its stages solved by Newton's method in the
 * primal (Li, Sun and Toh, 2018; Niu and others, 2020).
 *
 * A stage adds stiffness_i (a_i - last a_i)^2 / 2 to the dual. Each coefficient is then a clipped
 * linear function of the value z_i . w + b, which crosses its box over a `width` of values. So the
 * primal is piecewise quadratic, with the gradient (w - Z'a, sums - sum(a)), and Newton's method
 * with a line search ends in a few steps. The gap after a stage is at most twice its width, which
 * narrows from stage to stage. A loss with a ridge is smooth as it is, and may need one stage
 * alone.
 *
 * A later stage takes only the variables that are near moving, and holds the others still. */
#include "base/team.h"
#include "solver/smo/primal_hessian.h"

#include <string.h>

enum { MOST_PIECES = 64, MOST_LANES = 8 };
enum { MOST_STAGES = 60, MOST_SEARCHES = 40, MOST_REFINEMENTS = 3 };
/* The first width is a little over the targets' size, so that a classifier starts with all free. */
static const double FIRST_WIDTH = 1.1, NARROWING = 4;
/* A line search ends where the slope is this share of its first. */
static const double FLAT = 0.1;
/* The gradient that a stage leaves may move a value by this share of the tolerance. */
static const double STAGE_ERROR = 0.02;

/* Where a coefficient lies: 0 at its lower bound, then free below the kink, on the kink, free above
 * it, and at its upper bound. Without a kink it is free "above". */
enum { ON_KINK = 2, AT_UPPER = 4 };

static bool is_free(uint8_t segment) {
    return segment % 2;
}

typedef struct stage {
    primal *task;
    const tile_routines *routines;
    primal_hessian hessian;
    double *unknowns, *gradient, *step; /* the weights, and then the levels */
    double *residuals;                  /* by variable: its target less its value */
    /* The variables that it takes. Their coefficients follow from `pulls` as tile_clip says. */
    int64_t count;
    int64_t *variables, *rows;
    int64_t *changed_rows; /* room for those whose terms in the Hessian change */
    int64_t split;         /* the first of the second group */
    double *pulls, *scales, *lower, *upper, *alpha;
    double *moves; /* of their pulls, along the step */
    double *trial; /* their coefficients at `length` along it; between stages, see survey */
    double length;
    uint8_t *segments, *known_segments; /* now, and as the Hessian has them */
    /* A pass goes in pieces, each with a result and a share of the gradient. */
    int64_t piece, pieces;
    double results[MOST_PIECES];
    double *shares;
} stage;

static int64_t width_of(const stage *self) {
    return self->task->rows.points->columns;
}

static selection taken_rows(const stage *self) {
    return (selection){self->task->rows.points, self->rows, self->count, 0};
}

static selection piece_of(const stage *self, selection rows, int64_t piece) {
    return select_part(&rows, piece * self->piece,
                       MIN(self->piece, rows.count - piece * self->piece));
}

static mercer_status run_pass(stage *self, selection rows, void (*function)(void *, int64_t)) {
    self->piece =
        round_up(MAX(matrix_piece(rows.points), rows.count / MOST_PIECES + 1), MOST_LANES);
    self->pieces = round_up(rows.count, self->piece) / self->piece;
    return team_for(self->task->context, self->pieces, function, self);
}

/* Leaves in `trial` what each variable would gain by moving, and finds the most of that. */
static void survey(void *argument, int64_t piece) {
    stage *self = argument;
    const dual_problem problem = *self->task->problem;
    const selection rows = piece_of(self, self->task->rows, piece);
    const double *levels = self->unknowns + width_of(self);
    const double *alpha = self->task->alpha;
    double worst = 0;
    rows_dot(&rows, self->unknowns, self->residuals + piece * self->piece);
    for (int64_t v = piece * self->piece, end = v + rows.count; v < end; v++) {
        self->residuals[v] =
            problem.target[v] - self->residuals[v] - levels[dual_group(&problem, v)];
        self->trial[v] = dual_violation(&problem, v, alpha[v],
                                        self->residuals[v] - dual_ridge(&problem, v) * alpha[v]);
        worst = MAX(self->trial[v], worst);
    }
    self->results[piece] = worst;
}

static void lay_out(void *argument, int64_t piece) {
    const stage *self = argument;
    const dual_problem problem = *self->task->problem;
    const double *alpha = self->task->alpha;
    const double width = self->length;
    for (int64_t i = piece * self->piece; i < MIN((piece + 1) * self->piece, self->count); i++) {
        const int64_t v = self->variables[i];
        const double ridge = dual_ridge(&problem, v);
        const double curvature = MAX(width / (problem.upper[v] - problem.lower[v]), ridge);
        self->rows[i] = selected_row(&problem.points, v);
        self->alpha[i] = alpha[v];
        self->pulls[i] = self->residuals[v] + (curvature - ridge) * alpha[v];
        self->scales[i] = 1 / curvature;
        self->lower[i] = problem.lower[v];
        self->upper[i] = problem.upper[v];
        self->moves[i] = 0;
        self->known_segments[i] = ON_KINK;
    }
}

/* Takes the variables that are within `band` of moving. */
static mercer_status open_stage(stage *self, double width, double band) {
    int64_t count = 0;
    int64_t split = 0;
    for (int64_t v = 0; v < self->task->rows.count; v++) {
        self->variables[count] = v;
        count += self->trial[v] > -band;
        split = dual_group(self->task->problem, v) ? split : count;
    }
    self->count = count;
    self->split = split;
    self->length = width;
    primal_hessian_clear(&self->hessian);
    return run_pass(self, taken_rows(self), lay_out);
}

static void find_trial(const stage *self, int64_t first, int64_t count) {
    const tile_clip given = {self->pulls + first,
                             self->moves + first,
                             self->scales + first,
                             self->lower + first,
                             self->upper + first,
                             self->task->problem->kink,
                             count};
    self->routines->clip(&given, self->length, self->trial + first);
}

/* Moves the pulls by `length`, and lets the coefficients follow. */
static void advance(void *argument, int64_t piece) {
    const stage self = *(const stage *)argument;
    const selection rows = piece_of(&self, taken_rows(&self), piece);
    const int64_t first = piece * self.piece;
    const int64_t end = first + rows.count;
    const double kink = self.task->problem->kink > 0 ? 0 : -INFINITY;
    find_trial(&self, first, rows.count);
    for (int64_t i = first; i < end; i++) {
        const double alpha = self.trial[i];
        self.pulls[i] += self.length * self.moves[i];
        self.trial[i] = self.alpha[i] - alpha;
        self.alpha[i] = alpha;
        const int inside = 1 + (alpha >= kink) + (alpha > kink);
        self.segments[i] =
            (uint8_t)(alpha >= self.upper[i] ? AT_UPPER : inside * (alpha > self.lower[i]));
    }
    const int64_t p = width_of(&self);
    double *share = memset(self.shares + piece * (p + 2), 0, (size_t)p * sizeof *share);
    const int64_t split = MIN(MAX(self.split, first), end);
    rows_add(&rows, self.trial + first, share);
    share[p] = sum_of(self.trial + first, split - first);
    share[p + 1] = sum_of(self.trial + split, end - split);
}

static mercer_status update_hessian(stage *self, int group, int64_t first, int64_t end,
                                    int64_t *changes) {
    selection changed = {self->task->rows.points, self->changed_rows, 0, 0};
    double *multiples = self->trial;
    for (int64_t i = first; i < end; i++) {
        if (self->segments[i] != self->known_segments[i]) {
            const int sign = is_free(self->segments[i]) - is_free(self->known_segments[i]);
            self->changed_rows[changed.count] = self->rows[i];
            multiples[changed.count] = sign * self->scales[i];
            changed.count += sign != 0;
            self->known_segments[i] = self->segments[i];
            ++*changes;
        }
    }
    return changed.count ? primal_hessian_add(&self->hessian, group, &changed, multiples)
                         : MERCER_OK;
}

/* Brings the coefficients up to date, and with them the gradient and the Hessian. `changes` counts
 * the coefficients that reached another segment. */
static mercer_status follow_step(stage *self, int64_t *changes) {
    const int64_t order = width_of(self) + 2;
    TRY(run_pass(self, taken_rows(self), advance));
    for (int64_t piece = 0; piece < self->pieces; piece++) {
        for (int64_t j = 0; j < order; j++) {
            self->gradient[j] += self->shares[piece * order + j];
        }
    }
    *changes = 0;
    TRY(update_hessian(self, 0, 0, self->split, changes));
    return update_hessian(self, 1, self->split, self->count, changes);
}

/* About how far the values would move if the coefficients were taken at their word. */
static double gradient_size(const stage *self) {
    const double reach = self->task->reach;
    const int64_t p = width_of(self);
    const double *levels = self->gradient + p;
    return sqrt(reach * dot_product(self->gradient, self->gradient, p)) +
           reach * sqrt(dot_product(levels, levels, self->task->problem->groups));
}

/* How much the loss's slope along the step has risen at `length`. */
static void find_rise(void *argument, int64_t piece) {
    stage *self = argument;
    const int64_t first = piece * self->piece;
    const int64_t count = MIN(self->piece, self->count - first);
    const double *moves = self->moves + first;
    const double *trial = self->trial + first;
    const double *alpha = self->alpha + first;
    double rise = 0;
    find_trial(self, first, count);
#pragma omp simd reduction(+ : rise)
    for (int64_t i = 0; i < count; i++) {
        rise += moves[i] * (trial[i] - alpha[i]);
    }
    self->results[piece] = rise;
}

static void find_moves(void *argument, int64_t piece) {
    const stage *self = argument;
    const selection rows = piece_of(self, taken_rows(self), piece);
    const int64_t first = piece * self->piece;
    const double levels[] = {self->step[width_of(self)], self->step[width_of(self) + 1]};
    double *moves = self->moves + first;
    rows_dot(&rows, self->step, moves);
    for (int64_t i = 0, split = self->split - first; i < rows.count; i++) {
        moves[i] += levels[i >= split];
    }
    find_rise(argument, piece);
}

/* Finds a length at which the slope, which is piecewise linear, is nearly flat. It is bracketed,
 * and then found by false position, where an end that stays has its slope halved (the Illinois
 * rule). */
static mercer_status search_line(stage *self) {
    const double first = dot_product(self->gradient, self->step, self->hessian.sum.rows);
    const double bend = dot_product(self->step, self->step, width_of(self));
    double ends[2] = {0, INFINITY};
    double slopes[2] = {-first, INFINITY};
    self->length = 1;
    for (int search = 0, last = -1; search < MOST_SEARCHES && first > 0; search++) {
        TRY(run_pass(self, taken_rows(self), search == 0 ? find_moves : find_rise));
        const double slope = self->length * bend + sum_of(self->results, self->pieces) - first;
        if (fabs(slope) <= FLAT * first) {
            return MERCER_OK;
        }
        const int end = !(slope < 0);
        slopes[!end] /= end == last ? 2 : 1;
        ends[end] = self->length;
        slopes[end] = slope;
        last = end;
        const double share = fmin(fmax(slopes[0] / (slopes[0] - slopes[1]), 0.02), 0.98);
        self->length = isinf(ends[1]) ? 2 * ends[0] : ends[0] + share * (ends[1] - ends[0]);
    }
    self->length = ends[0];
    return MERCER_OK;
}

static mercer_status take_step(stage *self, bool *stepped) {
    const int64_t order = self->hessian.sum.rows;
    memcpy(self->step, self->gradient, (size_t)order * sizeof *self->step);
    TRY(primal_hessian_solve(&self->hessian, self->scales[0], self->step, stepped));
    TRY(*stepped ? search_line(self) : MERCER_OK);
    *stepped &= isfinite(sum_of(self->results, self->pieces));
    for (int64_t j = 0; *stepped && j < order; j++) {
        self->unknowns[j] -= self->length * self->step[j];
        self->gradient[j] -= j < width_of(self) ? self->length * self->step[j] : 0;
    }
    self->task->steps++;
    return MERCER_OK;
}

/* A step on which no coefficient leaves its segment is exact but for rounding, so a few of those
 * end a stage too. Only a finished stage gives the task its coefficients, since another's may be
 * wild. */
static mercer_status solve_stage(stage *self, bool *finished) {
    primal *task = self->task;
    const int64_t first_step = task->steps;
    const int64_t last_step = first_step + 200 + 4 * width_of(self);
    self->length = 0;
    *finished = false;
    for (int refinements = 0;;) {
        int64_t changes = 0;
        TRY(follow_step(self, &changes));
        refinements = changes == 0 && task->steps > first_step ? refinements + 1 : 0;
        if (gradient_size(self) <= STAGE_ERROR * task->problem->tolerance ||
            refinements == MOST_REFINEMENTS) {
            break;
        }
        if (self->count == 0 || task->steps >= last_step || primal_must_stop(task)) {
            return MERCER_OK;
        }
        bool stepped = false;
        TRY(take_step(self, &stepped));
        if (!stepped) {
            return MERCER_OK;
        }
    }
    for (int64_t i = 0; i < self->count; i++) {
        task->alpha[self->variables[i]] = self->alpha[i];
    }
    *finished = true;
    return run_pass(self, task->rows, survey);
}

static mercer_status reserve(stage *self, pool *owner) {
    mercer_context *context = self->task->context;
    const int64_t n = self->task->rows.count;
    double **by_unknown[] = {&self->unknowns, &self->gradient, &self->step};
    for (int i = 0; i < COUNT_OF(by_unknown); i++) {
        ALLOCATE(context, owner, *by_unknown[i], width_of(self) + 2);
    }
    ALLOCATE_RAW(context, owner, self->shares, MOST_PIECES * (width_of(self) + 2));
    double **by_variable[] = {&self->residuals, &self->pulls, &self->scales, &self->lower,
                              &self->upper,     &self->alpha, &self->moves,  &self->trial};
    for (int i = 0; i < COUNT_OF(by_variable); i++) {
        ALLOCATE(context, owner, *by_variable[i], round_up(n, MOST_LANES));
    }
    ALLOCATE_RAW(context, owner, self->segments, n);
    ALLOCATE_RAW(context, owner, self->variables, n);
    ALLOCATE_RAW(context, owner, self->rows, n);
    ALLOCATE_RAW(context, owner, self->changed_rows, n);
    ALLOCATE_RAW(context, owner, self->known_segments, n);
    return primal_hessian_open(self->task, owner, &self->hessian);
}

/* The size of the targets; or without any, of the values of coefficients with random signs. */
static double first_width(const primal *task) {
    const int64_t n = task->rows.count;
    const double *target = task->problem->target;
    const double squares = dot_product(target, target, n) / (double)n;
    return FIRST_WIDTH * sqrt(squares > 0
                                  ? squares
                                  : dot_product(task->alpha, task->alpha, n) * pow(task->reach, 2));
}

/* It starts from zero, since the weights of a warm start's coefficients are far out at a large C.
 */
static mercer_status solve(primal *task) {
    RECYCLED_SCRATCH(task->context, scratch);
    const dual_problem *problem = task->problem;
    const int64_t n = task->rows.count;
    stage self = {.task = task, .routines = tile_routines_chosen(false)};
    TRY(reserve(&self, scratch));
    double width = first_width(task);
    double band = INFINITY;
    memset(task->alpha, 0, (size_t)n * sizeof *task->alpha);
    memcpy(self.residuals, problem->target, (size_t)n * sizeof *self.residuals);
    memcpy(self.gradient + width_of(&self), task->sums, sizeof task->sums);
    for (int stages = 0; stages < MOST_STAGES && !task->solved && width > 0; stages++) {
        bool finished = false;
        TRY(open_stage(&self, width, band));
        TRY(solve_stage(&self, &finished));
        if (!finished) {
            break;
        }
        double worst = 0;
        for (int64_t piece = 0; piece < self.pieces; piece++) {
            worst = fmax(worst, self.results[piece]);
        }
        task->solved = 2 * worst <= 0.9 * problem->tolerance;
        /* A variable that was held still may have been passed by further than the width. */
        band = fmax(worst, width);
        width = worst > 2 * width ? width : width / NARROWING;
    }
    return MERCER_OK;
}

mercer_status primal_newton(primal *task) {
    mercer_context *context = task->context;
    mercer_context quiet = context_worker(context); /* its factorisations report no progress */
    task->context = &quiet;
    const mercer_status status = solve(task);
    task->context = context;
    return context_join(context, &quiet, status);
}

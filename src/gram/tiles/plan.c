/* Chooses how a kernel is evaluated on given points, and estimates the rounding error of doing so.
 */
#include "gram/tiles/sweep.h"
#include "kernel/kind.h"

#include <stdlib.h>

/* Below this many features differences are nearly as quick as a dot product, and more accurate. */
enum { FEWEST_TO_EXPAND = 12 };
/* Expanding costs about gamma |x|^2 roundoffs, so widely spread points keep their differences. */
static const double WIDEST_TO_EXPAND = 256;
/* float32 must leave kernel values four good digits, and keep well inside its range. */
static const double ROUGHEST_SINGLE = 2e-4, LARGEST_SINGLE = 1e12;

/* A sparse entry needs a load for each multiplication, and costs this many dense ones. */
static const double SPARSE_COST = 2.5;
/* Turning a distance into a kernel value costs about this many multiplications. */
enum { CURVE_COST = 14 };

/* What is known of a kernel's values between one point and the others. */
typedef struct estimate {
    double own;   /* k(x, x) */
    double size;  /* a bound on |k(x, z)| */
    double error; /* in unit roundoffs */
} estimate;

static double squared_norm(const matrix *points, int64_t row, int64_t first, int64_t end,
                           const double *centre) {
    double sum = block_outside(points, row, first > 0).squares;
    if (points->offsets) {
        const int64_t last = matrix_seek(points, row, end);
        const int64_t start = matrix_seek(points, row, first);
        return sum + dot_product(points->values + start, points->values + start, last - start);
    }
    if (!centre && !points->singles) {
        const double *values = points->values + matrix_start(points, row) + first;
        return sum + dot_product(values, values, end - first);
    }
    const bool single = points->singles;
    const void *values = single ? (const void *)points->singles : points->values;
    const int64_t start = matrix_start(points, row);
#pragma omp simd reduction(+ : sum)
    for (int64_t j = first; j < end; j++) {
        const double value = real_get(single, values, start + j);
        const double offset = centre ? value - centre[j] : value;
        sum += offset * offset;
    }
    return sum;
}

/* The error of a curve that falls from 1, in roundoffs, at a point this far from the origin.
 * Rounding the inputs moves a distance by about |x| roundoffs, and distant points, whose values
 * vanish, do not matter. float64 rounds no input, so that part is 0 on dense points, and on sparse
 * ones any sum that cancels too far is redone. */
static double distance_error(const tile_plan *plan, const kernel_term *term, double growth,
                             double square) {
    const double rate = term_rate(term);
    const double spread = term->curve->measure != MEASURES_SQUARES
                              ? growth * rate * sqrt(square * plan->gram.traits.summands)
                          : !(term->traits & TRAIT_SMOOTH) ? growth * sqrt(rate * square)
                          : plan->expand                   ? growth * (rate * square)
                                                           : sqrt(rate * square);
    const double most = plan->routines->single ? INFINITY
                        : plan->sparse         ? growth / GRAM_CANCELLED
                                               : 0;
    return growth + fmin(spread, most);
}

/* Dense float64 distances are as accurate wherever the points lie, which spares passes over them.
 */
static bool ignores_norms(const tile_plan *plan) {
    return !plan->routines->single && !plan->sparse && kernel_is_shift_invariant(plan->gram.kernel);
}

static estimate estimate_term(const tile_plan *plan, const kernel_term *term, const matrix *points,
                              int64_t row) {
    const kernel_kind *curve = term->curve;
    if (curve->measure == MEASURES_GIVEN || curve->measure == MEASURES_NOTHING) {
        const double own = curve->value ? curve->value(term, (kernel_pair){0}).value
                                        : matrix_value(points, matrix_start(points, row) + row);
        return (estimate){own, fabs(own), fabs(own)};
    }
    const int64_t *starts = plan->gram.kernel->starts + term->block;
    const double square = ignores_norms(plan) ? 0
                                              : squared_norm(points, row, starts[0], starts[1],
                                                             plan->gram.traits.centre);
    /* A sum over d features errs by about this many roundoffs of its size. */
    const double growth = 2 + sqrt(plan->gram.traits.summands) / 4;
    if (!curve->rounding) {
        return (estimate){1, 1, distance_error(plan, term, growth, square)};
    }
    const double largest = fmax(square, plan->largest_square);
    const kernel_pair itself = {curve->measure == MEASURES_DOT ? square : 0, square, square};
    const kernel_rounding found =
        curve->rounding(term, (kernel_extent){sqrt(square * largest), largest, growth});
    return (estimate){curve->value(term, itself).value, found.size, found.error};
}

/* Of the expression that ends at `term`. */
static estimate estimate_program(const tile_plan *plan, const kernel_term *term,
                                 const matrix *points, int64_t row) {
    if (term->role == TERM_OPERAND) {
        return estimate_term(plan, term, points, row);
    }
    const estimate a = estimate_program(plan, term - 1, points, row);
    const estimate b = estimate_program(plan, term - 1 - term[-1].span, points, row);
    if (term->role == TERM_SUM) {
        return (estimate){a.own + b.own, a.size + b.size, a.error + b.error};
    }
    return (estimate){a.own * b.own, a.size * b.size, a.error * b.size + b.error * a.size};
}

static double estimate_values(const gram_operator *gram, const matrix *points, int64_t row,
                              double *roundoffs) {
    const estimate found =
        estimate_program((const tile_plan *)gram, last_term(gram->kernel), points, row);
    *roundoffs = found.error;
    return found.own;
}

static const gram_backend TILES = {.estimate = estimate_values,
                                   .bind = tiles_bind,
                                   .block = tiles_block,
                                   .apply = tiles_apply,
                                   .differentiate = tiles_differentiate,
                                   .expand = tiles_expand,
                                   .evaluate = tiles_evaluate};

/* Sets the plan's largest square, and returns the position of the point that has it. */
static int64_t find_farthest(const selection *chosen, tile_plan *plan) {
    const matrix *points = chosen->points;
    int64_t farthest = 0;
    plan->largest_square = 0;
    for (int64_t i = 0; i < chosen->count; i++) {
        const double square = squared_norm(points, selected_row(chosen, i), 0, points->columns,
                                           plan->gram.traits.centre);
        farthest = square > plan->largest_square ? i : farthest;
        plan->largest_square = MAX(square, plan->largest_square);
    }
    return farthest;
}

/* Finds the typical error, the worst one and the largest value. With one block of columns these
 * grow with a point's norm, so the farthest point and a sample of the others show them. */
static mercer_status find_extremes(mercer_context *context, const selection *chosen,
                                   int64_t farthest, tile_plan *plan, estimate *worst) {
    enum { SAMPLE = 256 };
    const bool by_norm = plan->gram.kernel->block_count == 1 && !plan->looked_up;
    const int64_t step = by_norm ? chosen->count / SAMPLE + 1 : 1;
    *worst = (estimate){0};
    double squares = 0;
    for (int64_t i = farthest % step; i < chosen->count; i += step) {
        const int64_t row = selected_row(chosen, i);
        const estimate found =
            estimate_program(plan, last_term(plan->gram.kernel), chosen->points, row);
        if (!isfinite(found.size)) {
            return FAIL(context, MERCER_ERROR_NUMERIC,
                        "the kernel overflows at row %lld; scale the data ({scale=standard}), or "
                        "lower the kernel's parameters",
                        (long long)row + 1);
        }
        squares += found.error * found.error * (double)step;
        worst->size = MAX(worst->size, found.size);
        worst->error = MAX(worst->error, found.error);
    }
    plan->gram.traits.rounding =
        sqrt(squares / (double)MAX(chosen->count, 1)) * unit_roundoff(plan->routines->single);
    return context_poll(context);
}

/* Whether the curves' parameters fit float32. Also finds the largest rate of a squared distance,
 * and the most columns in one. */
static bool fits_single(const kernel_function *kernel, double *rate, int64_t *columns) {
    bool fits = true;
    for (const kernel_term *term = kernel->terms; term < kernel->terms + kernel->term_count;
         term++) {
        for (int i = 0; !term->map && i < MOST_PARAMETERS; i++) {
            fits &= fabs(term->values[i]) <= LARGEST_SINGLE;
        }
        if (term->curve && term->curve->measure == MEASURES_SQUARES) {
            *rate = fmax(*rate, term_rate(term));
            *columns = MAX(*columns, term->columns);
        }
    }
    return fits && *rate <= LARGEST_SINGLE * LARGEST_SINGLE;
}

/* The mean of an even sample of the points, which is central enough. */
static mercer_status find_centre(mercer_context *context, pool *owner, const selection *chosen,
                                 tile_plan *fast) {
    enum { SAMPLE = 512 };
    int64_t rows[SAMPLE];
    const selection sample = {chosen->points, rows, MIN(chosen->count, SAMPLE), 0};
    for (int64_t i = 0; i < sample.count; i++) {
        rows[i] = selected_row(chosen, i * chosen->count / sample.count);
    }
    double *moments = NULL;
    ALLOCATE_RAW(context, owner, moments, 2 * chosen->points->columns);
    fast->gram.traits.centre = moments;
    return matrix_moments(context, &sample, NULL, moments, moments + chosen->points->columns);
}

static mercer_status plan_single(mercer_context *context, pool *owner, const selection *chosen,
                                 int64_t farthest, tile_plan *exact) {
    const kernel_function *kernel = exact->gram.kernel;
    /* An expanded square is out by roundoffs of |x|^2, which a square root would magnify. */
    const bool takes_root = !(kernel->traits & TRAIT_SMOOTH);
    double rate = 0;
    int64_t columns = 0;
    if (!(kernel->traits & TRAIT_SINGLE) || !fits_single(kernel, &rate, &columns) ||
        (exact->sparse && takes_root)) {
        return MERCER_OK;
    }
    tile_plan *fast = NULL;
    ALLOCATE_RAW(context, owner, fast, 1);
    *fast = *exact;
    fast->routines = tile_routines_find(exact->routines->name, true);
    fast->gram.traits.single = true;
    if (ignores_norms(exact)) {
        TRY(find_centre(context, owner, chosen, fast));
        farthest = find_farthest(chosen, fast);
    }
    fast->expand = exact->sparse || (!takes_root && columns >= FEWEST_TO_EXPAND &&
                                     rate * fast->largest_square <= WIDEST_TO_EXPAND);
    estimate worst;
    TRY(find_extremes(context, chosen, farthest, fast, &worst));
    if (worst.error * FLT_EPSILON / 2 <= ROUGHEST_SINGLE * worst.size &&
        fabs(log(worst.size)) <= log(LARGEST_SINGLE) &&
        fabs(log(fast->largest_square)) <= 2 * log(LARGEST_SINGLE)) {
        exact->gram.single = &fast->gram;
    }
    return MERCER_OK;
}

mercer_status tiles_open(mercer_context *context, pool *owner, const kernel_function *kernel,
                         const selection *points, const gram_operator **result) {
    const matrix *all = points->points;
    tile_plan *plan = NULL;
    ALLOCATE_RAW(context, owner, plan, 1);
    *plan = (tile_plan){.gram = {.backend = &TILES, .kernel = kernel},
                        .routines = tile_routines_chosen(false),
                        .make_tile = panel_evaluate,
                        .looked_up = kernel_is_precomputed(kernel),
                        .sparse = all->offsets != NULL,
                        .expand = all->offsets != NULL};
    *result = &plan->gram;
    if (!plan->routines) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "MERCER_ISA=%s names no instruction set that this processor runs; unset it to "
                    "use %s, or set it to plain",
                    getenv("MERCER_ISA"), tile_routines_find(NULL, false)->name);
    }
    gram_traits *traits = &plan->gram.traits;
    traits->summands = plan->looked_up ? 1 : (double)all->columns;
    if (plan->sparse) {
        traits->summands =
            SPARSE_COST * (double)all->offsets[all->rows] / (double)MAX(all->rows, 1);
        plan->dots_only = !kernel_measures(kernel, MEASURES_MAGNITUDES) &&
                          !kernel_measures(kernel, MEASURES_CHI2);
        /* An index gives one dot product for each pair, over all the columns. */
        TRY(plan->dots_only && kernel->block_count == 1
                ? index_pays(context, points, &plan->indexed)
                : MERCER_OK);
    }
    traits->cost = plan->looked_up ? GRAM_LOOKUP_COST : traits->summands + CURVE_COST;
    for (const kernel_term *term = kernel->terms; term <= last_term(kernel); term++) {
        traits->cost += term->curve && term->curve->cost ? term->curve->cost(term) : 0;
    }
    traits->least_batch = plan->sparse ? SPARSE_BATCH : DENSE_BATCH;
    traits->batch_step = plan->indexed ? SPARSE_BATCH : BATCH_STEP;
    if (plan->looked_up && !all->values && !all->singles) {
        return MERCER_OK; /* a model's support: only its row numbers are known */
    }
    const int64_t farthest =
        plan->looked_up || ignores_norms(plan) ? 0 : find_farthest(points, plan);
    estimate worst;
    TRY(find_extremes(context, points, farthest, plan, &worst));
    return plan_single(context, owner, points, farthest, plan);
}

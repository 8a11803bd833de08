/* Chooses how a kernel is evaluated on given points, and estimates the rounding error of doing so.
 */
#include "gram/tiles/panel.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Below this many features differences are nearly as quick as a dot product, and more accurate. */
enum { FEWEST_TO_EXPAND = 12 };
/* Expanding costs about gamma |x|^2 roundoffs, so widely spread points keep their differences. */
static const double WIDEST_TO_EXPAND = 256;
/* float32 must leave kernel values four good digits, and keep well inside its range. */
static const double ROUGHEST_SINGLE = 2e-4, LARGEST_SINGLE = 1e12;

/* A sparse entry needs a load for each multiplication, and costs this many dense ones. */
static const double SPARSE_COST = 2.5;

/* What is known of a kernel's values between one point and the others. */
typedef struct estimate {
    double own;   /* k(x, x) */
    double size;  /* a bound on |k(x, z)| */
    double error; /* in unit roundoffs */
} estimate;

static double squared_norm(const matrix *points, int64_t row, int64_t first, int64_t count,
                           const double *centre) {
    double sum = points->outside ? points->outside[row].squares : 0;
    if (points->offsets) {
        for (int64_t at = points->offsets[row]; at < points->offsets[row + 1]; at++) {
            sum += points->values[at] * points->values[at];
        }
        return sum;
    }
    const bool single = points->singles;
    const void *values = single ? (const void *)points->singles : points->values;
    const int64_t start = matrix_start(points, row);
#pragma omp simd reduction(+ : sum)
    for (int64_t j = first; j < first + count; j++) {
        const double value = real_get(single, values, start + j);
        const double offset = centre ? value - centre[j] : value;
        sum += offset * offset;
    }
    return sum;
}

/* `spread` is the error that comes of the point's distance from the origin. float64 rounds no
 * input, so it has none on dense points, and on sparse ones redoes any sum that cancels too far. */
static estimate distance_estimate(const gram_operator *plan, double growth, double spread) {
    const double most = plan->routines->single ? INFINITY
                        : plan->sparse         ? growth / GRAM_CANCELLED
                                               : 0;
    return (estimate){1, 1, growth + fmin(spread, most)};
}

/* A sum over d features errs by about `growth` roundoffs of its size. Rounding the inputs moves a
 * distance by about |x| roundoffs, and distant points, whose values vanish, do not matter. */
static estimate estimate_term(const gram_operator *plan, const kernel_term *term, double square) {
    const double growth = 2 + sqrt(plan->cost) / 4;
    const double dot = sqrt(square * fmax(square, plan->largest_square));
    const double inner = fabs(term->gamma) * dot + fabs(term->coef0);
    switch (term->kind) {
    case KERNEL_FACTOR:
        return (estimate){term->value, term->value, term->value};
    case KERNEL_CONSTANT: {
        const double value = term->value * term->value;
        return (estimate){value, value, value};
    }
    case KERNEL_POLY: {
        const double size = pow(inner, term->degree);
        return (estimate){pow(term->gamma * square + term->coef0, term->degree), size,
                          size * growth * (term->degree + 1)};
    }
    case KERNEL_SIGMOID:
        return (estimate){tanh(term->gamma * square + term->coef0), 1, growth * (1 + inner)};
    case KERNEL_RBF: {
        const double reach = term->gamma * square;
        return distance_estimate(plan, growth, plan->expand ? growth * reach : sqrt(reach));
    }
    case KERNEL_EXPONENTIAL:
    case KERNEL_MATERN:
        return distance_estimate(plan, growth, growth * sqrt(square) / term->length);
    case KERNEL_LAPLACIAN:
    case KERNEL_CHI2:
        return distance_estimate(plan, growth, growth * term->gamma * sqrt(square * plan->cost));
    case KERNEL_TANIMOTO:
        return (estimate){1, 1, 4 * growth};
    default:
        return (estimate){square, dot, growth * dot};
    }
}

/* Dense float64 distances are as accurate wherever the points lie, which spares passes over them.
 */
static bool ignores_norms(const gram_operator *plan) {
    return !plan->routines->single && !plan->sparse && plan->shift_invariant;
}

/* Runs the program backwards from `*position`, which a postfix program allows without a stack. */
static estimate estimate_program(const gram_operator *plan, const matrix *points, int64_t row,
                                 int *position) {
    const kernel_term *term = &plan->kernel->terms[--*position];
    if (term->kind == KERNEL_PRECOMPUTED) {
        const double own = matrix_value(points, matrix_start(points, row) + row);
        return (estimate){own, fabs(own), fabs(own)};
    }
    if (term->kind != KERNEL_SUM && term->kind != KERNEL_PRODUCT) {
        const double square = ignores_norms(plan) ? 0
                                                  : squared_norm(points, row, term->first_column,
                                                                 term->columns, plan->centre);
        return estimate_term(plan, term, square);
    }
    const estimate a = estimate_program(plan, points, row, position);
    const estimate b = estimate_program(plan, points, row, position);
    if (term->kind == KERNEL_SUM) {
        return (estimate){a.own + b.own, a.size + b.size, a.error + b.error};
    }
    return (estimate){a.own * b.own, a.size * b.size, a.error * b.size + b.error * a.size};
}

static estimate estimate_row(const gram_operator *plan, const matrix *points, int64_t row) {
    int position = plan->kernel->term_count;
    return estimate_program(plan, points, row, &position);
}

mercer_status gram_diagonal(mercer_context *context, const gram_operator *plan,
                            const selection *points, double *diagonal) {
    for (int64_t i = 0; i < points->count; i++) {
        diagonal[i] = estimate_row(plan, points->points, selected_row(points, i)).own;
    }
    return context_poll(context);
}

static double largest_square(const selection *chosen, const double *centre) {
    const matrix *points = chosen->points;
    double largest = 0;
    for (int64_t i = 0; i < chosen->count; i++) {
        const double square =
            squared_norm(points, selected_row(chosen, i), 0, points->columns, centre);
        largest = MAX(largest, square);
    }
    return largest;
}

static mercer_status survey_precision(mercer_context *context, pool *owner, const selection *chosen,
                                      double *diagonal, gram_operator *plan) {
    float *sensitivity = NULL;
    ALLOCATE(context, owner, sensitivity, chosen->points->rows);
    for (int64_t i = 0; i < chosen->count; i++) {
        const int64_t row = selected_row(chosen, i);
        const estimate found = estimate_row(plan, chosen->points, row);
        sensitivity[row] = (float)MIN(found.error, FLT_MAX);
        diagonal[row] = found.own;
    }
    plan->sensitivity = sensitivity;
    plan->diagonal = diagonal;
    return context_poll(context);
}

/* float32 goes first, so that the diagonal is that of the points as they are, and not centred. */
mercer_status gram_survey(mercer_context *context, pool *owner, const selection *chosen,
                          gram_operator *plan) {
    double *diagonal = NULL;
    ALLOCATE(context, owner, diagonal, chosen->points->rows);
    if (plan->fast) {
        gram_operator *fast = pool_copy(context, owner, plan->fast, 1, sizeof *fast);
        REQUIRE_MEMORY(fast);
        plan->fast = fast;
        TRY(survey_precision(context, owner, chosen, diagonal, fast));
    }
    return survey_precision(context, owner, chosen, diagonal, plan);
}

/* Finds the typical error, the worst one and the largest value. */
static mercer_status find_extremes(mercer_context *context, const selection *chosen,
                                   gram_operator *plan, estimate *worst) {
    *worst = (estimate){0};
    double squares = 0;
    for (int64_t i = 0; i < chosen->count; i++) {
        const int64_t row = selected_row(chosen, i);
        const estimate found = estimate_row(plan, chosen->points, row);
        if (!isfinite(found.size)) {
            return FAIL(context, MERCER_ERROR_NUMERIC,
                        "the kernel overflows at row %lld; scale the data ({scale=standard}), or "
                        "lower the kernel's degree or gamma",
                        (long long)row + 1);
        }
        squares += found.error * found.error;
        worst->size = MAX(worst->size, found.size);
        worst->error = MAX(worst->error, found.error);
    }
    plan->typical_rounding =
        sqrt(squares / (double)MAX(chosen->count, 1)) * unit_roundoff(plan->routines->single);
    return context_poll(context);
}

/* Whether the parameters fit float32, and no term is steeper than a cusp at distance zero. */
static bool suits_single(const kernel_function *kernel, double *largest_gamma) {
    for (int i = 0; i < kernel->term_count; i++) {
        const kernel_term *term = &kernel->terms[i];
        if (term->kind == KERNEL_PRECOMPUTED || (term->kind == KERNEL_MATERN && term->nu < 0.5) ||
            fabs(term->gamma) > LARGEST_SINGLE || fabs(term->value) > LARGEST_SINGLE) {
            return false;
        }
        *largest_gamma =
            term->kind == KERNEL_RBF ? fmax(*largest_gamma, term->gamma) : *largest_gamma;
    }
    return true;
}

/* The mean of an even sample of the points, which is central enough. */
static mercer_status find_centre(mercer_context *context, pool *owner, const selection *chosen,
                                 gram_operator *fast) {
    enum { SAMPLE = 512 };
    int64_t rows[SAMPLE];
    const selection sample = {chosen->points, rows, MIN(chosen->count, SAMPLE), 0};
    for (int64_t i = 0; i < sample.count; i++) {
        rows[i] = selected_row(chosen, i * chosen->count / sample.count);
    }
    double *moments = NULL;
    ALLOCATE_RAW(context, owner, moments, 2 * chosen->points->columns);
    fast->centre = moments;
    return matrix_moments(context, &sample, NULL, moments, moments + chosen->points->columns);
}

static mercer_status plan_single(mercer_context *context, pool *owner, const selection *chosen,
                                 gram_operator *exact) {
    const kernel_function *kernel = exact->kernel;
    /* An expanded square is out by roundoffs of |x|^2, which a square root would magnify. */
    const bool takes_root =
        kernel_uses(kernel, KERNEL_EXPONENTIAL) || kernel_uses(kernel, KERNEL_MATERN);
    double gamma = 0;
    if (!suits_single(kernel, &gamma) || (exact->sparse && takes_root)) {
        return MERCER_OK;
    }
    gram_operator *fast = NULL;
    ALLOCATE_RAW(context, owner, fast, 1);
    *fast = *exact;
    fast->routines = tile_routines_find(exact->routines->name, true);
    if (ignores_norms(exact)) {
        TRY(find_centre(context, owner, chosen, fast));
        fast->largest_square = largest_square(chosen, fast->centre);
    }
    fast->expand = exact->sparse || (!takes_root && kernel->inputs >= FEWEST_TO_EXPAND &&
                                     gamma * fast->largest_square <= WIDEST_TO_EXPAND);
    estimate worst;
    TRY(find_extremes(context, chosen, fast, &worst));
    if (worst.error * FLT_EPSILON / 2 <= ROUGHEST_SINGLE * worst.size &&
        fabs(log(worst.size)) <= log(LARGEST_SINGLE) &&
        fabs(log(fast->largest_square)) <= 2 * log(LARGEST_SINGLE)) {
        exact->fast = fast;
    }
    return MERCER_OK;
}

mercer_status gram_plan(mercer_context *context, pool *owner, const kernel_function *kernel,
                        const selection *chosen, gram_operator *result) {
    const matrix *points = chosen->points;
    *result = (gram_operator){
        .kernel = kernel,
        .routines = tile_routines_chosen(false),
        .sparse = points->offsets != NULL,
        .expand = points->offsets != NULL,
        .precomputed = kernel_uses(kernel, KERNEL_PRECOMPUTED),
        .shift_invariant = kernel_is_shift_invariant(kernel),
        .cost = (double)points->columns,
    };
    if (!result->routines) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "MERCER_ISA=%s names no instruction set that this processor runs; unset it to "
                    "use %s, or set it to plain",
                    getenv("MERCER_ISA"), tile_routines_find(NULL, false)->name);
    }
    if (result->precomputed) {
        result->cost = GRAM_LOOKUP_COST;
    } else if (!ignores_norms(result)) {
        result->largest_square = largest_square(chosen, NULL);
    }
    if (points->offsets) {
        result->cost =
            SPARSE_COST * (double)points->offsets[points->rows] / (double)MAX(points->rows, 1);
        result->dots_only =
            !kernel_uses(kernel, KERNEL_LAPLACIAN) && !kernel_uses(kernel, KERNEL_CHI2);
        TRY(result->dots_only ? index_pays(context, chosen, &result->indexed) : MERCER_OK);
    }
    if (result->precomputed && !points->values && !points->singles) {
        return MERCER_OK; /* a model's support: only its row numbers are known */
    }
    estimate worst;
    TRY(find_extremes(context, chosen, result, &worst));
    return plan_single(context, owner, chosen, result);
}

/* The Matern kernel. It has closed forms at nu = 1/2, 3/2 and 5/2, and any other nu reads a table
 * of polynomials. That rests on a mixture of Gaussians: with T ~ Gamma(nu, 1),
 *
 *     k(r) = E exp(-nu r^2 / (2 length^2 T)) = E exp(-x / V),
 *
 * where x = min(nu, 1) r^2 / (2 length^2) and V = T / max(nu, 1). In x, every nu needs the same
 * range. The expectation is a trapezoid sum over log V, which converges geometrically, and it gives
 * the Taylor coefficients of k on each sixteenth of each binade of x. */
#include "base/number.h"
#include "kernel/kind.h"

#include <string.h>

enum { NU, LENGTH };

enum {
    LOWEST_EXPONENT = -60, /* below, the series at 0 has one term that matters */
    HIGHEST_EXPONENT = 10, /* above, k < 1e-26 */
    PIECE_BITS = 4,
    PIECES = (HIGHEST_EXPONENT - LOWEST_EXPONENT) << PIECE_BITS,
    PIECE_SHIFT = DBL_MANT_DIG - 1 - PIECE_BITS,
    /* x is within 1/33 of its piece's centre, so the first term left out is below 33^-10 / 8. */
    COEFFICIENTS = 10,
    /* The nodes reach log V = -46, where exp(-x / V) is 0 for every x in the table. */
    NODES_BELOW = 280,
    NODES = NODES_BELOW + 40
};

/* k is within about 1 / nu of the Gaussian kernel, so a larger nu changes nothing. */
static const double GAUSSIAN_NU = 1e17;
static const double NEGLIGIBLE = 1e-20;
static const double NEGLIGIBLE_EXPONENT = 64;

typedef struct matern_table {
    double root; /* x = r^2 root^2, in two steps since root^2 may overflow */
    double nu;
    double log_scale; /* log(x / r^2) */
    double log_ratio; /* log(Gamma(1 - nu) / Gamma(1 + nu)), or -infinity where k is 1 */
    double pieces[PIECES][COEFFICIENTS]; /* in powers of x - centre */
} matern_table;

typedef struct mixture {
    double weights[NODES], rates[NODES]; /* k = sum of weight * exp(-rate * x) */
} mixture;

static void make_mixture(double nu, mixture *result) {
    /* Half a deviation of log V for large nu, and small beside pi / 2 for small nu. */
    const double step = 0.5 / sqrt(nu + 8);
    double total = 0;
    for (int i = 0; i < NODES; i++) {
        const double y = (i - NODES_BELOW) * step;
        result->weights[i] = exp(nu * y - fmax(nu, 1) * expm1(y));
        result->rates[i] = exp(-y);
        total += result->weights[i];
    }
    /* Further down the weights are geometric. They add nothing to k, but count in the total. */
    total += result->weights[0] / expm1(nu * step);
    for (int i = 0; i < NODES; i++) {
        result->weights[i] /= total;
    }
}

/* A double's leading bits count pieces, from that of zero. */
static const uint64_t FIRST_PIECE = (uint64_t)(DBL_MAX_EXP - 1 + LOWEST_EXPONENT) << PIECE_BITS;

static double piece_centre(uint64_t piece) {
    const uint64_t bits = (2 * (FIRST_PIECE + piece) + 1) << (PIECE_SHIFT - 1);
    double centre = 0;
    memcpy(&centre, &bits, sizeof centre);
    return centre;
}

static void expand_about(const mixture *sum, double centre, double *coefficients) {
    double derivatives[COEFFICIENTS] = {0};
    for (int i = NODES - 1; i >= 0 && centre * sum->rates[i] < NEGLIGIBLE_EXPONENT; i--) {
        if (sum->weights[i] > NEGLIGIBLE) {
            double term = sum->weights[i] * exp(-centre * sum->rates[i]);
            for (int n = 0; n < COEFFICIENTS; n++) {
                derivatives[n] += term;
                term *= -sum->rates[i];
            }
        }
    }
    double factorial = 1;
    for (int n = 0; n < COEFFICIENTS; n++) {
        coefficients[n] = derivatives[n] / factorial;
        factorial *= n + 1;
    }
}

static mercer_status tabulate(mercer_context *context, pool *owner, kernel_term *term) {
    const double nu = term->values[NU];
    const double length = term->values[LENGTH];
    term->table = NULL;
    if (nu == 0.5 || nu == 1.5 || nu == 2.5) {
        return MERCER_OK;
    }
    matern_table *made = NULL;
    ALLOCATE_RAW(context, owner, made, 1);
    made->nu = nu;
    /* Clamped so that neither 0 nor infinity can make NaN. No finite distance notices. */
    made->root = fmin(fmax(sqrt(fmin(nu, 1) / 2) / length, DBL_MIN), DBL_MAX);
    made->log_scale = log(fmin(nu, 1)) - M_LN2 - 2 * log(length);
    /* From nu = 0.9 up, k is within 1e-15 of 1 below the table. The ratio has a pole at 1. */
    made->log_ratio = nu < 0.9 ? log(tgamma(1 - nu) / tgamma(1 + nu)) : -INFINITY;
    mixture sum;
    make_mixture(fmin(nu, GAUSSIAN_NU), &sum);
    for (uint64_t piece = 0; piece < PIECES; piece++) {
        expand_about(&sum, piece_centre(piece), made->pieces[piece]);
    }
    term->table = made;
    return MERCER_OK;
}

/* k = 1 - x^nu Gamma(1 - nu) / Gamma(1 + nu) + O(x), in logarithms since x may underflow. Where
 * that term is left out, the first piece gives the slope. */
static kernel_value near_zero(const matern_table *table, double square) {
    const double fall = table->nu * (log(square) + table->log_scale) + table->log_ratio;
    const double slope = isinf(table->log_ratio) ? table->pieces[0][1] * table->root * table->root
                                                 : -table->nu * exp(fall) / square;
    return (kernel_value){square <= 0 ? 1 : fabs(expm1(fall)), slope};
}

static inline __attribute__((always_inline)) kernel_value look_up(const kernel_term *term,
                                                                  kernel_pair pair) {
    const matern_table *table = term->table;
    const double square = fmax(pair.measure, 0);
    const double x = square * table->root * table->root;
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    const uint64_t piece = (bits >> PIECE_SHIFT) - FIRST_PIECE;
    if (piece >= PIECES) {
        return x > 1 ? (kernel_value){0} : near_zero(table, square);
    }
    const double *c = table->pieces[piece];
    const double t = x - piece_centre(piece);
    const double t2 = t * t;
    /* Odd and even powers apart: two short chains in place of one long one. */
    const double even = c[0] + t2 * (c[2] + t2 * (c[4] + t2 * (c[6] + t2 * c[8])));
    const double odd = c[1] + t2 * (c[3] + t2 * (c[5] + t2 * (c[7] + t2 * c[9])));
    double slope = 0;
    for (int n = COEFFICIENTS - 1; n > 0; n--) {
        slope = slope * t + n * c[n];
    }
    return (kernel_value){MIN(even + t * odd, 1), slope * table->root * table->root};
}

static kernel_value value(const kernel_term *term, kernel_pair pair) {
    if (term->table) {
        return look_up(term, pair);
    }
    const int order = (int)term->values[NU];
    const double rate = 2 * term->values[NU] * term_rate(term);
    const double s = sqrt(rate * pair.measure);
    const double factors[][2] = {{1, 1 / s}, {1 + s, 1}, {1 + s + s * s / 3, (1 + s) / 3}};
    return (kernel_value){factors[order][0] * exp(-s), -rate / 2 * factors[order][1] * exp(-s)};
}

static void shape(const kernel_term *term, const kernel_tile *pairs) {
    const double *p = term->values;
    const double scale = pairs->unit * 2 * p[NU] / (p[LENGTH] * p[LENGTH]);
    term->table ? apply_plain(pairs, term, look_up)
                : apply_curve(pairs, (tile_shape){CURVE_MATERN, (int)p[NU], scale, 0});
}

/* Below 1/2 the curve is steeper than a cusp at distance zero. */
static unsigned forfeits(const double *values) {
    return values[NU] < 0.5 ? TRAIT_SINGLE : 0;
}

static void slopes(const kernel_term *term, kernel_strip strip) {
    for (int i = 0; term->table && i < strip.count; i++) {
        strip.slopes[i] = look_up(term, (kernel_pair){.measure = strip.measures[i]}).slope;
    }
    /* A closed form's slope is its value times -rate / 2, and a ratio of polynomials in s. */
    static const double above[][2] = {{1, 0}, {1, 0}, {1, 1}};
    static const double below[][3] = {{0, 1, 0}, {1, 1, 0}, {3, 3, 1}};
    const int order = term->table ? 0 : (int)term->values[NU];
    const int count = term->table ? 0 : strip.count;
    const double rate = 2 * term->values[NU] * term_rate(term);
    const double *a = above[order];
    const double *b = below[order];
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const double s = sqrt(rate * strip.measures[i]);
        strip.slopes[i] =
            -rate / 2 * strip.values[i] * (a[0] + a[1] * s) / (b[0] + s * (b[1] + s * b[2]));
    }
}

/* In place of the table it sums the mixture, without the nodes that are lost in rounding. */
static const char *write_formula(mercer_context *context, pool *owner, const kernel_term *term) {
    static const char *const factors[] = {"", "(1 + s) * ", "(1 + s + s * s / 3) * "};
    const matern_table *table = term->table;
    if (!table) {
        return pool_format(context, owner, "s = sqrt(2 * nu * measure) / length\n%sdecay(s)",
                           factors[(int)term->values[NU]]);
    }
    mixture sum;
    make_mixture(fmin(table->nu, GAUSSIAN_NU), &sum);
    const char *text = pool_format(context, owner, "root = %s\nx = measure * root * root\nk = 0\n",
                                   number_format(table->root).text);
    for (int i = 0; text && i < NODES; i++) {
        if (sum.weights[i] > DBL_EPSILON) {
            text =
                pool_format(context, owner, "%sk = k + %s * decay(%s * x)\n", text,
                            number_format(sum.weights[i]).text, number_format(sum.rates[i]).text);
        }
    }
    return text ? pool_format(context, owner, "%schoose(x < %s, 1 - %s * pow(x, nu), k)", text,
                              number_format(ldexp(1, LOWEST_EXPONENT)).text,
                              number_format(exp(table->log_ratio)).text)
                : NULL;
}

const kernel_kind matern_kind = {
    .name = "matern",
    .parameters = {{"nu", 1.5, POSITIVE}, {"length", NAN, WIDTH(WIDTH_LENGTH)}},
    .traits = TRAITS_OF_DISTANCE | TRAIT_FORMAT_1,
    .forfeits = forfeits,
    .tabulate = tabulate,
    .measure = MEASURES_SQUARES,
    .value = value,
    .shape = shape,
    .slopes = slopes,
    .write_formula = write_formula,
};

/* (gamma x.z + coef0)^degree, whose features are weighted monomials. */
#include "kernel/basis.h"

enum { DEGREE, GAMMA, COEF0 };

static unsigned forfeits(const double *values) {
    return values[COEF0] < 0 ? TRAIT_DEFINITE | TRAIT_FEATURES : 0;
}

static kernel_value value(const kernel_term *term, kernel_pair pair) {
    const double *p = term->values;
    const double base = p[GAMMA] * pair.measure + p[COEF0];
    return (kernel_value){pow(base, p[DEGREE]),
                          p[DEGREE] * p[GAMMA] * pow(base, fmax(p[DEGREE] - 1, 0))};
}

static void shape(const kernel_term *term, const kernel_tile *pairs) {
    const double *p = term->values;
    apply_curve(pairs, (tile_shape){CURVE_POWER, (int)p[DEGREE], p[GAMMA], p[COEF0]});
}

static kernel_rounding rounding(const kernel_term *term, kernel_extent extent) {
    const double *p = term->values;
    const double size = pow(p[GAMMA] * extent.dot + fabs(p[COEF0]), p[DEGREE]);
    return (kernel_rounding){size, size * extent.growth * (p[DEGREE] + 1)};
}

/* By the multinomial theorem, a monomial of degree g with powers a enters (gamma x.z + coef0)^D
 * with the coefficient D! / ((D - g)! a!) gamma^g coef0^(D - g). The factors are the square roots.
 * Long doubles give the parts room where only their product fits a double. */
static mercer_status prepare(mercer_context *context, pool *owner, basis_plan *plan) {
    const double *p = plan->term->values;
    long double *ways = NULL;
    TRY(monomials_list(context, owner, plan));
    ALLOCATE_RAW(context, owner, plan->factors, plan->count);
    ALLOCATE_RAW(context, owner, ways, plan->count);
    int64_t degree_start = 0;
    int degree = 0;
    long double shared = powl(p[COEF0], p[DEGREE]);
    for (int64_t i = 0; i < plan->count; i++) {
        const monomial *own = (const monomial *)plan->table + i;
        if (i > 0 && own->parent >= degree_start) {
            degree_start = i;
            degree++;
            shared = powl(p[GAMMA], degree) * powl(p[COEF0], p[DEGREE] - degree);
        }
        ways[i] = i > 0 ? ways[own->parent] * (p[DEGREE] - degree + 1) / own->power : 1;
        plan->factors[i] = (double)sqrtl(ways[i] * shared);
    }
    return MERCER_OK;
}

/* A monomial shows its weight, or the name would claim another function. */
static const char *feature_name(const feature_namer *job, long long feature) {
    return name_multiple(job, job->plan.factors[feature], monomial_name(job, feature));
}

static kernel_partials partials(const kernel_term *term, kernel_pair pair) {
    const double *p = term->values;
    const double outer =
        p[DEGREE] * pow(p[GAMMA] * pair.measure + p[COEF0], fmax(p[DEGREE] - 1, 0));
    return (kernel_partials){.by_parameter = {[GAMMA] = outer * pair.measure, [COEF0] = outer}};
}

const kernel_kind poly_kind = {
    .name = "poly",
    .parameters = {{"degree", 3, ANY_DEGREE},
                   {"gamma", 1, .most = DBL_MAX, .tuned = true},
                   {"coef0", 1, ANY_NUMBER}},
    .traits = TRAITS_OF_MAP | TRAIT_SUITS_SCALING | TRAIT_FORMAT_1,
    .forfeits = forfeits,
    .measure = MEASURES_DOT,
    .value = value,
    .shape = shape,
    .partials = partials,
    .rounding = rounding,
    .dimension = monomials_count,
    .advice = MONOMIALS_ADVICE,
    .prepare = prepare,
    .features = monomials_evaluate,
    .feature_name = feature_name,
    .formula = "pow(gamma * measure + coef0, degree)",
    .steps = monomials_steps,
};

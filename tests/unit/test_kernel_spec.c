/* Parsing, default widths, printing and candidate lists. */
#include "kernel_fixture.h"

#include "base/random.h"
#include "kernel/kind.h"

#include <locale.h>

static void expect_same_program(const kernel_function *a, const kernel_function *b) {
    assert_string_equal(a->spec, b->spec);
    assert_int_equal(a->term_count, b->term_count);
    for (int i = 0; i < a->term_count; i++) {
        const kernel_term *x = &a->terms[i];
        const kernel_term *y = &b->terms[i];
        assert_true(x->role == y->role && x->kind == y->kind && x->curve == y->curve &&
                    x->columns == y->columns);
        assert_memory_equal(x->values, y->values, sizeof x->values);
    }
}

static void specs_print_in_full_and_parse_back(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"rbf(2)", "rbf(gamma=2)"},
        {"gaussian(2) + Gaussian(length=0.25) * rbf(length=2)",
         "rbf(gamma=2) + rbf(gamma=8) * rbf(gamma=0.125)"},
        {" RBF ( Gamma = +.5e1 )\n", "rbf(gamma=5)"},
        {"rbf(0.30000000000000004)", "rbf(gamma=0.30000000000000004)"},
        {"2 * rbf()+linear", "2*rbf(gamma=1) + linear"},
        {"poly", "poly(degree=3, gamma=1, coef0=1)"},
        {"poly(0, coef0=-1, gamma=0)", "poly(degree=0, gamma=0, coef0=-1)"},
        {"matern*sigmoid", "matern(nu=1.5, length=1) * sigmoid(gamma=1, coef0=0)"},
        {"constant+chi2+tanimoto", "constant(c=1) + chi2(gamma=1) + tanimoto"},
        {"((precomputed))", "precomputed"},
        {"(linear+linear)*3", "(linear + linear) * 3"},
        {"linear+(linear+(2*linear))", "linear + (linear + 2*linear)"},
        {"2*(3*linear)", "2*(3*linear)"},
        {"fourier(2)", "fourier(order=2, period=6.283185307179586, decay=0)"},
        {"rff(4,seed=9007199254740991)", "rff(features=4, gamma=1, seed=9007199254740991)"},
        {"(monomials(2)|scale(1,2,3))|rotate|first(p=2)|matrix([[1,2],[3,4e0]])",
         "monomials(degree=2, bias=1) | scale(1, 2, 3) | rotate(seed=0) | first(2) | "
         "matrix([[1, 2], [3, 4]])"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const kernel_function first = make_kernel(cases[i][0], 1);
        assert_string_equal(first.spec, cases[i][1]);
        const kernel_function second = make_kernel(first.spec, 1);
        expect_same_program(&first, &second);
    }
}

static void transforms_bind_tightest_then_products(void **state) {
    (void)state;
    const kernel_function kernel = make_kernel("rbf + 2 * linear | first(1) * poly", 3);
    const kernel_term expected[] = {{TERM_OPERAND, .curve = &rbf_kind},
                                    {TERM_OPERAND, .curve = &factor_kind},
                                    {TERM_OPERAND, .curve = &linear_kind},
                                    {.role = TERM_PRODUCT},
                                    {TERM_OPERAND, .curve = &poly_kind},
                                    {.role = TERM_PRODUCT},
                                    {.role = TERM_SUM}};
    assert_int_equal(kernel.term_count, COUNT_OF(expected));
    for (int i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(kernel.terms[i].role, expected[i].role);
        assert_ptr_equal(kernel.terms[i].curve, expected[i].curve);
    }
    assert_int_equal(kernel.depth, 3);
}

static void wrong_specs_name_their_place_and_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "expected a kernel, but the spec ends"},
        {"linear + gauss", "'linear + gauss', at character 10: unknown kernel 'gauss'"},
        {"gauss", "the kernels are constant, linear, poly, rbf, "},
        {"gauss", "monomials, legendre, fourier, rff, relu"},
        {"poly(sigma=1)", "unknown parameter 'sigma'; poly takes degree, gamma, coef0"},
        {"linear(1)", "linear takes no parameters"},
        {"poly(1, 2, 3, 4)", "too many arguments"},
        {"gaussian(1, length=2)", "gamma and length say the same thing"},
        {"rbf(length=2, gamma=1)", "gamma and length say the same thing"},
        {"rbf(length=0)", "length must be positive"},
        {"rbf(length=1e-200)", "makes gamma too large"},
        {"rbf(sigma=1)", "rbf takes gamma, length"},
        {"periodic", "needs a value for period"},
        {"rbf(1, gamma=1)", "gamma is given twice"},
        {"sigmoid(gamma=0,5)", "gamma must be positive"},
        {"sigmoid(gamma=1,5)", "decimals take a point"},
        {"rbf(gamma=nan)", "finite number"},
        {"rbf(gamma=1e999)", "finite decimal number"},
        {"rbf(gamma=0x10)", "finite decimal number"},
        {"poly(gamma=-1)", "zero or positive"},
        {"poly(2.5)", "degree must be a whole number"},
        {"poly(10001)", "limit of 10000"},
        {"monomials", "needs a value for degree"},
        {"rbf(1", "expected ',' or ')'"},
        {"(rbf", "or ')'"},
        {"2rbf", "as in 2*rbf"},
        {"rbf - linear", "character 5"},
        {"-2*rbf", "factor must be positive"},
        {"rbf + 1", "use constant"},
        {"precomputed + rbf", "stands alone"},
        {"2*precomputed", "stands alone"},
        {"rbf(gamma={1, 2})", "compare and risk"},
        {"linear | first({1..2})", "compare and risk"},
        {"rbf | scale(2)", "rbf has no finite feature map"},
        {"poly(coef0=-1) | scale(2)", "poly has no finite feature map"},
        {"(linear + linear) | scale(2)", "sum or product has no finite feature map"},
        {"linear | flip", "are scale, rotate, matrix, first"},
        {"linear | scale()", "finite number"},
        {"linear | matrix([[1, 2], [3]])", "row 2 of the matrix should have 2"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        kernel_function kernel;
        expect_error(kernel_parse(context, &memory, cases[i][0], &kernel), MERCER_ERROR_OPTION,
                     cases[i][1]);
    }
}

static const char *repeat(const char *text, int times) {
    char *result = pool_zeros(context, &memory, (int64_t)strlen(text) * times + 1, 1);
    assert_non_null(result);
    for (char *end = result; times > 0; times--) {
        end = stpcpy(end, text);
    }
    return result;
}

/* The spec passes with `most` copies of `before` and `after`, and fails with one more. */
static void expect_limit(const char *before, const char *after, int most, const char *name) {
    kernel_function kernel;
    for (int times = most; times <= most + 1; times++) {
        const mercer_status status =
            try_kernel(pool_format(context, &memory, "%slinear%s", repeat(before, times),
                                   repeat(after, times)),
                       1, &kernel);
        if (times == most) {
            expect_ok(status);
        } else {
            expect_error(status, MERCER_ERROR_OPTION, name);
        }
    }
}

static void limits_are_refused_by_name(void **state) {
    (void)state;
    expect_limit("(", ")", KERNEL_MOST_NESTING, "limit on nesting");
    expect_limit("rbf+", "", KERNEL_MOST_TERMS - 1, "limit on terms");
    expect_limit("", "|rotate", KERNEL_MOST_TRANSFORMS, "limit on transforms");
    expect_limit(" ", "", KERNEL_MOST_BYTES - 6, "limit on spec length");
}

static void missing_widths_follow_the_spread(void **state) {
    (void)state;
    const double means[] = {2, 0, 0.5};
    double variances[] = {9, 0, 16};
    const kernel_spread spread = {3, means, variances};
    kernel_function kernel;
    expect_ok(kernel_parse(context, &memory, "rbf+matern+exponential+laplacian+chi2+sigmoid+rff(1)",
                           &kernel));
    expect_ok(kernel_resolve(context, &memory, &spread, &kernel));
    const kernel_term *terms = kernel.terms;
    assert_true(terms[0].values[0] == 1.0 / 25 && terms[1].values[1] == 5 &&
                terms[3].values[0] == 5);
    assert_true(terms[5].values[0] == 1.0 / 7 && terms[7].values[0] == 1 / 36.5);
    assert_true(terms[9].values[0] == 1.0 / 25 && terms[11].values[1] == 1.0 / 25);

    variances[0] = INFINITY;
    expect_ok(kernel_parse(context, &memory, "rbf(1)", &kernel));
    expect_ok(kernel_resolve(context, &memory, &spread, &kernel));
    expect_ok(kernel_parse(context, &memory, "rbf", &kernel));
    expect_error(kernel_resolve(context, &memory, &spread, &kernel), MERCER_ERROR_NUMERIC,
                 "scale the data");
}

static void a_decimal_comma_locale_changes_nothing(void **state) {
    (void)state;
    assert_non_null(setlocale(LC_ALL, "de_DE.UTF-8"));
    const kernel_function kernel = make_kernel("1.5*poly(2,0.25)", 1);
    assert_non_null(setlocale(LC_ALL, "C"));
    assert_string_equal(kernel.spec, "1.5*poly(degree=2, gamma=0.25, coef0=1)");
}

static const char *expand_joined(const char *spec) {
    const char **specs = NULL;
    int64_t count = 0;
    expect_ok(kernel_expand(context, &memory, spec, &specs, &count));
    const char *joined = "";
    for (int64_t i = 0; i < count; i++) {
        joined = pool_format(context, &memory, "%s%s;", joined, specs[i]);
    }
    return joined;
}

static void views_print_in_full(void **state) {
    (void)state;
    const mercer_column described[] = {{.name = "a"}, {.name = "it's \"{b}\""}, {.name = "c.1"}};
    encoder learned = {3, 3, 1, .described = described};
    const char *spec = "RBF(2, Scale=[1,0], on=['it''s \"{b}\"',3]) + "
                       "linear(matrix=[[1,2]],on=[c.1,'a'])|scale(2)";
    for (int pass = 0; pass < 2; pass++) {
        kernel_function kernel;
        expect_ok(kernel_parse(context, &memory, spec, &kernel));
        expect_ok(kernel_bind(context, &memory, NULL, &learned, &kernel));
        expect_ok(kernel_resolve(context, &memory, &(kernel_spread){.columns = 3}, &kernel));
        spec = kernel.spec;
        assert_string_equal(spec, "rbf(gamma=2, on=[\"it's \"\"{b}\"\"\", 3], scale=[1, 0]) + "
                                  "linear(on=[c.1, a], matrix=[[1, 2]]) | scale(2)");
        assert_int_equal(kernel.lifted, 2);
    }
    assert_string_equal(expand_joined("rbf(on=['{1}', {1,2}])"),
                        "rbf(on=['{1}', 1]);rbf(on=['{1}', 2]);");
}

static void candidates_expand_in_written_order(void **state) {
    (void)state;
    assert_string_equal(expand_joined("rbf"), "rbf;");
    assert_string_equal(expand_joined("{2,3}*rbf({0.1, 1 })"),
                        "2*rbf(0.1);2*rbf(1);3*rbf(0.1);3*rbf(1);");
    assert_string_equal(expand_joined("relu({1..2, 9, 5 .. 4})"),
                        "relu(1);relu(2);relu(9);relu(5);relu(4);");
    assert_string_equal(expand_joined("rbf(1e{-1..1})"), "rbf(1e-1);rbf(1e0);rbf(1e1);");
}

static void wrong_candidate_lists_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"rbf({})", "number"},
                                           {"rbf({1,})", "number"},
                                           {"rbf({1, 2)", "',' or '}'"},
                                           {"rbf({{1}})", "number"},
                                           {"rbf({0.5..2})", "two whole"},
                                           {"rbf({1...3})", "two whole"},
                                           {"rbf(0.{01, 05})", "hold whole"},
                                           {"poly({1..100}, {0..100})", "candidate count"},
                                           {"rbf({1..1e15})", "candidate count"}};
    const char **specs = NULL;
    int64_t count = 0;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        expect_error(kernel_expand(context, &memory, cases[i][0], &specs, &count),
                     MERCER_ERROR_OPTION, cases[i][1]);
    }
    expect_ok(kernel_expand(context, &memory, "poly({1..100}, {1..100})", &specs, &count));
    assert_int_equal(count, KERNEL_MOST_CANDIDATES);
}

/* Random tokens either fail with a message or give a spec that parses back. */
static void random_specs_fail_cleanly_or_round_trip(void **state) {
    (void)state;
    static const char *const tokens[] = {
        "rbf+", "linear*",  "2*",      "(",       "(",         ")",
        ")",    "+",        "*",       "poly",    "relu(3)",   "(2)",
        "1,",   "[[",       "|rotate", "|scale(", "|first(1)", "|matrix([[1,2]])",
        "{",    "\xc3\xa9", "linear",  "linear)"};
    random_stream stream = {1};
    int accepted = 0;
    for (int trial = 0; trial < 50000; trial++) {
        const char *spec = "";
        for (int i = 0; i <= trial % 7; i++) {
            spec = pool_format(context, &memory, "%s%s", spec,
                               tokens[random_bits(&stream) % COUNT_OF(tokens)]);
        }
        kernel_function first;
        context_begin(context);
        if (try_kernel(spec, 2, &first) == MERCER_OK) {
            const kernel_function second = make_kernel(first.spec, 2);
            expect_same_program(&first, &second);
            accepted++;
        } else {
            assert_true(mercer_context_error(context)[0] != '\0');
        }
        pool_release(&memory);
    }
    assert_true(accepted > 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {KERNEL_TEST(specs_print_in_full_and_parse_back),
                                       KERNEL_TEST(transforms_bind_tightest_then_products),
                                       KERNEL_TEST(wrong_specs_name_their_place_and_cause),
                                       KERNEL_TEST(limits_are_refused_by_name),
                                       KERNEL_TEST(missing_widths_follow_the_spread),
                                       KERNEL_TEST(a_decimal_comma_locale_changes_nothing),
                                       KERNEL_TEST(views_print_in_full),
                                       KERNEL_TEST(candidates_expand_in_written_order),
                                       KERNEL_TEST(wrong_candidate_lists_are_refused),
                                       KERNEL_TEST(random_specs_fail_cleanly_or_round_trip)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

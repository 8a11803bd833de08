/* Explicit maps and their transforms, against their definitions. */
#include "kernel_fixture.h"

static matrix dense(int64_t rows, int64_t columns, const double *values) {
    return (matrix){.rows = rows, .columns = columns, .values = values};
}

static const double *design(const kernel_function *kernel, const matrix *points) {
    double *features = new_doubles(points->rows * kernel_dimension(kernel));
    const selection chosen = select_all(points);
    expect_ok(kernel_features(context, kernel, &chosen, features));
    return features;
}

static const double *features_of(const char *spec, matrix points) {
    const kernel_function kernel = make_kernel(spec, points.columns);
    return design(&kernel, &points);
}

static double inner(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static void expect_features(const char *spec, int64_t inputs, const double *point, int64_t count,
                            const double *expected, const char *expected_names) {
    const kernel_function kernel = make_kernel(spec, inputs);
    assert_int_equal(kernel_dimension(&kernel), count);
    const double *features = features_of(spec, dense(1, inputs, point));
    const char **names = NULL;
    expect_ok(
        kernel_feature_names(context, &memory, &kernel, (const char *[]){"a", "b", "c"}, &names));
    const char *joined = "";
    for (int64_t i = 0; i < count; i++) {
        expect_near(features[i], expected[i], 1e-14);
        joined = pool_format(context, &memory, "%s %s", joined, names[i]);
    }
    assert_string_equal(joined + 1, expected_names);
}

static void features_and_names_follow_their_definitions(void **state) {
    (void)state;
    const double x[] = {2, 3, 5};
    expect_features("monomials(2)", 3, x, 10, (double[]){1, 2, 3, 5, 4, 6, 10, 9, 15, 25},
                    "1 a b c a^2 a*b a*c b^2 b*c c^2");
    expect_features("monomials(3, bias=0)", 2, x, 9, (double[]){2, 3, 4, 6, 9, 8, 12, 18, 27},
                    "a b a^2 a*b b^2 a^3 a^2*b a*b^2 b^3");
    expect_features("constant(3)", 3, x, 1, (double[]){3}, "3");
    expect_features("poly(2, 2, 1)", 1, x, 3, (double[]){1, 4, 8}, "1 2*a 2*a^2");
    expect_features("legendre(2)", 1, x, 3, (double[]){1, sqrt(3) * 2, sqrt(5) * 5.5},
                    "1 legendre1(a) legendre2(a)");
    const double angle = 2 * M_PI * 2 / 7;
    expect_features("fourier(2, 7, 1)", 1, x, 5,
                    (double[]){1, M_SQRT2 * cos(angle), M_SQRT2 * sin(angle),
                               M_SQRT2 * cos(2 * angle) / 2, M_SQRT2 * sin(2 * angle) / 2},
                    "1 cos1(a) sin1(a) cos2(a) sin2(a)");
    expect_features("linear | scale(1, -2, 3) | first(2)", 3, x, 2, (double[]){2, -6}, "a -2*b");
    expect_features("linear | first(2) | matrix([[1, 1], [0, 2], [3, 0]]) | scale(2)", 3, x, 3,
                    (double[]){10, 12, 12}, "2*matrix1 2*matrix2 2*matrix3");
}

static void weighted_monomials_reproduce_poly(void **state) {
    (void)state;
    const double x[] = {0.3, -1.1, 0.7, 0.9, 0.2, -0.4};
    const double settings[][2] = {{1, 1}, {0.5, 3}, {2, 0}, {0, 2}};
    for (int degree = 0; degree <= 6; degree++) {
        for (int i = 0; i < COUNT_OF(settings); i++) {
            const double gamma = settings[i][0];
            const double coef0 = settings[i][1];
            const char *spec =
                pool_format(context, &memory, "poly(%d, %g, %g)", degree, gamma, coef0);
            const int count = (degree + 1) * (degree + 2) * (degree + 3) / 6;
            const double *features = features_of(spec, dense(2, 3, x));
            expect_near(inner(features, features + count, count),
                        pow(gamma * inner(x, x + 3, 3) + coef0, degree),
                        1e-14 * pow(gamma + coef0, degree));
        }
    }
}

/* By the midpoint rule on (-1, 1), whose error here is below 1e-5. */
static void legendre_and_fourier_are_orthonormal(void **state) {
    (void)state;
    enum { ROWS = 20000, COUNT = 9 };
    double *x = new_doubles(ROWS);
    for (int i = 0; i < ROWS; i++) {
        x[i] = (2 * i + 1.0) / ROWS - 1;
    }
    const char *const specs[] = {"legendre(8)", "fourier(4, period=2)"};
    for (int which = 0; which < COUNT_OF(specs); which++) {
        const double *z = features_of(specs[which], dense(ROWS, 1, x));
        for (int pair = 0; pair < COUNT * COUNT; pair++) {
            double sum = 0;
            for (int i = 0; i < ROWS; i++) {
                sum += z[i * COUNT + pair / COUNT] * z[i * COUNT + pair % COUNT];
            }
            expect_near(sum / ROWS, pair / COUNT == pair % COUNT, 1e-5);
        }
    }
}

/* relu tends to the arc-cosine kernel of (x / sqrt(d), 1). The sampling errors are below 0.01. */
static void random_features_approach_their_kernels(void **state) {
    (void)state;
    enum { COUNT = 200000 };
    const double x[] = {0.5, -1, 1, 0.5};
    const double *z = features_of("rff(200000, 0.3)", dense(2, 2, x));
    expect_near(inner(z, z + COUNT, COUNT), exp(-0.3 * 2.5), 0.01);
    expect_near(inner(z, z, COUNT), 1, 0.01);
    z = features_of("relu(200000)", dense(2, 2, x));
    const double squared_norm = 1.25 / 2 + 1;
    const double angle = acos(1 / squared_norm);
    expect_near(inner(z, z + COUNT, COUNT),
                squared_norm * (sin(angle) + (M_PI - angle) * cos(angle)) / M_PI, 0.03);
    expect_near(inner(z, z, COUNT), squared_norm, 0.03);
    expect_near(features_of("rff(1, 0.3)", dense(1, 2, x))[0],
                features_of("rff(4, 0.3)", dense(1, 2, x))[0] * 2, 1e-15);
}

/* The numbers drawn are a row of weights for each input, then the phases. */
static void random_fourier_features_are_cosines_of_the_draws(void **state) {
    (void)state;
    enum { COUNT = 512, INPUTS = 7 };
    const double x[] = {0.5, 0, -1, 2, 0, 0.25, 3};
    const kernel_function kernel = make_kernel("rff(512, 0.5)", INPUTS);
    const double *z = features_of(kernel.spec, dense(1, INPUTS, x));
    for (int i = 0; i < COUNT; i++) {
        double phase = kernel.drawn[INPUTS * COUNT + i];
        for (int j = 0; j < INPUTS; j++) {
            phase += x[j] * kernel.drawn[j * COUNT + i];
        }
        expect_near(16 * z[i], cos(phase), 1e-14);
    }
    for (int exponent = 40; exponent < 130; exponent++) {
        z = features_of("rff(512, 0.5)", dense(1, 1, (double[]){ldexp(1, exponent)}));
        for (int i = 0; i < COUNT; i++) {
            expect_near(16 * z[i], 0, 1 + 1e-15);
        }
    }
}

/* Under Haar measure on 3 by 3 matrices, each entry is uniform on (-1, 1), and the trace has mean
 * 0 and variance 1. */
static void rotations_are_orthogonal_and_haar(void **state) {
    (void)state;
    enum { SEEDS = 4000 };
    const double identity[] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    double means[9] = {0};
    double fourths[9] = {0};
    double trace_squares = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        const char *spec = pool_format(context, &memory, "linear | rotate(%d)", seed);
        const double *q = features_of(spec, dense(3, 3, identity));
        for (int64_t i = 0; i < 9; i++) {
            expect_near(inner(q + i / 3 * 3, q + i % 3 * 3, 3), identity[i], 4e-15);
            means[i] += q[i] / SEEDS;
            fourths[i] += pow(q[i], 4) / SEEDS;
        }
        trace_squares += pow(q[0] + q[4] + q[8], 2) / SEEDS;
    }
    for (int i = 0; i < 9; i++) {
        expect_near(means[i], 0, 0.04);
        expect_near(fourths[i], 0.2, 0.02);
    }
    expect_near(trace_squares, 1, 0.1);
}

static void dimensions_are_counted_before_any_work(void **state) {
    (void)state;
    kernel_function kernel = make_kernel("monomials(3, bias=0)", 10);
    assert_int_equal(kernel_dimension(&kernel), 285);
    kernel = make_kernel("poly(33)", 33);
    assert_int_equal(kernel_dimension(&kernel), 7219428434016265740); /* C(66, 33) */
    kernel = make_kernel("poly(34)", 33);
    assert_int_equal(kernel_dimension(&kernel), INT64_MAX);
    expect_error(kernel_features(context, &kernel, NULL, NULL), MERCER_ERROR_INPUT, "more than");
    const char *const without[] = {"rbf", "poly(coef0=-1)", "linear + linear", "2*relu(3)"};
    for (int i = 0; i < COUNT_OF(without); i++) {
        kernel = make_kernel(without[i], 2);
        assert_int_equal(kernel_dimension(&kernel), 0);
        expect_error(kernel_features(context, &kernel, NULL, NULL), MERCER_ERROR_OPTION,
                     "no explicit features");
    }
}

static void maps_that_do_not_fit_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"monomials(degree=5, bias=0)", "has 96,560,645 features"},
        {"monomials(degree=5, bias=0)", "the kernel poly"},
        {"monomials(0, 0)", "no features"},
        {"legendre(3)", "takes one input"},
        {"linear | first(101)", "more than the 100 features"},
        {"linear | scale(1, 2)", "scale has 2 numbers"},
        {"linear | matrix([[1, 2, 3]])", "matrix has 3 columns"}};
    kernel_function kernel;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        expect_error(try_kernel(cases[i][0], 100, &kernel), MERCER_ERROR_INPUT, cases[i][1]);
    }
    context->options.memory = 1 << 20;
    expect_error(try_kernel("monomials(2) | rotate", 100, &kernel), MERCER_ERROR_MEMORY,
                 "random map");
}

static void overflow_names_its_row(void **state) {
    (void)state;
    const matrix points = dense(3, 1, (double[]){1, 2, 1e200});
    const kernel_function kernel = make_kernel("monomials(2)", 1);
    const selection chosen = {.points = &points, .rows = (int64_t[]){2, 0}, .count = 2};
    expect_error(kernel_features(context, &kernel, &chosen, new_doubles(6)), MERCER_ERROR_NUMERIC,
                 "row 3");
}

static const double SAMPLE[] = {0.5, 0, -2, 0, 0, 0, 1.25, 3, 0};
static const char *const MIXED[] = {"poly(3) | rotate(1) | first(7)",
                                    "relu(11) | rotate | scale(2)",
                                    "rff(9, 2) | first(3) | matrix([[1, 2, 3]])", "linear"};

static void layout_and_batch_do_not_change_a_row(void **state) {
    (void)state;
    const matrix points = dense(3, 3, SAMPLE);
    const matrix singles = {3, 3, .singles = (float[]){0.5F, 0, -2, 0, 0, 0, 1.25F, 3, 0}};
    const matrix sparse = {3, 3, .values = (double[]){0.5, -2, 1.25, 3},
                           .offsets = (int64_t[]){0, 2, 2, 4}, .indices = (int32_t[]){0, 2, 0, 1}};
    for (int i = 0; i < COUNT_OF(MIXED); i++) {
        const kernel_function kernel = make_kernel(MIXED[i], 3);
        const int64_t count = kernel_dimension(&kernel);
        const size_t bytes = (size_t)count * sizeof(double);
        const double *expected = design(&kernel, &points);
        assert_memory_equal(design(&kernel, &singles), expected, 3 * bytes);
        assert_memory_equal(design(&kernel, &sparse), expected, 3 * bytes);
        assert_memory_equal(features_of(MIXED[i], dense(1, 3, SAMPLE + 6)), expected + 2 * count,
                            bytes);
    }
}

static void transforming_the_base_gives_the_features(void **state) {
    (void)state;
    const char *const bases[] = {"poly(degree=3, gamma=1, coef0=1)", "relu(features=11, seed=0)",
                                 "rff(features=9, gamma=2, seed=0)", "linear"};
    const matrix points = dense(3, 3, SAMPLE);
    for (int i = 0; i < COUNT_OF(MIXED); i++) {
        const kernel_function kernel = make_kernel(MIXED[i], 3);
        kernel_function base;
        expect_ok(kernel_base(context, &memory, &kernel, &base));
        assert_string_equal(base.spec, bases[i]);
        const int64_t count = 3 * kernel_dimension(&kernel);
        double *features = new_doubles(count);
        expect_ok(kernel_transform(context, &kernel, 3, design(&base, &points), features));
        assert_memory_equal(features, design(&kernel, &points), (size_t)count * sizeof(double));
    }
}

static void lifted_points_hold_inputs_then_maps(void **state) {
    (void)state;
    const matrix points = dense(2, 2, (double[]){2, 3, 5, 7});
    matrix lifted;
    kernel_function kernel = make_kernel("rbf + linear", 2);
    expect_ok(kernel_lift(context, &memory, &kernel, &points, &lifted));
    assert_ptr_equal(lifted.values, points.values);

    kernel = make_kernel("monomials(1) * rbf + linear | first(1) | scale(10)", 2);
    expect_ok(kernel_lift(context, &memory, &kernel, &points, &lifted));
    const double expected[] = {2, 3, 1, 2, 3, 20, 5, 7, 1, 5, 7, 50};
    assert_memory_equal(lifted.values, expected, sizeof expected);
    const kernel_term *terms = kernel.terms;
    assert_true(kernel.starts[terms[0].block] == 2 && terms[0].columns == 3);
    assert_true(kernel.starts[terms[1].block] == 0 && terms[1].columns == 2);
    assert_true(kernel.starts[terms[3].block] == 5 && terms[3].columns == 1);

    kernel = make_kernel("2*monomials(1) + constant", 2);
    expect_ok(kernel_lift(context, &memory, &kernel, &points, &lifted));
    assert_int_equal(lifted.columns, 3);
    assert_memory_equal(lifted.values, ((double[]){1, 2, 3, 1, 5, 7}), 6 * sizeof(double));
}

static mercer_status restore(const char *spec, int64_t inputs, const double *drawn, int64_t count,
                             kernel_function *result) {
    TRY(kernel_parse(context, &memory, spec, result));
    return kernel_restore(context, &memory, inputs, drawn, count, result);
}

static void restoring_uses_the_saved_numbers(void **state) {
    (void)state;
    const matrix points = dense(3, 3, SAMPLE);
    const kernel_function saved = make_kernel("rff(5, seed=1) | rotate(1) + relu(4, 1)", 3);
    kernel_function restored;
    expect_ok(restore("rff(5, 1, 2) | rotate(2) + relu(4, 2)", 3, saved.drawn, saved.drawn_count,
                      &restored));
    matrix before;
    matrix after;
    expect_ok(kernel_lift(context, &memory, &saved, &points, &before));
    expect_ok(kernel_lift(context, &memory, &restored, &points, &after));
    assert_memory_equal(before.values, after.values, 27 * sizeof(double));

    expect_error(restore("rbf", 3, NULL, 0, &restored), MERCER_ERROR_INPUT, "no width");
    expect_error(restore("linear", INT64_MAX, NULL, 0, &restored), MERCER_ERROR_INPUT, "inputs");
    expect_error(restore("relu(1e6) | rotate", INT32_MAX, NULL, 0, &restored), MERCER_ERROR_INPUT,
                 "but has 0");
    expect_error(restore("relu(1)", 1, (double[]){1, NAN}, 2, &restored), MERCER_ERROR_INPUT,
                 "not finite");
}

static void cancelling_stops_draws_and_rows(void **state) {
    (void)state;
    const matrix points = dense(3, 3, SAMPLE);
    kernel_function kernel = make_kernel("monomials(2)", 3);
    atomic_store(&context->cancelled, true);
    matrix lifted;
    assert_int_equal(kernel_lift(context, &memory, &kernel, &points, &lifted), MERCER_CANCELLED);
    assert_int_equal(try_kernel("relu(4)", 3, &kernel), MERCER_CANCELLED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(features_and_names_follow_their_definitions),
        KERNEL_TEST(weighted_monomials_reproduce_poly),
        KERNEL_TEST(legendre_and_fourier_are_orthonormal),
        KERNEL_TEST(random_features_approach_their_kernels),
        KERNEL_TEST(random_fourier_features_are_cosines_of_the_draws),
        KERNEL_TEST(rotations_are_orthogonal_and_haar),
        KERNEL_TEST(dimensions_are_counted_before_any_work),
        KERNEL_TEST(maps_that_do_not_fit_are_refused),
        KERNEL_TEST(overflow_names_its_row),
        KERNEL_TEST(layout_and_batch_do_not_change_a_row),
        KERNEL_TEST(transforming_the_base_gives_the_features),
        KERNEL_TEST(lifted_points_hold_inputs_then_maps),
        KERNEL_TEST(restoring_uses_the_saved_numbers),
        KERNEL_TEST(cancelling_stops_draws_and_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

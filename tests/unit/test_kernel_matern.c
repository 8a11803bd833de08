/* The Matern table against Bessel functions, closed forms and limits. */
#include "kernel_fixture.h"

#include "kernel/kind.h"

#include <float.h>

static const double TOLERANCE = 5e-15;

/* A nu that has a closed form is moved by a roundoff, so that it gets a table. */
static const kernel_term *make_table(double nu, double length) {
    nu = nu == 0.5 || nu == 2.5 ? nextafter(nu, 0) : nu;
    const kernel_term *term =
        make_kernel(pool_format(context, &memory, "matern(%.17g, %.17g)", nu, length), 1).terms;
    assert_non_null(term->table);
    return term;
}

static double matern_value(const kernel_term *term, double square) {
    return term->kind->value(term, (kernel_pair){.measure = square}).value;
}

/* 2^(1 - nu) s^nu K_nu(s) / Gamma(nu) at s = sqrt(2 nu) r, by mpmath with 40 digits. */
static void values_match_bessel_functions(void **state) {
    (void)state;
    static const double distances[] = {1e-40, 1e-9, 1e-4, 0.3, 1, 2.5, 9};
    static const struct {
        double nu, values[7];
    } cases[] = {
        {1e-06,
         {0.0001975415199522794, 5.479925654849849e-5, 3.177440233565746e-5, 1.576204859428299e-5,
          1.335414491849875e-5, 1.152162082600832e-5, 8.960180989258131e-6}},
        {0.01,
         {0.8479439587040689, 0.3661249181202535, 0.2019985515294787, 0.06345461850816906,
          0.04089263417275977, 0.02419204131901877, 0.005778865173725936}},
        {0.3,
         {1.0, 0.9999967408803387, 0.9967408824777782, 0.6176891758790315, 0.3076751482330896,
          0.08312157986973595, 0.0004284704759499548}},
        {0.8999,
         {1.0, 0.9999999999999997, 0.9999997404994498, 0.8485848962110786, 0.433382083562452,
          0.07670541061887426, 1.985789277734544e-5}},
        {0.9,
         {1.0, 0.9999999999999997, 0.9999997407976301, 0.8486007689749754, 0.4333937852325014,
          0.0767041079435806, 1.985020231206264e-5}},
        {0.999999,
         {1.0, 1.0, 0.9999999052022054, 0.8628575994269478, 0.4443424211480893, 0.07543682221814738,
          1.364892015932565e-5}},
        {1,
         {1.0, 1.0, 0.9999999052030168, 0.8628577272659156, 0.444342523632236, 0.07543680990891212,
          1.364887069401965e-5}},
        {2,
         {1.0, 1.0, 0.9999999900000009, 0.9216549404009526, 0.5075195091321117, 0.06636179640279325,
          8.065805339434444e-7}},
        {3.7,
         {1.0, 1.0, 0.9999999931481482, 0.9411619259158155, 0.5479569391158049, 0.05893991767028262,
          3.921125884658377e-8}},
        {25,
         {1.0, 1.0, 0.9999999947916667, 0.9542521173497516, 0.5974323392589057, 0.04686225879769599,
          5.293961760139201e-13}},
        {1000,
         {1.0, 1.0, 0.999999994994995, 0.9559553915814348, 0.6063032030052086, 0.04401406138147791,
          5.408041768045503e-18}}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const kernel_function kernel =
            make_kernel(pool_format(context, &memory, "matern(%.17g, 4)", cases[i].nu), 1);
        for (int j = 0; j < COUNT_OF(distances); j++) {
            expect_near(matern_value(kernel.terms, 16 * distances[j] * distances[j]),
                        cases[i].values[j], TOLERANCE);
        }
    }
}

/* The steps are fine enough to land in every piece of each table. */
static void values_match_closed_forms_everywhere(void **state) {
    (void)state;
    const kernel_term *rough = make_table(0.5, 1);
    const kernel_term *smooth = make_table(2.5, 1);
    const kernel_term *huge = make_table(1e18, 1);
    const kernel_term *largest = make_table(DBL_MAX, 1);
    for (int step = -4000; step < 1000; step++) {
        const double r = exp(step / 128.0);
        const double s = sqrt(5) * r;
        expect_near(matern_value(rough, r * r), exp(-r), TOLERANCE);
        expect_near(matern_value(smooth, r * r), (1 + s + s * s / 3) * exp(-s), TOLERANCE);
        expect_near(matern_value(huge, r * r), exp(-r * r / 2), TOLERANCE);
        expect_near(matern_value(largest, r * r), exp(-r * r / 2), TOLERANCE);
    }
}

static void extreme_arguments_fall_from_one_to_zero(void **state) {
    (void)state;
    static const double sizes[] = {DBL_TRUE_MIN, 1e-200, 1e-17, 0.7, 1e34, DBL_MAX};
    for (int i = 0; i < COUNT_OF(sizes) * COUNT_OF(sizes); i++) {
        const kernel_term *table =
            make_table(sizes[i / COUNT_OF(sizes)], sizes[i % COUNT_OF(sizes)]);
        double previous = matern_value(table, 0);
        assert_true(previous == 1 && matern_value(table, INFINITY) == 0);
        for (int exponent = -1074; exponent < 1024; exponent++) {
            const double value = matern_value(table, ldexp(1, exponent));
            assert_true(value >= 0 && value <= 1 && value <= previous + TOLERANCE);
            previous = value;
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {KERNEL_TEST(values_match_bessel_functions),
                                       KERNEL_TEST(values_match_closed_forms_everywhere),
                                       KERNEL_TEST(extreme_arguments_fall_from_one_to_zero)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

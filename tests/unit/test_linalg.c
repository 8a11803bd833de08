/* Linear algebra that is cut into tiles, against plain sums. */
#include "base/random.h"
#include "kernel_fixture.h"
#include "linalg/linalg.h"

#include <stdlib.h>

static random_stream stream = {3};

static int open_threaded(void **state) {
    (void)state;
    const mercer_context_options options = {.size = sizeof options, .threads = 3};
    return mercer_context_create(&options, &context) != MERCER_OK;
}

#define LINALG_TEST(name) cmocka_unit_test_setup_teardown(name, open_threaded, close_fixture)

/* Part of a wider matrix, so that the stride is not the width. */
static dense draw(int64_t rows, int64_t columns, bool single, bool transposed) {
    dense a;
    expect_ok(dense_allocate(context, &memory, transposed ? columns : rows,
                             (transposed ? rows : columns) + 3, single, &a));
    a.columns -= 3;
    a = transposed ? dense_transpose(a) : a;
    for (int64_t at = 0; at < rows * columns; at++) {
        dense_set(a, at / columns, at % columns, random_normal(&stream));
    }
    return a;
}

static dense copy_of(dense a) {
    const dense copy = draw(a.rows, a.columns, false, false);
    dense_copy(a, copy);
    return copy;
}

static dense mirror_lower(dense a) {
    const dense whole = copy_of(a);
    for (int64_t i = 0; i < a.rows; i++) {
        for (int64_t j = 0; j < i; j++) {
            dense_set(whole, j, i, dense_get(a, i, j));
        }
    }
    return whole;
}

static double entry_of_product(dense a, dense b, int64_t i, int64_t j) {
    double sum = 0;
    for (int64_t k = 0; k < a.columns; k++) {
        sum += dense_get(a, i, k) * dense_get(b, k, j);
    }
    return sum;
}

/* Whether c = alpha a b + beta before, on a lattice of entries that meets every tile. */
static void expect_product(double alpha, dense a, dense b, double beta, dense before, dense c,
                           double tolerance) {
    for (int64_t i = 0; i < c.rows; i++) {
        for (int64_t j = i % MIN(c.columns, 7); j < c.columns; j += 7) {
            expect_near(dense_get(c, i, j),
                        alpha * entry_of_product(a, b, i, j) + beta * dense_get(before, i, j),
                        tolerance);
        }
    }
}

static void test_products_of_every_shape_and_form(void **state) {
    (void)state;
    static const int shapes[][3] = {{1, 1, 1},      {3, 0, 2},     {1, 900, 1100},
                                    {1100, 900, 1}, {2100, 70, 9}, {270, 40, 330}};
    for (int s = 0; s < COUNT_OF(shapes); s++) {
        for (int form = 0; form < 4; form++) {
            const bool single = (s + form) % 3 == 0;
            const dense a = draw(shapes[s][0], shapes[s][1], single && form < 2, form & 1);
            const dense b = draw(shapes[s][1], shapes[s][2], single, form & 2);
            const dense c = draw(a.rows, b.columns, a.single, false);
            const dense before = copy_of(c);
            expect_ok(linalg_multiply(context, -2, a, b, 0.5, c));
            expect_product(-2, a, b, 0.5, before, c, single ? 2e-3 : 1e-11);
            pool_release(&memory);
        }
    }
}

static void test_symmetric_products_read_only_the_lower_triangle(void **state) {
    (void)state;
    static const int shapes[][2] = {{1, 5}, {1, 701}, {3, 645}, {9, 701}};
    for (int at = 0; at < 2 * COUNT_OF(shapes); at++) {
        const int *shape = shapes[at / 2];
        const dense a = draw(shape[0], shape[1], false, false);
        const dense b = draw(shape[1], shape[1], at % 2, false);
        const dense c = draw(shape[0], shape[1], false, false);
        const dense before = copy_of(c);
        expect_ok(linalg_multiply_symmetric(context, 3, a, b, -1, c));
        expect_product(3, a, mirror_lower(b), -1, before, c, b.single ? 2e-3 : 1e-11);
        pool_release(&memory);
    }
}

static void test_cholesky_solves_a_square(void **state) {
    (void)state;
    enum { ORDER = 530 };
    const dense a = draw(ORDER + 70, ORDER, false, false);
    const dense factor = draw(ORDER, ORDER, false, false);
    expect_ok(linalg_square(context, a, factor));
    const dense square = mirror_lower(factor);
    expect_product(1, dense_transpose(a), a, 0, square, square, 1e-10);

    cholesky_outcome outcome = CHOLESKY_INDEFINITE;
    expect_ok(linalg_cholesky(context, factor, &outcome));
    assert_int_equal(outcome, CHOLESKY_DONE);
    const dense targets = draw(70, ORDER, false, false);
    const dense solved = copy_of(targets);
    expect_ok(linalg_solve_cholesky(context, factor, solved));
    expect_product(1, solved, square, 0, targets, targets, 1e-9);

    for (int row = 1; row < ORDER; row += ORDER / 2 - 1) {
        const dense spoilt = copy_of(square);
        dense_set(spoilt, row, row, -1);
        expect_ok(linalg_cholesky(context, spoilt, &outcome));
        assert_int_equal(outcome, CHOLESKY_INDEFINITE);
    }
}

static dense identity(int64_t order) {
    dense result;
    expect_ok(dense_zeros(context, &memory, order, order, &result));
    for (int64_t i = 0; i < order; i++) {
        dense_set(result, i, i, 1);
    }
    return result;
}

/* The covariance min(i, j) + 1 of a random walk has a tridiagonal inverse, and a factor of ones.
 * This one's rows and columns are also scaled. Above the diagonal it holds NaN. */
static void test_the_inverse_of_a_random_walk(void **state) {
    (void)state;
    static const int orders[] = {1, 5, 32, 33, 47, 48, 95, 257, 1537};
    for (const int *n = orders; n < orders + COUNT_OF(orders); n++) {
        const dense a = draw(*n, *n, false, false);
        for (int at = 0; at < *n * *n; at++) {
            const int i = at / *n;
            const int j = at % *n;
            dense_set(a, i, j, j > i ? NAN : (j + 1.0) * (1 + i % 7) * (1 + j % 7));
        }
        cholesky_outcome outcome = CHOLESKY_INDEFINITE;
        expect_ok(linalg_cholesky(context, a, &outcome));
        assert_int_equal(outcome, CHOLESKY_DONE);
        expect_ok(linalg_invert_cholesky(context, a));
        for (int at = 0; at < *n * *n; at++) {
            const int i = at / *n;
            const int j = at % *n;
            expect_near(dense_get(a, i, j) * (1 + i % 7) * (1 + j % 7),
                        i == j ? 1 + (i + 1 < *n) : -(abs(i - j) == 1), 1e-9);
        }
        pool_release(&memory);
    }
}

static void test_an_inverse_undoes_its_matrix(void **state) {
    (void)state;
    enum { ORDER = 301 };
    const dense inverse = draw(ORDER, ORDER, false, false);
    expect_ok(linalg_square(context, draw(ORDER + 70, ORDER, false, false), inverse));
    const dense square = mirror_lower(inverse);
    cholesky_outcome outcome = CHOLESKY_INDEFINITE;
    expect_ok(linalg_cholesky(context, inverse, &outcome));
    expect_ok(linalg_invert_cholesky(context, inverse));
    expect_product(1, square, inverse, 0, square, identity(ORDER), 1e-11);
}

static dense scale_rows(dense a, const double *factors) {
    const dense scaled = copy_of(a);
    for (int64_t at = 0; at < a.rows * a.columns; at++) {
        scaled.values[dense_place(scaled, at / a.columns, at % a.columns)] *=
            factors[at / a.columns];
    }
    return scaled;
}

static void test_decompositions_give_back_their_matrix(void **state) {
    (void)state;
    enum { ORDER = 400, NARROW = 150 };
    double *values = new_doubles(ORDER);
    const dense vectors = draw(ORDER, ORDER, false, false);
    const dense symmetric = mirror_lower(vectors);
    expect_ok(linalg_eigen(context, vectors, values, NULL));
    expect_product(1, dense_transpose(vectors), scale_rows(vectors, values), 0, symmetric,
                   symmetric, 1e-10);

    for (int wide = 0; wide < 2; wide++) {
        const dense a = draw(wide ? NARROW : ORDER, wide ? ORDER : NARROW, false, false);
        const dense left = draw(a.rows, NARROW, false, false);
        const dense right = draw(NARROW, a.columns, false, false);
        expect_ok(linalg_svd(context, copy_of(a), left, values, right, NULL));
        expect_product(1, left, scale_rows(right, values), 0, a, a, 1e-10);
    }
}

static void test_a_decomposition_stops_at_the_time_limit(void **state) {
    (void)state;
    enum { ORDER = 200 };
    bool out_of_time = false;
    context->deadline = 0;
    expect_ok(
        linalg_eigen(context, draw(ORDER, ORDER, false, false), new_doubles(ORDER), &out_of_time));
    assert_true(out_of_time);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LINALG_TEST(test_products_of_every_shape_and_form),
        LINALG_TEST(test_symmetric_products_read_only_the_lower_triangle),
        LINALG_TEST(test_cholesky_solves_a_square),
        LINALG_TEST(test_the_inverse_of_a_random_walk),
        LINALG_TEST(test_an_inverse_undoes_its_matrix),
        LINALG_TEST(test_decompositions_give_back_their_matrix),
        LINALG_TEST(test_a_decomposition_stops_at_the_time_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

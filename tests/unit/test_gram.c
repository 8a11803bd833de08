/* The Gram operator against each kernel's formula, in every layout, precision and instruction set.
 */
#include "base/random.h"
#include "gram/tiles/panel.h"
#include "kernel_fixture.h"

#include <stdlib.h>

/* Over two float32 panels and two tiles, and a multiple of neither. */
enum { ROWS = 133, SOURCES = 101, FUNCTIONS = 3 };
/* The actual error may exceed gram_rounding's likely one by this much. */
static const double ROUNDING_FACTOR = 4;

typedef struct sums {
    long double dot, squares, magnitudes, chi2;
} sums;

typedef struct formula {
    const char *spec;
    long double (*value)(sums s);
} formula;

#define FORMULA(name, expression)                                                                  \
    static long double name(sums s) {                                                              \
        const long double r = sqrtl(s.squares);                                                    \
        (void)r;                                                                                   \
        return (expression);                                                                       \
    }
FORMULA(constant, 9)
FORMULA(linear, s.dot)
FORMULA(poly, powl(s.dot / 4 + 1.5, 3))
FORMULA(sigmoid, tanhl(s.dot / 8 - 0.5))
FORMULA(tanimoto, s.squares + s.dot == 0 ? 1 : s.dot / (s.squares + s.dot))
FORMULA(chi2, expl(-s.chi2 / 4))
FORMULA(algebra, (2 * expl(-s.squares / 4) + s.dot) * powl(s.dot + 1, 2) + 0.25)
FORMULA(mapped, 9 * s.dot + expl(-s.squares / 4))
FORMULA(rbf, expl(-s.squares / 4))
FORMULA(exponential, expl(-r / 2))
FORMULA(matern3, (1 + r) * expl(-r))
FORMULA(matern5, (1 + r + r * r / 3) * expl(-r))
FORMULA(matern7, (1 + r + 2 * r * r / 5 + r * r * r / 15) * expl(-r))
FORMULA(laplacian, expl(-s.magnitudes / 4))
FORMULA(distances, expl(-s.squares / 4) * expl(-s.magnitudes / 4) + 3 * expl(-r / 2))

static const formula DOT_KERNELS[] = {
    {"constant(c=3)", constant},
    {"linear", linear},
    {"poly(degree=3, gamma=0.25, coef0=1.5)", poly},
    {"sigmoid(gamma=0.125, coef0=-0.5)", sigmoid},
    {"tanimoto", tanimoto},
    {"chi2(gamma=0.25)", chi2},
    {"(2*rbf(gamma=0.25) + linear) * poly(degree=2) + constant(c=0.5)", algebra},
    {"linear | scale(3) + rbf(gamma=0.25)", mapped},
    {NULL, NULL},
};

static const formula DISTANCE_KERNELS[] = {
    {"rbf(gamma=0.25)", rbf},
    {"exponential(length=2)", exponential},
    {"matern(nu=0.5, length=2)", exponential},
    {"matern(nu=1.5, length=1.7320508075688772)", matern3},
    {"matern(nu=2.5, length=2.23606797749979)", matern5},
    {"matern(nu=3.5, length=2.6457513110645907)", matern7},
    {"laplacian(gamma=0.25)", laplacian},
    {"rbf(gamma=0.25) * laplacian(gamma=0.25) + 3*exponential(length=2)", distances},
    {NULL, NULL},
};

typedef struct cloud {
    int64_t columns;
    double spread;
    double offset;  /* added to the first column */
    double nearest; /* if not 0, each odd row lies about this far from the one before */
    enum { NORMAL, BINARY, NEARLY_BINARY, WORDS } values;
} cloud;

typedef enum layout { DOUBLES, SINGLES, SPARSE, LAYOUTS } layout;

/* Half are zero. Of words, a few are common and most are rare. */
static double draw_value(cloud shape, int64_t row, int64_t column, random_stream *stream) {
    const double value = fmax(random_normal(stream), 0) * shape.spread;
    switch (shape.values) {
    case BINARY:
        return value > 0 || (row == 9 && column < 300); /* more ones than a byte can count */
    case NEARLY_BINARY:
        return (value > 0) * (row == 70 ? 0.75 : 1);
    case WORDS:
        return column < 6 || random_uniform(stream) < 0.1 ? value : 0;
    default:
        return value;
    }
}

/* Values are not negative, as chi2 needs. Two whole rows are zero. */
static double *draw_points(cloud shape, layout kind) {
    random_stream stream = {(uint64_t)shape.columns};
    double *x = new_doubles(ROWS * shape.columns);
    for (int64_t at = 0; at < ROWS * shape.columns; at++) {
        const int64_t row = at / shape.columns;
        const double value = row / 2 == 2 ? 0 : draw_value(shape, row, at % shape.columns, &stream);
        x[at] = shape.nearest && row % 2 ? x[at - shape.columns] + value * shape.nearest
                                         : value + (at % shape.columns ? 0 : shape.offset);
        x[at] = kind == SINGLES ? (float)x[at] : x[at];
    }
    return x;
}

static matrix lay_out(const double *x, int64_t columns, layout kind) {
    float *singles = (float *)new_doubles(ROWS * columns);
    int32_t *indices = (int32_t *)new_doubles(ROWS * columns);
    int64_t *offsets = (int64_t *)new_doubles(ROWS + 1);
    double *entries = new_doubles(ROWS * columns);
    for (int64_t at = 0, used = 0; at < ROWS * columns; at++) {
        singles[at] = (float)x[at];
        entries[used] = x[at];
        indices[used] = (int32_t)(at % columns);
        offsets[at / columns + 1] = used += x[at] != 0;
    }
    const matrix choices[] = {
        {ROWS, columns, .values = x},
        {ROWS, columns, .singles = singles},
        {ROWS, columns, .values = entries, .offsets = offsets, .indices = indices}};
    return choices[kind];
}

static double *naive_matrix(const formula *kernel, const double *x, int64_t columns) {
    double *values = new_doubles((int64_t)ROWS * ROWS);
    for (int64_t i = 0; i < ROWS; i++) {
        for (int64_t k = 0; k <= i; k++) {
            sums s = {0};
            for (int64_t j = 0; j < columns; j++) {
                const long double a = x[i * columns + j];
                const long double b = x[k * columns + j];
                s.dot += a * b;
                s.squares += (a - b) * (a - b);
                s.magnitudes += fabsl(a - b);
                s.chi2 += a + b > 0 ? (a - b) * (a - b) / (a + b) : 0;
            }
            values[i * ROWS + k] = values[k * ROWS + i] = (double)kernel->value(s);
        }
    }
    return values;
}

typedef struct comparison {
    const gram_operator *gram;
    selection sources, queries;
    const double *expected; /* by row and row */
    double largest;         /* of those */
    double roundings[ROWS];
} comparison;

/* float32 is held to its own estimate, on which solvers rely, and float64 to twelve digits. */
static double allowed_error(const comparison *c, int64_t source, int64_t query) {
    const double likely = MAX(c->roundings[source], c->roundings[query]);
    return c->gram->traits.single ? ROUNDING_FACTOR * likely : 1e-12 * c->largest;
}

static void compare_value(const comparison *c, const char *what, double value, double expected,
                          double allowed) {
    if (!(fabs(value - expected) <= allowed)) {
        const matrix *points = c->sources.points;
        fail_msg("%s of %s, %s float%d, %d %s columns: %.17g is not within %g of %.17g", what,
                 c->gram->kernel->spec, getenv("MERCER_ISA"), 8 * real_size(c->gram->traits.single),
                 (int)points->columns, points->offsets ? "sparse" : "dense", value, allowed,
                 expected);
    }
}

static void compare_block(const comparison *c, const gram_queries *queries) {
    enum { STRIDE = ROWS + 2 };
    static double block[SOURCES * STRIDE];
    expect_ok(gram_block(context, c->gram, &c->sources, queries, block, STRIDE));
    for (int64_t at = 0; at < SOURCES * c->queries.count; at++) {
        const int64_t source = selected_row(&c->sources, at % SOURCES);
        const int64_t query = selected_row(&c->queries, at / SOURCES);
        compare_value(c, "block",
                      real_get(c->gram->traits.single, block, at % SOURCES * STRIDE + at / SOURCES),
                      c->expected[source * ROWS + query], allowed_error(c, source, query));
    }
    expect_ok(gram_diagonal(context, c->gram, &c->sources, block));
    for (int64_t i = 0; i < SOURCES; i++) {
        const int64_t row = selected_row(&c->sources, i);
        compare_value(c, "diagonal", block[i], c->expected[row * ROWS + row], 1e-13 * c->largest);
    }
}

static void compare_sum(const comparison *c, const char *what, double found,
                        const double *coefficients, int64_t query) {
    double sum = 0;
    double allowed = 0;
    for (int64_t i = 0; i < SOURCES; i++) {
        if (coefficients[i] != 0) {
            const int64_t source = selected_row(&c->sources, i);
            sum += coefficients[i] * c->expected[query * ROWS + source];
            allowed += fabs(coefficients[i]) * allowed_error(c, source, query);
        }
    }
    compare_value(c, what, found, sum, allowed);
}

/* Function f uses every (f * f * 13 + 1)th source. It is given both in full and as a list. */
static void compare_products(const comparison *c, pool *scratch, const gram_queries *packed) {
    double full[FUNCTIONS * SOURCES] = {0};
    double values[FUNCTIONS * SOURCES];
    int64_t listed[FUNCTIONS * SOURCES];
    int64_t offsets[FUNCTIONS + 1] = {0};
    for (int64_t f = 0, used = 0; f < FUNCTIONS; offsets[++f] = used) {
        for (int64_t i = f; i < SOURCES; i += f * f * 13 + 1) {
            values[used] = full[f * SOURCES + i] = cos((double)used);
            listed[used++] = i;
        }
    }
    double found[2][ROWS * FUNCTIONS] = {{1}, {1}};
    const gram_expansion *expansion = NULL;
    expect_ok(gram_expand(context, scratch, c->gram, &c->sources,
                          &(gram_coefficients){FUNCTIONS, values, offsets, listed}, true,
                          &expansion));
    expect_ok(gram_evaluate(context, c->gram, expansion, packed, found[0]));
    expect_ok(gram_apply(context, c->gram, &c->sources, FUNCTIONS, full,
                         &(gram_queries){.chosen = c->queries}, found[1]));
    for (int64_t at = 0; at < c->queries.count * FUNCTIONS; at++) {
        const int64_t query = selected_row(&c->queries, at / FUNCTIONS);
        const double *coefficients = full + at % FUNCTIONS * SOURCES;
        compare_sum(c, "listed product", found[0][at] - (at == 0), coefficients, query);
        compare_sum(c, "full product", found[1][at] - (at == 0), coefficients, query);
    }
}

static void compare_symmetric_product(const comparison *c) {
    double coefficients[2 * SOURCES];
    double found[2 * SOURCES] = {0};
    for (int i = 0; i < 2 * SOURCES; i++) {
        coefficients[i] = cos(i);
    }
    expect_ok(gram_apply_symmetric(context, c->gram, &c->sources, 2, coefficients, found));
    for (int64_t at = 0; at < COUNT_OF(found); at++) {
        compare_sum(c, "symmetric product", found[at], coefficients + at % 2 * SOURCES,
                    selected_row(&c->sources, at / 2));
    }
}

/* Returns whether there was a float32 operator to compare too. */
static bool compare_operators(const kernel_function *kernel, const matrix *points,
                              const double *expected) {
    int64_t rows[SOURCES];
    for (int64_t i = 0; i < SOURCES; i++) {
        rows[i] = i * 29 % ROWS;
    }
    comparison c = {NULL, {points, rows, SOURCES, 0}, {points, NULL, ROWS - 2, 2}, expected, 0,
                    {0}};
    for (int at = 0; at < ROWS * ROWS; at++) {
        c.largest = fmax(c.largest, fabs(expected[at]));
    }
    pool scratch = {0};
    const gram_operator *gram = NULL;
    const selection all = select_all(points);
    expect_ok(gram_open(context, &scratch, kernel, &all, &gram));
    gram_survey survey;
    expect_ok(gram_survey_rows(context, &scratch, gram, &all, &survey));
    assert_string_equal(((const tile_plan *)gram)->routines->name, getenv("MERCER_ISA"));
    for (c.gram = gram; c.gram; c.gram = gram_single(c.gram)) {
        for (int row = 0; row < ROWS; row++) {
            c.roundings[row] = gram_rounding(&survey, c.gram != gram, row);
        }
        gram_queries packed;
        expect_ok(gram_bind(context, &scratch, c.gram, &c.queries, &packed));
        compare_block(&c, &(gram_queries){.chosen = c.queries});
        compare_block(&c, &packed);
        compare_products(&c, &scratch, &packed);
        compare_symmetric_product(&c);
    }
    const bool has_single = gram_single(gram) != NULL;
    pool_release(&scratch);
    return has_single;
}

/* Returns how many of the comparisons reached float32. */
static int compare_kernels(const formula *kernels, cloud shape) {
    static const char *const names[] = {"plain", "avx2", "avx512", "neon"};
    int singles = 0;
    for (; kernels->spec; kernels++) {
        for (layout kind = 0; kind < LAYOUTS; kind++) {
            const kernel_function kernel = make_kernel(kernels->spec, shape.columns);
            const double *x = draw_points(shape, kind);
            const double *expected = naive_matrix(kernels, x, shape.columns);
            const matrix points = lay_out(x, shape.columns, kind);
            matrix lifted;
            expect_ok(kernel_lift(context, &memory, &kernel, &points, &lifted));
            for (int i = 0; i < COUNT_OF(names); i++) {
                if (tile_routines_find(names[i], false)) {
                    assert_int_equal(setenv("MERCER_ISA", names[i], 1), 0);
                    singles += compare_operators(&kernel, &lifted, expected);
                }
            }
            pool_release(&memory);
        }
    }
    return singles;
}

static void test_every_kernel_on_few_and_many_features(void **state) {
    (void)state;
    static const cloud clouds[] = {
        {1, 2, 0, 0, NORMAL}, {5, 1, 0, 0, NORMAL}, {13, 1, 0, 0, NORMAL}, {71, 0.4, 0, 0, NORMAL}};
    for (int i = 0; i < COUNT_OF(clouds); i++) {
        assert_true(compare_kernels(DOT_KERNELS, clouds[i]) >= 16);
        assert_true(compare_kernels(DISTANCE_KERNELS, clouds[i]) >= 16);
    }
}

static void test_near_duplicates_keep_their_distance(void **state) {
    (void)state;
    compare_kernels(DISTANCE_KERNELS, (cloud){3, 1, 0, 1e-9, NORMAL});
    compare_kernels(DISTANCE_KERNELS, (cloud){17, 1, 0, 1e-4, NORMAL});
}

static void test_widely_spread_neighbours(void **state) {
    (void)state;
    compare_kernels(DISTANCE_KERNELS, (cloud){17, 4, 0, 0.1, NORMAL});
    compare_kernels(DISTANCE_KERNELS, (cloud){17, 100, 0, 0.005, NORMAL});
}

static void test_a_column_with_an_offset(void **state) {
    (void)state;
    compare_kernels(DISTANCE_KERNELS, (cloud){13, 1, 30, 0, NORMAL});
    compare_kernels(DISTANCE_KERNELS, (cloud){13, 1, 1.7e9, 0, NORMAL});
}

/* One row of the second is not binary, and so neither are its panel and some sets of sources. */
static void test_binary_points(void **state) {
    (void)state;
    compare_kernels(DOT_KERNELS, (cloud){19, 1, 0, 0, BINARY});
    compare_kernels(DISTANCE_KERNELS, (cloud){19, 1, 0, 0, NEARLY_BINARY});
    compare_kernels((const formula[]){{"linear", linear}, {0}}, (cloud){310, 1, 0, 0, BINARY});
}

static const gram_operator *plan_for(const char *spec, const matrix *points) {
    static kernel_function kernel;
    kernel = make_kernel(spec, points->columns);
    const selection all = select_all(points);
    const gram_operator *gram = NULL;
    expect_ok(gram_open(context, &memory, &kernel, &all, &gram));
    return gram;
}

static void test_words_are_indexed(void **state) {
    (void)state;
    const cloud words = {700, 0.3, 0, 0, WORDS};
    const matrix points = lay_out(draw_points(words, SPARSE), words.columns, SPARSE);
    assert_true(((const tile_plan *)plan_for("rbf(gamma=1)", &points))->indexed);
    assert_false(((const tile_plan *)plan_for("laplacian(gamma=1)", &points))->indexed);
    compare_kernels((const formula[]){DOT_KERNELS[4], DOT_KERNELS[6], DISTANCE_KERNELS[1], {0}},
                    words);
}

/* Point i has the value 1 + i / n in column 0, and 1 in each of 40 columns that only the points
 * with the same i % 53 share. There are enough for several segments of the index. */
static void test_an_index_of_many_sources(void **state) {
    (void)state;
    enum { COUNT = 7000, OWN = 40, KINDS = 53, QUERIES = 70 };
    int64_t *offsets = (int64_t *)new_doubles(COUNT + 1);
    int32_t *indices = (int32_t *)new_doubles((int64_t)COUNT * (OWN + 1));
    double *values = new_doubles((int64_t)COUNT * (OWN + 1));
    for (int64_t i = 0, at = 0; i < COUNT; offsets[++i] = at) {
        for (int j = 0; j <= OWN; j++, at++) {
            indices[at] = j ? (int32_t)(i % KINDS * OWN + j) : 0;
            values[at] = j ? 1 : 1 + (double)i / COUNT;
        }
    }
    const matrix points = {COUNT, KINDS * OWN + 1, values, .offsets = offsets, .indices = indices};
    const gram_operator *gram = plan_for("linear", &points);
    assert_true(((const tile_plan *)gram)->indexed && gram_single(gram));
    const selection all = select_all(&points);
    double *block = new_doubles((int64_t)COUNT * QUERIES);
    for (const gram_operator *each = gram; each; each = gram_single(each)) {
        expect_ok(gram_block(context, each, &all,
                             &(gram_queries){.chosen = select_part(&all, 0, QUERIES)}, block,
                             QUERIES));
        for (int64_t at = 0; at < (int64_t)COUNT * QUERIES; at++) {
            const int64_t i = at / QUERIES;
            const int64_t k = at % QUERIES;
            const double expected =
                values[offsets[i]] * values[offsets[k]] + (i % KINDS == k % KINDS) * OWN;
            assert_true(fabs(real_get(each->traits.single, block, at) - expected) < 1e-4);
        }
    }
}

static void test_an_unknown_instruction_set_is_named(void **state) {
    (void)state;
    const double point = 1;
    const matrix points = {1, 1, .values = &point};
    const selection all = select_all(&points);
    const kernel_function kernel = make_kernel("linear", 1);
    const gram_operator *gram = NULL;
    assert_int_equal(setenv("MERCER_ISA", "mmx", 1), 0);
    expect_error(gram_open(context, &memory, &kernel, &all, &gram), MERCER_ERROR_OPTION, "mmx");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(test_every_kernel_on_few_and_many_features),
        KERNEL_TEST(test_near_duplicates_keep_their_distance),
        KERNEL_TEST(test_widely_spread_neighbours),
        KERNEL_TEST(test_a_column_with_an_offset),
        KERNEL_TEST(test_binary_points),
        KERNEL_TEST(test_words_are_indexed),
        KERNEL_TEST(test_an_index_of_many_sources),
        KERNEL_TEST(test_an_unknown_instruction_set_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

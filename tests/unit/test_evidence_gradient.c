/* The gradient of the evidence against differences of the evidence, for every kind of kernel. */
#include "kernel/kind.h"
#include "process_fixture.h"

#include <stdio.h>

/* More than a tile of rows, of which the last repeats the first, and one is all zeros. */
enum { ROWS = 53, EMPTY_ROW = 7, TARGETS = 2, MOST_PROBES = 12 };

typedef struct layout {
    const char *name;
    int columns;
    int entries; /* in a sparse row; 0 if dense */
    bool ones, table;
} layout;

/* A table's second column has three categories. */
static const layout DENSE = {"dense", .columns = 3}, TABLE = {"table", 3, .table = true},
                    SPARSE = {"sparse", 30, .entries = 3}, BITS = {"bits", 30, 3, .ones = true},
                    TEXT = {"text", 3000, .entries = 70};

/* A call without its closing bracket, which learns each parameter that is not a whole number. */
static const char *const KINDS[] = {
    "constant(c=learn",
    "linear(",
    "poly(degree=3, gamma=learn, coef0=learn",
    "rbf(gamma=learn",
    "rbf(length=learn",
    "exponential(length=learn",
    "matern(nu=learn, length=learn",
    "rq(length=learn, alpha=learn",
    "periodic(period=learn(1), length=learn",
    "laplacian(gamma=learn",
    "sigmoid(gamma=learn, coef0=learn",
    "tanimoto(",
    "chi2(gamma=learn",
    "nngp(depth=2, bias=learn",
    "ntk(depth=2, bias=learn",
    "precomputed(",
    "monomials(degree=2",
    "legendre(degree=3",
    "fourier(order=2, period=learn, decay=learn",
    "rff(features=9, gamma=learn",
    "relu(features=9",
};

static random_stream stream;

static double draw_input(const layout *form, bool signs) {
    return form->ones ? 1 : signs ? 0.6 * random_normal(&stream) : random_uniform(&stream);
}

static void wrap_dense(const layout *form, bool signs) {
    static const char *const colours[] = {"red", "green", "blue"};
    const int width = form->columns;
    double *x = new_doubles((int64_t)ROWS * width);
    for (int at = 0; at < (ROWS - 1) * width; at++) {
        const bool zero = at / width == EMPTY_ROW || at % 5 == 4;
        x[at] = form->table && at % width == 1 ? at / width % 3
                : zero                         ? 0
                                               : draw_input(form, signs);
    }
    memcpy(x + (int64_t)(ROWS - 1) * width, x, (size_t)width * sizeof *x);
    expect_ok(mercer_data_dense(context, ROWS, width, MERCER_FLOAT64, x, width, 1, &data));
    const mercer_column category = {sizeof category, "colour", MERCER_COLUMN_CATEGORY, 3, colours};
    expect_ok(form->table ? mercer_data_set_column(context, data, 1, &category) : MERCER_OK);
}

/* Every column has an entry somewhere, or nearly so. */
static void wrap_sparse(const layout *form, bool signs) {
    const int gap = form->columns / form->entries;
    double *x = new_doubles((int64_t)ROWS * form->entries);
    int32_t *indices = pool_zeros(context, &memory, ROWS, form->entries * sizeof *indices);
    int32_t *offsets = pool_zeros(context, &memory, ROWS + 1, sizeof *offsets);
    for (int row = 0, at = 0; row < ROWS; offsets[++row] = at) {
        for (int k = 0; row != EMPTY_ROW && k < form->entries; k++, at++) {
            indices[at] = row == ROWS - 1 ? indices[k] : k * gap + (row + k * (row / gap)) % gap;
            x[at] = row == ROWS - 1 ? x[k] : draw_input(form, signs) / (form->entries > 9 ? 4 : 1);
        }
    }
    expect_ok(mercer_data_sparse(context, ROWS, form->columns, MERCER_FLOAT64, x, MERCER_INT32,
                                 offsets, indices, &data));
}

static void draw_targets(void) {
    double y[ROWS * TARGETS];
    for (int at = 0; at < COUNT_OF(y); at++) {
        y[at] = 2 * random_normal(&stream);
    }
    expect_ok(mercer_data_set_targets(context, data, TARGETS, y, NULL));
}

static void use_layout(const layout *form, bool signs) {
    stream = (random_stream){1};
    mercer_data_destroy(data);
    (form->entries ? wrap_sparse : wrap_dense)(form, signs);
    draw_targets();
}

static int count_of(const char *spec, const char *words) {
    int count = 0;
    for (const char *at = spec; (at = strstr(at, words)); at++) {
        count++;
    }
    return count;
}

static double slope_along(mercer_process process, const double *direction) {
    const double step = 1e-6;
    const double *centre = process.numbers;
    double sides[2];
    process.numbers = new_doubles(process.count);
    for (int side = 0; side < 2; side++) {
        for (int64_t i = 0; i < process.count; i++) {
            process.numbers[i] = centre[i] + (side ? step : -step) * direction[i];
        }
        sides[side] = evidence_of(process, NULL);
    }
    return (sides[1] - sides[0]) / (2 * step);
}

/* Along some of the axes, the first two and the last among them, and along a random direction. */
static void expect_gradient(const char *data_name, mercer_process process) {
    const int64_t count = process.count;
    double *gradient = new_doubles(count);
    (void)evidence_of(process, gradient);
    for (int64_t axis = 0; axis <= count; axis++) {
        if (axis > 1 && axis < count - 1 && axis % (count / MOST_PROBES + 1) != 0) {
            continue;
        }
        double *direction = new_doubles(count);
        double found = 0;
        for (int64_t i = 0; i < count; i++) {
            direction[i] = axis < count ? i == axis : random_normal(&stream);
            found += gradient[i] * direction[i];
        }
        const double expected = slope_along(process, direction);
        if (!(fabs(found - expected) <= 1e-5 * (1 + fabs(expected)))) {
            fail_msg("%s on %s data: direction %lld has slope %.9g, not %.9g", process.kernel,
                     data_name, (long long)axis, expected, found);
        }
    }
}

/* Each `scale=learn` is `scales` numbers, and each `matrix=learn` mixes so many features. The noise
 * is enough to make a sigmoid's covariance definite. */
static void check_spec(const char *data_name, const char *spec, int scales, int features) {
    const int count = 1 + count_of(spec, "learn") + count_of(spec, "scale=learn") * (scales - 1) +
                      count_of(spec, "matrix=learn") * (features * features - 1);
    double *numbers = new_doubles(count);
    for (int i = 0; i < count; i++) {
        numbers[i] = i + 1 < count ? 0.4 + 0.5 * random_uniform(&stream) : 3;
    }
    expect_gradient(data_name, (mercer_process){.kernel = spec, .count = count, numbers});
}

static void check_call(const layout *form, const char *call, const char *view, int scales,
                       int features) {
    char spec[200];
    const bool bare = call[strlen(call) - 1] == '(' || !*view;
    (void)snprintf(spec, sizeof spec, "%s%s%s)", call, bare ? "" : ", ", view);
    check_spec(form->name, spec, scales, features);
}

static void check_views(const layout *form, const kernel_kind *kind, const char *call) {
    use_layout(form, kind->traits & TRAIT_SIGNED);
    if (kind->univariate) {
        check_call(form, call, "on=[1]", 1, 1);
        check_call(form, call, "on=[1], scale=learn", 1, 1);
        check_call(form, call, "on=[1], matrix=learn", 1, 1);
    } else {
        check_call(form, call, "", 0, 0);
        check_call(form, call, "scale=learn", form->columns, 0);
        check_call(form, call, "on=[2, 1], matrix=learn", 2, form->table ? 4 : 2);
    }
}

static void check_precomputed(void) {
    double *values = new_doubles((int64_t)ROWS * ROWS);
    for (int at = 0; at < ROWS * ROWS; at++) {
        const int gap = at / ROWS - at % ROWS;
        values[at] = pow(0.5, fabs((double)gap));
    }
    use_dense(ROWS, ROWS, values, values);
    check_spec("given", "precomputed", 0, 0);
}

static void expect_all_learned(const kernel_kind *kind, const char *call) {
    char spec[200];
    kernel_function parsed;
    (void)snprintf(spec, sizeof spec, "%s)", call);
    expect_ok(kernel_parse(context, &memory, spec, &parsed));
    for (int slot = 0; kind->parameters[slot].name; slot++) {
        assert_int_equal(parsed.terms->learns >> slot & 1, !kind->parameters[slot].whole);
    }
}

static void test_every_kind(void **state) {
    (void)state;
    for (const kernel_kind *const *kind = KERNEL_KINDS; *kind; kind++) {
        const size_t length = strlen((*kind)->name);
        int cases = 0;
        for (const char *const *call = KINDS; call < KINDS + COUNT_OF(KINDS); call++) {
            if (strncmp(*call, (*kind)->name, length) != 0 || (*call)[length] != '(') {
                continue;
            }
            cases++;
            expect_all_learned(*kind, *call);
            if (*kind == &precomputed_kind) {
                check_precomputed();
                continue;
            }
            check_views(&DENSE, *kind, *call);
            check_views(&SPARSE, *kind, *call);
            check_views(&TABLE, *kind, *call);
        }
        if (cases == 0) {
            fail_msg("%s needs a case in KINDS", (*kind)->name);
        }
    }
}

static void test_closed_forms_of_matern(void **state) {
    (void)state;
    static const char *const calls[] = {"matern(nu=0.5, length=learn",
                                        "matern(nu=1.5, length=learn",
                                        "matern(nu=2.5, length=learn"};
    for (int i = 0; i < COUNT_OF(calls); i++) {
        check_views(&DENSE, &matern_kind, calls[i]);
        check_views(&SPARSE, &matern_kind, calls[i]);
    }
}

static void test_weights_sums_and_products(void **state) {
    (void)state;
    static const layout *const forms[] = {&DENSE, &TABLE, &SPARSE, &BITS};
    static const char *const specs[] = {
        "laplacian(scale=learn) + learn*matern(scale=learn)",
        "learn*rbf(gamma=learn)*periodic(period=learn(1)) + learn*linear",
        "(learn*linear(scale=learn) + constant(c=learn))*(rq(alpha=learn) + learn*exponential)",
        "rbf(gamma=learn)*rbf(gamma=0.1, scale=learn)*(nngp + (tanimoto + learn*poly(degree=2)))",
        "learn*poly(degree=2, gamma=learn) + tanimoto",
        "learn*(legendre(2, on=[1]) | scale(learn, 1, learn)) + rbf(gamma=1, scale=learn)",
    };
    for (int f = 0; f < COUNT_OF(forms); f++) {
        use_layout(forms[f], true);
        for (int i = 0; i < COUNT_OF(specs); i++) {
            check_spec(forms[f]->name, specs[i], forms[f]->columns, 0);
        }
    }
}

/* Their dot products come from an index. */
static void test_long_sparse_rows(void **state) {
    (void)state;
    use_layout(&TEXT, true);
    check_spec(TEXT.name, "learn*poly(degree=2, gamma=learn)", 0, 0);
    check_spec(TEXT.name, "rbf(gamma=learn)", 0, 0);
}

static void test_numbers_that_are_zero_or_negative(void **state) {
    (void)state;
    use_layout(&DENSE, true);
    expect_gradient(DENSE.name,
                    (mercer_process){.kernel = "rbf(gamma=1, on=[1, 2], matrix=learn) + "
                                               "matern(length=1, scale=learn) + "
                                               "poly(degree=1, coef0=learn)",
                                     .count = 9,
                                     (double[]){1, 0, -0.5, 0.7, 0, -1, 0.5, 0, 3}});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROCESS_TEST(test_every_kind),
        PROCESS_TEST(test_closed_forms_of_matern),
        PROCESS_TEST(test_weights_sums_and_products),
        PROCESS_TEST(test_long_sparse_rows),
        PROCESS_TEST(test_numbers_that_are_zero_or_negative),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Every kind in the table, at several settings of its parameters: its tiles against its plain-C
 * value, its slope against differences, and its traits against its values. */
#include "kernel_fixture.h"

#include "base/random.h"
#include "gram/gram.h"
#include "kernel/kind.h"

#include <stdlib.h>

/* More than a float32 panel and a tile. Of the two widths, only the second expands its squares. */
enum { ROWS = 70, NARROW = 3, WIDE = 13 };
/* The actual error may exceed gram_rounding's likely one by this much. */
static const double ROUNDING_FACTOR = 4;
/* Each setting gives one of these to every parameter that takes it. NaN stands for the default. */
static const double SETTINGS[] = {NAN, 0.3, 0.5, 1, 2, 2.5, -0.5};

/* A kind at one setting, on some points. */
typedef struct trial {
    const kernel_kind *kind;
    kernel_function kernel;
    matrix points;
} trial;

static const char *spec_of(const kernel_kind *kind, double setting) {
    const char *spec = pool_format(context, &memory, "%s(", kind->name);
    for (const parameter *which = kind->parameters; which->name; which++) {
        const bool takes = setting >= which->least && setting <= which->most &&
                           (!which->whole || setting == floor(setting));
        const double usual = !isnan(which->fallback) ? which->fallback : which->whole ? 3 : 0.7;
        spec = pool_format(context, &memory, "%s%s%.17g", spec,
                           which > kind->parameters ? ", " : "", takes ? setting : usual);
    }
    return pool_format(context, &memory, "%s)", spec);
}

/* A third of the values are zero. Row 1 repeats row 0, row 3 is near row 2, and row 4 is zero. */
static matrix draw_points(int64_t columns, bool with_signs) {
    random_stream stream = {(uint64_t)columns};
    double *x = new_doubles(ROWS * columns);
    for (int64_t at = 0; at < ROWS * columns; at++) {
        const int64_t row = at / columns;
        const double drawn = at % 3 == row % 3 ? 0 : random_normal(&stream) / sqrt((double)columns);
        x[at] = with_signs ? drawn : fabs(drawn);
        x[at] =
            row == 1 || row == 3 ? x[at - columns] + (row - 1) * 1e-4 * x[at] : x[at] * (row != 4);
    }
    return (matrix){ROWS, columns, .values = x};
}

static matrix compress(const matrix *points) {
    int32_t *indices = (int32_t *)new_doubles(ROWS * points->columns);
    int64_t *offsets = (int64_t *)new_doubles(ROWS + 1);
    double *entries = new_doubles(ROWS * points->columns);
    for (int64_t at = 0, used = 0; at < ROWS * points->columns; at++) {
        entries[used] = points->values[at];
        indices[used] = (int32_t)(at % points->columns);
        offsets[at / points->columns + 1] = used += points->values[at] != 0;
    }
    return (matrix){ROWS, points->columns, .values = entries, .offsets = offsets,
                    .indices = indices};
}

static trial make_trial(const kernel_kind *kind, double setting, int64_t columns) {
    columns = kind->univariate ? 1 : columns;
    return (trial){kind, make_kernel(spec_of(kind, setting), columns),
                   draw_points(columns, kind->traits & TRAIT_SIGNED)};
}

/* Precomputed values have no formula to check. */
static void for_each_kind(void (*check)(const kernel_kind *kind)) {
    for (const kernel_kind *const *kind = KERNEL_KINDS; *kind; kind++) {
        if ((*kind)->measure != MEASURES_GIVEN) {
            check(*kind);
            pool_release(&memory);
        }
    }
}

static kernel_pair measure_pair(kernel_measure measure, const double *x, const double *z,
                                int64_t columns) {
    kernel_pair pair = {0};
    for (int64_t j = 0; j < columns; j++) {
        const double gap = x[j] - z[j];
        const double parts[] = {[MEASURES_DOT] = x[j] * z[j],
                                [MEASURES_SQUARES] = gap * gap,
                                [MEASURES_MAGNITUDES] = fabs(gap),
                                [MEASURES_CHI2] = gap == 0 ? 0 : gap * gap / (x[j] + z[j])};
        pair = (kernel_pair){pair.measure + parts[measure], pair.xx + x[j] * x[j],
                             pair.zz + z[j] * z[j]};
    }
    return pair;
}

/* The kernel matrix of dense points, by the plain-C value. */
static double *plain_matrix(const kernel_function *kernel, const matrix *points) {
    const kernel_term *term = kernel->terms;
    matrix lifted;
    expect_ok(kernel_lift(context, &memory, kernel, points, &lifted));
    double *values = new_doubles((int64_t)ROWS * ROWS);
    for (int64_t at = 0; at < (int64_t)ROWS * ROWS; at++) {
        const kernel_pair pair =
            measure_pair(term->curve->measure, lifted.values + at / ROWS * lifted.columns,
                         lifted.values + at % ROWS * lifted.columns, lifted.columns);
        values[at] = term->curve->value(term, pair).value;
    }
    return values;
}

static double largest_of(const double *values) {
    double largest = 0;
    for (int at = 0; at < ROWS * ROWS; at++) {
        largest = fmax(largest, fabs(values[at]));
    }
    return largest;
}

static void expect_close(const trial *t, const char *what, double value, double expected,
                         double allowed) {
    if (!(fabs(value - expected) <= allowed)) {
        fail_msg("%s of %s on %d columns: %.17g is not within %g of %.17g", what, t->kernel.spec,
                 (int)t->points.columns, value, allowed, expected);
    }
}

/* float32 is held to its own estimate, on which solvers rely, and float64 to eleven digits. Returns
 * whether there is a float32 operator. */
static bool compare_tiles(const trial *t, const matrix *points, const double *expected,
                          const char *isa) {
    matrix lifted;
    const gram_operator *gram = NULL;
    gram_survey survey;
    expect_ok(kernel_lift(context, &memory, &t->kernel, points, &lifted));
    const selection all = select_all(&lifted);
    expect_ok(gram_open(context, &memory, &t->kernel, &all, &gram));
    expect_ok(gram_survey_rows(context, &memory, gram, &all, &survey));
    const double exact = 1e-11 * largest_of(expected);
    double *block = new_doubles((int64_t)ROWS * ROWS);
    for (int single = 0; single <= (gram_single(gram) != NULL); single++) {
        const char *what = pool_format(context, &memory, "the %s %s float%d tile",
                                       points->offsets ? "sparse" : "dense", isa, single ? 32 : 64);
        expect_ok(gram_block(context, gram_in_precision(gram, single), &all,
                             &(gram_queries){.chosen = all}, block, ROWS));
        for (int at = 0; at < ROWS * ROWS; at++) {
            const double likely = fmax(gram_rounding(&survey, single, at / ROWS),
                                       gram_rounding(&survey, single, at % ROWS));
            expect_close(t, what, real_get(single, block, at), expected[at],
                         single ? ROUNDING_FACTOR * likely : exact);
        }
    }
    for (int64_t row = 0; row < ROWS; row++) {
        expect_close(t, "the diagonal", survey.diagonal[row], expected[row * ROWS + row], exact);
    }
    return gram_single(gram);
}

static void check_tiles(const kernel_kind *kind) {
    static const char *const isas[] = {"plain", "avx2", "avx512", "neon"};
    for (int s = 0; s < 2 * COUNT_OF(SETTINGS); s++) {
        const trial t = make_trial(kind, SETTINGS[s / 2], s % 2 ? WIDE : NARROW);
        const double *expected = plain_matrix(&t.kernel, &t.points);
        const matrix sparse = compress(&t.points);
        for (int i = 0; i < COUNT_OF(isas); i++) {
            if (tile_routines_find(isas[i], false)) {
                setenv("MERCER_ISA", isas[i], 1);
                const bool single = compare_tiles(&t, &t.points, expected, isas[i]);
                expect_close(&t, "the use of float32", single,
                             (t.kernel.traits & TRAIT_SINGLE) != 0, 0);
                compare_tiles(&t, &sparse, expected, isas[i]);
            }
        }
    }
    unsetenv("MERCER_ISA");
}

static void tiles_match_plain_values(void **state) {
    (void)state;
    for_each_kind(check_tiles);
}

static void check_slope(const kernel_kind *kind) {
    const double step = 1e-5;
    for (int s = 0; kind->value && s < COUNT_OF(SETTINGS); s++) {
        const trial t = make_trial(kind, SETTINGS[s], NARROW);
        const kernel_term *term = t.kernel.terms;
        /* Points with these norms can have each of these measures. */
        for (int i = 0; i < 4; i++) {
            const kernel_pair at = {0.2 + 0.3 * i, 1.5, 2};
            const double above =
                kind->value(term, (kernel_pair){at.measure + step, at.xx, at.zz}).value;
            const double below =
                kind->value(term, (kernel_pair){at.measure - step, at.xx, at.zz}).value;
            const double slope = kind->value(term, at).slope;
            expect_close(&t, "the slope", slope, (above - below) / (2 * step),
                         1e-7 * (1 + fabs(slope)));
        }
    }
}

static void slopes_match_differences(void **state) {
    (void)state;
    for_each_kind(check_slope);
}

static void check_features(const kernel_kind *kind) {
    if ((kind->traits & TRAIT_FEATURES) && !(kind->dimension && kind->features)) {
        fail_msg("%s: TRAIT_FEATURES needs `dimension` and `features`", kind->name);
    }
    for (int s = 0; s < COUNT_OF(SETTINGS); s++) {
        const trial t = make_trial(kind, SETTINGS[s], NARROW);
        const int64_t p = kernel_dimension(&t.kernel);
        expect_close(&t, "the feature map", p > 0, (t.kernel.traits & TRAIT_FEATURES) != 0, 0);
        if (p == 0) {
            continue;
        }
        const selection all = select_all(&t.points);
        const double *expected = plain_matrix(&t.kernel, &t.points);
        const double allowed = 1e-13 * largest_of(expected);
        double *z = new_doubles(ROWS * p);
        expect_ok(kernel_features(context, &t.kernel, &all, z));
        for (int at = 0; at < ROWS * ROWS; at++) {
            const kernel_pair pair =
                measure_pair(MEASURES_DOT, z + at / ROWS * p, z + at % ROWS * p, p);
            expect_close(&t, "the features' product", pair.measure, expected[at], allowed);
        }
        const char **names = NULL;
        expect_ok(kernel_feature_names(context, &memory, &t.kernel, (const char *[]){"a", "b", "c"},
                                       &names));
        for (int64_t j = 1; j < p; j++) {
            assert_string_not_equal(names[j], names[j - 1]);
        }
    }
}

static void features_give_the_kernel(void **state) {
    (void)state;
    for_each_kind(check_features);
}

/* By Cholesky's method, after adding a little to the diagonal. */
static bool is_definite(const trial *t) {
    double *a = plain_matrix(&t->kernel, &t->points);
    const double jitter = 1e-9 * largest_of(a);
    for (int k = 0; k < ROWS; k++) {
        const double pivot = a[k * ROWS + k] + jitter;
        if (!(pivot > 0)) {
            return false;
        }
        for (int i = k + 1; i < ROWS; i++) {
            for (int j = k + 1; j <= i; j++) {
                a[i * ROWS + j] -= a[i * ROWS + k] * a[j * ROWS + k] / pivot;
            }
        }
    }
    return true;
}

static bool is_shift_invariant(const trial *t) {
    matrix moved = t->points;
    double *x = new_doubles(ROWS * moved.columns);
    for (int64_t at = 0; at < ROWS * moved.columns; at++) {
        x[at] = t->points.values[at] + 0.4 * (double)(1 + at % moved.columns);
    }
    moved.values = x;
    const double *before = plain_matrix(&t->kernel, &t->points);
    double *change = plain_matrix(&t->kernel, &moved);
    for (int at = 0; at < ROWS * ROWS; at++) {
        change[at] -= before[at];
    }
    return largest_of(change) <= 1e-9 * largest_of(before);
}

static bool is_smooth(const trial *t) {
    const kernel_term *term = t->kernel.terms;
    return fabs(term->curve->value(term, (kernel_pair){1e-14, 1, 1}).slope) < 1e4;
}

static bool is_signed(const trial *t) {
    const trial with_signs = {t->kind, t->kernel, draw_points(t->points.columns, true)};
    const bool admitted = kernel_check_domain(context, &t->kernel, &with_signs.points) == MERCER_OK;
    return admitted && isfinite(largest_of(plain_matrix(&t->kernel, &with_signs.points)));
}

/* A trait must hold at every setting that declares it. A curve that leaves it out must fail it at
 * some setting. A map need not: fourier depends on differences alone, but its features do not. */
static void check_traits(const kernel_kind *kind) {
    static const struct {
        unsigned trait;
        const char *name;
        bool (*holds)(const trial *t);
    } traits[] = {{TRAIT_DEFINITE, "definite", is_definite},
                  {TRAIT_SHIFT_INVARIANT, "shift-invariant", is_shift_invariant},
                  {TRAIT_SMOOTH, "smooth", is_smooth},
                  {TRAIT_SIGNED, "signed", is_signed},
                  {TRAIT_SUITS_SCALING, "fit for standardised columns", is_signed}};
    for (int i = 0; i < COUNT_OF(traits); i++) {
        bool left_out = false;
        bool fails = false;
        for (int s = 0; s < COUNT_OF(SETTINGS); s++) {
            const trial t = make_trial(kind, SETTINGS[s], NARROW);
            const bool declared = t.kernel.traits & traits[i].trait;
            const bool holds = traits[i].holds(&t);
            if (declared && !holds) {
                fail_msg("%s is declared %s, but is not", t.kernel.spec, traits[i].name);
            }
            left_out |= !declared;
            fails |= !holds;
        }
        if (kind->value && left_out && !fails && traits[i].trait != TRAIT_SUITS_SCALING) {
            fail_msg("%s is %s, but does not declare it", kind->name, traits[i].name);
        }
    }
}

static void traits_match_values(void **state) {
    (void)state;
    for_each_kind(check_traits);
}

/* The first format's list of kinds is closed. */
static void specs_parse_back_and_know_their_format(void **state) {
    (void)state;
    static const char first_format[] =
        " constant linear poly rbf exponential matern laplacian sigmoid tanimoto chi2 precomputed "
        "monomials legendre fourier rff relu ";
    for (const kernel_kind *const *kind = KERNEL_KINDS; *kind; kind++) {
        const kernel_function kernel = make_kernel(spec_of(*kind, NAN), 1);
        const kernel_function again = make_kernel(kernel.spec, 1);
        assert_ptr_equal(again.terms->kind, *kind);
        assert_memory_equal(again.terms->values, kernel.terms->values, sizeof again.terms->values);
        const bool listed =
            strstr(first_format, pool_format(context, &memory, " %s ", (*kind)->name));
        if (kernel_format_version(&kernel) != (listed ? 1 : 2)) {
            fail_msg("%s: TRAIT_FORMAT_1 is for the kinds of the first release", (*kind)->name);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(tiles_match_plain_values), KERNEL_TEST(slopes_match_differences),
        KERNEL_TEST(features_give_the_kernel), KERNEL_TEST(traits_match_values),
        KERNEL_TEST(specs_parse_back_and_know_their_format)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What every entry in the table of losses must satisfy. */
#include "base/random.h"
#include "kernel_fixture.h"
#include "model/metrics.h"

#define FOR_EACH_LOSS for (const loss_function *const *at = LOSSES, *loss; (loss = *at); at++)

enum { DRAWS = 200, ROWS = 150, CLASSES = 4 };
static const loss_parameters GIVEN = {.epsilon = 0.3, .nu = NAN, .delta = 0.7, .quantile = 0.2};
static const double STEP = 1e-5;

static void expect_close(const loss_function *loss, const char *what, double found, double wanted,
                         double tolerance) {
    if (!(fabs(found - wanted) <= tolerance * (1 + fabs(wanted)))) {
        fail_msg("%s: %s is %.12g, not %.12g", loss->name, what, found, wanted);
    }
}

/* The target that goes with a score. */
static double target_at(const loss_function *loss, double score) {
    if (loss->task != MERCER_TASK_REGRESS) {
        return score > 0 || loss->task == MERCER_TASK_NOVELTY ? 1 : -1;
    }
    return loss->link ? loss->inverse_link(score) : score;
}

static void test_entries_are_complete(void **state) {
    (void)state;
    FOR_EACH_LOSS {
        assert_ptr_equal(loss_find(loss->name), loss);
        assert_non_null(strstr(loss_list(NULL).text, loss->name));
        const bool released =
            strstr(" hinge squared-hinge logistic squared epsilon huber quantile one-class ",
                   pool_format(context, &memory, " %s ", loss->name));
        expect_close(loss, "the format", loss->format, released ? 1 : 2, 0);
        assert_true(loss->quadratic || !loss->also_classifies);
        assert_true(!loss->slope == !loss->curvature && !loss->slope != !loss->box);
        assert_true(!loss->link == !loss->inverse_link && !loss->allows == !loss->domain);
        assert_true(loss->box ? !loss->link && !loss->joint : !loss->ridge && !loss->nu);
        assert_int_equal(!!loss->joint, loss->slope && loss->task == MERCER_TASK_CLASSIFY);
        const metric_kind *metric = NULL;
        expect_ok(loss->metric ? metric_find(context, loss->metric, loss->task, &metric)
                               : MERCER_OK);
    }
}

static void test_traits_match_the_values(void **state) {
    (void)state;
    const unsigned flags[] = {TAKES_EPSILON, TAKES_DELTA, TAKES_QUANTILE};
    loss_parameters changed[] = {GIVEN, GIVEN, GIVEN};
    changed[0].epsilon = changed[1].delta = changed[2].quantile = 0.5;
    FOR_EACH_LOSS {
        random_stream stream = {1};
        unsigned read = 0;
        bool quadratic = true;
        for (int draw = 0; draw < DRAWS; draw++) {
            const double y = target_at(loss, random_normal(&stream));
            const double f = 2 * random_normal(&stream);
            const double value = loss->value(&GIVEN, y, f);
            quadratic &= fabs(value - (y - f) * (y - f) / 2) < 1e-12;
            for (int i = 0; i < COUNT_OF(flags); i++) {
                read |= loss->value(&changed[i], y, f) != value ? flags[i] : 0;
            }
            assert_true(!loss->allows || loss->allows(y));
            if (loss->link) {
                assert_true(!isnan(loss->link(f)) || (loss->allows && !loss->allows(f)));
                expect_close(loss, "the link", loss->link(loss->inverse_link(f)), f, 1e-12);
                expect_close(loss, "the slope at the target", loss->slope(&GIVEN, y, loss->link(y)),
                             0, 1e-12);
            }
        }
        assert_int_equal(read, loss->options);
        assert_int_equal(quadratic, loss->quadratic);
    }
}

static void test_derivatives_match_differences(void **state) {
    (void)state;
    FOR_EACH_LOSS {
        random_stream stream = {2};
        for (int draw = 0; loss->slope && draw < DRAWS; draw++) {
            const double y = target_at(loss, random_normal(&stream));
            const double f = 2 * random_normal(&stream);
            const double rise = loss->value(&GIVEN, y, f + STEP) - loss->value(&GIVEN, y, f - STEP);
            const double turn = loss->slope(&GIVEN, y, f + STEP) - loss->slope(&GIVEN, y, f - STEP);
            const double curvature = loss->curvature(&GIVEN, y, f);
            expect_close(loss, "the slope", loss->slope(&GIVEN, y, f), rise / (2 * STEP), 1e-7);
            expect_close(loss, "the curvature", curvature, turn / (2 * STEP), 1e-7);
            assert_true(fabs(log(loss->curvature(&GIVEN, y, f + 0.1) / curvature)) <= 0.2);
        }
    }
}

static void test_joint_derivatives_match_differences(void **state) {
    (void)state;
    FOR_EACH_LOSS {
        const joint_loss *joint = loss->joint;
        for (int moved = 0; joint && moved < CLASSES; moved++) {
            /* The point, and a step each way. */
            double cells[CLASSES][3] = {{0.3, 0.3, 0.3}, {-1, -1, -1}, {2, 2, 2}, {0, 0, 0}};
            double d[CLASSES][3] = {{0}};
            cells[moved][1] += STEP;
            cells[moved][2] -= STEP;
            const dense values = dense_of(*cells, CLASSES, 3);
            double losses[3];
            joint->curvatures(values, dense_of(*d, CLASSES, 3));
            joint->slopes(values, (const int32_t[]){1, 1, 1}, losses);
            const double rise = losses[1] - losses[2];
            expect_close(loss, "a joint slope", cells[moved][0], rise / (2 * STEP), 1e-8);
            for (int f = 0; f < CLASSES; f++) {
                expect_close(loss, "a joint curvature", d[f][0] * ((f == moved) - d[moved][0]),
                             (cells[f][1] - cells[f][2]) / (2 * STEP), 1e-8);
            }
        }
    }
}

/* What a coefficient gives in the formula for the dual in loss.h. */
static double dual_value(const loss_function *loss, double y, double f, double c, double a) {
    const double kink = loss->options & TAKES_EPSILON ? GIVEN.epsilon : 0;
    return a * ((loss->nu == NU_FINDS_LEVEL ? 0 : y) - f) - kink * fabs(a) -
           (loss->ridge ? a * a / (2 * c) : 0);
}

static void test_boxes_are_dual_to_the_values(void **state) {
    (void)state;
    FOR_EACH_LOSS {
        random_stream stream = {3};
        for (int draw = 0; loss->box && draw < DRAWS; draw++) {
            const double y = target_at(loss, random_normal(&stream));
            const double f = 2 * random_normal(&stream);
            const double c = exp(random_normal(&stream));
            const dual_box box = loss->box(&GIVEN, y, c);
            double low = fmax(box.lower, -1e3);
            double high = fmin(box.upper, 1e3);
            while (high - low > 1e-11) { /* a ternary search, as it is concave */
                const double third = (high - low) / 3;
                const bool rises = dual_value(loss, y, f, c, low + third) <
                                   dual_value(loss, y, f, c, high - third);
                *(rises ? &low : &high) += rises ? third : -third;
            }
            expect_close(loss, "the dual's best", dual_value(loss, y, f, c, low),
                         c * loss->value(&GIVEN, y, f), 1e-8);
        }
    }
}

/* Fits, and returns the model as its file gives it back. */
static mercer_model *fit_and_reload(const mercer_data *data, const mercer_fit_options *options) {
    static char file[1 << 16];
    size_t size = 0;
    mercer_model *model = NULL;
    expect_ok(mercer_fit(context, data, options, &model));
    assert_true(model->result.converged);
    expect_ok(mercer_model_save_bytes(context, model, file, sizeof file, &size));
    mercer_model_destroy(model);
    expect_ok(mercer_model_load_bytes(context, file, size, &model));
    return model;
}

/* At the optimum each coefficient is -C times a subgradient of its row's loss, and they sum to 0.
 * A smooth loss has the same optimum on centres, when every row is one. */
static void test_fits_are_optimal(void **state) {
    (void)state;
    FOR_EACH_LOSS {
        random_stream stream = {4};
        double x[ROWS][2];
        double y[ROWS];
        for (int i = 0; i < ROWS; i++) {
            x[i][0] = random_normal(&stream);
            x[i][1] = random_normal(&stream);
            y[i] = target_at(loss, x[i][0] + random_normal(&stream) / 2);
        }
        mercer_data *data = NULL;
        expect_ok(mercer_data_dense(context, ROWS, 2, MERCER_FLOAT64, x, 2, 1, &data));
        expect_ok(mercer_data_set_targets(context, data, 1, y, NULL));
        mercer_fit_options options;
        mercer_fit_options_init(&options, sizeof options);
        options.loss = loss->name;
        options.kernel = "exponential(length=1)";
        options.tolerance = 1e-9;
        mercer_model *model = fit_and_reload(data, &options);
        double f[ROWS];
        double values[ROWS];
        expect_ok(mercer_predict(
            context, model, data,
            &(mercer_prediction){sizeof(mercer_prediction), values, .functions = f}));
        double alpha[ROWS] = {0};
        const gram_coefficients *all = &model->coefficients;
        for (int64_t entry = 0; entry < all->offsets[1]; entry++) {
            alpha[model->support_rows[all->sources[entry]]] = all->values[entry];
        }
        const loss_parameters *given = &model->chosen.parameters;
        for (int i = 0; i < ROWS; i++) {
            const double here = loss->value(given, y[i], f[i]);
            assert_true(-alpha[i] <= (loss->value(given, y[i], f[i] + 1e-3) - here) / 1e-3 + 1e-5);
            assert_true(-alpha[i] >= (here - loss->value(given, y[i], f[i] - 1e-3)) / 1e-3 - 1e-5);
            assert_true(loss->task != MERCER_TASK_REGRESS || values[i] == target_at(loss, f[i]));
        }
        expect_close(loss, "the coefficients' sum", sum_of(alpha, ROWS),
                     loss->nu == NU_FINDS_LEVEL ? given->nu * ROWS : 0, 1e-6);
        mercer_model_destroy(model);
        if (loss_is_smooth(loss)) {
            options.centers = ROWS;
            model = fit_and_reload(data, &options);
            expect_ok(mercer_predict(
                context, model, data,
                &(mercer_prediction){sizeof(mercer_prediction), .functions = values}));
            for (int i = 0; i < ROWS; i++) {
                expect_close(loss, "the fit on centres", values[i], f[i], 1e-6);
            }
            mercer_model_destroy(model);
        }
        mercer_data_destroy(data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_entries_are_complete),
        cmocka_unit_test(test_traits_match_the_values),
        cmocka_unit_test(test_derivatives_match_differences),
        cmocka_unit_test(test_joint_derivatives_match_differences),
        cmocka_unit_test(test_boxes_are_dual_to_the_values),
        cmocka_unit_test(test_fits_are_optimal),
    };
    return cmocka_run_group_tests(tests, open_fixture, close_fixture);
}

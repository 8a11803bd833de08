/* Spectra through the C API: a closed form, and every allocation that may fail. */
#include "kernel_fixture.h"
#include "support/watch.h"

#include <math.h>

enum { ROWS = 240 };

/* Evenly spaced on a period, the harmonics are orthogonal, so harmonic j has the eigenvalue j^-2,
 * twice. The factor hides the map, so that `top` takes the iterative search. */
static mercer_status find(mercer_context *used, const mercer_spectrum_options *options,
                          mercer_spectrum **spectrum, mercer_model **projection) {
    double x[ROWS];
    double y[ROWS];
    for (int i = 0; i < ROWS; i++) {
        x[i] = (double)i / ROWS;
        y[i] = 5 + cos(2 * M_PI * x[i]) + cos(6 * M_PI * x[i]);
    }
    mercer_data *data = NULL;
    mercer_status status = mercer_data_dense(used, ROWS, 1, MERCER_FLOAT64, x, 1, 1, &data);
    status = status ? status : mercer_data_set_targets(used, data, 1, y, NULL);
    status = status ? status : mercer_spectrum_create(used, data, options, spectrum, projection);
    mercer_data_destroy(data);
    return status;
}

static const mercer_spectrum_options PLANS[] = {
    {sizeof *PLANS, "fourier(5, period=1, decay=1)", .components = 3, .center = true},
    {sizeof *PLANS, "1 * fourier(5, period=1, decay=1)", .components = 3, .center = true},
    {sizeof *PLANS, "1 * fourier(5, period=1, decay=1)", 3, .components = 3, .center = true},
};

static void test_harmonics(void **state) {
    (void)state;
    const double trace = 2 * (1 + 1 / 4.0 + 1 / 9.0 + 1 / 16.0 + 1 / 25.0);
    const double squares = 2 * (1 + 1 / 16.0 + 1 / 81.0 + 1 / 256.0 + 1 / 625.0);
    for (int i = 0; i < COUNT_OF(PLANS); i++) {
        mercer_spectrum *spectrum = NULL;
        mercer_spectrum_summary found = {.size = sizeof found};
        expect_ok(find(context, &PLANS[i], &spectrum, NULL));
        mercer_spectrum_describe(spectrum, &found);
        const double pairs[][2] = {
            {found.eigenvalues[0], 1},        {found.eigenvalues[1], 1},
            {found.eigenvalues[2], 0.25},     {found.trace, trace},
            {found.r[2], (trace - 2) / 0.25}, {found.R[0], trace * trace / squares},
            {found.target_power[1], 0.5},     {found.alignment, (1 + 1 / 9.0) / 2 / sqrt(squares)}};
        for (int k = 0; k < COUNT_OF(pairs); k++) {
            assert_true(fabs(pairs[k][0] - pairs[k][1]) < 1e-6);
        }
        assert_true(found.converged && found.count == (PLANS[i].top ? 3 : ROWS));
        mercer_spectrum_destroy(spectrum);
    }
}

static mercer_status job(mercer_context *watched, const void *options) {
    mercer_spectrum *spectrum = NULL;
    mercer_model *projection = NULL;
    const mercer_status status = find(watched, options, &spectrum, &projection);
    assert_true((status == MERCER_OK) == (spectrum != NULL) && !spectrum == !projection);
    mercer_spectrum_destroy(spectrum);
    mercer_model_destroy(projection);
    return status;
}

static void test_faults(void **state) {
    (void)state;
    for (int i = 0; i < COUNT_OF(PLANS); i++) {
        fail_each_allocation(PLANS[i].kernel, job, &PLANS[i]);
        cancel_at_each_call(PLANS[i].kernel, job, &PLANS[i]);
    }
    mercer_spectrum_options options;
    mercer_spectrum_options_init(&options, sizeof options);
    options.top = -1;
    assert_int_equal(job(context, &options), MERCER_ERROR_OPTION);
    assert_int_equal(job(context, NULL), MERCER_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_harmonics, open_fixture, close_fixture),
        cmocka_unit_test_setup_teardown(test_faults, open_fixture, close_fixture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

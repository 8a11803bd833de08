/* Work that is large enough to share gives the same bits on any number of threads, while several
 * callers run at once. ThreadSanitizer watches this test, so each case takes a path of its own. */
#include "base/context.h"
#include "base/random.h"
#include "kernel_fixture.h"

#include <stdlib.h>

enum { MOST_ROWS = 30000, INPUTS = 2, PREDICTED = 500, MOST_CLASSES = 4 };

typedef struct job {
    const char *name, *loss, *kernel, *solver;
    const char *path; /* a part of the summary's */
    int rows, classes, centers;
    bool probability, interpolate, compare;
} job;

static const job JOBS[] = {
    {"an update beside the next block", "hinge", "rbf(gamma=30)", .rows = 7000, .classes = 2,
     .path = "overlapped"},
    {"pairs and folds as tasks", "hinge", .rows = 600, .classes = 4, .probability = true,
     .path = "smo"},
    {"a regression in the dual", "epsilon", .rows = 1100, .path = "float32"},
    {"Cholesky's factor", "squared", "exponential", "direct", .rows = 700, .path = "cholesky"},
    {"conjugate gradients", "squared", "exponential", "cg", .rows = 1300,
     .path = "newton-cg on rows"},
    {"an eigendecomposition", "squared", "exponential", .rows = 400, .interpolate = true,
     .path = "spectral on rows"},
    {"singular values", "squared", "rff(features=200)", .rows = 500, .interpolate = true,
     .path = "spectral on features"},
    {"Newton's method", "logistic", .rows = 700, .classes = 3, .path = "newton-cg on rows"},
    {"passes over the rows", "logistic", .rows = 9000, .classes = 2, .centers = 100,
     .path = "on centres"},
    {"a sketch", "squared", "exponential", .rows = MOST_ROWS, .centers = 700, .path = "sketched"},
    {"a comparison", "hinge", .rows = 200, .classes = 2, .compare = true},
    {"a comparison of ridges", "squared", .rows = 200, .compare = true},
};

static double inputs[MOST_ROWS * INPUTS], quantities[MOST_ROWS];

typedef struct attempt {
    const job *plan;
    int threads;
    mercer_status status;
    bool took_path;
    double answers[PREDICTED * MOST_CLASSES];
} attempt;

static mercer_status describe(mercer_context *own, const job *plan, mercer_data **data) {
    TRY(mercer_data_dense(own, plan->rows, INPUTS, MERCER_FLOAT64, inputs, INPUTS, 1, data));
    double targets[MOST_ROWS];
    for (int row = 0; row < plan->rows; row++) {
        const double level = floor(quantities[row] + plan->classes / 2.0);
        targets[row] = plan->classes ? fmin(fmax(level, 0), plan->classes - 1) : quantities[row];
    }
    return mercer_data_set_targets(own, *data, 1, targets, NULL);
}

static mercer_status compare(mercer_context *own, const mercer_data *data,
                             const mercer_fit_options *fit, double *scores) {
    static const char *const kernels[] = {"rbf(gamma=0.3)", "rbf(gamma=3)", "laplacian"};
    const mercer_compare_options options = {.size = sizeof options,
                                            .kernels = kernels,
                                            .kernel_count = COUNT_OF(kernels),
                                            .C = (double[]){0.1, 1},
                                            .strength_count = 2,
                                            .fits = &fit,
                                            .fit_count = 1};
    mercer_comparison *found = NULL;
    TRY(mercer_compare(own, data, &options, &found));
    mercer_compare_candidate each = {.size = sizeof each};
    for (int i = 0; mercer_comparison_candidate(found, i, &each); i++) {
        scores[i] = each.score;
    }
    mercer_comparison_destroy(found);
    return MERCER_OK;
}

static mercer_status answer(mercer_context *own, attempt *run, mercer_data **data,
                            mercer_data **some, mercer_model **model) {
    const job *plan = run->plan;
    mercer_fit_options options;
    mercer_fit_options_init(&options, sizeof options);
    options.task = plan->classes ? MERCER_TASK_CLASSIFY : MERCER_TASK_REGRESS;
    options.loss = plan->loss;
    options.kernel = plan->kernel;
    options.solver = plan->solver;
    options.centers = plan->centers;
    options.probability = plan->probability;
    options.lambda = plan->interpolate ? 0 : NAN;
    TRY(describe(own, plan, data));
    if (plan->compare) {
        return compare(own, *data, &options, run->answers);
    }
    TRY(mercer_fit(own, *data, &options, model));
    mercer_summary summary = {.size = sizeof summary};
    mercer_model_summary(*model, &summary);
    run->took_path = strstr(summary.path, plan->path);
    TRY(mercer_data_dense(own, PREDICTED, INPUTS, MERCER_FLOAT64, inputs + 1, INPUTS, 1, some));
    mercer_prediction wanted = {.size = sizeof wanted};
    *(plan->probability ? &wanted.probabilities
      : plan->classes   ? &wanted.scores
                        : &wanted.values) = run->answers;
    return mercer_predict(own, *model, *some, &wanted);
}

static void *make_attempt(void *argument) {
    attempt *run = argument;
    const mercer_context_options options = {.size = sizeof options, .threads = run->threads};
    mercer_context *own = NULL;
    mercer_data *data[2] = {0};
    mercer_model *model = NULL;
    run->status = mercer_context_create(&options, &own);
    run->status = run->status ? run->status : answer(own, run, &data[0], &data[1], &model);
    mercer_model_destroy(model);
    mercer_data_destroy(data[0]);
    mercer_data_destroy(data[1]);
    mercer_context_destroy(own);
    return NULL;
}

static void test_same_bits(void **state) {
    static const int threads[] = {1, 2, 5};
    static attempt runs[COUNT_OF(threads)];
    pthread_t callers[COUNT_OF(threads)];
    for (int i = 0; i < COUNT_OF(threads); i++) {
        runs[i] = (attempt){.plan = *state, .threads = threads[i]};
        assert_int_equal(pthread_create(&callers[i], NULL, make_attempt, &runs[i]), 0);
    }
    for (int i = 0; i < COUNT_OF(threads); i++) {
        assert_int_equal(pthread_join(callers[i], NULL), 0);
    }
    for (int i = 0; i < COUNT_OF(threads); i++) {
        assert_int_equal(runs[i].status, MERCER_OK);
        assert_true(runs[i].took_path || runs[i].plan->compare);
        assert_true(runs[i].answers[1] != 0);
        for (int at = 0; at < COUNT_OF(runs->answers); at++) {
            expect_near(runs[i].answers[at], runs[0].answers[at], 0);
        }
    }
}

int main(void) {
    random_stream stream = {1};
    for (int64_t row = 0; row < MOST_ROWS; row++) {
        const double a = inputs[row * INPUTS] = random_normal(&stream);
        const double b = inputs[row * INPUTS + 1] = random_normal(&stream);
        quantities[row] = a * b + 0.3 * random_normal(&stream);
    }
    struct CMUnitTest tests[COUNT_OF(JOBS)];
    for (int i = 0; i < COUNT_OF(JOBS); i++) {
        tests[i] = (struct CMUnitTest){JOBS[i].name, test_same_bits, NULL, NULL, (void *)&JOBS[i]};
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}

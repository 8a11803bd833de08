#include "recipe.h"

#include "base/context.h"
#include "base/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const recipe RECIPES[] = {
    {"hinge in float32", "hinge", .rows = 150, .classes = 2},
    {"probabilities of pairs", "hinge", .classes = 3, .probability = true, .weighted = true},
    {"nu-SVC on a table", "hinge", .layout = RECIPE_TABLE, .classes = 4, .nu = 0.5},
    {"sparse linear", "squared-hinge", "linear", .layout = RECIPE_SPARSE, .classes = 2},
    {"sparse epsilon", "epsilon", "2*rbf + poly", .layout = RECIPE_SPARSE, .targets = 2},
    {"nu-SVR", "epsilon", "matern(nu=0.8)", .layout = RECIPE_SINGLES, .targets = 1, .nu = 0.3},
    {"Huber on a map", "huber", "rff(features=8) | rotate(seed=1)", .targets = 1},
    {"precomputed quantile", "quantile", "precomputed", .layout = RECIPE_PRECOMPUTED, .targets = 1},
    {"one-class", "one-class", .weighted = true},
    {"ridge on a table", "squared", .layout = RECIPE_TABLE, .targets = 2, .weighted = true},
    {"ridge on a map", "squared", "monomials(degree=2)", .targets = 1},
    {"ridge classes", "squared", .layout = RECIPE_SPARSE, .classes = 3, .probability = true},
    {"interpolation", "squared", "exponential", .targets = 1, .interpolate = true},
    {"conjugate gradients", "squared", .solver = "cg", .rows = 150, .targets = 2, .weighted = true},
    {"gradient descent", "squared", "linear", "gd", .targets = 1},
    {"Nystrom", "squared", .layout = RECIPE_TABLE, .classes = 2, .centers = 8},
    {"logistic", "logistic", .classes = 2, .weighted = true},
    {"multinomial", "logistic", .solver = "cg", .layout = RECIPE_SPARSE, .classes = 3},
    {"logistic on a map", "logistic", "monomials(degree=2)", .classes = 3},
    {"intervals by one factor", "squared", .layout = RECIPE_TABLE, .rows = 150, .targets = 2,
     .intervals = true},
    {"intervals by refits", "epsilon", .layout = RECIPE_SPARSE, .targets = 1, .intervals = true},
    {"a threshold", "hinge", "linear + matern", .threshold = "f1", .layout = RECIPE_TABLE,
     .classes = 2},
    {0},
};

enum { COLUMNS = 4, CELLS = RECIPE_MOST_ROWS * COLUMNS };

static struct {
    double dense[CELLS], table[CELLS], entries[CELLS], weights[RECIPE_MOST_ROWS];
    double precomputed[RECIPE_ROWS * RECIPE_ROWS];
    float singles[CELLS];
    int32_t offsets[RECIPE_MOST_ROWS + 1], indices[CELLS];
} inputs;

static void draw_inputs(void) {
    random_stream stream = {5};
    for (int at = 0, used = 0; at < CELLS; at++) {
        const int row = at / COLUMNS;
        const int column = at % COLUMNS;
        const double value = inputs.dense[at] = random_normal(&stream);
        inputs.table[at] = at % 11 == 10 ? NAN : column == 1 ? row % 3 : value;
        inputs.singles[column * RECIPE_MOST_ROWS + row] = (float)value;
        inputs.entries[used] = value;
        inputs.indices[used] = 100 * column;
        inputs.offsets[row + 1] = used += fabs(value) > 0.5;
        inputs.weights[row] = row % 5;
    }
    for (int at = 0; at < RECIPE_ROWS * RECIPE_ROWS; at++) {
        inputs.precomputed[at] = pow(0.5, abs(at / RECIPE_ROWS - at % RECIPE_ROWS));
    }
}

static mercer_status describe_table(mercer_context *context, mercer_data *data) {
    static const char *const names[] = {"length", "colour", "width", "día"};
    static const char *const colours[] = {"red", "green", "blue"};
    for (int j = 0; j < COLUMNS; j++) {
        const mercer_column number = {.size = sizeof number, .name = names[j]};
        const mercer_column category = {sizeof category, names[j], MERCER_COLUMN_CATEGORY, 3,
                                        colours};
        TRY(mercer_data_set_column(context, data, j, j == 1 ? &category : &number));
    }
    return MERCER_OK;
}

static mercer_status wrap(mercer_context *context, recipe_layout layout, int rows,
                          mercer_data **data) {
    switch (layout) {
    case RECIPE_SINGLES:
        return mercer_data_dense(context, rows, COLUMNS, MERCER_FLOAT32, inputs.singles, 1,
                                 RECIPE_MOST_ROWS, data);
    case RECIPE_SPARSE:
        return mercer_data_sparse(context, rows, INT64_C(100) * COLUMNS, MERCER_FLOAT64,
                                  inputs.entries, MERCER_INT32, inputs.offsets, inputs.indices,
                                  data);
    case RECIPE_TABLE:
        TRY(mercer_data_dense(context, rows, COLUMNS, MERCER_FLOAT64, inputs.table, COLUMNS, 1,
                              data));
        return describe_table(context, *data);
    case RECIPE_PRECOMPUTED:
        return mercer_data_dense(context, rows, RECIPE_ROWS, MERCER_FLOAT64, inputs.precomputed,
                                 RECIPE_ROWS, 1, data);
    default:
        return mercer_data_dense(context, rows, COLUMNS, MERCER_FLOAT64, inputs.dense, COLUMNS, 1,
                                 data);
    }
}

mercer_status recipe_data(mercer_context *context, const recipe *plan, mercer_data **data) {
    static const char *const classes[] = {"pear", "apple", "0.5", "fig"};
    static pthread_once_t drawn = PTHREAD_ONCE_INIT;
    pthread_once(&drawn, draw_inputs);
    const int rows = plan->rows ? plan->rows : RECIPE_ROWS;
    TRY(wrap(context, plan->layout, rows, data));
    TRY(plan->weighted ? mercer_data_set_weights(context, *data, inputs.weights) : MERCER_OK);
    if (plan->targets) {
        return mercer_data_set_targets(context, *data, plan->targets, inputs.dense, NULL);
    }
    if (!plan->classes) {
        return MERCER_OK;
    }
    const char *labels[RECIPE_MOST_ROWS];
    for (int row = 0; row < rows; row++) {
        labels[row] = classes[row % plan->classes];
    }
    return mercer_data_set_labels(context, *data, labels, "fruit");
}

mercer_fit_options recipe_options(const recipe *plan) {
    mercer_fit_options options;
    mercer_fit_options_init(&options, sizeof options);
    options.loss = plan->loss;
    options.kernel = plan->kernel;
    options.solver = plan->solver;
    options.nu = plan->nu ? plan->nu : NAN;
    options.lambda = plan->interpolate ? 0 : NAN;
    options.centers = plan->centers;
    options.probability = plan->probability;
    options.threshold_rule = plan->threshold;
    options.intervals = plan->intervals;
    return options;
}

mercer_status recipe_fit(mercer_context *context, const recipe *plan, mercer_model **model) {
    const mercer_fit_options options = recipe_options(plan);
    mercer_data *data = NULL;
    *model = NULL;
    mercer_status status = recipe_data(context, plan, &data);
    status = status == MERCER_OK ? mercer_fit(context, data, &options, model) : status;
    mercer_data_destroy(data);
    return status;
}

mercer_status recipe_predict(mercer_context *context, const recipe *plan, const mercer_model *model,
                             recipe_answers *answers) {
    mercer_summary summary = {.size = sizeof summary};
    mercer_model_summary(model, &summary);
    const bool has_deviations = plan->targets && strcmp(plan->loss, "squared") == 0;
    *answers = (recipe_answers){0};
    const mercer_prediction prediction = {sizeof prediction,
                                          answers->arrays[0],
                                          answers->arrays[1],
                                          answers->arrays[2],
                                          summary.probability ? answers->arrays[3] : NULL,
                                          has_deviations ? answers->arrays[4] : NULL,
                                          plan->intervals ? answers->arrays[5] : NULL,
                                          plan->intervals ? answers->arrays[6] : NULL,
                                          .level = 0.8};
    mercer_data *data = NULL;
    mercer_status status = recipe_data(context, &(recipe){.layout = plan->layout}, &data);
    status = status == MERCER_OK ? mercer_predict(context, model, data, &prediction) : status;
    mercer_data_destroy(data);
    return status;
}

static char folder[] = "/tmp/mercer-test-XXXXXX";
static char path[sizeof folder + 8];

static void remove_folder(void) {
    (void)unlink(path);
    if (rmdir(folder) != 0) {
        perror(folder);
        _exit(EXIT_FAILURE);
    }
}

const char *recipe_model_path(void) {
    if (!*path && mkdtemp(folder) && atexit(remove_folder) == 0) {
        (void)snprintf(path, sizeof path, "%s/model", folder);
    }
    return path;
}

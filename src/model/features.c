/* Tables with a named column for each feature: design matrices, weights and support vectors. */
#include "base/sized.h"
#include "model/model.h"
#include "model/space.h"

#include <string.h>

struct mercer_features {
    pool memory;
    mercer_matrix view;
    double *values; /* those of the view */
};

void mercer_features_matrix(const mercer_features *features, mercer_matrix *view) {
    copy_sized(view, &features->view);
}

void mercer_features_destroy(mercer_features *features) {
    if (features) {
        pool_release(&features->memory);
    }
}

/* Gives the caller a finished table, and the pool that holds it. */
static mercer_status hand_over(mercer_context *context, pool *keep, const mercer_features *table,
                               mercer_features **features) {
    REQUIRE_MEMORY(*features = pool_copy(context, keep, table, 1, sizeof *table));
    pool_adopt(&(*features)->memory, keep);
    return MERCER_OK;
}

/* Names the columns and makes room for the rows, or for one band of them. Without a kernel, the
 * columns are the inputs. */
static mercer_status lay_out(mercer_context *context, pool *owner, const encoder *inputs,
                             const kernel_function *kernel, int64_t rows, bool banded,
                             mercer_features *table) {
    SCRATCH(scratch);
    const char **names = NULL;
    TRY(encoder_feature_names(context, scratch, inputs, &names));
    /* Sparse data can have more columns than a map may list, and under `linear` it lists none. */
    const bool mapped = kernel && !kernel_is_linear(kernel);
    if (mapped) {
        TRY(kernel_feature_names(context, scratch, kernel, names, &names));
    }
    const int64_t columns = mapped ? kernel_dimension(kernel) : inputs->features;
    rows = banded ? band_rows(context, rows, columns) : rows;
    TRY(memory_admit(context, (double)rows * (double)columns * sizeof(double),
                     "the table of features", "use fewer features or rows"));
    *table = (mercer_features){0};
    ALLOCATE_RAW(context, owner, table->values, rows * columns);
    table->view = (mercer_matrix){sizeof table->view, rows, columns, NULL, table->values};
    return copy_texts(context, owner, names, columns, &table->view.names);
}

/* Passes the design matrix to `receive` a band at a time or, without that, makes it whole. */
static mercer_status find_design(mercer_context *context, const char *spec, const mercer_data *data,
                                 const mercer_data *other, mercer_band_receiver receive, void *user,
                                 mercer_features **features) {
    context_begin(context);
    SCRATCH(keep);
    SCRATCH(scratch);
    mercer_features table;
    space known;
    TRY(data_check(context, data));
    TRY(space_learn_map(context, scratch, spec ? spec : "rbf", data, &known));
    matrix points = known.points;
    if (other) {
        TRY(space_place(context, scratch, &known, other, &points));
    }
    TRY(lay_out(context, keep, &known.columns, &known.kernel, points.rows, receive, &table));
    context_note(context, "kernel: %s", known.kernel.spec);
    int64_t first = 0;
    do {
        table.view.rows = MIN(table.view.rows, points.rows - first);
        const selection band = {&points, NULL, table.view.rows, first};
        TRY(kernel_features(context, &known.kernel, &band, table.values));
        if (receive && band.count > 0) {
            TRY(band_deliver(context, receive, user, &table.view));
        }
        first += band.count;
    } while (first < points.rows);
    return features ? hand_over(context, keep, &table, features) : MERCER_OK;
}

mercer_status mercer_design_bands(mercer_context *context, const char *spec,
                                  const mercer_data *data, const mercer_data *other,
                                  mercer_band_receiver receive, void *user) {
    return find_design(context, spec, data, other, receive, user, NULL);
}

mercer_status mercer_design_matrix(mercer_context *context, const char *spec,
                                   const mercer_data *data, const mercer_data *other,
                                   mercer_features **features) {
    *features = NULL;
    return find_design(context, spec, data, other, NULL, NULL, features);
}

mercer_status mercer_model_weights(mercer_context *context, const mercer_model *model,
                                   mercer_features **features) {
    context_begin(context);
    *features = NULL;
    SCRATCH(keep);
    mercer_features table;
    SCRATCH(scratch);
    const kernel_function *kernel = &model->kernel;
    const int64_t functions = model->coefficients.functions;
    const int64_t p = kernel_dimension(kernel);
    /* Under `linear` they are weights on the inputs, whatever its on, scale and matrix. */
    const bool on_inputs = kernel_is_dot_product(kernel) && !kernel_has_map(kernel);
    TRY(lay_out(context, keep, &model->columns, on_inputs ? NULL : kernel, functions, false,
                &table));
    double *own = table.values;
    if (on_inputs && !kernel_is_linear(kernel)) {
        ALLOCATE_RAW(context, scratch, own, functions * p);
    }
    if (model->feature_weights) {
        memcpy(own, model->feature_weights, (size_t)(functions * p) * sizeof *own);
    } else {
        TRY(model_sum_features(context, model, own));
    }
    for (int64_t f = 0; own != table.values && f < functions; f++) {
        kernel_input_weights(kernel, own + f * p, table.values + f * kernel->inputs);
    }
    return hand_over(context, keep, &table, features);
}

mercer_status mercer_model_support_inputs(mercer_context *context, const mercer_model *model,
                                          mercer_features **features) {
    context_begin(context);
    *features = NULL;
    if (kernel_is_precomputed(&model->kernel)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "a model of precomputed kernel values has no inputs to list");
    }
    const gram_coefficients *all = &model->coefficients;
    const encoder *inputs = &model->columns;
    SCRATCH(keep);
    SCRATCH(scratch);
    mercer_features table;
    bool *used = NULL;
    ALLOCATE(context, scratch, used, model->support.rows);
    for (int64_t at = 0; at < all->offsets[all->functions]; at++) {
        used[all->sources[at]] = true;
    }
    TRY(lay_out(context, keep, inputs, NULL, model->nonzero_rows, false, &table));
    double *values = table.values;
    for (int64_t row = 0; row < model->support.rows; row++) {
        if (used[row]) {
            matrix_expand_row(&model->support, row, values);
            for (int64_t j = 0; j < inputs->features; j++) {
                values[j] = encoder_unscale(inputs, j, values[j]);
            }
            values += inputs->features;
        }
    }
    return hand_over(context, keep, &table, features);
}

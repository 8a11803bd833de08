/* Tables with a named column for each feature: design matrices, weights and support vectors. */
#include "base/sized.h"
#include "model/model.h"
#include "model/space.h"

#include <string.h>

struct mercer_features {
    pool memory;
    mercer_matrix view;
};

/* A table being made. What the caller will keep goes in `keep`. */
typedef struct draft {
    mercer_context *context;
    pool keep, scratch;
    mercer_matrix view;
    double *values;
    mercer_band_receiver receive; /* if set, the table is only a band, filled again and again */
    void *user;
} draft;

void mercer_features_matrix(const mercer_features *features, mercer_matrix *view) {
    copy_sized(view, &features->view);
}

void mercer_features_destroy(mercer_features *features) {
    if (features) {
        pool_release(&features->memory);
    }
}

static draft draft_begin(mercer_context *context) {
    context_begin(context);
    return (draft){.context = context, .view = {.size = sizeof(mercer_matrix)}};
}

/* Hands over the table, unless making it failed. */
static mercer_status draft_end(draft *table, mercer_status status, mercer_features **features) {
    pool_release(&table->scratch);
    *features =
        status == MERCER_OK ? pool_raw(table->context, &table->keep, 1, sizeof **features) : NULL;
    if (!*features) {
        pool_release(&table->keep);
        return status == MERCER_OK ? MERCER_ERROR_MEMORY : status;
    }
    **features = (mercer_features){table->keep, table->view};
    return MERCER_OK;
}

/* Names the columns and makes room for the rows. Without a kernel, the columns are the inputs. */
static mercer_status lay_out(draft *table, const encoder *inputs, const kernel_function *kernel,
                             int64_t rows) {
    mercer_context *context = table->context;
    const char **names = NULL;
    TRY(encoder_feature_names(context, &table->scratch, inputs, &names));
    /* Sparse data can have more columns than a map may list, and under `linear` it lists none. */
    const bool mapped = kernel && !kernel_is_linear(kernel);
    if (mapped) {
        TRY(kernel_feature_names(context, &table->scratch, kernel, names, &names));
    }
    const int64_t columns = mapped ? kernel_dimension(kernel) : inputs->features;
    rows = table->receive ? band_rows(context, rows, columns) : rows;
    TRY(memory_admit(context, (double)rows * (double)columns * sizeof(double),
                     "the table of features", "use fewer features or rows"));
    ALLOCATE_RAW(context, &table->keep, table->values, rows * columns);
    table->view.rows = rows;
    table->view.columns = columns;
    table->view.values = table->values;
    return copy_texts(context, &table->keep, names, columns, &table->view.names);
}

static mercer_status find_design(draft *table, const char *spec, const mercer_data *data,
                                 const mercer_data *other) {
    mercer_context *context = table->context;
    space known;
    TRY(data_check(context, data));
    TRY(space_learn_map(context, &table->scratch, spec ? spec : "rbf", data, &known));
    matrix points = known.points;
    if (other) {
        TRY(space_place(context, &table->scratch, &known, other, &points));
    }
    TRY(lay_out(table, &known.columns, &known.kernel, points.rows));
    context_note(context, "kernel: %s", known.kernel.spec);
    int64_t first = 0;
    do {
        table->view.rows = MIN(table->view.rows, points.rows - first);
        const selection band = {&points, NULL, table->view.rows, first};
        TRY(kernel_features(context, &known.kernel, &band, table->values));
        if (table->receive && band.count > 0) {
            TRY(band_deliver(context, table->receive, table->user, &table->view));
        }
        first += band.count;
    } while (first < points.rows);
    return MERCER_OK;
}

mercer_status mercer_design_bands(mercer_context *context, const char *spec,
                                  const mercer_data *data, const mercer_data *other,
                                  mercer_band_receiver receive, void *user) {
    draft table = draft_begin(context);
    table.receive = receive;
    table.user = user;
    const mercer_status status = find_design(&table, spec, data, other);
    pool_release(&table.scratch);
    pool_release(&table.keep);
    return status;
}

mercer_status mercer_design_matrix(mercer_context *context, const char *spec,
                                   const mercer_data *data, const mercer_data *other,
                                   mercer_features **features) {
    draft table = draft_begin(context);
    return draft_end(&table, find_design(&table, spec, data, other), features);
}

static mercer_status find_weights(draft *table, const mercer_model *model) {
    TRY(lay_out(table, &model->columns, &model->kernel, model->coefficients.functions));
    if (!model->feature_weights) {
        return model_sum_features(table->context, model, table->values);
    }
    memcpy(table->values, model->feature_weights,
           (size_t)(table->view.rows * table->view.columns) * sizeof(double));
    return MERCER_OK;
}

mercer_status mercer_model_weights(mercer_context *context, const mercer_model *model,
                                   mercer_features **features) {
    draft table = draft_begin(context);
    return draft_end(&table, find_weights(&table, model), features);
}

static mercer_status find_support(draft *table, const mercer_model *model) {
    if (kernel_is_precomputed(&model->kernel)) {
        return FAIL(table->context, MERCER_ERROR_OPTION,
                    "a model of precomputed kernel values has no inputs to list");
    }
    const gram_coefficients *all = &model->coefficients;
    const encoder *inputs = &model->columns;
    bool *used = NULL;
    ALLOCATE(table->context, &table->scratch, used, model->support.rows);
    for (int64_t at = 0; at < all->offsets[all->functions]; at++) {
        used[all->sources[at]] = true;
    }
    TRY(lay_out(table, inputs, NULL, model->nonzero_rows));
    double *values = table->values;
    for (int64_t row = 0; row < model->support.rows; row++) {
        if (used[row]) {
            matrix_expand_row(&model->support, row, values);
            for (int64_t j = 0; inputs->shifts && j < inputs->features; j++) {
                values[j] = values[j] * inputs->divisors[j] + inputs->shifts[j];
            }
            values += inputs->features;
        }
    }
    return MERCER_OK;
}

mercer_status mercer_model_support_inputs(mercer_context *context, const mercer_model *model,
                                          mercer_features **features) {
    draft table = draft_begin(context);
    return draft_end(&table, find_support(&table, model), features);
}

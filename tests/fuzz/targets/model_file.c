/* Model files that are crafted, with a valid length and checksum. One that opens is put to use. */
#include "fuzz.h"
#include "model/format.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 2, MOST_COLUMNS_TRIED = 4096 };

static size_t header_length(const char *text, size_t size) {
    json_error_t error;
    json_decref(json_loadb(text, size, JSON_DISABLE_EOF_CHECK, &error));
    return MIN((size_t)MAX(error.position, 0), size);
}

/* Pads the header afresh, in case a mutation changed its length. Returns the file's size. */
static size_t reframe(const char *text, size_t size, char *file) {
    const size_t used = header_length(text, size);
    const uint64_t length = (used + 7) / 8 * 8;
    size_t body = used;
    while (body < MIN(used + 7, size) && text[body] == ' ') {
        body++;
    }
    memcpy(file, &length, sizeof length);
    memset(mempcpy(file + sizeof length, text, used), ' ', length - used);
    memcpy(file + sizeof length + length, text + body, size - body);
    const bytes whole = {file, sizeof length + length + size - body};
    if (whole.size >= CHECKSUM_OFFSET + CHECKSUM_DIGITS) {
        char digits[CHECKSUM_DIGITS + 1];
        format_checksum(&whole, 1, digits);
        memcpy(file + CHECKSUM_OFFSET, digits, CHECKSUM_DIGITS);
    }
    return whole.size;
}

static double *room_for(int64_t count) {
    return calloc((size_t)(ROWS * count + 1), sizeof(double));
}

static void predict(mercer_context *context, const mercer_model *model, const mercer_summary *shape,
                    const mercer_data *data) {
    mercer_prediction wanted = {.size = sizeof wanted,
                                .values = room_for(shape->target_count),
                                .scores = room_for(shape->score_count),
                                .functions = room_for(shape->function_count)};
    mercer_predict(context, model, data, &wanted);
    for (int64_t i = 0; shape->class_count > 0 && i < ROWS; i++) {
        if (strlen(shape->classes[(int64_t)wanted.values[i]]) == SIZE_MAX) {
            abort();
        }
    }
    double *extra = room_for(MAX(shape->class_count, shape->target_count));
    *(shape->class_count > 0 ? &wanted.probabilities : &wanted.deviations) = extra;
    mercer_predict(context, model, data, &wanted);
    mercer_predict(context, model, data,
                   &(mercer_prediction){sizeof wanted, .upper = extra, .level = 0.5});
    free(extra);
    free(wanted.values);
    free(wanted.scores);
    free(wanted.functions);
}

static void use(mercer_context *context, const mercer_model *model) {
    mercer_summary shape = {.size = sizeof shape};
    mercer_model_summary(model, &shape);
    size_t size = 0;
    mercer_model_save_bytes(context, model, NULL, 0, &size);
    if (MAX(shape.columns, shape.features) > MOST_COLUMNS_TRIED) {
        return;
    }
    mercer_features *features = NULL;
    mercer_model_weights(context, model, &features);
    mercer_features_destroy(features);
    mercer_model_support_inputs(context, model, &features);
    mercer_features_destroy(features);

    double *inputs = room_for(shape.columns);
    mercer_data *data = NULL;
    mercer_status status = mercer_data_dense(context, ROWS, shape.columns, MERCER_FLOAT64, inputs,
                                             shape.columns, 1, &data);
    mercer_column column = {.size = sizeof column};
    for (int64_t j = 0; shape.table && !status && mercer_model_column(model, j, &column); j++) {
        inputs[j] = NAN;
        status = mercer_data_set_column(context, data, j, &column);
    }
    if (status == MERCER_OK) {
        predict(context, model, &shape, data);
    }
    mercer_data_destroy(data);
    free(inputs);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    if (size < sizeof(uint64_t)) {
        return 0;
    }
    char *file = malloc(size + sizeof(uint64_t));
    size = reframe((const char *)input + sizeof(uint64_t), size - sizeof(uint64_t), file);
    mercer_context *context = open_small_context();
    mercer_model *model = NULL;
    if (mercer_model_load_bytes(context, file, size, &model) == MERCER_OK) {
        use(context, model);
    }
    mercer_model_destroy(model);
    mercer_context_destroy(context);
    free(file);
    return 0;
}

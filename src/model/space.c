#include "model/space.h"

#include "data/share.h"

static mercer_status choose_scale(mercer_context *context, mercer_scale wanted,
                                  const mercer_data *data, const kernel_function *kernel,
                                  mercer_scale *scale) {
    const bool precomputed = kernel_is_precomputed(kernel);
    if ((unsigned)wanted > MERCER_SCALE_RANK) {
        return FAIL(context, MERCER_ERROR_OPTION, "unknown scaling %d", wanted);
    }
    if (precomputed && wanted > MERCER_SCALE_NONE) {
        return FAIL(context, MERCER_ERROR_OPTION, "a precomputed kernel cannot be scaled");
    }
    const bool as_given = !data->described || !kernel_suits_scaling(kernel);
    *scale = wanted ? wanted : as_given ? MERCER_SCALE_NONE : MERCER_SCALE_STANDARD;
    return MERCER_OK;
}

static mercer_status weighted_rows(mercer_context *context, pool *owner, const mercer_data *data,
                                   selection *chosen) {
    int64_t *rows = NULL;
    ALLOCATE_RAW(context, owner, rows, data->rows);
    chosen->rows = rows;
    chosen->count = 0;
    for (int64_t row = 0; row < data->rows; row++) {
        rows[chosen->count] = row;
        chosen->count += data_weight(data, row) > 0;
    }
    return MERCER_OK;
}

mercer_status space_encode(mercer_context *context, pool *keep, pool *scratch, const char *spec,
                           mercer_scale scale, const mercer_data *data, selection *chosen,
                           space *result) {
    kernel_function *kernel = &result->kernel;
    TRY(kernel_parse(context, keep, spec, kernel));
    TRY(choose_scale(context, scale, data, kernel, &scale));
    if (!chosen->rows) {
        chosen->count = data->rows;
        TRY(data->weights ? weighted_rows(context, scratch, data, chosen) : MERCER_OK);
    }
    if (chosen->count == 0 || data->columns == 0) {
        return FAIL(context, MERCER_ERROR_INPUT, "the data has no %s",
                    data->columns ? "rows" : "input columns");
    }
    const bool precomputed = kernel_is_precomputed(kernel);
    if (precomputed && data_ranks(context, data)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "a precomputed kernel needs all the rows on every rank");
    }
    TRY(encoder_learn(context, keep, data, chosen->rows, chosen->count, scale, !precomputed,
                      &result->columns));
    TRY(kernel_bind(context, keep, data, &result->columns, kernel));
    TRY(encoder_apply(context, scratch, &result->columns, data, &result->points));
    return precomputed ? admit_precomputed(context, scratch, &result->points)
                       : kernel_check_domain(context, kernel, &result->points);
}

mercer_status space_learn(mercer_context *context, pool *keep, pool *scratch, const char *spec,
                          mercer_scale scale, const mercer_data *data, const int64_t *rows,
                          int64_t count, space *result) {
    selection chosen = {&result->points, rows, count, 0};
    TRY(space_encode(context, keep, scratch, spec, scale, data, &chosen, result));
    TRY(kernel_learn(context, keep, data, &chosen, &result->kernel));
    TRY(kernel_lift(context, scratch, &result->kernel, &result->points, &result->lifted));
    chosen.points = &result->lifted;
    return gram_open(context, scratch, &result->kernel, &chosen, &result->gram);
}

mercer_status space_learn_map(mercer_context *context, pool *owner, const char *spec,
                              const mercer_data *data, space *result) {
    selection chosen = {.points = &result->points};
    TRY(space_encode(context, owner, owner, spec, MERCER_SCALE_NONE, data, &chosen, result));
    return kernel_learn(context, owner, data, &chosen, &result->kernel);
}

mercer_status space_place(mercer_context *context, pool *owner, const space *known,
                          const mercer_data *data, matrix *points) {
    encoding lined_up;
    TRY(data_check(context, data));
    TRY(encoding_open(context, owner, &known->columns, data, &lined_up));
    unseen_values unseen = {0};
    TRY(encoding_find_unseen(context, owner, &lined_up, &unseen));
    unseen_warn(context, &known->columns, &unseen);
    TRY(encoding_points(context, owner, &lined_up, 0, data->rows, points));
    return kernel_check_domain(context, &known->kernel, points);
}
